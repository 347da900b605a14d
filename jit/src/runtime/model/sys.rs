//! The `sys` module. What few programs need of it is in `_model`, so that starting costs nothing.

use crate::builtins::native::{Table, natives};
use crate::heap::Gc;
use crate::object::{Args, Class, Dict, Module, Namespace, Tuple};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const FUNCTIONS: Table = natives! {
    "sys.exit" => exit,
    "sys.exception" => |vm: &mut Vm| Ok(vm.handling),
    "sys.exc_info" => |vm: &mut Vm| {
        let info = vm.exception_info(vm.handling);
        Ok(Tuple::new(&mut vm.heap, &info))
    },
    "sys.getrecursionlimit" => |vm: &mut Vm| Ok(vm.runtime.recursion_limit),
    "sys.setrecursionlimit" => set_recursion_limit,
    "sys.intern" => |vm: &mut Vm, text: &str| {
        let name = vm.names.intern(text);
        Ok(vm.name_string(name))
    },
    "sys.__getattr__" => detail,
};

/// Part of the module `_native`.
pub const NATIVE_FUNCTIONS: Table = natives! { "namespace" => namespace, "variable" => variable, };

pub(super) fn install(vm: &mut Vm) {
    let sys = vm.runtime.sys;
    vm.define_functions(sys, FUNCTIONS);
    vm.define_functions(vm.builtins_module, natives! { "exit" => exit, "quit" => exit, });
    for (name, value) in [("modules", vm.runtime.modules.into()), ("maxsize", vm.int(i64::MAX))] {
        vm.define(sys, name, value);
    }
    crate::builtins::install_streams(vm, sys);
}

/// The module, with all its attributes.
pub(super) fn completed(vm: &mut Vm) -> PyResult<Gc<Module>> {
    vm.call_library("define_system_details", &[]).map(|_| vm.runtime.sys)
}

fn detail(vm: &mut Vm, name: Value) -> PyResult {
    let (sys, name) = (completed(vm)?, vm.attribute_name(name)?);
    sys.globals.find(name).and_then(|variable| variable.load()).ok_or_else(|| vm.missing_attribute(sys.into(), name))
}

fn exit(vm: &mut Vm, args: Args<'_>) -> PyResult {
    Err(vm.error_with(Exception::SystemExit, if args.positional == [Value::NONE] { &[] } else { args.positional }))
}

fn set_recursion_limit(vm: &mut Vm, limit: i64) -> PyResult<()> {
    match i32::try_from(limit) {
        Ok(1..) => vm.set_recursion_limit(limit as usize),
        Ok(_) => return raise!(vm, ValueError, "recursion limit must be greater or equal than 1"),
        Err(_) => return raise!(vm, OverflowError, "Python int too large to convert to C int"),
    }
    Ok(())
}

/// A module's globals or a class's own attributes.
fn namespace_of(vm: &mut Vm, owner: Value) -> PyResult<&'static Namespace> {
    let globals = owner.cast::<Module>().map(|module| &module.get().globals);
    let namespace = globals.or(owner.cast::<Class>().map(|class| &class.get().attributes));
    namespace.map_or_else(|| raise!(vm, TypeError, "expected a module or a class"), Ok)
}

/// A copy of those.
fn namespace(vm: &mut Vm, owner: Value) -> PyResult<Gc<Dict>> {
    let dict = Dict::new(&mut vm.heap);
    let entries: Vec<_> = namespace_of(vm, owner)?.bound().collect();
    entries.into_iter().try_for_each(|(name, value)| vm.change_entry(dict, name, Some(value)).map(drop))?;
    Ok(dict)
}

/// One of those, as `dict.get` would give it.
fn variable(vm: &mut Vm, owner: Value, key: Value, default: Value) -> PyResult {
    let Some(text) = vm.payload(key).as_str() else { return vm.hash_key(key, "dict key").map(|_| default) };
    let namespace = namespace_of(vm, owner)?;
    Ok(vm.names.find(text).and_then(|name| namespace.find(name)?.load()).unwrap_or(default))
}
