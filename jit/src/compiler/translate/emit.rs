//! Building the chunk: blocks, exits to stubs, and slow paths that rejoin.

use super::{Stop, Translator};
use crate::bytecode::Pc;
use crate::compiler::assembler::CALL;
use crate::compiler::blocks::{Block, BlockId, Callee, Role};
use crate::compiler::chunk::{At, Chunk, Draft, DraftCallee, Exit, Label};
use crate::compiler::context::{GENERIC, Phase};
use crate::compiler::lir::{Cond, Lir};
use crate::compiler::shims::Shim;
use crate::compiler::store::{ContextId, Position};
use crate::compiler::symbols::Line;
use crate::compiler::traps::Trap;
use crate::options::SlowPaths;

impl Translator<'_> {
    pub(super) fn emit(&mut self, lir: Lir) {
        if self.offset() as usize > Block::LARGEST_BODY / 2 {
            self.split(None, Role::Continuation);
        }
        self.vm.compiler.assembler.emit(lir);
    }

    fn offset(&self) -> u32 {
        (self.vm.compiler.assembler.len() - self.body_start) as u32
    }

    /// The number that the next main block to be closed will have.
    fn main_id(&self, later: u32) -> BlockId {
        BlockId(self.vm.compiler.blocks.next_id().0 + self.chunk.main.len() as u32 + later)
    }

    pub(super) fn note_line(&mut self) {
        if self.vm.compiler.symbols.wants_lines() {
            let what = Line { code: self.cx.top().code, number: self.instruction().line };
            self.chunk.lines.push(At { label: self.label, offset: self.offset(), what });
        }
    }

    fn open(&mut self, label: Label, role: Role) {
        (self.label, self.role, self.body_start) = (label, role, self.vm.compiler.assembler.len());
        self.note_line();
    }

    fn draft(&self, taken: Option<(Cond, Exit)>, next: Option<Exit>) -> Draft {
        Draft { role: self.role, body: self.body_start..self.vm.compiler.assembler.len(), taken, next }
    }

    /// Ends the last block of the chunk.
    pub(super) fn end(&mut self, taken: Option<(Cond, Exit)>, next: Option<Exit>) -> Stop {
        self.chunk.main.push(self.draft(taken, next));
        Stop::Ended
    }

    /// Ends the block and goes on in a new one, whose number it gives.
    pub(super) fn split(&mut self, taken: Option<(Cond, Exit)>, role: Role) -> BlockId {
        let next = self.main_id(1);
        self.end(taken, Some(Exit::Label(Label::Main(next))));
        self.open(Label::Main(next), role);
        next
    }

    pub(super) fn save(&mut self, pc: Pc, phase: Phase, attempt: u8) -> ContextId {
        let store = &mut self.vm.compiler.unit_mut(self.unit).contexts;
        store.save(&self.cx, Position { pc, phase, attempt }, &mut self.recent)
    }

    /// A stub that arrives at another instruction.
    pub(super) fn stub_at(&mut self, pc: Pc) -> Exit {
        Exit::Stub(self.save(pc, Phase::Arriving, 0))
    }

    fn stub_here(&mut self, attempt: u8) -> Exit {
        Exit::Stub(self.save(self.cx.top().pc, self.cx.phase, attempt))
    }

    pub(super) fn defer(&mut self) {
        let stub = self.stub_here(self.cx.attempt);
        self.end(None, Some(stub));
    }

    pub(super) fn leave_if(&mut self, cond: Cond, exit: Exit) {
        self.split(Some((cond, exit)), Role::Continuation);
    }

    /// If the condition holds, the instruction is compiled again for the values that it has then.
    pub(super) fn retry_if(&mut self, cond: Cond) {
        let stub = self.stub_here(self.cx.attempt + 1);
        self.leave_if(cond, stub);
    }

    /// If the condition holds, the instruction is left to the runtime.
    pub(super) fn bail_if(&mut self, cond: Cond) {
        let stub = self.stub_here(GENERIC);
        self.leave_if(cond, stub);
    }

    /// If the condition holds, runs some code out of line and comes back. That code may not change the context.
    pub(super) fn slow_path(&mut self, cond: Cond, body: impl FnOnce(&mut Self)) {
        let (index, rejoin) = (self.reserve_slow_block(), Label::Main(self.main_id(1)));
        self.end(Some((cond, Exit::Label(Label::Slow(index)))), Some(Exit::Label(rejoin)));
        self.open(Label::Slow(index), Role::Slow);
        body(self);
        self.chunk.slow[index] = self.draft(None, Some(Exit::Label(rejoin)));
        self.open(rejoin, Role::Continuation);
    }

    fn reserve_slow_block(&mut self) -> usize {
        self.chunk.slow.push(Draft { role: Role::Slow, body: 0..0, taken: None, next: None });
        self.chunk.slow.len() - 1
    }

    /// Records the instruction that has just been emitted as a site.
    pub(super) fn site(&mut self, callee: DraftCallee, context: Option<ContextId>) {
        self.chunk.sites.push(At { label: self.label, offset: self.offset(), what: (callee, context) });
    }

    /// Emits a call or a jump whose displacement is filled in later.
    pub(super) fn transfer(&mut self, opcode: u8, callee: DraftCallee, context: Option<ContextId>) {
        self.vm.compiler.assembler.raw(&[opcode, 0, 0, 0, 0]);
        self.site(callee, context);
    }

    pub(super) fn call_shim(&mut self, shim: Shim, context: Option<ContextId>) {
        let callee = match self.vm.compiler.options.slow_paths {
            SlowPaths::Shared => DraftCallee::Known(Callee::Shim(shim)),
            SlowPaths::Inline => {
                let index = self.reserve_slow_block();
                self.shim_copies.push((index, shim));
                DraftCallee::Slow(index)
            }
        };
        self.transfer(CALL, callee, context);
    }

    /// Calls a trap that preserves every register but the scratch register.
    pub(super) fn call_trap(&mut self, trap: Trap) {
        self.call_shim(Shim::Trap(trap), None);
    }

    pub(super) fn into_chunk(mut self) -> Chunk {
        for (index, shim) in std::mem::take(&mut self.shim_copies) {
            self.open(Label::Slow(index), Role::Slow);
            if let Some(branch_end) = shim.emit(&mut self.vm.compiler.assembler) {
                let what = (DraftCallee::Known(Callee::Shim(Shim::Trap(Trap::Unwind))), None);
                self.chunk.sites.push(At { label: self.label, offset: (branch_end - self.body_start) as u32, what });
            }
            self.chunk.slow[index] = self.draft(None, None);
        }
        self.chunk
    }
}
