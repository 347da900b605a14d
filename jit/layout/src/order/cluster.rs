//! Call-chain clustering, C3 (Ottoni and Maher, "Optimizing function placement for large-scale data-center
//! applications", 2017), over any units of code: whole functions, or chains of blocks.
//!
//! From the densest unit down, each unit's cluster is appended to that of the unit which enters it most often.
//! Clusters are then sorted by density.

use rustc_hash::FxHashMap;

use super::Chain;
use crate::Graph;

/// Clusters stop growing at this size, past which being neighbours shares no page or line.
const MAX_CLUSTER_BYTES: f64 = (1 << 20) as f64;
/// A caller that makes less than this share of a unit's entries has no claim on it.
const MIN_SHARE: f64 = 0.1;
/// A cluster takes in no other that is this many times less dense.
const MAX_DILUTION: f64 = 8.0;

struct Cluster {
    last_unit: usize,
    bytes: f64,
    executed_bytes: f64,
}

impl Cluster {
    fn new(graph: &Graph, unit: usize, blocks: &Chain) -> Self {
        let sizes = blocks.iter().map(|&id| (f64::from(graph[id].size) + 1.0, graph[id].count as f64));
        let executed_bytes = sizes.clone().map(|(size, count)| size * count).sum();
        Self { last_unit: unit, bytes: sizes.map(|(size, _)| size).sum(), executed_bytes }
    }

    fn density(&self) -> f64 {
        self.executed_bytes / self.bytes
    }
}

/// Sorts `units` with the most often run bytes first.
pub(super) fn by_density(graph: &Graph, mut units: Vec<Chain>) -> Vec<Chain> {
    // Floats that are not negative order as their bits do.
    units.sort_by_cached_key(|blocks| std::cmp::Reverse(Cluster::new(graph, 0, blocks).density().to_bits()));
    units
}

/// Reorders `units` so that each follows its main caller.
pub(super) fn by_calls(graph: &Graph, mut units: Vec<Chain>) -> Vec<Chain> {
    let callers = main_callers(graph, &units);
    // A cluster is known by its first unit.
    let mut clusters: Vec<Cluster> =
        units.iter().enumerate().map(|(unit, blocks)| Cluster::new(graph, unit, blocks)).collect();
    let densest_first = |units: &mut [usize], clusters: &[Cluster]| {
        units.sort_by(|&a, &b| clusters[b].density().total_cmp(&clusters[a].density()));
    };
    let mut queue: Vec<usize> = (0..units.len()).collect();
    densest_first(&mut queue, &clusters);

    let mut parent: Vec<usize> = (0..units.len()).collect();
    let mut next = vec![None; units.len()];
    for unit in queue {
        let Some(mut host) = callers[unit] else { continue };
        while parent[host] != host {
            parent[host] = parent[parent[host]];
            host = parent[host];
        }
        let Ok([into, guest]) = clusters.get_disjoint_mut([host, unit]) else { continue };
        if into.bytes + guest.bytes <= MAX_CLUSTER_BYTES && guest.density() * MAX_DILUTION >= into.density() {
            next[into.last_unit] = Some(unit);
            parent[unit] = host;
            into.last_unit = guest.last_unit;
            into.bytes += guest.bytes;
            into.executed_bytes += guest.executed_bytes;
        }
    }

    let mut firsts: Vec<usize> = (0..units.len()).filter(|&unit| parent[unit] == unit).collect();
    densest_first(&mut firsts, &clusters);
    let order = firsts.into_iter().flat_map(|first| std::iter::successors(Some(first), |&unit| next[unit]));
    order.map(|unit| std::mem::take(&mut units[unit])).collect()
}

/// For each unit, the other unit that calls or branches into it most, if that is a fair share of its entries.
fn main_callers(graph: &Graph, units: &[Chain]) -> Vec<Option<usize>> {
    let mut unit_of = vec![None; graph.blocks.len()];
    for (unit, blocks) in units.iter().enumerate() {
        blocks.iter().for_each(|id| unit_of[id.index()] = Some(unit));
    }
    let mut best = vec![(0.0, 0); units.len()];
    let mut entries = vec![0.0; units.len()];
    let mut weights: FxHashMap<(usize, usize), f64> = FxHashMap::default();
    for (caller, blocks) in units.iter().enumerate() {
        for block in blocks.iter().map(|&id| &graph[id]) {
            let calls = block.calls.iter().map(|call| (call.target, call.count));
            for (target, count) in calls.chain(block.edges().map(|edge| (edge.target, edge.count))) {
                let Some(callee) = unit_of[target.index()].filter(|&callee| callee != caller) else { continue };
                let weight = weights.entry((caller, callee)).or_default();
                *weight += count as f64;
                entries[callee] += count as f64;
                if *weight > best[callee].0 {
                    best[callee] = (*weight, caller);
                }
            }
        }
    }
    let claims = best.into_iter().zip(entries);
    claims.map(|((weight, caller), entries)| (weight > entries * MIN_SHARE).then_some(caller)).collect()
}
