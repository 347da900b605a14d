//! The region that holds machine code, and the blocks' counters beside it.
//!
//! It is one anonymous mapping, writable and executable, as in V8 and HotSpot: a lazy compiler patches code thousands
//! of times a second, and perf maps only cover anonymous memory. Everything in it is within reach of a 32-bit branch.
#![allow(unsafe_code)]

use std::io;
use std::ops::Range;
use std::ptr::NonNull;

use crate::address_space::{self, Reservation};

/// An offset into the region.
pub type Address = u32;

pub const PAGE: u32 = 4 << 10;
pub const HUGE_PAGE: u32 = 2 << 20;
const LARGEST_CODE_BYTES: u32 = 1 << 30;
const SMALLEST_CODE_BYTES: u32 = 16 << 20;
const TRAP: u8 = 0xcc;

pub struct CodeMemory {
    _mapping: Reservation,
    base: NonNull<u8>,
    /// The size of the executable part. The counters follow it, and take a sixteenth as much.
    code_bytes: u32,
}

impl CodeMemory {
    /// Reserves the region, settling for less under a limit such as `ulimit -v`.
    pub fn new(executable: bool) -> io::Result<Self> {
        let mut code_bytes = address_space::share(16).clamp(SMALLEST_CODE_BYTES as _, LARGEST_CODE_BYTES as _) as u32;
        loop {
            match Self::of_size(code_bytes, executable) {
                Err(error) if error.kind() == io::ErrorKind::OutOfMemory && code_bytes > SMALLEST_CODE_BYTES => {
                    code_bytes /= 2
                }
                result => return result,
            }
        }
    }

    fn of_size(code_bytes: u32, executable: bool) -> io::Result<Self> {
        let mapping = Reservation::new((code_bytes + code_bytes / 16 + HUGE_PAGE) as usize)?;
        // SAFETY: the mapping has a huge page to spare for alignment.
        let base = unsafe { mapping.start.add(mapping.start.align_offset(HUGE_PAGE as usize)) };
        let anything = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
        // SAFETY: the range is ours. Huge pages are a layout's choice, whatever the system's default.
        unsafe {
            libc::madvise(base.as_ptr().cast(), code_bytes as usize, libc::MADV_NOHUGEPAGE);
            if executable && libc::mprotect(base.as_ptr().cast(), code_bytes as usize, anything) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Self { _mapping: mapping, base, code_bytes })
    }

    pub fn capacity(&self) -> u32 {
        self.code_bytes
    }

    pub fn absolute(&self, address: Address) -> usize {
        self.base.as_ptr() as usize + address as usize
    }

    pub fn relative(&self, absolute: usize) -> Option<Address> {
        u32::try_from(absolute.wrapping_sub(self.base.as_ptr() as usize))
            .ok()
            .filter(|&address| address < self.code_bytes)
    }

    pub fn read(&self, range: Range<Address>) -> &[u8] {
        assert!(range.start <= range.end && range.end <= self.code_bytes);
        // SAFETY: the range is inside the mapping, and writes need `&mut self`.
        unsafe { std::slice::from_raw_parts(self.base.as_ptr().add(range.start as usize), range.len()) }
    }

    pub fn write(&mut self, address: Address, bytes: &[u8]) {
        self.reserve(address, bytes.len());
        // SAFETY: the range is inside the mapping. The one thread that runs this code is here, not in it.
        unsafe { self.base.as_ptr().add(address as usize).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }

    /// Fills a range with trapping bytes, so that a stray jump into a gap stops at once.
    pub fn fill_with_traps(&mut self, range: Range<Address>) {
        self.reserve(range.start, range.len());
        // SAFETY: as in `write`.
        unsafe { self.base.as_ptr().add(range.start as usize).write_bytes(TRAP, range.len()) };
    }

    pub fn copy(&mut self, from: Range<Address>, to: Address) {
        self.reserve(to, from.len());
        let source = self.read(from.clone()).as_ptr();
        // SAFETY: both ranges are inside the mapping.
        unsafe { self.base.as_ptr().add(to as usize).copy_from(source, from.len()) };
    }

    /// Points the 32-bit displacement that ends at `end` at a target.
    pub fn link(&mut self, end: Address, target: Address) {
        self.write(end - 4, &target.wrapping_sub(end).to_le_bytes());
    }

    fn reserve(&self, address: Address, len: usize) {
        if address as usize + len > self.code_bytes as usize {
            self.exhausted();
        }
    }

    pub fn exhausted(&self) -> ! {
        crate::output::fail(&format!(
            "jitscope: the compiled code no longer fits in its {} MB region. Run with --max-functions or --interpret.",
            self.code_bytes >> 20
        ))
    }

    /// The address of a counter, which is outside the executable part but within reach of it.
    pub fn counter_address(&self, counter: u32) -> Address {
        if counter >= self.code_bytes / 64 {
            self.exhausted();
        }
        self.code_bytes + counter * 4
    }

    pub fn counter(&self, counter: u32) -> u32 {
        // SAFETY: the counter is inside the mapping, and aligned.
        unsafe { self.base.add(self.counter_address(counter) as usize).cast::<u32>().read() }
    }

    /// Gives back the whole pages of a range that holds no live code, or of counters that have been read.
    pub fn release(&mut self, range: Range<Address>) {
        self.advise(range.start.next_multiple_of(PAGE)..range.end / PAGE * PAGE, libc::MADV_DONTNEED);
    }

    /// Asks for huge pages under a range that has not been written yet.
    pub fn use_huge_pages(&mut self, range: Range<Address>) {
        self.advise(range, libc::MADV_HUGEPAGE);
    }

    fn advise(&mut self, range: Range<Address>, advice: libc::c_int) {
        if !range.is_empty() && range.end <= self.code_bytes + self.code_bytes / 16 {
            // SAFETY: the range is inside the mapping, and no slice of it is borrowed.
            unsafe { libc::madvise(self.absolute(range.start) as *mut libc::c_void, range.len(), advice) };
        }
    }
}
