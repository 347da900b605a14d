//! The planner's input: basic blocks with sizes, owners, terminators and counts.
//!
//! Ids are indices, and blocks are listed in the order in which they first ran.

use std::fmt;
use std::ops::{Index, IndexMut};

use crate::PlanError;

/// An index into [`Graph::blocks`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

/// An index into [`Graph::functions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

impl BlockId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl FunctionId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "block {}", self.0)
    }
}

/// A program's code, with a profile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    pub functions: Vec<Function>,
    /// In the order first run.
    pub blocks: Vec<Block>,
}

/// An owner of blocks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    /// The blocks that calls enter; a JIT that versions entry points has several.
    pub entries: Vec<BlockId>,
}

/// Straight-line code with one way in. Calls sit inside the body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub function: FunctionId,
    /// Bytes of the body, without the terminator. May be zero.
    pub size: u32,
    /// How often the block ran.
    pub count: u64,
    pub role: Role,
    /// `paged` and `lazy` keep dead blocks. The other strategies drop them, unless a kept block branches to them.
    pub live: bool,
    pub calls: Vec<Call>,
    pub terminator: Terminator,
    pub encoding: Encoding,
}

/// What the compiler knows of a block before it runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Normal,
    /// Expected to be rare. Cold unless its count says otherwise.
    SlowPath,
    /// Stands in for code not yet compiled. Every edge to a stub gets a 32-bit branch of its own, to patch later.
    Stub,
}

/// A transfer that the body encodes itself: a call, a tail call or a known target of an indirect jump.
/// It draws the two blocks together and constrains nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    pub target: BlockId,
    pub count: u64,
}

/// One way out of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub target: BlockId,
    pub count: u64,
}

impl Edge {
    pub fn new(target: BlockId, count: u64) -> Self {
        Self { target, count }
    }
}

/// Where control goes after the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// The body leaves by itself: a return, an indirect jump or a trap.
    None,
    Jump(BlockId),
    /// To `taken` if the block's condition holds, else to `not_taken`.
    Branch {
        taken: Edge,
        not_taken: Edge,
    },
}

/// How free the planner is in encoding a terminator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Shortest,
    /// Any branch emitted is 32 bits wide. An edge to the next block may still fall through.
    Wide,
    /// Every edge gets a 32-bit branch of its own, as if it led to a stub.
    Patchable,
}

impl Block {
    /// A live, normal block that makes no calls.
    pub fn new(function: FunctionId, size: u32, count: u64, terminator: Terminator) -> Self {
        let (role, encoding) = Default::default();
        Self { function, size, count, role, live: true, calls: Vec::new(), terminator, encoding }
    }

    /// The terminator's edges, the not-taken one first.
    pub fn edges(&self) -> impl Iterator<Item = Edge> + use<> {
        let edges = match self.terminator {
            Terminator::None => [None, None],
            Terminator::Jump(target) => [Some(Edge::new(target, self.count)), None],
            Terminator::Branch { taken, not_taken } => [Some(not_taken), Some(taken)],
        };
        edges.into_iter().flatten()
    }
}

impl Graph {
    /// Adds a function. Its entry blocks may be added later.
    pub fn add_function(&mut self, entries: impl IntoIterator<Item = BlockId>) -> FunctionId {
        self.functions.push(Function { entries: entries.into_iter().collect() });
        FunctionId(self.functions.len() as u32 - 1)
    }

    /// Adds a block. Its targets may be added later.
    pub fn add_block(&mut self, block: Block) -> BlockId {
        self.blocks.push(block);
        BlockId(self.blocks.len() as u32 - 1)
    }

    /// Every block's id, in the order first run.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// Whether the edge may be encoded as nothing, given that `to` comes right after `from`.
    pub(crate) fn may_fall_through(&self, from: BlockId, to: BlockId) -> bool {
        self[from].encoding != Encoding::Patchable && self[to].role != Role::Stub
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = BlockId> {
        self.functions.iter().flat_map(|function| function.entries.iter().copied())
    }

    pub(crate) fn validate(&self) -> Result<(), PlanError> {
        if let Some(id) = self.ids().find(|&id| self[id].function.index() >= self.functions.len()) {
            return Err(PlanError::MissingFunction(id));
        }
        let branches = self.blocks.iter().flat_map(Block::edges).map(|edge| edge.target);
        let calls = self.blocks.iter().flat_map(|block| &block.calls).map(|call| call.target);
        match branches.chain(calls).chain(self.entries()).find(|id| id.index() >= self.blocks.len()) {
            Some(id) => Err(PlanError::MissingBlock(id)),
            None => Ok(()),
        }
    }
}

impl Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.index()]
    }
}

impl IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.index()]
    }
}
