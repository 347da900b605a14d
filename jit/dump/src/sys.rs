//! The three system calls that the standard library lacks. All of the crate's `unsafe` is here.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::ptr;

/// `CLOCK_MONOTONIC` in nanoseconds, the clock of `perf record -k mono`.
pub(crate) fn monotonic_nanoseconds() -> u64 {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `now` is valid for writes, and Linux always has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// The calling thread's id in its own PID namespace.
pub(crate) fn thread_id() -> u32 {
    // SAFETY: `gettid` takes nothing and cannot fail.
    unsafe { libc::gettid() as u32 }
}

/// Maps the file's first page as executable, for the life of the process, so that even a later `perf record -p` sees it.
pub(crate) fn map_marker(file: &File) -> io::Result<()> {
    let protection = libc::PROT_READ | libc::PROT_EXEC;
    // SAFETY: the kernel picks a free address, and the page is never read, written or run.
    let page = unsafe { libc::mmap(ptr::null_mut(), 1, protection, libc::MAP_PRIVATE, file.as_raw_fd(), 0) };
    if page == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(()) }
}
