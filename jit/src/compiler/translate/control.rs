//! Tests of truth and identity, and the branches on them.

use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::{Op, Operand, Pc};
use crate::compiler::chunk::Exit;
use crate::compiler::context::{Form, Id, Then};
use crate::compiler::lir::{Alu, Cond, Lir, Src};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::Kind;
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
}
