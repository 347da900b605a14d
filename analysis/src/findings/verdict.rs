//! The answer to "is it frontend-bound?". Counters give it where there are any, and otherwise the model.

use serde::Serialize;

use super::Traced;
use crate::counters::Measured;
use crate::model::{Causes, Counts, Estimate};

/// Intel's top-down method flags the frontend from this share of slots.
const NOTICEABLE: f64 = 0.15;
/// Twice that: about where large servers lie.
const SEVERE: f64 = 0.30;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Verdict {
    pub level: Level,
    /// The share lost to the frontend. A measured one has an interval of no width.
    pub bound: Estimate,
    pub measured: bool,
    /// Shares of the whole time, largest first.
    pub causes: Vec<(Cause, f64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    No,
    Somewhat,
    Yes,
    /// The interval reaches from no to yes.
    Unsure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Icache,
    Itlb,
    Resteers,
    Decode,
    Fetch,
    /// The first three together, from counters that do not tell them apart.
    Latency,
    /// The next two together.
    Bandwidth,
}

impl Cause {
    /// The model's causes, in the order of top-down analysis.
    pub fn split(causes: &Causes) -> [(Self, f64); 5] {
        [
            (Self::Icache, causes.icache),
            (Self::Itlb, causes.itlb),
            (Self::Resteers, causes.resteers),
            (Self::Decode, causes.decode),
            (Self::Fetch, causes.fetch),
        ]
    }

    /// The causes that make up at least a tenth of the stalls saved from `before` to `after`, the largest first,
    /// each with the share by which it shrank.
    pub fn savings(before: &Counts, after: &Counts) -> Vec<(Self, f64)> {
        let per_instruction = |counts: &Counts| counts.stall_ns.scaled(1.0 / counts.instructions.max(1) as f64);
        let (before, after) = (per_instruction(before), per_instruction(after));
        let least = (before.total() - after.total()) / 10.0;
        let pairs = Self::split(&before).into_iter().zip(Self::split(&after));
        let mut saved: Vec<_> = pairs.map(|((cause, old), (_, new))| (cause, old - new, old)).collect();
        saved.retain(|&(_, saved, _)| least > 0.0 && saved >= least);
        saved.sort_by(|a, b| b.1.total_cmp(&a.1));
        saved.into_iter().map(|(cause, saved, old)| (cause, saved / old)).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Icache => "i-cache misses",
            Self::Itlb => "iTLB misses",
            Self::Resteers => "branch resteers",
            Self::Decode => "op-cache misses",
            Self::Fetch => "short fetches",
            Self::Latency => "fetch latency",
            Self::Bandwidth => "fetch bandwidth",
        }
    }
}

impl Verdict {
    pub(super) fn of(measured: Option<&Measured>, traced: Option<&Traced>) -> Option<Self> {
        let simulated =
            |traced: &Traced| Self::new(traced.frontend.bound, false, Cause::split(&traced.frontend.causes));
        measured.and_then(Self::from_counters).or_else(|| traced.map(simulated))
    }

    fn from_counters(Measured { top_down, stalls, .. }: &Measured) -> Option<Self> {
        let value = top_down.frontend?;
        let causes = if stalls.icache.is_some() {
            vec![
                (Cause::Icache, stalls.icache),
                (Cause::Itlb, stalls.itlb),
                (Cause::Resteers, stalls.resteers),
                (Cause::Bandwidth, top_down.fetch_bandwidth),
            ]
        } else {
            vec![(Cause::Latency, top_down.fetch_latency), (Cause::Bandwidth, top_down.fetch_bandwidth)]
        };
        let known = causes.into_iter().filter_map(|(cause, share)| Some((cause, share?)));
        Some(Self::new(Estimate { value, low: value, high: value }, true, known))
    }

    fn new(bound: Estimate, measured: bool, causes: impl IntoIterator<Item = (Cause, f64)>) -> Self {
        let level = match bound.value {
            _ if bound.low < NOTICEABLE && bound.high >= SEVERE => Level::Unsure,
            SEVERE.. => Level::Yes,
            NOTICEABLE.. => Level::Somewhat,
            _ => Level::No,
        };
        let mut causes: Vec<_> = causes.into_iter().collect();
        causes.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { level, bound, measured, causes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_interval_gives_no_answer() {
        let level = |low, value, high| Verdict::new(Estimate { value, low, high }, false, []).level;
        assert_eq!(level(0.02, 0.05, 0.16), Level::No);
        assert_eq!(level(0.16, 0.2, 0.4), Level::Somewhat);
        assert_eq!(level(0.2, 0.35, 0.7), Level::Yes);
        assert_eq!(level(0.1, 0.35, 0.7), Level::Unsure);
    }
}
