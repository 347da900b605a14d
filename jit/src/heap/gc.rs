//! Typed references to heap objects, and the header that starts each object.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Heap, Trace};
use crate::object::{Kind, ShapeId};
use crate::value::Value;

#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub struct Header {
    pub shape: ShapeId,
    pub(super) flags: u8,
    pub kind: Kind,
    /// The number of inline slots, for kinds that keep it here.
    pub slots: u16,
}

impl Header {
    /// Survived a collection.
    pub(super) const OLD: u8 = 1;
    /// Old and not in the remembered set: a write must go through the barrier's slow half.
    pub const WATCHED: u8 = 2;
    pub const FLAGS_OFFSET: usize = std::mem::offset_of!(Self, flags);

    pub const fn new(kind: Kind, shape: ShapeId, slots: u16) -> Self {
        Self { shape, flags: 0, kind, slots }
    }

    pub const fn is_old(self) -> bool {
        self.flags & Self::OLD != 0
    }

    /// The header as the word that compiled code stores.
    pub const fn bits(self) -> u64 {
        // SAFETY: the header is eight bytes without padding.
        unsafe { std::mem::transmute(self) }
    }
}

/// A type that lives in the heap. The table in `object::kind` implements it.
pub trait Object: Trace + Sized {
    const KIND: Kind;
    const HAS_TAIL: bool;

    /// Reports the references in the object and in its tail.
    fn trace_whole(object: Gc<Self>, tracer: &mut super::Tracer);
}

/// An object followed in its cell by a run of items, whose number never changes.
pub trait Tailed: Object {
    type Item: Copy + Trace;

    /// The number of items, from the object's own fields or from its header's `slots`.
    fn tail_len(&self, slots: u16) -> usize;
}

/// A reference to a heap object of a known type. `==` compares identity.
#[repr(transparent)]
pub struct Gc<T> {
    /// The bits of the [`Value`], so that compiled code can read a field of either type.
    tagged: NonNull<u8>,
    object: PhantomData<*mut T>,
}

impl Value {
    #[inline]
    pub(super) fn cell(self) -> Option<NonNull<Header>> {
        // SAFETY: an object's value is its address, which is not null, plus the tag.
        self.is_object().then(|| unsafe { NonNull::new_unchecked((self.bits() - Self::OBJECT_TAG) as *mut Header) })
    }

    /// A copy of a heap object's header.
    #[inline]
    pub fn header(self) -> Option<Header> {
        // SAFETY: a value that the runtime holds points to a live object.
        self.cell().map(|cell| unsafe { cell.read() })
    }
}

impl<T: Object> Gc<T> {
    /// # Safety
    /// The cell holds a live `T`.
    pub unsafe fn from_cell(cell: NonNull<Header>) -> Self {
        // SAFETY: the tag stays inside the header.
        Self { tagged: unsafe { cell.cast::<u8>().add(Value::OBJECT_TAG as usize) }, object: PhantomData }
    }

    #[inline]
    pub(crate) fn from_value(value: Value) -> Option<Self> {
        let cell = value.cell()?;
        // SAFETY: the object is live, and its kind says that it is a `T`.
        unsafe { (cell.as_ref().kind == T::KIND).then(|| Self::from_cell(cell)) }
    }

    /// Write access, behind the write barrier. Drop it before anything that may run Python code.
    #[inline]
    pub fn edit<'object>(self, heap: &mut Heap) -> &'object mut T {
        self.barrier(heap);
        // SAFETY: the object is live, the VM has one thread, and callers keep the borrow short.
        unsafe { &mut *self.body() }
    }

    /// Write access for changes that store no reference, and so need no barrier.
    #[inline]
    pub fn edit_plain<'object>(self) -> &'object mut T {
        // SAFETY: as in `edit`.
        unsafe { &mut *self.body() }
    }

    #[inline]
    fn barrier(self, heap: &mut Heap) {
        if self.header().flags & Header::WATCHED != 0 {
            heap.remember(self.value());
        }
    }

    /// Changes the shape. Compiled code may rely on the old one: `Vm::reshape` takes care of that.
    pub fn set_shape(self, shape: ShapeId) {
        // SAFETY: the object is live, and nothing holds a reference to its header.
        unsafe { (*self.cell()).shape = shape };
    }
}

impl<T> Gc<T> {
    #[inline]
    pub fn value(self) -> Value {
        Value::from_bits(self.tagged.as_ptr() as u64)
    }

    #[inline]
    fn cell(self) -> *mut Header {
        self.tagged.as_ptr().wrapping_sub(Value::OBJECT_TAG as usize).cast()
    }

    #[inline]
    fn body(self) -> *mut T {
        self.cell().wrapping_add(1).cast()
    }

    #[inline]
    pub fn header(self) -> Header {
        // SAFETY: the object is live.
        unsafe { self.cell().read() }
    }

    #[inline]
    pub fn shape(self) -> ShapeId {
        self.header().shape
    }

    /// The object, borrowed for longer than this reference. It stays alive while the borrow is on the stack.
    #[inline]
    pub fn get<'object>(self) -> &'object T {
        // SAFETY: the object is live, never moves, and the collector honours interior pointers on the stack.
        unsafe { &*self.body() }
    }
}

impl<T: Tailed> Gc<T> {
    #[inline]
    pub(super) fn tail_pointer(self) -> *mut T::Item {
        const { assert!(size_of::<T>().is_multiple_of(align_of::<T::Item>())) };
        self.body().wrapping_add(1).cast()
    }

    #[inline]
    pub fn tail<'object>(self) -> &'object [T::Item] {
        // SAFETY: allocation initialised this many items after the object.
        unsafe { std::slice::from_raw_parts(self.tail_pointer(), self.tail_len(self.header().slots)) }
    }

    #[inline]
    pub fn edit_tail<'object>(self, heap: &mut Heap) -> &'object mut [T::Item] {
        self.barrier(heap);
        // SAFETY: as in `tail` and `edit`.
        unsafe { std::slice::from_raw_parts_mut(self.tail_pointer(), self.tail_len(self.header().slots)) }
    }
}

impl<T> Deref for Gc<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.get()
    }
}

impl<T> From<Gc<T>> for Value {
    #[inline]
    fn from(object: Gc<T>) -> Self {
        object.value()
    }
}

impl<T> Clone for Gc<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Gc<T> {}

impl<T> PartialEq for Gc<T> {
    fn eq(&self, other: &Self) -> bool {
        self.tagged == other.tagged
    }
}

impl<T> Eq for Gc<T> {}

impl<T> Hash for Gc<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.tagged.hash(state);
    }
}

impl<T> fmt::Debug for Gc<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(f)
    }
}
