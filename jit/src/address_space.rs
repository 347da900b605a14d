//! Reserving address space, and sharing it out under a limit such as `ulimit -v`.
//!
//! The stack, the heap and the code region each reserve far more than they touch. If they took all that they could,
//! nothing would be left for ordinary allocations.
#![allow(unsafe_code)]

use std::io;
use std::ptr::NonNull;

/// The most that a reservation which is to get one part in `parts` may ask for: a power of two.
pub fn share(parts: usize) -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: the pointer is to a local of the right type.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    1 << (limit.rlim_cur as usize / parts).max(1).ilog2()
}

/// Anonymous memory that can be read and written, of which only the touched pages take room.
pub struct Reservation {
    pub start: NonNull<u8>,
    pub bytes: usize,
}

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let (access, flags) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE);
        // SAFETY: a new anonymous mapping touches no existing memory.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED);
        start.map(|start| Self { start, bytes }).ok_or_else(io::Error::last_os_error)
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and its owner lets no pointer into it outlive the VM.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.bytes) };
    }
}
