//! Chunks: the blocks that one run of the translator makes, and their first emission, with counters.

use std::mem::offset_of;
use std::ops::Range;

use super::Compiler;
use super::assembler::{CALL, JUMP, branch_opcode};
use super::blocks::{Block, BlockId, Branch, Callee, Edge, Role, Side, Site, SiteId, Target};
use super::lir::Cond;
use super::memory::Address;
use super::shims::Shim;
use super::store::ContextId;
use super::symbols::Line;
use super::traps::Trap;
use super::unit::UnitId;
use crate::vm::Vm;

/// `push imm32; jmp rel32`
pub const STUB_BYTES: u32 = 10;
/// `inc [counter]; dec [fuel]; jns body; call relayout`
const COUNTER_BYTES: u32 = 20;

/// A block of the chunk that is being built.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Label {
    /// The main blocks, which come first and in order, have their final numbers at once.
    Main(BlockId),
    Slow(usize),
}

#[derive(Clone, Copy)]
pub enum Exit {
    Label(Label),
    Stub(ContextId),
}

pub struct Draft {
    pub role: Role,
    /// Where its body is in the assembler's buffer.
    pub body: Range<usize>,
    pub taken: Option<(Cond, Exit)>,
    pub next: Option<Exit>,
}

/// Something at an offset in a draft's body.
pub struct At<T> {
    pub label: Label,
    pub offset: u32,
    pub what: T,
}

pub enum DraftCallee {
    Known(Callee),
    Slow(usize),
}

#[derive(Default)]
pub struct Chunk {
    pub main: Vec<Draft>,
    pub slow: Vec<Draft>,
    pub sites: Vec<At<(DraftCallee, Option<ContextId>)>>,
    pub lines: Vec<At<Line>>,
}

impl Compiler {
    /// Where a branch to the block leads: its counter, while it has one.
    pub(super) fn way_into(&self, id: BlockId) -> Address {
        let block = &self.blocks[id];
        block.address - if id.0 >= self.blocks.first_counted && block.role().is_counted() { COUNTER_BYTES } else { 0 }
    }

    pub(super) fn callee_address(&self, callee: Callee) -> Option<Address> {
        let link = || self.shims.address(Shim::Trap(Trap::Link));
        match callee {
            Callee::Shim(shim) => Some(self.shims.address(shim)),
            Callee::Entry(entry) => Some(self.entry(entry).block.map_or_else(link, |block| self.blocks[block].address)),
            Callee::Block(block) => Some(self.blocks[block].address),
            Callee::Indirect => None,
        }
    }

    pub(super) fn link_site(&mut self, id: SiteId) {
        if let Some(target) = self.callee_address(self.blocks.site(id).callee) {
            self.memory.link(self.blocks.return_address(id), target);
        }
    }

    pub(super) fn write_stub(&mut self, address: Address, edge: Edge) {
        let [a, b, c, d] = edge.number().to_le_bytes();
        self.memory.write(address, &[0x68, a, b, c, d, JUMP]);
        self.memory.link(address + STUB_BYTES, self.shims.address(Shim::Trap(Trap::Stub)));
    }

    /// Records the chunk's blocks and writes them after all other code. Gives the first.
    pub(super) fn commit(&mut self, unit: UnitId, mut chunk: Chunk) -> BlockId {
        let code = self.assembler.take();
        let (first, start) = (self.blocks.next_id(), self.in_use.end);
        let first_slow = first.0 + chunk.main.len() as u32;
        let id_of = |label| match label {
            Label::Main(id) => id,
            Label::Slow(index) => BlockId(first_slow + index as u32),
        };
        for draft in chunk.main.iter().chain(&chunk.slow) {
            self.append(unit, draft, &code[draft.body.clone()], id_of);
        }
        for id in (first.0..self.blocks.next_id().0).map(BlockId) {
            self.link_exits(id);
        }

        chunk.sites.sort_by_key(|site| id_of(site.label));
        for At { label, offset, what: (callee, context) } in chunk.sites {
            let callee = match callee {
                DraftCallee::Known(callee) => callee,
                DraftCallee::Slow(index) => Callee::Block(id_of(Label::Slow(index))),
            };
            let id = SiteId(self.blocks.sites.len() as u32);
            self.blocks.sites.push(Site { block: id_of(label), offset, callee, context });
            self.blocks.returns.extend(context.map(|_| id));
            self.link_site(id);
        }

        chunk.lines.sort_by_key(|line| id_of(line.label));
        self.symbols.lines.extend(chunk.lines.into_iter().map(|line| (id_of(line.label), line.offset, line.what)));
        let blocks = (first.0..self.blocks.next_id().0).map(BlockId);
        self.announce(unit, start..self.in_use.end, blocks);
        self.fuel += self.fuel_per_block() * i64::from(self.blocks.next_id().0 - first.0);
        first
    }

    /// Writes a block's counter, its body and the opcodes of its exits.
    fn append(&mut self, unit: UnitId, draft: &Draft, body: &[u8], id_of: impl Fn(Label) -> BlockId) {
        let id = self.blocks.next_id();
        if draft.role.is_counted() {
            self.append_counter(id);
        }
        let mut block =
            Block::new(unit, draft.role, self.in_use.end, body.len().try_into().expect("long bodies are split"));
        self.append_bytes(body);
        let target = |exit| match exit {
            Exit::Label(label) => Target::Block(id_of(label)),
            Exit::Stub(context) => Target::Stub(context),
        };
        if let Some((cond, exit)) = draft.taken {
            block.set_branch(Branch { cond, bytes: 6, inverted: false });
            block.set_exit(Side::Taken, target(exit));
            self.append_bytes(&branch_opcode(cond));
            self.in_use.end += 4;
        }
        if let Some(next) = draft.next.map(target) {
            block.set_exit(Side::Next, next);
            if next != Target::Block(BlockId(id.0 + 1)) {
                self.append_bytes(&[JUMP, 0, 0, 0, 0]);
            }
        }
        self.blocks.blocks.push(block);
    }

    fn append_counter(&mut self, id: BlockId) {
        let start = self.in_use.end;
        let [a, b, c, d] = (offset_of!(Vm, compiler.fuel) as u32).to_le_bytes();
        self.append_bytes(&[0xff, 0x05, 0, 0, 0, 0, 0x49, 0xff, 0x8f, a, b, c, d, 0x79, 5, CALL, 0, 0, 0, 0]);
        self.memory.link(start + 6, self.memory.counter_address(id.0 - self.blocks.first_counted));
        self.memory.link(start + COUNTER_BYTES, self.shims.address(Shim::Trap(Trap::Relayout)));
    }

    fn append_bytes(&mut self, bytes: &[u8]) {
        self.memory.write(self.in_use.end, bytes);
        self.in_use.end += bytes.len() as u32;
    }

    fn link_exits(&mut self, from: BlockId) {
        for side in [Side::Taken, Side::Next] {
            let address = match self.blocks[from].exit(side) {
                None => continue,
                Some(Target::Block(to)) if side == Side::Next && to.0 == from.0 + 1 => continue,
                Some(Target::Block(to)) => self.way_into(to),
                Some(Target::Stub(_)) => {
                    self.write_stub(self.in_use.end, Edge { from, side });
                    self.in_use.end += STUB_BYTES;
                    self.in_use.end - STUB_BYTES
                }
            };
            self.memory.link(self.blocks[from].patch_point(side), address);
        }
    }
}
