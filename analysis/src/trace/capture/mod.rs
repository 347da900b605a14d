//! Gets a [`Trace`] from a live process.
//!
//! The work happens in the tracer's guardian process, which sends back the finished trace: [`bursts`] samples the run
//! in time, and [`exact`] follows all of it.

mod bursts;
mod census;
mod exact;
mod misses;
mod paths;
mod pause;
mod reservoir;
mod speed;

use std::os::fd::RawFd;
use std::time::Duration;

use jitscope_tracer::{Guardian, Obstacle, Post, Scope, Sink, Tracer};
pub use jitscope_tracer::{Target, permit_tracing};
use nix::time::ClockId;
use serde::{Deserialize, Serialize};

use super::Trace;
use crate::model::{Cpu, Geometry};
use crate::{Error, Result};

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
    /// Whether to measure [`Trace::native_rates`] between bursts.
    pub measure_speed: bool,
    /// The speed is first measured this long after the delay, and again each time the run has grown by half.
    pub first_measurement: Duration,
    /// Whether bursts are spread out so as to slow the program little.
    pub frugal: bool,
    /// Perf events that are stopped during each burst, so that they count only native execution.
    pub paused_counters: Vec<RawFd>,
    /// The L1 instruction cache, in 64-byte lines, for exact counts.
    pub l1i: Geometry,
    /// The first-level instruction TLB, in 4 KiB pages, for exact counts.
    pub itlb: Geometry,
}

impl Default for Options {
    fn default() -> Self {
        let Cpu { l1i, itlb, .. } = Cpu::host();
        Self {
            exact: false,
            warm_up: 1_000_000,
            length: 2_000_000,
            spacing: Duration::from_millis(4),
            delay: Duration::ZERO,
            max_bursts: 64,
            measure_speed: true,
            first_measurement: Duration::from_millis(200),
            frugal: true,
            paused_counters: Vec::new(),
            l1i,
            itlb,
        }
    }
}

/// What a capture yields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Captured {
    pub trace: Trace,
    /// What could not be traced, and why.
    pub warnings: Vec<String>,
}

/// Tracing in progress, in a process of its own. Dropping this lets the target go.
pub struct Capture {
    guardian: Guardian,
}

impl Capture {
    /// Returns once the tracer is attached. It never reaps the target: the parent waits for it as usual.
    pub fn start(target: Target, options: &Options) -> Result<Self> {
        let trace = |post: &Post| match options.exact {
            true => exact::trace(post, target, options),
            false => bursts::trace(post, target, options),
        };
        let mut guardian =
            Guardian::spawn(&options.paused_counters, trace).map_err(Error::system("start the tracer"))?;
        let attached: Result<(), String> = guardian.receive().map_err(Error::system("start the tracer"))?;
        attached.map_err(Error::Refused)?;
        Ok(Self { guardian })
    }

    /// Lets go of whatever is still running, and returns what was traced.
    pub fn finish(mut self) -> Result<Captured> {
        self.guardian.stop();
        self.guardian.receive().map_err(|_| Error::Refused("the tracer was killed before it had finished".into()))
    }
}

/// Attaches, and tells [`Capture::start`] how that went.
fn attach<'a, S: Sink>(post: &'a Post, target: Target, scope: Scope, sink: &'a mut S) -> Option<Tracer<'a, S>> {
    let tracer = Tracer::attach(post, target, scope, sink);
    post.send(&tracer.as_ref().map(|_| ()).map_err(Obstacle::to_string)).ok()?;
    tracer.ok()
}

/// Lets the target go, and sends [`Capture::finish`] the trace that `conclude` makes of the sink.
fn hand_over<S: Sink>(post: &Post, mut tracer: Tracer<S>, conclude: impl FnOnce(&mut S) -> Trace) {
    let warnings = tracer.release().iter().map(ToString::to_string).collect();
    // If the parent is gone, there is nobody to tell.
    let _ = post.send(&Captured { trace: conclude(tracer.sink()), warnings });
}

fn now() -> u64 {
    Duration::from(ClockId::CLOCK_MONOTONIC.now().expect("the monotonic clock exists")).as_nanos() as u64
}
