//! How much code a JIT made and where it put it. A dump or a map is enough to tell.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::HeatMap;
use crate::Recording;
use crate::model::{HUGE_PAGE, PAGE};
use crate::recording::{Kind, ProcessId, Tier};

#[derive(Clone, Debug, serde::Serialize)]
pub struct Placement {
    pub functions: u64,
    pub versions: u64,
    /// Of every version ever made.
    pub emitted_bytes: u64,
    /// Distinct bytes of the code that lasted to the end, as far as the input says. The rest is about that code.
    pub live_bytes: u64,
    pub pages: u64,
    /// The aligned 2 MiB stretches that it touches.
    pub huge_pages: u64,
    /// The share of its pages that it fills.
    pub fill: Option<f64>,
    /// Of the process with the most code.
    #[serde(skip)]
    pub map: HeatMap,
}

impl Placement {
    pub(super) fn of(recording: &Recording) -> Option<Self> {
        let generated = || {
            recording
                .code
                .iter()
                .filter(|code| recording.functions[code.function].kind == Kind::Jit && code.tier != Tier::Bytecode)
        };
        let mut live: Vec<(Option<ProcessId>, Range<u64>)> =
            generated().filter(|code| code.replaced.is_none()).map(|code| (code.process, code.range())).collect();
        live.sort_unstable_by_key(|(process, range)| (*process, range.start));
        let processes: Vec<_> =
            live.chunk_by(|a, b| a.0 == b.0).map(|code| union(code.iter().map(|(_, range)| range.clone()))).collect();
        let bytes = |ranges: &[Range<u64>]| ranges.iter().map(|range| range.end - range.start).sum::<u64>();
        let sum = |of: &dyn Fn(&[Range<u64>]) -> u64| processes.iter().map(|p| of(p)).fold(0, u64::saturating_add);
        let (live_bytes, pages) = (sum(&bytes), sum(&pages));
        Some(Self {
            map: HeatMap::of_fill(processes.iter().max_by_key(|ranges| bytes(ranges))?),
            functions: generated().map(|code| code.function).collect::<FxHashSet<_>>().len() as u64,
            versions: generated().count() as u64,
            emitted_bytes: generated().map(|code| code.size).fold(0, u64::saturating_add),
            live_bytes,
            pages,
            huge_pages: sum(&|ranges| touched(ranges, HUGE_PAGE)),
            fill: super::share(live_bytes, pages.saturating_mul(PAGE)),
        })
    }
}

/// Merges ranges, given by rising start, where they touch or overlap.
pub(super) fn union(ranges: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut merged: Vec<Range<u64>> = Vec::new();
    for range in ranges.filter(|range| !range.is_empty()) {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

pub(super) fn pages(ranges: &[Range<u64>]) -> u64 {
    touched(ranges, PAGE)
}

fn touched(ranges: &[Range<u64>], size: u64) -> u64 {
    let units = union(ranges.iter().map(|range| range.start / size..range.end.div_ceil(size)));
    units.iter().map(|range| range.end - range.start).sum()
}
