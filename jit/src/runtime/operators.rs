//! Unary, binary and comparison operators: the builtin operation, or else the operands' methods in CPython's order.

use super::raise;
use crate::builtins;
use crate::bytecode::{BinaryOp, CompareOp, Op, UnaryOp};
use crate::name::Name;
use crate::object::{Args, Kind};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// An operator's symbol, and its plain, reflected and in-place methods.
const fn binary_row(op: BinaryOp) -> (&'static str, Name, Name, Name) {
    match op {
        BinaryOp::Add => ("+", Name::ADD, Name::RADD, Name::IADD),
        BinaryOp::Subtract => ("-", Name::SUB, Name::RSUB, Name::ISUB),
        BinaryOp::Multiply => ("*", Name::MUL, Name::RMUL, Name::IMUL),
        BinaryOp::MatrixMultiply => ("@", Name::MATMUL, Name::RMATMUL, Name::IMATMUL),
        BinaryOp::Divide => ("/", Name::TRUEDIV, Name::RTRUEDIV, Name::ITRUEDIV),
        BinaryOp::FloorDivide => ("//", Name::FLOORDIV, Name::RFLOORDIV, Name::IFLOORDIV),
        BinaryOp::Modulo => ("%", Name::MOD, Name::RMOD, Name::IMOD),
        BinaryOp::Power => ("**", Name::POW, Name::RPOW, Name::IPOW),
        BinaryOp::ShiftLeft => ("<<", Name::LSHIFT, Name::RLSHIFT, Name::ILSHIFT),
        BinaryOp::ShiftRight => (">>", Name::RSHIFT, Name::RRSHIFT, Name::IRSHIFT),
        BinaryOp::And => ("&", Name::AND, Name::RAND, Name::IAND),
        BinaryOp::Or => ("|", Name::OR, Name::ROR, Name::IOR),
        BinaryOp::Xor => ("^", Name::XOR, Name::RXOR, Name::IXOR),
    }
}

/// A comparison's symbol, its method, and the right operand's.
const fn compare_row(op: CompareOp) -> (&'static str, Name, Name) {
    match op {
        CompareOp::Less => ("<", Name::LT, Name::GT),
        CompareOp::LessEqual => ("<=", Name::LE, Name::GE),
        CompareOp::Equal => ("==", Name::EQ, Name::EQ),
        CompareOp::NotEqual => ("!=", Name::NE, Name::NE),
        CompareOp::Greater => (">", Name::GT, Name::LT),
        CompareOp::GreaterEqual => (">=", Name::GE, Name::LE),
    }
}

const fn unary_row(op: UnaryOp) -> (&'static str, Name) {
    match op {
        UnaryOp::Negate => ("-", Name::NEG),
        UnaryOp::Plus => ("+", Name::POS),
        UnaryOp::Invert => ("~", Name::INVERT),
    }
}

/// Whether a program may have defined the value's class, so that operations on it go through methods.
#[inline]
pub(super) fn has_methods(value: Value) -> bool {
    matches!(value.kind(), Some(Kind::Instance | Kind::Class))
}

impl Vm {
    /// The left operand's method that an operation tries first.
    pub fn operator_method(&self, op: &Op) -> Option<Name> {
        match *op {
            Op::Binary(op) => Some(binary_row(op).1),
            Op::InPlace(op) => Some(binary_row(op).3),
            Op::Compare(op) => Some(compare_row(op).1),
            Op::Unary(op) => Some(unary_row(op).1),
            _ => None,
        }
    }

    /// Calls an operator's method; `None` if there is none, or it declines.
    fn attempt(&mut self, receiver: Value, name: Name, other: Value) -> PyResult<Option<Value>> {
        let Some(method) = self.lookup(self.class_of(receiver), name) else { return Ok(None) };
        Ok(Some(self.call_attribute(method, receiver, Args::new(&[other]))?)
            .filter(|&result| result != self.not_implemented()))
    }

    /// Tries two methods in turn, each as `(receiver, name)` with the other's receiver as its argument.
    fn attempt_both(&mut self, first: (Value, Name), second: (Value, Name)) -> PyResult<Option<Value>> {
        match self.attempt(first.0, first.1, second.0)? {
            None => self.attempt(second.0, second.1, first.0),
            result => Ok(result),
        }
    }

    /// The dispatch of a binary operator through a method and its reflection, as for `divmod`; `None` if both decline.
    pub fn binary_by_methods(
        &mut self,
        method: Name,
        reflected: Name,
        left: Value,
        right: Value,
    ) -> PyResult<Option<Value>> {
        let (left_class, right_class) = (self.class_of(left), self.class_of(right));
        if left_class == right_class {
            self.attempt(left, method, right)
        } else if right_class.is_subclass(left_class)
            && self.lookup(right_class, reflected) != self.lookup(left_class, reflected)
        {
            self.attempt_both((right, reflected), (left, method))
        } else {
            self.attempt_both((left, method), (right, reflected))
        }
    }

