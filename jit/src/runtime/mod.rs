//! Python's object model: each rule written once, for the interpreter and for compiled code.
//!
//! `builtins` knows what the builtin types do. This module knows how any object is called, indexed, compared or asked
//! for an attribute, which for an instance or a class means finding a method.

mod attributes;
mod binding;
mod cache;
mod calls;
mod classes;
mod creation;
mod define;
mod errors;
mod execute;
mod fields;
mod generators;
mod imports;
mod model;
mod operators;
mod program;
mod protocols;
mod report;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use classes::{Classes, Exception};
pub use imports::read_source;
pub use model::NATIVE_FUNCTIONS;

use crate::compiler::Compiler;
use crate::heap::{Gc, Heap, trace_fields};
use crate::name::{Name, Names};
use crate::object::{Class, Dict, Module, Namespace, ShapeId, Shapes};
use crate::options::Options;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// Gives `Err(Raised)` with a new exception of a builtin class: `raise!(vm, TypeError, "format", arguments...)`.
macro_rules! raise {
    ($vm:expr, $class:ident, $($message:tt)+) => {{
        let message = format!($($message)+);
        Err($vm.error($crate::runtime::Exception::$class, &message))
    }};
}
pub(crate) use raise;

/// The native stack that one level of `sys.setrecursionlimit` buys: enough for an interpreted call made by an operator.
const STACK_BYTES_PER_LEVEL: usize = 2048;
/// Kept free at the end of the stack, for the front end, the compiler and whatever else does not check.
const STACK_RESERVE_BYTES: usize = 32 << 20;
const DEFAULT_RECURSION_LIMIT: usize = 1000;

/// The runtime's own state. Every object that it refers to is pinned, unless it is traced.
pub struct Runtime {
    cache: cache::Cache,
    /// The `str` of each name, once it has been needed.
    strings: Vec<Value>,
    /// What the builtins were before any program ran.
    original_builtins: FxHashMap<Name, Value>,
    /// The root shapes, by class and capacity, of instances that were given another `__class__`.
    adopted_roots: FxHashMap<(Gc<Class>, u16), ShapeId>,
    /// `sys.modules`
    modules: Gc<Dict>,
    sys: Gc<Module>,
    /// The module whose body is running.
    current_module: Gc<Module>,
    stack: Range<usize>,
    recursion_limit: usize,
    /// The `StopIteration` that a builtin last took for the end of an iterator. `yield from` wants its value.
    last_stop: Value,
}
trace_fields!(Runtime: last_stop);

impl Vm {
    /// A VM for the calling thread, whose stack is `stack`.
    pub fn new(stack: Range<usize>, options: &Options) -> std::io::Result<Box<Self>> {
        let (mut heap, mut shapes, mut names) =
            (Heap::new(stack.end, options.stress)?, Shapes::default(), Names::default());
        let classes = Classes::new(&mut heap, &mut shapes, &mut names);
        let [builtins_module, sys] = ["builtins", "sys"]
            .map(|name| heap.alloc(Module { name: names.intern(name), globals: Namespace::default() }));
        let modules = Dict::new(&mut heap);
        [builtins_module.value(), sys.value(), modules.value()].into_iter().for_each(|value| heap.pin(value));
        let runtime = Runtime {
            cache: cache::Cache::default(),
            strings: Vec::new(),
            original_builtins: FxHashMap::default(),
            adopted_roots: FxHashMap::default(),
            modules,
            sys,
            current_module: builtins_module,
            stack,
            recursion_limit: 0,
            last_stop: Value::NONE,
        };
        let mut vm = Box::new(Self {
            heap,
            compiler: Compiler::new(options)?,
            shapes,
            names,
            stack_limit: 0,
            raising: Value::UNDEFINED,
            handling: Value::NONE,
            classes,
            builtins_module,
            builtins: Default::default(),
            runtime,
        });
        vm.set_recursion_limit(DEFAULT_RECURSION_LIMIT);
        model::install(&mut vm);
        vm.runtime.original_builtins = builtins_module.globals.bound().collect();
        builtins_module.globals.bound().for_each(|(_, value)| vm.heap.pin(value));
        Ok(vm)
    }

    fn set_recursion_limit(&mut self, limit: usize) {
        let stack = &self.runtime.stack;
        let bytes = (limit + 20).saturating_mul(STACK_BYTES_PER_LEVEL).min(stack.len() - STACK_RESERVE_BYTES);
        (self.stack_limit, self.runtime.recursion_limit) = (stack.end - bytes, limit);
    }

    /// Raises `RecursionError` if the native stack is too deep.
    #[inline]
    pub fn check_stack(&mut self) -> PyResult<()> {
        let marker = std::mem::MaybeUninit::<u8>::uninit();
        if marker.as_ptr().addr() < self.stack_limit { Err(self.recursion_error()) } else { Ok(()) }
    }

    /// The one `str` that stands for a name or a string constant.
    #[inline]
    pub fn name_string(&mut self, name: Name) -> Value {
        self.runtime.strings.get(name.0 as usize).and_then(|string| string.defined()).unwrap_or_else(|| {
            let (string, strings) = (self.string(&self.name_text(name)), &mut self.runtime.strings);
            strings.resize(strings.len().max(name.0 as usize + 1), Value::UNDEFINED);
            strings[name.0 as usize] = string;
            self.heap.pin(string);
            string
        })
    }

    /// The builtin of this name, even if a program has replaced it.
    pub fn original_builtin(&self, name: Name) -> Value {
        self.runtime.original_builtins.get(&name).copied().unwrap_or(Value::NONE)
    }
}
