//! The builtin functions that work on any object.

use crate::builtins::native::{Table, natives};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, CallIterator, Class, Dict, Function, Instance, Kind, List, Module, Set};
use crate::runtime::fields::is_hidden;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub(super) const FUNCTIONS: Table = natives! {
    "isinstance" => |vm: &mut Vm, object: Value, classes: Value| vm.belongs_to(object, classes, Name::INSTANCECHECK),
    "issubclass" => |vm: &mut Vm, class: Value, classes: Value| vm.belongs_to(class, classes, Name::SUBCLASSCHECK),
    "callable" => |vm: &mut Vm, object: Value| Ok(vm.is_callable(object)),
    "id" => |vm: &mut Vm, object: Value| Ok(vm.big_int(if object.is_object() { object.bits() - 1 } else { object.bits() | 1 << 63 }.into())),
    "getattr" => get_attribute,
    "hasattr" => |vm: &mut Vm, object: Value, name: Value| Ok(!get_attribute(vm, object, name, Some(Value::UNDEFINED))?.is_undefined()),
    "setattr" => |vm: &mut Vm, object: Value, name: Value, value: Value| vm.attribute_name(name).and_then(|name| vm.set_attribute(object, name, value)),
    "delattr" => |vm: &mut Vm, object: Value, name: Value| vm.attribute_name(name).and_then(|name| vm.delete_attribute(object, name)),
    "iter" => iterate,
    "next" => next,
    "vars" => variables,
    "dir" => directory,
    "globals" => refuse_frame,
    "locals" => refuse_frame,
    "__import__" => import,
};

fn refuse_frame(vm: &mut Vm) -> PyResult {
    Err(vm.unsupported("looking into the caller's frame, other than by a plain call of globals() or locals(),"))
}

fn get_attribute(vm: &mut Vm, object: Value, name: Value, default: Option<Value>) -> PyResult {
    let name = vm.attribute_name(name)?;
    match default {
        Some(default) => Ok(vm.find_attribute(object, name)?.unwrap_or(default)),
        None => vm.get_attribute(object, name),
    }
}

fn iterate(vm: &mut Vm, source: Value, sentinel: Option<Value>) -> PyResult {
    match sentinel {
        None => vm.iterate(source),
        Some(sentinel) if vm.is_callable(source) => {
            Ok(vm.heap.alloc(CallIterator { function: source, sentinel }).into())
        }
        Some(_) => raise!(vm, TypeError, "iter(v, w): v must be callable"),
    }
}

fn next(vm: &mut Vm, iterator: Value, default: Option<Value>) -> PyResult {
    match (default, iterator.cast()) {
        (Some(default), _) => Ok(vm.next(iterator)?.unwrap_or(default)),
        (None, Some(generator)) => vm.send(generator, Value::NONE).and_then(|step| vm.item_of(step)),
        (None, None) if iterator.kind() == Some(Kind::Instance) => vm.call_next(iterator),
        (None, None) => vm.next(iterator)?.ok_or_else(|| vm.error_with(Exception::StopIteration, &[])),
    }
}

fn variables(vm: &mut Vm, object: Option<Value>) -> PyResult {
    let Some(object) = object else { return refuse_frame(vm) };
    vm.find_attribute(object, Name::DICT)?
        .map_or_else(|| raise!(vm, TypeError, "vars() argument must have __dict__ attribute"), Ok)
}

fn directory(vm: &mut Vm, object: Option<Value>) -> PyResult {
    let Some(object) = object else { return refuse_frame(vm) };
    let (names, sorted) = (vm.call_special(object, Name::DIR, &[])?.unwrap_or(Value::NONE), vm.names.intern("sorted"));
    vm.call(vm.original_builtin(sorted), Args::new(&[names]))
}

/// `object.__dir__`
pub(super) fn attribute_names(vm: &mut Vm, object: Value) -> PyResult<Gc<List>> {
    if object == vm.runtime.sys.into() {
        super::sys::completed(vm)?;
    }
    let own: Vec<(Name, Value)> = match (object.cast::<Module>(), object.cast::<Instance>()) {
        (Some(module), _) => module.globals.bound().collect(),
        (_, Some(instance)) => vm.fields_of(instance),
        _ => {
            object.cast::<Function>().map(|function| (Name::ATTRIBUTE_DICT, function.attributes)).into_iter().collect()
        }
    };
    let class = object.cast::<Class>().unwrap_or(vm.class_of(object));
    let inherited =
        class.mro.iter().filter(|_| object.kind() != Some(Kind::Module)).flat_map(|class| class.attributes.bound());
    let names = Set::new(&mut vm.heap);
    for (name, value) in own.into_iter().chain(inherited) {
        if !is_hidden(name) {
            let name = vm.name_string(name);
            names.insert(vm, name)?;
        } else if let (Name::ATTRIBUTE_DICT, Some(dict)) = (name, value.cast::<Dict>()) {
            dict.items().filter(|(key, _)| key.as_str().is_some()).try_for_each(|(key, _)| names.insert(vm, key))?;
        }
    }
    vm.collect(names.into())
}

fn import(vm: &mut Vm, name: &str) -> PyResult {
    vm.import(name)?;
    vm.import(name.split('.').next().unwrap_or(name))
}
