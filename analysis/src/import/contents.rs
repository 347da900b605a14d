//! The bytes of a large file, mapped so that only the parts that are read cost anything.

use std::fs::File;
use std::io;
use std::ops::Deref;

use memmap2::{Mmap, UncheckedAdvice};

/// A file's bytes.
pub(crate) enum Contents {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Contents {
    /// Maps `file`. A pipe is first copied to an unnamed temporary file.
    pub fn of(mut file: &File) -> io::Result<Self> {
        if !file.metadata()?.is_file() {
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut file, &mut copy)?;
            return Self::of(&copy);
        }
        // SAFETY: the mapping is read-only, and its readers check every offset that they take from it. Like perf and
        // the dynamic loader, we rely on nobody truncating a binary or a profile that is being read. The side files
        // of a process that is being recorded can be truncated, and are copied instead.
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }

    /// Gives back the memory before `part`, a slice of these bytes, each time a reader has come some way past
    /// `released`.
    pub fn release_before(&self, part: &[u8], released: &mut usize) {
        const STEP: usize = 2 << 20;
        let offset = part.as_ptr().addr().wrapping_sub(self.as_ptr().addr());
        if offset > *released + STEP && offset <= self.len() {
            self.release(offset);
            *released = offset;
        }
    }

    /// Gives back the memory that holds the first `length` bytes. They can still be read.
    pub fn release(&self, length: usize) {
        if let Self::Mapped(map) = self {
            // SAFETY: the mapping is shared and never written, so a dropped page comes back with the same bytes.
            // The advice only saves memory, so its failure does not matter.
            _ = unsafe { map.unchecked_advise_range(UncheckedAdvice::DontNeed, 0, length.min(map.len())) };
        }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }
}
