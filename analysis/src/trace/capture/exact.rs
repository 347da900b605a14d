//! Follows every instruction: counts all of them, and keeps bursts of the stream for the costlier parts of the model.

use std::time::Duration;

use jitscope_tracer::{Gap, Path, PathId, Post, Scope, Sink, Target, Thread};
use rustc_hash::FxHashMap;

use super::misses::{Counter, LINE, PAGE};
use super::paths::{Blocks, Paths};
use super::reservoir::{Reservoir, Take};
use super::{Options, attach, hand_over, now};
use crate::trace::{BlockCounts, Exact, Trace, Window};

pub fn trace(post: &Post, target: Target, options: &Options) {
    let mut sink = Everything {
        options,
        paths: Paths::default(),
        counter: Counter::new(options.l1i, options.itlb),
        streams: FxHashMap::default(),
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

struct Everything<'a> {
    options: &'a Options,
    paths: Paths,
    counter: Counter,
    streams: FxHashMap<Thread, Stream>,
    reservoir: Reservoir,
    totals: Exact,
    started: u64,
    disturbed: Vec<Window>,
}

impl Sink for Everything<'_> {
    fn define(&mut self, path: Path) -> PathId {
        let id = self.paths.define(path);
        self.counter.define(id, path);
        id
    }

    fn executed(&mut self, thread: Thread, paths: &[PathId]) {
        let instructions = self.counter.run(thread.tid, paths);
        self.totals.instructions += instructions;

        let (options, total) = (self.options, self.totals.instructions);
        // Bursts are spread more thinly as the run grows, and irregularly, so as not to keep step with a loop.
        let due = || (total as f64 / options.max_bursts.max(1) as f64 * (1.0 + fastrand::f64())) as u64;
        let begin = |cold| Stream { take: Take::new(thread, options, cold), run: 0, due: due() };
        let stream = self.streams.entry(thread).or_insert_with(|| begin(true));
        if stream.take.is_full() && stream.run >= stream.due {
            let Stream { take, run, .. } = std::mem::replace(stream, begin(false));
            self.reservoir.add(take, run as f64);
        }
        stream.take.extend(paths, instructions);
        stream.run += instructions;
    }

    fn gap(&mut self, thread: Thread, gap: Gap) {
        match gap {
            Gap::Instruction => self.totals.native_instructions += 1,
            Gap::Stretch => {
                self.totals.untraced_stretches += 1;
                self.streams.entry(thread).and_modify(|stream| stream.take.cut());
            }
            Gap::End => {
                self.counter.forget(thread.tid);
                self.disturbed.push(Window { tid: thread.tid, time: self.started..now() });
                if let Some(Stream { take, run, .. }) = self.streams.remove(&thread) {
                    self.reservoir.add(take, run as f64);
                }
            }
        }
    }
}

impl Everything<'_> {
    fn conclude(&mut self) -> Trace {
        for thread in Vec::from_iter(self.streams.keys().copied()) {
            self.gap(thread, Gap::End);
        }
        let mut blocks = Blocks::new(&self.paths);
        let mut counts: Vec<BlockCounts> = Vec::new();
        for (id, runs, misses) in self.counter.totals() {
            let (start, ids) = (self.paths.get(id).address, blocks.of(id).to_vec());
            counts.resize(blocks.table.len(), BlockCounts::default());
            // A miss belongs to the first block that touches its line or page.
            let (mut lines, mut pages) = (0, 0);
            for block in ids {
                let last = blocks.table[block].end() - 1;
                let new = |misses: &[u64], unit: u64, seen: &mut usize| {
                    let reached = (last / unit - start / unit) as usize + 1;
                    misses[std::mem::replace(seen, reached)..reached].iter().sum::<u64>()
                };
                let counts = &mut counts[block.0 as usize];
                counts.executions += runs;
                counts.l1i_misses += new(&misses.l1i, LINE, &mut lines);
                counts.itlb_misses += new(&misses.itlb, PAGE, &mut pages);
            }
        }
        let bursts = self.reservoir.store(&mut blocks);
        let exact = Exact { blocks: counts.into_iter().collect(), ..std::mem::take(&mut self.totals) };
        let disturbed = std::mem::take(&mut self.disturbed);
        Trace { blocks: blocks.table, bursts, exact: Some(exact), disturbed, native_rates: Vec::new() }
    }
}
