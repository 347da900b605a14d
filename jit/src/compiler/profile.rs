//! Turning the blocks and their counters into the graph that the layout planner takes.

use jitscope_layout as layout;

use super::Compiler;
use super::blocks::{BlockId, Callee, Edge, Role, Side, Target};
use super::chunk::STUB_BYTES;

/// What a block of the graph stands for.
#[derive(Clone, Copy)]
pub enum Node {
    Block(BlockId),
    Stub(Edge),
}

pub struct Profile {
    pub graph: layout::Graph,
    pub nodes: Vec<Node>,
    /// For each of our blocks, its place in the graph. A block that only jumps has that of its destination.
    pub places: Vec<layout::BlockId>,
}

/// The longest chain of bare jumps that is followed. A loop that does nothing is an endless one.
const LONGEST_THREAD: usize = 16;

impl Compiler {
    /// Reads the counters of the new blocks, and works out the counts of those that have none.
    pub(super) fn read_counters(&mut self) {
        let first = self.blocks.first_counted;
        let new = || (first..self.blocks.next_id().0).map(BlockId);
        let (counted, derived): (Vec<_>, Vec<_>) = new().partition(|&id| self.blocks[id].role.is_counted());
        for id in counted {
            self.blocks[id].count = self.memory.counter(id.0 - first);
        }
        for id in derived {
            self.blocks[id].count = match self.blocks[id].role {
                Role::Entry => self.blocks[BlockId(id.0 + 1)].count,
                Role::Continuation => {
                    let before = BlockId(id.0 - 1);
                    self.blocks[before].count.saturating_sub(self.count_along(before, Side::Taken))
                }
                _ => 0,
            };
        }
    }

    /// A conditional exit's target is reached in no other way, so it has the exit's count.
    fn count_along(&self, from: BlockId, side: Side) -> u32 {
        match self.blocks[from].exit(side) {
            Some(Target::Block(to)) => self.blocks[to].count,
            _ => 0,
        }
    }

    /// The block that does the work, if this one only jumps.
    fn thread(&self, start: BlockId) -> BlockId {
        let mut id = start;
        for _ in 0..LONGEST_THREAD {
            let block = &self.blocks[id];
            match (block.size, block.exit(Side::Taken), block.exit(Side::Next)) {
                (0, None, Some(Target::Block(next))) => id = next,
                _ => return id,
            }
        }
        start
    }

    pub(super) fn profile(&self) -> Profile {
        let (nodes, places, stubs) = self.number_nodes();
        let mut graph = layout::Graph {
            functions: vec![layout::Function::default(); self.units.len()],
            blocks: Vec::with_capacity(nodes.len()),
        };
        for &node in &nodes {
            graph.blocks.push(match node {
                Node::Block(id) => self.describe(id, &places, &stubs),
                Node::Stub(edge) => {
                    let function = layout::FunctionId(self.blocks[edge.from].unit.0);
                    layout::Block {
                        role: layout::Role::Stub,
                        ..layout::Block::new(function, STUB_BYTES, 0, layout::Terminator::None)
                    }
                }
            });
        }
        for block in self.entries.iter().filter_map(|entry| entry.block) {
            graph.functions[self.blocks[block].unit.0 as usize].entries.push(places[block.0 as usize]);
        }
        for site in self.blocks.sites.iter().filter(|site| self.is_alive(site.block)) {
            let callee = if let Callee::Entry(entry) = site.callee { self.entry(entry).block } else { None };
            let count = self.blocks[site.block].count.into();
            let call = callee.map(|callee| layout::Call { target: places[callee.0 as usize], count });
            graph[places[site.block.0 as usize]].calls.extend(call);
        }
        Profile { graph, nodes, places }
    }

    pub(super) fn is_alive(&self, block: BlockId) -> bool {
        self.unit(self.blocks[block].unit).alive
    }

    /// Lists the blocks in the order in which they were first emitted, each chunk followed by its stubs. Also gives
    /// each block's place, and each stub's by its edge's number.
    fn number_nodes(&self) -> (Vec<Node>, Vec<layout::BlockId>, Vec<layout::BlockId>) {
        let count = self.blocks.blocks.len();
        let (mut nodes, mut waiting) = (Vec::with_capacity(count * 2), Vec::new());
        let (mut places, mut stubs) = (vec![layout::BlockId(0); count], vec![layout::BlockId(0); count * 2]);
        for id in self.blocks.ids() {
            if matches!(self.blocks[id].role, Role::Entry | Role::Start) {
                nodes.append(&mut waiting);
            }
            if self.thread(id) == id {
                nodes.push(Node::Block(id));
            }
            let is_stub =
                |edge: &Edge| self.is_alive(id) && matches!(self.blocks[id].exit(edge.side), Some(Target::Stub(_)));
            waiting.extend(
                [Side::Taken, Side::Next]
                    .map(|side| Edge { from: id, side })
                    .into_iter()
                    .filter(is_stub)
                    .map(Node::Stub),
            );
        }
        nodes.append(&mut waiting);
        for (place, node) in (0..).map(layout::BlockId).zip(&nodes) {
            match *node {
                Node::Block(id) => places[id.0 as usize] = place,
                Node::Stub(edge) => stubs[edge.number() as usize] = place,
            }
        }
        for id in self.blocks.ids() {
            places[id.0 as usize] = places[self.thread(id).0 as usize];
        }
        (nodes, places, stubs)
    }

    fn describe(&self, id: BlockId, places: &[layout::BlockId], stubs: &[layout::BlockId]) -> layout::Block {
        let block = &self.blocks[id];
        let function = layout::FunctionId(block.unit.0);
        if !self.is_alive(id) {
            return layout::Block {
                live: false,
                ..layout::Block::new(function, block.size, 0, layout::Terminator::None)
            };
        }
        let edge = |side| {
            let target = match block.exit(side)? {
                Target::Block(to) => places[to.0 as usize],
                Target::Stub(_) => stubs[Edge { from: id, side }.number() as usize],
            };
            Some(layout::Edge::new(target, self.count_along(id, side).into()))
        };
        // An old block's count stopped when it was laid out, but new code may have shown since that it runs often.
        let (terminator, count) = match (edge(Side::Taken), edge(Side::Next)) {
            (Some(taken), Some(not_taken)) => {
                (layout::Terminator::Branch { taken, not_taken }, taken.count + not_taken.count)
            }
            (_, Some(next)) => (layout::Terminator::Jump(next.target), 0),
            _ => (layout::Terminator::None, 0),
        };
        let role = if block.role == Role::Slow { layout::Role::SlowPath } else { layout::Role::Normal };
        layout::Block { role, ..layout::Block::new(function, block.size, count.max(block.count.into()), terminator) }
    }
}
