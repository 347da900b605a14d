//! What is known of a value's type: the facts in compiler contexts, in shapes' fields and in variables.

use crate::object::ShapeId;
use crate::value::Value;

/// A set of values: any mix of the immediates, and objects of one shape or of any.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Type {
    mask: u8,
    /// [`ShapeId::ANY`] unless the set holds objects and all are known to have this shape.
    shape: ShapeId,
}

impl Type {
    pub const EMPTY: Self = Self::of_mask(0);
    /// A small int.
    pub const INT: Self = Self::of_mask(1);
    /// A self-tagged float.
    pub const FLOAT: Self = Self::of_mask(2);
    pub const NONE: Self = Self::of_mask(4);
    pub const FALSE: Self = Self::of_mask(8);
    pub const TRUE: Self = Self::of_mask(16);
    pub const BOOL: Self = Self::of_mask(8 | 16);
    pub const UNDEFINED: Self = Self::of_mask(32);
    pub const OBJECT: Self = Self::of_mask(64);
    /// Any value that Python code can see.
    pub const DEFINED: Self = Self::of_mask(127 - 32);
    pub const ANY: Self = Self::of_mask(127);

    const fn of_mask(mask: u8) -> Self {
        Self { mask, shape: ShapeId::ANY }
    }

    pub const fn from_parts(mask: u8, shape: ShapeId) -> Self {
        if mask & Self::OBJECT.mask == 0 { Self::of_mask(mask) } else { Self { mask, shape } }
    }

    pub const fn mask(self) -> u8 {
        self.mask
    }

    /// The shape of the objects in the set.
    pub const fn shape(self) -> ShapeId {
        self.shape
    }

    pub const fn object(shape: ShapeId) -> Self {
        Self { mask: Self::OBJECT.mask, shape }
    }

    pub const fn with_shape(self, shape: ShapeId) -> Self {
        Self::from_parts(self.mask, shape)
    }

    /// The smallest type that holds the value.
    #[inline]
    pub fn of(value: Value) -> Self {
        if value.as_small_int().is_some() {
            return Self::INT;
        }
        match (value.header(), value) {
            (Some(header), _) => Self::object(header.shape),
            (_, Value::NONE) => Self::NONE,
            (_, Value::FALSE) => Self::FALSE,
            (_, Value::TRUE) => Self::TRUE,
            (_, Value::UNDEFINED) => Self::UNDEFINED,
            _ => Self::FLOAT,
        }
    }

    /// The one value in the set, if there is just one.
    pub fn singleton(self) -> Option<Value> {
        match self {
            Self::NONE => Some(Value::NONE),
            Self::FALSE => Some(Value::FALSE),
            Self::TRUE => Some(Value::TRUE),
            Self::UNDEFINED => Some(Value::UNDEFINED),
            _ => None,
        }
    }

    pub const fn may_be_object(self) -> bool {
        self.mask & Self::OBJECT.mask != 0
    }

    /// Whether every value of `self` is also one of `other`.
    #[inline]
    pub fn is(self, other: Self) -> bool {
        self.mask & !other.mask == 0 && (!self.may_be_object() || self.shape.is(other.shape))
    }

    /// Whether some value may be in both.
    pub fn overlaps(self, other: Self) -> bool {
        self.meet(other) != Self::EMPTY
    }

    pub fn join(self, other: Self) -> Self {
        let shape = match (self.may_be_object(), other.may_be_object()) {
            (true, true) => self.shape.join(other.shape),
            (true, false) => self.shape,
            (false, _) => other.shape,
        };
        Self { mask: self.mask | other.mask, shape }
    }

    pub fn meet(self, other: Self) -> Self {
        let mask = self.mask & other.mask;
        match (self.shape.is(other.shape), other.shape.is(self.shape)) {
            (true, _) => Self::from_parts(mask, self.shape),
            (_, true) => Self::from_parts(mask, other.shape),
            _ => Self::of_mask(mask & !Self::OBJECT.mask),
        }
    }

    /// The set less the immediates of `other`.
    pub fn without(self, other: Self) -> Self {
        Self::from_parts(self.mask & !(other.mask & !Self::OBJECT.mask), self.shape)
    }

    /// The next type of a place that now also holds `other`. It climbs in few steps, since each one throws code away,
    /// and gives up on mixtures that would need a test at every use anyway.
    pub fn widen(self, other: Self) -> Self {
        let joined = self.join(other);
        let joined = if joined.overlaps(Self::BOOL) { joined.join(Self::BOOL) } else { joined };
        let families = [Self::INT, Self::FLOAT, Self::BOOL, Self::OBJECT];
        let mixed = families.iter().filter(|family| joined.mask & family.mask != 0).count() > 1;
        let vague = joined.may_be_object() && joined.shape == ShapeId::ANY;
        if mixed || vague { joined.join(Self::DEFINED) } else { joined }
    }
}
