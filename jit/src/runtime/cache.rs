//! What a name means on objects of a shape, remembered in a direct-mapped table.
//!
//! An entry holds a class's variable, not its value, so it goes stale only when some class gains or loses that name.

use rustc_hash::FxHashSet;

use crate::compiler::Assumption;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Class, Field, ShapeId, Variable};
use crate::value::Value;
use crate::vm::Vm;

const ENTRIES: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    shape: ShapeId,
    name: Name,
    variable: Option<Gc<Variable>>,
    pub field: Option<Field>,
    /// Whether a Python class overrides `__getattribute__`.
    pub intercepts_get: bool,
    /// Whether a Python class overrides `__setattr__`.
    pub intercepts_set: bool,
}

impl Entry {
    const VACANT: Self = Self {
        shape: ShapeId(u32::MAX),
        name: Name(0),
        variable: None,
        field: None,
        intercepts_get: false,
        intercepts_set: false,
    };

    #[inline]
    pub fn class_attribute(&self) -> Option<Value> {
        self.variable?.load()
    }
}

pub(super) struct Cache {
    entries: Box<[Entry]>,
    /// The names that may be in some entry.
    names: FxHashSet<Name>,
}

impl Default for Cache {
    fn default() -> Self {
        Self { entries: vec![Entry::VACANT; ENTRIES].into(), names: FxHashSet::default() }
    }
}

impl Vm {
    #[inline]
    pub(super) fn cached(&mut self, shape: ShapeId, name: Name) -> Entry {
        let index = shape.0.wrapping_mul(0x9e37).wrapping_add(name.0) as usize % ENTRIES;
        let entry = self.runtime.cache.entries[index];
        if entry.shape == shape && entry.name == name { entry } else { self.fill_cache(index, shape, name) }
    }

    #[cold]
    fn fill_cache(&mut self, index: usize, shape: ShapeId, name: Name) -> Entry {
        let class = self.shapes[shape].class.unwrap_or(self.classes.object);
        let entry = Entry {
            shape,
            name,
            variable: class.lookup(name),
            field: self.shapes.find(shape, name),
            intercepts_get: class.overrides(Name::GETATTRIBUTE),
            intercepts_set: class.overrides(Name::SETATTR),
        };
        self.runtime.cache.entries[index] = entry;
        self.runtime.cache.names.insert(name);
        entry
    }

    /// The attribute of a class or its bases, unbound.
    #[inline]
    pub fn lookup(&mut self, class: Gc<Class>, name: Name) -> Option<Value> {
        self.cached(class.root_shape, name).class_attribute()
    }

    /// Binds a class's own attribute, or unbinds it with [`Value::UNDEFINED`].
    pub(super) fn store_class_attribute(&mut self, class: Gc<Class>, name: Name, value: Value) {
        let variable = class.edit(&mut self.heap).attributes.variable(&mut self.heap, name);
        let comes_or_goes = variable.load().is_some() == value.is_undefined();
        variable.store(self, value);
        if !comes_or_goes {
            return;
        }
        let cache = &mut self.runtime.cache;
        if matches!(name, Name::GETATTRIBUTE | Name::SETATTR) && !class.is_builtin {
            cache.entries.fill(Entry::VACANT);
        } else if cache.names.remove(&name) {
            cache.entries.iter_mut().filter(|entry| entry.name == name).for_each(|entry| *entry = Entry::VACANT);
        }
        self.invalidate(Assumption::ClassAttribute(name));
    }
}
