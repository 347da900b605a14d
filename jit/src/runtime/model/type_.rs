//! `type`, and the tests that a metaclass may take over.

use super::object::class_to_make;
use crate::builtins::native::{Table, natives};
use crate::compiler::Assumption;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Class, Kind, List, Storage, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const METHODS: Table = natives! {
    "type.__repr__" => |_: &mut Vm, class: Gc<Class>| Ok(format!("<class '{}'>", full_name(class))),
    "type.__instancecheck__" => |vm: &mut Vm, class: Gc<Class>, object: Value| Ok(vm.is_instance(object, class)),
    "type.__subclasscheck__" => |_: &mut Vm, class: Gc<Class>, other: Gc<Class>| Ok(other.is_subclass(class)),
    "type.__subclasses__" => |vm: &mut Vm, class: Gc<Class>| Ok(List::new(&mut vm.heap, &values(&class.subclasses))),
    "type.mro" => |vm: &mut Vm, class: Gc<Class>| Ok(List::new(&mut vm.heap, &values(&class.mro))),
    "type.__or__" => |vm: &mut Vm, left: Value, right: Value| vm.call_library("unite", &[left, right]),
    "type.__ror__" => |vm: &mut Vm, right: Value, left: Value| vm.call_library("unite", &[left, right]),
};

const GETTERS: Table = natives! {
    "type.__name__" => |vm: &mut Vm, class: Gc<Class>| Ok(vm.name_string(class.name)),
    "type.__qualname__" => |_: &mut Vm, class: Gc<Class>| Ok(class.qualified_name.to_string()),
    "type.__module__" => |vm: &mut Vm, class: Gc<Class>| Ok(declared(class, Name::MODULE).unwrap_or_else(|| vm.string("builtins"))),
    "type.__doc__" => |_: &mut Vm, class: Gc<Class>| Ok(declared(class, Name::DOC).unwrap_or(Value::NONE)),
    "type.__mro__" => |vm: &mut Vm, class: Gc<Class>| Ok(Tuple::new(&mut vm.heap, &values(&class.mro))),
    "type.__bases__" => |vm: &mut Vm, class: Gc<Class>| Ok(Tuple::new(&mut vm.heap, &values(&class.bases))),
    "type.__base__" => |_: &mut Vm, class: Gc<Class>| {
        Ok(class.bases.iter().find(|base| base.storage == class.storage).or(class.bases.first()).map_or(Value::NONE, |base| base.value()))
    },
    "type.__abstractmethods__" => |vm: &mut Vm, class: Gc<Class>| {
        declared(class, Name::ABSTRACTMETHODS).map_or_else(|| raise!(vm, AttributeError, "__abstractmethods__"), Ok)
    },
};

const SETTERS: Table = natives! {
    "type.__name__" => |vm: &mut Vm, class: Gc<Class>, name: &str| {
        mutable(vm, class)?.edit_plain().name = vm.names.intern(name);
        Ok(())
    },
    "type.__qualname__" => |vm: &mut Vm, class: Gc<Class>, name: &str| {
        mutable(vm, class)?.edit_plain().qualified_name = name.into();
        Ok(())
    },
    "type.__module__" => |vm: &mut Vm, class: Gc<Class>, value: Value| store(vm, class, Name::MODULE, value),
    "type.__doc__" => |vm: &mut Vm, class: Gc<Class>, value: Value| store(vm, class, Name::DOC, value),
    "type.__bases__" => |vm: &mut Vm, _: Value, _: Value| -> PyResult { Err(vm.unsupported("assignment to __bases__")) },
    "type.__abstractmethods__" => set_abstract_methods,
};

pub(super) fn install(vm: &mut Vm) {
    let class = vm.classes.type_;
    class.edit_plain().constructor = Some(construct);
    vm.define_methods(class, METHODS);
    vm.define_methods(class, &[("type.__call__", call), ("type.__init__", |_, _| Ok(Value::NONE))]);
    vm.define_static_methods(class, &[("type.__new__", new)]);
    vm.define_class_methods(class, &[("type.__prepare__", |vm, _| Ok(crate::object::Dict::new(&mut vm.heap).into()))]);
    vm.define_getters(class, GETTERS);
    vm.define_setters(class, SETTERS);
    vm.define(vm.builtins_module, "type", class.into());
}

