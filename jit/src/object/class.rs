//! Classes and the descriptors that the runtime knows.

use std::rc::Rc;

use crate::heap::{Gc, trace_fields};
use crate::name::Name;
use crate::object::{Namespace, NativeFunction, ShapeId, Variable};
use crate::value::Value;

/// Classes are pinned. Invariant: the bases, and so the method order, never change.
pub struct Class {
    pub name: Name,
    pub qualified_name: Rc<str>,
    /// `None` stands for `type`.
    pub metaclass: Option<Gc<Class>>,
    pub bases: Vec<Gc<Class>>,
    /// The method resolution order, starting with this class.
    pub mro: Vec<Gc<Class>>,
    pub subclasses: Vec<Gc<Class>>,
    pub ancestry: Ancestry,
    /// Binding a name that was unbound here, or unbinding one, invalidates `Assumption::ClassAttribute`.
    pub attributes: Namespace,
    /// The shape of a new instance. Replacing it, for more capacity, invalidates `Assumption::RootShape`.
    pub root_shape: ShapeId,
    /// The root of the shapes of instances whose attributes have moved to a dict.
    pub dictionary_shape: Option<ShapeId>,
    pub storage: Storage,
    /// Makes an exact value of a builtin class from the arguments of a call.
    pub constructor: Option<NativeFunction>,
    /// Defined by the runtime, and so immutable.
    pub is_builtin: bool,
    /// Has abstract methods. Changing this invalidates `Assumption::RootShape`.
    pub is_abstract: bool,
    /// Whether instances take attributes that no `__slots__` names.
    pub has_dict: bool,
}
trace_fields!(Class: metaclass, attributes);

/// What the instances of a class are made of.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Storage {
    /// Fields and nothing else.
    Plain,
    /// Fields, of which the first is an `ExceptionState`.
    Exception,
    /// They are classes.
    Class,
    /// Values of this builtin class, or for a subclass, fields of which the first is such a value.
    Builtin(Gc<Class>),
}

impl Class {
    /// The first bound variable of this name among the classes.
    pub fn lookup_in(classes: &[Gc<Self>], name: Name) -> Option<Gc<Variable>> {
        classes.iter().find_map(|class| class.attributes.find(name).filter(|variable| variable.load().is_some()))
    }

    pub fn lookup(&self, name: Name) -> Option<Gc<Variable>> {
        Self::lookup_in(&self.mro, name)
    }

    /// The class's own attribute, not a base's.
    pub fn own_attribute(&self, name: Name) -> Option<Value> {
        self.attributes.find(name)?.load()
    }

    /// Whether the name is found in a class that a program defined.
    pub fn overrides(&self, name: Name) -> bool {
        self.mro.iter().find(|class| class.own_attribute(name).is_some()).is_some_and(|class| !class.is_builtin)
    }

    #[inline]
    pub fn is_subclass(&self, other: Gc<Self>) -> bool {
        self.ancestry.contains(other.ancestry.id)
    }

    /// Whether `object.__new__` would give an empty instance of the root shape.
    pub fn instantiable_inline(&self) -> bool {
        self.storage == Storage::Plain && !self.is_abstract
    }

    /// Whether an instance may have a field of this name.
    pub fn accepts_attribute(&self, name: Name) -> bool {
        self.has_dict || self.lookup(name).and_then(|variable| variable.load()?.cast::<Member>()).is_some()
    }
}

/// A class's number, and a perfect hash table of the numbers of itself and its ancestors, which makes a subclass test
/// one probe (Ducournau, "Perfect hashing as an almost perfect subtype test", TOPLAS 2008).
pub struct Ancestry {
    pub id: u32,
    /// Its length is a power of two. Unused entries hold zero, the number of `object`, which is everyone's ancestor.
    table: Box<[u32]>,
}

impl Ancestry {
    pub fn new(id: u32, ancestors: impl Iterator<Item = u32>) -> Self {
        let ids: Vec<u32> = ancestors.chain([id]).collect();
        let mut size = ids.len().next_power_of_two();
        loop {
            let mut table = vec![0; size].into_boxed_slice();
            ids.iter().for_each(|&id| table[id as usize & (size - 1)] = id);
            let ancestry = Self { id, table };
            if ids.iter().all(|&id| ancestry.contains(id)) {
                return ancestry;
            }
            size *= 2;
        }
    }

    #[inline]
    fn contains(&self, id: u32) -> bool {
        self.table[id as usize & (self.table.len() - 1)] == id
    }
}

/// Immutable once made; an accessor that is absent is `None`.
pub struct Property {
    pub getter: Value,
    pub setter: Value,
    pub deleter: Value,
    pub doc: Value,
}
trace_fields!(Property: getter, setter, deleter, doc);

pub struct ClassMethod {
    pub function: Value,
}
trace_fields!(ClassMethod: function);

pub struct StaticMethod {
    pub function: Value,
}
trace_fields!(StaticMethod: function);

/// The descriptor of an entry of `__slots__`. The value is an ordinary field of that name.
pub struct Member {
    pub name: Name,
    pub class: Gc<Class>,
}
trace_fields!(Member);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ancestry_holds_exactly_its_ancestors() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let mut ancestors: Vec<u32> = (0..random.usize(..12)).map(|_| random.u32(1..500)).collect();
            ancestors.push(0);
            let ancestry = Ancestry::new(500, ancestors.iter().copied());
            assert!((0..600).all(|id| ancestry.contains(id) == (id == 500 || ancestors.contains(&id))));
        }
    }
}
