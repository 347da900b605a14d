//! Lists, whose shape says what kind of element they hold.

use crate::heap::{Gc, GcVec, Heap, Trace, Tracer};
use crate::lattice::Type;
use crate::object::ShapeId;
use crate::value::Value;
use crate::vm::Vm;

/// Invariant: every item is of the type that the list's shape names. The shape only ever widens.
#[repr(C)]
pub struct List {
    items: GcVec<Value>,
}

impl Trace for List {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.items.trace_storage(tracer);
    }
}

impl ShapeId {
    /// The type of the elements of a list of this shape.
    pub fn element_type(self) -> Type {
        match self {
            Self::EMPTY_LIST => Type::EMPTY,
            Self::INT_LIST => Type::INT,
            Self::FLOAT_LIST => Type::FLOAT,
            _ => Type::DEFINED,
        }
    }

    /// The shape of a list of this shape once it also holds elements of a type.
    #[inline]
    pub fn holding(self, elements: Type) -> Self {
        match (self, elements) {
            (_, Type::EMPTY) => self,
            (Self::EMPTY_LIST | Self::INT_LIST, Type::INT) => Self::INT_LIST,
            (Self::EMPTY_LIST | Self::FLOAT_LIST, Type::FLOAT) => Self::FLOAT_LIST,
            _ => Self::MIXED_LIST,
        }
    }
}

/// The narrowest element type that lists tell apart and that covers the items.
#[inline(always)]
fn type_of_elements(items: &[Value]) -> Type {
    match items.first().map(|first| first.bits() & 3) {
        None => Type::EMPTY,
        Some(0 | 2) if items.iter().all(|item| item.as_small_int().is_some()) => Type::INT,
        Some(Value::FLOAT_TAG) if items.iter().all(|item| item.as_small_float().is_some()) => Type::FLOAT,
        _ => Type::DEFINED,
    }
}

impl List {
    #[inline]
    pub fn new(heap: &mut Heap, items: &[Value]) -> Gc<Self> {
        let items = GcVec::from_slice(heap, items);
        Self::from_vec(heap, items)
    }

    #[inline]
    pub fn from_vec(heap: &mut Heap, items: GcVec<Value>) -> Gc<Self> {
        let shape = ShapeId::EMPTY_LIST.holding(type_of_elements(&items));
        heap.alloc_shaped(Self { items }, shape)
    }
}

impl Gc<List> {
    /// The items. The slice is stale once the list changes or Python code runs.
    #[inline]
    pub fn items<'list>(self) -> &'list [Value] {
        &self.get().items
    }

    /// The items that the collector must look at: none, if the shape says that they are all numbers.
    #[inline]
    pub fn references<'list>(self) -> &'list [Value] {
        if self.shape() == ShapeId::MIXED_LIST { self.items() } else { &[] }
    }

    /// A new list of items taken from this one, which saves looking at their types.
    #[inline]
    pub fn derive(self, heap: &mut Heap, items: GcVec<Value>) -> Self {
        heap.alloc_shaped(List { items }, self.shape())
    }

    /// Write access for reordering and removing items. Storing anything new, or growing, needs [`Self::admit`].
    #[inline]
    pub fn rearrange<'list>(self) -> &'list mut GcVec<Value> {
        &mut self.edit_plain().items
    }

    /// Write access for storing these items, or growing.
    #[inline(always)]
    pub fn admit<'list>(self, vm: &mut Vm, items: &[Value]) -> &'list mut GcVec<Value> {
        if self.shape() != ShapeId::MIXED_LIST {
            vm.reshape(self, self.shape().holding(type_of_elements(items)));
        }
        &mut self.edit(&mut vm.heap).items
    }

    #[inline]
    pub fn push(self, vm: &mut Vm, item: Value) {
        self.admit(vm, &[item]).push(&mut vm.heap, item);
    }

    #[inline]
    pub fn set(self, vm: &mut Vm, index: usize, item: Value) {
        self.admit(vm, &[item])[index] = item;
    }

    pub fn extend(self, vm: &mut Vm, items: &[Value]) {
        self.admit(vm, items).extend_from_slice(&mut vm.heap, items);
    }
}