/// An attribute that a program's class has itself. A builtin class's attribute of that name is its instances'.
fn declared(class: Gc<Class>, name: Name) -> Option<Value> {
    class.own_attribute(name).filter(|value| !class.is_builtin || value.kind() != Some(Kind::Property))
}

/// As in `module.Outer.Inner`.
pub(super) fn full_name(class: Gc<Class>) -> String {
    match declared(class, Name::MODULE).and_then(Value::as_str) {
        Some(module) if module != "builtins" => format!("{module}.{}", class.qualified_name),
        _ => class.qualified_name.to_string(),
    }
}

fn values(classes: &[Gc<Class>]) -> Vec<Value> {
    classes.iter().map(|class| class.value()).collect()
}

fn mutable(vm: &mut Vm, class: Gc<Class>) -> PyResult<Gc<Class>> {
    if class.is_builtin {
        raise!(vm, TypeError, "cannot change immutable type '{}'", class.qualified_name)
    } else {
        Ok(class)
    }
}

fn store(vm: &mut Vm, class: Gc<Class>, name: Name, value: Value) -> PyResult<()> {
    mutable(vm, class).map(|class| vm.store_class_attribute(class, name, value))
}

fn set_abstract_methods(vm: &mut Vm, class: Gc<Class>, names: Value) -> PyResult<()> {
    store(vm, class, Name::ABSTRACTMETHODS, names)?;
    class.edit_plain().is_abstract = vm.truth(names)?;
    vm.invalidate(Assumption::RootShape(class));
    Ok(())
}

fn construct(vm: &mut Vm, args: Args<'_>) -> PyResult {
    if let ([object], []) = (args.positional, args.keyword_names) {
        return Ok(vm.class_of(*object).into());
    }
    let type_ = vm.classes.type_;
    let new = vm.lookup(type_, Name::NEW).unwrap_or(Value::NONE);
    let class = vm.call_on(new, type_.into(), args)?;
    if let Some(init) = vm.lookup(vm.class_of(class), Name::INIT).filter(|_| class.kind() == Some(Kind::Class)) {
        vm.call_attribute(init, class, args)?;
    }
    Ok(class)
}

fn call(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (class, args) = class_to_make(vm, args)?;
    vm.instantiate(class, args)
}

fn new(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (metaclass, rest) = class_to_make(vm, args)?;
    let &[name, bases, namespace] = rest.positional else {
        return raise!(vm, TypeError, "type() takes 1 or 3 arguments");
    };
    match (metaclass.storage, vm.payload(name).as_str(), vm.payload(bases).cast(), vm.payload(namespace).cast()) {
        (Storage::Class, Some(name), Some(bases), Some(namespace)) => {
            vm.create_class(metaclass, (name, bases, namespace), args)
        }
        _ => raise!(vm, TypeError, "type.__new__() takes a subtype of type, a str, a tuple and a dict"),
    }
}

impl Vm {
    /// `isinstance` if `check` is `__instancecheck__`, and `issubclass` if it is `__subclasscheck__`.
    pub(super) fn belongs_to(&mut self, subject: Value, classes: Value, check: Name) -> PyResult<bool> {
        let is_instance = check == Name::INSTANCECHECK;
        let own = if is_instance { Some(self.class_of(subject)) } else { subject.cast::<Class>() };
        if let (Some(own), Some(class)) = (own, classes.cast::<Class>()) {
            let is_standard = |metaclass| self.lookup(metaclass, check) == self.lookup(self.classes.type_, check);
            if (is_instance && own == class) || class.metaclass.is_none_or(is_standard) {
                return Ok(own.is_subclass(class));
            }
        }
        if let Some(alternatives) = self.payload(classes).cast::<Tuple>() {
            self.check_stack()?;
            return alternatives
                .tail()
                .iter()
                .try_fold(false, |found, &class| Ok(found || self.belongs_to(subject, class, check)?));
        }
        if own.is_none() && classes.cast::<Class>().is_some_and(|class| class.metaclass.is_none()) {
            return raise!(self, TypeError, "issubclass() arg 1 must be a class");
        }
        match self.call_special(classes, check, &[subject])? {
            Some(verdict) => self.truth(verdict),
            None if is_instance => {
                raise!(self, TypeError, "isinstance() arg 2 must be a type, a tuple of types, or a union")
            }
            None => raise!(self, TypeError, "issubclass() arg 2 must be a class, a tuple of classes, or a union"),
        }
    }
}
