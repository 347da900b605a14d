//! The code of one fragment: the program's instructions, checks that they have not changed, and exits that log.
//!
//! Nothing is logged on the way in. Each way out logs one id, which names the whole path from the entry to there.

use iced_x86::{Code, Instruction};

use super::Program;
use super::asm::{Asm, Mem, RAX, RCX, crc};
use super::cache::{Cache, Edge, Guess, Request};
use super::decode::{Source, terminator};
use super::recover::{Pc, Spilled, State};
use super::routines::routines;
use crate::Terminator;
use crate::lane::layout::{CURSOR, LANDINGS, Offset, STUBS, TARGET};

/// How many bytes ahead of the cursor the log is prefetched.
const LOG_PREFETCH: i32 = 1024;

/// The loose ends of a log entry, to be tied once there is a place that control does not fall into.
struct ChunkTest {
    /// The end of the `jrcxz` that is taken when a chunk is full.
    jump: Offset,
    state: State,
    address: Option<u64>,
}

/// A return address too big for an immediate: the end of its `push`, and the value.
type Literal = Option<(Offset, u64)>;

impl Cache {
    pub(super) fn emit_fragment(&mut self, fragment: u32, source: &Source, program: &mut impl Program) {
        let at = |address: u64| {
            let done = (address - source.address) as u16;
            State { fragment, done, pc: Pc::Next, logged: false, spilled: Spilled::NONE }
        };
        let bar = source.mutable.then(|| self.open_bar(source.address));
        let is_branch = |instruction: &Instruction| terminator(instruction) != Terminator::FallThrough;
        for block in source.instructions.split_inclusive(is_branch) {
            if let Some(bar) = bar {
                self.emit_check(at(block[0].ip()), block[0].ip(), source.code_of(block), bar);
            }
            let mut copying = false;
            for instruction in block {
                let code = source.code_of(std::slice::from_ref(instruction));
                let (before, after) = (at(instruction.ip()), at(instruction.next_ip()));
                let was_copying = std::mem::take(&mut copying);
                match terminator(instruction) {
                    Terminator::FallThrough if instruction.code() == Code::Syscall => {
                        return self.emit_system_call(instruction, before, after, program);
                    }
                    Terminator::FallThrough if instruction.is_ip_rel_memory_operand() => {
                        self.emit_relocated(instruction, before, after);
                    }
                    Terminator::FallThrough => {
                        if !was_copying {
                            self.mark(State { pc: Pc::Copied, ..before });
                        }
                        self.asm.raw(code);
                        copying = true;
                    }
                    Terminator::Branch { target } => self.emit_branch(instruction, code, target, before, after),
                    Terminator::Jump { target } => {
                        return self.emit_last_exit(State { pc: Pc::BranchTarget, ..after }, target, None, program);
                    }
                    Terminator::Call { target } => {
                        self.mark(before);
                        let literal = self.emit_push(instruction.next_ip());
                        return self.emit_last_exit(State { pc: Pc::BranchTarget, ..after }, target, literal, program);
                    }
                    Terminator::IndirectJump | Terminator::IndirectCall | Terminator::Return => {
                        return self.emit_indirect(instruction, before, after, program);
                    }
                }
            }
        }
        let end = source.address + source.code().len() as u64;
        self.emit_last_exit(at(end), end, None, program);
    }

    /// Leaves through a stub unless the program still has `code` at `address`, and may execute it.
    ///
    /// A CRC is the shortest comparison that leaves the flags alone. It misses one change in about 2^31.
    fn emit_check(&mut self, state: State, address: u64, code: &[u8], bar: Offset) {
        let direct = self.reach(address);
        let spilled = if direct.is_some() { Spilled::RCX } else { Spilled::RAX_RCX };
        self.mark(state);
        self.asm.spill(RCX);
        if direct.is_none() {
            self.asm.spill(RAX);
        }
        self.mark(State { pc: Pc::Checking, spilled, ..state });
        let start = direct.unwrap_or_else(|| {
            self.asm.set(RAX, address);
            Mem::Based(RAX, 0)
        });
        self.asm.load_byte(RCX, Mem::slot(bar));
        // The last piece overlaps the one before, so that all have the same size.
        let piece = 1 << code.len().ilog2().min(3);
        let mut expected = 0;
        for at in (0..code.len()).step_by(piece).map(|at| at.min(code.len() - piece)) {
            self.asm.crc(start.plus(at as i32), piece);
            expected = crc(expected, &code[at..at + piece]);
        }
        self.asm.lea_word(RCX, Mem::Based(RCX, 1u32.wrapping_sub(expected) as i32));
        let stub = self.add_stub(Request::Code(Edge::Stale), State { spilled, ..state }, Some(address), None);
        self.asm.jump_unless_rcx_one(stub);
        if direct.is_none() {
            self.asm.restore(RAX);
        }
        self.asm.restore(RCX);
    }

    fn emit_branch(&mut self, instruction: &Instruction, code: &[u8], target: u64, before: State, after: State) {
        self.doubt += 1;
        let taken = State { pc: Pc::BranchTarget, ..after };
        self.mark(before);
        if instruction.is_jcc_short_or_near() {
            let stub = self.add_edge(self.asm.here() + 6, taken, target);
            self.asm.jump_if(instruction.condition_code() as u8 - 1, stub);
        } else {
            // `loop` and `jrcxz` have only a short form, so they hop over a hop over the exit.
            self.asm.raw(&code[..code.len() - 1]);
            self.asm.raw(&[2]);
            self.mark(after);
            self.asm.raw(&[0xeb, Asm::JUMP_BYTES as u8]);
            self.mark(taken);
            let stub = self.add_edge(self.asm.here() + Asm::JUMP_BYTES, taken, target);
            self.asm.jump(stub);
        }
    }

