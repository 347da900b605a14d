//! Chains that maximise the ext-TSP score (Newell and Pupyrev, "Improved basic block reordering", 2020).
//!
//! Every block starts as a chain. The pair of chains whose merge gains most is merged, either end to end or by
//! putting one inside the other, until no merge gains. Edges may cross functions. A merge rescores only the pairs
//! of the chain with fewer neighbours; the others are rescored when they reach the top of the queue.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::Chain;
use crate::{BlockId, Graph, Terminator};

// The score's weights and distances are those of LLVM's CodeLayout.cpp.
const FALL_THROUGH_FOR_JUMP: f64 = 1.05;
const NEAR_JUMP: f64 = 0.1;
const FORWARD_REACH: f64 = 1024.0;
const BACKWARD_REACH: f64 = 640.0;
/// Longer chains are not cut open, since that rescores all their edges.
const MAX_SPLIT_BLOCKS: usize = 48;
const MAX_CHAIN_BLOCKS: usize = 512;
/// Stands in for the terminator, whose size is not yet known, and keeps empty blocks apart.
const BRANCH_BYTES: u64 = 2;

#[derive(Clone, Copy)]
struct Link {
    from: BlockId,
    to: BlockId,
    weight: f64,
    /// The link's worth as a fall-through.
    adjacent: f64,
}

#[derive(Default)]
struct Group {
    blocks: Chain,
    bytes: u64,
    inner: Vec<Link>,
    /// For each neighbouring group, an index into `Merger::between`.
    neighbours: FxHashMap<usize, usize>,
}

/// Puts group `guest` into group `host`, at byte `cut` of the latter.
#[derive(Clone, Copy)]
struct Merge {
    host: usize,
    guest: usize,
    cut: u64,
}

struct Merger<'a> {
    graph: &'a Graph,
    /// In the order of the blocks that they began with.
    groups: Vec<Group>,
    /// For each block, its group and its offset there. A block that is not to be chained has no valid group.
    home: Vec<(usize, u64)>,
    /// The links between each pair of neighbouring groups; empty once the pair is gone.
    between: Vec<Vec<Link>>,
    /// Gains by their bits, which order as positive floats do, with the pair that had each when last scored.
    queue: BinaryHeap<(u64, Reverse<usize>)>,
}

/// `weight` turns an edge's count into its weight.
pub(super) fn chains(graph: &Graph, blocks: &[BlockId], weight: impl Fn(f64) -> f64) -> Vec<Chain> {
    let mut merger = Merger::new(graph, blocks, weight);
    (0..merger.between.len()).for_each(|pair| merger.enqueue(pair));
    while let Some((promised, Reverse(pair))) = merger.queue.pop() {
        match merger.best_merge(pair) {
            Some((gain, merge)) if gain.to_bits() >= promised => merger.apply(merge, pair),
            Some((gain, _)) => merger.queue.push((gain.to_bits(), Reverse(pair))),
            None => {}
        }
    }
    merger.groups.into_iter().map(|group| group.blocks).filter(|chain| !chain.is_empty()).collect()
}

impl<'a> Merger<'a> {
    fn new(graph: &'a Graph, blocks: &[BlockId], weight: impl Fn(f64) -> f64) -> Self {
        let home = vec![(usize::MAX, 0); graph.blocks.len()];
        let mut this = Self { graph, groups: Vec::new(), home, between: Vec::new(), queue: BinaryHeap::new() };
        for &id in blocks {
            this.home[id.index()].0 = this.groups.len();
            this.groups.push(Group { blocks: vec![id], bytes: this.size(id), ..Group::default() });
        }
        for (source, &from) in blocks.iter().enumerate() {
            for edge in graph[from].edges() {
                let (to, target) = (edge.target, this.home[edge.target.index()].0);
                if to == from || edge.count == 0 || target >= blocks.len() {
                    continue;
                }
                let adjacent = match graph[from].terminator {
                    _ if !graph.may_fall_through(from, to) => NEAR_JUMP,
                    Terminator::Jump(_) => FALL_THROUGH_FOR_JUMP,
                    _ => 1.0,
                };
                let fresh = this.between.len();
                let pair = *this.groups[source].neighbours.entry(target).or_insert(fresh);
                if pair == fresh {
                    this.groups[target].neighbours.insert(source, pair);
                    this.between.push(Vec::new());
                }
                this.between[pair].push(Link { from, to, weight: weight(edge.count as f64), adjacent });
            }
        }
        this
    }

    fn size(&self, id: BlockId) -> u64 {
        u64::from(self.graph[id].size) + BRANCH_BYTES
    }

