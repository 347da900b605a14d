//! Gets a [`Trace`] from a live process.

use std::time::Duration;

use super::Trace;
use crate::{Error, Result};

/// The process to trace. Its threads and descendants are traced too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A child that has called [`permit_tracing`] and waits to call `exec`. Tracing starts at that `exec`.
    Held(u32),
    /// A process that is already running.
    Running(u32),
}

/// The shape of a set-associative structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub sets: usize,
    pub ways: usize,
}

/// How to trace.
#[derive(Clone, Debug)]
pub struct Options {
    /// Trace every instruction and keep bursts of that, rather than trace only bursts.
    pub exact: bool,
    /// Instructions at the start of a burst that are not counted.
    pub warm_up: u64,
    /// Instructions in a burst after its warm-up.
    pub length: u64,
    /// The least mean time between bursts. It grows with the length of the run and the cost of tracing.
    pub spacing: Duration,
    /// How long the program runs before the first burst.
    pub delay: Duration,
    /// The most bursts to keep.
    pub max_bursts: usize,
    /// The L1 instruction cache, in 64-byte lines, for exact counts.
    pub l1i: Geometry,
    /// The first-level instruction TLB, in 4 KiB pages, for exact counts.
    pub itlb: Geometry,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            exact: false,
            warm_up: 1_000_000,
            length: 2_000_000,
            spacing: Duration::from_millis(4),
            delay: Duration::ZERO,
            max_bursts: 64,
            l1i: Geometry { sets: 64, ways: 8 },
            itlb: Geometry { sets: 1, ways: 64 },
        }
    }
}

/// What a capture yields.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Captured {
    pub trace: Trace,
    /// What could not be traced, and why.
    pub warnings: Vec<String>,
}

/// Lets the parent's tracer attach to the calling process where Yama restricts `ptrace`. Call it between `fork` and
/// `exec`; it is async-signal-safe.
pub fn permit_tracing() {}

/// Tracing in progress, in a process of its own. Dropping this lets the target go.
pub struct Capture {}

impl Capture {
    /// Returns once the tracer is attached. It never reaps the target: the parent waits for it as usual.
    pub fn start(_target: Target, _options: &Options) -> Result<Self> {
        Err(Error::Refused("this build has no tracer".into()))
    }

    /// Lets go of whatever is still running, and returns what was traced.
    pub fn finish(self) -> Result<Captured> {
        Ok(Captured::default())
    }
}
