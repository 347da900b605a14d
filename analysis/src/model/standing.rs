//! How much of a run each burst stands for.
//!
//! The tracer gives a burst the time since the one before. Two things improve on that. A thread that has only just woken
//! looks as busy as any other, and gives a few instructions before it sleeps again, so a short burst counts for less.
//!
//! And a few dozen bursts share time out poorly among threads and phases, such as compiling, collecting and running,
//! where thousands of samples do it well. So each sample's time goes to the bursts that ran in its region of code, in
//! proportion to their weight there. Repeating that is expectation-maximisation for the weights of a mixture (Dempster,
//! Laird and Rubin, 1977). A few rounds settle the phases, and many would fit the luck of single bursts.
//!
//! A phase that is spread over much code, as a compiler is, has most of its samples in regions that no burst saw. Those
//! go to the bursts of the same threads that ran where no other did, as in Good and Turing's estimate of the unseen.

use rustc_hash::FxHashMap;

use crate::Recording;
use crate::recording::{Frame, FunctionId, Id, Kind, MappingId, Pool, Sample, Tier};
use crate::trace::{Burst, Trace};

/// With fewer samples, the bursts' own weights are the better guide.
const FEWEST_SAMPLES: usize = 100;
/// A burst of this share of the longest one's instructions counts in full.
const FULL: f64 = 0.25;
/// A region's samples count in full once this much of a burst has run there.
const FEWEST_BURSTS: f64 = 0.05;
/// A burst that ran only where others did counts as if this share of it had not.
const LEAST_NOVELTY: f64 = 0.01;
const ROUNDS: usize = 5;
/// Linkers keep related code together, so this much of a file is as a rule used by one phase.
const REGION_BYTES: u64 = 1 << 14;
/// One in this many of a burst's blocks is looked at. It is prime, so as not to keep step with a loop.
const STRIDE: usize = 31;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Region {
    Native(Option<MappingId>, u64),
    /// In a file that several processes ran, each at addresses of its own.
    Shared(FunctionId),
    /// Generated code comes and goes, so its addresses say little.
    Generated(Tier),
}

struct Regions<'a> {
    recording: &'a Recording,
    /// For each mapping, whether several processes ran its code.
    shared: Vec<bool>,
}

impl<'a> Regions<'a> {
    fn new(recording: &'a Recording, trace: &Trace) -> Self {
        let pid_of = |sample: &Sample| recording.processes[recording.threads[sample.thread].process].pid;
        let sampled = recording.samples.iter().map(|sample| (pid_of(sample), recording.leaf(sample)));
        let traced = trace.blocks.iter().zip(&recording.block_frames);
        let traced = traced.map(|(block, &frame)| (block.pid, &recording.frames[frame]));
        let (mut first, mut shared) = (vec![None; recording.mappings.len()], vec![false; recording.mappings.len()]);
        for (pid, mapping) in sampled.chain(traced).filter_map(|(pid, frame)| Some((pid, frame.mapping?.index()))) {
            shared[mapping] |= *first[mapping].get_or_insert(pid) != pid;
        }
        Self { recording, shared }
    }

    /// `None` in the kernel, where no burst goes.
    fn of(&self, frame: &Frame) -> Option<Region> {
        match self.recording.functions[frame.function].kind {
            Kind::Kernel => None,
            Kind::Native if frame.mapping.is_some_and(|id| self.shared[id.index()]) => {
                Some(Region::Shared(frame.function))
            }
            Kind::Native => Some(Region::Native(frame.mapping, frame.address / REGION_BYTES)),
            Kind::Jit | Kind::Unknown => Some(Region::Generated(self.recording.tier(frame))),
        }
    }

    /// The share of a burst's instructions that ran in each region.
    fn shares(&self, trace: &Trace, burst: &Burst) -> impl Iterator<Item = (Region, f64)> {
        let mut instructions: FxHashMap<Region, f64> = FxHashMap::default();
        for &block in burst.blocks.decode()[burst.warm_up as usize..].iter().step_by(STRIDE) {
            if let Some(region) = self.of(&self.recording.frames[self.recording.block_frames[block.index()]]) {
                *instructions.entry(region).or_default() += f64::from(trace.blocks[block].instructions);
            }
        }
        let total: f64 = instructions.values().sum();
        instructions.into_iter().map(move |(region, instructions)| (region, instructions / total))
    }
}

