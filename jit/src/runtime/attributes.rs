//! Getting, setting and deleting attributes, by the rules of the descriptor protocol.
//!
//! A lookup that finds nothing gives `None`, so that `hasattr` and `__getattr__` make no exception.

use super::cache::Entry;
use super::{Exception, raise};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{
    Args, BoundMethod, Builtin, Class, ClassMethod, Dict, Function, Instance, Kind, Member, Module, Property,
    StaticMethod, Storage, Super,
};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// Whether looking it up on an object gives a bound method.
#[inline]
pub(super) fn is_method(attribute: Value) -> bool {
    attribute.kind() == Some(Kind::Function) || attribute.cast::<Builtin>().is_some_and(|builtin| builtin.is_method)
}

impl Vm {
    #[inline(always)]
    pub(super) fn entry_for(&mut self, object: Value, name: Name) -> Entry {
        let shape = object.cast::<Instance>().map_or_else(|| self.class_of(object).root_shape, Gc::shape);
        self.cached(shape, name)
    }

    #[inline]
    pub fn get_attribute(&mut self, object: Value, name: Name) -> PyResult {
        let entry = self.entry_for(object, name);
        if !entry.intercepts_get {
            match (entry.field, entry.class_attribute(), object.cast::<Instance>()) {
                (Some(field), None, Some(instance)) => return Ok(instance.field(field.index)),
                (None, Some(function), Some(instance))
                    if is_method(function) && !self.shapes[instance.shape()].dictionary =>
                {
                    return Ok(self.method(function, object));
                }
                _ => {}
            }
        }
        self.search_attribute(object, name)?.ok_or_else(|| self.missing_attribute(object, name))
    }

    /// `None` where `get_attribute` would raise `AttributeError`.
    pub fn find_attribute(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        match self.search_attribute(object, name) {
            Err(_) if self.catch(Exception::AttributeError).is_some() => Ok(None),
            Ok(None) => self.refuse_if_missing(object, name).map(|()| None),
            found => found,
        }
    }

    fn search_attribute(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        let entry = self.entry_for(object, name);
        let found = if entry.intercepts_get {
            let key = self.name_string(name);
            self.call_special(object, Name::GETATTRIBUTE, &[key])
        } else {
            self.attribute_given(object, name, entry.class_attribute())
        };
        if matches!(found, Ok(Some(_)))
            || self.lookup(self.class_of(object), Name::GETATTR).is_none()
            || (found.is_err() && self.catch(Exception::AttributeError).is_none())
        {
            return found;
        }
        let key = self.name_string(name);
        self.call_special(object, Name::GETATTR, &[key])
    }

    /// What the builtin `__getattribute__` finds.
    pub(super) fn standard_attribute(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        let inherited = self.entry_for(object, name).class_attribute();
        self.attribute_given(object, name, inherited)
    }

    /// The same, given what the object's class has under the name.
    #[inline]
    fn attribute_given(&mut self, object: Value, name: Name, inherited: Option<Value>) -> PyResult<Option<Value>> {
        if let Some(proxy) = object.cast::<Super>()
            && let Some(found) = self.super_attribute(proxy, name)?
        {
            return Ok(Some(found));
        }
        let class = self.class_of(object);
        if let Some(descriptor) = inherited
            && self.is_data_descriptor(descriptor)
            && (descriptor.kind() != Some(Kind::Instance)
                || self.lookup(self.class_of(descriptor), Name::GET).is_some())
        {
            return self.bind(descriptor, Some(object), class).map(Some);
        }
        if let Some(found) = self.own_attribute(object, name)? {
            return Ok(Some(found));
        }
        match inherited {
            Some(attribute) => self.bind(attribute, Some(object), class).map(Some),
            None => self.fallback_attribute(object, name),
        }
    }

