//! Turns an order of blocks into offsets and branches.
//!
//! Branches start short and only ever grow, so relaxation ends (Szymanski, "Assembling code for machines with
//! span-dependent instructions", 1978).

use crate::order::Order;
use crate::{
    BlockId, Branch, Edge, Encoding, Graph, Jump, LINE, Options, PlacedBlock, Placement, PlanError, Role, Terminator,
    Width,
};

/// Rounds of exact relaxation. Later rounds widen nearer and nearer branches, which bounds the rounds on any graph.
const EXACT_ROUNDS: i64 = 12;

pub(crate) fn place(graph: &Graph, order: &Order, options: &Options) -> Result<Placement, PlanError> {
    let mut position = vec![usize::MAX; graph.blocks.len()];
    for (at, id) in order.blocks.iter().enumerate() {
        position[id.index()] = at;
    }
    let alignments = alignments(graph, order, &position, options);
    let mut placed: Vec<PlacedBlock> = (order.blocks.iter().enumerate())
        .map(|(at, &id)| encode(graph, id, order.blocks.get(at + 1).copied().filter(|_| !order.is_break(at + 1))))
        .collect();
    let falls_through: Vec<bool> = (order.blocks.iter().zip(&placed))
        .map(|(&id, block)| block.jump.is_none() && graph[id].terminator != Terminator::None)
        .collect();

    for round in 0.. {
        assign_offsets(&mut placed, &alignments, &falls_through)?;
        let margin = (round - EXACT_ROUNDS).max(0) * 32;
        if !widen(&mut placed, &position, margin) {
            break;
        }
    }

    let size = placed.last().map_or(0, PlacedBlock::end);
    let hot_end = placed[..order.cold_start].last().map_or(0, PlacedBlock::end);
    let cold_start = placed.get(order.cold_start).map_or(size, |block| block.offset);
    Ok(Placement {
        blocks: position.iter().map(|&at| placed.get(at).copied()).collect(),
        order: order.blocks.clone(),
        size,
        hot: 0..hot_end,
        cold: cold_start..size,
        alignment: alignments.iter().map(|&alignment| alignment.min(LINE)).max().unwrap_or(1),
        huge_pages: false,
    })
}

/// Chooses the instructions that end a block, given the block that it may fall into.
fn encode(graph: &Graph, id: BlockId, next: Option<BlockId>) -> PlacedBlock {
    let block = &graph[id];
    let falls_to = |target| next == Some(target) && graph.may_fall_through(id, target);
    let width = |target: BlockId| match (block.encoding, graph[target].role) {
        (Encoding::Shortest, Role::Normal | Role::SlowPath) => Width::Rel8,
        _ => Width::Rel32,
    };
    let jump_to = |target| (!falls_to(target)).then(|| Jump { target, width: width(target) });
    let (branch, jump) = match block.terminator {
        Terminator::None => (None, None),
        Terminator::Jump(target) => (None, jump_to(target)),
        Terminator::Branch { taken, not_taken } => {
            // If neither edge falls through, the hotter one takes the branch and so skips the jump.
            let inverted = !falls_to(not_taken.target) && (falls_to(taken.target) || not_taken.count > taken.count);
            let (Edge { target, .. }, other) = if inverted { (not_taken, taken) } else { (taken, not_taken) };
            (Some(Branch { target, inverted, width: width(target) }), jump_to(other.target))
        }
    };
    PlacedBlock { offset: 0, body: block.size, branch, jump, padding: 0 }
}

/// The alignment of each position in the order.
fn alignments(graph: &Graph, order: &Order, position: &[usize], options: &Options) -> Vec<u32> {
    let mut alignments = order.alignments.clone();
    let mut align = |id: BlockId, bytes: u32| {
        let at = position[id.index()];
        if at < order.cold_start {
            alignments[at] = alignments[at].max(bytes);
        }
    };
    graph.entries().for_each(|entry| align(entry, options.function_alignment));
    for (at, &id) in order.blocks[..order.cold_start].iter().enumerate() {
        for Edge { target, count } in graph[id].edges() {
            if position[target.index()] <= at && count > graph[target].count / 2 {
                align(target, options.loop_alignment);
            }
        }
    }
    alignments
}

fn assign_offsets(placed: &mut [PlacedBlock], alignments: &[u32], falls_through: &[bool]) -> Result<(), PlanError> {
    let mut offset = 0u64;
    for (at, block) in placed.iter_mut().enumerate() {
        let branches = block.branch.map_or(0, Branch::size) + block.jump.map_or(0, Jump::size);
        let end = offset + u64::from(block.body) + u64::from(branches);
        let next = end.next_multiple_of(alignments.get(at + 1).map_or(1, |&bytes| bytes.into()));
        if next > i32::MAX as u64 {
            return Err(PlanError::TooLarge);
        }
        block.offset = offset as u32;
        block.padding = if falls_through[at] { (next - end) as u32 } else { 0 };
        offset = next;
    }
    Ok(())
}

/// Widens each short branch that comes within `margin` bytes of its reach, and says whether there was one.
fn widen(placed: &mut [PlacedBlock], position: &[usize], margin: i64) -> bool {
    let mut changed = false;
    for at in 0..placed.len() {
        let mut block = placed[at];
        let mut fit = |width: &mut Width, start: u32, target: BlockId| {
            let distance = i64::from(placed[position[target.index()]].offset) - i64::from(start + 2);
            if *width == Width::Rel8 && !(margin - 128..128 - margin).contains(&distance) {
                *width = Width::Rel32;
                changed = true;
            }
        };
        let (branch_offset, jump_offset) = (block.branch_offset(), block.jump_offset());
        if let Some(branch) = &mut block.branch {
            fit(&mut branch.width, branch_offset, branch.target);
        }
        if let Some(jump) = &mut block.jump {
            fit(&mut jump.width, jump_offset, jump.target);
        }
        placed[at] = block;
    }
    changed
}
