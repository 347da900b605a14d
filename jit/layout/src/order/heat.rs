//! Tells hot blocks from cold ones.
//!
//! A block is judged against how often its function was entered, so the verdict does not depend on how long the
//! profile ran, and a hot loop elsewhere does not make a large flat program look cold.

use crate::{BlockId, Graph, Role};

/// A normal block is rare if it ran for fewer than one in this many entries to its function.
pub(super) const RARE: u64 = 32;
/// A slow path must run this many times as often to be hot, since the compiler's expectation adds to the evidence.
const SLOW_PATH_HANDICAP: u64 = 8;

/// Blocks by heat, each list in the order first run.
#[derive(Default)]
pub(super) struct Tiers {
    pub hot: Vec<BlockId>,
    pub rare: Vec<BlockId>,
    pub unused: Vec<BlockId>,
    pub stubs: Vec<BlockId>,
}

impl Tiers {
    /// `rare` is [`RARE`], or another threshold in its place.
    pub fn new(graph: &Graph, blocks: &[BlockId], rare: u64) -> Self {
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
                Role::Normal if block.count < entered / rare => &mut tiers.rare,
                Role::SlowPath if block.count < entered / rare.div_ceil(SLOW_PATH_HANDICAP).max(2) => &mut tiers.rare,
                _ => &mut tiers.hot,
            };
            tier.push(id);
        }
        tiers
    }
}
