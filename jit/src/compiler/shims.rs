//! Shims: the hand-made routines through which compiled code enters and leaves the runtime.
//!
//! Each one pushes a frame and records it in `Compiler::exit_frame`, so that the runtime, and perf, can walk from
//! there through every compiled frame by its frame pointer.

use std::mem::offset_of;

use super::assembler::{Assembler, branch_opcode};
use super::helpers::{Helper, RAISED};
use super::lir::{Alu, Cond, Lir, Mem, Reg, Src};
use super::memory::Address;
use super::traps::Trap;
use crate::vm::Vm;

const EXIT_FRAME: Mem = Mem::vm(offset_of!(Vm, compiler.exit_frame));
const CALLEE_SAVED: [Reg; 5] = [Reg::RBX, Reg::R12, Reg::R13, Reg::R14, Reg::VM];

/// From the frame pointer of [`Shim::Enter`] to where it keeps the exit frame of the compiled code further out.
pub const OUTER_EXIT_FRAME_OFFSET: isize = -8 * (CALLEE_SAVED.len() as isize + 1);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shim {
    /// `extern "C" fn(vm, entry address, slots) -> result`: runs compiled code from the runtime.
    Enter,
    /// Calls a helper by the C convention, and unwinds if that raises.
    Helper(Helper),
    /// Saves every register, and calls a handler that can see and change them.
    Trap(Trap),
}

impl Shim {
    pub fn all() -> impl Iterator<Item = Self> {
        let traps = Trap::ALL.iter().map(|&trap| Self::Trap(trap));
        [Self::Enter].into_iter().chain(traps).chain(Helper::ALL.iter().map(|&helper| Self::Helper(helper)))
    }

    fn index(self) -> usize {
        match self {
            Self::Enter => 0,
            Self::Trap(trap) => 1 + trap as usize,
            Self::Helper(helper) => 1 + Trap::ALL.len() + helper as usize,
        }
    }

    pub fn name(self) -> String {
        match self {
            Self::Enter => "shim:Enter".to_owned(),
            Self::Helper(helper) => format!("shim:{helper:?}"),
            Self::Trap(trap) => format!("shim:{trap:?}"),
        }
    }

    /// Emits the routine, and gives the assembler's length at its point of interest: for `Enter` the return from
    /// compiled code, and for a helper the end of a branch that the caller must link to the `Unwind` trap.
    pub fn emit(self, asm: &mut Assembler) -> Option<usize> {
        if self == Self::Trap(Trap::Resume) {
            // It is returned to, not called: put back a word where the return address was.
            asm.emit(Lir::Push(Reg::RAX));
        }
        asm.emit(Lir::Push(Reg::RBP));
        asm.emit(Lir::Move(Reg::RBP, Reg::RSP));
        match self {
            Self::Enter => Some(emit_enter(asm)),
            Self::Helper(helper) => Some(emit_helper(asm, helper)),
            Self::Trap(trap) => {
                emit_trap(asm, trap);
                None
            }
        }
    }
}

fn emit_enter(asm: &mut Assembler) -> usize {
    CALLEE_SAVED.into_iter().for_each(|reg| asm.emit(Lir::Push(reg)));
    asm.emit(Lir::Move(Reg::VM, Reg::RDI));
    asm.emit(Lir::PushMem(EXIT_FRAME));
    asm.emit(Lir::Move(super::entry::SLOTS_REGISTER, Reg::RDX));
    asm.emit(Lir::CallReg(Reg::RSI));
    let returned = asm.len();
    asm.emit(Lir::PopMem(EXIT_FRAME));
    CALLEE_SAVED.into_iter().rev().for_each(|reg| asm.emit(Lir::Pop(reg)));
    asm.emit(Lir::Pop(Reg::RBP));
    asm.emit(Lir::Return);
    returned
}

