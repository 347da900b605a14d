//! The lazy basic-block-versioning compiler.

use crate::bytecode::{Code, Pc};
use crate::heap::{Gc, Tracer};
use crate::name::Name;
use crate::object::{Class, Generator, ShapeId, Variable};
use crate::options::Options;
use crate::stats::Stats;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// Something that compiled code may take for granted until the runtime calls [`Vm::invalidate`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Assumption {
    /// The variable keeps its value, or if it varies already, its type.
    Variable(Gc<Variable>),
    /// No class gains or loses an attribute of this name.
    ClassAttribute(Name),
    /// New instances of the class start with the same shape, and can be made at all.
    RootShape(Gc<Class>),
    /// No object leaves the shape.
    StableShape(ShapeId),
    /// The field that the shape added keeps its type.
    FieldType(ShapeId),
}

/// What the compiler keeps in each [`Code`].
#[derive(Default)]
pub struct CodeState {}

pub struct Compiler {}

impl Compiler {
    pub fn new(_options: &Options) -> std::io::Result<Self> {
        Ok(Self {})
    }

    pub fn trace(&mut self, _tracer: &mut Tracer) {}
}

impl Vm {
    /// Drops the code that relies on an assumption. It neither collects nor runs Python code.
    pub fn invalidate(&mut self, _assumption: Assumption) {}

    /// Runs a call in compiled code if the function is warm. `arguments` are its first slots: the function, then the
    /// bound parameters. Not for generators.
    #[inline]
    pub fn call_compiled(&mut self, _code: Gc<Code>, _arguments: &[Value]) -> Option<PyResult> {
        None
    }

    /// Runs the rest of an interpreted frame in compiled code, from a loop head, if the loop is warm. The result is
    /// the frame's: it has returned, yielded, or raised with its handlers tried and its traceback entry added.
    #[inline]
    pub fn continue_compiled(&mut self, _code: Gc<Code>, _head: Pc, _slots: &[Value]) -> Option<PyResult> {
        None
    }

    /// Runs a generator's frame in compiled code if it is warm; the result is as for `continue_compiled`.
    #[inline]
    pub fn resume_compiled(&mut self, _generator: Gc<Generator>) -> Option<PyResult> {
        None
    }

    /// Ends compilation: completes the files for perf and gives the statistics.
    pub fn finish_compiling(&mut self) -> std::io::Result<Stats> {
        Ok(Stats::default())
    }
}
