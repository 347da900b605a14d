//! Marking, and the choice between collecting the young objects and collecting all.
//!
//! Marks are sticky (Demers et al., "Combining generational and conservative garbage collection", POPL 1990): a young
//! collection keeps the marks of earlier ones, so it stops at old objects and costs only as much as survives.

use std::ptr::NonNull;

use super::space::Space;
use super::{Gc, Header, Heap, Object};
use crate::object::{Kind, KindVisitor};
use crate::value::Value;

/// Small enough that short-lived objects stay in the L2 cache.
const NURSERY_BYTES: usize = 768 << 10;
const STRESS_NURSERY_BYTES: isize = 0;
const FIRST_FULL_COLLECTION_BYTES: usize = 6 << 20;

/// Something that holds references to heap objects.
pub trait Trace {
    /// Whether there can be any, so that runs of plain data are skipped.
    const HAS_REFERENCES: bool = true;

    fn trace(&self, tracer: &mut Tracer);
}

/// Implements [`Trace`] for a struct by listing the fields that hold references.
macro_rules! trace_fields {
    ($type:ty $(: $($field:tt),+)?) => {
        impl $crate::heap::Trace for $type {
            #[inline]
            fn trace(&self, _tracer: &mut $crate::heap::Tracer) {
                $($($crate::heap::Trace::trace(&self.$field, _tracer);)+)?
            }
        }
    };
}
pub(crate) use trace_fields;

pub struct Tracer<'heap> {
    space: &'heap mut Space,
    pending: Vec<NonNull<Header>>,
    /// The header flag that proves an object marked: `OLD` in a young collection, none in a full one.
    marked_flag: u8,
    words_scanned: usize,
}

impl Tracer<'_> {
    /// Whether old objects are being traced too. If not, roots that were reported before can be left out.
    pub fn is_full(&self) -> bool {
        self.marked_flag == 0
    }

    /// Counts memory that the object being traced owns outside the heap toward the next full collection.
    pub fn charge(&mut self, bytes: usize) {
        self.space.marked_bytes += bytes;
    }

    #[inline]
    fn claim(&mut self, cell: NonNull<Header>) -> bool {
        // SAFETY: the cell holds an intact object, and the program is stopped.
        let header = unsafe { &mut *cell.as_ptr() };
        if header.flags & self.marked_flag != 0 || !self.space.mark(cell) {
            return false;
        }
        header.flags = Header::OLD | Header::WATCHED;
        true
    }

    #[inline]
    fn mark(&mut self, cell: NonNull<Header>) {
        if self.claim(cell) {
            self.pending.push(cell);
        }
    }

    #[inline]
    pub(super) fn mark_leaf(&mut self, cell: NonNull<Header>) {
        self.claim(cell);
    }

    /// The same, given any address inside the cell.
    pub(super) fn mark_leaf_around(&mut self, address: usize) {
        self.claim(self.space.cell_around(address).expect("a reference points into the heap"));
    }

    fn drain(&mut self) {
        while let Some(cell) = self.pending.pop() {
            // SAFETY: only intact objects are queued.
            unsafe { Kind::visit(cell, &mut *self) };
        }
    }
}

impl KindVisitor for &mut Tracer<'_> {
    #[inline]
    fn visit<T: Object>(self, object: Gc<T>) {
        T::trace_whole(object, self);
    }
}

/// Runs a dead object's destructor.
pub(super) struct Destroy;

impl KindVisitor for Destroy {
    fn visit<T: Object>(self, object: Gc<T>) {
        // SAFETY: the heap destroys an object once, when nothing refers to it.
        unsafe { std::ptr::drop_in_place(object.edit_plain()) };
    }
}

pub(super) struct Schedule {
    stress: bool,
    collections: u64,
    /// The old generation's size at which the next collection is a full one.
    full_at_bytes: usize,
}

impl Schedule {
    pub(super) fn new(stress: bool) -> Self {
        Self { stress, collections: 0, full_at_bytes: FIRST_FULL_COLLECTION_BYTES }
    }

    pub(super) fn first_budget(&self) -> isize {
        if self.stress { STRESS_NURSERY_BYTES } else { NURSERY_BYTES as isize }
    }
}

impl Heap {
    pub fn collections(&self) -> u64 {
        self.schedule.collections
    }

