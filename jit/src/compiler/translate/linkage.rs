//! Leaving the frame for a call, and what follows when that returns or raises.

use std::mem::offset_of;

use super::control::Test;
use super::registers::{Location, Moves, Source};
use super::{Step, Stop, Translator};
use crate::bytecode::{Code, Op, Operand};
use crate::compiler::assembler::JUMP;
use crate::compiler::blocks::Callee;
use crate::compiler::chunk::DraftCallee;
use crate::compiler::context::{Id, Ids, Phase, Then};
use crate::compiler::helpers::Helper;
use crate::compiler::invalidate::Assumption;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Src};
use crate::compiler::shims::Shim;
use crate::compiler::store::ContextId;
use crate::compiler::traps::Trap;
use crate::heap::Gc;
use crate::lattice::Type;
use crate::object::NativeFunction;
use crate::value::Value;
use crate::vm::Vm;

/// The registers that a function of the C convention may overwrite.
const C_CLOBBERS: u32 = !(Reg::RBX.bit() | Reg::R12.bit() | Reg::R13.bit() | Reg::R14.bit());
const HELPER_REGISTERS: [Reg; 3] = [Reg::RSI, Reg::RDX, Reg::RCX];
/// `ud2`
const UNREACHABLE: [u8; 2] = [0x0f, 0x0b];

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Value(Id),
    Word(u64),
}

