//! Where things are in a lane, as offsets from its start.
//!
//! From the second page up to [`STUBS`] it is writable in the target, and the rest is executable; nothing is both.
//! Words that the two sides write at different times have cache lines of their own.

/// A position in a lane.
pub type Offset = u32;

pub const PAGE: u32 = 4096;

/// The last page is unused: it is the first of the next lane, which is how that one gets mapped.
pub const SIZE: u32 = 256 << 20;

/// A random number by which to recognise the lane in a process.
pub const COOKIE: Offset = 0;

// ---- Written by the thread as it runs ----

/// The program's registers while ours are in their place, by register number. The flags take the slot of `rsp`.
pub const REGISTERS: Offset = PAGE;
/// The address of the next log entry.
pub const CURSOR: Offset = PAGE + 128;
/// Where in the program an indirect branch is going.
pub const TARGET: Offset = PAGE + 136;
/// The offset of the stub through which the thread paused.
pub const STUB: Offset = PAGE + 144;
/// The address at which a paused thread carries on.
pub const RESUME: Offset = PAGE + 152;

// ---- Polled by the tracer ----

/// A futex: [`IDLE`], [`ASKING`] or [`SLEEPING`].
pub const REQUEST: Offset = PAGE + 256;
/// A futex that the thread increments when it has work for the tracer.
pub const BELL: Offset = PAGE + 260;
/// The cursor as it was at the end of the last chunk.
pub const PUBLISHED: Offset = PAGE + 264;

pub const IDLE: u32 = 0;
pub const ASKING: u32 = 1;
pub const SLEEPING: u32 = 2;

// ---- Written by the tracer ----

/// The address of the chunk that the thread must not start.
pub const BARRIER: Offset = PAGE + 384;
pub const LOG_START: Offset = PAGE + 392;
pub const LOG_END: Offset = PAGE + 400;
/// Nonzero if the tracer needs a futex call to notice the bell.
pub const TRACER_ASLEEP: Offset = PAGE + 408;
/// How often the thread polls for an answer before it sleeps.
pub const SPINS: Offset = PAGE + 412;
/// A `timespec`: how long it sleeps before it checks on the tracer.
pub const NAP: Offset = PAGE + 416;
/// A node of the tracer's robust futex list.
pub const ROBUST_NODE: Offset = PAGE + 520;
/// The robust futex: the tracer's thread id, until the kernel sets `FUTEX_OWNER_DIED`.
pub const OWNER: Offset = PAGE + 528;

// ---- Tables ----

/// A byte for each value of `ax`: nonzero if the tracer must hear of that system call first.
pub const WATCHED_CALLS: Offset = 2 * PAGE;
/// A byte for each page of checked code: nonzero while the program may not execute it.
pub const PAGE_BARS: Offset = WATCHED_CALLS + (1 << 16);
pub const MAX_PAGE_BARS: u32 = 1 << 16;
/// For each 16-bit hash of a program address, the first landing to try, as a 32-bit distance from [`STUBS`].
pub const LANDINGS: Offset = PAGE_BARS + MAX_PAGE_BARS;
pub const LANDINGS_BYTES: u32 = 4 << 16;

/// The log is a ring of 32-bit path ids. It starts at the first address from here that is a multiple of [`CHUNK`].
pub const LOG: Offset = LANDINGS + LANDINGS_BYTES;
/// A chunk ends when the low 16 bits of the cursor are zero, which can be tested without touching the flags.
pub const CHUNK: u32 = 1 << 16;
/// The longest ring: a few milliseconds' worth, so that a thread runs on while another has the tracer's processor.
pub const LONG_LOG: u32 = 112 * CHUNK;
pub const SHORT_LOG: u32 = 16 * CHUNK;

// ---- Code ----

pub const STUBS: Offset = 8 << 20;
pub const STUB_BYTES: u32 = 32;
/// In a stub: the program address at which to go on without the tracer, or zero for the one in [`TARGET`].
pub const STUB_ADDRESS: u32 = 16;
/// In a stub: zero, or if it ends a chunk, the offset at which to go on.
pub const STUB_RESUME: u32 = 24;

pub const ROUTINES: Offset = 96 << 20;
pub const FRAGMENTS: Offset = ROUTINES + PAGE;
pub const FRAGMENTS_END: Offset = SIZE - PAGE;

const _: () = assert!(LOG + CHUNK + LONG_LOG <= STUBS);
