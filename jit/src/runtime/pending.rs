//! Signatures of the runtime, whose bodies follow.
#![allow(unused_variables)]

use super::Exception;
use crate::bytecode::{BinaryOp, Code, CompareOp, Op, UnaryOp};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Class, Module, NativeFunction};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

macro_rules! pending {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?;)*) => {
        impl Vm { $($(#[$doc])* pub fn $name(&mut self, $($argument: $type),*) $(-> $result)? { todo!() })* }
    };
}

pending! {
    fn execute(op: &Op, inputs: &[Value]) -> PyResult;
    fn error(class: Exception, message: &str) -> Raised;
    fn error_with(class: Exception, arguments: &[Value]) -> Raised;
    /// Raises an exception or an exception class, as `raise` does.
    fn raise(exception: Value) -> Raised;
    /// The error that nothing catches. `feature` is a noun phrase.
    fn unsupported(feature: &str) -> Raised;
    /// Takes the exception being raised if it is of this class.
    fn catch(class: Exception) -> Option<Value>;
    fn add_traceback(code: Gc<Code>, line: u32);
    /// Raises `RecursionError` if the native stack is too deep.
    fn check_stack() -> PyResult<()>;

    fn call(callee: Value, args: Args<'_>) -> PyResult;
    fn call_method(object: Value, name: Name, arguments: &[Value]) -> PyResult;
    /// Calls a method found on the object's class; `None` if there is none. Builtin classes have their operator
    /// methods too, so do not call it for a builtin value from the code that implements that operator.
    fn call_special(object: Value, name: Name, arguments: &[Value]) -> PyResult<Option<Value>>;
    fn is_callable(value: Value) -> bool;
    /// The attribute of a class or its bases, unbound. Cached.
    fn lookup(class: Gc<Class>, name: Name) -> Option<Value>;
    fn check_init_result(result: Value) -> PyResult<()>;
    fn start_generator(code: Gc<Code>, arguments: &[Value]) -> Value;

    fn get_attribute(object: Value, name: Name) -> PyResult;
    /// `None` where `get_attribute` would raise `AttributeError`.
    fn find_attribute(object: Value, name: Name) -> PyResult<Option<Value>>;
    fn set_attribute(object: Value, name: Name, value: Value) -> PyResult<()>;
    fn get_item(container: Value, key: Value) -> PyResult;
    fn set_item(container: Value, key: Value, value: Value) -> PyResult<()>;
    fn delete_item(container: Value, key: Value) -> PyResult<()>;
    fn contains(container: Value, item: Value) -> PyResult<bool>;
    fn truth(value: Value) -> PyResult<bool>;
    fn iterate(iterable: Value) -> PyResult;
    fn next(iterator: Value) -> PyResult<Option<Value>>;

    fn binary(op: BinaryOp, left: Value, right: Value) -> PyResult;
    fn in_place(op: BinaryOp, left: Value, right: Value) -> PyResult;
    /// The dispatch of a binary operator through a method and its reflection, as for `divmod`; `None` if both decline.
    fn binary_by_methods(method: Name, reflected: Name, left: Value, right: Value) -> PyResult<Option<Value>>;
    fn unary(op: UnaryOp, value: Value) -> PyResult;
    fn compare(op: CompareOp, left: Value, right: Value) -> PyResult;
    /// `left is right or left == right`, as containers test.
    fn equal(left: Value, right: Value) -> PyResult<bool>;
    fn operator_method(op: &Op) -> Option<Name>;
    fn binary_after_not_implemented(op: &Op, left: Value, right: Value) -> PyResult;

    fn import(name: &str) -> PyResult;
    fn new_module(name: &str) -> Gc<Module>;
    fn define(module: Gc<Module>, name: &str, value: Value);
    fn define_attribute(class: Gc<Class>, name: &str, value: Value);
    /// Each is bound under the part of its name after the last dot.
    fn define_functions(module: Gc<Module>, table: &[(&'static str, NativeFunction)]);
    /// A method's receiver is its first argument: unchecked, maybe missing, maybe an instance of a subclass.
    fn define_methods(class: Gc<Class>, table: &[(&'static str, NativeFunction)]);
    fn define_getters(class: Gc<Class>, table: &[(&'static str, NativeFunction)]);
    fn define_class_methods(class: Gc<Class>, table: &[(&'static str, NativeFunction)]);
    fn define_static_methods(class: Gc<Class>, table: &[(&'static str, NativeFunction)]);
    /// `constructor` makes an exact value from a call's arguments. If the class also has an `__init__` of its own, an
    /// instance of a subclass starts from a call with no arguments.
    fn define_constructor(class: Gc<Class>, constructor: NativeFunction);
}
