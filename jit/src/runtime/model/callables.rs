//! The classes of functions, methods, code and generators.

use super::{address, receiver};
use crate::builtins::native::{OrNone, Table, native, natives};
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{
    Args, BoundMethod, Builtin, Class, ClassMethod, Dict, Function, Generator, GeneratorState, Kind, Property,
    StaticMethod, Tuple,
};
use crate::runtime::define::short_name;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const FUNCTION_GETTERS: Table = natives! {
    "function.__code__" => |_: &mut Vm, function: Gc<Function>| Ok(function.code),
    "function.__defaults__" => defaults,
    "function.__kwdefaults__" => keyword_defaults,
    "function.__globals__" => |vm: &mut Vm, function: Gc<Function>| vm.get_attribute(function.code.module.into(), Name::DICT),
};

const FUNCTION_SETTERS: Table = natives! {
    "function.__code__" => refuse_change,
    "function.__defaults__" => refuse_change,
    "function.__kwdefaults__" => refuse_change,
};

const CODE_GETTERS: Table = natives! {
    "code.co_name" => |vm: &mut Vm, code: Gc<Code>| Ok(vm.name_string(code.name)),
    "code.co_filename" => |_: &mut Vm, code: Gc<Code>| Ok(code.file.to_string()),
    "code.co_firstlineno" => |_: &mut Vm, code: Gc<Code>| Ok(code.first_line as usize),
    "code.co_argcount" => |_: &mut Vm, code: Gc<Code>| Ok(usize::from(code.signature.positional)),
};

const METHOD_METHODS: Table = natives! {
    "method.__repr__" => method_repr,
    "method.__hash__" => |_: &mut Vm, method: Gc<BoundMethod>| Ok(((method.function.bits() ^ method.receiver.bits().rotate_left(20)) >> 3) as usize),
    "method.__eq__" => |vm: &mut Vm, method: Gc<BoundMethod>, other: Value| {
        let is_same = |other: Gc<BoundMethod>| (method.function, method.receiver) == (other.function, other.receiver);
        Ok(other.cast().map_or(vm.not_implemented(), |other| is_same(other).into()))
    },
};

const GENERATOR_METHODS: Table = natives! {
    "generator.__next__" => |vm: &mut Vm, generator: Gc<Generator>| send(vm, generator, Value::NONE),
    "generator.send" => send,
    "generator.throw" => throw,
    "generator.close" => Vm::close_generator,
    "generator.__repr__" => |_: &mut Vm, generator: Gc<Generator>| {
        Ok(format!("<generator object {} at {}>", generator.code.qualified_name, address(generator.into())))
    },
};

pub(super) fn install(vm: &mut Vm) {
    let [function, builtin, method, code, generator] =
        [Kind::Function, Kind::Builtin, Kind::BoundMethod, Kind::Code, Kind::Generator]
            .map(|kind| vm.class_of_kind(kind));
    for class in [function, builtin, method] {
        vm.define_methods(class, &[("__call__", call)]);
    }
    for class in [function, code] {
        vm.define_static_methods(
            class,
            &[("__new__", |vm, _| Err(vm.unsupported("making a function from its parts")))],
        );
    }
    vm.define_getters(function, FUNCTION_GETTERS);
    vm.define_setters(function, FUNCTION_SETTERS);
    vm.define_methods(function, natives! { "function.__repr__" => function_repr, });
    vm.define_methods(
        builtin,
        natives! {
            "builtin.__repr__" => |_: &mut Vm, builtin: Gc<Builtin>| Ok(match builtin.qualified_name.split_once('.') {
                Some((class, name)) if builtin.is_method => format!("<method '{name}' of '{class}' objects>"),
                _ => format!("<built-in function {}>", short_name(builtin.qualified_name)),
            }),
        },
    );
    vm.define_getters(code, CODE_GETTERS);
    vm.define_methods(method, METHOD_METHODS);
    vm.define_getters(
        method,
        natives! {
            "method.__func__" => |_: &mut Vm, method: Gc<BoundMethod>| Ok(method.function),
            "method.__self__" => |_: &mut Vm, method: Gc<BoundMethod>| Ok(method.receiver),
        },
    );
    vm.define_constructor(
        method,
        native!("method", |vm: &mut Vm, function: Value, receiver: Value| Ok(vm.method(function, receiver))),
    );
    vm.define_methods(generator, GENERATOR_METHODS);
    vm.define_getters(generator, natives! {
        "generator.gi_running" => |_: &mut Vm, generator: Gc<Generator>| Ok(generator.state == GeneratorState::Running),
    });
}