    fn own_attribute(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        if let Some(instance) = object.cast::<Instance>() {
            self.instance_attribute(instance, name)
        } else if let Some(module) = object.cast::<Module>() {
            Ok(module.globals.find(name).and_then(|variable| variable.load()))
        } else if let Some(class) = object.cast::<Class>() {
            self.lookup(class, name).map(|attribute| self.bind(attribute, None, class)).transpose()
        } else if let Some(attributes) =
            object.cast::<Function>().and_then(|function| function.attributes.cast::<Dict>())
        {
            Ok(attributes.lookup_text(self.names.text(name)))
        } else {
            Ok(None)
        }
    }

    /// The attributes that builtin objects work out when nothing else has the name.
    fn fallback_attribute(&mut self, object: Value, name: Name) -> PyResult<Option<Value>> {
        if let Some(method) = object.cast::<BoundMethod>() {
            return self.check_stack().and_then(|()| self.search_attribute(method.function, name));
        }
        if let Some(hook) = object.cast::<Module>().and_then(|module| module.globals.find(Name::GETATTR)?.load()) {
            let key = self.name_string(name);
            return self.call(hook, Args::new(&[key])).map(Some);
        }
        if self.class_of(object).storage == Storage::Exception {
            return Ok(self.exception_detail(object, name));
        }
        self.callable_detail(object, name)
    }

    fn super_attribute(&mut self, proxy: Gc<Super>, name: Name) -> PyResult<Option<Value>> {
        let (owner, receiver) = match proxy.receiver.cast::<Class>() {
            Some(class) if class.is_subclass(proxy.class) => (class, None),
            _ => (self.class_of(proxy.receiver), Some(proxy.receiver)),
        };
        let after =
            owner.mro.iter().position(|&class| class == proxy.class).map_or(&[][..], |index| &owner.mro[index + 1..]);
        let found = Class::lookup_in(after, name).and_then(|variable| variable.load()).filter(|_| name != Name::CLASS);
        found.map(|attribute| self.bind(attribute, receiver, owner)).transpose()
    }

    fn is_data_descriptor(&mut self, attribute: Value) -> bool {
        match attribute.kind() {
            Some(Kind::Property | Kind::Member) => true,
            Some(Kind::Instance) => {
                let class = self.class_of(attribute);
                self.lookup(class, Name::SET).is_some() || self.lookup(class, Name::DELETE).is_some()
            }
            _ => false,
        }
    }

    #[inline]
    pub(super) fn method(&mut self, function: Value, receiver: Value) -> Value {
        self.heap.alloc(BoundMethod { function, receiver }).into()
    }

    /// What a class's attribute gives when it is looked up on an object, or on the class itself.
    pub(super) fn bind(&mut self, attribute: Value, object: Option<Value>, class: Gc<Class>) -> PyResult {
        if let Some(wrapper) = attribute.cast::<StaticMethod>() {
            return Ok(wrapper.function);
        }
        if let Some(wrapper) = attribute.cast::<ClassMethod>() {
            return Ok(self.method(wrapper.function, class.into()));
        }
        if attribute.kind() == Some(Kind::Instance) {
            let Some(get) = self.lookup(self.class_of(attribute), Name::GET) else { return Ok(attribute) };
            return self.call(get, Args::new(&[attribute, object.unwrap_or(Value::NONE), class.into()]));
        }
        let Some(object) = object else { return Ok(attribute) };
        if let Some(property) = attribute.cast::<Property>() {
            self.access(property, property.getter, "getter", &[object])
        } else if let Some(member) = attribute.cast::<Member>() {
            let instance = self.member_owner(member, object)?;
            let field = self.cached(instance.shape(), member.name).field;
            field.map(|field| instance.field(field.index)).ok_or_else(|| self.missing_attribute(object, member.name))
        } else {
            Ok(if is_method(attribute) { self.method(attribute, object) } else { attribute })
        }
    }

