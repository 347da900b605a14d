//! The top-down formulas.
//!
//! Intel's are those of its TMA metrics, version 5; AMD's are from `pipeline.json` in Linux's pmu-events. They are
//! written over rates per cycle, so events from different groups combine without scaling by time.

use std::fmt;

use serde::Serialize;

use super::Signal::{self, *};
use super::{Core, CoreReadings};

/// Below this coverage, a program with phases may look different to different events.
const LOW_COVERAGE: f64 = 0.05;

/// What the counters of one kind of core say about a run.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Measured {
    pub core: Core,
    pub top_down: TopDown,
    pub stalls: Stalls,
    pub counts: Counts,
    /// The share of operations that came from the op cache and not from the decoders.
    pub op_cache_share: Option<f64>,
    /// The least share of the run for which any event had a counter.
    pub coverage: f64,
    pub caveats: Vec<Caveat>,
}

/// Shares of pipeline slots, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct TopDown {
    pub frontend: Option<f64>,
    pub bad_speculation: Option<f64>,
    pub backend: Option<f64>,
    pub retiring: Option<f64>,
    /// Slots that the core's other thread took; AMD only.
    pub smt_contention: Option<f64>,
    /// The part of `frontend` in which nothing was delivered.
    pub fetch_latency: Option<f64>,
    /// The part in which too little was.
    pub fetch_bandwidth: Option<f64>,
    /// `frontend` is only an estimate; see [`Caveat::Proxy`].
    pub is_proxy: bool,
}

/// Shares of cycles stalled, by cause; Intel only. They overlap, and need not add up to the frontend's share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Stalls {
    pub icache: Option<f64>,
    pub itlb: Option<f64>,
    /// Refetching after a mispredicted or unknown branch.
    pub resteers: Option<f64>,
    /// The part of `resteers` due to branches that the BTB did not hold.
    pub unknown_branches: Option<f64>,
    /// Switching from the op cache to the decoders.
    pub op_cache_switches: Option<f64>,
    /// Limited by the decoders' width.
    pub decoders: Option<f64>,
}

/// Totals for the run, scaled up from the time for which each was counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub cycles: u64,
    pub instructions: Option<u64>,
    pub op_cache_misses: Option<u64>,
    pub l1i_misses: Option<u64>,
    pub l2_misses: Option<u64>,
    /// Misses of the first level.
    pub itlb_misses: Option<u64>,
    pub page_walks: Option<u64>,
    /// Branches that the BTB did not hold and the decoder found.
    pub btb_misses: Option<u64>,
    pub mispredicts: Option<u64>,
}

/// A reason to read the figures with care.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Caveat {
    /// The core does not account for slots.
    Proxy,
    /// The core has no table.
    GenericEvents,
    /// Skylake shares slots between threads in a way that one process cannot see.
    Smt,
    /// The smallest coverage.
    LowCoverage(f64),
    /// Events that the kernel would not open.
    Refused(Vec<String>),
}

impl fmt::Display for Caveat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Proxy => f.write_str(
                "Zen 2 and Zen 3 do not count pipeline slots, so the frontend share is an estimate: \
                 the share of cycles with an empty op queue, which misses partly filled ones",
            ),
            Self::GenericEvents => f.write_str(
                "this CPU has no event table, so there is no measured top-down, \
                 and its instruction cache misses are whatever the kernel's generic event counts",
            ),
            Self::Smt => f.write_str(
                "with SMT on, this CPU's per-process shares are approximate; \
                 keep the sibling threads idle or turn SMT off for exact ones",
            ),
            Self::LowCoverage(share) => {
                write!(f, "some events had a counter for only {:.1}% of the run; ", share * 100.0)?;
                f.write_str("record for longer, and stop other profilers")
            }
            Self::Refused(names) => {
                write!(f, "the kernel refused these events, so some figures are unknown: {}", names.join(", "))
            }
        }
    }
}

