//! Decides which events to open on a PMU, and in which groups.
//!
//! A core has fewer counters than we have events, so the kernel rotates the groups. Every group counts cycles too, and
//! so each event has an exact rate per cycle whatever share of the run it saw.

use super::events::event;
use super::{Core, Encoding, HardwareEvent, Pmu, Signal};

const PERF_TYPE_HARDWARE: u32 = 0;
const PERF_TYPE_HW_CACHE: u32 = 3;

/// An event as `perf_event_open` takes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Request {
    pub(super) signal: Signal,
    pub(super) name: &'static str,
    pub(super) kind: u32,
    pub(super) encoding: Encoding,
}

/// Events to be scheduled together. The first leads.
#[derive(Clone, Debug)]
pub(super) struct GroupPlan {
    pub(super) requests: Vec<Request>,
    /// Never rotated out.
    pub(super) pinned: bool,
}

impl Pmu {
    /// The groups to count. The first holds cycles and instructions.
    pub(super) fn groups(&self) -> Vec<GroupPlan> {
        let rotating = |requests| GroupPlan { requests, pinned: false };
        let cycles = self.generic(Signal::Cycles, "cycles", PERF_TYPE_HARDWARE, 0);
        let instructions = self.generic(Signal::Instructions, "instructions", PERF_TYPE_HARDWARE, 1);
        // On a hybrid CPU, only a group that always runs can tell time rotated out from time on the other cores.
        let mut groups = vec![GroupPlan { requests: vec![cycles, instructions], pinned: self.is_hybrid() }];

        let table = self.core.table();
        let mut events = Vec::new();
        if self.has_metrics && !table.metrics.is_empty() {
            groups.push(rotating(table.metrics.iter().map(|event| self.raw(event)).chain([cycles]).collect()));
        } else {
            events.extend(table.without_metrics.iter().map(|event| self.raw(event)));
        }
        events.extend(table.counted.concat().iter().map(|event| self.raw(event)));
        if self.core == Core::Other {
            // Cache L1I (1), operation read (0), result miss (1).
            events.push(self.generic(Signal::L1iMisses, "L1-icache-load-misses", PERF_TYPE_HW_CACHE, 0x1_0001));
        }
        groups.extend(events.chunks(table.group_size).map(|chunk| rotating([&[cycles], chunk].concat())));
        groups
    }

    fn raw(&self, event: &HardwareEvent) -> Request {
        Request { signal: event.signal, name: event.name, kind: self.kind, encoding: event.encoding }
    }

    /// One of the kernel's own events. On a hybrid CPU the PMU's type goes in the top half of `config`.
    fn generic(&self, signal: Signal, name: &'static str, kind: u32, config: u64) -> Request {
        let mut request = Request { kind, ..self.raw(&event(signal, name, 0, 0)) };
        request.encoding.config = config | if self.is_hybrid() { u64::from(self.kind) << 32 } else { 0 };
        request
    }

    /// The events whose samples attribute this PMU's misses to code.
    pub fn miss_events(&self) -> Vec<MissEvent> {
        let describe = |event: &HardwareEvent| MissEvent {
            name: if self.is_hybrid() { format!("{}/{}/", self.name, event.name) } else { event.name.to_owned() },
            signal: event.signal,
            kind: self.kind,
            config: event.encoding.config,
            config1: event.encoding.config1,
            precise: self.is_precise && event.encoding.config1 != 0,
            period: MISS_PERIOD,
        };
        self.core.table().sampled.iter().map(describe).collect()
    }
}

/// A prime, so as not to beat with a loop. At 100 million misses a second it takes 2,000 samples a second.
const MISS_PERIOD: u64 = 50_021;

/// A miss event for the sampler. Open each alone and unpinned: the kernel then rotates those that cannot run together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissEvent {
    /// perf's name for it.
    pub name: String,
    /// The kind of miss.
    pub signal: Signal,
    /// `perf_event_attr.type`.
    pub kind: u32,
    pub config: u64,
    pub config1: u64,
    /// Whether to ask for `precise_ip`. Without it a sample may land a few dozen instructions from the miss.
    pub precise: bool,
    /// Misses per sample.
    pub period: u64,
}

/// The miss events of all this machine's PMUs; none without counters.
pub fn miss_events() -> Vec<MissEvent> {
    Pmu::discover().iter().flat_map(Pmu::miss_events).collect()
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use Core::*;

    pub(in crate::counters) fn pmu(core: Core, has_metrics: bool) -> Pmu {
        Pmu { name: "cpu", kind: 4, core, has_metrics, is_precise: true, smt: false }
    }

    #[test]
    fn groups_keep_the_kernels_rules() {
        for core in [Other, Skylake, IceLake, GoldenCove, Gracemont, Zen2, Zen3, Zen4, Zen5] {
            for has_metrics in [false, true] {
                let mut seen = Vec::new();
                for GroupPlan { requests, .. } in pmu(core, has_metrics).groups() {
                    let is_metrics = requests.iter().any(|request| request.name.starts_with("topdown-"));
                    assert_eq!(is_metrics, requests[0].encoding.config == 0x400, "slots must lead on {core:?}");
                    assert!(is_metrics || requests.len() <= 4, "{requests:?}");
                    assert!(requests.iter().filter(|request| request.encoding.config1 != 0).count() <= 1);
                    assert_eq!(requests.iter().filter(|request| request.signal == Signal::Cycles).count(), 1);
                    for request in requests.iter().filter(|request| request.signal != Signal::Cycles) {
                        assert!(!seen.contains(&request.signal), "{core:?} counts {request:?} twice");
                        seen.push(request.signal);
                    }
                }
                assert!(seen.contains(&Signal::L1iMisses), "{core:?}");
            }
        }
    }

    #[test]
    fn hybrid_events_name_their_pmu() {
        let atom = Pmu { name: "cpu_atom", kind: 10, ..pmu(Gracemont, false) };
        let groups = atom.groups();
        assert!(groups[0].pinned);
        assert_eq!((groups[0].requests[1].kind, groups[0].requests[1].encoding.config), (0, 10 << 32 | 1));
        assert_eq!(groups[1].requests[1].kind, 10);
        assert!(atom.miss_events()[0].name.starts_with("cpu_atom/"));
    }
}
