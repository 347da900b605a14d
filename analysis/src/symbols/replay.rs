//! Walks a capture in order of time, and turns its addresses and stacks into frames and stacks.
//!
//! Each address is looked up once and then remembered, until a change covers it. Likewise each stack of addresses
//! keeps its stack of frames until one of those frames changes, so the usual sample costs no search and no hashing.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use rustc_hash::FxHashMap;

use super::binaries::Binaries;
use super::capture::{Node, NodeId, Query, ROOT, SiteId, Taken};
use super::jit::{JitCode, Step};
use super::lives::Lives;
use super::names::Names;
use super::world::World;
use super::{Capture, Change, ChangeKind, Site, Space};
use crate::recording::{Branch, FrameId, ProcessId, Sample, Stack, StackId};

/// What a site meant when it was last looked up.
#[derive(Clone, Copy, Default)]
struct Meaning {
    frame: Option<FrameId>,
    /// It lies in no executable memory. As a caller, it is what code without frame pointers left in `rbp`.
    stray: bool,
    current: bool,
}

struct Replay<'a> {
    world: World<'a>,
    now: u64,
    changes: Peekable<IntoIter<(Change, ProcessId)>>,
    steps: Peekable<IntoIter<Step>>,
    sites: Vec<Site>,
    /// In order of address, to find those that a change covers.
    ordered: Vec<SiteId>,
    meanings: Vec<Meaning>,
    nodes: Vec<Node>,
    /// The stack that each node last stood for.
    stacks: Vec<Option<StackId>>,
    path: Vec<NodeId>,
    taken: Vec<Taken>,
    branches: FxHashMap<(FrameId, FrameId), Branch>,
}

/// Fills in the recording's samples, stacks, frames, functions and code.
pub(super) fn replay<'a>(
    capture: Capture,
    mut lives: Lives,
    mut jit: JitCode<'a>,
    binaries: Binaries<'a>,
) -> World<'a> {
    let Capture { mut recording, changes, samples, sites, nodes, queries, taken, .. } = capture;
    recording.block_frames = vec![FrameId(0); recording.trace.as_ref().map_or(0, |trace| trace.blocks.len())];
    let changes: Vec<_> = changes.into_iter().zip(std::mem::take(&mut lives.of_change)).collect();
    let mut ordered: Vec<_> = (0..sites.len() as SiteId).collect();
    ordered.sort_unstable_by_key(|&id| sites[id as usize]);
    let mut replay = Replay {
        now: 0,
        changes: changes.into_iter().peekable(),
        steps: std::mem::take(&mut jit.steps).into_iter().peekable(),
        world: World::new(Names::new(recording), lives, jit, binaries),
        meanings: vec![Meaning::default(); sites.len()],
        stacks: vec![None; nodes.len()],
        path: Vec::new(),
        branches: FxHashMap::default(),
        sites,
        ordered,
        nodes,
        taken,
    };

    let mut queries = queries.into_iter().peekable();
    let samples = samples.into_iter().map(|raw| {
        while let Some((time, query)) = queries.next_if(|&(time, _)| time <= raw.time) {
            replay.answer(time, query);
        }
        replay.advance(raw.time);
        let World { lives, names, .. } = &mut replay.world;
        let thread = lives.thread(lives.at(raw.pid, raw.time), raw.tid, &mut names.recording.threads);
        Sample { time: raw.time, period: raw.period, event: raw.event, thread, stack: replay.stack(raw.stack) }
    });
    let samples = samples.collect();
    queries.for_each(|(time, query)| replay.answer(time, query));
    replay.advance(u64::MAX);

    let Replay { mut world, branches, .. } = replay;
    world.list_jit_code();
    let recording = &mut world.names.recording;
    recording.samples = samples;
    recording.branches = branches.into_values().collect();
    recording.branches.sort_unstable_by_key(|branch| (branch.from, branch.to));
    world
}

