//! Objects that are a short run of values and nothing else.
//!
//! The compiler keeps these in registers and allocates them only if they escape, word by word, so their fields and
//! the order of those are fixed. Numbers in them are small ints.

use crate::heap::{Gc, Heap, Tailed, trace_fields};
use crate::value::Value;

#[repr(C)]
pub struct Tuple {
    len: Value,
}
trace_fields!(Tuple);

impl Tailed for Tuple {
    type Item = Value;

    #[inline]
    fn tail_len(&self, _: u16) -> usize {
        self.len.bits() as usize / 2
    }
}

impl Tuple {
    #[inline(always)]
    pub fn new(heap: &mut Heap, items: &[Value]) -> Gc<Self> {
        heap.alloc_copied(Self { len: Value::size(items.len()) }, &[items])
    }

    #[inline]
    pub fn joined(heap: &mut Heap, parts: &[&[Value]]) -> Gc<Self> {
        heap.alloc_copied(Self { len: Value::size(parts.iter().map(|part| part.len()).sum()) }, parts)
    }

    /// A tuple to be filled in through `edit_tail` before Python code sees it.
    #[inline]
    pub fn filled(heap: &mut Heap, len: usize, item: Value) -> Gc<Self> {
        heap.alloc_tailed(Self { len: Value::size(len) }, item)
    }
}

/// A float that cannot be self-tagged.
#[repr(C)]
pub struct HeapFloat(pub f64);
trace_fields!(HeapFloat);

/// The storage of a `GcVec`.
pub struct Blob;
trace_fields!(Blob);

/// A range whose bounds and step are at most [`Range::LIMIT`] in magnitude, so that stepping cannot overflow.
/// A wider one needs another kind.
#[repr(C)]
pub struct Range {
    pub start: Value,
    pub stop: Value,
    pub step: Value,
}
trace_fields!(Range);

impl Range {
    pub const LIMIT: i64 = 1 << 60;
}

/// Yields `next` and adds `step` for as long as `next` is before `stop`.
#[repr(C)]
pub struct RangeIterator {
    pub next: Value,
    pub stop: Value,
    pub step: Value,
}
trace_fields!(RangeIterator);

#[repr(C)]
pub struct Slice {
    pub start: Value,
    pub stop: Value,
    pub step: Value,
}
trace_fields!(Slice: start, stop, step);

/// Yields `list[index]` while that exists. Once exhausted its index is [`Value::MAX_INT`], so that it stays so.
#[repr(C)]
pub struct ListIterator {
    pub list: Gc<super::List>,
    pub index: Value,
}
trace_fields!(ListIterator: list);

#[repr(C)]
pub struct TupleIterator {
    pub tuple: Gc<Tuple>,
    pub index: Value,
}
trace_fields!(TupleIterator: tuple);

/// The same over a bytes or, if `MUTABLE`, a byte array.
#[repr(C)]
pub struct ByteIterator<const MUTABLE: bool> {
    pub source: Value,
    pub index: Value,
}
pub type BytesIterator = ByteIterator<false>;
pub type ByteArrayIterator = ByteIterator<true>;
trace_fields!(BytesIterator: source);
trace_fields!(ByteArrayIterator: source);

/// `count` is any int.
#[repr(C)]
pub struct Enumerate {
    pub iterator: Value,
    pub count: Value,
}
trace_fields!(Enumerate: iterator, count);

/// The tail holds the iterators; the header's `slots` is their number. If there are too many, it holds a tuple of them.
#[repr(C)]
pub struct Zip {
    pub strict: Value,
}
trace_fields!(Zip);

impl Tailed for Zip {
    type Item = Value;

    fn tail_len(&self, slots: u16) -> usize {
        slots.into()
    }
}

/// A variable shared with inner functions; [`Value::UNDEFINED`] while unbound.
#[repr(C)]
pub struct Cell {
    pub value: Value,
}
trace_fields!(Cell: value);

/// A Python function or a builtin, with its first argument.
#[repr(C)]
pub struct BoundMethod {
    pub function: Value,
    pub receiver: Value,
}
trace_fields!(BoundMethod: function, receiver);

#[repr(C)]
pub struct Super {
    pub class: Gc<super::Class>,
    pub receiver: Value,
}
trace_fields!(Super: class, receiver);