impl Measured {
    /// `None` if the target never ran on this kind of core.
    pub(super) fn new(readings: &CoreReadings) -> Option<Self> {
        let (core, cycles, coverage) = (readings.core, readings.cycles()?, readings.coverage());
        let rates = Rates(readings);
        let top_down = rates.top_down();
        let caveats = [
            top_down.is_proxy.then_some(Caveat::Proxy),
            (core == Core::Other).then_some(Caveat::GenericEvents),
            (core == Core::Skylake && readings.smt).then_some(Caveat::Smt),
            (coverage < LOW_COVERAGE).then_some(Caveat::LowCoverage(coverage)),
            (!readings.refused.is_empty()).then(|| Caveat::Refused(readings.refused.clone())),
        ];
        Some(Self {
            core,
            top_down,
            stalls: rates.stalls(),
            counts: rates.counts(cycles),
            op_cache_share: rates.share([OpCacheOps, DecoderOps], |[cached, decoded]| cached / (cached + decoded)),
            coverage,
            caveats: caveats.into_iter().flatten().collect(),
        })
    }
}

struct Rates<'a>(&'a CoreReadings);

impl Rates<'_> {
    /// `formula` of the signals' rates per cycle, if all were counted.
    fn of<const N: usize>(&self, signals: [Signal; N], formula: impl FnOnce([f64; N]) -> f64) -> Option<f64> {
        let rates: Vec<f64> = signals.iter().map(|&signal| self.0.rate(signal)).collect::<Option<_>>()?;
        Some(formula(rates.try_into().ok()?)).filter(|value| value.is_finite())
    }

    /// The same, kept between 0 and 1, which events from different moments can overstep.
    fn share<const N: usize>(&self, signals: [Signal; N], formula: impl FnOnce([f64; N]) -> f64) -> Option<f64> {
        self.of(signals, formula).map(|share| share.clamp(0.0, 1.0))
    }

    fn width(&self) -> f64 {
        self.0.core.width().map_or(f64::NAN, f64::from)
    }

    /// The share of slots, on a core whose slots are its width times its cycles.
    fn slots(&self, signal: Signal) -> Option<f64> {
        self.share([signal], |[slots]| slots / self.width())
    }

    fn cycles(&self, signal: Signal) -> Option<f64> {
        self.share([signal], |[cycles]| cycles)
    }

    fn top_down(&self) -> TopDown {
        let width = self.width();
        let mut shares = TopDown {
            frontend: self.slots(FrontendSlots),
            backend: self.slots(BackendSlots),
            retiring: self.slots(RetiringSlots),
            smt_contention: self.slots(SiblingSlots),
            fetch_latency: self.cycles(EmptyCycles),
            ..TopDown::default()
        };
        match self.0.core {
            Core::Other => {}
            Core::Skylake => {
                shares.bad_speculation = self
                    .share([IssuedOps, RetiringSlots, RecoveryCycles], |[issued, retired, recovery]| {
                        (issued - retired) / width + recovery
                    });
                shares.backend = rest([shares.frontend, shares.bad_speculation, shares.retiring]);
            }
            Core::IceLake | Core::GoldenCove => shares = self.counted_slots(),
            Core::Gracemont => {
                shares.bad_speculation = rest([shares.frontend, shares.backend, shares.retiring]);
                shares.fetch_latency = self.slots(FetchLatencySlots);
            }
            Core::Zen2 | Core::Zen3 => {
                shares = TopDown { frontend: self.cycles(EmptyCycles), is_proxy: true, ..TopDown::default() };
            }
            Core::Zen4 | Core::Zen5 => {
                shares.bad_speculation =
                    self.share([IssuedOps, RetiringSlots], |[issued, retired]| (issued - retired) / width);
            }
        }
        if let Some((frontend, latency)) = shares.frontend.zip(shares.fetch_latency) {
            shares.fetch_latency = Some(latency.min(frontend));
            shares.fetch_bandwidth = Some((frontend - latency).max(0.0));
        }
        shares
    }

    /// Ice Lake and Golden Cove count their slots, which is right under SMT too.
    fn counted_slots(&self) -> TopDown {
        // The pseudo-events are 8-bit fractions, so their sum is a better whole than the slots themselves.
        let pseudo_events = [FrontendSlots, BadSpeculationSlots, BackendSlots, RetiringSlots];
        let whole = self.of(pseudo_events, |parts| parts.iter().sum()).or(self.0.rate(Slots)).unwrap_or(f64::NAN);
        let less_dropped =
            |signal| self.share([signal, DroppedSlots, Slots], |[part, dropped, slots]| part / whole - dropped / slots);

        let frontend = less_dropped(FrontendSlots);
        let retiring = self.share([RetiringSlots], |[retired]| retired / whole);
        let backend = match self.0.core {
            Core::IceLake => {
                self.share([BackendSlots, Clears, Slots], |[part, clears, slots]| part / whole + 5.0 * clears / slots)
            }
            _ => self.share([BackendSlots], |[part]| part / whole),
        };
        let fetch_latency = less_dropped(FetchLatencySlots).or_else(|| {
            self.share([EmptyCycles, DroppedSlots, Slots], |[empty, dropped, slots]| {
                (self.width() * empty - dropped) / slots
            })
        });
        let bad_speculation = rest([frontend, backend, retiring]);
        TopDown { frontend, bad_speculation, backend, retiring, fetch_latency, ..TopDown::default() }
    }

    fn stalls(&self) -> Stalls {
        // Cycles that the older cores lose to each unknown branch.
        let penalty = match self.0.core {
            Core::Skylake => 9.0,
            Core::IceLake => 10.0,
            _ => f64::NAN,
        };
        let unknown_branches = (self.cycles(UnknownBranchCycles).or(self.slots(UnknownBranchSlots)))
            .or(self.share([BtbMisses], |[misses]| penalty * misses));
        let after_clears = self.cycles(ResteerCycles).or(self.slots(ResteerSlots));
        let icache = match self.0.core {
            Core::Skylake => self.share([IcacheStallCycles, IcacheStalls], |[cycles, stalls]| cycles + 2.0 * stalls),
            _ => self.cycles(IcacheStallCycles).or(self.slots(IcacheStallSlots)),
        };
        // The thread's part of the core's cycles, which is less than its own cycles under SMT.
        let core_cycles = self.of([Slots], |[slots]| slots / self.width()).unwrap_or(1.0);
        let decoders = self.share([DecoderCycles, DecoderFullCycles], |[any, full]| (any - full) / core_cycles / 2.0);
        Stalls {
            icache,
            itlb: self.cycles(ItlbStallCycles).or(self.slots(ItlbStallSlots)),
            resteers: after_clears.zip(unknown_branches).map(|(clears, unknown)| (clears + unknown).min(1.0)),
            unknown_branches,
            op_cache_switches: self.cycles(OpCacheSwitchCycles),
            decoders: decoders.or(self.slots(DecoderStallSlots)),
        }
    }

    fn counts(&self, cycles: f64) -> Counts {
        let total = |signal| self.0.rate(signal).map(|rate| (rate * cycles).round() as u64);
        Counts {
            cycles: cycles.round() as u64,
            instructions: total(Instructions),
            op_cache_misses: total(OpCacheMisses),
            l1i_misses: total(L1iMisses),
            l2_misses: total(L2CodeMisses),
            itlb_misses: total(ItlbRefills).zip(total(PageWalks)).map(|(refills, walks)| refills.saturating_add(walks)),
            page_walks: total(PageWalks),
            btb_misses: total(BtbMisses),
            mispredicts: total(Mispredicts),
        }
    }
}

/// The share that three others leave.
fn rest(others: [Option<f64>; 3]) -> Option<f64> {
    others.into_iter().sum::<Option<f64>>().map(|taken| (1.0 - taken).max(0.0))
}

#[cfg(test)]
mod tests;
