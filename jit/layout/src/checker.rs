//! Proves that a placement keeps a graph's control flow, without trusting the planner.
//!
//! The argument: bodies are copied unchanged, so a placement is right if (1) every live block is there at its full
//! size, (2) no two blocks share a byte, and (3) for each block and each value of its condition, running the emitted
//! branches arrives at the first byte of the block that the graph names. We run those branches as a CPU would, with
//! displacements cut to their width. This module shares no code with the planner, not even instruction sizes.

use crate::{BlockId, Encoding, Graph, PlacedBlock, Placement, Role, Terminator, Width};

/// A way in which a placement is wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Violation {
    #[error("the order does not list exactly the placed blocks of this graph")]
    Order,
    #[error("{0} is needed but was not placed")]
    Missing(BlockId),
    #[error("{0} was placed with another size than it has")]
    Resized(BlockId),
    #[error("{0} overlaps the block before it")]
    Overlap(BlockId),
    #[error("{0} lies in neither the hot nor the cold range")]
    Outside(BlockId),
    #[error("the hot and cold ranges overlap or pass the end of the region")]
    Ranges,
    #[error("{0} ends in other branches than its terminator needs")]
    Shape(BlockId),
    #[error("control does not get from {from} to {to}")]
    Misdirected { from: BlockId, to: BlockId },
    #[error("the edge from {from} to {to} needs a 32-bit branch")]
    NotWide { from: BlockId, to: BlockId },
}

/// Checks `placement` against `graph`, in time linear in the graph's size.
pub fn check(graph: &Graph, placement: &Placement) -> Result<(), Violation> {
    check_space(graph, placement)?;
    for (id, placed) in placement.iter() {
        match (graph[id].terminator, placed.branch, placed.jump) {
            (Terminator::None, None, None) => {}
            (Terminator::Jump(target), None, _) => check_edge(graph, placement, id, false, target)?,
            (Terminator::Branch { taken, not_taken }, Some(_), _) => {
                check_edge(graph, placement, id, true, taken.target)?;
                check_edge(graph, placement, id, false, not_taken.target)?;
            }
            _ => return Err(Violation::Shape(id)),
        }
    }
    Ok(())
}

/// The offsets just past the block's conditional branch, past its jump, and past its padding.
fn ends(placed: &PlacedBlock) -> [i64; 3] {
    let size = |width, wide| if width == Width::Rel32 { wide } else { 2 };
    let branch = i64::from(placed.offset) + i64::from(placed.body) + placed.branch.map_or(0, |b| size(b.width, 6));
    let jump = branch + placed.jump.map_or(0, |jump| size(jump.width, 5));
    [branch, jump, jump + i64::from(placed.padding)]
}

fn check_space(graph: &Graph, placement: &Placement) -> Result<(), Violation> {
    let mut listed = vec![false; graph.blocks.len()];
    for id in &placement.order {
        match listed.get_mut(id.index()) {
            Some(seen @ false) => *seen = true,
            _ => return Err(Violation::Order),
        }
    }
    if !placement.blocks.iter().map(Option::is_some).eq(listed.iter().copied()) {
        return Err(Violation::Order);
    }
    if let Some(id) = graph.ids().find(|&id| graph[id].live && !listed[id.index()]) {
        return Err(Violation::Missing(id));
    }
    let (hot, cold) = (&placement.hot, &placement.cold);
    if ![hot.start, hot.end, cold.start, cold.end, placement.size].is_sorted() {
        return Err(Violation::Ranges);
    }
    let mut free = 0;
    for (id, placed) in placement.iter() {
        if placed.body != graph[id].size {
            return Err(Violation::Resized(id));
        }
        if i64::from(placed.offset) < free {
            return Err(Violation::Overlap(id));
        }
        [.., free] = ends(placed);
        if ![hot, cold].iter().any(|range| range.start <= placed.offset && free <= range.end.into()) {
            return Err(Violation::Outside(id));
        }
    }
    Ok(())
}

/// Runs the end of block `from` with its condition true or false, and expects to arrive at `to`.
fn check_edge(graph: &Graph, placement: &Placement, from: BlockId, holds: bool, to: BlockId) -> Result<(), Violation> {
    let find = |id| placement.get(id).ok_or(Violation::Missing(id));
    let placed = find(from)?;
    let [after_branch, after_jump, after_padding] = ends(placed);
    let transfer = match (placed.branch, placed.jump) {
        (Some(branch), _) if holds != branch.inverted => Some((after_branch, branch.target, branch.width)),
        (_, Some(jump)) => Some((after_jump, jump.target, jump.width)),
        _ => None,
    };
    let arrival = match transfer {
        None => after_padding,
        Some((origin, target, width)) => {
            let distance = i64::from(find(target)?.offset) - origin;
            origin + if width == Width::Rel8 { i64::from(distance as i8) } else { i64::from(distance as i32) }
        }
    };
    if arrival != i64::from(find(to)?.offset) {
        return Err(Violation::Misdirected { from, to });
    }
    let patched = graph[to].role == Role::Stub || graph[from].encoding == Encoding::Patchable;
    match transfer {
        Some((.., Width::Rel32)) => Ok(()),
        None if !patched => Ok(()),
        Some(_) if !patched && graph[from].encoding == Encoding::Shortest => Ok(()),
        _ => Err(Violation::NotWide { from, to }),
    }
}