    #[inline]
    fn binary_or_none(&mut self, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
        if !has_methods(left) && !has_methods(right) {
            return builtins::binary(self, op, left, right);
        }
        let (_, method, reflected, _) = binary_row(op);
        self.binary_by_methods(method, reflected, left, right)
    }

    /// What is left once both operands have declined. `suffix` is `=` for an in-place operator.
    #[cold]
    fn binary_fallback(&mut self, op: BinaryOp, suffix: &str, left: Value, right: Value) -> PyResult {
        if let Some(result) = builtins::sequence_fallback(self, op, left, right)? {
            return Ok(result);
        }
        let symbol = if op == BinaryOp::Power && suffix.is_empty() { "** or pow()" } else { binary_row(op).0 };
        let (left, right) = (self.class_name(left), self.class_name(right));
        raise!(self, TypeError, "unsupported operand type(s) for {symbol}{suffix}: '{left}' and '{right}'")
    }

    #[inline]
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> PyResult {
        self.binary_or_none(op, left, right)?.map_or_else(|| self.binary_fallback(op, "", left, right), Ok)
    }

    #[inline]
    pub fn in_place(&mut self, op: BinaryOp, left: Value, right: Value) -> PyResult {
        let changed = match left.kind() {
            None => None,
            Some(Kind::Instance | Kind::Class) => self.attempt(left, binary_row(op).3, right)?,
            Some(_) => builtins::in_place(self, op, left, right)?,
        };
        changed.map_or_else(|| self.in_place_by_binary(op, left, right), Ok)
    }

    #[inline]
    fn in_place_by_binary(&mut self, op: BinaryOp, left: Value, right: Value) -> PyResult {
        self.binary_or_none(op, left, right)?.map_or_else(|| self.binary_fallback(op, "=", left, right), Ok)
    }

    /// The rest of an operation's dispatch, once the left operand's method has returned `NotImplemented`.
    pub fn binary_after_not_implemented(&mut self, op: &Op, left: Value, right: Value) -> PyResult {
        let (op, suffix) = match *op {
            Op::Compare(op) => {
                let result = self.attempt(right, compare_row(op).2, left)?;
                return result.map_or_else(|| self.compare_fallback(op, left, right), Ok);
            }
            Op::InPlace(op) if self.lookup(self.class_of(left), binary_row(op).3).is_some() => {
                return self.in_place_by_binary(op, left, right);
            }
            Op::InPlace(op) => (op, "="),
            Op::Binary(op) => (op, ""),
            _ => return Ok(self.not_implemented()),
        };
        let differ = self.class_of(left) != self.class_of(right);
        let result = if differ { self.attempt(right, binary_row(op).2, left)? } else { None };
        result.map_or_else(|| self.binary_fallback(op, suffix, left, right), Ok)
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> PyResult {
        let (symbol, method) = unary_row(op);
        match if has_methods(value) {
            self.call_special(value, method, &[])?
        } else {
            builtins::unary(self, op, value)?
        } {
            Some(result) => Ok(result),
            None => raise!(self, TypeError, "bad operand type for unary {symbol}: '{}'", self.class_name(value)),
        }
    }

    #[inline]
    pub fn compare(&mut self, op: CompareOp, left: Value, right: Value) -> PyResult {
        if !has_methods(left)
            && !has_methods(right)
            && let Some(result) = builtins::compare(self, op, left, right)?
        {
            return Ok(result);
        }
        self.compare_by_methods(op, left, right)
    }

    fn compare_by_methods(&mut self, op: CompareOp, left: Value, right: Value) -> PyResult {
        let (_, method, reflected) = compare_row(op);
        let (left_class, right_class) = (self.class_of(left), self.class_of(right));
        let result = if op == CompareOp::Equal && self.compares_by_identity(left) && self.compares_by_identity(right) {
            None
        } else if left_class != right_class && right_class.is_subclass(left_class) {
            self.attempt_both((right, reflected), (left, method))?
        } else {
            self.attempt_both((left, method), (right, reflected))?
        };
        result.map_or_else(|| self.compare_fallback(op, left, right), Ok)
    }

    fn compares_by_identity(&mut self, value: Value) -> bool {
        self.lookup(self.class_of(value), Name::EQ) == self.lookup(self.classes.object, Name::EQ)
    }

    fn compare_fallback(&mut self, op: CompareOp, left: Value, right: Value) -> PyResult {
        if op.is_equality() {
            return Ok(((left == right) == (op == CompareOp::Equal)).into());
        }
        let (symbol, left, right) = (compare_row(op).0, self.class_name(left), self.class_name(right));
        raise!(self, TypeError, "'{symbol}' not supported between instances of '{left}' and '{right}'")
    }
}