    fn add_edge(&mut self, site: Offset, state: State, target: u64) -> Offset {
        self.add_stub(Request::Code(Edge::Direct { site, target }), state, Some(target), None)
    }

    /// Logs the path of a conditional branch that has now been taken, and falls out. Returns where to enter.
    pub(super) fn emit_side_exit(&mut self, state: State, target: u64, program: &mut impl Program) -> Offset {
        let trampoline = self.asm.here();
        self.mark(State { logged: true, spilled: Spilled::RCX, ..state });
        self.asm.jump(trampoline);

        let start = self.asm.here();
        self.mark(state);
        self.asm.spill(RCX);
        let test = self.emit_log(state, Some(target), program);
        self.asm.aim_short(test.jump, trampoline);
        let stub = self.add_chunk_stub(&test);
        self.asm.aim(start, stub);
        self.asm.restore(RCX);
        start
    }

    fn emit_last_exit(&mut self, state: State, target: u64, literal: Literal, program: &mut impl Program) {
        self.mark(state);
        self.asm.spill(RCX);
        let test = self.emit_log(state, Some(target), program);
        self.asm.restore(RCX);
        let next = self.home(target).unwrap_or_else(|| {
            let site = self.asm.here() + Asm::JUMP_BYTES;
            self.guess(Guess::Direct { site, target });
            self.add_edge(site, State { logged: true, ..state }, target)
        });
        self.asm.jump(next);
        self.emit_tail(&test, literal);
    }

    fn emit_indirect(&mut self, instruction: &Instruction, before: State, after: State, program: &mut impl Program) {
        self.mark(before);
        self.asm.spill(RCX);
        self.mark(State { spilled: Spilled::RCX, ..before });
        self.emit_load_of_target(instruction);
        self.asm.store(Mem::slot(TARGET), RCX);
        // Only the last instruction changes the program's state, so a fault in any of them finds none done.
        let mut literal = None;
        match instruction.code() {
            Code::Call_rm64 => literal = self.emit_push(instruction.next_ip()),
            Code::Jmp_rm64 => {}
            _ => self.asm.add_to_rsp(instruction.stack_pointer_increment() as u32),
        }
        let state = State { pc: Pc::Slot, ..after };
        let test = self.emit_log(state, None, program);
        self.asm.spill(RAX);
        self.mark(State::in_transit(Spilled::RAX_RCX));
        self.asm.set(RCX, 0);
        self.asm.crc(Mem::slot(TARGET), 8);
        self.asm.keep_low_16_bits_of_rcx();
        self.asm.jump_through(LANDINGS, STUBS);
        self.emit_tail(&test, literal);
    }

    /// The call is logged before it is made, since it may never return.
    fn emit_system_call(&mut self, instruction: &Instruction, before: State, after: State, program: &mut impl Program) {
        self.mark(before);
        self.asm.spill(RCX);
        let waiting = State { spilled: Spilled::RCX, ..before };
        self.mark(waiting);
        self.asm.set(RCX, instruction.next_ip() - 2);
        self.asm.store(Mem::slot(TARGET), RCX);
        let test = self.emit_log_entry(State { pc: Pc::Slot, ..after }, None, program);
        self.asm.jump(routines().check_call);
        self.emit_tail(&test, None);
    }

    fn emit_push(&mut self, address: u64) -> Literal {
        self.guess(Guess::Return { address });
        match i32::try_from(address) {
            Ok(address) => {
                self.asm.push_value(address);
                None
            }
            Err(_) => Some((self.asm.push_literal(), address)),
        }
    }

    /// Logs what is done in `state`, using `rcx`, which must be in its slot.
    fn emit_log(&mut self, state: State, address: Option<u64>, program: &mut impl Program) -> ChunkTest {
        self.mark(State { spilled: Spilled::RCX, ..state });
        self.emit_log_entry(state, address, program)
    }

    /// The same, with the caller's mark in force until the entry is complete.
    fn emit_log_entry(&mut self, state: State, address: Option<u64>, program: &mut impl Program) -> ChunkTest {
        let (start, code) = self.fragment(state.fragment);
        let path = program.define(start, &code[..state.done.into()]);
        self.asm.load(RCX, Mem::slot(CURSOR));
        self.asm.store_word(Mem::Based(RCX, 0), path.0);
        // The tracer's processor has the log's lines. Half of all exits ask ahead, which is enough for any long loop.
        if path.0.is_multiple_of(2) {
            self.asm.prefetch_for_writing(Mem::Based(RCX, LOG_PREFETCH));
        }
        self.asm.lea(RCX, Mem::Based(RCX, 4));
        self.asm.store(Mem::slot(CURSOR), RCX);
        let state = State { logged: true, spilled: Spilled::RCX, ..state };
        self.mark(state);
        self.asm.keep_low_16_bits_of_rcx();
        ChunkTest { jump: self.asm.jump_if_rcx_zero(), state, address }
    }

    fn add_chunk_stub(&mut self, test: &ChunkTest) -> Offset {
        self.add_stub(Request::LogSpace, test.state, test.address, Some(test.jump))
    }

    /// What follows a fragment's last jump.
    fn emit_tail(&mut self, test: &ChunkTest, literal: Literal) {
        self.mark(test.state);
        self.asm.aim_short(test.jump, self.asm.here());
        let stub = self.add_chunk_stub(test);
        self.asm.jump(stub);
        if let Some((push, address)) = literal {
            self.asm.raw(&[0xcc; 7][..self.asm.here().wrapping_neg() as usize % 8]);
            self.asm.aim(push, self.asm.here());
            self.asm.raw(&address.to_le_bytes());
        }
    }
}
