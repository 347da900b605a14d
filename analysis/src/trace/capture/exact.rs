//! Follows every instruction: counts all of them, and keeps bursts of the stream for the costlier parts of the model.
//!
//! A build or a script runs thousands of processes, so when one ends its counts go to the [homes](super::homes) of
//! its code, and the rest of it is forgotten.

use std::time::Duration;

use jitscope_tracer::{Gap, Path, PathId, Post, Scope, Segment, Sink, Target, Thread};
use rustc_hash::FxHashMap;

use super::misses::{Counter, LINE, PAGE};
use super::paths::{Blocks, Paths, Splitter};
use super::reservoir::{Reservoir, Take};
use super::{Captured, Options, attach, hand_over, now};
use crate::trace::{BlockCounts, Exact, Trace, Window};

/// How many log entries the threads' current bursts may hold together. With many threads, bursts get shorter.
const MAX_HELD: usize = 8 << 20;

pub fn trace(post: &Post, target: Target, options: &Options) {
    let mut sink = Everything {
        options,
        processes: FxHashMap::default(),
        blocks: Blocks::default(),
        counts: Vec::new(),
        streams: FxHashMap::default(),
        held: 0,
        reservoir: Reservoir::new(options.max_bursts, fastrand::Rng::new()),
        totals: Exact::default(),
        started: now(),
        disturbed: Vec::new(),
    };
    let Some(mut tracer) = attach(post, target, Scope::Everything, &mut sink) else { return };
    tracer.run_for(Duration::MAX);
    hand_over(post, tracer, Everything::conclude);
}

/// One thread's current burst, which stands for all that the thread runs until its next one.
struct Stream {
    take: Take,
    /// Instructions since the burst began, and how many there should be before the next.
    run: u64,
    due: u64,
}

struct Process {
    paths: Paths,
    counter: Counter,
}

struct Everything<'a> {
    options: &'a Options,
    processes: FxHashMap<u32, Process>,
    /// Of the processes that have ended.
    blocks: Blocks,
    counts: Vec<BlockCounts>,
    streams: FxHashMap<Thread, Stream>,
    held: usize,
    reservoir: Reservoir,
    totals: Exact,
    started: u64,
    disturbed: Vec<Window>,
}

impl Sink for Everything<'_> {
    fn define(&mut self, path: Path, segment: Option<&Segment>) -> PathId {
        let Options { l1i, itlb, .. } = *self.options;
        let new = || Process { paths: Paths::default(), counter: Counter::new(l1i, itlb) };
        let process = self.processes.entry(path.pid).or_insert_with(new);
        let id = process.paths.define(path, || self.blocks.homes.place(path, segment?));
        process.counter.define(id, path);
        id
    }

    fn executed(&mut self, thread: Thread, paths: &[PathId]) {
        let Some(process) = self.processes.get_mut(&thread.pid) else { return };
        let instructions = process.counter.run(thread.tid, paths);
        self.totals.instructions += instructions;

        match self.streams.get(&thread) {
            Some(stream) if stream.take.is_full() && stream.run >= stream.due => self.begin_burst(thread),
            Some(_) => {}
            None => self.begin_burst(thread),
        }
        self.streams.entry(thread).and_modify(|stream| {
            let before = stream.take.len();
            stream.take.extend(paths, instructions);
            stream.run += instructions;
            self.held += stream.take.len() - before;
        });
        if self.held > MAX_HELD
            && let Some((&longest, _)) = self.streams.iter().max_by_key(|(_, stream)| stream.take.len())
            && self.streams.len() > 1
        {
            self.begin_burst(longest);
        }
    }

    fn gap(&mut self, thread: Thread, gap: Gap) {
        match gap {
            Gap::Instruction => self.totals.native_instructions += 1,
            Gap::Stretch => {
                self.totals.untraced_stretches += 1;
                self.streams.entry(thread).and_modify(|stream| stream.take.cut());
            }
            Gap::End => {
                self.processes.entry(thread.pid).and_modify(|process| process.counter.forget(thread.tid));
                self.disturbed.push(Window { tid: thread.tid, time: self.started..now() });
                self.end_burst(thread);
            }
        }
    }

    fn retire(&mut self, pid: u32) {
        for thread in Vec::from_iter(self.streams.keys().copied().filter(|thread| thread.pid == pid)) {
            self.gap(thread, Gap::End);
        }
        let Some(Process { paths, counter }) = self.processes.remove(&pid) else { return };
        self.reservoir.detach(pid, &paths);
        let mut splitter = Splitter::new(&paths);
        for (id, runs, misses) in counter.totals() {
            let (start, ids) = (paths.get(id).address, splitter.of(id, &mut self.blocks));
            self.counts.resize(self.blocks.table.len(), BlockCounts::default());
            // A miss belongs to the first block that touches its line or page.
            let (mut end, mut lines, mut pages) = (start, 0, 0);
            for &block in ids {
                end += self.blocks.table[block].code.len() as u64;
                let new = |misses: &[u64], unit: u64, seen: &mut usize| {
                    let reached = ((end - 1) / unit - start / unit) as usize + 1;
                    misses[std::mem::replace(seen, reached)..reached].iter().sum::<u64>()
                };
                let counts = &mut self.counts[block.0 as usize];
                counts.executions += runs;
                counts.l1i_misses += new(&misses.l1i, LINE, &mut lines);
                counts.itlb_misses += new(&misses.itlb, PAGE, &mut pages);
            }
        }
    }
}

impl Everything<'_> {
    /// Returns whether the thread had one.
    fn end_burst(&mut self, thread: Thread) -> bool {
        let Some(Stream { take, run, .. }) = self.streams.remove(&thread) else { return false };
        self.held -= take.len();
        self.reservoir.add(take, run as f64);
        true
    }

    fn begin_burst(&mut self, thread: Thread) {
        let cold = !self.end_burst(thread);
        // Bursts are spread more thinly as the run grows, and irregularly, so as not to keep step with a loop.
        let spacing = self.totals.instructions as f64 / self.options.max_bursts.max(1) as f64;
        let due = (spacing * (1.0 + fastrand::f64())) as u64;
        self.streams.insert(thread, Stream { take: Take::new(thread, self.options, cold), run: 0, due });
    }

    fn conclude(&mut self) -> Captured {
        for pid in Vec::from_iter(self.processes.keys().copied()) {
            self.retire(pid);
        }
        let bursts = self.reservoir.store(&Paths::default(), &mut self.blocks);
        let blocks = std::mem::take(&mut self.blocks.table);
        self.counts.resize(blocks.len(), BlockCounts::default());
        let exact = Exact { blocks: self.counts.drain(..).collect(), ..std::mem::take(&mut self.totals) };
        let disturbed = std::mem::take(&mut self.disturbed);
        let trace = Trace { blocks, bursts, exact: Some(exact), disturbed, native_rates: Vec::new() };
        Captured { trace, ..Captured::default() }
    }
}
