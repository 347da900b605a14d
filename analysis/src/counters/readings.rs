//! Raw counts, as a recording stores them.
//!
//! Nothing derived is stored, so a corrected formula applies to old recordings too.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{Core, Measured, Signal};

/// What the hardware counted in user mode, over all of a target's threads and children.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Readings {
    /// One entry for each kind of core.
    pub cores: Vec<CoreReadings>,
    /// Why there are none, if counting was tried.
    pub unavailable: Option<Unavailable>,
}

impl Readings {
    /// The figures of each kind of core that the target ran on, the busiest first.
    pub fn measured(&self) -> Vec<Measured> {
        let mut measured: Vec<_> = self.cores.iter().filter_map(Measured::new).collect();
        measured.sort_by_key(|core| std::cmp::Reverse(core.counts.cycles));
        measured
    }

    /// Instructions retired on all kinds of core.
    pub fn instructions(&self) -> Option<u64> {
        self.measured().iter().filter_map(|core| core.counts.instructions).reduce(u64::saturating_add)
    }
}

/// Why nothing was counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Unavailable {
    #[error("this machine exposes no hardware counters (no PMU), as is usual in a virtual machine")]
    NoPmu,
    /// `perf_event_paranoid` is above 2.
    #[error(
        "kernel.perf_event_paranoid is {0}, which forbids profiling; run `sudo sysctl kernel.perf_event_paranoid=2`"
    )]
    Paranoid(i32),
    #[error(
        "a security policy forbids perf_event_open on this process; in a container, add the capability \
         PERFMON (`docker run --cap-add PERFMON`), and otherwise run as the process's user"
    )]
    Policy,
    /// Some hypervisors advertise counters and never run them.
    #[error("the hardware counters opened but counted nothing; the hypervisor or another profiler may hold them")]
    Silent,
    #[error("the counters could not be used: {0}")]
    Failed(String),
}

/// The counts of one PMU.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CoreReadings {
    pub core: Core,
    pub smt: bool,
    /// Whether the target could also run on another kind of core.
    pub hybrid: bool,
    /// The groups of every thread that was opened.
    pub groups: Vec<GroupReading>,
    /// The names of events that the kernel would not open.
    pub refused: Vec<String>,
}

/// Events that were counted over exactly the same time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupReading {
    /// Nanoseconds for which the target ran.
    pub enabled: u64,
    /// Nanoseconds of those for which this group had the counters.
    pub running: u64,
    /// Not scaled.
    pub counts: Vec<(Signal, u64)>,
}

impl GroupReading {
    fn count(&self, signal: Signal) -> Option<f64> {
        self.counts.iter().find(|(counted, _)| *counted == signal).map(|&(_, count)| count as f64)
    }
}

impl CoreReadings {
    /// Occurrences of `signal` per cycle, over the time that it was counted.
    pub(super) fn rate(&self, signal: Signal) -> Option<f64> {
        let pairs = self.groups.iter().filter_map(|group| group.count(signal).zip(group.count(Signal::Cycles)));
        let (count, cycles) = pairs.fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
        (cycles > 0.0).then(|| count / cycles)
    }

    /// The cycles of the whole run on this kind of core.
    pub(super) fn cycles(&self) -> Option<f64> {
        let cycles: f64 = self.groups.iter().filter_map(|group| group.count(Signal::Cycles)).sum();
        let running: f64 = self.groups.iter().map(|group| group.running as f64).sum();
        (cycles > 0.0 && running > 0.0).then(|| cycles / running * self.nanoseconds())
    }

    /// The least share of the run for which any event was counted.
    pub(super) fn coverage(&self) -> f64 {
        let mut running = HashMap::<Signal, f64>::new();
        for group in &self.groups {
            group.counts.iter().for_each(|&(signal, _)| *running.entry(signal).or_default() += group.running as f64);
        }
        (running.into_values().fold(f64::INFINITY, f64::min) / self.nanoseconds()).min(1.0)
    }

    /// Time on this kind of core. On a hybrid CPU `enabled` includes time on the other kind, and the group with
    /// instructions is pinned instead.
    fn nanoseconds(&self) -> f64 {
        let anchors = self.groups.iter().filter(|group| group.count(Signal::Instructions).is_some());
        anchors.map(|group| if self.hybrid { group.running } else { group.enabled } as f64).sum()
    }
}
