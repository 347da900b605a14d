//! The record of all machine code: basic blocks, their exits and their call sites.
//!
//! A block's body is position-independent but for the displacements that its sites list, and its exits are data. That
//! is all it takes to emit the block again somewhere else.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

use rustc_hash::FxHashMap;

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

/// There is one for every few instructions, so it is packed.
#[derive(Clone)]
pub struct Block {
    /// Where the body starts. Until the block is laid out, a counter's code may come before that.
    pub address: Address,
    exits: [PackedTarget; 2],
    /// From the lowest bit up: the role in three, the condition in four, whether the conditional branch is short, long
    /// and inverted in one each, and the unit.
    bits: u32,
    size: u16,
    /// How often each exit was followed, to one part in eight. A block without exits counts as going on.
    counts: [u8; 2],
}

/// The conditional branch after a block's body.
#[derive(Clone, Copy)]
pub struct Branch {
    /// The condition under which the block leaves by its `Taken` side.
    pub cond: Cond,
    /// 2 or 6, or 0 if there is no such branch.
    pub bytes: u32,
    /// Whether it tests the opposite, and leads to the `Next` side.
    pub inverted: bool,
}

impl Block {
    pub const LARGEST_BODY: usize = u16::MAX as usize;
    pub const MOST_UNITS: usize = 1 << 22;

    pub fn new(unit: UnitId, role: Role, address: Address, size: u16) -> Self {
        Self { address, size, bits: unit.0 << 10 | role as u32, counts: [0; 2], exits: [PackedTarget::new(None); 2] }
    }

    pub fn size(&self) -> u32 {
        self.size.into()
    }

    pub fn unit(&self) -> UnitId {
        UnitId(self.bits >> 10)
    }

    pub fn role(&self) -> Role {
        [Role::Entry, Role::Start, Role::Head, Role::Continuation, Role::Slow][self.bits as usize & 7]
    }

    pub fn branch(&self) -> Branch {
        let bit = |number: u32| self.bits >> number & 1;
        Branch { cond: Cond((self.bits >> 3) as u8 & 15), bytes: bit(7) * 2 + bit(8) * 6, inverted: bit(9) != 0 }
    }

    pub fn set_branch(&mut self, Branch { cond, bytes, inverted }: Branch) {
        let flags = u32::from(bytes == 2) | u32::from(bytes == 6) << 1 | u32::from(inverted) << 2;
        self.bits = self.bits & !(0x7f << 3) | u32::from(cond.0) << 3 | flags << 7;
    }

    pub fn exit(&self, side: Side) -> Option<Target> {
        self.exits[side as usize].get()
    }

    pub fn set_exit(&mut self, side: Side, target: Target) {
        self.exits[side as usize] = PackedTarget::new(Some(target));
    }

    pub fn count_along(&self, side: Side) -> u64 {
        let packed = u64::from(self.counts[side as usize]);
        if packed < 16 { packed } else { (8 | packed & 7) << (packed / 8 - 1) }
    }

    /// Keeps the count as a tiny float: three bits after the leading one.
    pub fn set_count(&mut self, side: Side, count: u32) {
        let shift = count.checked_ilog2().unwrap_or(0).saturating_sub(3);
        self.counts[side as usize] = (shift * 8 + (count >> shift)) as u8;
    }

    pub fn count(&self) -> u64 {
        self.count_along(Side::Next) + self.count_along(Side::Taken)
    }

    pub fn body(&self) -> Range<Address> {
        self.address..self.address + self.size()
    }

    /// The end of the 32-bit branch of an exit that leads to a stub.
    pub fn patch_point(&self, side: Side) -> Address {
        let (branch, branch_end) = (self.branch(), self.body().end + self.branch().bytes);
        let is_conditional = branch.bytes != 0 && (side == Side::Taken) != branch.inverted;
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
    /// The code that goes on when the call at a site raises.
    pub landings: FxHashMap<SiteId, BlockId>,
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
        size_of_val(&self.blocks[..])
            + size_of_val(&self.sites[..])
            + size_of_val(&self.returns[..])
            + self.landings.capacity() * 9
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_keeps_its_fields_apart_and_its_counts_closely() {
        let mut block = Block::new(UnitId(Block::MOST_UNITS as u32 - 1), Role::Slow, 7, 9);
        block.set_branch(Branch { cond: Cond::GREATER, bytes: 6, inverted: true });
        block.set_branch(Branch { cond: Cond::EQUAL, bytes: 2, inverted: false });
        let Branch { cond, bytes, inverted } = block.branch();
        assert_eq!((cond, bytes, inverted, block.role()), (Cond::EQUAL, 2, false, Role::Slow));
        assert_eq!(block.unit().0 as usize, Block::MOST_UNITS - 1);
        for count in (0..2000).chain([1 << 20, u32::MAX]) {
            block.set_count(Side::Taken, count);
            let kept = block.count_along(Side::Taken);
            assert!(kept <= count.into() && kept * 9 / 8 >= count.into(), "{count} became {kept}");
        }
    }
}
