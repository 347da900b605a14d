//! Tells hot blocks from cold ones.
//!
//! A block is judged against how often its function was entered, so the verdict does not depend on how long the
//! profile ran, and a hot loop elsewhere does not make a large flat program look cold.

use crate::{BlockId, Graph, Role};

/// A normal block is rare if it ran for fewer than one in this many entries to its function.
const RARE: u64 = 32;
/// The same for a slow path, where the compiler's expectation adds to the evidence.
const RARE_SLOW_PATH: u64 = 4;

/// Blocks by heat, each list in the order first run.
#[derive(Default)]
pub(super) struct Tiers {
    pub hot: Vec<BlockId>,
    pub rare: Vec<BlockId>,
    pub unused: Vec<BlockId>,
    pub stubs: Vec<BlockId>,
}

impl Tiers {
    pub fn new(graph: &Graph, blocks: &[BlockId]) -> Self {
        let entered: Vec<u64> = (graph.functions.iter())
            .map(|function| function.entries.iter().fold(0, |sum: u64, &id| sum.saturating_add(graph[id].count)))
            .collect();
        let mut tiers = Self::default();
        for &id in blocks {
            let block = &graph[id];
            let entered = entered[block.function.index()];
            let tier = match block.role {
                Role::Stub => &mut tiers.stubs,
                _ if block.count == 0 => &mut tiers.unused,
                Role::Normal if block.count < entered / RARE => &mut tiers.rare,
                Role::SlowPath if block.count < entered / RARE_SLOW_PATH => &mut tiers.rare,
                _ => &mut tiers.hot,
            };
            tier.push(id);
        }
        tiers
    }
}
