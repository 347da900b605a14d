//! Arithmetic on floats, which stay unboxed in SSE registers until they must be stored.

use std::mem::offset_of;

use super::control::Test;
use super::registers::{Location, Source};
use super::{Step, Stop, Translator};
use crate::bytecode::{BinaryOp, CompareOp};
use crate::compiler::context::{Form, Id};
use crate::compiler::lir::{Alu, Cond, FloatOp, Lir, Mem, Reg, Shift, Src};
use crate::compiler::traps::Trap;
use crate::lattice::Type;
use crate::value::Value;
use crate::vm::Vm;

const SIGN: u64 = 1 << 63;
/// Every int of this many bits is exactly a double.
const EXACT_BITS: u32 = 53;

/// A function of the C library's mathematics. One of a single argument ignores the second.
pub(super) type MathFunction = extern "C" fn(f64, f64) -> f64;

extern "C" fn power(base: f64, exponent: f64) -> f64 {
    base.powf(exponent)
}

impl Translator<'_> {
    /// Turns a tagged float into an unboxed one, for all who hold it.
    pub(super) fn unbox(&mut self, id: Id) {
        if self.cx[id].form != Form::Tagged {
            return;
        }
        let register = self.scoped(|this| {
            let (tagged, register) = (this.register(id), this.float_temporary());
            this.emit(Lir::RotateRight(Reg::SCRATCH, tagged, Value::FLOAT_ROTATION as u8));
            this.emit(Lir::Alu(Alu::Sub, Reg::SCRATCH, Src::Mem(Mem::vm(offset_of!(Vm, compiler.unboxing_bias)))));
            this.emit(Lir::Move(register, Reg::SCRATCH));
            register
        });
        self.release(id);
        self.owned |= register.bit();
        let datum = &mut self.cx[id];
        (datum.form, datum.register, datum.home) = (Form::Unboxed, Some(register), None);
    }

    /// A new datum for an unboxed float, tagged. One that needs the heap either gets it or, if `guarded`, bails.
    pub(super) fn box_float(&mut self, id: Id, guarded: bool) -> Id {
        self.scoped(|this| {
            let (float, tagged) = (this.load(id), this.temporary());
            this.emit(Lir::Move(tagged, float));
            this.emit(Lir::Alu(Alu::Add, tagged, Src::Mem(Mem::vm(offset_of!(Vm, compiler.boxing_bias)))));
            this.emit(Lir::Shift(Shift::RotateLeft, tagged, Value::FLOAT_ROTATION as u8));
            this.emit(Lir::TestLowByte(tagged, 3));
            if guarded {
                this.bail_if(Cond::NOT_EQUAL);
            } else {
                this.slow_path(Cond::NOT_EQUAL, |this| {
                    this.emit(Lir::Move(Reg::SCRATCH, float));
                    this.call_trap(Trap::BoxFloat);
                    this.emit(Lir::Move(tagged, Reg::SCRATCH));
                });
            }
            this.emit(Lir::Alu(Alu::Add, tagged, Src::Imm(Value::FLOAT_TAG as i32)));
            this.define(tagged, if guarded { Type::FLOAT } else { Type::DEFINED })
        })
    }

    /// Turns an unboxed float into a tagged value of unknown type, for all who hold it.
    pub(super) fn box_in_place(&mut self, id: Id) {
        let boxed = self.box_float(id, false);
        self.release(id);
        self.cx[id] = self.cx[boxed].clone();
        (self.cx[boxed].form, self.cx[boxed].register) = (Form::Constant(Value::UNDEFINED), None);
    }

    /// A register, not to be written, with the value of a classified number as a double.
    pub(super) fn float_register(&mut self, id: Id) -> Reg {
        let id = if self.cx[id].ty == Type::FLOAT { id } else { self.as_int(id) };
        if let Some(float) = self.float_constant(id) {
            let register = self.float_temporary();
            self.move_to(Location::Reg(register), Source::Bits(float.to_bits()));
            return register;
        }
        if self.cx[id].ty == Type::FLOAT {
            self.unbox(id);
            return self.load(id);
        }
        let register = self.float_temporary();
        let int = self.scoped(|this| this.untagged(id));
        self.emit(Lir::FloatFromInt(register, int));
        register
    }

    fn float_constant(&self, id: Id) -> Option<f64> {
        let value = self.cx[id].constant()?;
        value.as_small_float().or_else(|| Some(value.as_small_int()? as f64))
    }

    pub(super) fn float_result(&mut self, op: FloatOp, left: Reg, right: Reg) -> Id {
        let result = self.float_temporary();
        self.emit(Lir::Float(op, result, left, right));
        self.define(result, Type::FLOAT)
    }

    /// Sets the zero flag if a number is zero.
    pub(super) fn test_float_zero(&mut self, id: Id) {
        if self.cx[id].ty == Type::FLOAT {
            let register = self.float_register(id);
            self.emit(Lir::Move(Reg::SCRATCH, register));
            self.emit(Lir::Alu(Alu::Add, Reg::SCRATCH, Src::Reg(Reg::SCRATCH)));
        } else {
            let int = self.as_int(id);
            let register = self.register(int);
            self.emit(Lir::Test(register, register));
        }
    }

    /// Guards that whichever of these numbers are ints convert to doubles without rounding.
    fn require_exact(&mut self, numbers: [Id; 2]) -> Step {
        numbers
            .into_iter()
            .try_for_each(|id| if self.cx[id].ty == Type::INT { self.require_bits(id, EXACT_BITS) } else { Ok(()) })
    }

    pub(super) fn float_binary(&mut self, operator: BinaryOp, left: Id, right: Id) -> Step<Id> {
        let op = match operator {
            BinaryOp::Add => FloatOp::Add,
            BinaryOp::Subtract => FloatOp::Subtract,
            BinaryOp::Multiply => FloatOp::Multiply,
            BinaryOp::Divide => FloatOp::Divide,
            BinaryOp::Power => return Ok(self.call_math(power, &[left, right])),
            _ => return Err(Stop::Generic),
        };
        if op == FloatOp::Divide {
            if self.cx[left].ty != Type::FLOAT && self.cx[right].ty != Type::FLOAT {
                self.require_exact([left, right])?;
            }
            if self.float_constant(right).is_none_or(|divisor| divisor == 0.0) {
                self.test_float_zero(right);
                self.bail_if(Cond::EQUAL);
            }
        }
        let (left, right) = (self.float_register(left), self.float_register(right));
        Ok(self.float_result(op, left, right))
    }

    fn mask_float(&mut self, op: FloatOp, id: Id, mask: u64) -> Id {
        let float = self.float_register(id);
        self.move_to(Location::Reg(Reg::FLOAT_SCRATCH), Source::Bits(mask));
        self.float_result(op, float, Reg::FLOAT_SCRATCH)
    }

    pub(super) fn float_negate(&mut self, id: Id) -> Id {
        self.mask_float(FloatOp::Xor, id, SIGN)
    }

    pub(super) fn float_absolute(&mut self, id: Id) -> Id {
        self.mask_float(FloatOp::And, id, !SIGN)
    }

    pub(super) fn float_compare(&mut self, operator: CompareOp, left: Id, right: Id) -> Step<Test> {
        self.require_exact([left, right])?;
        let (left, right) = (self.float_register(left), self.float_register(right));
        // "Above" is false for NaN, as Python's orderings are.
        let (greater, lesser, cond) = match operator {
            CompareOp::Less => (right, left, Cond::ABOVE),
            CompareOp::LessEqual => (right, left, Cond::ABOVE_EQUAL),
            CompareOp::Greater => (left, right, Cond::ABOVE),
            CompareOp::GreaterEqual => (left, right, Cond::ABOVE_EQUAL),
            CompareOp::Equal | CompareOp::NotEqual => {
                self.emit(Lir::FloatEqual(Reg::FLOAT_SCRATCH, left, right));
                self.emit(Lir::Move(Reg::SCRATCH, Reg::FLOAT_SCRATCH));
                self.emit(Lir::Test(Reg::SCRATCH, Reg::SCRATCH));
                return Ok(Test::flags(Cond::NOT_EQUAL).negated_if(operator == CompareOp::NotEqual));
            }
        };
        self.emit(Lir::FloatCompare(greater, lesser));
        Ok(Test::flags(cond))
    }

    /// A float toward zero, or if `floor` downward, as an int.
    pub(super) fn float_to_int(&mut self, id: Id, floor: bool) -> Id {
        let (mut float, int) = (self.float_register(id), self.temporary());
        if floor {
            self.emit(Lir::FloatFloor(Reg::FLOAT_SCRATCH, float));
            float = Reg::FLOAT_SCRATCH;
        }
        // What does not convert gives the least integer, which overflows when it is tagged.
        self.emit(Lir::Truncate(int, float));
        self.emit(Lir::Alu(Alu::Add, int, Src::Reg(int)));
        self.bail_if(Cond::OVERFLOW);
        self.define(int, Type::INT)
    }

    pub(super) fn square_root(&mut self, id: Id) -> Id {
        let float = self.float_register(id);
        self.emit(Lir::Move(Reg::SCRATCH, float));
        self.emit(Lir::Test(Reg::SCRATCH, Reg::SCRATCH));
        self.bail_if(Cond::SIGN);
        self.float_result(FloatOp::SquareRoot, float, float)
    }

    /// Calls a function that has no effects. Every error that Python reports for one shows as a result that is not
    /// finite, so then the runtime does it all again.
    pub(super) fn call_math(&mut self, function: MathFunction, arguments: &[Id]) -> Id {
        let pass = |(number, &id)| (Reg::xmm(number), self.float_register(id));
        let arguments: smallvec::SmallVec<_, 2> = (0..).zip(arguments).map(pass).collect();
        self.call_pure(function as usize, &arguments);
        let result = Reg::xmm(0);
        self.emit(Lir::Float(FloatOp::Subtract, Reg::FLOAT_SCRATCH, result, result));
        self.emit(Lir::FloatCompare(Reg::FLOAT_SCRATCH, Reg::FLOAT_SCRATCH));
        self.bail_if(Cond::PARITY);
        self.define(result, Type::FLOAT)
    }
}
