//! Truth, branches, and leaving a frame by `return` or `yield`.

use std::mem::offset_of;

use super::objects::field;
use super::registers::Location;
use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::{Op, Operand, Pc};
use crate::compiler::chunk::Exit;
use crate::compiler::context::{Form, Id, Phase, Then};
use crate::compiler::entry::Convention;
use crate::compiler::invalidate::Assumption;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Src, Width};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Generator, GeneratorState, Kind};
use crate::value::Value;

/// The outcome of a test whose code has just been emitted.
#[derive(Clone, Copy)]
pub(super) enum Test {
    Known(bool),
    /// True if the flags meet the condition.
    Flags {
        cond: Cond,
        /// A datum, and its types if true and if false.
        witness: Option<(Id, Type, Type)>,
        /// The outcome in the waiting run.
        sampled: Option<bool>,
    },
}

impl Test {
    pub(super) fn flags(cond: Cond) -> Self {
        Self::sampled(cond, None)
    }

    pub(super) fn sampled(cond: Cond, sampled: Option<bool>) -> Self {
        Self::Flags { cond, witness: None, sampled }
    }

    pub(super) fn negated(self) -> Self {
        match self {
            Self::Known(outcome) => Self::Known(!outcome),
            Self::Flags { cond, witness, sampled } => Self::Flags {
                cond: cond.negated(),
                witness: witness.map(|(id, yes, no)| (id, no, yes)),
                sampled: sampled.map(|outcome| !outcome),
            },
        }
    }

    pub(super) fn negated_if(self, negate: bool) -> Self {
        if negate { self.negated() } else { self }
    }
}

