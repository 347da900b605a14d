//! Views, and the iterators that compiled code leaves to the runtime.
//!
//! Several Python classes share a layout. A const parameter gives each a type, and so a kind, of its own.

use crate::heap::{Gc, GcVec, Trace, Tracer, trace_fields};
use crate::object::{Dict, Tuple};
use crate::value::Value;

/// A place in a container.
pub struct Cursor {
    /// `None` once it is exhausted.
    pub source: Value,
    /// An index, or a byte offset into a str. Going backwards, it is just after the next item.
    pub position: usize,
    /// The length that a dict or a set must keep.
    pub expected: u32,
    /// The most items that a dict may still give.
    pub remaining: u32,
}

pub struct Walk<const CLASS: u8>(pub Cursor);

impl<const CLASS: u8> Trace for Walk<CLASS> {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.source.trace(tracer);
    }
}

pub type AsciiIterator = Walk<0>;
pub type StrIterator = Walk<1>;
pub type ArrayIterator = Walk<2>;
pub type SetIterator = Walk<3>;
pub type KeyIterator = Walk<4>;
pub type ValueIterator = Walk<5>;
pub type ItemIterator = Walk<6>;
pub type ReversedKeys = Walk<7>;
pub type ReversedValues = Walk<8>;
pub type ReversedItems = Walk<9>;
pub type ReversedList = Walk<10>;
pub type Reversed = Walk<11>;

pub struct View<const CLASS: u8>(pub Gc<Dict>);

impl<const CLASS: u8> Trace for View<CLASS> {
    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
    }
}

pub type DictKeys = View<0>;
pub type DictValues = View<1>;
pub type DictItems = View<2>;

/// A range with a bound or a step beyond [`Range::LIMIT`](super::Range::LIMIT). The fields are any ints.
pub struct WideRange {
    pub start: Value,
    pub stop: Value,
    pub step: Value,
}
trace_fields!(WideRange: start, stop, step);

/// The part of a wide range that is still to come.
pub struct WideRangeIterator(pub WideRange);
trace_fields!(WideRangeIterator: 0);

pub struct Map {
    pub function: Value,
    pub iterators: Gc<Tuple>,
    pub strict: bool,
}
trace_fields!(Map: function, iterators);

pub struct Filter {
    /// `None` keeps the items that are true.
    pub function: Value,
    pub iterator: Value,
}
trace_fields!(Filter: function, iterator);

/// An iterator over tuples of items that are picked from pools by indices, in the lexical order of those.
pub struct Selections {
    /// One pool for all places, or one for each.
    pub pools: Gc<Tuple>,
    /// The first `length` are those of the next tuple. A permutation keeps the unused ones after them.
    pub indices: GcVec<u32>,
    pub length: usize,
    pub rule: SelectionRule,
    pub finished: bool,
}
trace_fields!(Selections: pools, indices);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SelectionRule {
    Product,
    Permutations,
    /// Each index exceeds the one before by at least this much.
    Rising(u32),
}
