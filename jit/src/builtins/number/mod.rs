//! Ints, bools and floats: their operators, conversions, methods and text.

pub mod digits;
pub mod float;
pub mod int;
pub mod methods;
pub mod parse;

use std::borrow::Cow;
use std::cmp::Ordering;

use dashu_int::IBig;

use crate::bytecode::{BinaryOp, UnaryOp};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::BigInt;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The value of an int or a bool.
#[derive(Clone, Copy)]
pub enum Int {
    /// Fits in 63 bits.
    Small(i64),
    Big(Gc<BigInt>),
}

impl Int {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Self> {
        let small = value.as_small_int().or_else(|| value.as_bool().map(i64::from));
        small.map(Self::Small).or_else(|| value.cast().map(Self::Big))
    }

    #[inline]
    pub fn value(self) -> Value {
        match self {
            Self::Small(int) => Value::from_bits((int << 1) as u64),
            Self::Big(int) => int.value(),
        }
    }

    /// Neither copies limbs nor allocates.
    #[inline]
    pub fn big<'int>(self) -> Cow<'int, IBig> {
        match self {
            Self::Small(int) => Cow::Owned(int.into()),
            Self::Big(int) => Cow::Borrowed(&int.get().0),
        }
    }

    /// The int if it is small, and else the nearest small one.
    #[inline]
    pub fn clamped(self) -> i64 {
        match self {
            Self::Small(int) => int,
            Self::Big(int) if int.0 < IBig::ZERO => Value::MIN_INT,
            Self::Big(_) => Value::MAX_INT,
        }
    }

    #[inline]
    pub fn to_i64(self) -> Option<i64> {
        match self {
            Self::Small(int) => Some(int),
            Self::Big(int) => i64::try_from(&int.0).ok(),
        }
    }

    #[inline]
    pub fn to_float(self, vm: &mut Vm) -> PyResult<f64> {
        match self {
            Self::Small(int) => Ok(int as f64),
            Self::Big(int) => match int.0.to_f64().value() {
                float if float.is_finite() => Ok(float),
                _ => raise!(vm, OverflowError, "int too large to convert to float"),
            },
        }
    }
}

#[derive(Clone, Copy)]
pub enum Number {
    Int(Int),
    Float(f64),
}

impl Number {
    #[inline(always)]
    pub fn of(value: Value) -> Option<Self> {
        Int::of(value).map(Self::Int).or_else(|| value.as_float().map(Self::Float))
    }

    #[inline]
    pub fn to_float(self, vm: &mut Vm) -> PyResult<f64> {
        match self {
            Self::Int(int) => int.to_float(vm),
            Self::Float(float) => Ok(float),
        }
    }

    /// The exact order; `None` if either is NaN.
    #[inline]
    pub fn order(self, other: Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(Int::Small(left)), Self::Int(Int::Small(right))) => Some(left.cmp(&right)),
            (Self::Int(left), Self::Int(right)) => Some(left.big().cmp(&right.big())),
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(&right),
            (Self::Int(left), Self::Float(right)) => order_mixed(left, right),
            (Self::Float(left), Self::Int(right)) => order_mixed(right, left).map(Ordering::reverse),
        }
    }
}

fn order_mixed(int: Int, float: f64) -> Option<Ordering> {
    match int {
        Int::Small(int) if int.unsigned_abs() <= 1 << 53 => (int as f64).partial_cmp(&float),
        _ if !float.is_finite() => 0.0.partial_cmp(&float),
        // The int is too large to equal a float that has a fraction.
        _ => Some(int.big().as_ref().cmp(&float::truncate(float))),
    }
}

#[inline]
pub fn binary(vm: &mut Vm, op: BinaryOp, left: Number, right: Number) -> PyResult<Option<Value>> {
    match (left, right) {
        (Number::Int(left), Number::Int(right)) => int::binary(vm, op, left, right),
        _ => float::binary(vm, op, left, right),
    }
}

pub fn unary(vm: &mut Vm, op: UnaryOp, value: Value) -> PyResult<Option<Value>> {
    Ok(Number::of(value).and_then(|number| match (op, number) {
        (UnaryOp::Plus, Number::Int(int)) => Some(int.value()),
        (UnaryOp::Negate, Number::Int(Int::Small(int))) => Some(vm.int(-int)),
        (UnaryOp::Negate, Number::Int(Int::Big(int))) => Some(vm.big_int(-&int.0)),
        (UnaryOp::Invert, Number::Int(Int::Small(int))) => Some(vm.int(!int)),
        (UnaryOp::Invert, Number::Int(Int::Big(int))) => Some(vm.big_int(!&int.0)),
        (UnaryOp::Plus, Number::Float(_)) => Some(value),
        (UnaryOp::Negate, Number::Float(float)) => Some(vm.float(-float)),
        (UnaryOp::Invert, Number::Float(_)) => None,
    }))
}

impl Vm {
    #[inline]
    pub fn int(&mut self, int: i64) -> Value {
        Value::small_int(int).unwrap_or_else(|| self.big_int(int.into()))
    }

    /// The int in its one proper form: small if it fits.
    pub fn big_int(&mut self, int: IBig) -> Value {
        i64::try_from(&int).ok().and_then(Value::small_int).unwrap_or_else(|| {
            self.heap.charge(size_of_val(int.as_sign_words().1));
            self.heap.alloc(BigInt(int)).into()
        })
    }

    /// The int that a value is, or gives by `__index__`; `None` if it has no such method.
    #[inline]
    pub fn try_index(&mut self, value: Value) -> PyResult<Option<Int>> {
        match Int::of(value) {
            Some(int) => Ok(Some(int)),
            None => self.index_by_method(value),
        }
    }

    fn index_by_method(&mut self, value: Value) -> PyResult<Option<Int>> {
        match Int::of(self.payload(value)) {
            Some(int) => Ok(Some(int)),
            None => self.int_by_method(value, Name::INDEX),
        }
    }

    /// Calls a special method that must return an int.
    pub(super) fn int_by_method(&mut self, value: Value, method: Name) -> PyResult<Option<Int>> {
        self.call_conversion(value, method, "int", Int::of)
    }

    /// An int of any size, by `__index__`.
    #[inline]
    pub fn any_index(&mut self, value: Value) -> PyResult<Int> {
        match self.try_index(value)? {
            Some(int) => Ok(int),
            None => raise!(self, TypeError, "'{}' object cannot be interpreted as an integer", self.class_name(value)),
        }
    }

    /// An int by `__index__`; `OverflowError` if it is too large.
    #[inline]
    pub fn index(&mut self, value: Value) -> PyResult<i64> {
        match self.any_index(value)?.to_i64() {
            Some(int) => Ok(int),
            None => raise!(self, OverflowError, "Python int too large to convert to C ssize_t"),
        }
    }

    /// The float that a value gives by `__float__` or `__index__`; `None` if it has neither.
    pub fn try_real(&mut self, value: Value) -> PyResult<Option<f64>> {
        if let Some(number) = Number::of(value) {
            return number.to_float(self).map(Some);
        }
        match self.call_conversion(value, Name::FLOAT, "float", Value::as_float)? {
            None => self.try_index(value)?.map(|int| int.to_float(self)).transpose(),
            float => Ok(float),
        }
    }

    /// A number as a float, as the functions of `math` take it.
    #[inline]
    pub fn real(&mut self, value: Value) -> PyResult<f64> {
        match self.payload(value).as_float().map_or_else(|| self.try_real(value), |float| Ok(Some(float)))? {
            Some(float) => Ok(float),
            None => raise!(self, TypeError, "must be real number, not {}", self.class_name(value)),
        }
    }
}
