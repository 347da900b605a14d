//! An instance's own attributes: in fields, or in a dict once the program has asked for `__dict__`.
//!
//! In a dictionary-mode shape the only fields are the hidden ones, the `__slots__`, and the dict itself.

use crate::compiler::Assumption;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Class, Dict, Function, Instance, Kind, ShapeId};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// An instance with more attributes keeps them in a dict.
pub(super) const MAX_FIELDS: u16 = 500;

pub(super) fn is_hidden(name: Name) -> bool {
    matches!(name, Name::PAYLOAD | Name::EXCEPTION_STATE | Name::ATTRIBUTE_DICT)
}

impl Vm {
    /// A new instance of a class whose first field is hidden.
    pub(super) fn instance_holding(&mut self, class: Gc<Class>, field: Name, value: Value) -> Value {
        let instance = Instance::new(self, class.root_shape);
        instance.add_field(self, field, value);
        instance.into()
    }

    fn attribute_dict(&mut self, instance: Gc<Instance>) -> Option<Gc<Dict>> {
        let shape = Some(instance.shape()).filter(|&shape| self.shapes[shape].dictionary)?;
        instance.field(self.cached(shape, Name::ATTRIBUTE_DICT).field?.index).cast()
    }

    pub(super) fn instance_attribute(&mut self, instance: Gc<Instance>, name: Name) -> PyResult<Option<Value>> {
        let Some(dict) = self.attribute_dict(instance) else {
            return Ok(self.cached(instance.shape(), name).field.map(|field| instance.field(field.index)));
        };
        let key = self.name_string(name);
        dict.lookup(self, key)
    }

    /// Sets or deletes an attribute, and says whether it was there.
    pub(super) fn change_instance_attribute(
        &mut self,
        instance: Gc<Instance>,
        name: Name,
        value: Option<Value>,
    ) -> PyResult<bool> {
        let shape = &self.shapes[instance.shape()];
        if !shape.dictionary && shape.len < MAX_FIELDS {
            return Ok(self.change_field(instance, name, value));
        }
        let dict = self.instance_dict(instance)?;
        self.change_entry(dict, name, value)
    }

    /// Sets or deletes an entry. After a deletion, it says whether it was there.
    pub(super) fn change_entry(&mut self, dict: Gc<Dict>, name: Name, value: Option<Value>) -> PyResult<bool> {
        let key = self.name_string(name);
        match value {
            Some(value) => dict.insert(self, key, value).map(|()| true),
            None => Ok(dict.remove(self, key)?.is_some()),
        }
    }

    /// Sets or deletes a field, and says whether it was there.
    pub(super) fn change_field(&mut self, instance: Gc<Instance>, name: Name, value: Option<Value>) -> bool {
        let field = self.cached(instance.shape(), name).field;
        match (field, value) {
            (Some(field), Some(value)) => instance.set_field(self, field, value),
            (None, Some(value)) => {
                instance.add_field(self, name, value);
                self.make_room_in_later_instances(instance.shape());
            }
            (Some(_), None) => {
                let mut fields = self.fields_of(instance);
                fields.retain(|&(other, _)| other != name);
                let first =
                    self.shapes.fields(instance.shape()).last().and_then(|(_, field)| self.shapes[field.owner].step);
                self.refill(instance, first.map_or(instance.shape(), |(root, _)| root), &fields);
            }
            (None, None) => {}
        }
        field.is_some()
    }

    fn make_room_in_later_instances(&mut self, shape: ShapeId) {
        let (len, class) = (self.shapes[shape].len, self.shapes[shape].class);
        if let Some(class) = class.filter(|class| len > self.shapes[class.root_shape].capacity && !class.is_builtin) {
            class.edit_plain().root_shape = self.shapes.add_root(Some(class), len.saturating_add(len / 2 + 1));
            self.invalidate(Assumption::RootShape(class));
        }
    }

    /// In the order added. The values are safe from the collector only while the instance holds them too.
    pub(super) fn fields_of(&self, instance: Gc<Instance>) -> Vec<(Name, Value)> {
        let mut fields: Vec<_> =
            self.shapes.fields(instance.shape()).map(|(name, field)| (name, instance.field(field.index))).collect();
        fields.reverse();
        fields
    }

    fn refill(&mut self, instance: Gc<Instance>, root: ShapeId, fields: &[(Name, Value)]) {
        self.reshape(instance, root);
        fields.iter().for_each(|&(name, value)| instance.add_field(self, name, value));
    }

    /// The instance's `__dict__`, to which its attributes move for good.
    pub(super) fn instance_dict(&mut self, instance: Gc<Instance>) -> PyResult<Gc<Dict>> {
        if let Some(dict) = self.attribute_dict(instance) {
            return Ok(dict);
        }
        let (class, dict, mut kept) = (self.class_of(instance.into()), Dict::new(&mut self.heap), Vec::new());
        for (name, value) in self.fields_of(instance) {
            if is_hidden(name) || self.lookup(class, name).and_then(Value::kind) == Some(Kind::Member) {
                kept.push((name, value));
            } else {
                self.change_entry(dict, name, Some(value))?;
            }
        }
        kept.push((Name::ATTRIBUTE_DICT, dict.into()));
        let root = self.dictionary_shape(class);
        self.refill(instance, root, &kept);
        Ok(dict)
    }

    fn dictionary_shape(&mut self, class: Gc<Class>) -> ShapeId {
        let root = *class.edit_plain().dictionary_shape.get_or_insert_with(|| self.shapes.add_root(Some(class), 0));
        self.shapes[root].dictionary = true;
        root
    }

    /// Assignment to `__class__`. Compiled code takes an object's capacity from its shape, so that must stay.
    pub(super) fn change_class(&mut self, instance: Gc<Instance>, class: Gc<Class>) {
        let (fields, shape) = (self.fields_of(instance), &self.shapes[instance.shape()]);
        let root = match (shape.dictionary, shape.capacity) {
            (true, _) => self.dictionary_shape(class),
            (false, capacity) => *self
                .runtime
                .adopted_roots
                .entry((class, capacity))
                .or_insert_with(|| self.shapes.add_root(Some(class), capacity)),
        };
        self.refill(instance, root, &fields);
    }

    pub(super) fn function_attributes(&mut self, function: Gc<Function>) -> Gc<Dict> {
        function.attributes.cast().unwrap_or_else(|| {
            let attributes = Dict::new(&mut self.heap);
            function.edit(&mut self.heap).attributes = attributes.into();
            attributes
        })
    }
}
