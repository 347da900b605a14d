//! Makes the hottest edges fall through (Pettis and Hansen, "Profile guided code positioning", 1990).

use std::cmp::Reverse;

use super::Chain;
use crate::{BlockId, Graph};

/// Joins `blocks` into chains along their hottest edges. Chains come in the order in which their heads are listed.
pub(super) fn greedy(graph: &Graph, blocks: &[BlockId]) -> Vec<Chain> {
    let mut member = vec![false; graph.blocks.len()];
    blocks.iter().for_each(|id| member[id.index()] = true);
    let mut edges: Vec<_> = (blocks.iter().flat_map(|&from| graph[from].edges().map(move |edge| (from, edge))))
        .filter(|&(from, edge)| member[edge.target.index()] && graph.may_fall_through(from, edge.target))
        .collect();
    // Among equals, forward edges go first, so that a loop is cut at its back edge.
    edges.sort_by_key(|&(from, edge)| (Reverse(edge.count), edge.target <= from));

    let mut next = vec![None; graph.blocks.len()];
    let mut is_head = member;
    // For the first and the last block of a chain, the block at its other end.
    let mut other_end: Vec<BlockId> = graph.ids().collect();
    for (from, edge) in edges {
        let (head, tail) = (other_end[from.index()], other_end[edge.target.index()]);
        if next[from.index()].is_none() && is_head[edge.target.index()] && head != edge.target {
            next[from.index()] = Some(edge.target);
            is_head[edge.target.index()] = false;
            other_end[head.index()] = tail;
            other_end[tail.index()] = head;
        }
    }
    let heads = blocks.iter().filter(|id| is_head[id.index()]);
    heads.map(|&head| std::iter::successors(Some(head), |id| next[id.index()]).collect()).collect()
}
