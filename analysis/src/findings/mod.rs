//! Findings: everything that a report shows, as plain data.
//!
//! Figures from samples and counters are measured, [`Counts`] are simulated, and remedies are predicted. Whatever
//! the recording cannot tell is `None`, never zero. Work is linear in the size of the recording, but for sorting.

mod calls;
mod comparison;
mod footprint;
mod groups;
mod heat_map;
mod metric;
mod placement;
mod remedies;
mod traced;
mod verdict;

pub use calls::{CallTree, Caller, Node, Weight};
pub use comparison::{Comparison, Layout, Measured, Predicted, Workload};
pub use footprint::{Footprint, Reach, Structure, Use};
pub use groups::{Class, Cost, Focus, Function, Group, SampledEvent};
pub use heat_map::{HeatMap, Shading};
pub use metric::Metric;
pub use placement::Placement;
pub use traced::{Moment, Traced};
pub use verdict::{Cause, Level, Verdict};

use remedies::Remedies;

use crate::annotate::Annotator;
use crate::model::Counts;
use crate::recording::{EventId, Source, Unit};
use crate::{Recording, Result, counters, what_if};

/// What one recording says.
#[derive(Debug)]
pub struct Findings<'a> {
    pub recording: &'a Recording,
    pub samples: Samples,
    /// The event whose periods are [`Cost::time`].
    pub main_event: Option<EventId>,
    /// The other events that were sampled, such as the hardware's misses.
    pub other_events: Vec<SampledEvent<'a>>,
    pub total: Cost,
    pub verdict: Option<Verdict>,
    /// The hardware's figures for each kind of core, the busiest first. Empty without counters.
    pub measured: Vec<counters::Measured>,
    pub traced: Option<Traced>,
    /// Every function, costliest first. So are the groups below.
    pub functions: Vec<Function<'a>>,
    pub focus: Option<Focus>,
    pub tiers: Vec<Group>,
    pub threads: Vec<Group>,
    pub mappings: Vec<Group>,
    pub footprint: Option<Footprint>,
    /// Where the JIT put its code, if it named any.
    pub placement: Option<Placement>,
    /// Other layouts, best first, from [`Findings::with_remedies`].
    pub remedies: Option<Workload>,
    /// Each is a sentence that ends with the fix.
    pub doubts: Vec<String>,
}

/// Counts over all events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Samples {
    pub total: u64,
    pub unnamed: u64,
    pub ambiguous: u64,
    pub lost: u64,
}

/// With fewer samples, a function's share of the time is mostly chance.
const FEW_SAMPLES: u64 = 100;
/// With fewer bursts, whole phases of a program may be missed.
const FEW_BURSTS: f64 = 6.0;

impl<'a> Findings<'a> {
    /// Simulates the trace, if there is one, and groups everything.
    pub fn of(recording: &'a Recording) -> Result<Self> {
        Ok(Self::with_trace(recording, Traced::of(recording)?))
    }

