//! `object`, and the classes of `None`, `NotImplemented`, `Ellipsis` and modules.

use super::{address, receiver};
use crate::builtins::native::{Table, native, natives};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Class, Dict, Function, Instance, Kind, Module, Storage};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const METHODS: Table = natives! {
    "object.__repr__" => |vm: &mut Vm, object: Value| {
        Ok(format!("<{} object at {}>", super::type_::full_name(vm.class_of(object)), address(object)))
    },
    "object.__str__" => |vm: &mut Vm, object: Value| vm.repr(object),
    "object.__format__" => format,
    "object.__hash__" => |_: &mut Vm, object: Value| Ok((object.bits() >> 3) as usize),
    "object.__eq__" => |vm: &mut Vm, left: Value, right: Value| Ok(if left == right { Value::TRUE } else { vm.not_implemented() }),
    "object.__ne__" => not_equal,
    "object.__lt__" => decline,
    "object.__le__" => decline,
    "object.__gt__" => decline,
    "object.__ge__" => decline,
    "object.__getattribute__" => get_attribute,
    "object.__setattr__" => |vm: &mut Vm, object: Value, name: Value, value: Value| change(vm, object, name, Some(value)),
    "object.__delattr__" => |vm: &mut Vm, object: Value, name: Value| change(vm, object, name, None),
    "object.__dir__" => super::functions::attribute_names,
};

pub(super) fn install(vm: &mut Vm) {
    let (object, builtins, module) = (vm.classes.object, vm.builtins_module, vm.class_of_kind(Kind::Module));
    vm.define_methods(object, METHODS);
    vm.define_methods(object, &[("object.__init__", init)]);
    vm.define_static_methods(object, &[("object.__new__", new)]);
    vm.define_class_methods(object, &[("object.__init_subclass__", init_subclass)]);
    vm.define_class_methods(object, natives! { "object.__subclasshook__" => decline, });
    vm.define_getters(
        object,
        natives! {
            "object.__class__" => |vm: &mut Vm, object: Value| Ok(vm.class_of(object)),
            "object.__dict__" => attribute_dict,
        },
    );
    vm.define_setters(object, natives! { "object.__class__" => set_class, "object.__dict__" => set_dict, });

    vm.define_constructor(vm.classes.none, native!("NoneType", |_: &mut Vm| Ok(())));
    vm.define_methods(
        vm.classes.none,
        natives! {
            "NoneType.__repr__" => |_: &mut Vm, _: Value| Ok("None"),
            "NoneType.__bool__" => |_: &mut Vm, _: Value| Ok(false),
        },
    );
    vm.define_methods(
        vm.class_of(vm.classes.ellipsis),
        natives! { "ellipsis.__repr__" => |_: &mut Vm, _: Value| Ok("Ellipsis"), },
    );
    vm.define_methods(
        vm.class_of(vm.not_implemented()),
        natives! {
            "NotImplementedType.__repr__" => |_: &mut Vm, _: Value| Ok("NotImplemented"),
            "NotImplementedType.__bool__" => |vm: &mut Vm, _: Value| -> PyResult {
                raise!(vm, TypeError, "NotImplemented should not be used in a boolean context")
            },
        },
    );
    vm.define_constructor(module, native!("module", |vm: &mut Vm, name: &str| Ok(vm.new_module(name))));
    vm.define_methods(module, natives! { "module.__repr__" => module_repr, });

    let constants =
        [("NotImplemented", vm.not_implemented()), ("Ellipsis", vm.classes.ellipsis), ("__debug__", Value::TRUE)];
    for (name, value) in constants.into_iter().chain([("object", object.into())]) {
        vm.define(builtins, name, value);
    }
}

/// The class that a `__new__` is to make an instance of, and the other arguments.
pub(super) fn class_to_make<'call>(vm: &mut Vm, args: Args<'call>) -> PyResult<(Gc<Class>, Args<'call>)> {
    let (class, args) = receiver(vm, args)?;
    match class.cast() {
        Some(class) => Ok((class, args)),
        None => raise!(vm, TypeError, "__new__(X): X is not a type object ({})", vm.class_name(class)),
    }
}

fn has_any(args: Args<'_>) -> bool {
    !args.positional.is_empty() || !args.keyword_names.is_empty()
}

fn inherits_from_object(vm: &mut Vm, class: Gc<Class>, name: Name) -> bool {
    vm.lookup(class, name) == vm.lookup(vm.classes.object, name)
}

fn new(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (class, args) = class_to_make(vm, args)?;
    let name = vm.name_text(class.name);
    if class.storage == Storage::Builtin(class) && class.constructor.is_none() {
        raise!(vm, TypeError, "cannot create '{name}' instances")
    } else if class.storage != Storage::Plain {
        raise!(vm, TypeError, "object.__new__({name}) is not safe, use {name}.__new__()")
    } else if has_any(args) && !inherits_from_object(vm, class, Name::NEW) {
        raise!(vm, TypeError, "object.__new__() takes exactly one argument (the type to instantiate)")
    } else if has_any(args) && inherits_from_object(vm, class, Name::INIT) {
        raise!(vm, TypeError, "{name}() takes no arguments")
    } else if class.is_abstract {
        vm.call_library("reject_abstract", &[class.into()])
    } else {
        Ok(Instance::new(vm, class.root_shape).into())
    }
}

