//! What an exception holds beside its attributes.

use crate::bytecode::Code;
use crate::heap::{Gc, trace_fields};
use crate::value::Value;

/// The first field of every exception. Links that are absent are `None`.
pub struct ExceptionState {
    /// A tuple.
    pub arguments: Value,
    pub traceback: Value,
    pub cause: Value,
    pub context: Value,
    pub suppress_context: bool,
}
trace_fields!(ExceptionState: arguments, traceback, cause, context);

/// A frame that an exception passed through.
pub struct Traceback {
    pub code: Gc<Code>,
    pub line: u32,
    /// The frame that this one called, or `None`.
    pub next: Value,
}
trace_fields!(Traceback: code, next);
