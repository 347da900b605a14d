//! The builtin types and functions, and the library. (Signatures for now: the bodies follow.)
//!
//! The entry points take operands that are not instances. `None` says that the type has no such operation.
#![allow(unused_variables, clippy::todo)]

use dashu_int::IBig;

use crate::bytecode::{BinaryOp, CompareOp, UnaryOp};
use crate::heap::{Gc, trace_fields};
use crate::object::{BigInt, Kind, Module, Str};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// What the builtins keep in the VM, as `vm.builtins`.
#[derive(Default)]
pub struct State {}
trace_fields!(State);

pub fn binary(vm: &mut Vm, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    todo!()
}
/// Only what changes `left` in place; on `None`, go on to `binary`.
pub fn in_place(vm: &mut Vm, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    todo!()
}
pub fn unary(vm: &mut Vm, op: UnaryOp, value: Value) -> PyResult<Option<Value>> {
    todo!()
}
pub fn compare(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    todo!()
}
/// Identity or `==`, as containers compare their items.
pub fn equal(vm: &mut Vm, left: Value, right: Value) -> PyResult<bool> {
    todo!()
}
pub fn truth(value: Value) -> bool {
    todo!()
}
pub fn length(vm: &mut Vm, value: Value) -> PyResult<Option<usize>> {
    todo!()
}
pub fn contains(vm: &mut Vm, container: Value, item: Value) -> PyResult<Option<bool>> {
    todo!()
}
pub fn get_item(vm: &mut Vm, container: Value, key: Value) -> PyResult<Option<Value>> {
    todo!()
}
pub fn set_item(vm: &mut Vm, container: Value, key: Value, value: Value) -> PyResult<Option<()>> {
    todo!()
}
pub fn delete_item(vm: &mut Vm, container: Value, key: Value) -> PyResult<Option<()>> {
    todo!()
}
/// An iterator; one of ours gives itself.
pub fn iterate(vm: &mut Vm, iterable: Value) -> PyResult<Option<Value>> {
    todo!()
}
pub fn is_iterator(kind: Kind) -> bool {
    todo!()
}
/// The next item of one of our iterators; `None` once it is exhausted.
pub fn next(vm: &mut Vm, iterator: Value) -> PyResult<Option<Value>> {
    todo!()
}

/// The special methods that a builtin class gets as wrappers around the entry points above, separated by spaces.
pub fn special_methods(class_name: &str) -> &'static str {
    ""
}
/// Whether CPython's builtin class or library module of this name has an attribute that ours may lack.
pub fn is_missing(owner: &str, attribute: &str) -> bool {
    false
}

/// Gives the builtin classes their methods, and the `builtins` module its classes and functions.
pub fn install(vm: &mut Vm, builtins: Gc<Module>) {}
/// Gives `sys` its `stdin`, `stdout` and `stderr`.
pub fn install_streams(vm: &mut Vm, sys: Gc<Module>) {}
/// What fills in the module of this name, if it is written in Rust.
pub fn native_module(name: &str) -> Option<fn(&mut Vm, Gc<Module>)> {
    None
}
/// The source of an embedded module such as `os.path`, and whether it is a package.
pub fn source(name: &str) -> Option<(&'static str, bool)> {
    None
}

impl Vm {
    pub fn string(&mut self, text: &str) -> Value {
        Str::new(&mut self.heap, text).into()
    }
    pub fn int(&mut self, int: i64) -> Value {
        self.big_int(int.into())
    }
    /// The int in its one proper form: small if it fits.
    pub fn big_int(&mut self, int: IBig) -> Value {
        i64::try_from(&int).ok().and_then(Value::small_int).unwrap_or_else(|| self.heap.alloc(BigInt(int)).into())
    }
    pub fn bytes(&mut self, bytes: &[u8]) -> Value {
        crate::object::Bytes::new(&mut self.heap, bytes).into()
    }
    pub fn repr(&mut self, value: Value) -> PyResult<Gc<Str>> {
        todo!()
    }
    pub fn ascii(&mut self, value: Value) -> PyResult<Gc<Str>> {
        todo!()
    }
    pub fn str(&mut self, value: Value) -> PyResult<Gc<Str>> {
        todo!()
    }
    pub fn format(&mut self, value: Value, spec: &str) -> PyResult<Gc<Str>> {
        todo!()
    }
    /// Joins exact strs, as at the end of an f-string.
    pub fn join_strings(&mut self, parts: &[Value]) -> PyResult {
        todo!()
    }
    pub fn hash(&mut self, value: Value) -> PyResult<i64> {
        todo!()
    }
    pub fn hash_key(&mut self, value: Value, role: &str) -> PyResult<i64> {
        todo!()
    }
    pub fn len(&mut self, value: Value) -> PyResult<usize> {
        todo!()
    }
    /// An int by `__index__`; OverflowError if it is too large.
    pub fn index(&mut self, value: Value) -> PyResult<i64> {
        todo!()
    }
    /// A new list of an iterable's items.
    pub fn collect(&mut self, iterable: Value) -> PyResult<Gc<crate::object::List>> {
        todo!()
    }
    /// `dict.update(other)`
    pub fn update_dict(&mut self, dict: Gc<crate::object::Dict>, other: Value) -> PyResult<()> {
        todo!()
    }
    /// Writes out every open file's buffer: call it at exit, and before printing a traceback.
    pub fn flush_output(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
