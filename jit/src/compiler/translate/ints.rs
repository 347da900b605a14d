//! Arithmetic on small ints, done on their tagged form. A result that does not fit is left to the runtime.

use super::control::Test;
use super::{Step, Stop, Translator};
use crate::builtins;
use crate::bytecode::{BinaryOp, CompareOp};
use crate::compiler::context::Id;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Shift, Src};
use crate::lattice::Type;
use crate::object::{BigInt, Kind};
use crate::value::Value;

/// The largest shift count that the hardware and a tagged int agree on.
const LONGEST_SHIFT: i64 = 62;
const LONGEST_FOLDED_SHIFT: i64 = 512;
/// Clears the bit that a right shift moves into the tag.
const UNTAG_MASK: Src = Src::Imm(-2);

impl Translator<'_> {
    pub(super) fn int_constant(&self, id: Id) -> Option<i64> {
        self.cx[id].constant()?.as_small_int()
    }

    /// An int or a bool, as an int.
    pub(super) fn as_int(&mut self, id: Id) -> Id {
        if self.cx[id].ty == Type::INT {
            return id;
        }
        if let Some(flag) = self.cx[id].constant().and_then(Value::as_bool) {
            return self.constant(Value::int(flag.into()));
        }
        self.scoped(|this| {
            let (flag, int) = (this.register(id), this.temporary());
            this.emit(Lir::Lea(int, Mem::at(flag, -(Value::FALSE.bits() as i32))));
            this.emit(Lir::Shift(Shift::Right, int, 2));
            this.define(int, Type::INT)
        })
    }

    /// The runtime's result for two ints, if that is quick to get and raises nothing.
    fn evaluate_any(&mut self, operator: BinaryOp, left: Option<Value>, right: Option<Value>) -> Option<Value> {
        let (left, right) = (left?, right?);
        let is_modest = |int: Value| {
            int.as_small_int().is_some() || int.cast::<BigInt>().is_some_and(|big| big.0.as_sign_words().1.len() <= 16)
        };
        let is_count = right.as_small_int().is_some_and(|count| (0..=LONGEST_FOLDED_SHIFT).contains(&count));
        let is_safe = match operator {
            BinaryOp::FloorDivide | BinaryOp::Modulo => right != Value::int(0),
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => is_count,
            BinaryOp::Power => is_count && left.as_small_int().is_some_and(|base| base.unsigned_abs() <= 16),
            BinaryOp::Divide | BinaryOp::MatrixMultiply => false,
            _ => true,
        };
        (is_safe && is_modest(left) && is_modest(right))
            .then(|| builtins::binary(self.vm, operator, left, right))?
            .ok()?
    }

    fn evaluate(&mut self, operator: BinaryOp, left: Option<Value>, right: Option<Value>) -> Option<Value> {
        self.evaluate_any(operator, left, right).filter(|result| result.as_small_int().is_some())
    }

    /// Folds constants of any size, and applies a constant big mask to a small int that is not negative.
    pub(super) fn big_binary(&mut self, operator: BinaryOp, left: Id, right: Id) -> Option<Id> {
        let constant = self.cx[right].constant();
        if let Some(result) = self.evaluate_any(operator, self.cx[left].constant(), constant) {
            return Some(self.constant(result));
        }
        if operator != BinaryOp::And || self.cx[left].ty != Type::INT || constant?.kind() != Some(Kind::BigInt) {
            return None;
        }
        let low_bits = self.evaluate(operator, Value::small_int(Value::MAX_INT), constant)?;
        let (int, mask) = (self.register(left), self.constant(low_bits));
        self.emit(Lir::Test(int, int));
        self.bail_if(Cond::SIGN);
        self.int_binary(operator, left, mask).ok()
    }

    pub(super) fn int_binary(&mut self, operator: BinaryOp, mut left: Id, mut right: Id) -> Step<Id> {
        use BinaryOp::*;
        if let Some(result) = self.evaluate(operator, self.cx[left].constant(), self.cx[right].constant()) {
            return Ok(self.constant(result));
        }
        let sample = self.evaluate(operator, self.cx[left].sample, self.cx[right].sample);
        if matches!(operator, Add | Multiply | And | Or | Xor) && self.cx[left].constant().is_some() {
            (left, right) = (right, left);
        }
        let register = match (operator, self.int_constant(right)) {
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight, Some(0))
            | (Multiply | FloorDivide | Power, Some(1)) => return Ok(left),
            (Add, _) => self.checked(Alu::Add, left, right),
            (Subtract, _) => self.checked(Alu::Sub, left, right),
            (And, _) => self.combine(Alu::And, left, right),
            (Or, _) => self.combine(Alu::Or, left, right),
            (Xor, _) => self.combine(Alu::Xor, left, right),
            (Multiply, _) => self.multiply(left, right),
            (Modulo, Some(divisor @ 1..)) if divisor.count_ones() == 1 => {
                let mask = self.constant(Value::size(divisor as usize - 1));
                self.combine(Alu::And, left, mask)
            }
            (FloorDivide, Some(divisor @ 1..)) if divisor.count_ones() == 1 => {
                self.shift_right_by(left, divisor.trailing_zeros() as u8)
            }
            (FloorDivide, _) => self.divide(left, right)?.0,
            (Modulo, _) => self.divide(left, right)?.1,
            (ShiftRight, Some(count @ 0..)) => self.shift_right_by(left, count.min(63) as u8),
            (ShiftLeft, Some(count @ 0..=30)) => {
                let factor = self.constant(Value::size(1 << count));
                self.multiply(left, factor)
            }
            (ShiftLeft | ShiftRight, _) => self.shift(operator == ShiftLeft, left, right),
            (Power, Some(2)) => self.multiply(left, left),
            (Power, _) if self.int_constant(left) == Some(2) => {
                let one = self.constant(Value::int(1));
                self.shift(true, one, right)
            }
            (Power | Divide | MatrixMultiply, _) => return Err(Stop::Generic),
        };
        let result = self.define(register, Type::INT);
        self.cx[result].sample = sample;
        Ok(result)
    }

    /// A register that may be overwritten, with a datum's tagged value.
    pub(super) fn scratch_copy(&mut self, id: Id) -> Reg {
        let from = self.register(id);
        if self.cx[id].constant().is_some() {
            return from;
        }
        let to = self.temporary();
        self.emit(Lir::Move(to, from));
        to
    }

    fn combine(&mut self, op: Alu, left: Id, right: Id) -> Reg {
        let (operand, result) = (self.operand(right), self.scratch_copy(left));
        self.emit(Lir::Alu(op, result, operand));
        result
    }

    fn checked(&mut self, op: Alu, left: Id, right: Id) -> Reg {
        let result = self.combine(op, left, right);
        self.bail_if(Cond::OVERFLOW);
        result
    }

    /// A sum that is known to fit.
    pub(super) fn offset_by(&mut self, int: Id, amount: Id) -> Id {
        let sample = self.evaluate(BinaryOp::Add, self.cx[int].sample, self.cx[amount].sample);
        if let (Some(sum), Some(_), Some(_)) = (sample, self.cx[int].constant(), self.cx[amount].constant()) {
            return self.constant(sum);
        }
        let sum = self.scoped(|this| {
            let (base, amount, sum) = (this.register(int), this.operand(amount), this.temporary());
            this.emit(match amount {
                Src::Imm(amount) => Lir::Lea(sum, Mem::at(base, amount)),
                Src::Reg(amount) => Lir::Lea(sum, Mem::indexed(base, amount, 1, 0)),
                Src::Mem(_) => unreachable!("operands are registers or immediates"),
            });
            this.define(sum, Type::INT)
        });
        self.cx[sum].sample = sample;
        sum
    }

    fn multiply(&mut self, left: Id, right: Id) -> Reg {
        let tagged = self.register(left);
        let result = if let Some(factor) = self.int_constant(right).and_then(|factor| i32::try_from(factor).ok()) {
            let result = self.temporary();
            self.emit(Lir::MultiplyImm(result, tagged, factor));
            result
        } else {
            let result = self.untagged(right);
            self.emit(Lir::Multiply(result, tagged));
            result
        };
        self.bail_if(Cond::OVERFLOW);
        result
    }

    pub(super) fn untagged(&mut self, int: Id) -> Reg {
        let register = self.scratch_copy(int);
        self.emit(Lir::Shift(Shift::Right, register, 1));
        register
    }

    fn shift_right_by(&mut self, int: Id, count: u8) -> Reg {
        let result = self.scratch_copy(int);
        self.emit(Lir::Shift(Shift::Right, result, count));
        self.emit(Lir::Alu(Alu::And, result, UNTAG_MASK));
        result
    }

    fn shift(&mut self, leftward: bool, int: Id, count: Id) -> Reg {
        let (tagged, count, result) = (self.register(int), self.untagged(count), self.temporary());
        self.emit(Lir::Alu(Alu::Cmp, count, Src::Imm(LONGEST_SHIFT as i32)));
        self.bail_if(Cond::ABOVE);
        if leftward {
            self.emit(Lir::ShiftLeftBy(result, tagged, count));
            self.emit(Lir::ShiftRightBy(Reg::SCRATCH, result, count));
            self.emit(Lir::Alu(Alu::Cmp, Reg::SCRATCH, Src::Reg(tagged)));
            self.bail_if(Cond::NOT_EQUAL);
        } else {
            self.emit(Lir::ShiftRightBy(result, tagged, count));
            self.emit(Lir::Alu(Alu::And, result, UNTAG_MASK));
        }
        result
    }

    /// The floored quotient and the remainder, tagged, for a positive divisor.
    pub(super) fn divide(&mut self, dividend: Id, divisor: Id) -> Step<(Reg, Reg)> {
        let known = self.int_constant(divisor);
        if known.is_some_and(|divisor| divisor <= 0) {
            return Err(Stop::Generic);
        }
        self.claim(&[Reg::RAX, Reg::RDX]);
        let dividend = self.register(dividend);
        if let Some(divisor) = known {
            return Ok(self.divide_by_constant(dividend, divisor as u64 * 2));
        }
        let divisor = self.register(divisor);
        self.emit(Lir::Test(divisor, divisor));
        self.bail_if(Cond::LESS_EQUAL);
        self.emit(Lir::Move(Reg::RAX, dividend));
        self.emit(Lir::Divide(divisor));
        // The hardware truncates. Where that left a negative remainder, take one step down.
        self.emit(Lir::Move(Reg::SCRATCH, Reg::RDX));
        self.emit(Lir::Shift(Shift::Right, Reg::SCRATCH, 63));
        self.emit(Lir::Alu(Alu::Add, Reg::RAX, Src::Reg(Reg::SCRATCH)));
        self.emit(Lir::Alu(Alu::Add, Reg::RAX, Src::Reg(Reg::RAX)));
        self.emit(Lir::Alu(Alu::And, Reg::SCRATCH, Src::Reg(divisor)));
        self.emit(Lir::Alu(Alu::Add, Reg::RDX, Src::Reg(Reg::SCRATCH)));
        Ok((Reg::RAX, Reg::RDX))
    }

    /// Division by multiplication (Granlund and Montgomery, PLDI 1994). Complementing a negative dividend before and
    /// the quotient after makes it round down. Both operands are tagged.
    fn divide_by_constant(&mut self, dividend: Reg, divisor: u64) -> (Reg, Reg) {
        let bits = divisor.next_power_of_two().ilog2();
        let reciprocal = (1_u128 << (63 + bits)).div_ceil(divisor.into()) as u64;
        self.emit(Lir::Move(Reg::SCRATCH, dividend));
        self.emit(Lir::Shift(Shift::Right, Reg::SCRATCH, 63));
        self.emit(Lir::Move(Reg::RDX, dividend));
        self.emit(Lir::Alu(Alu::Xor, Reg::RDX, Src::Reg(Reg::SCRATCH)));
        self.emit(Lir::Constant(Reg::RAX, reciprocal));
        self.emit(Lir::MultiplyWide(Reg::RDX));
        self.emit(Lir::Shift(Shift::Right, Reg::RDX, bits as u8 - 1));
        self.emit(Lir::Alu(Alu::Xor, Reg::RDX, Src::Reg(Reg::SCRATCH)));
        self.emit(Lir::Constant(Reg::RAX, divisor.wrapping_neg()));
        self.emit(Lir::Multiply(Reg::RAX, Reg::RDX));
        self.emit(Lir::Alu(Alu::Add, Reg::RAX, Src::Reg(dividend)));
        self.emit(Lir::Alu(Alu::Add, Reg::RDX, Src::Reg(Reg::RDX)));
        (Reg::RDX, Reg::RAX)
    }

    pub(super) fn int_compare(&mut self, operator: CompareOp, left: Id, right: Id) -> Test {
        let (cond, mirrored) = match operator {
            CompareOp::Less => (Cond::LESS, Cond::GREATER),
            CompareOp::LessEqual => (Cond::LESS_EQUAL, Cond::GREATER_EQUAL),
            CompareOp::Equal => (Cond::EQUAL, Cond::EQUAL),
            CompareOp::NotEqual => (Cond::NOT_EQUAL, Cond::NOT_EQUAL),
            CompareOp::Greater => (Cond::GREATER, Cond::LESS),
            CompareOp::GreaterEqual => (Cond::GREATER_EQUAL, Cond::LESS_EQUAL),
        };
        let samples = [left, right].map(|id| self.cx[id].sample.and_then(Value::as_small_int));
        let sampled = samples[0].zip(samples[1]).map(|(left, right)| operator.accepts(Some(left.cmp(&right))));
        let (left, right, cond) = match (self.int_constant(left), self.int_constant(right), sampled) {
            (Some(_), Some(_), Some(outcome)) => return Test::Known(outcome),
            (Some(_), ..) => (right, left, mirrored),
            _ => (left, right, cond),
        };
        let (left, right) = (self.register(left), self.operand(right));
        self.emit(Lir::Alu(Alu::Cmp, left, right));
        Test::sampled(cond, sampled)
    }

    /// Leaves the instruction to the runtime unless an int fits in this many bits and a sign.
    pub(super) fn require_bits(&mut self, int: Id, bits: u32) -> Step {
        if let Some(value) = self.int_constant(int) {
            return if value.unsigned_abs() < 1 << bits { Ok(()) } else { Err(Stop::Generic) };
        }
        let register = self.scoped(|this| this.register(int));
        self.emit(Lir::MultiplyImm(Reg::SCRATCH, register, 1 << (62 - bits)));
        self.bail_if(Cond::OVERFLOW);
        Ok(())
    }
}
