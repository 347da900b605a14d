//! Heap memory: pages of equal cells with mark bits on the side, and large objects.
//!
//! Allocation bumps through runs of unmarked cells, so nothing is ever swept. A cell holds an intact object if it is
//! marked, or lies below the point that allocation has reached in its page since the last collection. That is what
//! lets any word on the stack be tested for being a reference.

use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::ptr::NonNull;

use super::Header;
use crate::address_space::{self, Reservation};

const PAGE_BYTES: usize = 32 << 10;
const CELL_SIZES: [usize; 32] = [
    16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 448, 512, 640, 768, 896, 1024, 1296,
    1552, 2048, 2720, 3272, 4096, 5456, 6552, 8192,
];
const LARGEST_CELL: usize = CELL_SIZES[CELL_SIZES.len() - 1];
const ROOMY_CELL: usize = 128;
const MARK_WORDS: usize = PAGE_BYTES / CELL_SIZES[0] / 64;
const RESERVED_BYTES: usize = 64 << 30;
const HUGE_PAGE_BYTES: usize = 2 << 20;
/// Several nurseries' worth.
const KEPT_BY_MALLOC_BYTES: usize = 4 << 20;
const SMALLEST_SPARE: usize = 1 << 20;

/// An index into the table of cell sizes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct SizeClass(pub u8);

impl SizeClass {
    /// The class for each size in words.
    const BY_WORDS: [u8; LARGEST_CELL / 8 + 1] = {
        let (mut table, mut words, mut class) = ([0; LARGEST_CELL / 8 + 1], 0, 0);
        while words < table.len() {
            if words * 8 > CELL_SIZES[class] {
                class += 1;
            }
            table[words] = class as u8;
            words += 1;
        }
        table
    };

    /// The class of an object of this size, header included; `None` for a large object.
    #[inline]
    pub const fn of(bytes: usize) -> Option<Self> {
        if bytes <= LARGEST_CELL { Some(Self(Self::BY_WORDS[bytes.div_ceil(8)])) } else { None }
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        CELL_SIZES[self.0 as usize % CELL_SIZES.len()]
    }
}

/// The run of free cells that a size class is bumping through. Compiled code bumps it too.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Cursor {
    pub next: usize,
    pub limit: usize,
}

struct Page {
    class: SizeClass,
    /// 2^32 / cell size, rounded up: turns an offset into a cell number without dividing.
    reciprocal: u32,
    /// Cells below this number that are not marked were allocated since the last collection.
    reached: u32,
    marks: [u64; MARK_WORDS],
}

impl Page {
    fn new(class: SizeClass) -> Self {
        let reciprocal = (1_u64 << 32).div_ceil(class.bytes() as u64) as u32;
        Self { class, reciprocal, reached: 0, marks: [0; MARK_WORDS] }
    }

    fn cells(&self) -> usize {
        PAGE_BYTES / self.class.bytes()
    }

    #[inline]
    fn cell_at(&self, offset: usize) -> usize {
        ((offset % PAGE_BYTES) * self.reciprocal as usize) >> 32
    }

    fn is_marked(&self, cell: usize) -> bool {
        self.marks[cell / 64] >> (cell % 64) & 1 != 0
    }

    /// Short runs are slow to bump through, but that counts for little beside filling large cells.
    fn is_worth_reusing(&self, live: usize) -> bool {
        live * 2 <= self.cells() || (self.class.bytes() >= ROOMY_CELL && live * 8 <= self.cells() * 7)
    }

    /// The first cell from `from` on whose mark is as wanted, or the number of cells.
    fn find(&self, mut from: usize, marked: bool) -> usize {
        let cells = self.cells();
        while from < cells {
            let word = if marked { self.marks[from / 64] } else { !self.marks[from / 64] } >> (from % 64);
            if word != 0 {
                return cells.min(from + word.trailing_zeros() as usize);
            }
            from = (from / 64 + 1) * 64;
        }
        cells
    }
}

struct Large {
    layout: Layout,
    marked: bool,
}

pub struct Space {
    pub cursors: [Cursor; CELL_SIZES.len()],
    /// Bytes that may be handed out before the next collection; negative when it is due.
    pub budget: isize,
    mapping: Reservation,
    base: usize,
    pages: Vec<Page>,
    current: [Option<u32>; CELL_SIZES.len()],
    /// Pages with enough free cells to be worth bumping through, by class.
    partial: [Vec<u32>; CELL_SIZES.len()],
    free: Vec<u32>,
    /// Pages that allocation has entered since the last collection.
    entered: Vec<u32>,
    large: BTreeMap<usize, Large>,
    /// No large object has ever been outside these addresses, and most words on the stack are.
    large_span: (usize, usize),
    young_large: Vec<usize>,
    /// Dead objects so large that `malloc` would give their pages back. A program that copies a large container again
    /// and again asks for the same sizes, so they are kept until the heap needs any other memory.
    spare: Vec<(usize, Layout)>,
    /// Bytes in marked objects.
    pub(super) marked_bytes: usize,
    /// Hand out short runs and overwrite dead cells, so that a missed reference shows at once.
    stress: bool,
}

