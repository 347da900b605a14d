//! The builtins that expose the object model to programs: `object`, `type`, functions, descriptors, exceptions, `sys`.

mod callables;
mod descriptors;
mod exceptions;
mod functions;
mod object;
mod sys;
mod type_;
mod wrappers;

pub(super) use object::new_builtin;
pub use sys::NATIVE_FUNCTIONS;

use super::raise;
use crate::object::Args;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub(super) fn install(vm: &mut Vm) {
    let builtins = vm.builtins_module;
    object::install(vm);
    type_::install(vm);
    wrappers::install(vm);
    callables::install(vm);
    descriptors::install(vm);
    exceptions::install(vm);
    vm.define_functions(builtins, functions::FUNCTIONS);
    crate::builtins::install(vm, builtins);
    sys::install(vm);
    for module in [builtins, vm.runtime.sys] {
        vm.name_module(module);
        _ = vm.register_module(module);
    }
}

/// Whether CPython's class or module of this name has an attribute that ours may lack.
pub(super) fn is_missing(owner: &str, attribute: &str) -> bool {
    let missing = match owner {
        "object" => "__reduce__ __reduce_ex__ __getstate__ __sizeof__ __weakref__",
        "type" => "__annotations__ __annotate__ __basicsize__ __flags__ __itemsize__ __type_params__",
        "function" => "__annotations__ __annotate__ __builtins__ __closure__ __type_params__",
        "code" => "co_code co_consts co_flags co_freevars co_lines co_names co_nlocals co_varnames",
        "generator" => "gi_code gi_frame gi_suspended gi_yieldfrom",
        "traceback" => "tb_frame tb_lasti",
        "module" => "__annotations__ __loader__ __spec__",
        "builtins" => "__build_class__ __builtins__ __loader__ __spec__",
        "sys" => "_getframe __stdin__ __stdout__ __stderr__",
        _ => "",
    };
    crate::builtins::is_missing(owner, attribute) || missing.split(' ').any(|name| name == attribute)
}

/// Splits off the receiver of a method that takes any arguments.
fn receiver<'call>(vm: &mut Vm, args: Args<'call>) -> PyResult<(Value, Args<'call>)> {
    match args.positional.split_first() {
        Some((&first, positional)) => Ok((first, Args { positional, ..args })),
        None => raise!(vm, TypeError, "unbound method needs an argument"),
    }
}

fn address(value: Value) -> String {
    format!("{:#x}", value.bits() & !7)
}
