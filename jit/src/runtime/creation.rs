//! Making classes: the `class` statement, `type.__new__`, and the C3 method order.

use rustc_hash::FxHashSet;

use super::classes::ClassMaker;
use super::fields::MAX_FIELDS;
use super::raise;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{
    Args, Cell, Class, ClassMethod, Dict, Kind, List, Member, StaticMethod, Storage, Super, Tuple, Variable,
};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const MAX_SLOTS: usize = 10_000;

/// The merge of the bases' orders and the bases themselves (Barrett et al., "A Monotonic Superclass Linearization for
/// Dylan", OOPSLA 1996), or the classes on which it got stuck.
fn linearise(bases: &[Gc<Class>]) -> Result<Vec<Gc<Class>>, Vec<Gc<Class>>> {
    if let [only] = bases {
        return Ok(only.mro.clone());
    }
    let mut lists: Vec<&[Gc<Class>]> = bases.iter().map(|base| &base.mro[..]).chain([bases]).collect();
    let mut order = Vec::new();
    while !lists.is_empty() {
        let heads = || lists.iter().map(|list| list[0]);
        let next = heads().find(|head| lists.iter().all(|list| !list[1..].contains(head))).ok_or_else(|| {
            let mut seen = FxHashSet::default();
            heads().filter(|&head| seen.insert(head)).collect::<Vec<_>>()
        })?;
        order.push(next);
        lists.iter_mut().for_each(|list| *list = list.strip_prefix(&[next]).unwrap_or(list));
        lists.retain(|list| !list.is_empty());
    }
    Ok(order)
}

/// The nearest ancestor that adds `__slots__`, which CPython cannot combine with another's.
fn slotted_ancestor(class: Gc<Class>) -> Option<Gc<Class>> {
    class
        .mro
        .iter()
        .copied()
        .find(|class| class.attributes.bound().any(|(_, value)| value.kind() == Some(Kind::Member)))
}

impl Vm {
    /// The `class` statement.
    pub(super) fn build_class(&mut self, body: Value, name: Value, given: Gc<Tuple>, keywords: Gc<Dict>) -> PyResult {
        let bases = self.resolve_bases(given)?;
        let key = self.string("metaclass");
        let mut metaclass = keywords.remove(self, key)?.unwrap_or(self.classes.type_.into());
        if let Some(class) = metaclass.cast() {
            metaclass = self.most_derived_metaclass(class, bases.tail())?.into();
        }
        let namespace = match self.find_attribute(metaclass, Name::PREPARE)? {
            Some(prepare) => {
                let arguments = Tuple::new(&mut self.heap, &[name, bases.into()]);
                self.call_spread(prepare, arguments.into(), Some(keywords))?
            }
            None => Dict::new(&mut self.heap).into(),
        };
        self.call(body, Args::new(&[namespace]))?;
        let arguments = Tuple::new(&mut self.heap, &[name, bases.into(), namespace]);
        self.call_spread(metaclass, arguments.into(), Some(keywords))
    }

    /// Replaces each base such as `list[int]` by its `__mro_entries__`.
    fn resolve_bases(&mut self, given: Gc<Tuple>) -> PyResult<Gc<Tuple>> {
        let bases = List::new(&mut self.heap, &[]);
        for &base in given.tail() {
            let is_class = base.kind() == Some(Kind::Class);
            match if is_class { None } else { self.call_special(base, Name::MRO_ENTRIES, &[given.into()])? } {
                Some(entries) => {
                    let entries = self.collect(entries)?;
                    bases.extend(self, entries.items());
                }
                None => bases.push(self, base),
            }
        }
        Ok(Tuple::new(&mut self.heap, bases.items()))
    }

    fn most_derived_metaclass(&mut self, mut winner: Gc<Class>, bases: &[Value]) -> PyResult<Gc<Class>> {
        for &base in bases {
            match self.class_of(base) {
                other if winner.is_subclass(other) => {}
                other if other.is_subclass(winner) => winner = other,
                _ => {
                    let rule = "must be a (non-strict) subclass of the metaclasses of all its bases";
                    return raise!(self, TypeError, "metaclass conflict: the metaclass of a derived class {rule}");
                }
            }
        }
        Ok(winner)
    }