    fn enqueue(&mut self, pair: usize) {
        if let Some((gain, _)) = self.best_merge(pair) {
            self.queue.push((gain.to_bits(), Reverse(pair)));
        }
    }

    /// The score of `links` with blocks at the given offsets.
    fn score(&self, links: &[Link], offset: impl Fn(BlockId) -> u64) -> f64 {
        let worth = |link: &Link| {
            let (end, target) = (offset(link.from) + self.size(link.from), offset(link.to));
            let reach = if target > end { FORWARD_REACH } else { BACKWARD_REACH };
            if target == end { link.adjacent } else { NEAR_JUMP * (1.0 - end.abs_diff(target) as f64 / reach).max(0.0) }
        };
        links.iter().map(|link| link.weight * worth(link)).sum()
    }

    fn offset_after(&self, merge: Merge, id: BlockId) -> u64 {
        match self.home[id.index()] {
            (group, offset) if group == merge.guest => merge.cut + offset,
            (_, offset) if offset < merge.cut => offset,
            (_, offset) => offset + self.groups[merge.guest].bytes,
        }
    }

    fn gain(&self, merge: Merge, pair: usize) -> f64 {
        let after = |id| self.offset_after(merge, id);
        let host = &self.groups[merge.host];
        let mut gain = self.score(&self.between[pair], after);
        if merge.cut < host.bytes {
            gain += self.score(&host.inner, after) - self.score(&host.inner, |id| self.home[id.index()].1);
        }
        gain
    }

    /// Tries both concatenations, and each cut that lets a link between the two fall through.
    fn best_merge(&self, pair: usize) -> Option<(f64, Merge)> {
        let first = self.between[pair].first()?;
        let (a, b) = (self.home[first.from.index()].0, self.home[first.to.index()].0);
        if self.groups[a].blocks.len() + self.groups[b].blocks.len() > MAX_CHAIN_BLOCKS {
            return None;
        }
        let joins = [(a, b), (b, a)].map(|(host, guest)| Merge { host, guest, cut: self.groups[host].bytes });
        let cuts = self.between[pair].iter().flat_map(|link| {
            let ((source, start), (target, entry)) = (self.home[link.from.index()], self.home[link.to.index()]);
            let exit = start + self.size(link.from);
            let after_source = (entry == 0).then_some(Merge { host: source, guest: target, cut: exit });
            let before_target =
                (exit == self.groups[source].bytes).then_some(Merge { host: target, guest: source, cut: entry });
            after_source.into_iter().chain(before_target)
        });
        let cuts = cuts.filter(|merge| {
            let host = &self.groups[merge.host];
            host.blocks.len() <= MAX_SPLIT_BLOCKS && (1..host.bytes).contains(&merge.cut)
        });
        let scored = joins.into_iter().chain(cuts).map(|merge| (self.gain(merge, pair), merge));
        scored.filter(|(gain, _)| *gain > 0.0).reduce(|best, next| if next.0 > best.0 { next } else { best })
    }

    fn apply(&mut self, merge: Merge, pair: usize) {
        let (mut keep, mut gone) = (merge.host, merge.guest);
        if self.groups[keep].neighbours.len() < self.groups[gone].neighbours.len() {
            (keep, gone) = (gone, keep);
        }
        let mut blocks = std::mem::take(&mut self.groups[merge.host].blocks);
        let at = blocks.partition_point(|id| self.home[id.index()].1 < merge.cut);
        blocks.splice(at..at, std::mem::take(&mut self.groups[merge.guest].blocks));
        for &id in &blocks {
            self.home[id.index()] = (keep, self.offset_after(merge, id));
        }

        let absorbed = std::mem::take(&mut self.groups[gone]);
        let group = &mut self.groups[keep];
        group.blocks = blocks;
        group.bytes += absorbed.bytes;
        group.inner.extend(absorbed.inner.into_iter().chain(std::mem::take(&mut self.between[pair])));
        group.neighbours.remove(&gone);
        let mut neighbours = Vec::from_iter(absorbed.neighbours.into_iter().filter(|&(other, _)| other != keep));
        neighbours.sort_unstable();
        for (other, old) in neighbours {
            let new = *self.groups[keep].neighbours.entry(other).or_insert(old);
            self.groups[other].neighbours.remove(&gone);
            self.groups[other].neighbours.insert(keep, new);
            if new != old {
                let links = std::mem::take(&mut self.between[old]);
                self.between[new].extend(links);
            }
            self.enqueue(new);
        }
    }
}