impl Replay<'_> {
    /// Applies all that happened up to `time`.
    fn advance(&mut self, time: u64) {
        self.now = time;
        loop {
            let next_step = self.steps.peek().map_or(time, |step| step.time.min(time));
            if let Some((change, process)) = self.changes.next_if(|(change, _)| change.time <= next_step) {
                self.apply(change, process);
            } else if let Some(step) = self.steps.next_if(|step| step.time <= time) {
                let process = self.world.load(&step);
                let pid = self.world.lives.all[process].pid;
                for entry in step.from.into_iter().chain([step.entry]) {
                    self.forget(
                        pid,
                        if step.is_last_known { 0..u64::MAX } else { self.world.jit.entries[entry].range.clone() },
                    );
                }
            } else {
                return;
            }
        }
    }

    fn apply(&mut self, change: Change, process: ProcessId) {
        let begins = match change.kind {
            ChangeKind::Fork { parent, .. } => parent != change.pid,
            ChangeKind::Name { exec, .. } => exec,
            ChangeKind::Map(region) => {
                let range = region.range.clone();
                if !region.file.is_dump() && self.world.map(process, change.time, region) {
                    self.forget(change.pid, range);
                }
                false
            }
        };
        if begins {
            self.world.begin(process);
            self.forget(change.pid, 0..u64::MAX);
        }
    }

    fn forget(&mut self, pid: u32, range: Range<u64>) {
        let position = |address| {
            self.ordered.partition_point(|&id| self.sites[id as usize] < Site::new(Space::User, pid, address))
        };
        for &id in &self.ordered[position(range.start)..position(range.end)] {
            self.meanings[id as usize].current = false;
        }
    }

    /// The frame for a site at the present moment, and whether it is stray.
    fn frame(&mut self, site: SiteId) -> (FrameId, bool) {
        match self.meanings[site as usize] {
            Meaning { frame: Some(frame), stray, current: true } => (frame, stray),
            Meaning { frame: previous, .. } => self.look_up(site, previous),
        }
    }

    #[cold]
    fn look_up(&mut self, site: SiteId, previous: Option<FrameId>) -> (FrameId, bool) {
        let (frame, stray) = self.world.frame(self.sites[site as usize], self.now);
        let frames = &mut self.world.names.recording.frames;
        let id = previous.filter(|&previous| frames[previous] == frame).unwrap_or_else(|| frames.push(frame));
        self.meanings[site as usize] = Meaning { frame: Some(id), stray, current: true };
        (id, stray)
    }

    fn stack(&mut self, leaf: NodeId) -> StackId {
        let caller_of = |&node: &NodeId| Some(self.nodes[node as usize].caller).filter(|&caller| caller != ROOT);
        self.path.extend(std::iter::successors(Some(leaf), caller_of));
        let mut caller = None;
        while let Some(node) = self.path.pop() {
            let (frame, stray) = self.frame(self.nodes[node as usize].site);
            if stray && node != leaf {
                continue;
            }
            let (stack, stacks) = (Stack { frame, caller }, &mut self.world.names.recording.stacks);
            let known = &mut self.stacks[node as usize];
            *known = known.filter(|&id| stacks[id] == stack).or_else(|| Some(stacks.push(stack)));
            caller = *known;
        }
        caller.expect("the leaf is never skipped")
    }

    fn answer(&mut self, time: u64, query: Query) {
        self.advance(time);
        match query {
            Query::Block { index, site } => self.world.names.recording.block_frames[index] = self.frame(site).0,
            Query::Branches(entries) => {
                for index in entries {
                    let Taken { from, to, mispredicted } = self.taken[index];
                    let (from, to) = (self.frame(from).0, self.frame(to).0);
                    let branch =
                        self.branches.entry((from, to)).or_insert(Branch { from, to, count: 0, mispredicted: 0 });
                    branch.count += 1;
                    branch.mispredicted += u64::from(mispredicted);
                }
            }
        }
    }
}
