//! The planner's output: where each block goes and which branches end it.

use std::ops::Range;

use crate::BlockId;

/// A plan for one contiguous region of code. Offsets count from the region's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    /// By block id; `None` for a dead block that was dropped.
    pub blocks: Vec<Option<PlacedBlock>>,
    /// The placed blocks, by rising offset.
    pub order: Vec<BlockId>,
    /// Bytes from the region's start to the end of the last block.
    pub size: u32,
    /// Everything, under a strategy that does not split.
    pub hot: Range<u32>,
    /// Follows `hot`. Empty under a strategy that does not split.
    pub cold: Range<u32>,
    /// The region's start must be a multiple of this for aligned blocks to stay so within their cache lines.
    pub alignment: u32,
    /// Whether the region should be backed by 2 MiB pages.
    pub huge_pages: bool,
}

/// A block's body, followed at once by its branch, if any, and then by its jump, if any.
///
/// With no jump, a block that has a terminator falls through to the next, which starts exactly at [`Self::end`].
/// Gaps between blocks are therefore never executed; padding that is executed is given as `padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlacedBlock {
    pub offset: u32,
    /// The body's size, as in the graph.
    pub body: u32,
    pub branch: Option<Branch>,
    pub jump: Option<Jump>,
    /// Bytes of no-ops after the branch, run on the way into an aligned block. Zero unless alignment was asked for.
    pub padding: u32,
}

/// A conditional branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    pub target: BlockId,
    /// Whether to test the opposite of the block's condition. If so, `target` is the graph's `not_taken`.
    pub inverted: bool,
    pub width: Width,
}

/// An unconditional jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Jump {
    pub target: BlockId,
    pub width: Width,
}

/// The size of a branch's displacement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Rel8,
    Rel32,
}

impl Branch {
    /// Bytes of the instruction: 2 or 6.
    pub fn size(self) -> u32 {
        if self.width == Width::Rel8 { 2 } else { 6 }
    }
}

impl Jump {
    /// Bytes of the instruction: 2 or 5.
    pub fn size(self) -> u32 {
        if self.width == Width::Rel8 { 2 } else { 5 }
    }
}

impl PlacedBlock {
    /// Where the conditional branch starts: the end of the body.
    pub fn branch_offset(&self) -> u32 {
        self.offset + self.body
    }

    /// Where the jump or the padding starts: the end of the conditional branch, if there is one.
    pub fn jump_offset(&self) -> u32 {
        self.branch_offset() + self.branch.map_or(0, Branch::size)
    }

    /// The first offset past the block, its branches and its padding.
    pub fn end(&self) -> u32 {
        self.jump_offset() + self.jump.map_or(0, Jump::size) + self.padding
    }
}

impl Placement {
    /// Where a block went, unless it was dropped.
    pub fn get(&self, id: BlockId) -> Option<&PlacedBlock> {
        self.blocks.get(id.index())?.as_ref()
    }

    /// The placed blocks, by rising offset.
    pub fn iter(&self) -> impl Iterator<Item = (BlockId, &PlacedBlock)> {
        self.order.iter().filter_map(|&id| Some((id, self.get(id)?)))
    }
}
