//! The state of one running Python program.

use crate::compiler::Compiler;
use crate::heap::{Gc, Heap, Trace};
use crate::name::Names;
use crate::object::{HeapFloat, Module, Shapes};
use crate::runtime::{Classes, Runtime};
use crate::value::Value;

/// Says that an exception is being raised. The exception itself is in [`Vm::raising`].
#[derive(Clone, Copy, Debug)]
pub struct Raised;

pub type PyResult<T = Value> = Result<T, Raised>;

/// Invariant: once Python code has run, the VM does not move, since compiled code holds its address.
pub struct Vm {
    pub heap: Heap,
    pub compiler: Compiler,
    pub shapes: Shapes,
    pub names: Names,
    /// A call raises `RecursionError` when the native stack pointer is below this.
    pub stack_limit: usize,
    /// The exception in flight, or [`Value::UNDEFINED`].
    pub raising: Value,
    /// The exception that an `except` or `finally` block is handling, or `None`.
    pub handling: Value,
    pub classes: Classes,
    /// The `builtins` module.
    pub builtins_module: Gc<Module>,
    pub builtins: crate::builtins::State,
    pub runtime: Runtime,
}

impl Vm {
    /// Collects garbage if that is due. See the rules in [`crate::heap`].
    #[inline]
    pub fn safepoint(&mut self) {
        if self.heap.wants_collection() {
            self.collect_garbage(false);
        }
    }

    #[cold]
    pub fn collect_garbage(&mut self, full: bool) {
        self.heap.collect(full, |tracer| {
            (self.raising, self.handling).trace(tracer);
            self.builtins.trace(tracer);
            self.runtime.trace(tracer);
            self.compiler.trace(tracer);
        });
    }

    #[inline]
    pub fn float(&mut self, value: f64) -> Value {
        Value::small_float(value).unwrap_or_else(|| self.heap.alloc(HeapFloat(value)).into())
    }
}
