//! What a name means on objects of a shape, remembered in a direct-mapped table.
//!
//! An entry holds a class's variable, not its value, so it goes stale only when some class gains or loses that name.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::compiler::Assumption;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Class, Field, Instance, ShapeId, Variable};
use crate::value::Value;
use crate::vm::Vm;

/// The table starts small, so that a short program pays little, and grows as entries push each other out.
const FIRST_ENTRIES: usize = 512;
const MOST_ENTRIES: usize = 32 << 10;
const GUESSES: usize = 256;
const MOST_PLACES: usize = 8;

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
    evictions: usize,
    /// The entries that may hold each name. With [`MOST_PLACES`] of them, any other may too.
    places: FxHashMap<Name, SmallVec<u16, MOST_PLACES>>,
    /// Attributes that a class's builtin ancestors lack in CPython too.
    pub absent: FxHashSet<(Gc<Class>, Name)>,
    /// By a string's address, a guess at the name that it is the constant for.
    guesses: [Name; GUESSES],
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            entries: vec![Entry::VACANT; FIRST_ENTRIES].into(),
            evictions: 0,
            places: FxHashMap::default(),
            absent: FxHashSet::default(),
            guesses: [Name(0); GUESSES],
        }
    }
}

impl Cache {
    #[inline(always)]
    fn index(&self, shape: ShapeId, name: Name) -> usize {
        shape.0.wrapping_mul(0x9e37).wrapping_add(name.0) as usize & (self.entries.len() - 1)
    }
}

impl Vm {
    #[inline(always)]
    pub(super) fn cached(&mut self, shape: ShapeId, name: Name) -> Entry {
        let index = self.runtime.cache.index(shape, name);
        let entry = &self.runtime.cache.entries[index];
        let index = if entry.shape == shape && entry.name == name { index } else { self.fill_cache(shape, name) };
        self.runtime.cache.entries[index]
    }

    /// An instance's attribute, if the cache knows it to be a field that nothing overrides.
    #[inline(always)]
    pub fn cached_field(&self, object: Value, name: Name) -> Option<Value> {
        let (cache, instance) = (&self.runtime.cache, object.cast::<Instance>()?);
        let entry = cache.entries.get(cache.index(instance.shape(), name))?;
        let is_plain = entry.variable.is_none() && !entry.intercepts_get;
        let field = entry.field.filter(|_| entry.shape == instance.shape() && entry.name == name && is_plain)?;
        Some(instance.field(field.index))
    }

    #[cold]
    fn fill_cache(&mut self, shape: ShapeId, name: Name) -> usize {
        let class = self.shapes[shape].class.unwrap_or(self.classes.object);
        let entry = Entry {
            shape,
            name,
            variable: class.lookup(name),
            field: self.shapes.find(shape, name),
            intercepts_get: class.overrides(Name::GETATTRIBUTE),
            intercepts_set: class.overrides(Name::SETATTR),
        };
        let cache = &mut self.runtime.cache;
        if cache.evictions > cache.entries.len() && cache.entries.len() < MOST_ENTRIES {
            (cache.entries, cache.evictions) = (vec![Entry::VACANT; cache.entries.len() * 4].into(), 0);
        }
        let index = cache.index(shape, name);
        cache.evictions += usize::from(cache.entries[index].shape != Entry::VACANT.shape);
        cache.entries[index] = entry;
        let places = cache.places.entry(name).or_default();
        places.extend((places.len() < MOST_PLACES).then_some(index as u16));
        index
    }

    /// The name that a `str` spells. A string constant needs no hashing.
    #[inline]
    pub(super) fn name_of(&mut self, string: Value) -> Option<Name> {
        let index = (string.bits() >> 4) as usize % GUESSES;
        let guess = self.runtime.cache.guesses[index];
        if self.runtime.strings.get(guess.0 as usize) != Some(&string) {
            self.runtime.cache.guesses[index] = self.names.intern(self.payload(string).as_str()?);
        }
        Some(self.runtime.cache.guesses[index])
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
        } else if let Some(places) = cache.places.remove(&name) {
            if places.len() < MOST_PLACES {
                places.into_iter().for_each(|index| cache.entries[usize::from(index)] = Entry::VACANT);
            } else {
                cache.entries.iter_mut().filter(|entry| entry.name == name).for_each(|entry| *entry = Entry::VACANT);
            }
        }
        self.invalidate(Assumption::ClassAttribute(name));
    }
}
