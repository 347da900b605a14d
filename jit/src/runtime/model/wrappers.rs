//! The operator methods of builtin classes, such as `int.__add__` and `list.__getitem__`.
//!
//! Each unwraps its receiver and does what the operator does, so all classes share one set of them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtins;
use crate::builtins::native::{Table, native, natives};
use crate::bytecode::{BinaryOp, CompareOp, UnaryOp};
use crate::name::Name;
use crate::object::{Dict, Kind};
use crate::runtime::operators::has_methods;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

macro_rules! operators {
    ($($name:literal $op:ident)*) => {
        &[$(
            (concat!("__", $name, "__"), native!($name, |vm: &mut Vm, a: Value, b: Value| binary(vm, BinaryOp::$op, a, b, false))),
            (concat!("__r", $name, "__"), native!($name, |vm: &mut Vm, a: Value, b: Value| binary(vm, BinaryOp::$op, a, b, true))),
            (concat!("__i", $name, "__"), native!($name, |vm: &mut Vm, a: Value, b: Value| in_place(vm, BinaryOp::$op, a, b))),
        )*]
    };
}

const ARITHMETIC: Table = operators! {
    "add" Add "sub" Subtract "mul" Multiply "truediv" Divide "floordiv" FloorDivide "mod" Modulo "pow" Power
    "lshift" ShiftLeft "rshift" ShiftRight "and" And "or" Or "xor" Xor
};

const OTHERS: Table = natives! {
    "__lt__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::Less, a, b),
    "__le__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::LessEqual, a, b),
    "__eq__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::Equal, a, b),
    "__ne__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::NotEqual, a, b),
    "__gt__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::Greater, a, b),
    "__ge__" => |vm: &mut Vm, a: Value, b: Value| compare(vm, CompareOp::GreaterEqual, a, b),
    "__neg__" => |vm: &mut Vm, this: Value| on_value(vm, this, |vm, this| vm.unary(UnaryOp::Negate, this)),
    "__pos__" => |vm: &mut Vm, this: Value| on_value(vm, this, |vm, this| vm.unary(UnaryOp::Plus, this)),
    "__invert__" => |vm: &mut Vm, this: Value| on_value(vm, this, |vm, this| vm.unary(UnaryOp::Invert, this)),
    "__bool__" => |vm: &mut Vm, this: Value| on_value(vm, this, Vm::truth),
    "__len__" => |vm: &mut Vm, this: Value| on_value(vm, this, |vm, this| builtins::length(vm, this)?.map_or_else(|| misapplied(vm, this), Ok)),
    "__contains__" => |vm: &mut Vm, this: Value, item: Value| on_value(vm, this, |vm, this| vm.contains(this, item)),
    "__getitem__" => get_item,
    "__setitem__" => |vm: &mut Vm, this: Value, key: Value, value: Value| on_value(vm, this, |vm, this| vm.set_item(this, key, value)),
    "__delitem__" => |vm: &mut Vm, this: Value, key: Value| on_value(vm, this, |vm, this| vm.delete_item(this, key)),
    "__iter__" => iterate,
    "__next__" => |vm: &mut Vm, this: Value| on_value(vm, this, Vm::next)?.ok_or_else(|| vm.error_with(Exception::StopIteration, &[])),
};

fn is_iterator(kind: Kind) -> bool {
    builtins::is_iterator(kind) || matches!(kind, Kind::CallIterator | Kind::SequenceIterator | Kind::Generator)
}

pub(super) fn install(vm: &mut Vm) {
    let wrappers: FxHashMap<&str, (Name, Value)> =
        ARITHMETIC.iter().chain(OTHERS).map(|&row| (row.0, (vm.names.intern(row.0), vm.builtin(row, true)))).collect();
    let of_kinds = Kind::ALL.iter().map(|&kind| (vm.class_of_kind(kind), is_iterator(kind)));
    let classes: Vec<_> = of_kinds.chain([(vm.classes.int, false), (vm.classes.bool, false)]).collect();
    let mut done = FxHashSet::default();
    for (class, is_iterator) in classes.into_iter().filter(|&(class, _)| done.insert(class)) {
        let of_iterators = ["__iter__", "__next__"].into_iter().filter(|_| is_iterator);
        for text in builtins::special_methods(&class.qualified_name).split_whitespace().chain(of_iterators) {
            let (name, wrapper) = wrappers[text];
            if name != Name::NEXT || class != vm.class_of_kind(Kind::Generator) {
                vm.initialise_attribute(class, name, wrapper);
            }
        }
    }
}

fn misapplied<T>(vm: &mut Vm, receiver: Value) -> PyResult<T> {
    raise!(vm, TypeError, "descriptor of a builtin class doesn't apply to a '{}' object", vm.class_name(receiver))
}

/// Acts on the builtin value that a receiver is or holds.
#[inline]
fn on_value<T>(vm: &mut Vm, receiver: Value, action: impl FnOnce(&mut Vm, Value) -> PyResult<T>) -> PyResult<T> {
    let value = vm.payload(receiver);
    if has_methods(value) { misapplied(vm, receiver) } else { action(vm, value) }
}

/// An int's methods take only ints, and a float's only numbers. The operators do more because they ask both sides.
fn takes(vm: &Vm, receiver: Value, other: Value) -> bool {
    let (int, float) = (vm.classes.int, vm.classes.float);
    match (vm.is_instance(receiver, int), vm.is_instance(receiver, float)) {
        (false, false) => true,
        (_, is_float) => vm.is_instance(other, int) || is_float && vm.is_instance(other, float),
    }
}

fn binary(vm: &mut Vm, op: BinaryOp, receiver: Value, other: Value, is_reflected: bool) -> PyResult {
    let result = on_value(vm, receiver, |vm, this| match vm.payload(other) {
        _ if !takes(vm, this, other) => Ok(None),
        _ if !is_reflected => builtins::binary(vm, op, this, other),
        left if has_methods(left) => Ok(None),
        left => builtins::binary(vm, op, left, receiver),
    })?;
    Ok(result.unwrap_or(vm.not_implemented()))
}

fn in_place(vm: &mut Vm, op: BinaryOp, receiver: Value, other: Value) -> PyResult {
    let changed = on_value(vm, receiver, |vm, this| builtins::in_place(vm, op, this, other))?;
    Ok(changed.map_or(vm.not_implemented(), |_| receiver))
}

fn compare(vm: &mut Vm, op: CompareOp, receiver: Value, other: Value) -> PyResult {
    let result =
        on_value(
            vm,
            receiver,
            |vm, this| if takes(vm, this, other) { builtins::compare(vm, op, this, other) } else { Ok(None) },
        )?;
    Ok(result.unwrap_or(vm.not_implemented()))
}

fn get_item(vm: &mut Vm, receiver: Value, key: Value) -> PyResult {
    on_value(vm, receiver, |vm, this| match this.cast::<Dict>() {
        Some(dict) if this != receiver => vm.dict_subclass_item(receiver, dict, key),
        _ => vm.get_item(this, key),
    })
}

fn iterate(vm: &mut Vm, receiver: Value) -> PyResult {
    on_value(
        vm,
        receiver,
        |vm, this| if this.kind().is_some_and(is_iterator) { Ok(receiver) } else { vm.iterate(this) },
    )
}
