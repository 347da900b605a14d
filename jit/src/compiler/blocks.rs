//! The record of all machine code: basic blocks, their exits and their call sites.
//!
//! A block's body is position-independent but for the displacements that its sites list, and its exits are data. That
//! is all it takes to emit the block again somewhere else.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

use super::entry::EntryId;
use super::lir::Cond;
use super::memory::Address;
use super::shims::Shim;
use super::store::ContextId;
use super::unit::UnitId;

/// Blocks are numbered in the order compiled, which is the order first run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct BlockId(pub u32);

/// Where an exit leads.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Target {
    Block(BlockId),
    /// Code that has not been compiled, and the context to compile it for.
    Stub(ContextId),
}

/// An optional [`Target`] in four bytes.
#[derive(Clone, Copy)]
struct PackedTarget(u32);

impl PackedTarget {
    fn new(target: Option<Target>) -> Self {
        Self(match target {
            None => 1,
            Some(Target::Block(BlockId(id))) => id << 1,
            Some(Target::Stub(ContextId(id))) => id.get() << 1 | 1,
        })
    }

    fn get(self) -> Option<Target> {
        match (self.0 >> 1, self.0 & 1) {
            (id, 0) => Some(Target::Block(BlockId(id))),
            (id, _) => NonZeroU32::new(id).map(|id| Target::Stub(ContextId(id))),
        }
    }
}

/// One of a block's two exits.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Side {
    /// Followed when the condition fails, or there is none.
    Next,
    Taken,
}

/// An exit of a block. A stub identifies itself by pushing its edge's number.
#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub from: BlockId,
    pub side: Side,
}

impl Edge {
    pub fn number(self) -> u32 {
        self.from.0 << 1 | self.side as u32
    }

    pub fn from_number(number: u32) -> Self {
        Self { from: BlockId(number >> 1), side: if number & 1 == 0 { Side::Next } else { Side::Taken } }
    }
}

/// How a block is reached, which is also how its count is found.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Role {
    /// A function's prologue. It runs as often as the block after it.
    Entry,
    /// The first block compiled for a stub. It has a counter.
    Start,
    /// A version of a block where paths meet, or a function's first. It has a counter.
    Head,
    /// What follows a guard. It runs as often as the block before it does not leave by its side.
    Continuation,
    /// A call into the runtime that rejoins the code it left, or a copy of a shim.
    Slow,
}

impl Role {
    pub fn is_counted(self) -> bool {
        matches!(self, Self::Start | Self::Head)
    }
}

#[derive(Clone)]
pub struct Block {
    /// Where the body starts. Until the block is laid out, a counter's code may come before that.
    pub address: Address,
    pub size: u32,
    pub unit: UnitId,
    /// How often each exit was followed, as the upper half of an `f32`. A block without exits counts as going on.
    counts: [u16; 2],
    exits: [PackedTarget; 2],
    /// Meaningful if there is a taken exit.
    pub cond: Cond,
    pub role: Role,
    /// The size of the conditional branch after the body, and whether it leads to the `Next` side.
    pub branch_bytes: u8,
    pub inverted: bool,
}

impl Block {
    pub fn new(unit: UnitId, role: Role, address: Address, size: u32) -> Self {
        let exits = [PackedTarget::new(None); 2];
        Self { address, size, unit, counts: [0; 2], exits, cond: Cond::OVERFLOW, role, branch_bytes: 0, inverted: false }
    }

    pub fn exit(&self, side: Side) -> Option<Target> {
        self.exits[side as usize].get()
    }

    pub fn set_exit(&mut self, side: Side, target: Target) {
        self.exits[side as usize] = PackedTarget::new(Some(target));
    }

    pub fn count_along(&self, side: Side) -> u64 {
        f32::from_bits(u32::from(self.counts[side as usize]) << 16) as u64
    }

    pub fn set_count(&mut self, side: Side, count: u32) {
        self.counts[side as usize] = ((count as f32).to_bits() >> 16) as u16;
    }

    pub fn count(&self) -> u64 {
        self.count_along(Side::Next) + self.count_along(Side::Taken)
    }

    pub fn body(&self) -> Range<Address> {
        self.address..self.address + self.size
    }

    /// The end of the 32-bit branch of an exit that leads to a stub.
    pub fn patch_point(&self, side: Side) -> Address {
        let branch_end = self.body().end + u32::from(self.branch_bytes);
        let is_conditional = self.branch_bytes != 0 && (side == Side::Taken) != self.inverted;
        if is_conditional { branch_end } else { branch_end + 5 }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Callee {
    Shim(Shim),
    Entry(EntryId),
    /// A private copy of a shim.
    Block(BlockId),
    /// Found at run time, so there is no displacement.
    Indirect,
}

/// An instruction inside a body that leads elsewhere: nearly always a call.
#[derive(Clone, Copy)]
pub struct Site {
    pub block: BlockId,
    /// From the start of the body to the end of the instruction.
    pub offset: u32,
    pub callee: Callee,
    /// The context on its return, if the callee may raise or break an assumption.
    pub context: Option<ContextId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SiteId(pub u32);

#[derive(Default)]
pub struct Blocks {
    pub blocks: Vec<Block>,
    /// In the order of their blocks.
    pub sites: Vec<Site>,
    /// The live sites that have a context, by rising address.
    pub returns: Vec<SiteId>,
    /// Blocks from this one on have not been laid out yet, and are being counted.
    pub first_counted: u32,
}

impl Blocks {
    pub fn next_id(&self) -> BlockId {
        BlockId(self.blocks.len() as u32)
    }

    pub fn ids(&self) -> impl Iterator<Item = BlockId> + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.sites[id.0 as usize]
    }

    pub fn return_address(&self, id: SiteId) -> Address {
        let site = self.site(id);
        self[site.block].address + site.offset
    }

    pub fn site_returning_to(&self, address: Address) -> Option<SiteId> {
        self.returns.binary_search_by_key(&address, |&id| self.return_address(id)).ok().map(|index| self.returns[index])
    }

    pub fn shrink(&mut self) {
        self.blocks.shrink_to_fit();
        self.sites.shrink_to_fit();
        self.returns.shrink_to_fit();
    }

    /// The bytes in use. Spare capacity at the end of so few, large arrays is never touched.
    pub fn bytes(&self) -> usize {
        size_of_val(&self.blocks[..]) + size_of_val(&self.sites[..]) + size_of_val(&self.returns[..])
    }
}

impl Index<BlockId> for Blocks {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }
}

impl IndexMut<BlockId> for Blocks {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id.0 as usize]
    }
}
