//! Doubts about a recording's input. Each prints as one warning that ends with the fix.

use serde::{Deserialize, Serialize};

/// Something that makes a recording less complete or less sure than it could be.
///
/// The order of the variants is part of the file format: add new ones at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Doubt {
    #[error(
        "{path} is damaged at byte {offset} ({reason}), and only what comes before was read; \
             if its writer was killed or ran out of disk, record again to get the rest"
    )]
    Damaged { path: String, offset: u64, reason: String },

    #[error(
        "{path}: skipped {count} lines that are not `START SIZE name` in hex, the first at line {first}; \
             check that only one writer appends to it"
    )]
    SkippedLines { path: String, count: u64, first: u64 },

    #[error("process {pid} has {samples} of the samples in generated code, and no jitdump or perf map was found in {}; \
             record with `jitscope record`, or name the file with --jitdump or --perf-map", .searched.join(", "))]
    NoSideFiles { pid: u32, samples: u64, searched: Vec<String> },

    #[error(
        "{unnamed} of {samples} samples in the generated code of process {pid} are not in {path}, which is \
             stale or incomplete; record with `jitscope record`, or have the runtime write a jitdump"
    )]
    StaleSideFile { pid: u32, path: String, unnamed: u64, samples: u64 },

    #[error(
        "for {samples} of the samples the address is ambiguous: it has had several names, and got the last; \
             a jitdump has the times that tell them apart"
    )]
    Ambiguous { samples: u64 },

    #[error(
        "the times in {path} do not match the samples' clock, so reused addresses got their last name; \
             record with `perf record -k mono` or `jitscope record`"
    )]
    ClockMismatch { path: String },

    #[error(
        "the process never mapped {path} as executable, so perf itself would not find it; \
             it was read anyway, and the runtime should map a page of it"
    )]
    NoMarker { path: String },

    #[error(
        "{path} cannot be read ({reason}), which leaves {samples} of the samples unnamed; \
             make the report on the machine that recorded, or restore the file"
    )]
    MissingBinary { path: String, reason: String, samples: u64 },

    #[error(
        "{path} has been rebuilt since it ran, which leaves {samples} of the samples unnamed; \
             restore the old file or record again"
    )]
    RebuiltBinary { path: String, samples: u64 },

    #[error(
        "parts of {path} have no symbols, which leaves {samples} of the samples unnamed; install its debug symbols"
    )]
    StrippedBinary { path: String, samples: u64 },

    #[error("the kernel dropped {count} samples or other records; sample less often")]
    Lost { count: u64 },

    #[error(
        "time in the kernel is left out, since kernel.perf_event_paranoid is {paranoid}; \
             `sysctl kernel.perf_event_paranoid=1` includes it"
    )]
    KernelExcluded { paranoid: i32 },

    #[error("the kernel has no names, for {samples} of the samples: {reason}")]
    KernelUnnamed { samples: u64, reason: String },

    #[error("samples come from a timer, and have no callers and no time in the kernel: {reason}")]
    TimerFallback { reason: String },

    #[error("there are no samples: {reason}")]
    NoSamples { reason: String },

    #[error("the program was not traced: {reason}")]
    NotTraced { reason: String },

    #[error("{runtime} {advice}")]
    Runtime { runtime: String, advice: String },

    #[error("{path} was not read: {reason}")]
    Ignored { path: String, reason: String },

    /// A doubt raised by another part of the recorder, in its own words.
    #[error("{0}")]
    Other(String),
}
