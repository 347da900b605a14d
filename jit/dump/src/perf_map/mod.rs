//! Perf maps: text files with a line of `START SIZE NAME` for each piece of code.
//!
//! The format is `tools/perf/Documentation/jit-interface.txt` in Linux. A map has no times, so where an address was
//! reused it cannot say which name a sample should get.

mod read;
mod write;

use std::path::PathBuf;

pub use read::{Entries, Entry, SkipReason, SkippedLine, entries, is_perf_map};
pub use write::PerfMapWriter;

/// Where perf looks for the map of `pid`. `TMPDIR` plays no part.
pub fn path_for(pid: u32) -> PathBuf {
    format!("/tmp/perf-{pid}.map").into()
}
