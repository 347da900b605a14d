//! The garbage-collected heap: bump allocation, generations by sticky mark bits, and objects that never move.
//!
//! # Rules for runtime code
//!
//! - Allocating never collects. Only [`Vm::safepoint`](crate::vm::Vm::safepoint) does, and only what may run Python
//!   code (calls, iteration, comparison, hashing, `repr`) reaches a safepoint.
//! - The native stack and registers are scanned conservatively, interior pointers included, so a [`Value`] or
//!   [`Gc`] in a local needs no handle. One that lives only in a `Vec` or `Box` is invisible: across a safepoint, keep
//!   such values in a list or a tuple.
//! - A slice borrowed from a [`GcVec`] is stale after a safepoint, since Python code may have resized its owner.
//! - Every write to an object goes through [`Gc::edit`], which is the write barrier.
//!
//! An object that a collection finds on the stack stays in the remembered set. So the barrier is needed once for as
//! long as a reference is held, which both `edit` and compiled code rely on.
#![allow(unsafe_code)]

mod collect;
mod gc;
mod side_table;
mod space;
#[cfg(test)]
mod tests;
mod vec;

use std::ptr::NonNull;

pub(crate) use collect::trace_fields;
pub use collect::{Trace, Tracer};
pub use gc::{Gc, Header, Object, Tailed};
pub use space::{Cursor, SizeClass};
pub use vec::GcVec;

use crate::object::{Kind, ShapeId};
use crate::value::Value;
use side_table::SideTable;
use space::Space;

/// No single object may be larger. Callers that take a size from the program check it and raise `MemoryError`.
pub const MAX_OBJECT_BYTES: usize = 1 << 34;

pub struct Heap {
    pub(crate) space: Space,
    /// The hashes of long tuples and bytes.
    pub hashes: SideTable<i64>,
    /// The offsets of every so many characters, in long strs that are not ASCII.
    pub landmarks: SideTable<Vec<u32>>,
    /// Old objects that may point to young ones.
    remembered: Vec<NonNull<Header>>,
    /// Objects with a destructor; those from `first_young_droppable` on are young.
    droppable: Vec<NonNull<Header>>,
    first_young_droppable: usize,
    pinned: Vec<Value>,
    first_young_pinned: usize,
    schedule: collect::Schedule,
    /// The highest stack address that may hold a reference.
    stack_base: usize,
}

impl Heap {
    /// A heap for the calling thread. `stack_base` is the address of a local in a frame that outlives every use.
    pub fn new(stack_base: usize, stress: bool) -> std::io::Result<Self> {
        let schedule = collect::Schedule::new(stress);
        Ok(Self {
            space: Space::new(schedule.first_budget(), stress)?,
            hashes: SideTable::default(),
            landmarks: SideTable::default(),
            remembered: Vec::new(),
            droppable: Vec::new(),
            first_young_droppable: 0,
            pinned: Vec::new(),
            first_young_pinned: 0,
            schedule,
            stack_base,
        })
    }

    #[inline]
    pub fn alloc<T: Object>(&mut self, object: T) -> Gc<T> {
        self.alloc_shaped(object, ShapeId::of(T::KIND))
    }

    #[inline]
    pub fn alloc_shaped<T: Object>(&mut self, object: T, shape: ShapeId) -> Gc<T> {
        const { assert!(!T::HAS_TAIL, "use `alloc_tailed` or `alloc_copied`") };
        self.place(object, Header::new(T::KIND, shape, 0), 0)
    }

    /// Allocates an object followed by its tail, with every item set to `fill`.
    #[inline]
    pub fn alloc_tailed<T: Tailed>(&mut self, object: T, fill: T::Item) -> Gc<T> {
        let len = object.tail_len(0);
        self.place_tailed(object, Header::new(T::KIND, ShapeId::of(T::KIND), 0), len, fill)
    }

    /// Like [`Heap::alloc_tailed`], for a type that keeps its tail's length in the header.
    #[inline]
    pub fn alloc_slots<T: Tailed>(&mut self, object: T, shape: ShapeId, slots: u16, fill: T::Item) -> Gc<T> {
        let len = object.tail_len(slots);
        self.place_tailed(object, Header::new(T::KIND, shape, slots), len, fill)
    }

    /// Allocates an object whose tail is the parts, joined.
    #[inline(always)]
    pub fn alloc_copied<T: Tailed>(&mut self, object: T, parts: &[&[T::Item]]) -> Gc<T> {
        let len = object.tail_len(0);
        assert_eq!(len, parts.iter().map(|part| part.len()).sum::<usize>());
        let gc = self.place(object, Header::new(T::KIND, ShapeId::of(T::KIND), 0), len * size_of::<T::Item>());
        let mut next = gc.tail_pointer();
        for part in parts {
            // SAFETY: the cell has room for `len` items, which is the parts' total, and is new, so overlaps none.
            unsafe {
                next.copy_from_nonoverlapping(part.as_ptr(), part.len());
                next = next.add(part.len());
            }
        }
        gc
    }

    #[inline]
    fn place_tailed<T: Tailed>(&mut self, object: T, header: Header, len: usize, fill: T::Item) -> Gc<T> {
        let gc = self.place(object, header, len * size_of::<T::Item>());
        for index in 0..len {
            // SAFETY: the cell has room for `len` items after the object.
            unsafe { gc.tail_pointer().add(index).write(fill) };
        }
        gc
    }

    #[inline]
    fn place<T: Object>(&mut self, object: T, header: Header, tail_bytes: usize) -> Gc<T> {
        const { assert!(align_of::<T>() <= 8) };
        let cell = self.space.allocate(size_of::<Header>() + size_of::<T>() + tail_bytes).cast::<Header>();
        if std::mem::needs_drop::<T>() {
            self.droppable.push(cell);
        }
        // SAFETY: the cell is free, 8-aligned and large enough for a header and a `T`; the header names `T`'s kind.
        unsafe {
            cell.write(header);
            cell.add(1).cast::<T>().write(object);
            Gc::from_cell(cell)
        }
    }

    /// Memory for a [`GcVec`], kept alive and traced by the vector's owner. Gives the address after its header.
    #[inline]
    fn alloc_blob(&mut self, bytes: usize) -> NonNull<u8> {
        let cell = self.space.allocate(size_of::<Header>() + bytes).cast::<Header>();
        // SAFETY: the cell is free, aligned and starts with room for a header.
        unsafe {
            cell.write(Header::new(Kind::Blob, ShapeId::of(Kind::Blob), 0));
            cell.add(1).cast()
        }
    }

    /// Keeps a value alive for as long as the heap.
    pub fn pin(&mut self, value: impl Into<Value>) {
        self.pinned.push(value.into());
    }

    /// Counts memory that a new object owns outside the heap, so that collections keep pace with it.
    pub fn charge(&mut self, bytes: usize) {
        self.space.charge(bytes);
    }

    #[inline]
    pub fn wants_collection(&self) -> bool {
        self.space.budget < 0
    }

    /// The slow half of the write barrier.
    #[cold]
    pub fn remember(&mut self, object: Value) {
        if let Some(cell) = object.cell() {
            // SAFETY: values point to live objects, and nothing else borrows a header mutably.
            let header = unsafe { &mut *cell.as_ptr() };
            if header.flags & Header::WATCHED != 0 {
                header.flags &= !Header::WATCHED;
                self.remembered.push(cell);
            }
        }
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        for cell in self.droppable.drain(..) {
            // SAFETY: each listed object is intact and listed once, and the heap is going away.
            unsafe { Kind::visit(cell, collect::Destroy) };
        }
    }
}