fn emit_helper(asm: &mut Assembler, helper: Helper) -> usize {
    asm.emit(Lir::Store(EXIT_FRAME, Reg::RBP));
    asm.emit(Lir::Move(Reg::RDI, Reg::VM));
    asm.emit(Lir::Lea(Reg::R8, Mem::at(Reg::RBP, 16)));
    asm.emit(Lir::Constant(Reg::RAX, helper.address() as u64));
    asm.emit(Lir::CallReg(Reg::RAX));
    asm.emit(Lir::Pop(Reg::RBP));
    asm.emit(Lir::Alu(Alu::Cmp, Reg::RAX, Src::Imm(RAISED as i32)));
    asm.raw(&branch_opcode(Cond::EQUAL));
    asm.raw(&[0; 4]);
    let branch_end = asm.len();
    asm.emit(Lir::Return);
    branch_end
}

fn emit_trap(asm: &mut Assembler, trap: Trap) {
    let saved = !(Reg::RSP.bit() | Reg::RBP.bit() | Reg::VM.bit() | Reg::FLOAT_SCRATCH.bit());
    let place = |reg: Reg| Mem::at(Reg::RBP, 8 * (i32::from(reg.0) - 32));
    asm.emit(Lir::Lea(Reg::RSP, place(Reg::RAX)));
    Reg::each(saved).for_each(|reg| asm.emit(Lir::Store(place(reg), reg)));
    asm.emit(Lir::Store(EXIT_FRAME, Reg::RBP));
    asm.emit(Lir::Move(Reg::RDI, Reg::VM));
    asm.emit(Lir::Move(Reg::RSI, Reg::RSP));
    asm.emit(Lir::Alu(Alu::And, Reg::RSP, Src::Imm(-16)));
    asm.emit(Lir::Constant(Reg::RAX, trap.address() as u64));
    asm.emit(Lir::CallReg(Reg::RAX));
    asm.emit(Lir::Move(Reg::SCRATCH, Reg::RAX));
    Reg::each(saved & !Reg::SCRATCH.bit()).for_each(|reg| asm.emit(Lir::Load(reg, place(reg))));
    asm.emit(Lir::Leave);
    match trap {
        Trap::Stub | Trap::Unwind | Trap::Resume => {
            asm.emit(Lir::Lea(Reg::RSP, Mem::at(Reg::RSP, 8)));
            asm.emit(Lir::JumpReg(Reg::SCRATCH));
        }
        Trap::Link | Trap::LinkAny => asm.emit(Lir::JumpReg(Reg::SCRATCH)),
        Trap::Relayout | Trap::Refill | Trap::Remember | Trap::BoxFloat | Trap::GrowList => asm.emit(Lir::Return),
    }
}

/// The addresses of the shared shims, which stay at the start of the region.
#[derive(Default)]
pub struct Shims {
    addresses: Vec<Address>,
    /// Where compiled code returns to in `Enter`.
    pub returned: Address,
    pub end: Address,
}

impl Shims {
    pub fn is_empty(&self) -> bool {
        self.addresses.is_empty()
    }

    pub fn address(&self, shim: Shim) -> Address {
        self.addresses[shim.index()]
    }
}

impl super::Compiler {
    pub(super) fn install_shims(&mut self) {
        for shim in Shim::all() {
            let start = self.shims.end.next_multiple_of(16);
            let mark = shim.emit(&mut self.assembler).map(|offset| start + offset as u32);
            let code = self.assembler.take();
            self.memory.write(start, &code);
            match (shim, mark) {
                (Shim::Enter, Some(returned)) => self.shims.returned = returned,
                (_, Some(branch_end)) => self.memory.link(branch_end, self.shims.address(Shim::Trap(Trap::Unwind))),
                _ => {}
            }
            self.shims.addresses.push(start);
            self.shims.end = start + code.len() as u32;
            self.symbols.announce(&self.memory, start..self.shims.end, || shim.name(), &[]);
        }
        self.in_use =
            self.shims.end.next_multiple_of(super::memory::PAGE)..self.shims.end.next_multiple_of(super::memory::PAGE);
    }
}