    /// What `type.__new__` does. The keywords of `args` go to `__init_subclass__`.
    pub(super) fn create_class(
        &mut self,
        metaclass: Gc<Class>,
        (name, bases, namespace): (&str, Gc<Tuple>, Gc<Dict>),
        args: Args<'_>,
    ) -> PyResult {
        let winner = self.most_derived_metaclass(metaclass, bases.tail())?;
        if winner != metaclass && winner.overrides(Name::NEW) {
            let new = self.get_attribute(winner.into(), Name::NEW)?;
            return self.call_on(new, winner.into(), Args { positional: &args.positional[1..], ..args });
        }
        let bases = self.check_bases(bases.tail())?;
        let storage = self.storage_for(&bases)?;
        let ancestors = linearise(&bases).or_else(|stuck| {
            let names = stuck.iter().map(|class| self.name_text(class.name)).collect::<Vec<_>>().join(", ");
            raise!(self, TypeError, "Cannot create a consistent method resolution order (MRO) for bases {names}")
        })?;
        let name = self.names.intern(name);
        let (heap, shapes, names, count) = (&mut self.heap, &mut self.shapes, &mut self.names, &mut self.classes.count);
        let class = ClassMaker { heap, shapes, names, count }.make(name, &bases, &ancestors, 0);
        let edited = class.edit(&mut self.heap);
        (edited.is_builtin, edited.storage) = (false, storage);
        edited.metaclass = Some(winner).filter(|&winner| winner != self.classes.type_);

        self.fill_class(class, namespace)?;
        self.shapes[class.root_shape].capacity = self.expected_fields(class);
        self.announce_class(class, Args { positional: &[], ..args })?;
        Ok(class.into())
    }

    fn check_bases(&mut self, given: &[Value]) -> PyResult<Vec<Gc<Class>>> {
        let mut bases = Vec::new();
        for &base in given {
            let Some(base) = base.cast::<Class>() else { return raise!(self, TypeError, "bases must be types") };
            let name = self.name_text(base.name);
            if bases.contains(&base) {
                return raise!(self, TypeError, "duplicate base class {name}");
            }
            if base.is_builtin && matches!(&*name, "module" | "super") {
                return Err(self.unsupported(&format!("a subclass of {name}")));
            }
            let is_opaque = base.storage == Storage::Builtin(base) && base.constructor.is_none();
            if base.is_builtin && (is_opaque || matches!(&*name, "bool" | "NoneType" | "range" | "slice" | "method")) {
                return raise!(self, TypeError, "type '{name}' is not an acceptable base type");
            }
            bases.push(base);
        }
        Ok(if bases.is_empty() { vec![self.classes.object] } else { bases })
    }

    fn storage_for(&mut self, bases: &[Gc<Class>]) -> PyResult<Storage> {
        let mut storages = bases.iter().map(|base| base.storage).filter(|&storage| storage != Storage::Plain);
        let storage = storages.next().unwrap_or(Storage::Plain);
        let slotted: Vec<_> =
            bases.iter().filter_map(|&base| slotted_ancestor(base).filter(|_| bases.len() > 1)).collect();
        let is_chain = slotted.iter().all(|a| slotted.iter().all(|&b| a.is_subclass(b) || b.is_subclass(*a)));
        if storages.any(|other| other != storage) || !is_chain {
            return raise!(self, TypeError, "multiple bases have instance lay-out conflict");
        }
        Ok(storage)
    }

    /// Gives a class that nothing has seen yet an attribute, which therefore invalidates nothing.
    pub(super) fn initialise_attribute(&mut self, class: Gc<Class>, name: Name, value: Value) {
        class.edit(&mut self.heap).attributes.variable(&mut self.heap, name).store(self, value);
    }

