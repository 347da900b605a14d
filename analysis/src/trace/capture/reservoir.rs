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
use crate::recording::Id;
use crate::trace::{Burst, Sequence};

/// A burst of shorter paths than this is cut short, to bound its memory.
const MIN_MEAN_INSTRUCTIONS: u64 = 6;
/// A path has at most this many blocks, which bounds what a burst grows to when it is stored.
const MAX_ENTRIES: u64 = <Sequence>::MAX_LEN as u64 / 8;

/// The start of some thread's stream.
pub struct Take {
    pub thread: Thread,
    time: Range<u64>,
    paths: Vec<PathId>,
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
        Self { thread, time: now()..now(), paths: Vec::new(), instructions: 0, wanted, warm_up }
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
}

/// A finished take.
struct Kept {
    thread: Thread,
    time: Range<u64>,
    paths: Sequence<PathId>,
    /// What those ids mean, once the paths of its process are gone.
    legend: Option<Rc<Paths>>,
    instructions: u64,
    /// The share of them that is warm-up.
    warm_up: f64,
    weight: f64,
}

impl Kept {
    fn store(&self, splitter: &mut Splitter, blocks: &mut Blocks) -> Option<Burst> {
        let mut sequence = Vec::with_capacity(self.paths.len() * 2);
        self.paths.decode().into_iter().for_each(|path| sequence.extend(splitter.of(path, blocks).iter().copied()));

        let (mut warm_up, mut skipped) = (0, 0);
        while (skipped as f64) < self.instructions as f64 * self.warm_up && warm_up + 1 < sequence.len() {
            skipped += u64::from(blocks.table[sequence[warm_up]].instructions);
            warm_up += 1;
        }
        let Thread { pid, tid } = self.thread;
        let instructions = self.instructions.checked_sub(skipped).filter(|&counted| counted > 0)?;
        let (blocks, warm_up) = (Sequence::encode(&sequence), warm_up as u32);
        Some(Burst { pid, tid, time: self.time.clone(), blocks, warm_up, instructions, weight: self.weight })
    }
}

/// Those of `paths` that `takes` run, under new ids, which the takes are given.
fn excerpt<'a>(paths: &Paths, takes: impl IntoIterator<Item = &'a mut Kept>) -> Paths {
    let (mut excerpt, mut renamed) = (Paths::default(), vec![None; paths.len()]);
    for take in takes {
        let mut ids = take.paths.decode();
        ids.retain(|id| id.index() < paths.len());
        ids.iter_mut().for_each(|id| *id = *renamed[id.index()].get_or_insert_with(|| excerpt.adopt(paths, *id)));
        take.paths = Sequence::encode(&ids);
    }
    excerpt
}

pub struct Reservoir {
    capacity: usize,
    /// In order of time.
    takes: Vec<Kept>,
    random: fastrand::Rng,
}

impl Reservoir {
    pub fn new(capacity: usize, random: fastrand::Rng) -> Self {
        Self { capacity: capacity.max(1), takes: Vec::new(), random }
    }

    pub fn add(&mut self, Take { thread, time, paths, instructions, warm_up, .. }: Take, weight: f64) {
        if instructions == 0 {
            return;
        }
        let place = self.takes.partition_point(|other| other.time.start <= time.start);
        let paths = Sequence::encode(&paths);
        self.takes.insert(place, Kept { thread, time, paths, legend: None, instructions, warm_up, weight });
        if self.takes.len() > self.capacity {
            let pair = |first: usize| self.takes[first].weight + self.takes[first + 1].weight;
            let lightest = (0..self.capacity).min_by(|&a, &b| pair(a).total_cmp(&pair(b))).unwrap_or(0);
            let weight = pair(lightest);
            let keep_first = self.random.f64() * weight < self.takes[lightest].weight;
            self.takes.remove(lightest + usize::from(keep_first));
            self.takes[lightest].weight = weight;
        }
    }

    /// Drops those of `paths` that no kept burst runs. The rest get new ids.
    pub fn prune(&mut self, paths: &mut Paths) {
        *paths = excerpt(paths, self.takes.iter_mut().filter(|take| take.legend.is_none()));
    }

    /// Gives the bursts of process `pid` a copy of those of its `paths` that they need.
    pub fn detach(&mut self, pid: u32, paths: &Paths) {
        let is_due = |take: &&mut Kept| take.thread.pid == pid && take.legend.is_none();
        let legend = Rc::new(excerpt(paths, self.takes.iter_mut().filter(is_due)));
        self.takes.iter_mut().filter(is_due).for_each(|take| take.legend = Some(Rc::clone(&legend)));
    }

    /// `paths` are those of the bursts that have not been detached.
    pub fn store(&self, paths: &Paths, blocks: &mut Blocks) -> Vec<Burst> {
        let mut splitter = Splitter::new(paths);
        let bursts = self.takes.iter().filter_map(|take| {
            let paths = take.legend.as_deref().unwrap_or(paths);
            if !std::ptr::eq(paths, splitter.paths) {
                splitter = Splitter::new(paths);
            }
            take.store(&mut splitter, blocks)
        });
        bursts.collect()
    }
}

#[cfg(test)]
mod tests {
    use jitscope_tracer::Path;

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
            assert_eq!(reservoir.takes.iter().map(|take| take.weight).sum::<f64>(), 200.0);
            reservoir.takes.iter().map(|take| take.instructions as f64 * take.weight).sum::<f64>() / 200.0
        };
        let truth = (5050.0 + 10.0 * 550.0) / 200.0;
        let mean = (0..300).map(weighted_mean).sum::<f64>() / 300.0;
        assert!((mean - truth).abs() < 0.3, "{mean} is far from {truth}");
    }

    #[test]
    fn pruning_keeps_only_the_paths_of_kept_bursts_and_changes_none_of_those() {
        let (mut paths, mut reservoir) = (Paths::default(), Reservoir::new(3, fastrand::Rng::with_seed(1)));
        for round in 0..20 {
            let mut define = |address| paths.define(Path { pid: 1, address, code: &[0xc3], instructions: 1 }, || None);
            let ran = [7, 100 + round, 7, 200 + round].map(&mut define);
            let mut take = Take::new(Thread { pid: 1, tid: 1 }, &Options::default(), true);
            take.extend(&ran, 4);
            reservoir.add(take, 1.0);
        }
        let addresses = |reservoir: &Reservoir, paths: &Paths| {
            let mut blocks = Blocks::default();
            let bursts = reservoir.store(paths, &mut blocks);
            Vec::from_iter(bursts.iter().flat_map(|burst| burst.blocks.decode()).map(|id| blocks.table[id].address))
        };
        let before = addresses(&reservoir, &paths);
        reservoir.prune(&mut paths);
        assert_eq!((paths.len(), before.len()), (7, 12));
        assert_eq!(addresses(&reservoir, &paths), before);
    }
}