    fn member_owner(&mut self, member: Gc<Member>, object: Value) -> PyResult<Gc<Instance>> {
        if let Some(instance) = object.cast().filter(|_| self.is_instance(object, member.class)) {
            return Ok(instance);
        }
        let (name, class) = (self.name_text(member.name), self.name_text(member.class.name));
        raise!(
            self,
            TypeError,
            "descriptor '{name}' for '{class}' objects doesn't apply to a '{}' object",
            self.class_name(object)
        )
    }

    /// Calls one of a property's accessors; the object is the first argument.
    fn access(&mut self, property: Gc<Property>, accessor: Value, role: &str, arguments: &[Value]) -> PyResult {
        if !accessor.is_none() {
            return self.call(accessor, Args::new(arguments));
        }
        let class = self.class_of(arguments[0]);
        let names = class.mro.iter().flat_map(|class| class.attributes.bound());
        let name = names.filter(|&(_, value)| value == property.value()).map(|(name, _)| self.name_text(name)).next();
        let (name, class) = (name.unwrap_or_default(), &class.get().qualified_name);
        if property.getter.kind() == Some(Kind::Builtin) {
            return raise!(self, AttributeError, "attribute '{name}' of '{class}' objects is not writable");
        }
        raise!(self, AttributeError, "property '{name}' of '{class}' object has no {role}")
    }

    #[inline]
    pub fn set_attribute(&mut self, object: Value, name: Name, value: Value) -> PyResult<()> {
        let entry = self.entry_for(object, name);
        if entry.intercepts_set {
            let key = self.name_string(name);
            return self.call_special(object, Name::SETATTR, &[key, value]).map(drop);
        }
        match (entry.field, entry.class_attribute(), object.cast::<Instance>()) {
            (Some(field), None, Some(instance)) => instance.set_field(self, field, value),
            (None, None, Some(instance)) if self.class_of(object).has_dict => {
                _ = self.change_instance_attribute(instance, name, Some(value))?
            }
            _ => self.change_attribute(object, name, Some(value))?,
        }
        Ok(())
    }

    pub fn delete_attribute(&mut self, object: Value, name: Name) -> PyResult<()> {
        let key = self.name_string(name);
        self.call_special(object, Name::DELATTR, &[key]).map(drop)
    }

    /// What the builtin `__setattr__` does, or without a value, `__delattr__`.
    pub(super) fn change_attribute(&mut self, object: Value, name: Name, value: Option<Value>) -> PyResult<()> {
        let inherited = self.entry_for(object, name).class_attribute();
        if let Some(class) = object.cast::<Class>().filter(|class| class.is_builtin) {
            let (name, class) = (self.name_text(name), self.name_text(class.name));
            return raise!(self, TypeError, "cannot set '{name}' attribute of immutable type '{class}'");
        }
        if let Some(descriptor) = inherited.filter(|&attribute| self.is_data_descriptor(attribute)) {
            return self.change_through(descriptor, object, value);
        }
        let existed = if let Some(class) = object.cast::<Class>() {
            let existed = class.own_attribute(name).is_some();
            if existed || value.is_some() {
                self.store_class_attribute(class, name, value.unwrap_or_default());
            }
            existed
        } else if let Some(module) = object.cast::<Module>() {
            let variable = module.edit(&mut self.heap).globals.variable(&mut self.heap, name);
            let existed = variable.load().is_some();
            variable.store(self, value.unwrap_or_default());
            existed
        } else if let Some(function) = object.cast::<Function>() {
            let attributes = self.function_attributes(function);
            self.change_entry(attributes, name, value)?
        } else if let Some(instance) = object.cast::<Instance>().filter(|_| self.class_of(object).has_dict) {
            self.change_instance_attribute(instance, name, value)?
        } else {
            return self.reject_attribute(object, name, inherited.is_some());
        };
        if existed || value.is_some() { Ok(()) } else { Err(self.missing_attribute(object, name)) }
    }

