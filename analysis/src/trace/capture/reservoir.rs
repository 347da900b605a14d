//! Bursts as they are recorded, and the choice of which to keep.
//!
//! When there are too many, two neighbours in time become one: either is kept, with a chance in proportion to its
//! weight, and takes the weight of both. So every weighted mean keeps its expected value, and the bursts that are
//! left still cover the whole run.

use std::ops::Range;
use std::rc::Rc;

use jitscope_tracer::{PathId, Thread};

use super::paths::{Blocks, Paths, Splitter};
use super::{Options, now};
use crate::trace::{Burst, Sequence};

/// A burst of shorter paths than this is cut short, to bound its memory.
const MIN_MEAN_INSTRUCTIONS: u64 = 6;
/// A path has at most this many blocks, which bounds what a burst grows to when it is stored.
const MAX_ENTRIES: u64 = Sequence::MAX_LEN as u64 / 8;

/// The start of some thread's stream.
pub struct Take {
    pub thread: Thread,
    time: Range<u64>,
    paths: Vec<PathId>,
    /// What those ids mean, once the paths of its process are gone.
    legend: Option<Rc<Paths>>,
    instructions: u64,
    /// How many instructions it is meant to have, and what share of them are warm-up.
    wanted: u64,
    warm_up: f64,
}

impl Take {
    /// `cold` says that the thread has run nothing before, so that empty caches are the truth.
    pub fn new(thread: Thread, options: &Options, cold: bool) -> Self {
        let wanted = options.warm_up.saturating_add(options.length).max(1);
        let warm_up = if cold { 0.0 } else { options.warm_up as f64 / wanted as f64 };
        Self { thread, time: now()..now(), paths: Vec::new(), legend: None, instructions: 0, wanted, warm_up }
    }

    pub fn is_full(&self) -> bool {
        let room = self.wanted.div_ceil(MIN_MEAN_INSTRUCTIONS).min(MAX_ENTRIES);
        self.instructions >= self.wanted || self.paths.len() as u64 >= room
    }

    pub fn extend(&mut self, paths: &[PathId], instructions: u64) {
        if !self.is_full() {
            self.paths.extend_from_slice(paths);
            self.instructions += instructions;
            self.time.end = now();
        }
    }

    /// Takes nothing more, because the stream has a gap.
    pub fn cut(&mut self) {
        self.wanted = 0;
    }

    /// Entries of the log.
    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    fn store(&self, weight: f64, splitter: &mut Splitter, blocks: &mut Blocks) -> Option<Burst> {
        let mut sequence = Vec::with_capacity(self.paths.len() * 2);
        self.paths.iter().for_each(|&path| sequence.extend(splitter.of(path, blocks).iter().copied()));

        let (mut warm_up, mut skipped) = (0, 0);
        while (skipped as f64) < self.instructions as f64 * self.warm_up && warm_up + 1 < sequence.len() {
            skipped += u64::from(blocks.table[sequence[warm_up]].instructions);
            warm_up += 1;
        }
        let Thread { pid, tid } = self.thread;
        let instructions = self.instructions.checked_sub(skipped).filter(|&counted| counted > 0)?;
        let (blocks, warm_up) = (Sequence::encode(&sequence), warm_up as u32);
        Some(Burst { pid, tid, time: self.time.clone(), blocks, warm_up, instructions, weight })
    }
}

pub struct Reservoir {
    capacity: usize,
    /// With their weights, in order of time.
    takes: Vec<(Take, f64)>,
    random: fastrand::Rng,
}

impl Reservoir {
    pub fn new(capacity: usize, random: fastrand::Rng) -> Self {
        Self { capacity: capacity.max(1), takes: Vec::new(), random }
    }

    pub fn add(&mut self, mut take: Take, weight: f64) {
        if take.instructions == 0 {
            return;
        }
        take.paths.shrink_to_fit();
        let place = self.takes.partition_point(|(other, _)| other.time.start <= take.time.start);
        self.takes.insert(place, (take, weight));
        if self.takes.len() > self.capacity {
            let pair = |first: usize| self.takes[first].1 + self.takes[first + 1].1;
            let lightest = (0..self.capacity).min_by(|&a, &b| pair(a).total_cmp(&pair(b))).unwrap_or(0);
            let weight = pair(lightest);
            let keep_first = self.random.f64() * weight < self.takes[lightest].1;
            self.takes.remove(lightest + usize::from(keep_first));
            self.takes[lightest].1 = weight;
        }
    }

    /// Gives the bursts of process `pid` a copy of those of its `paths` that they need.
    pub fn detach(&mut self, pid: u32, paths: &Paths) {
        let is_due = |take: &&mut Take| take.thread.pid == pid && take.legend.is_none();
        let mut takes: Vec<&mut Take> = self.takes.iter_mut().map(|(take, _)| take).filter(is_due).collect();
        let (mut legend, mut renamed) = (Paths::default(), vec![None; paths.len()]);
        for id in takes.iter_mut().flat_map(|take| &mut take.paths) {
            if let Some(new) = renamed.get_mut(id.0 as usize) {
                *id = *new.get_or_insert_with(|| legend.adopt(paths, *id));
            }
        }
        let legend = Rc::new(legend);
        takes.into_iter().for_each(|take| take.legend = Some(Rc::clone(&legend)));
    }

    /// `paths` are those of the bursts that have not been detached.
    pub fn store(&self, paths: &Paths, blocks: &mut Blocks) -> Vec<Burst> {
        let mut splitter = Splitter::new(paths, &[]);
        let bursts = self.takes.iter().filter_map(|(take, weight)| {
            let paths = take.legend.as_deref().unwrap_or(paths);
            if !std::ptr::eq(paths, splitter.paths) {
                splitter = Splitter::new(paths, &[]);
            }
            take.store(*weight, &mut splitter, blocks)
        });
        bursts.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_total_weight_and_on_average_the_weighted_mean() {
        let options = Options::default();
        let weighted_mean = |seed| {
            let mut reservoir = Reservoir::new(8, fastrand::Rng::with_seed(seed));
            for value in 1..=100 {
                let mut take = Take::new(Thread { pid: 1, tid: 1 }, &options, false);
                take.extend(&[PathId(0)], value);
                reservoir.add(take, if value % 10 == 0 { 11.0 } else { 1.0 });
            }
            assert_eq!(reservoir.takes.len(), 8);
            assert_eq!(reservoir.takes.iter().map(|(_, weight)| weight).sum::<f64>(), 200.0);
            reservoir.takes.iter().map(|(take, weight)| take.instructions as f64 * weight).sum::<f64>() / 200.0
        };
        let truth = (5050.0 + 10.0 * 550.0) / 200.0;
        let mean = (0..300).map(weighted_mean).sum::<f64>() / 300.0;
        assert!((mean - truth).abs() < 0.3, "{mean} is far from {truth}");
    }
}