    /// Frees what neither the native stack nor `roots` can reach.
    #[inline(never)]
    pub fn collect(&mut self, force_full: bool, roots: impl FnOnce(&mut Tracer)) {
        self.schedule.collections += 1;
        let full = force_full
            || self.space.marked_bytes > self.schedule.full_at_bytes
            || (self.schedule.stress && self.schedule.collections % 256 == 5);
        self.space.close_runs();
        let (on_stack, stack_words) = self.objects_on_stack();
        let mut remembered = std::mem::take(&mut self.remembered);
        if full {
            self.space.clear_marks();
            remembered.clear();
            (self.first_young_pinned, self.first_young_droppable) = (0, 0);
        }
        let marked_before = self.space.marked_bytes;
        for cell in &remembered {
            // SAFETY: remembered objects are old, and so intact.
            unsafe { (*cell.as_ptr()).flags |= Header::WATCHED };
        }

        let marked_flag = if full { 0 } else { Header::OLD };
        let mut tracer =
            Tracer { space: &mut self.space, pending: remembered, marked_flag, words_scanned: stack_words };
        on_stack.iter().for_each(|&cell| tracer.mark(cell));
        self.pinned[self.first_young_pinned..].trace(&mut tracer);
        roots(&mut tracer);
        tracer.drain();
        let words_scanned = tracer.words_scanned;
        self.remembered = tracer.pending;

        self.first_young_pinned = self.pinned.len();
        self.hashes.forget_unmarked(&self.space, full);
        self.landmarks.forget_unmarked(&self.space, full);
        self.destroy_unmarked();
        self.space.reclaim();
        for cell in on_stack {
            self.remember(Value::from_bits(cell.as_ptr() as u64 + Value::OBJECT_TAG));
        }
        self.plan_next(full, words_scanned * 8 + self.space.marked_bytes - marked_before);
    }

    /// Gives the nursery room in proportion to the work just done, which keeps a deep stack or a huge remembered
    /// list from making collection quadratic.
    fn plan_next(&mut self, full: bool, work_bytes: usize) {
        if full {
            self.schedule.full_at_bytes = FIRST_FULL_COLLECTION_BYTES.max(self.space.marked_bytes / 4 * 7);
        }
        self.space.budget = if self.schedule.stress {
            STRESS_NURSERY_BYTES + if full { 0 } else { work_bytes.saturating_sub(32 << 10) as isize }
        } else {
            let headroom = self.schedule.full_at_bytes / 2;
            (work_bytes * 2).min(headroom).max(NURSERY_BYTES) as isize
        };
    }

    fn destroy_unmarked(&mut self) {
        let space = &self.space;
        for cell in self.droppable.extract_if(self.first_young_droppable.., |cell| !space.is_marked(*cell)) {
            // SAFETY: the object is intact until `reclaim`, and nothing refers to it.
            unsafe { Kind::visit(cell, Destroy) };
        }
        self.first_young_droppable = self.droppable.len();
    }

    /// Every object that a word on the stack or in a callee-saved register points into, and the number of words.
    #[inline(never)]
    fn objects_on_stack(&self) -> (Vec<NonNull<Header>>, usize) {
        let mut registers = [0_usize; 6];
        let top: usize;
        // SAFETY: this only copies registers into the local array. A register that this function has already reused
        // was saved in its frame, which lies above `top`.
        unsafe {
            std::arch::asm!(
                "mov [rax], rbx", "mov [rax + 8], rbp", "mov [rax + 16], r12",
                "mov [rax + 24], r13", "mov [rax + 32], r14", "mov [rax + 40], r15",
                "mov rcx, rsp",
                in("rax") registers.as_mut_ptr(), out("rcx") top,
            );
        }
        let mut found = Vec::new();
        for address in (top..self.stack_base).step_by(8) {
            let word: usize;
            // SAFETY: the address is in this thread's stack. Assembly may read words that Rust deems uninitialised.
            unsafe { std::arch::asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly)) };
            found.extend(self.space.object_containing(word));
            // An iterator may hold only the end of a slice, which is the start of the next cell.
            if word.is_multiple_of(8) {
                found.extend(self.space.object_containing(word.wrapping_sub(1)));
            }
        }
        std::hint::black_box(&registers);
        (found, (self.stack_base - top) / 8)
    }
}

impl Trace for Value {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(cell) = self.cell() {
            tracer.mark(cell);
        }
    }
}

impl<T> Trace for Gc<T> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.value().trace(tracer);
    }
}

impl<T: Trace> Trace for Option<T> {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if let Some(inner) = self {
            inner.trace(tracer);
        }
    }
}

impl<A: Trace, B: Trace> Trace for (A, B) {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        self.0.trace(tracer);
        self.1.trace(tracer);
    }
}

impl<T: Trace> Trace for [T] {
    #[inline]
    fn trace(&self, tracer: &mut Tracer) {
        if T::HAS_REFERENCES {
            tracer.words_scanned += size_of_val(self) / 8;
            self.iter().for_each(|item| item.trace(tracer));
        }
    }
}

impl<T: Trace> Trace for Vec<T> {
    fn trace(&self, tracer: &mut Tracer) {
        self.as_slice().trace(tracer);
    }
}

macro_rules! plain_data {
    ($($type:ty),*) => {$(
        impl Trace for $type {
            const HAS_REFERENCES: bool = false;

            fn trace(&self, _: &mut Tracer) {}
        }
    )*};
}
plain_data!(u8, u16, u32, u64, i32, i64, f64, char, crate::name::Name);