    fn reject_attribute(&mut self, object: Value, name: Name, is_inherited: bool) -> PyResult<()> {
        let (class, name) = (self.class_name(object), self.name_text(name));
        if matches!(object.kind(), Some(Kind::Property | Kind::StaticMethod | Kind::ClassMethod))
            && name.starts_with("__")
        {
            Err(self.unsupported(&format!("setting {class}.{name}")))
        } else if is_inherited {
            raise!(self, AttributeError, "'{class}' object attribute '{name}' is read-only")
        } else {
            raise!(
                self,
                AttributeError,
                "'{class}' object has no attribute '{name}' and no __dict__ for setting new attributes"
            )
        }
    }

    /// Sets or deletes through a data descriptor.
    pub(super) fn change_through(&mut self, descriptor: Value, object: Value, value: Option<Value>) -> PyResult<()> {
        if let Some(member) = descriptor.cast::<Member>() {
            let instance = self.member_owner(member, object)?;
            if self.change_field(instance, member.name, value) || value.is_some() {
                return Ok(());
            }
            return raise!(self, AttributeError, "{}", self.name_text(member.name));
        }
        let both = [object, value.unwrap_or(Value::NONE)];
        let (arguments, method) = if value.is_some() { (&both[..], Name::SET) } else { (&both[..1], Name::DELETE) };
        match descriptor.cast::<Property>() {
            Some(property) if value.is_some() => self.access(property, property.setter, "setter", arguments).map(drop),
            Some(property) => self.access(property, property.deleter, "deleter", arguments).map(drop),
            None if self.call_special(descriptor, method, arguments)?.is_some() => Ok(()),
            None => raise!(self, AttributeError, "{}", self.name_text(method)),
        }
    }

    /// Refuses an attribute that CPython's object has and ours lacks.
    fn refuse_if_missing(&mut self, object: Value, name: Name) -> PyResult<()> {
        let key = (self.class_of(object), name);
        let is_ordinary = !matches!(object.kind(), Some(Kind::Class | Kind::Module));
        if is_ordinary && self.runtime.cache.absent.contains(&key) {
            return Ok(());
        }
        let attribute = self.name_text(name);
        let lacks = |owner: Name| {
            let owner = self.name_text(owner);
            super::model::is_missing(&owner, &attribute).then_some(owner)
        };
        let as_class = object.cast::<Class>().map_or(&[][..], |class| &class.get().mro);
        let classes = as_class.iter().chain(&self.class_of(object).get().mro).filter(|class| class.is_builtin);
        let module = object.cast::<Module>().filter(|&module| self.is_library(module)).map(|module| module.name);
        match module.into_iter().chain(classes.map(|class| class.name)).find_map(lacks) {
            Some(owner) => Err(self.unsupported(&format!("{owner}.{attribute}"))),
            None => {
                self.runtime.cache.absent.extend(is_ordinary.then_some(key));
                Ok(())
            }
        }
    }

    #[cold]
    pub(super) fn missing_attribute(&mut self, object: Value, name: Name) -> Raised {
        if let Err(raised) = self.refuse_if_missing(object, name) {
            return raised;
        }
        let (before, owner, after) = match (object.cast::<Class>(), object.cast::<Module>()) {
            (Some(class), _) => ("type object '", class.name, "'"),
            (_, Some(module)) => ("module '", module.name, "'"),
            _ => ("'", self.class_of(object).name, "' object"),
        };
        let message =
            [before, self.names.text(owner), after, " has no attribute '", self.names.text(name), "'"].concat();
        self.error(Exception::AttributeError, &message)
    }

    /// The name in a call such as `getattr`.
    pub(super) fn attribute_name(&mut self, name: Value) -> PyResult<Name> {
        match self.name_of(name) {
            Some(name) if super::fields::is_hidden(name) => Err(self.unsupported("an attribute of that name")),
            Some(name) => Ok(name),
            None => raise!(self, TypeError, "attribute name must be string, not '{}'", self.class_name(name)),
        }
    }
}