/// A positive weight for each burst, in proportion to what it stands for.
pub(super) fn burst_weights(recording: &Recording, trace: &Trace) -> Vec<f64> {
    let given = |burst: &Burst| burst.weight.clamp(1e-9, 1e30);
    if trace.exact.is_some() {
        return trace.bursts.iter().map(given).collect();
    }
    let full = FULL * trace.bursts.iter().map(|burst| burst.instructions).max().unwrap_or(1) as f64;
    let fullness = |burst: &Burst| (burst.instructions as f64 / full).clamp(1e-9, 1.0);
    let mut weights: Vec<f64> = trace.bursts.iter().map(|burst| given(burst) * fullness(burst)).collect();

    let pools = recording.pools();
    let by_tid: FxHashMap<u32, Pool> = recording.threads.iter().map(|thread| thread.tid).zip(pools.to_vec()).collect();
    let regions = Regions::new(recording, trace);
    let (event, first) = (recording.main_event(), trace.bursts.iter().map(|burst| burst.time.start).min());
    let mut samples: FxHashMap<(Pool, Region), f64> = FxHashMap::default();
    for sample in recording.samples.iter().filter(|sample| Some(sample.event) == event && Some(sample.time) >= first) {
        if let Some(region) = regions.of(recording.leaf(sample)) {
            *samples.entry((pools[sample.thread], region)).or_default() += 1.0;
        }
    }
    if samples.values().sum::<f64>() < FEWEST_SAMPLES as f64 {
        return weights;
    }

    let mut visitors: FxHashMap<(Pool, Region), Vec<(usize, f64)>> = FxHashMap::default();
    let pool_of = |burst: &Burst| by_tid.get(&burst.tid).copied().unwrap_or(Pool::unnamed(burst.pid, burst.tid));
    for (index, burst) in trace.bursts.iter().enumerate() {
        for (region, share) in regions.shares(trace, burst) {
            visitors.entry((pool_of(burst), region)).or_default().push((index, share));
        }
    }

    // Bursts that barely touch a region cannot speak for all its samples.
    let mut unclaimed: FxHashMap<Pool, f64> = FxHashMap::default();
    for (region @ (pool, _), time) in &mut samples {
        let bursts = visitors.get(region).into_iter().flatten();
        let seen: f64 = bursts.map(|&(burst, share)| fullness(&trace.bursts[burst]) * share).sum();
        let claimed = *time * (seen / FEWEST_BURSTS).min(1.0);
        *unclaimed.entry(*pool).or_default() += std::mem::replace(time, claimed) - claimed;
    }
    let mut novelty = Vec::from_iter(weights.iter().map(|weight| weight * LEAST_NOVELTY));
    for bursts in visitors.values() {
        if let [(burst, share)] = bursts[..] {
            novelty[burst] += weights[burst] * share;
        }
    }
    let mut pooled: FxHashMap<Pool, f64> = FxHashMap::default();
    trace
        .bursts
        .iter()
        .zip(&novelty)
        .for_each(|(burst, novelty)| *pooled.entry(pool_of(burst)).or_default() += novelty);
    let inherited = |(burst, novelty): (&Burst, f64)| {
        // Half a sample each keeps a burst that no sample resembles from vanishing.
        0.5 * fullness(burst) + unclaimed.get(&pool_of(burst)).unwrap_or(&0.0) * novelty / pooled[&pool_of(burst)]
    };
    let inherited = Vec::from_iter(trace.bursts.iter().zip(novelty).map(inherited));

    for _ in 0..ROUNDS {
        let mut next = inherited.clone();
        for (region, bursts) in &visitors {
            let total: f64 = bursts.iter().map(|&(burst, share)| weights[burst] * share).sum();
            let time = samples.get(region).unwrap_or(&0.0);
            bursts.iter().for_each(|&(burst, share)| next[burst] += time * weights[burst] * share / total);
        }
        weights = next;
    }
    weights
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calibration::{Program, Recipe};
    use crate::recording::{Event, Process, Stack, Thread, Unit};
    use crate::trace::{BlockId, Sequence};

    #[test]
    fn samples_share_the_time_out_among_phases() {
        let mut recording = Program::generate(&Recipe::default()).recording(4, 100);
        // The last burst runs only a block of another tier, where nine tenths of the samples lie.
        let (apart, elsewhere) = (recording.block_frames[0], recording.block_frames[1]);
        recording.frames[apart].code = None;
        let mut trace = recording.trace.clone().unwrap();
        (trace.bursts[3].blocks, trace.bursts[3].warm_up) = (Sequence::encode(&[BlockId(0); 100]), 0);

        let process = recording.processes.push(Process { pid: 0, name: String::new() });
        let thread = recording.threads.push(Thread { process, tid: 0, name: String::new() });
        let event = recording.events.push(Event { name: "cpu-clock".into(), unit: Unit::Nanoseconds, lost: 0 });
        for frame in [vec![apart; 900], vec![elsewhere; 100]].concat() {
            let stack = recording.stacks.push(Stack { frame, caller: None });
            recording.samples.push(Sample { time: 9, event, thread, stack, period: 1 });
        }
        let weights = burst_weights(&recording, &trace);
        assert!((weights[3] / weights.iter().sum::<f64>() - 0.9).abs() < 0.01, "{weights:?}");
    }

    #[test]
    fn a_burst_of_a_short_process_stands_for_those_like_it_that_had_none() {
        let mut recording = Program::generate(&Recipe::default()).recording(2, 100);
        let mut trace = recording.trace.clone().unwrap();
        (trace.bursts[1].pid, trace.bursts[1].tid) = (1, 1);
        let event = recording.events.push(Event { name: "cpu-clock".into(), unit: Unit::Nanoseconds, lost: 0 });
        let stack = recording.stacks.push(Stack { frame: recording.block_frames[0], caller: None });
        for (pid, name, samples) in [(0, "linker", 500)].into_iter().chain((1..=100).map(|pid| (pid, "compiler", 5))) {
            let process = recording.processes.push(Process { pid, name: name.into() });
            let thread = recording.threads.push(Thread { process, tid: pid, name: name.into() });
            recording.samples.extend(vec![Sample { time: 9, event, thread, stack, period: 1 }; samples]);
        }
        let weights = burst_weights(&recording, &trace);
        assert!((weights[1] / weights[0] - 1.0).abs() < 0.01, "{weights:?}");
    }

    #[test]
    fn threads_keep_their_time_in_regions_that_no_burst_saw() {
        let mut recording = Program::generate(&Recipe::default()).recording(2, 100);
        let mut trace = recording.trace.clone().unwrap();
        trace.bursts[1].tid = 1;
        let seen = recording.block_frames[0];
        let unseen = recording.frames.push(Frame { code: None, ..recording.frames[seen].clone() });
        let process = recording.processes.push(Process { pid: 0, name: String::new() });
        let event = recording.events.push(Event { name: "cpu-clock".into(), unit: Unit::Nanoseconds, lost: 0 });
        for (tid, name, frame) in [(0, "main", seen), (1, "compiler", unseen)] {
            let thread = recording.threads.push(Thread { process, tid, name: name.into() });
            let stack = recording.stacks.push(Stack { frame, caller: None });
            recording.samples.extend(vec![Sample { time: 9, event, thread, stack, period: 1 }; 500]);
        }
        let weights = burst_weights(&recording, &trace);
        assert!((weights[1] / weights[0] - 1.0).abs() < 0.01, "{weights:?}");
    }

    #[test]
    fn a_burst_that_ends_at_once_stands_for_little() {
        let recording = Program::generate(&Recipe::default()).recording(3, 1000);
        let mut trace = recording.trace.clone().unwrap();
        trace.exact = None;
        trace.bursts[1].instructions /= 400;
        let weights = burst_weights(&recording, &trace);
        assert!((weights[1] / weights[0] - 0.01).abs() < 0.002, "{weights:?}");
        assert_eq!(weights[2], weights[0]);
    }
}