/// The `__new__` of every builtin class that has a constructor.
pub(in crate::runtime) fn new_builtin(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (class, args) = class_to_make(vm, args)?;
    let Storage::Builtin(base) = class.storage else {
        return raise!(
            vm,
            TypeError,
            "{} is not a subtype of the class whose __new__ was called",
            vm.name_text(class.name)
        );
    };
    let Some(constructor) = base.constructor else {
        return raise!(vm, TypeError, "cannot create '{}' instances", base.qualified_name);
    };
    let value = constructor(vm, if base.own_attribute(Name::INIT).is_some() { Args::new(&[]) } else { args })?;
    Ok(if class == base { value } else { vm.instance_holding(class, Name::PAYLOAD, vm.payload(value)) })
}

fn init(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (object, args) = receiver(vm, args)?;
    let class = vm.class_of(object);
    if has_any(args) && (!inherits_from_object(vm, class, Name::INIT) || inherits_from_object(vm, class, Name::NEW)) {
        return raise!(vm, TypeError, "object.__init__() takes exactly one argument (the instance to initialize)");
    }
    Ok(Value::NONE)
}

fn init_subclass(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (class, args) = class_to_make(vm, args)?;
    if has_any(args) {
        return raise!(vm, TypeError, "{}.__init_subclass__() takes no keyword arguments", class.qualified_name);
    }
    Ok(Value::NONE)
}

fn decline(vm: &mut Vm, _: Value, _: Value) -> PyResult {
    Ok(vm.not_implemented())
}

fn not_equal(vm: &mut Vm, left: Value, right: Value) -> PyResult {
    match vm.call_special(left, Name::EQ, &[right])? {
        Some(equal) if equal != vm.not_implemented() => Ok((!vm.truth(equal)?).into()),
        _ => Ok(vm.not_implemented()),
    }
}

fn format(vm: &mut Vm, object: Value, specification: &str) -> PyResult {
    if !specification.is_empty() {
        return raise!(vm, TypeError, "unsupported format string passed to {}.__format__", vm.class_name(object));
    }
    Ok(vm.str(object)?.into())
}

fn get_attribute(vm: &mut Vm, object: Value, name: Value) -> PyResult {
    let name = vm.attribute_name(name)?;
    vm.standard_attribute(object, name)?.ok_or_else(|| vm.missing_attribute(object, name))
}

fn change(vm: &mut Vm, object: Value, name: Value, value: Option<Value>) -> PyResult<()> {
    let name = vm.attribute_name(name)?;
    vm.change_attribute(object, name, value)
}

fn attribute_dict(vm: &mut Vm, object: Value) -> PyResult {
    if let Some(instance) = object.cast::<Instance>().filter(|_| vm.class_of(object).has_dict) {
        Ok(vm.instance_dict(instance)?.into())
    } else if let Some(function) = object.cast::<Function>() {
        Ok(vm.function_attributes(function).into())
    } else if object.kind() == Some(Kind::Module) {
        vm.call_library("globals_of", &[object])
    } else if object.kind() == Some(Kind::Class) {
        vm.call_library("ClassNamespace", &[object])
    } else {
        Err(vm.missing_attribute(object, Name::DICT))
    }
}

fn set_dict(vm: &mut Vm, object: Value, dict: Value) -> PyResult<()> {
    attribute_dict(vm, object)?;
    match (object.cast::<Instance>(), dict.cast::<Dict>()) {
        (Some(instance), Some(_)) => {
            vm.change_field(instance, Name::ATTRIBUTE_DICT, Some(dict));
            Ok(())
        }
        (_, None) if !vm.is_instance(dict, vm.class_of_kind(Kind::Dict)) => {
            raise!(vm, TypeError, "__dict__ must be set to a dictionary, not a '{}'", vm.class_name(dict))
        }
        _ => Err(vm.unsupported("this assignment to __dict__")),
    }
}

fn set_class(vm: &mut Vm, object: Value, new: Gc<Class>) -> PyResult<()> {
    let old = vm.class_of(object);
    let is_alike =
        |vm: &mut Vm, name| vm.lookup(old, name).and_then(Value::kind) == vm.lookup(new, name).and_then(Value::kind);
    match object.cast::<Instance>() {
        _ if old.is_builtin || new.is_builtin => {
            raise!(vm, TypeError, "__class__ assignment only supported for mutable types")
        }
        _ if (old.storage, old.has_dict) != (new.storage, new.has_dict) => {
            raise!(
                vm,
                TypeError,
                "__class__ assignment: '{}' object layout differs from '{}'",
                new.qualified_name,
                old.qualified_name
            )
        }
        Some(instance) if vm.fields_of(instance).iter().all(|&(name, _)| old.has_dict || is_alike(vm, name)) => {
            vm.change_class(instance, new);
            Ok(())
        }
        _ => Err(vm.unsupported("this assignment to __class__")),
    }
}

fn module_repr(vm: &mut Vm, module: Gc<Module>) -> PyResult<String> {
    let name = vm.name_text(module.name);
    Ok(match vm.find_attribute(module.into(), Name::FILE)?.and_then(Value::as_str) {
        Some(file) => format!("<module '{name}' from '{file}'>"),
        None => format!("<module '{name}' (built-in)>"),
    })
}