    fn fill_class(&mut self, class: Gc<Class>, namespace: Gc<Dict>) -> PyResult<()> {
        for (key, mut value) in namespace.items() {
            let name = self.attribute_name(key)?;
            let is_function = value.kind() == Some(Kind::Function);
            match name {
                Name::QUALNAME => {
                    let Some(text) = value.as_str() else {
                        return raise!(self, TypeError, "type __qualname__ must be a str");
                    };
                    class.edit_plain().qualified_name = text.into();
                    continue;
                }
                Name::CLASSCELL => {
                    value.cast::<Cell>().into_iter().for_each(|cell| cell.edit(&mut self.heap).value = class.into());
                    value.cast::<Variable>().into_iter().for_each(|variable| variable.store(self, class.into()));
                    continue;
                }
                Name::NEW if is_function => value = self.heap.alloc(StaticMethod { function: value }).into(),
                Name::INIT_SUBCLASS | Name::CLASS_GETITEM if is_function => {
                    value = self.heap.alloc(ClassMethod { function: value }).into();
                }
                _ => {}
            }
            self.initialise_attribute(class, name, value);
        }
        let module_name = self.name_string(self.runtime.current_module.name);
        let unhashable = class.own_attribute(Name::EQ).map(|_| (Name::HASH, Value::NONE));
        for (name, value) in [(Name::MODULE, module_name), (Name::DOC, Value::NONE)].into_iter().chain(unhashable) {
            if class.own_attribute(name).is_none() {
                self.initialise_attribute(class, name, value);
            }
        }
        match class.own_attribute(Name::SLOTS) {
            Some(slots) => self.add_members(class, slots)?,
            None => class.edit_plain().has_dict = true,
        }
        Ok(())
    }

    fn add_members(&mut self, class: Gc<Class>, slots: Value) -> PyResult<()> {
        let names = if slots.as_str().is_some() { List::new(&mut self.heap, &[slots]) } else { self.collect(slots)? };
        if names.items().len() > MAX_SLOTS {
            return Err(self.unsupported(&format!("a class with more than {MAX_SLOTS} __slots__")));
        }
        for &slot in names.items() {
            let text = self.attribute_name(slot).map(|name| self.name_text(name))?;
            let name = self.names.mangle(&self.name_text(class.name), &text);
            match (name, class.own_attribute(name)) {
                (Name::DICT, _) => class.edit_plain().has_dict = true,
                (Name::WEAKREF, _) => {}
                (_, Some(other)) if other.kind() != Some(Kind::Member) => {
                    return raise!(self, ValueError, "'{text}' in __slots__ conflicts with class variable");
                }
                _ => {
                    let member = self.heap.alloc(Member { name, class });
                    self.initialise_attribute(class, name, member.into());
                }
            }
        }
        Ok(())
    }

    /// The number of attributes that the class and its bases declare or assign on `self`.
    fn expected_fields(&mut self, class: Gc<Class>) -> u16 {
        let mut names = FxHashSet::default();
        for ancestor in class.mro.iter().filter(|ancestor| !ancestor.is_builtin) {
            names.extend(ancestor.attributes.bound().filter_map(|(_, value)| Some(value.cast::<Member>()?.name)));
            let assigned = ancestor.own_attribute(Name::STATIC_ATTRIBUTES).and_then(Value::cast::<Tuple>);
            let assigned = assigned.filter(|_| class.has_dict).map_or(&[][..], Gc::tail);
            names.extend(assigned.iter().filter_map(|name| self.names.find(name.as_str()?)));
        }
        names.len().min(MAX_FIELDS.into()) as u16 + u16::from(class.storage != Storage::Plain)
    }

    /// Calls `__set_name__` on the attributes, and `__init_subclass__` on the bases.
    fn announce_class(&mut self, class: Gc<Class>, keywords: Args<'_>) -> PyResult<()> {
        let names: Vec<Name> = class.attributes.bound().map(|(name, _)| name).collect();
        for name in names {
            if let Some(value) =
                class.own_attribute(name).filter(|value| matches!(value.kind(), Some(Kind::Instance | Kind::Class)))
            {
                let key = self.name_string(name);
                self.call_special(value, Name::SET_NAME, &[class.into(), key])?;
            }
        }
        let bases = self.heap.alloc(Super { class, receiver: class.into() });
        let hook = self.get_attribute(bases.into(), Name::INIT_SUBCLASS)?;
        self.call(hook, keywords).map(drop)
    }
}
