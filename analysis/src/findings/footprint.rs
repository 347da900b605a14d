//! How much code is hot, against how much the frontend can hold, and how well it fills its lines and pages.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::Recording;
use crate::model::{Counts, LINE, PAGE};

#[derive(Clone, Debug, serde::Serialize)]
pub struct Footprint {
    /// Distinct bytes that ran.
    pub executed_bytes: u64,
    pub reach: Vec<Reach>,
    pub lines: Use,
    pub pages: Use,
}

/// One structure's capacity beside the demand on it.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Reach {
    pub structure: Structure,
    /// In instructions, bytes, pages or branches, as the structure counts them.
    pub holds: u64,
    /// The least that covers 90% of what ran, in the same unit.
    pub needs_90: u64,
    pub needs_99: u64,
    pub misses_per_thousand: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Structure {
    OpCache,
    L1i,
    L2,
    Itlb,
    Btb,
}

/// The lines, or the pages, that code ran from.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Use {
    pub count: u64,
    /// The share of their bytes that ran.
    pub mean: f64,
    /// The share of them in each eighth, from barely used to full.
    pub histogram: [f64; 8],
    /// The working set: a number of bytes, and the share of instructions that the hottest so many hold.
    pub curve: Vec<(u64, f64)>,
}

/// An address, a line or a page, in one process.
type Place = (u32, u64);

impl Footprint {
    pub(super) fn of(recording: &Recording, counts: &[Counts]) -> Option<Self> {
        let (trace, cpu) = (recording.trace.as_ref()?, &recording.calibration.as_ref()?.cpu);
        // Each line's instructions, and a bit for each byte that ran.
        let mut lines: FxHashMap<Place, (f64, u64)> = FxHashMap::default();
        // Blocks that overlap end in the same branch. For each: its instructions, the longest block, and times taken.
        let mut ends: FxHashMap<Place, (u64, u64, u64)> = FxHashMap::default();
        for (block, counts) in trace.blocks.iter().zip(counts).filter(|(_, counts)| counts.instructions > 0) {
            for line in block.address / LINE..=(block.end() - 1) / LINE {
                let first = block.address.saturating_sub(line * LINE);
                let bytes = (block.end() - line * LINE).min(LINE) - first;
                let (instructions, used) = lines.entry((block.pid, line)).or_default();
                *instructions += counts.instructions as f64 * bytes as f64 / block.code.len() as f64;
                *used |= u64::MAX >> (LINE - bytes) << first;
            }
            let (instructions, longest, taken) = ends.entry((block.pid, block.end())).or_default();
            *instructions += counts.instructions;
            *longest = (*longest).max(block.instructions.into());
            *taken += counts.taken_branches;
        }
        let mut pages: FxHashMap<Place, (f64, u64)> = FxHashMap::default();
        for (&(pid, line), (instructions, used)) in &mut lines {
            *used = used.count_ones().into();
            let page = pages.entry((pid, line / (PAGE / LINE))).or_default();
            *page = (page.0 + *instructions, page.1 + *used);
        }

        let by_line = Coverage::new(lines.values().map(|&(instructions, _)| (instructions, LINE)));
        let by_page = Coverage::new(pages.values().map(|&(instructions, _)| (instructions, 1)));
        let by_op = Coverage::new(ends.values().map(|&(instructions, longest, _)| (instructions as f64, longest)));
        let by_branch = Coverage::new(ends.values().map(|&(.., taken)| (taken as f64, 1)));
        let total: Counts = counts.iter().copied().sum();
        let reach = [
            (Structure::OpCache, u64::from(cpu.op_cache_ops), &by_op, total.op_cache_misses),
            (Structure::L1i, u64::from(cpu.l1i.entries) * LINE, &by_line, total.l1i_misses),
            (Structure::L2, u64::from(cpu.l2.entries) * LINE, &by_line, total.l2_misses),
            (Structure::Itlb, u64::from(cpu.itlb.entries), &by_page, total.itlb_misses),
            (Structure::Btb, u64::from(cpu.btb.entries), &by_branch, total.btb_misses),
        ];
        let reach =
            reach.into_iter().filter(|&(_, holds, ..)| holds > 0).map(|(structure, holds, coverage, misses)| Reach {
                structure,
                holds,
                needs_90: coverage.size_for(0.9),
                needs_99: coverage.size_for(0.99),
                misses_per_thousand: 1000.0 * misses as f64 / total.instructions as f64,
            });
        (total.instructions > 0).then(|| Self {
            executed_bytes: lines.values().map(|&(_, used)| used).sum(),
            reach: reach.collect(),
            lines: Use::new(&lines, LINE, by_line.curve(1)),
            pages: Use::new(&pages, PAGE, by_page.curve(PAGE)),
        })
    }
}

impl Use {
    fn new(places: &FxHashMap<Place, (f64, u64)>, size: u64, curve: Vec<(u64, f64)>) -> Self {
        let count = places.len() as u64;
        let (mut bins, mut used) = ([0u64; 8], 0);
        for &(_, bytes) in places.values() {
            bins[((bytes - 1) * 8 / size) as usize] += 1;
            used += bytes;
        }
        let histogram = bins.map(|bin| bin as f64 / count as f64);
        Self { count, mean: used as f64 / (count * size) as f64, histogram, curve }
    }
}

/// Running sums of size and weight, over items sorted from most weight for their size to least.
struct Coverage(Vec<(u64, f64)>);

impl Coverage {
    fn new(weights_and_sizes: impl Iterator<Item = (f64, u64)>) -> Self {
        let mut items: Vec<_> = weights_and_sizes.filter(|&(weight, _)| weight > 0.0).collect();
        items.sort_unstable_by_key(|&(weight, size)| Reverse(((weight / size as f64).to_bits(), size)));
        let sums = items.into_iter().scan((0, 0.0), |sum, (weight, size)| {
            *sum = (sum.0 + size, sum.1 + weight);
            Some(*sum)
        });
        Self(sums.collect())
    }

    fn whole(&self) -> f64 {
        self.0.last().map_or(0.0, |&(_, weight)| weight)
    }

    fn size_for(&self, share: f64) -> u64 {
        let enough = self.0.partition_point(|&(_, weight)| weight < share * self.whole());
        self.0.get(enough).map_or(0, |&(size, _)| size)
    }

    /// Points that are evenly spaced on a logarithmic axis.
    fn curve(&self, unit: u64) -> Vec<(u64, f64)> {
        let steps = std::iter::successors(Some(0), |index| Some(index + 1 + index / 6));
        let steps = steps.take_while(|index| index + 1 < self.0.len()).chain(self.0.len().checked_sub(1));
        steps.map(|index| (self.0[index].0 * unit, self.0[index].1 / self.whole())).collect()
    }
}
