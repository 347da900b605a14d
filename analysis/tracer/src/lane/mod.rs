//! A lane: the memory that we share with one thread of the target, holding its translated code and its log.
//!
//! One thread at a time runs in a lane, and we change its code only while that thread is paused or stopped. So
//! translated code can keep scratch values at fixed addresses, and nothing is ever patched under a running processor.
//! When a thread is done with a lane, the next one inherits the translations.

pub mod layout;
mod memory;
mod patience;

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use layout::*;
pub use memory::Memory;
pub use patience::Patience;

use crate::translate::Cache;
use crate::{PathId, Sink, Thread, futex, syscalls};

/// How many log entries go to the sink at once. A thread's request waits for at most that much work.
const SLICE: usize = 512;
/// Bytes of one log that are read before the next, since sinks keep state for each thread.
const TURN: u32 = 16 * CHUNK;

pub struct Lane {
    pub cache: Cache,
    /// Whether the target has only its first page.
    pub folded: bool,
    /// The offset of the ring, and its size.
    log: Offset,
    log_bytes: u32,
    /// How far into the ring we have read.
    read: u32,
}

impl Lane {
    pub fn new(memory: Memory, cookie: u64, log_bytes: u32) -> Self {
        let log = LOG + (memory.remote(LOG).wrapping_neg() % u64::from(CHUNK)) as u32;
        memory.store(LOG_START, memory.remote(log));
        memory.store(LOG_END, memory.remote(log + log_bytes));
        memory.store(COOKIE, cookie);
        memory.store(NAP + 8, 20_000_000);
        memory.word(OWNER).store(nix::unistd::gettid().as_raw() as u32, Relaxed);
        for number in syscalls::WATCHED {
            memory.write(WATCHED_CALLS + number as u32, &[1]);
        }
        let mut lane = Self { cache: Cache::new(memory), folded: false, log, log_bytes, read: 0 };
        lane.rewind();
        lane
    }

    pub fn memory(&self) -> &Memory {
        &self.cache.memory
    }

    /// Frees nearly all the memory of an idle lane.
    pub fn trim(&mut self) {
        if self.cache.holds_memory() {
            self.cache.flush();
            self.cache.shrink();
            self.memory().discard(LANDINGS..STUBS);
        }
    }

    /// Has its thread, if any, find its own way out, as if we had died.
    pub fn abandon(&self) {
        self.memory().word(OWNER).store(libc::FUTEX_OWNER_DIED, SeqCst);
    }

    /// Whether the thread is paused and waits for [`Self::answer`].
    pub fn is_asking(&self) -> bool {
        self.memory().word(REQUEST).load(Acquire) != IDLE
    }

    /// Lets the paused thread go on at `resume`.
    pub fn answer(&self, resume: Offset, patience: &mut Patience) {
        let memory = self.memory();
        memory.store(RESUME, memory.remote(resume));
        let spins = memory.word(SPINS).load(Relaxed);
        let slept = self.wake();
        let next = patience.answered(spins, slept);
        if next != spins {
            memory.word(SPINS).store(next, Relaxed);
        }
    }

    /// Lets the paused thread go on where it meant to. Returns whether it had fallen asleep.
    pub fn wake(&self) -> bool {
        let slept = self.memory().word(REQUEST).swap(IDLE, SeqCst) == SLEEPING;
        if slept {
            futex::wake(self.memory().word(REQUEST));
        }
        slept
    }

    /// Bytes of log between what we have read and the address in `slot`.
    fn unread(&self, slot: Offset) -> u32 {
        let position = self.memory().load(slot).wrapping_sub(self.memory().remote(self.log)) as u32;
        (position.wrapping_add(self.log_bytes).wrapping_sub(self.read) % self.log_bytes) & !3
    }

    /// Bytes of finished chunks that we have not read.
    pub fn backlog(&self) -> u32 {
        self.unread(PUBLISHED)
    }

    /// Whether the ring is over half full.
    pub fn is_congested(&self) -> bool {
        self.backlog() > self.log_bytes / 2
    }

    /// Passes a little of the backlog to `sink`. Returns whether that finished the lane's turn.
    pub fn drain_slice(&mut self, thread: Thread, sink: &mut impl Sink) -> bool {
        self.pass_on(SLICE, thread, sink);
        if self.read.is_multiple_of(CHUNK) {
            self.move_barrier();
        }
        self.read.is_multiple_of(TURN)
    }

    /// Passes the whole log to `sink` and empties it. The thread must be stopped or gone.
    pub fn drain_all(&mut self, thread: Thread, sink: &mut impl Sink) {
        let entries = self.unread(CURSOR) as usize / 4;
        for start in (0..entries).step_by(SLICE) {
            self.pass_on(SLICE.min(entries - start), thread, sink);
        }
        self.rewind();
    }

    /// `read` is a multiple of the slice size here, so the entries do not wrap around the ring.
    fn pass_on(&mut self, count: usize, thread: Thread, sink: &mut impl Sink) {
        let mut paths = [PathId::default(); SLICE];
        for (path, entry) in paths.iter_mut().zip(self.memory().words(self.log + self.read, count)) {
            *path = PathId(entry.load(Relaxed));
        }
        self.read = (self.read + count as u32 * 4) % self.log_bytes;
        sink.executed(thread, &paths[..count]);
    }

    /// One chunk always stays empty, so that a full ring cannot be taken for an empty one.
    fn move_barrier(&self) {
        let barrier = self.log + (self.read + self.log_bytes - CHUNK) % self.log_bytes;
        self.memory().store(BARRIER, self.memory().remote(barrier));
    }

    fn rewind(&mut self) {
        self.read = 0;
        let memory = self.memory();
        memory.store(CURSOR, memory.remote(self.log));
        memory.store(PUBLISHED, memory.remote(self.log));
        memory.word(REQUEST).store(IDLE, Release);
        self.move_barrier();
    }
}