impl Space {
    pub(super) fn new(budget: isize, stress: bool) -> io::Result<Self> {
        // Each collection frees its large objects at once. glibc would give their pages back, to be faulted in again,
        // unless it has seen a larger block freed (mallopt(3), on the dynamic mmap threshold).
        drop(std::hint::black_box(Vec::<u8>::with_capacity(KEPT_BY_MALLOC_BYTES)));
        let mapping = reserve()?;
        let base = (mapping.start.as_ptr() as usize).next_multiple_of(HUGE_PAGE_BYTES);
        // A short program should not pay for clearing a huge page, so the first stretch keeps small ones.
        // SAFETY: the range is inside our own mapping, and the advice changes no contents.
        unsafe {
            libc::madvise((base + HUGE_PAGE_BYTES) as _, mapping.bytes - 2 * HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE)
        };
        Ok(Self {
            cursors: [Cursor::default(); CELL_SIZES.len()],
            budget,
            mapping,
            base,
            pages: Vec::new(),
            current: [None; CELL_SIZES.len()],
            partial: Default::default(),
            free: Vec::new(),
            entered: Vec::new(),
            large: BTreeMap::new(),
            large_span: (usize::MAX, 0),
            young_large: Vec::new(),
            spare: Vec::new(),
            marked_bytes: 0,
            stress,
        })
    }

    #[inline(always)]
    pub fn allocate(&mut self, bytes: usize) -> NonNull<u8> {
        let Some(class) = SizeClass::of(bytes) else { return self.allocate_large(bytes) };
        let index = usize::from(class.0) % CELL_SIZES.len();
        if self.cursors[index].next == self.cursors[index].limit {
            self.refill(class);
        }
        let cell = self.cursors[index].next;
        self.cursors[index].next += class.bytes();
        // SAFETY: runs lie inside the mapping, which is not at address zero.
        unsafe { NonNull::new_unchecked(cell as *mut u8) }
    }

    /// Points the class's cursor at its next run of free cells.
    #[cold]
    fn refill(&mut self, class: SizeClass) {
        let index = usize::from(class.0);
        loop {
            if let Some(number) = self.current[index] {
                let page = &mut self.pages[number as usize];
                let first = page.find(page.reached as usize, false);
                let end = page.find(first, true);
                let end = if self.stress { end.min(first + 4) } else { end };
                page.reached = end as u32;
                if first < end {
                    let start = self.base + number as usize * PAGE_BYTES;
                    self.cursors[index] =
                        Cursor { next: start + first * class.bytes(), limit: start + end * class.bytes() };
                    return self.charge((end - first) * class.bytes());
                }
            }
            let number = self.partial[index].pop().unwrap_or_else(|| self.empty_page(class));
            self.current[index] = Some(number);
            self.entered.push(number);
        }
    }

    fn empty_page(&mut self, class: SizeClass) -> u32 {
        if let Some(number) = self.free.pop() {
            self.pages[number as usize] = Page::new(class);
            return number;
        }
        if (self.pages.len() + 1) * PAGE_BYTES + HUGE_PAGE_BYTES > self.mapping.bytes {
            out_of_memory();
        }
        self.free_spare();
        self.pages.push(Page::new(class));
        self.pages.len() as u32 - 1
    }

    #[cold]
    fn allocate_large(&mut self, bytes: usize) -> NonNull<u8> {
        let layout = Layout::from_size_align(bytes, 8).unwrap_or_else(|_| out_of_memory());
        let memory = match self.spare.iter().rposition(|spare| spare.1 == layout) {
            Some(index) => self.spare.remove(index).0 as *mut u8,
            None => {
                self.free_spare();
                // SAFETY: the size is not zero.
                unsafe { std::alloc::alloc(layout) }
            }
        };
        let cell = NonNull::new(memory).unwrap_or_else(|| out_of_memory());
        let start = cell.as_ptr() as usize;
        self.large.insert(start, Large { layout, marked: false });
        self.large_span = (self.large_span.0.min(start), self.large_span.1.max(start + bytes));
        self.young_large.push(start);
        self.charge(bytes);
        cell
    }

    pub(super) fn charge(&mut self, bytes: usize) {
        self.budget = self.budget.saturating_sub_unsigned(bytes);
    }

    /// Ends every run where allocation stands, before a collection.
    pub(super) fn close_runs(&mut self) {
        for (cursor, current) in self.cursors.iter_mut().zip(&mut self.current) {
            if let Some(number) = current.take() {
                let page = &mut self.pages[number as usize];
                page.reached -= ((cursor.limit - cursor.next) / page.class.bytes()) as u32;
            }
            *cursor = Cursor::default();
        }
    }

    /// The intact object that contains this address, if any. Runs must be closed.
    #[inline]
    pub(super) fn object_containing(&self, address: usize) -> Option<NonNull<Header>> {
        let offset = address.wrapping_sub(self.base);
        let is_intact = self.pages.get(offset / PAGE_BYTES).is_none_or(|page| {
            let cell = page.cell_at(offset);
            cell < page.reached as usize || (cell < page.cells() && page.is_marked(cell))
        });
        self.cell_around(address).filter(|_| is_intact)
    }

