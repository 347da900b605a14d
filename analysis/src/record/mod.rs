//! Records a process: samples, counters and traces, and the names of its code.

use std::ffi::OsString;
use std::fs::File;
use std::time::Duration;

use crate::{Error, Recording, Result};

/// What to record.
#[derive(Debug)]
pub enum Target {
    /// Start a command, and record it and its children until it exits.
    Launch(Launch),
    /// Record a running process until it exits, the time is up, or we are interrupted.
    Attach { pid: u32, duration: Option<Duration> },
}

/// A command to start.
#[derive(Debug, Default)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Variables to set, beyond our own environment.
    pub environment: Vec<(OsString, OsString)>,
    /// The folder to run it in, if not ours.
    pub folder: Option<std::path::PathBuf>,
    /// Its standard input, if not ours.
    pub stdin: Option<File>,
    /// Its standard output, if not ours.
    pub stdout: Option<File>,
    /// Its standard error, if not ours.
    pub stderr: Option<File>,
}

/// How much to trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    Off,
    /// Short stretches at random moments.
    Bursts,
    /// Every user-mode instruction. There are then no samples, since they would time the tracer.
    Exact,
}

/// How to record.
#[derive(Clone, Debug)]
pub struct Options {
    pub tracing: Tracing,
    /// Samples per second of CPU time, for each thread.
    pub frequency: u32,
    /// Whether to make a launched runtime name its code.
    pub runtime_flags: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { tracing: Tracing::Bursts, frequency: 999, runtime_flags: true }
    }
}

/// Records `target`. `notify` gets lines for the user, such as the flags that were added.
///
/// A launched command's exit is in [`Recording::source`]. Ctrl-C, or a crash of the target, still gives a recording.
pub fn record(_target: Target, _options: &Options, _notify: &mut dyn FnMut(&str)) -> Result<Recording> {
    Err(Error::Refused("recording is not built yet".into()))
}