    /// As [`Findings::of`], and also replays the trace under a few other layouts.
    pub fn with_remedies(recording: &'a Recording) -> Result<Self> {
        let Some(trace) = recording.trace.as_ref().filter(|trace| !trace.bursts.is_empty()) else {
            return Self::of(recording);
        };
        let (remedies, findings) = std::thread::scope(|scope| {
            if what_if::threads_for(trace) == 1 {
                return (Remedies::predict(recording), Self::of(recording));
            }
            let remedies = scope.spawn(|| Remedies::predict(recording));
            let findings = Self::of(recording);
            (remedies.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), findings)
        });
        let mut findings = findings?;
        match remedies {
            Ok(remedies) => {
                findings.remedies = findings.traced.as_ref().map(|traced| remedies.ranked(recording, traced))
            }
            Err(error) => findings.doubts.push(format!("no layouts were predicted: {error}")),
        }
        Ok(findings)
    }

    fn with_trace(recording: &'a Recording, traced: Option<Traced>) -> Self {
        let main_event = recording.main_event();
        let groups::Groups { total, functions, tiers, threads, mappings } =
            groups::Groups::of(recording, main_event, traced.as_ref());
        let measured = recording.counters.measured();
        let mut findings = Self {
            recording,
            samples: Samples {
                total: recording.samples.len() as u64,
                unnamed: recording.unnamed_samples(),
                ambiguous: recording.ambiguous_samples(),
                lost: recording.events.iter().fold(0, |lost, event| event.lost.saturating_add(lost)),
            },
            main_event,
            other_events: SampledEvent::all_but(main_event, recording),
            verdict: Verdict::of(measured.first(), traced.as_ref()),
            focus: Focus::of(&functions, &total),
            footprint: traced.as_ref().and_then(|traced| Footprint::of(recording, &traced.blocks)),
            placement: Placement::of(recording),
            remedies: None,
            doubts: recording.doubts.iter().map(ToString::to_string).collect(),
            total,
            measured,
            traced,
            functions,
            tiers,
            threads,
            mappings,
        };
        findings.add_own_doubts();
        findings
    }

    /// The CPU time that the samples stand for, if they were taken by a clock.
    pub fn cpu_seconds(&self) -> Option<f64> {
        let by_clock = self.recording.events[self.main_event?].unit == Unit::Nanoseconds;
        self.total.time.filter(|_| by_clock).map(|nanoseconds| nanoseconds as f64 / 1e9)
    }

    /// Disassembles with the trace's counts beside the samples.
    pub fn annotator(&self) -> Annotator<'a> {
        let blocks = self.traced.iter().flat_map(|traced| traced.for_annotation(self.recording));
        Annotator::new(self.recording, blocks)
    }

    fn add_own_doubts(&mut self) {
        self.doubts.extend(self.measured.iter().take(1).flat_map(|core| &core.caveats).map(ToString::to_string));
        let total = self.samples.total;
        if (1..FEW_SAMPLES).contains(&total) {
            self.doubts.push(format!("shares of time are rough, with only {total} samples; record a longer run"));
        }
        let Some(trace) = &self.recording.trace else { return };
        // Kish's effective size: a few bursts that stand for most of the run count as few.
        let weights = || trace.bursts.iter().map(|burst| burst.weight);
        let bursts = weights().sum::<f64>().powi(2) / weights().map(|weight| weight * weight).sum::<f64>();
        if trace.exact.is_none() && bursts < FEW_BURSTS {
            self.doubts.push(format!(
                "the simulated figures rest on about {bursts:.0} of the run's moments, and may miss whole phases; \
                 record a longer run, or use --exact"
            ));
        }
        if let Some(calibration) = self.recording.calibration.as_ref().filter(|calibration| !calibration.cpu.known) {
            let core = &calibration.cpu.core;
            self.doubts.push(format!(
                "this CPU is not in the model's table, so its op cache, TLBs and BTB have the sizes of {core}'s; \
                 `jitscope compare PROGRAM.py` shows how well the model fits it"
            ));
        }
        if let Some(exact) = trace.exact.as_ref().filter(|exact| exact.untraced_stretches > 0) {
            self.doubts.push(format!(
                "{} stretches ran outside the tracer, so the counts are a lower bound; rates are still sound",
                exact.untraced_stretches
            ));
        }
    }
}

/// `part` of `whole`, unless there is no whole.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The counts of nothing, if the recording has counts at all.
fn no_counts(traced: Option<&Traced>) -> Option<Counts> {
    traced.map(|_| Counts::default())
}

/// What to call a recording: its command, where it has one.
pub fn title(recording: &Recording) -> String {
    match &recording.source {
        Source::Launched { command, .. } => command.join(" "),
        Source::Attached { pid, command } => format!("{} (process {pid})", command.join(" ")),
        Source::PerfData { command } if command.is_empty() => "perf.data".to_owned(),
        Source::PerfData { command } => command.join(" "),
        Source::Jitdump => "Code in a jitdump".to_owned(),
        Source::PerfMap => "Code in a perf map".to_owned(),
    }
}