    /// The cell or large object that contains this address, whether or not it is in use.
    #[inline]
    pub(super) fn cell_around(&self, address: usize) -> Option<NonNull<Header>> {
        let offset = address.wrapping_sub(self.base);
        let start = if let Some(page) = self.pages.get(offset / PAGE_BYTES) {
            address - offset % PAGE_BYTES + page.cell_at(offset) * page.class.bytes()
        } else if (self.large_span.0..=self.large_span.1).contains(&address) {
            let (&start, large) = self.large.range(..=address).next_back()?;
            (address - start <= large.layout.size()).then_some(start)?
        } else {
            return None;
        };
        NonNull::new(start as *mut Header)
    }

    /// Marks an object, and says whether it was unmarked.
    #[inline]
    pub(super) fn mark(&mut self, cell: NonNull<Header>) -> bool {
        let offset = (cell.as_ptr() as usize).wrapping_sub(self.base);
        let Some(page) = self.pages.get_mut(offset / PAGE_BYTES) else { return self.mark_large(cell) };
        let number = page.cell_at(offset);
        let (word, bit) = (&mut page.marks[number / 64 % MARK_WORDS], 1 << (number % 64));
        if *word & bit != 0 {
            return false;
        }
        *word |= bit;
        self.marked_bytes += page.class.bytes();
        true
    }

    fn mark_large(&mut self, cell: NonNull<Header>) -> bool {
        let large = self.large.get_mut(&(cell.as_ptr() as usize)).expect("a reference points into the heap");
        let unmarked = !std::mem::replace(&mut large.marked, true);
        self.marked_bytes += if unmarked { large.layout.size() } else { 0 };
        unmarked
    }

    pub(super) fn is_marked(&self, cell: NonNull<Header>) -> bool {
        let offset = (cell.as_ptr() as usize).wrapping_sub(self.base);
        match self.pages.get(offset / PAGE_BYTES) {
            Some(page) => page.is_marked(page.cell_at(offset)),
            None => self.large[&(cell.as_ptr() as usize)].marked,
        }
    }

    /// Makes every object young again, for a full collection.
    pub(super) fn clear_marks(&mut self) {
        self.pages.iter_mut().for_each(|page| page.marks = [0; MARK_WORDS]);
        self.large.values_mut().for_each(|large| large.marked = false);
        self.partial.iter_mut().for_each(Vec::clear);
        self.free.clear();
        self.entered = (0..self.pages.len() as u32).collect();
        self.young_large = self.large.keys().copied().collect();
        self.marked_bytes = 0;
    }

    /// Makes unmarked cells free, after a collection.
    pub(super) fn reclaim(&mut self) {
        while let Some(number) = self.entered.pop() {
            let page = &mut self.pages[number as usize];
            if self.stress {
                for cell in (0..page.cells()).filter(|&cell| !page.is_marked(cell) && cell < page.reached as usize) {
                    let start = self.base + number as usize * PAGE_BYTES + cell * page.class.bytes();
                    // SAFETY: the cell is inside the mapping and holds no live object.
                    unsafe { (start as *mut u8).write_bytes(0xd9, page.class.bytes()) };
                }
            }
            page.reached = 0;
            match page.marks.iter().map(|word| word.count_ones() as usize).sum::<usize>() {
                0 => self.free.push(number),
                live if page.is_worth_reusing(live) => self.partial[usize::from(page.class.0)].push(number),
                _ => {}
            }
        }
        for start in std::mem::take(&mut self.young_large) {
            let Large { layout, marked: false } = self.large[&start] else { continue };
            self.large.remove(&start);
            if layout.size() >= SMALLEST_SPARE { self.spare.push((start, layout)) } else { free_large(start, layout) }
        }
    }

    fn free_spare(&mut self) {
        self.spare.drain(..).for_each(|(start, layout)| free_large(start, layout));
    }
}

fn free_large(start: usize, layout: Layout) {
    // SAFETY: each caller gives a dead object that came from `alloc` with this layout, and forgets it.
    unsafe { std::alloc::dealloc(start as *mut u8, layout) };
}

impl Drop for Space {
    fn drop(&mut self) {
        self.free_spare();
        self.large.iter().for_each(|(&start, large)| free_large(start, large.layout));
    }
}

/// Reserves address space, settling for less under a limit such as `ulimit -v`.
fn reserve() -> io::Result<Reservation> {
    let mut bytes = address_space::share(3).clamp(8 * HUGE_PAGE_BYTES, RESERVED_BYTES);
    loop {
        match Reservation::new(bytes) {
            Err(_) if bytes > 8 * HUGE_PAGE_BYTES => bytes /= 4,
            result => return result,
        }
    }
}

fn out_of_memory() -> ! {
    crate::output::fail(
        "MemoryError: the system refused more memory. Raise the limit (ulimit -v) or run a smaller program.",
    )
}
