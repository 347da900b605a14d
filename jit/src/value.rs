//! Python values in one machine word.
//!
//! | Low bits | Meaning |
//! |---|---|
//! | `..0` | a 63-bit int, shifted left by one, so that machine addition and comparison work on it as it is |
//! | `001` | a heap object's address plus one |
//! | `.11` | a self-tagged float |
//! | `101` | `None`, `False`, `True` or "no value" |
//!
//! Self-tagging follows Melançon, Serrano and Feeley, "Float Self-Tagging" (arXiv 2411.16544): adding a bias and
//! rotating moves two exponent bits into the tag. Zero, infinities, NaN and magnitudes from 2^-127 to 2^129 then carry
//! the right tag; the few other floats live on the heap.
//!
//! An int that fits in 63 bits is never a big int, and a float that can be self-tagged is never on the heap.

use std::fmt;

use crate::heap::{Gc, Object};
use crate::object::{HeapFloat, Kind};

/// Any Python value. `==` is Python's `is`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(u64);

impl Value {
    /// The absence of a value: an unbound variable, an exhausted iterator. Python code never sees it.
    pub const UNDEFINED: Self = Self(0x05);
    pub const NONE: Self = Self(0x0d);
    pub const FALSE: Self = Self(0x15);
    pub const TRUE: Self = Self(0x1d);

    pub const MIN_INT: i64 = i64::MIN >> 1;
    pub const MAX_INT: i64 = i64::MAX >> 1;

    pub const OBJECT_TAG: u64 = 1;
    pub const FLOAT_TAG: u64 = 3;
    pub const FLOAT_BIAS: u64 = 7 << 59;
    pub const FLOAT_ROTATION: u32 = 4;

    pub const fn bits(self) -> u64 {
        self.0
    }

    /// Only the heap and the compiler make values from bits, and only from the bits of a live value.
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }

    pub const fn bool(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }

    pub const fn int(value: i32) -> Self {
        Self(((value as i64) << 1) as u64)
    }

    /// A length or an index, which always fits.
    pub const fn size(value: usize) -> Self {
        Self((value as u64) << 1)
    }

    /// The int, unless it needs a big int.
    pub const fn small_int(value: i64) -> Option<Self> {
        match value.checked_mul(2) {
            Some(tagged) => Some(Self(tagged as u64)),
            None => None,
        }
    }

    /// The float, unless it needs the heap.
    pub const fn small_float(value: f64) -> Option<Self> {
        let tagged = value.to_bits().wrapping_add(Self::FLOAT_BIAS).rotate_left(Self::FLOAT_ROTATION);
        if tagged & 3 == Self::FLOAT_TAG { Some(Self(tagged)) } else { None }
    }

    /// The value of a small `int`. Bools, big ints and subclasses give `None`.
    pub const fn as_small_int(self) -> Option<i64> {
        if self.0 & 1 == 0 { Some(self.0 as i64 >> 1) } else { None }
    }

    pub const fn as_small_float(self) -> Option<f64> {
        if self.0 & 3 != Self::FLOAT_TAG {
            return None;
        }
        Some(f64::from_bits(self.0.rotate_right(Self::FLOAT_ROTATION).wrapping_sub(Self::FLOAT_BIAS)))
    }

    /// The value of an exact `float`, wherever it lives.
    #[inline]
    pub fn as_float(self) -> Option<f64> {
        self.as_small_float().or_else(|| self.cast::<HeapFloat>().map(|float| float.0))
    }

    pub const fn as_bool(self) -> Option<bool> {
        match self {
            Self::TRUE => Some(true),
            Self::FALSE => Some(false),
            _ => None,
        }
    }

    pub const fn is_object(self) -> bool {
        self.0 & 7 == Self::OBJECT_TAG
    }

    pub const fn is_none(self) -> bool {
        self.0 == Self::NONE.0
    }

    pub const fn is_undefined(self) -> bool {
        self.0 == Self::UNDEFINED.0
    }

    /// The value, unless it is [`Value::UNDEFINED`].
    pub const fn defined(self) -> Option<Self> {
        if self.is_undefined() { None } else { Some(self) }
    }

    /// The kind of a heap object; `None` for an immediate.
    #[inline]
    pub fn kind(self) -> Option<Kind> {
        self.header().map(|header| header.kind)
    }

    /// The object, if it is exactly a `T`.
    #[inline]
    pub fn cast<T: Object>(self) -> Option<Gc<T>> {
        Gc::from_value(self)
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::UNDEFINED
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::bool(value)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::UNDEFINED => f.write_str("undefined"),
            Self::NONE => f.write_str("None"),
            Self::FALSE => f.write_str("False"),
            Self::TRUE => f.write_str("True"),
            _ => match (self.as_small_int(), self.as_float(), self.kind()) {
                (Some(int), ..) => write!(f, "{int}"),
                (_, Some(float), _) => write!(f, "{float:?}"),
                (.., Some(kind)) => write!(f, "<{kind:?}>"),
                _ => write!(f, "{:#x}", self.0),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_floats_need_no_heap() {
        for float in [0.0, -0.0, 1.0, -2.5e-30, 6e37, f64::INFINITY, f64::NAN] {
            let back = Value::small_float(float).and_then(Value::as_small_float);
            assert_eq!(back.map(f64::to_bits), Some(float.to_bits()));
        }
        assert_eq!(Value::small_float(1e100), None);
    }

    #[test]
    fn self_tagging_loses_no_bit() {
        let mut random = fastrand::Rng::with_seed(1);
        for bits in (0..10_000).map(|_| random.u64(..)) {
            if let Some(value) = Value::small_float(f64::from_bits(bits)) {
                assert_eq!(value.as_small_float().map(f64::to_bits), Some(bits));
                assert!(!value.is_object() && value.as_small_int().is_none());
            }
        }
    }

    #[test]
    fn small_ints_end_at_63_bits() {
        for int in [Value::MIN_INT, -1, 0, Value::MAX_INT] {
            assert_eq!(Value::small_int(int).and_then(Value::as_small_int), Some(int));
        }
        assert_eq!(Value::small_int(Value::MAX_INT + 1), None);
        assert_eq!(Value::small_int(Value::MIN_INT - 1), None);
    }
}
