//! A growable array whose storage is in the collected heap, so that its owner needs no destructor.

use std::ops::{Deref, DerefMut, Range};
use std::ptr::NonNull;

use super::{Heap, Trace, Tracer};

/// A vector that is a field of one heap object, which traces it.
///
/// Length and capacity are kept doubled, as tagged ints, for compiled code to compare with an index.
#[repr(C)]
pub struct GcVec<T> {
    tagged_len: usize,
    items: NonNull<T>,
    tagged_capacity: usize,
}

impl<T> GcVec<T> {
    pub const LEN_OFFSET: usize = std::mem::offset_of!(Self, tagged_len);
    pub const ITEMS_OFFSET: usize = std::mem::offset_of!(Self, items);
    pub const CAPACITY_OFFSET: usize = std::mem::offset_of!(Self, tagged_capacity);

    pub const fn new() -> Self {
        Self { tagged_len: 0, items: NonNull::dangling(), tagged_capacity: 0 }
    }

    pub const fn capacity(&self) -> usize {
        self.tagged_capacity / 2
    }

    pub fn truncate(&mut self, len: usize) {
        self.tagged_len = self.tagged_len.min(len.saturating_mul(2));
    }
}

impl<T: Copy> GcVec<T> {
    #[inline]
    pub fn with_capacity(heap: &mut Heap, capacity: usize) -> Self {
        const { assert!(align_of::<T>() <= 8) };
        if capacity == 0 {
            return Self::new();
        }
        let items = heap.alloc_blob(capacity.saturating_mul(size_of::<T>())).cast();
        Self { tagged_len: 0, items, tagged_capacity: capacity * 2 }
    }

    #[inline]
    pub fn from_slice(heap: &mut Heap, items: &[T]) -> Self {
        let mut vec = Self::with_capacity(heap, items.len());
        vec.extend_from_slice(heap, items);
        vec
    }

    #[inline(always)]
    pub fn from_fn(heap: &mut Heap, len: usize, mut item: impl FnMut(usize) -> T) -> Self {
        let mut vec = Self::with_capacity(heap, len);
        for index in 0..len {
            // SAFETY: there is room for `len` items.
            unsafe { vec.items.add(index).write(item(index)) };
        }
        vec.tagged_len = len * 2;
        vec
    }

    #[inline]
    pub fn filled(heap: &mut Heap, len: usize, item: T) -> Self {
        Self::from_fn(heap, len, |_| item)
    }

    #[inline]
    pub fn reserve(&mut self, heap: &mut Heap, additional: usize) {
        if self.capacity() - self.len() < additional {
            self.grow(heap, additional);
        }
    }

    fn grow(&mut self, heap: &mut Heap, additional: usize) {
        let len = self.len();
        let roomy = if len < 4096 { len * 2 + 3 } else { len + len / 2 };
        let mut grown = Self::with_capacity(heap, roomy.max(len.saturating_add(additional)));
        grown.extend_from_slice(heap, self);
        *self = grown;
    }

    #[inline]
    pub fn push(&mut self, heap: &mut Heap, item: T) {
        self.reserve(heap, 1);
        // SAFETY: there is room for one more item.
        unsafe { self.items.add(self.len()).write(item) };
        self.tagged_len += 2;
    }

    pub fn pop(&mut self) -> Option<T> {
        let last = *self.last()?;
        self.tagged_len -= 2;
        Some(last)
    }

    /// Appends the items, which may be this vector's own: outgrown storage stays intact until a safepoint.
    #[inline]
    pub fn extend_from_slice(&mut self, heap: &mut Heap, items: &[T]) {
        self.reserve(heap, items.len());
        // SAFETY: there is room for the items, in spare capacity that no slice covers.
        unsafe { self.items.add(self.len()).as_ptr().copy_from_nonoverlapping(items.as_ptr(), items.len()) };
        self.tagged_len += items.len() * 2;
    }

    /// Repeats the items, of which there must be some unless `len` is zero, until there are `len`.
    pub fn repeat_to(&mut self, len: usize) {
        assert!(len <= self.capacity());
        while self.len() < len {
            let count = self.len().min(len - self.len());
            // SAFETY: the first `count` items are initialised, and there is room for as many after the last.
            unsafe { self.items.add(self.len()).copy_from_nonoverlapping(self.items, count) };
            self.tagged_len += count * 2;
        }
    }

    pub fn resize(&mut self, heap: &mut Heap, len: usize, item: T) {
        self.reserve(heap, len.saturating_sub(self.len()));
        for index in self.len()..len {
            // SAFETY: there is room for `len` items.
            unsafe { self.items.add(index).write(item) };
        }
        self.tagged_len = len * 2;
    }

    /// Replaces a range with other items, which must not be this vector's own.
    #[inline(always)]
    pub fn splice(&mut self, heap: &mut Heap, range: Range<usize>, items: &[T]) {
        if range.len() == items.len() {
            return self[range].copy_from_slice(items);
        }
        self.splice_resizing(heap, range, items);
    }

    fn splice_resizing(&mut self, heap: &mut Heap, range: Range<usize>, items: &[T]) {
        let (old_len, end) = (self.len(), range.start + items.len());
        let new_len = old_len - range.len() + items.len();
        if new_len > old_len {
            self.resize(heap, new_len, items[0]);
        }
        if end != range.end {
            self.copy_within(range.end..old_len, end);
        }
        self[range.start..end].copy_from_slice(items);
        self.truncate(new_len);
    }
}

impl GcVec<u8> {
    /// Removes the first bytes by starting later in the same storage.
    ///
    /// # Safety
    ///
    /// The owner must trace the vector by [`Self::trace_storage_around`].
    pub unsafe fn skip(&mut self, count: usize) {
        assert!(count <= self.len());
        // SAFETY: the new start is inside the storage, or at its end.
        self.items = unsafe { self.items.add(count) };
        (self.tagged_len, self.tagged_capacity) = (self.tagged_len - count * 2, self.tagged_capacity - count * 2);
    }

    /// Keeps the storage alive, wherever in it the bytes start.
    pub fn trace_storage_around(&self, tracer: &mut Tracer) {
        if self.tagged_capacity != 0 {
            tracer.mark_leaf_around(self.items.addr().get());
        }
    }
}

impl<T> Default for GcVec<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> Deref for GcVec<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the first `len` items are initialised, and the owner keeps the storage alive.
        unsafe { std::slice::from_raw_parts(self.items.as_ptr(), self.tagged_len / 2) }
    }
}

impl<T> DerefMut for GcVec<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and the vector is the storage's only owner.
        unsafe { std::slice::from_raw_parts_mut(self.items.as_ptr(), self.tagged_len / 2) }
    }
}

impl<T> GcVec<T> {
    /// Keeps the storage alive without looking at the items, for an owner that knows that they hold no reference.
    #[inline]
    pub fn trace_storage(&self, tracer: &mut Tracer) {
        if self.tagged_capacity != 0 {
            // SAFETY: storage with a capacity came from `alloc_blob`, which puts a header before it.
            tracer.mark_leaf(unsafe { self.items.cast::<super::Header>().sub(1) });
        }
    }
}

impl<T: Trace> Trace for GcVec<T> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.trace_storage(tracer);
        self.deref().trace(tracer);
    }
}
