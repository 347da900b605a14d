//! Our view of a lane's shared memory.
//!
//! The target can write to it at any time, so we never form a reference to plain data in it, and whoever reads a word
//! checks it before use. The file is sealed against shrinking, so access cannot fault.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use nix::sys::mman::{MapFlags, MmapAdvise, ProtFlags, madvise, mmap, munmap};

use super::layout::{Offset, SIZE};

/// [`SIZE`] bytes that are also mapped in the target.
pub struct Memory {
    local: NonNull<u8>,
    /// Where the target sees them.
    remote: u64,
}

impl Memory {
    pub fn map(file: &File, position: u64, remote: u64) -> io::Result<Self> {
        const LENGTH: NonZeroUsize = NonZeroUsize::new(SIZE as usize).unwrap();
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel chooses the address, so no existing memory changes.
        let local = unsafe { mmap(None, LENGTH, access, MapFlags::MAP_SHARED, file, position as i64) }?;
        Ok(Self { local: local.cast(), remote })
    }

    /// The target's address for `offset`.
    pub fn remote(&self, offset: Offset) -> u64 {
        self.remote + u64::from(offset)
    }

    /// The offset of the target's `address`, if it is in this lane.
    pub fn offset_of(&self, address: u64) -> Option<Offset> {
        address.checked_sub(self.remote).filter(|&offset| offset < SIZE.into()).map(|offset| offset as Offset)
    }

    fn pointer(&self, offset: Offset, bytes: usize) -> *mut u8 {
        assert!(offset as usize + bytes <= SIZE as usize);
        self.local.as_ptr().wrapping_add(offset as usize)
    }

    pub fn word(&self, offset: Offset) -> &AtomicU32 {
        assert!(offset.is_multiple_of(4));
        // SAFETY: the pointer is aligned and in the mapping, which lives as long as `self`.
        unsafe { AtomicU32::from_ptr(self.pointer(offset, 4).cast()) }
    }

    pub fn quad(&self, offset: Offset) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8));
        // SAFETY: as in `word`.
        unsafe { AtomicU64::from_ptr(self.pointer(offset, 8).cast()) }
    }

    pub fn load(&self, offset: Offset) -> u64 {
        self.quad(offset).load(Ordering::Acquire)
    }

    pub fn store(&self, offset: Offset, value: u64) {
        self.quad(offset).store(value, Ordering::Release);
    }

    pub fn write(&self, offset: Offset, bytes: &[u8]) {
        // SAFETY: the destination is in the mapping, which no slice points into.
        unsafe { self.pointer(offset, bytes.len()).copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) }
    }

    pub fn zero(&self, offset: Offset, bytes: u32) {
        // SAFETY: as in `write`.
        unsafe { self.pointer(offset, bytes as usize).write_bytes(0, bytes as usize) }
    }

    /// Gives whole pages back to the system, for both sides. What they hold afterwards is unspecified.
    pub fn discard(&self, pages: std::ops::Range<Offset>) {
        let Some(start) = NonNull::new(self.pointer(pages.start, pages.len())) else { return };
        // SAFETY: the pages stay mapped, so this is no more than a write of zeros.
        let _ = unsafe { madvise(start.cast(), pages.len(), MmapAdvise::MADV_REMOVE) };
    }

    /// The `count` words from `offset` on.
    pub fn words(&self, offset: Offset, count: usize) -> &[AtomicU32] {
        assert!(offset.is_multiple_of(4));
        // SAFETY: as in `word`, and any bits are a valid `AtomicU32`.
        unsafe { std::slice::from_raw_parts(self.pointer(offset, count * 4).cast(), count) }
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // The lane may be on the robust list, which the kernel can follow only through memory that is still mapped.
        if std::thread::panicking() {
            return;
        }
        // SAFETY: this is our own mapping, and every borrow of it has ended.
        let _ = unsafe { munmap(self.local.cast(), SIZE as usize) };
    }
}
