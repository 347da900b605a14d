//! Counts scaled to stand for the whole run.
//!
//! Bursts stand for unequal shares of a run, so their counts are scaled before they are added. The scale keeps the
//! total of instructions, and the rounding keeps every total, so that parts still sum to their whole.

use super::{Causes, Counts};

/// Rounds a series so that its running sum stays within a half of the true one.
#[derive(Clone, Copy, Default)]
pub(super) struct Rounder {
    owed: f64,
}

impl Rounder {
    pub fn round(&mut self, value: f64) -> u64 {
        let rounded = if value > 0.0 { (value + self.owed).round().max(0.0) } else { 0.0 };
        self.owed += value - rounded;
        rounded as u64
    }
}

/// [`Counts`] in fractions.
#[derive(Clone, Copy, Default)]
pub(super) struct Weighted {
    events: [f64; 9],
    stall_ns: Causes,
}

fn events(counts: &mut Counts) -> [&mut u64; 9] {
    let Counts { instructions, taken_branches, op_cache_misses, l1i_misses, l2_misses, .. } = counts;
    let (itlb, walks) = (&mut counts.itlb_misses, &mut counts.page_walks);
    [
        instructions,
        taken_branches,
        op_cache_misses,
        l1i_misses,
        l2_misses,
        itlb,
        walks,
        &mut counts.btb_misses,
        &mut counts.mispredicts,
    ]
}

impl Weighted {
    #[inline(always)]
    pub fn add(&mut self, mut counts: Counts, factor: f64) {
        self.stall_ns += counts.stall_ns.scaled(factor);
        for (sum, count) in self.events.iter_mut().zip(events(&mut counts)) {
            *sum += *count as i64 as f64 * factor;
        }
    }

    pub fn round(parts: &[Self], factor: f64) -> Vec<Counts> {
        let mut rounders = [Rounder::default(); 9];
        let round = |part: &Self| {
            let mut counts = Counts { stall_ns: part.stall_ns.scaled(factor), ..Counts::default() };
            for ((count, value), rounder) in events(&mut counts).into_iter().zip(part.events).zip(&mut rounders) {
                *count = rounder.round(value * factor);
            }
            counts
        };
        parts.iter().map(round).collect()
    }
}
