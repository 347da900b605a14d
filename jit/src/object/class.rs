//! Classes and the descriptors that the runtime knows.

use crate::heap::{Gc, trace_fields};
use crate::name::Name;
use crate::object::{Namespace, ShapeId, Variable};
use crate::value::Value;

/// Invariant: the bases, and so the method order, never change.
pub struct Class {
    pub name: Name,
    /// `None` stands for `type`.
    pub metaclass: Option<Gc<Class>>,
    /// The method resolution order, starting with this class.
    pub mro: Vec<Gc<Class>>,
    /// Binding a name that was unbound here, or unbinding one, invalidates `Assumption::ClassAttribute`.
    pub attributes: Namespace,
    /// The shape of a new instance. Replacing it, for more capacity, invalidates `Assumption::RootShape`.
    pub root_shape: ShapeId,
}
trace_fields!(Class: metaclass, mro, attributes);

impl Class {
    /// The first bound variable of this name among the classes.
    pub fn lookup_in(classes: &[Gc<Self>], name: Name) -> Option<Gc<Variable>> {
        classes.iter().find_map(|class| class.attributes.find(name).filter(|variable| variable.load().is_some()))
    }

    pub fn lookup(&self, name: Name) -> Option<Gc<Variable>> {
        Self::lookup_in(&self.mro, name)
    }
}

/// Immutable once made; an accessor that is absent is `None`.
pub struct Property {
    pub getter: Value,
    pub setter: Value,
    pub deleter: Value,
}
trace_fields!(Property: getter, setter, deleter);

pub struct ClassMethod {
    pub function: Value,
}
trace_fields!(ClassMethod: function);

pub struct StaticMethod {
    pub function: Value,
}
trace_fields!(StaticMethod: function);