impl Vm {
    /// `__name__` and its like, for a callable that has not been given others.
    pub(in crate::runtime) fn callable_detail(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        if !matches!(name, Name::NAME | Name::QUALNAME | Name::MODULE | Name::DOC) {
            return Ok(None);
        }
        let wrapped = object.cast::<StaticMethod>().map(|wrapper| wrapper.function);
        let wrapped = wrapped.or(object.cast::<ClassMethod>().map(|wrapper| wrapper.function));
        if let Some(function) =
            wrapped.or(object.cast::<Property>().map(|property| property.getter).filter(|_| name == Name::NAME))
        {
            return self.check_stack().and_then(|()| self.find_attribute(function, name));
        }
        let code = object
            .cast::<Function>()
            .map(|function| function.code)
            .or(object.cast::<Generator>().map(|generator| generator.code));
        Ok(match (name, code, object.cast::<Builtin>()) {
            (Name::NAME, Some(code), _) => Some(self.name_string(code.name)),
            (Name::QUALNAME, Some(code), _) => Some(self.string(&code.qualified_name)),
            (Name::MODULE, Some(code), _) => Some(self.name_string(code.module.name)),
            (Name::DOC, code, _) => Some(code.map_or(Value::NONE, |code| code.doc)),
            (Name::QUALNAME, _, Some(builtin)) if builtin.is_method => Some(self.string(builtin.qualified_name)),
            (Name::MODULE, _, Some(builtin)) => {
                Some(self.string(builtin.qualified_name.split_once('.').map_or("builtins", |parts| parts.0)))
            }
            (_, _, Some(builtin)) => Some(self.string(short_name(builtin.qualified_name))),
            _ => None,
        })
    }
}

fn call(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (callee, args) = receiver(vm, args)?;
    vm.call(callee, args)
}

fn qualified_name(vm: &mut Vm, function: Value) -> PyResult<&'static str> {
    Ok(vm.find_attribute(function, Name::QUALNAME)?.and_then(Value::as_str).unwrap_or("?"))
}

fn function_repr(vm: &mut Vm, function: Gc<Function>) -> PyResult<String> {
    Ok(format!("<function {} at {}>", qualified_name(vm, function.into())?, address(function.into())))
}

fn method_repr(vm: &mut Vm, method: Gc<BoundMethod>) -> PyResult<String> {
    let name = qualified_name(vm, method.function)?;
    Ok(if method.function.kind() == Some(Kind::Builtin) {
        format!(
            "<built-in method {} of {} object at {}>",
            short_name(name),
            vm.class_name(method.receiver),
            address(method.receiver)
        )
    } else {
        format!("<bound method {name} of {}>", vm.repr(method.receiver)?.text())
    })
}

fn refuse_change(vm: &mut Vm, _: Value, _: Value) -> PyResult {
    Err(vm.unsupported("changing a function's code or defaults"))
}

/// The parameters that have defaults: those that can be given by position, or the others.
fn defaulted(function: Gc<Function>, positional: bool) -> impl Iterator<Item = (Name, Value)> {
    let signature = &function.code.get().signature;
    let parameters = signature.names.iter().zip(&signature.defaults).zip(0..);
    let chosen = parameters.filter(move |&(_, index)| (index < signature.positional) == positional);
    chosen.filter_map(move |((&name, &default), _)| Some((name, function.tail()[usize::from(default?)])))
}

fn defaults(vm: &mut Vm, function: Gc<Function>) -> PyResult {
    let values: Vec<Value> = defaulted(function, true).map(|(_, value)| value).collect();
    Ok(if values.is_empty() { Value::NONE } else { Tuple::new(&mut vm.heap, &values).into() })
}

fn keyword_defaults(vm: &mut Vm, function: Gc<Function>) -> PyResult {
    let dict = Dict::new(&mut vm.heap);
    defaulted(function, false).try_for_each(|(name, value)| vm.change_entry(dict, name, Some(value)).map(drop))?;
    Ok(if dict.count() == 0 { Value::NONE } else { dict.into() })
}

fn send(vm: &mut Vm, generator: Gc<Generator>, value: Value) -> PyResult {
    if generator.pc == 0 && generator.state == GeneratorState::Suspended && !value.is_none() {
        return raise!(vm, TypeError, "can't send non-None value to a just-started generator");
    }
    let step = vm.send(generator, value)?;
    vm.item_of(step)
}

fn throw(
    vm: &mut Vm,
    generator: Gc<Generator>,
    thrown: Value,
    value: OrNone<Value>,
    _traceback: Option<Value>,
) -> PyResult {
    let thrown = match (value.0, thrown.cast::<Class>()) {
        (None, _) => thrown,
        (Some(value), Some(class)) if vm.is_instance(value, class) => value,
        (Some(value), Some(_)) => vm.call(thrown, Args::new(value.cast::<Tuple>().map_or(&[value][..], Gc::tail)))?,
        (Some(_), None) => return raise!(vm, TypeError, "instance exception may not have a separate value"),
    };
    let step = vm.throw_into(generator, thrown)?;
    vm.item_of(step)
}
