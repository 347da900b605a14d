//! Estimates the frontend's time under a placement, from counts alone.
//!
//! Each taken branch and each line entered has its price. Misses come from rates: an item used `r` times stays in a
//! cache with probability `rT / (1 + rT)`, where `T` is the time at which the cache is just full (Che, Tung and Wang,
//! "Hierarchical web caching systems", 2002, in its form for random replacement).

use crate::{BlockId, Costs, Graph, LINE, PAGE, Placement, Terminator};

/// Nanoseconds over the profiled run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub total: f64,
    /// The part that grows with the code's footprint.
    pub misses: f64,
    /// `T` for the branch target buffer; infinite if every taken branch fits.
    pub btb_time: f64,
}

/// How often each line, page and taken branch is used.
struct Rates {
    lines: Vec<f64>,
    pages: Vec<f64>,
    branches: Vec<f64>,
    crossings: f64,
}

impl Rates {
    /// Control runs on from byte `from` to byte `to`.
    fn run(&mut self, from: u32, to: u32, count: f64) {
        for line in from / LINE + 1..=to / LINE {
            self.crossings += count;
            self.enter(line * LINE - 1, line * LINE, count);
        }
    }

    /// Control leaps from byte `from` to byte `to`.
    fn branch(&mut self, from: u32, to: u32, count: f64) {
        self.branches.push(count);
        self.enter(from, to, count);
    }

    fn enter(&mut self, from: u32, to: u32, count: f64) {
        if from / LINE != to / LINE {
            self.lines[(to / LINE) as usize] += count;
        }
        if from / PAGE != to / PAGE {
            self.pages[(to / PAGE) as usize] += count;
        }
    }
}

pub(crate) fn estimate(graph: &Graph, placement: &Placement, costs: &Costs) -> Estimate {
    let zeros = |unit: u32| vec![0.0; (placement.size / unit) as usize + 1];
    let mut rates = Rates { lines: zeros(LINE), pages: zeros(PAGE), branches: Vec::new(), crossings: 0.0 };
    let offset = |id: BlockId| placement.get(id).map(|placed| placed.offset);
    for (id, placed) in placement.iter().filter(|&(id, _)| graph[id].count > 0) {
        let block = &graph[id];
        for (call, callee) in block.calls.iter().filter_map(|call| Some((call, offset(call.target)?))) {
            rates.branch(placed.offset, callee, call.count as f64);
            rates.branch(callee, placed.offset, call.count as f64);
        }
        let mut onward = block.count as f64;
        let mut reached = placed.branch_offset().saturating_sub(1).max(placed.offset);
        if let (Some(branch), Terminator::Branch { taken, not_taken }) = (placed.branch, block.terminator) {
            let (leaving, staying) = if branch.inverted { (not_taken, taken) } else { (taken, not_taken) };
            (onward, reached) = (staying.count as f64, placed.jump_offset() - 1);
            rates.branch(reached, offset(branch.target).unwrap_or(0), leaving.count as f64);
        }
        rates.run(placed.offset, reached, block.count as f64);
        if let Some(jump) = placed.jump {
            rates.run(reached, placed.end() - 1, onward);
            rates.branch(placed.end() - 1, offset(jump.target).unwrap_or(0), onward);
        } else if block.terminator != Terminator::None {
            rates.run(reached, placed.end(), onward);
        }
    }

    let sets = costs.l1i_sets.max(1) as usize;
    let set_misses = |set| misses(rates.lines.iter().skip(set).step_by(sets), costs.l1i_ways).0;
    let (btb_misses, btb_time) = misses(rates.branches.iter(), costs.btb_entries);
    let misses = costs.l1i_miss * (0..sets.min(rates.lines.len())).map(set_misses).sum::<f64>()
        + costs.l2_miss * misses(rates.lines.iter(), costs.l2_lines).0
        + costs.itlb_miss * misses(rates.pages.iter(), costs.itlb_entries).0;
    let branches = costs.taken_branch * rates.branches.iter().sum::<f64>() + costs.btb_miss * btb_misses;
    Estimate { total: branches + costs.line_fetch * rates.crossings + misses, misses, btb_time }
}

/// The chance that an item used `rate` times is missing from a cache that fills in `time`.
pub(crate) fn miss_chance(rate: f64, time: f64) -> f64 {
    if time.is_finite() { 1.0 / (1.0 + rate * time) } else { 0.0 }
}

/// The misses of a cache with this capacity, and the time in which it fills.
fn misses<'a>(rates: impl Iterator<Item = &'a f64>, capacity: u32) -> (f64, f64) {
    let rates: Vec<f64> = rates.copied().filter(|&rate| rate > 0.0).collect();
    if rates.len() <= capacity as usize {
        return (0.0, f64::INFINITY);
    }
    // Newton's method. What is held is concave in time, so it closes in from below.
    let mut time = 0.0;
    for _ in 0..24 {
        let (held, slope) = rates.iter().fold((0.0, 0.0), |(held, slope), &rate| {
            let chance = miss_chance(rate, time);
            (held + 1.0 - chance, slope + rate * chance * chance)
        });
        let room = f64::from(capacity) - held;
        time += room / slope;
        if room < 0.001 * f64::from(capacity) {
            break;
        }
    }
    (rates.iter().map(|&rate| rate * miss_chance(rate, time)).sum(), time)
}
