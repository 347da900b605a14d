//! Attributes: looked up at compile time, from an object's shape and its class's unchanging variables.

use super::{Step, Stop, Translator, of_kind};
use crate::compiler::context::Id;
use crate::compiler::invalidate::Assumption;
use crate::heap::Gc;
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{
    Builtin, Class, ClassMethod, Field, Kind, Member, Module, Property, ShapeId, StaticMethod, Storage, Variable,
};
use crate::value::Value;

/// What a class's attribute does when it is reached through an instance or the class.
#[derive(Clone, Copy)]
enum Descriptor {
    Absent,
    /// No descriptor: it is the result.
    Plain(Gc<Variable>),
    Method(Value),
    ClassMethod(Value),
    StaticMethod(Value),
    Property(Gc<Property>),
    /// An entry of `__slots__`.
    Member,
}

impl Translator<'_> {
    fn find_variable(&mut self, classes: &[Gc<Class>], name: Name) -> Step<Option<Gc<Variable>>> {
        if !classes.iter().all(|class| class.is_builtin) {
            if self.vm.compiler.is_restless(name) {
                return Err(Stop::Generic);
            }
            self.assume(Assumption::ClassAttribute(name));
        }
        Ok(Class::lookup_in(classes, name))
    }

    fn unchanging(&mut self, variable: Gc<Variable>) -> Step<Value> {
        self.assume(Assumption::Variable(variable));
        variable.load().filter(|_| variable.varying_type().is_none()).ok_or(Stop::Generic)
    }

    /// The class's attribute, which from here on is assumed not to change.
    pub(super) fn class_attribute(&mut self, class: Gc<Class>, name: Name) -> Step<Option<Value>> {
        match self.find_variable(&class.mro, name)? {
            Some(variable) if class.is_builtin => Ok(variable.load()),
            variable => variable.map(|variable| self.unchanging(variable)).transpose(),
        }
    }

    /// A special method that is written in Python; `None` if the class has only that of a builtin base, or none.
    pub(super) fn python_method(&mut self, class: Gc<Class>, name: Name) -> Step<Option<Id>> {
        let Some(method) = self.class_attribute(class, name)? else { return Ok(None) };
        let first_builtin = class.mro.iter().position(|class| class.is_builtin).unwrap_or(0);
        match method.kind() {
            Some(Kind::Function) => Ok(Some(self.constant(method))),
            _ if Class::lookup_in(&class.mro[first_builtin..], name).and_then(|variable| variable.load())
                == Some(method) =>
            {
                Ok(None)
            }
            _ => Err(Stop::Generic),
        }
    }

    /// The same for an object, if that is an instance.
    pub(super) fn instance_method(&mut self, object: Id, name: Name) -> Step<Option<Id>> {
        if self.peek(object)?.shape().kind() != Some(Kind::Instance) {
            return Ok(None);
        }
        let ty = self.classify(object)?;
        self.python_method(self.class_of(ty)?, name)
    }

    pub(super) fn inherits_from_object(&mut self, class: Gc<Class>, name: Name) -> Step<bool> {
        Ok(self.class_attribute(class, name)?
            == self.vm.classes.object.lookup(name).and_then(|variable| variable.load()))
    }

    fn descriptor(&mut self, classes: &[Gc<Class>], name: Name) -> Step<Descriptor> {
        let Some(variable) = self.find_variable(classes, name)? else { return Ok(Descriptor::Absent) };
        if let Some(held) = variable.varying_type() {
            self.assume(Assumption::Variable(variable));
            let held = self.trust(held);
            let is_data = match held.shape().kind() {
                Some(Kind::Instance) => self.has_no_descriptors(self.class_of(held.meet(Type::OBJECT))?)?,
                kind => {
                    !held.may_be_object() || matches!(kind, Some(Kind::List | Kind::Tuple | Kind::Dict | Kind::Str))
                }
            };
            return if is_data { Ok(Descriptor::Plain(variable)) } else { Err(Stop::Generic) };
        }
        let value = self.unchanging(variable)?;
        let wrapped = |function: Option<Value>| {
            function
                .filter(|function| matches!(function.kind(), Some(Kind::Function | Kind::Builtin)))
                .ok_or(Stop::Generic)
        };
        Ok(match value.kind() {
            Some(Kind::Function) => Descriptor::Method(value),
            Some(Kind::Builtin) if value.cast::<Builtin>().is_some_and(|builtin| builtin.is_method) => {
                Descriptor::Method(value)
            }
            Some(Kind::ClassMethod) => {
                Descriptor::ClassMethod(wrapped(value.cast::<ClassMethod>().map(|method| method.function))?)
            }
            Some(Kind::StaticMethod) => {
                Descriptor::StaticMethod(wrapped(value.cast::<StaticMethod>().map(|method| method.function))?)
            }
            Some(Kind::Property) => Descriptor::Property(value.cast().ok_or(Stop::Generic)?),
            Some(Kind::Member) if value.cast::<Member>().is_some_and(|member| member.name == name) => {
                Descriptor::Member
            }
            Some(Kind::Member) => return Err(Stop::Generic),
            Some(Kind::Instance | Kind::Class) if !self.has_no_descriptors(self.vm.class_of(value))? => {
                return Err(Stop::Generic);
            }
            _ => Descriptor::Plain(variable),
        })
    }

    /// Whether the class's instances are no descriptors.
    fn has_no_descriptors(&mut self, class: Gc<Class>) -> Step<bool> {
        [Name::GET, Name::SET, Name::DELETE]
            .into_iter()
            .try_fold(true, |none, name| Ok(none && self.class_attribute(class, name)?.is_none()))
    }

    /// The value of a class's attribute, reached through an instance or else through the class.
    fn bind_descriptor(&mut self, descriptor: Descriptor, instance: Option<Id>, class: Gc<Class>) -> Step<Id> {
        match (descriptor, instance) {
            (Descriptor::Plain(variable), _) => self.load_variable(variable),
            (Descriptor::StaticMethod(function), _) | (Descriptor::Method(function), None) => {
                Ok(self.constant(function))
            }
            (Descriptor::Method(function), Some(receiver)) => {
                let function = self.constant(function);
                self.record(Kind::BoundMethod, &[function, receiver])
            }
            (Descriptor::ClassMethod(function), _) => {
                let words = [self.constant(function), self.constant(class.into())];
                self.record(Kind::BoundMethod, &words)
            }
            (Descriptor::Property(property), Some(receiver)) if property.getter.kind() == Some(Kind::Function) => {
                let getter = self.constant(property.getter);
                self.call_method(getter, &[receiver])
            }
            (Descriptor::Property(property), Some(receiver)) if property.getter.kind() == Some(Kind::Builtin) => {
                let getter = self.constant(property.getter);
                self.call(getter, &[receiver], &[])
            }
            _ => Err(Stop::Generic),
        }
    }

    pub(super) fn get_attribute(&mut self, object: Id, name: Name) -> Step<Id> {
        let ty = self.classify(object)?;
        match self.kind(object) {
            Some(Kind::Module) => {
                let module = self.pin(object)?.cast::<Module>().ok_or(Stop::Generic)?;
                self.load_variable(module.globals.find(name).ok_or(Stop::Generic)?)
            }
            Some(Kind::Class) => {
                let class = self.pin(object)?.cast::<Class>().ok_or(Stop::Generic)?;
                self.get_from_class(class, name)
            }
            Some(Kind::Super) => self.get_from_super(object, name),
            Some(Kind::Instance) => self.get_from_instance(object, ty, name),
            // These have attributes of their own.
            Some(Kind::Function | Kind::BoundMethod) => Err(Stop::Generic),
            _ => {
                let class = self.class_of(ty)?;
                let descriptor = self.descriptor(&class.mro, name)?;
                self.bind_descriptor(descriptor, Some(object), class)
            }
        }
    }

    fn get_from_class(&mut self, class: Gc<Class>, name: Name) -> Step<Id> {
        let metaclass = self.vm.class_of(class.into());
        let overridden = matches!(self.descriptor(&metaclass.mro, name)?, Descriptor::Property(_) | Descriptor::Member);
        if overridden || self.python_method(metaclass, Name::GETATTRIBUTE)?.is_some() {
            return Err(Stop::Generic);
        }
        let descriptor = self.descriptor(&class.mro, name)?;
        self.bind_descriptor(descriptor, None, class)
    }

    fn get_from_super(&mut self, object: Id, name: Name) -> Step<Id> {
        let &[after, receiver] = self.cx[object].words() else { return Err(Stop::Generic) };
        let ty = self.classify(receiver)?;
        let class = self.class_of(ty)?;
        let position =
            class.mro.iter().position(|&other| Some(other.into()) == self.cx[after].constant()).ok_or(Stop::Generic)?;
        let descriptor = self.descriptor(&class.mro[position + 1..], name)?;
        self.bind_descriptor(descriptor, Some(receiver), class)
    }

    /// An instance's class, if its attributes are in fields and it leaves this hook to `object`.
    fn ordinary_class(&mut self, ty: Type, hook: Name) -> Step<Gc<Class>> {
        let class = self.class_of(ty)?;
        let is_ordinary = !self.vm.shapes[ty.shape()].dictionary && self.inherits_from_object(class, hook)?;
        if is_ordinary { Ok(class) } else { Err(Stop::Generic) }
    }

    fn get_from_instance(&mut self, object: Id, ty: Type, name: Name) -> Step<Id> {
        let class = self.ordinary_class(ty, Name::GETATTRIBUTE)?;
        if name == Name::CLASS && self.inherits_from_object(class, name)? {
            return Ok(self.constant(class.into()));
        }
        let found = (self.descriptor(&class.mro, name)?, self.vm.shapes.find(ty.shape(), name));
        match found {
            (Descriptor::Absent, None) if class.storage == Storage::Plain => {
                let hook = self.python_method(class, Name::GETATTR)?.ok_or(Stop::Generic)?;
                let text = self.vm.name_string(name);
                let text = self.constant(text);
                self.call_method(hook, &[object, text])
            }
            // An `AttributeError` from the getter would go on to the hook.
            (Descriptor::Property(_), _) if self.class_attribute(class, Name::GETATTR)?.is_some() => Err(Stop::Generic),
            (descriptor @ Descriptor::Property(_), _) | (descriptor, None) => {
                self.bind_descriptor(descriptor, Some(object), class)
            }
            (_, Some(field)) => Ok(self.load_field(object, field)),
        }
    }

    /// The name that constant text spells, and whether an instance has that attribute, if no code decides that.
    pub(super) fn probe_attribute(&mut self, object: Id, text: Id) -> Step<(Name, bool)> {
        // CPython has special attributes that we lack, and the runtime refuses those.
        let text = self.text_constant(text).filter(|text| !text.starts_with("__")).ok_or(Stop::Generic)?;
        if self.peek(object)?.shape().kind() != Some(Kind::Instance) {
            return Err(Stop::Generic);
        }
        let (name, ty) = (self.vm.names.intern(text), self.classify(object)?);
        let class = self.ordinary_class(ty, Name::GETATTRIBUTE)?;
        let is_plain = class.mro.iter().all(|&base| !base.is_builtin || base == self.vm.classes.object);
        match (self.descriptor(&class.mro, name)?, self.vm.shapes.find(ty.shape(), name)) {
            (Descriptor::Property(_), _) | (Descriptor::Member, None) => Err(Stop::Generic),
            (Descriptor::Absent, None) if !is_plain || self.class_attribute(class, Name::GETATTR)?.is_some() => {
                Err(Stop::Generic)
            }
            (Descriptor::Absent, None) => Ok((name, false)),
            _ => Ok((name, true)),
        }
    }

    /// The object and word that hold a field: the instance itself, or its overflow tuple.
    fn locate(&mut self, object: Id, field: Field) -> (Id, usize) {
        let capacity = usize::from(self.vm.shapes[field.owner].capacity);
        match usize::from(field.index).checked_sub(capacity) {
            None => (object, field.index.into()),
            Some(beyond) => (self.word(object, capacity, of_kind(Kind::Tuple)), beyond + 1),
        }
    }

    fn load_field(&mut self, object: Id, field: Field) -> Id {
        let (holder, index) = self.locate(object, field);
        if self.cx[holder].is_virtual() {
            return self.word(holder, index, Type::DEFINED);
        }
        let held = self.vm.shapes[field.owner].field_type;
        if !Type::DEFINED.is(held) {
            self.assume(Assumption::FieldType(field.owner));
        }
        let ty = self.trust(held);
        self.word(holder, index, ty)
    }

    /// The builtin value inside an instance of a subclass of `list`, `tuple` or `dict` that does not override this method.
    pub(super) fn payload(&mut self, object: Id, method: Option<Name>) -> Step<Id> {
        let ty = self.cx[object].ty;
        let shapes = &self.vm.shapes;
        let field =
            shapes.find(ty.shape(), Name::PAYLOAD).filter(|_| !shapes[ty.shape()].dictionary).ok_or(Stop::Generic)?;
        if let Some(name) = method
            && self.python_method(self.class_of(ty)?, name)?.is_some()
        {
            return Err(Stop::Generic);
        }
        let payload = self.load_field(object, field);
        match self.classify(payload)?.shape().kind() {
            Some(Kind::List | Kind::Tuple | Kind::Dict) => Ok(payload),
            _ => Err(Stop::Generic),
        }
    }

    pub(super) fn set_attribute(&mut self, object: Id, name: Name, value: Id) -> Step<Id> {
        let ty = self.classify(object)?;
        match self.kind(object) {
            Some(Kind::Instance) => {}
            Some(Kind::Module) => {
                let module = self.pin(object)?.cast::<Module>().ok_or(Stop::Generic)?;
                return self.store_variable(module.globals.find(name).ok_or(Stop::Generic)?, value);
            }
            _ => return Err(Stop::Generic),
        }
        let class = self.ordinary_class(ty, Name::SETATTR)?;
        match self.descriptor(&class.mro, name)? {
            Descriptor::Property(property) if property.setter.kind() == Some(Kind::Function) => {
                let setter = self.constant(property.setter);
                return self.call_method(setter, &[object, value]);
            }
            Descriptor::Property(_) => return Err(Stop::Generic),
            _ if class.is_builtin || !class.accepts_attribute(name) => return Err(Stop::Generic),
            _ => {}
        }
        self.store_field(object, ty.shape(), name, value)?;
        Ok(self.none())
    }

    fn store_field(&mut self, object: Id, shape: ShapeId, name: Name, value: Id) -> Step {
        let existing = self.vm.shapes.find(shape, name);
        if existing.is_none() && self.vm.shapes[shape].len >= self.vm.shapes[shape].capacity {
            return Err(Stop::Generic);
        }
        let field = existing.unwrap_or_else(|| self.vm.shapes.extend(shape, name));
        let held = self.vm.shapes[field.owner].field_type;
        self.classify_for(value, held)?;
        let value = self.prepare_store(object, value, held)?;
        if self.cx[object].is_virtual() {
            self.set_word(object, field.index.into(), value);
            self.cx[object].ty = Type::object(if existing.is_some() { shape } else { field.owner });
            return Ok(());
        }
        if existing.is_none() {
            self.vm.destabilise(shape);
        }
        self.vm.widen_field(field, self.cx[value].ty);
        self.check_alive()?;
        let (holder, index) = self.locate(object, field);
        self.set_word(holder, index, value);
        if existing.is_none() {
            self.change_shape(object, field.owner);
        }
        Ok(())
    }
}
