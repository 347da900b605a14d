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
    /// For each of our blocks, its place in the graph.
    pub places: Vec<layout::BlockId>,
}

impl Compiler {
    /// Reads the counters of the new blocks, and works out from them how often each exit was followed.
    pub(super) fn read_counters(&mut self) {
        let first = self.blocks.first_counted;
        let counter = |id: BlockId| self.memory.counter(id.0 - first);
        // A side exit leads to a stub, a slow path, or a chunk that is reached in no other way.
        let counted_along = |target| match target {
            Some(Target::Block(to)) if to.0 >= first && self.blocks[to].role() == Role::Start => Some(counter(to)),
            _ => None,
        };
        let mut counts = Vec::new();
        let mut flowing = 0;
        for id in self.blocks.ids() {
            let block = &self.blocks[id];
            let [next, taken] = [Side::Next, Side::Taken].map(|side| counted_along(block.exit(side)));
            counts.extend(taken.map(|count| (id, Side::Taken, count)));
            if id.0 < first {
                counts.extend(next.map(|count| (id, Side::Next, count)));
                continue;
            }
            let entered = match block.role() {
                Role::Entry => counter(BlockId(id.0 + 1)),
                Role::Start | Role::Head => counter(id),
                Role::Continuation => flowing,
                Role::Slow => 0,
            };
            let is_untried =
                block.exit(Side::Taken).is_some() && matches!(block.exit(Side::Next), Some(Target::Stub(_)));
            flowing = if is_untried { 0 } else { next.unwrap_or(entered.saturating_sub(taken.unwrap_or(0))) };
            counts.push((id, Side::Next, flowing));
        }
        for (id, side, count) in counts {
            self.blocks[id].set_count(side, count);
        }
    }

    pub(super) fn profile(&self) -> Profile {
        let (nodes, places) = self.number_nodes();
        let functions = vec![layout::Function::default(); self.units.len()];
        let mut graph = layout::Graph { functions, blocks: Vec::with_capacity(nodes.len()) };
        for &node in &nodes {
            graph.blocks.push(match node {
                Node::Block(id) => self.describe(id, &places),
                Node::Stub(edge) => {
                    let function = layout::FunctionId(self.blocks[edge.from].unit().0);
                    let block = layout::Block::new(function, STUB_BYTES, 0, layout::Terminator::None);
                    layout::Block { role: layout::Role::Stub, ..block }
                }
            });
        }
        for block in self.entries.iter().filter_map(|entry| entry.block) {
            graph.functions[self.blocks[block].unit().0 as usize].entries.push(places[block.0 as usize]);
        }
        for site in &self.blocks.sites {
            let callee = if let Callee::Entry(entry) = site.callee { self.entry(entry).block } else { None };
            let count = self.blocks[site.block].count();
            let call = callee.map(|callee| layout::Call { target: places[callee.0 as usize], count });
            graph[places[site.block.0 as usize]].calls.extend(call);
        }
        Profile { graph, nodes, places }
    }

    pub(super) fn is_alive(&self, block: BlockId) -> bool {
        self.unit(self.blocks[block].unit()).alive
    }

    /// The exits of a block that lead to stubs.
    pub(super) fn stubs_of(&self, from: BlockId) -> impl Iterator<Item = Edge> {
        let is_stub = move |&side: &Side| matches!(self.blocks[from].exit(side), Some(Target::Stub(_)));
        [Side::Taken, Side::Next].into_iter().filter(is_stub).map(move |side| Edge { from, side })
    }

    /// Lists the blocks in the order first run, each with its stubs and its slow path in line after it.
    fn number_nodes(&self) -> (Vec<Node>, Vec<layout::BlockId>) {
        let count = self.blocks.blocks.len();
        let (mut nodes, mut places) = (Vec::with_capacity(count * 2), vec![None; count]);
        for id in self.blocks.ids() {
            let slow_path = match self.blocks[id].exit(Side::Taken) {
                Some(Target::Block(to)) if self.blocks[to].role() == Role::Slow => Some(to),
                _ => None,
            };
            for id in [id].into_iter().chain(slow_path) {
                places[id.0 as usize].get_or_insert_with(|| {
                    let place = layout::BlockId(nodes.len() as u32);
                    nodes.push(Node::Block(id));
                    nodes.extend(self.stubs_of(id).filter(|_| self.is_alive(id)).map(Node::Stub));
                    place
                });
            }
        }
        (nodes, places.into_iter().flatten().collect())
    }

    fn describe(&self, id: BlockId, places: &[layout::BlockId]) -> layout::Block {
        let block = &self.blocks[id];
        let function = layout::FunctionId(block.unit().0);
        if !self.is_alive(id) {
            let block = layout::Block::new(function, block.size(), 0, layout::Terminator::None);
            return layout::Block { live: false, ..block };
        }
        let edge = |side| {
            let target = match block.exit(side)? {
                Target::Block(to) => places[to.0 as usize],
                Target::Stub(_) => {
                    let earlier = self.stubs_of(id).take_while(|edge| edge.side != side).count();
                    layout::BlockId(places[id.0 as usize].0 + 1 + earlier as u32)
                }
            };
            Some(layout::Edge::new(target, block.count_along(side)))
        };
        let terminator = match (edge(Side::Taken), edge(Side::Next)) {
            (Some(taken), Some(not_taken)) => layout::Terminator::Branch { taken, not_taken },
            (_, Some(next)) => layout::Terminator::Jump(next.target),
            _ => layout::Terminator::None,
        };
        let role = if block.role() == Role::Slow { layout::Role::SlowPath } else { layout::Role::Normal };
        layout::Block { role, ..layout::Block::new(function, block.size(), block.count(), terminator) }
    }
}
