//! The iterators that `iter` makes for objects that have none of their own.

use crate::heap::trace_fields;
use crate::value::Value;

/// Calls a function until it gives the sentinel; the function is undefined after that.
pub struct CallIterator {
    pub function: Value,
    pub sentinel: Value,
}
trace_fields!(CallIterator: function, sentinel);

/// Indexes a sequence from zero until `IndexError`; the sequence is undefined after that.
pub struct SequenceIterator {
    pub sequence: Value,
    pub index: usize,
}
trace_fields!(SequenceIterator: sequence);
