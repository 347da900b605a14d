//! Futexes: waking a thread of the target, sleeping until one wants us, and telling them all if we die.
//!
//! See futex(2), and the kernel's `Documentation/locking/robust-futex-ABI.rst` and `userspace-api/futex2.rst`.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::time::TimeSpec;
use nix::time::ClockId;

use crate::lane::Memory;
use crate::lane::layout::{OWNER, ROBUST_NODE};

pub fn wake(word: &AtomicU32) {
    // SAFETY: waking only uses the address as a key.
    unsafe { libc::syscall(libc::SYS_futex, word.as_ptr(), libc::FUTEX_WAKE, 1) };
}

/// The kernel's `struct futex_waitv`.
#[repr(C)]
struct Waiter {
    value: u64,
    address: u64,
    flags: u32,
    reserved: u32,
}

/// Sleeps until a word is woken or differs from its value, a signal arrives, or at most `timeout`.
/// Returns false if the time ran out.
pub fn wait_for_any(words: &[(&AtomicU32, u32)], timeout: Duration) -> bool {
    const MAX_WAITERS: usize = 128;
    const SIZE_U32: u32 = 2;
    /// How often to look at words that the kernel cannot watch for us.
    const POLL: Duration = Duration::from_micros(100);

    let timeout = if words.len() > MAX_WAITERS { timeout.min(POLL) } else { timeout };
    let waiter = |&(word, value): &(&AtomicU32, u32)| Waiter {
        value: value.into(),
        address: word.as_ptr() as u64,
        flags: SIZE_U32,
        reserved: 0,
    };
    let waiters: Vec<Waiter> = words.iter().take(MAX_WAITERS).map(waiter).collect();
    let now = ClockId::CLOCK_MONOTONIC.now().expect("the monotonic clock exists");
    let deadline = now + TimeSpec::from(timeout);
    let deadline: *const libc::timespec = deadline.as_ref();
    // SAFETY: the kernel only reads the array, the words and the deadline, which all outlive the call.
    let result = unsafe {
        libc::syscall(libc::SYS_futex_waitv, waiters.as_ptr(), waiters.len(), 0, deadline, libc::CLOCK_MONOTONIC)
    };
    match Errno::result(result) {
        // The call came with Linux 5.16, and older container runtimes forbid it.
        Err(Errno::ENOSYS | Errno::EPERM) => {
            std::thread::sleep(timeout.min(POLL));
            false
        }
        result => result != Err(Errno::ETIMEDOUT),
    }
}

/// The kernel's `struct robust_list_head`.
#[repr(C)]
struct RobustHead {
    first: Cell<u64>,
    futex_offset: i64,
    pending: u64,
}

/// The lanes that the kernel marks when the calling thread dies, however it dies.
///
/// This takes the place of the C library's list, so the thread cannot also use robust mutexes.
pub struct Mourners(&'static RobustHead);

impl Mourners {
    pub fn register() -> Self {
        let futex_offset = (OWNER - ROBUST_NODE).into();
        let head: &RobustHead = Box::leak(Box::new(RobustHead { first: Cell::new(0), futex_offset, pending: 0 }));
        let mourners = Self(head);
        mourners.set([]);
        // SAFETY: the head has the kernel's layout and is never freed. The kernel checks each pointer that it follows.
        unsafe { libc::syscall(libc::SYS_set_robust_list, std::ptr::from_ref(head), size_of::<RobustHead>()) };
        mourners
    }

    /// Replaces the list.
    pub fn set<'a>(&self, lanes: impl IntoIterator<Item = &'a Memory>) {
        let mut next = std::ptr::from_ref(self.0) as u64;
        // In a fixed order, the lanes that stay are on the list at every step.
        let mut lanes = Vec::from_iter(lanes);
        lanes.sort_unstable_by_key(|lane| lane.quad(ROBUST_NODE).as_ptr());
        for lane in lanes {
            lane.store(ROBUST_NODE, next);
            next = lane.quad(ROBUST_NODE).as_ptr() as u64;
        }
        self.0.first.set(next);
    }
}