impl Translator<'_> {
    /// Calls a helper, whose result has this type and goes where `then` says. It never gives an `Id` itself.
    pub(super) fn call_helper(
        &mut self,
        helper: Helper,
        arguments: &[Argument],
        pushed: &[Id],
        then: Then,
        result: Type,
    ) -> Step<Id> {
        self.pass_to_helper(arguments, pushed, then)?;
        let context = self.suspend_frame(C_CLOBBERS, Phase::Returned);
        self.call_shim(Shim::Helper(helper), Some(context));
        if !self.instruction().op.falls_through() {
            self.vm.compiler.assembler.raw(&UNREACHABLE);
            return Err(self.end(None, None));
        }
        Err(self.receive(result))
    }

    /// Calls a helper on these values, for the instruction's result.
    pub(super) fn call_on(&mut self, helper: Helper, values: &[Id], pushed: &[Id], result: Type) -> Step<Id> {
        let arguments: smallvec::SmallVec<_, 3> = values.iter().map(|&id| Argument::Value(id)).collect();
        self.call_helper(helper, &arguments, pushed, Then::Store, result)
    }

    /// Calls a builtin's function, whose result is of this type.
    pub(super) fn call_native(&mut self, function: NativeFunction, arguments: &[Id], result: Type) -> Step<Id> {
        let words = [Argument::Word(function as usize as u64), Argument::Word(arguments.len() as u64)];
        self.call_helper(Helper::CallBuiltin, &words, arguments, Then::Store, result)
    }

    fn pass_to_helper(&mut self, arguments: &[Argument], pushed: &[Id], then: Then) -> Step {
        self.locked = 0;
        let pushed: Ids = pushed.iter().map(|&id| self.tagged(id)).collect::<Step<_>>()?;
        let mut arguments = smallvec::SmallVec::<_, 3>::from(arguments);
        for argument in &mut arguments {
            if let Argument::Value(id) = argument {
                *id = self.tagged(*id)?;
            }
        }
        self.commit_to_call(then);
        self.save_registers(C_CLOBBERS);
        if !pushed.is_empty() {
            self.grow_frame((self.homes_in_use.len() + pushed.len()) as u32);
        }
        (0..).zip(pushed).for_each(|(index, id)| self.store(Mem::at(Reg::RSP, index * 8), id));
        let source = |argument| match argument {
            Argument::Value(id) => self.source(id),
            Argument::Word(bits) => Source::Bits(bits),
        };
        self.move_all(
            HELPER_REGISTERS.into_iter().map(Location::Reg).zip(arguments.into_iter().map(source)).collect::<Moves>(),
        );
        Ok(())
    }

    /// Calls a function that neither allocates, raises nor changes anything, moving each argument's second register to
    /// its first. The context stays whole, so guards may follow.
    pub(super) fn call_pure(&mut self, address: usize, arguments: &[(Reg, Reg)]) {
        for id in self.cx.ids() {
            if self.cx[id].register.is_some_and(|register| C_CLOBBERS & register.bit() != 0) {
                self.spill(id);
            }
        }
        self.move_all(
            arguments.iter().map(|&(to, from)| (Location::Reg(to), Source::At(Location::Reg(from)))).collect(),
        );
        self.forget_registers(C_CLOBBERS);
        self.emit(Lir::Constant(Reg::RAX, address as u64));
        self.emit(Lir::CallReg(Reg::RAX));
    }

    /// Drops the slots that the instruction will not need once it has made its call. No guard may follow.
    pub(super) fn commit_to_call(&mut self, then: Then) {
        (self.cx.result, self.is_littered) = (None, true);
        let frame = self.cx.top_mut();
        let (flow, instruction) = (frame.code.flow(), frame.instruction());
        let is_input = |slot: usize| {
            instruction.inputs.iter().any(|input| matches!(input, Operand::Slot(read) if usize::from(read.0) == slot))
        };
        for slot in 0..frame.slots.len() {
            if frame.slots[slot].is_some()
                && !flow.survives(frame.pc, instruction, slot)
                && !(then == Then::Operator && is_input(slot))
            {
                frame.slots[slot] = None;
            }
        }
        frame.then = then;
        self.progressed = true;
    }

    /// Gives a home to whatever is still needed and lives in one of these registers.
    pub(super) fn save_registers(&mut self, clobbered: u32) {
        let reached = self.cx.reachable();
        for id in self.cx.ids().filter(|id| reached[id.index()]) {
            if self.cx[id].register.is_some_and(|register| clobbered & register.bit() != 0) {
                self.spill(id);
            }
        }
    }

    fn forget_registers(&mut self, clobbered: u32) {
        self.locked = 0;
        for id in self.cx.ids() {
            if self.cx[id].register.is_some_and(|register| clobbered & register.bit() != 0) {
                self.release(id);
            }
        }
    }

    /// The context in which the frame waits for a call.
    pub(super) fn suspend_frame(&mut self, clobbered: u32, phase: Phase) -> ContextId {
        self.forget_registers(clobbered);
        (self.cx.phase, self.cx.attempt, self.heap_changed) = (phase, 0, true);
        self.sweep();
        self.distrust_shapes();
        self.save(self.cx.top().pc, phase, 0)
    }

    pub(super) fn receive(&mut self, ty: Type) -> Stop {
        self.cx.result = Some(self.define(Reg::RAX, ty));
        Stop::Moved
    }

    /// Guards against runaway recursion, once for each frame that calls compiled code.
    pub(super) fn check_stack(&mut self) {
        if !self.cx.stack_checked {
            self.emit(Lir::Alu(Alu::Cmp, Reg::RSP, Src::Mem(Mem::vm(offset_of!(Vm, stack_limit)))));
            self.bail_if(Cond::BELOW);
            self.cx.stack_checked = true;
        }
    }

    pub(super) fn finish_call(&mut self) -> Step {
        self.sweep();
        self.is_littered = true;
        let result = self.cx.result.expect("a call that has returned has a result");
        let (then, kept) = (self.cx.top().then, self.cx.top().kept);
        if let Some(callee) = kept.and_then(|kept| self.cx[kept].constant()?.cast::<Code>()) {
            self.learn_return_type(result, callee)?;
        }
        let output = match (then, &self.instruction().op) {
            (Then::Construct, _) => {
                self.require_none(result)?;
                kept.expect("a constructor keeps its instance")
            }
            (Then::Operator, _) => self.require_implemented(result)?,
            (Then::Branch, _) => {
                self.compare_with(result, Value::TRUE);
                return Err(self.branch(Test::flags(Cond::EQUAL)));
            }
            (Then::Next, &Op::ForNext { exhausted }) => {
                self.compare_with(result, Value::UNDEFINED);
                self.cx.top_mut().then = Then::Store;
                let stub = self.stub_at(exhausted);
                self.leave_if(Cond::EQUAL, stub);
                self.refine(result, Type::DEFINED);
                result
            }
            _ => result,
        };
        self.advance(output);
        Ok(())
    }

    /// What follows a direct call is compiled once the callee has returned, and so knows what that can return.
    fn learn_return_type(&mut self, result: Id, callee: Gc<Code>) -> Step {
        if self.progressed {
            return Err(Stop::Defer);
        }
        let returns = callee.compiled.returns.get();
        if !Type::DEFINED.is(returns) {
            self.assume(Assumption::ReturnType(callee));
            let returns = self.trust(returns);
            self.refine(result, returns);
        }
        self.cx.top_mut().kept = None;
        Ok(())
    }

    fn require_none(&mut self, result: Id) -> Step {
        let ty = self.cx[result].ty;
        if self.is_generic() || !ty.overlaps(Type::NONE) {
            self.call_helper(Helper::CheckInit, &[Argument::Value(result)], &[], Then::Construct, Type::NONE)?;
        } else if ty != Type::NONE {
            self.compare_with(result, Value::NONE);
            self.bail_if(Cond::NOT_EQUAL);
        }
        Ok(())
    }

    fn require_implemented(&mut self, result: Id) -> Step<Id> {
        let declined = self.vm.not_implemented();
        if !Type::of(declined).is(self.cx[result].ty) {
            return Ok(result);
        }
        if self.is_generic() || self.cx[result].constant().is_some() {
            let instruction = self.instruction();
            let (operands, address) =
                (self.inputs(instruction), Argument::Word(std::ptr::from_ref(instruction) as u64));
            return self.call_helper(
                Helper::AfterOperator,
                &[address, Argument::Value(result)],
                &operands,
                Then::Store,
                Type::DEFINED,
            );
        }
        self.compare_with(result, declined);
        self.bail_if(Cond::EQUAL);
        Ok(result)
    }

    /// Adds the frame to the traceback of the exception that its instruction has raised.
    pub(super) fn trace_back(&mut self) -> Step {
        let (code, instruction) = (self.cx.top().code, self.instruction());
        (self.cx.top_mut().kept, self.cx.result) = (None, None);
        self.sweep();
        if matches!(instruction.op, Op::Reraise) {
            self.cx.phase = Phase::Unwinding;
            return Ok(());
        }
        self.pass_to_helper(
            &[Argument::Word(code.value().bits()), Argument::Word(instruction.line.into())],
            &[],
            Then::Store,
        )?;
        let context = self.suspend_frame(C_CLOBBERS, Phase::Unwinding);
        self.call_shim(Shim::Helper(Helper::Traceback), Some(context));
        Ok(())
    }

    /// Goes to the instruction's handler, or raises in the caller.
    pub(super) fn unwind(&mut self) -> Step {
        self.sweep();
        if let Some(handler) = self.instruction().handler {
            self.cx.top_mut().diverged = true;
            return Err(self.go_to(handler));
        }
        if self.cx.frames.len() > 1 {
            self.cx.frames.pop();
            self.cx.phase = Phase::Raising;
            return Ok(());
        }
        self.emit(Lir::Leave);
        self.transfer(JUMP, DraftCallee::Known(Callee::Shim(Shim::Trap(Trap::Unwind))), None);
        Err(self.end(None, None))
    }
}