impl Translator<'_> {
    pub(super) fn truth(&mut self, id: Id) -> Step<Test> {
        let known = self.cx[id].ty;
        // `if link:` on an optional object is a test for None, on which both outcomes are ordinary.
        let optional = known.without(Type::NONE);
        if known.overlaps(Type::NONE) && optional.is(Type::OBJECT) && self.is_always_true(optional)? {
            return Ok(self.is_constant(id, Value::NONE).negated());
        }
        let ty = self.classify(id)?;
        if let Some(value) = self.cx[id].constant().filter(|value| !value.is_object()) {
            return self.vm.truth(value).map(Test::Known).map_err(|_| Stop::Generic);
        }
        match ty {
            Type::BOOL => Ok(self.is_constant(id, Value::TRUE)),
            Type::INT => Ok(self.is_nonzero(id)),
            Type::FLOAT => {
                self.test_float_zero(id);
                Ok(Test::flags(Cond::NOT_EQUAL))
            }
            _ if self.is_always_true(ty)? => Ok(Test::Known(true)),
            _ if self.kind(id) == Some(Kind::Instance)
                && self.python_method(self.class_of(ty)?, Name::BOOL)?.is_some() =>
            {
                Err(Stop::Generic)
            }
            _ => {
                let len = self.length(id)?;
                Ok(self.cx[len]
                    .constant()
                    .map_or_else(|| self.is_nonzero(len), |len| Test::Known(len != Value::int(0))))
            }
        }
    }

    fn is_always_true(&mut self, ty: Type) -> Step<bool> {
        match ty.shape().kind() {
            Some(Kind::Function | Kind::Builtin | Kind::BoundMethod | Kind::Module | Kind::Generator) => Ok(true),
            Some(Kind::Instance) if ty != Type::of(self.vm.not_implemented()) => {
                let class = self.class_of(ty)?;
                Ok(self.class_attribute(class, Name::BOOL)?.is_none()
                    && self.class_attribute(class, Name::LEN)?.is_none())
            }
            _ => Ok(false),
        }
    }

    fn is_nonzero(&mut self, int: Id) -> Test {
        let register = self.register(int);
        self.emit(Lir::Test(register, register));
        Test::sampled(Cond::NOT_EQUAL, self.cx[int].sample.map(|sample| sample != Value::int(0)))
    }

    /// Tests a tagged datum for being one particular value.
    fn is_constant(&mut self, id: Id, value: Value) -> Test {
        self.compare_with(id, value);
        let (known, ty) = (self.cx[id].ty, Type::of(value));
        let witness = ty.singleton().map(|_| (id, ty, known.without(ty)));
        Test::Flags { cond: Cond::EQUAL, witness, sampled: self.cx[id].sample.map(|sample| sample == value) }
    }

    pub(super) fn identical(&mut self, left: Id, right: Id) -> Step<Test> {
        let (a, b) = (&self.cx[left], &self.cx[right]);
        let may_be_heap_float =
            |form: &Form, other: Type| *form == Form::Unboxed && other.overlaps(of_kind(Kind::HeapFloat));
        let may_meet = a.ty.overlaps(b.ty) || may_be_heap_float(&a.form, b.ty) || may_be_heap_float(&b.form, a.ty);
        Ok(match (a.constant(), b.constant()) {
            _ if left == right => Test::Known(true),
            (Some(a), Some(b)) => Test::Known(a == b),
            _ if a.is_virtual() || b.is_virtual() || !may_meet => Test::Known(false),
            (Some(value), None) if b.form == Form::Tagged => self.is_constant(right, value),
            (None, Some(value)) if a.form == Form::Tagged => self.is_constant(left, value),
            _ => {
                let (left, right) = (self.tagged(left)?, self.tagged(right)?);
                let (left, right) = (self.register(left), self.register(right));
                self.emit(Lir::Alu(Alu::Cmp, left, Src::Reg(right)));
                Test::flags(Cond::EQUAL)
            }
        })
    }

    /// Makes a test the instruction's result. If all that happens to that is a branch, no bool is made.
    pub(super) fn deliver(&mut self, test: Test) -> Step<Id> {
        let (cond, sampled) = match test {
            Test::Known(outcome) => return Ok(self.constant(Value::bool(outcome))),
            Test::Flags { cond, sampled, .. } => (cond, sampled),
        };
        let frame = self.cx.top();
        let (flow, pc, output) = (frame.code.flow(), frame.pc + 1, frame.instruction().output);
        let next = &frame.code.instructions[pc as usize];
        if let (Op::Branch { .. }, Some(output)) = (&next.op, output)
            && next.inputs[0] == Operand::Slot(output)
            && !flow.survives(pc, next, output.0.into())
        {
            self.go_to(pc);
            return Err(self.branch(test));
        }
        let register = self.temporary();
        let step = (Value::TRUE.bits() - Value::FALSE.bits()) as u8;
        self.emit(Lir::Set(cond, register));
        self.emit(Lir::MultiplyImm(register, register, step.into()));
        self.emit(Lir::Alu(Alu::Add, register, Src::Imm(Value::FALSE.bits() as i32)));
        let flag = self.define(register, Type::BOOL);
        self.cx[flag].sample = sampled.map(Value::bool);
        Ok(flag)
    }

    /// Completes the `Branch` that the frame stands at.
    pub(super) fn branch(&mut self, test: Test) -> Stop {
        let Op::Branch { when, target } = self.instruction().op else { unreachable!("only a branch branches") };
        let next = self.cx.top().pc + 1;
        self.cx.top_mut().then = Then::Store;
        self.cx.top_mut().forked |= !matches!(test, Test::Known(_)) && self.cx.frames.len() > 1;
        match test.negated_if(!when) {
            Test::Known(jumps) => self.go_to(if jumps { target } else { next }),
            // The waiting run is about to go this way, so it would be compiled next in any case.
            Test::Flags { cond, witness, sampled: Some(jumps) } => {
                let (cond, ahead, aside) = if jumps { (cond.negated(), target, next) } else { (cond, next, target) };
                let facts = witness.map(|(id, yes, no)| if jumps { (id, yes, no) } else { (id, no, yes) });
                let stub = self.stub_knowing(aside, facts.map(|(id, _, ty)| (id, ty)));
                self.leave_if(cond, stub);
                facts.into_iter().for_each(|(id, ty, _)| self.refine(id, ty));
                self.go_to(ahead)
            }
            Test::Flags { cond, witness, sampled: None } => {
                let next = self.stub_knowing(next, witness.map(|(id, _, no)| (id, no)));
                let taken = self.stub_knowing(target, witness.map(|(id, yes, _)| (id, yes)));
                self.end(Some((cond, taken)), Some(next))
            }
        }
    }

    fn stub_knowing(&mut self, pc: Pc, fact: Option<(Id, Type)>) -> Exit {
        let Some((id, ty)) = fact else { return self.stub_at(pc) };
        let before = (self.cx[id].clone(), self.owned);
        self.refine(id, ty);
        let stub = self.stub_at(pc);
        (self.cx[id], self.owned) = before;
        stub
    }

    pub(super) fn return_value(&mut self, value: Id) -> Step<Id> {
        let code = self.cx.top().code;
        if self.cx.frames.len() > 1 {
            let diverged = self.cx.frames.pop().is_some_and(|callee| callee.diverged || callee.forked);
            self.cx.top_mut().diverged |= diverged;
            (self.cx.phase, self.cx.attempt, self.cx.result) = (Phase::Returned, 0, Some(value));
            return Err(Stop::Moved);
        }
        let returns = code.compiled.returns.get();
        let value = self.tagged_for(value, returns)?;
        if let Some(wider) = self.vm.shapes.widened(returns, self.cx[value].ty) {
            code.compiled.returns.set(wider);
            self.vm.invalidate(Assumption::ReturnType(code));
            self.check_alive()?;
        }
        Err(self.epilogue(value))
    }

    fn epilogue(&mut self, value: Id) -> Stop {
        self.move_to(Location::Reg(Reg::RAX), self.source(value));
        self.emit(if self.cx.stack_words == 0 { Lir::Pop(Reg::RBP) } else { Lir::Leave });
        self.emit(Lir::Return);
        self.end(None, None)
    }

    /// Saves the frame in its generator, with the entry that knows the types of what was saved, and returns.
    pub(super) fn suspend(&mut self, op: &Op, generator: Id, value: Id) -> Step<Id> {
        let (code, pc, instruction) = (self.cx.top().code, self.cx.top().pc, self.instruction());
        let mut types = vec![Type::EMPTY; code.slot_count.into()];
        let mut stores = Vec::new();
        for slot in (0..types.len()).filter(|&slot| code.flow().survives(pc, instruction, slot)) {
            let Some(mut id) = self.cx.top().slots[slot] else { continue };
            // The generator was made with its arguments, and still has those that the code never assigns.
            if code.flow().assigns(slot) {
                id = self.tagged(id)?;
                stores.push((size_of::<Generator>() + slot * 8, id));
            }
            types[slot] =
                if self.cx[id].form == Form::Unboxed { Type::DEFINED } else { self.vm.shapes.trusted(self.cx[id].ty) };
        }
        if let Some(output) = instruction.output {
            types[usize::from(output.0)] = Type::DEFINED;
        }
        let mut value = self.tagged(value)?;
        let mut state = GeneratorState::Suspended;
        if matches!(op, Op::YieldFrom) {
            stores.push((offset_of!(Generator, delegate), value));
            (state, value) = (GeneratorState::Delegating, self.none());
        }
        let types = if self.vm.compiler.options.max_versions == 0 { &[][..] } else { &types };
        let entry = self.vm.compiler.entry_for(code, pc + 1, Convention::Array, types);

        let base = self.register(generator);
        for (offset, id) in stores {
            self.barrier(generator, id);
            self.store(field(base, offset), id);
        }
        let at = |offset| -> Mem { field(base, offset) };
        self.emit(Lir::StoreImm(Width::Double, at(offset_of!(Generator, pc)), pc as i32 + 1));
        self.emit(Lir::StoreImm(Width::Double, at(offset_of!(Generator, resume_hint)), entry.0 as i32 + 1));
        self.emit(Lir::StoreImm(Width::Byte, at(offset_of!(Generator, state)), state as i32));
        Err(self.epilogue(value))
    }
}
