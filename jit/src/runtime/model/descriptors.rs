//! `property`, `classmethod`, `staticmethod` and `super`.

use super::receiver;
use crate::builtins::native::{OrNone, Table, native, natives};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Class, ClassMethod, Instance, Kind, Property, StaticMethod, Super};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const GET: Table = natives! { "__get__" => get, };

const SET: Table = natives! {
    "__set__" => |vm: &mut Vm, descriptor: Value, object: Value, value: Value| change(vm, descriptor, object, Some(value)),
    "__delete__" => |vm: &mut Vm, descriptor: Value, object: Value| change(vm, descriptor, object, None),
};

const PROPERTY_METHODS: Table = natives! {
    "property.getter" => |vm: &mut Vm, property: Value, function: Value| replace(vm, property, 0, function),
    "property.setter" => |vm: &mut Vm, property: Value, function: Value| replace(vm, property, 1, function),
    "property.deleter" => |vm: &mut Vm, property: Value, function: Value| replace(vm, property, 2, function),
};

const PROPERTY_GETTERS: Table = natives! {
    "property.fget" => |_: &mut Vm, property: Gc<Property>| Ok(property.getter),
    "property.fset" => |_: &mut Vm, property: Gc<Property>| Ok(property.setter),
    "property.fdel" => |_: &mut Vm, property: Gc<Property>| Ok(property.deleter),
    "property.__doc__" => |vm: &mut Vm, property: Gc<Property>| {
        if property.doc.is_none() { vm.get_attribute(property.getter, Name::DOC) } else { Ok(property.doc) }
    },
};

const WRAPPER_GETTERS: Table = natives! { "__func__" => wrapped, "__wrapped__" => wrapped, };

pub(super) fn install(vm: &mut Vm) {
    let [property, class_method, static_method, super_, member, function] =
        [Kind::Property, Kind::ClassMethod, Kind::StaticMethod, Kind::Super, Kind::Member, Kind::Function]
            .map(|kind| vm.class_of_kind(kind));
    vm.define_constructor(property, native!("property", new_property, ["fget", "fset", "fdel", "doc"]));
    vm.define_constructor(
        class_method,
        native!("classmethod", |vm: &mut Vm, function: Option<Value>| {
            Ok(vm.heap.alloc(ClassMethod { function: function.unwrap_or(Value::NONE) }))
        }),
    );
    vm.define_constructor(
        static_method,
        native!("staticmethod", |vm: &mut Vm, function: Option<Value>| {
            Ok(vm.heap.alloc(StaticMethod { function: function.unwrap_or(Value::NONE) }))
        }),
    );
    vm.define_constructor(super_, native!("super", new_super));

    vm.define_methods(property, PROPERTY_METHODS);
    vm.define_getters(property, PROPERTY_GETTERS);
    vm.define_methods(static_method, &[("staticmethod.__call__", call_static)]);
    vm.define_methods(super_, natives! {
        "super.__repr__" => |vm: &mut Vm, proxy: Gc<Super>| {
            Ok(format!("<super: <class '{}'>, <{} object>>", vm.name_text(proxy.class.name), vm.class_name(proxy.receiver)))
        },
    });
    [property, member].into_iter().for_each(|class| vm.define_methods(class, SET));
    [class_method, static_method].into_iter().for_each(|class| vm.define_getters(class, WRAPPER_GETTERS));
    [property, class_method, static_method]
        .into_iter()
        .for_each(|class| vm.define_methods(class, &[("__init__", init)]));
    [property, class_method, static_method, member, function]
        .into_iter()
        .for_each(|class| vm.define_methods(class, GET));
    for class in [property, class_method, static_method, super_] {
        vm.set_global(vm.builtins_module, class.name, class.into());
    }
}

/// The builtin descriptor that a receiver is or holds.
fn unwrap(vm: &mut Vm, receiver: Value) -> PyResult {
    let descriptor = vm.payload(receiver);
    match descriptor.kind() {
        Some(Kind::Property | Kind::Member | Kind::ClassMethod | Kind::StaticMethod | Kind::Function) => Ok(descriptor),
        _ => raise!(vm, TypeError, "'{}' object is not a builtin descriptor", vm.class_name(receiver)),
    }
}

fn get(vm: &mut Vm, descriptor: Value, object: Value, class: OrNone<Gc<Class>>) -> PyResult {
    let (inner, class) = (unwrap(vm, descriptor)?, class.0.unwrap_or_else(|| vm.class_of(object)));
    let bound = vm.bind(inner, Some(object).filter(|object| !object.is_none()), class)?;
    Ok(if bound == inner { descriptor } else { bound })
}

fn change(vm: &mut Vm, descriptor: Value, object: Value, value: Option<Value>) -> PyResult<()> {
    let descriptor = unwrap(vm, descriptor)?;
    vm.change_through(descriptor, object, value)
}

/// Descriptors never change, so an instance of a subclass is given a new one to hold.
fn init(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (this, args) = receiver(vm, args)?;
    let inner = unwrap(vm, this)?;
    let Some(instance) = this.cast::<Instance>() else { return Err(vm.unsupported("initialising a descriptor again")) };
    let replacement = vm.instantiate(vm.class_of(inner), args)?;
    vm.change_field(instance, Name::PAYLOAD, Some(replacement));
    Ok(Value::NONE)
}

fn new_property(
    vm: &mut Vm,
    get: Option<Value>,
    set: Option<Value>,
    delete: Option<Value>,
    doc: Option<Value>,
) -> PyResult {
    let [getter, setter, deleter, doc] = [get, set, delete, doc].map(|part| part.unwrap_or(Value::NONE));
    Ok(vm.heap.alloc(Property { getter, setter, deleter, doc }).into())
}

/// A property like this one but for one accessor.
fn replace(vm: &mut Vm, this: Value, accessor: usize, function: Value) -> PyResult {
    let Some(property) = vm.payload(this).cast::<Property>() else {
        return raise!(vm, TypeError, "expected a property");
    };
    let mut parts = [property.getter, property.setter, property.deleter, property.doc];
    parts[accessor] = function;
    vm.call(vm.class_of(this).into(), Args::new(&parts))
}

fn wrapped(vm: &mut Vm, this: Value) -> PyResult {
    let wrapper = vm.payload(this);
    let function = wrapper.cast::<StaticMethod>().map(|wrapper| wrapper.function);
    let function = function.or(wrapper.cast::<ClassMethod>().map(|wrapper| wrapper.function));
    function.map_or_else(|| raise!(vm, TypeError, "expected a classmethod or a staticmethod"), Ok)
}

fn call_static(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let (this, args) = receiver(vm, args)?;
    let function = wrapped(vm, this)?;
    vm.call(function, args)
}

fn new_super(vm: &mut Vm, class: Option<Gc<Class>>, receiver: Option<Value>) -> PyResult {
    let (Some(class), Some(receiver)) = (class, receiver) else {
        return Err(vm.unsupported("super with fewer than two arguments, other than a plain super() in a method,"));
    };
    if !vm.is_instance(receiver, class) && !receiver.cast::<Class>().is_some_and(|own| own.is_subclass(class)) {
        let (own, class) = (vm.class_name(receiver), vm.name_text(class.name));
        return raise!(
            vm,
            TypeError,
            "super(type, obj): obj (instance of {own}) is not an instance or subtype of type ({class})."
        );
    }
    Ok(vm.heap.alloc(Super { class, receiver }).into())
}
