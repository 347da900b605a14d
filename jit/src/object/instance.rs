//! Instances of Python classes, exceptions included: a header and slots, described by a shape.
//!
//! An instance of a subclass of a builtin such as `list` or `int` is an ordinary instance whose first field,
//! [`Name::PAYLOAD`], holds the builtin value. Names in angle brackets are hidden from Python.

use crate::heap::{Gc, Tailed, trace_fields};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Field, ShapeId, Tuple};
use crate::value::Value;
use crate::vm::Vm;

/// The tail holds as many fields as the shape's capacity, then a tuple with the rest if there are more.
pub struct Instance;
trace_fields!(Instance);

impl Tailed for Instance {
    type Item = Value;

    #[inline]
    fn tail_len(&self, slots: u16) -> usize {
        slots.into()
    }
}

impl Instance {
    /// An instance with no fields yet.
    #[inline]
    pub fn new(vm: &mut Vm, root: ShapeId) -> Gc<Self> {
        vm.heap.alloc_slots(Self, root, vm.shapes[root].capacity + 1, Value::int(0))
    }
}

impl Gc<Instance> {
    #[inline]
    fn capacity(self) -> usize {
        usize::from(self.header().slots) - 1
    }

    #[inline]
    fn overflow(self) -> Option<Gc<Tuple>> {
        self.tail()[self.capacity()].cast()
    }

    /// The value of a field of this object's shape.
    #[inline]
    pub fn field(self, index: u16) -> Value {
        match usize::from(index).checked_sub(self.capacity()) {
            None => self.tail()[usize::from(index)],
            Some(beyond) => self.overflow().map_or(Value::UNDEFINED, |overflow| overflow.tail()[beyond]),
        }
    }

    /// Overwrites a field of this object's shape.
    #[inline]
    pub fn set_field(self, vm: &mut Vm, field: Field, value: Value) {
        vm.widen_field(field, Type::of(value));
        match usize::from(field.index).checked_sub(self.capacity()) {
            None => self.edit_tail(&mut vm.heap)[usize::from(field.index)] = value,
            Some(beyond) => self.overflow_with_room(vm, beyond).edit_tail(&mut vm.heap)[beyond] = value,
        }
    }

    /// Adds a field that this object's shape lacks.
    pub fn add_field(self, vm: &mut Vm, name: Name, value: Value) {
        let field = vm.shapes.extend(self.shape(), name);
        self.append_field(vm, field, value);
    }

    /// Adds a field that `Shapes::extend` gave for this object's shape.
    #[inline]
    pub fn append_field(self, vm: &mut Vm, field: Field, value: Value) {
        vm.reshape(self, field.owner);
        self.set_field(vm, field, value);
    }

    fn overflow_with_room(self, vm: &mut Vm, index: usize) -> Gc<Tuple> {
        let old = self.overflow();
        if let Some(roomy) = old.filter(|old| index < old.tail().len()) {
            return roomy;
        }
        let old = old.map_or(&[][..], Gc::tail);
        let new = Tuple::filled(&mut vm.heap, index * 2 + 2, Value::int(0));
        new.edit_tail(&mut vm.heap)[..old.len()].copy_from_slice(old);
        self.edit_tail(&mut vm.heap)[self.capacity()] = new.into();
        new
    }
}
