//! The bytes of a large file, mapped so that only the parts that are read cost anything.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::ops::Deref;

use memmap2::{Mmap, UncheckedAdvice};

/// A file's bytes.
pub(crate) enum Contents {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

impl Contents {
    /// Maps `file`. A pipe is first copied to an unnamed temporary file.
    pub fn of(file: &File) -> io::Result<Self> {
        if !file.metadata()?.is_file() {
            return Self::through_temporary(file);
        }
        // SAFETY: the mapping is read-only, and its readers check every offset that they take from it. Like perf and
        // the dynamic loader, we rely on nobody truncating a binary or a profile that is being read. The side files
        // of a process that is still running can be truncated, and are copied instead.
        unsafe { Mmap::map(file) }.map(Self::Mapped)
    }

    /// A copy of a file that may yet be truncated. It takes memory only if there is no room for it on disk.
    pub fn copy_of(mut file: &File) -> io::Result<Self> {
        Self::through_temporary(file).or_else(|_| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| Self::Owned(bytes))
        })
    }

    fn through_temporary(mut file: &File) -> io::Result<Self> {
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut file, &mut copy)?;
        Self::of(&copy)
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
