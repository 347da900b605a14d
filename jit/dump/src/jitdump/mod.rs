//! Jitdump: a binary log of code loads, with times, bytes, source lines and unwinding.
//!
//! The format is `tools/perf/Documentation/jitdump-specification.txt` in Linux. Where perf's reader
//! (`tools/perf/util/jitdump.c`, `genelf.c`) differs from that document, this module follows the reader.
//!
//! [`JitDump::records`] gives a file as it is; [`JitDump::events`] joins each load with its lines and corrects known
//! quirks. [`Encoder`] builds a dump in memory, and [`JitDumpWriter`] keeps the running process's own.

mod cursor;
pub(crate) mod eh_frame;
mod encode;
mod events;
mod lines;
mod overlap;
mod read;
mod record;
mod write;

pub use encode::Encoder;
pub use events::{Event, Events, Function};
pub use lines::{Line, Lines};
pub use overlap::UnwindOverlap;
pub use read::{Damage, DamageKind, HeaderError, JitDump, Records, is_jitdump};
pub use record::{DebugInfo, Header, Load, Move, Record, UnwindingInfo};
pub use write::JitDumpWriter;

/// The only name under which perf accepts the dump of `pid`, the pid being as the process itself sees it.
pub fn file_name(pid: u32) -> String {
    format!("jit-{pid}.dump")
}

/// The pid in a dump's file name; the inverse of [`file_name`].
pub fn pid_in_file_name(name: &str) -> Option<u32> {
    name.strip_prefix("jit-")?.strip_suffix(".dump")?.parse().ok()
}
