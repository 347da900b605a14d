//! The strategies. Each decides only the sequence of blocks; offsets and branches follow from it in `place`.

mod chains;
mod cluster;
mod ext_tsp;
mod heat;
mod tuned;

use crate::{Algorithm, BlockId, Graph, Options, PAGE, PlanError};
use heat::Tiers;

/// Blocks that are to lie one after another.
type Chain = Vec<BlockId>;

/// The blocks to place, in sequence. Every target of a listed block is listed too.
#[derive(Clone)]
pub(crate) struct Order {
    pub blocks: Vec<BlockId>,
    /// By position in `blocks`.
    pub alignments: Vec<u32>,
    /// The position of the first cold block.
    pub cold_start: usize,
}

impl Order {
    fn new(mut blocks: Vec<BlockId>, cold: impl IntoIterator<Item = BlockId>) -> Self {
        let cold_start = blocks.len();
        blocks.extend(cold);
        Self { alignments: vec![1; blocks.len()], blocks, cold_start }
    }

    /// Whether the block at this position starts a region or a page, so that nothing may fall into it.
    pub fn is_break(&self, position: usize) -> bool {
        position == self.cold_start || self.alignments[position] == PAGE
    }
}

pub(crate) fn choose(graph: &Graph, algorithm: Algorithm, options: &Options) -> Result<Order, PlanError> {
    Ok(match algorithm {
        Algorithm::Paged => paged(graph),
        Algorithm::Lazy => Order::new(graph.ids().collect(), []),
        Algorithm::Compact => Order::new(by_function(graph, singly(&kept(graph))).concat(), []),
        Algorithm::HotCold => split(graph, |hot| by_function(graph, chains::greedy(graph, hot))),
        Algorithm::CallGraph => {
            split(graph, |hot| cluster::by_calls(graph, by_function(graph, chains::greedy(graph, hot))))
        }
        Algorithm::ExtTsp => split(graph, |hot| cluster::by_calls(graph, ext_tsp::chains(graph, hot, |count| count))),
        Algorithm::Tuned => tuned::search(graph, &kept(graph), options)?,
        Algorithm::Random => {
            let mut blocks = kept(graph);
            fastrand::Rng::with_seed(options.seed).shuffle(&mut blocks);
            Order::new(blocks, [])
        }
    })
}

fn paged(graph: &Graph) -> Order {
    let functions = by_function(graph, singly(&Vec::from_iter(graph.ids())));
    let mut order = Order::new(functions.concat(), []);
    let mut position = 0;
    for function in functions {
        order.alignments[position] = PAGE;
        position += function.len();
    }
    order
}

/// Lets `arrange` order the hot blocks, and puts the cold ones behind them.
fn split(graph: &Graph, arrange: impl FnOnce(&[BlockId]) -> Vec<Chain>) -> Order {
    let tiers = Tiers::new(graph, &kept(graph), heat::RARE);
    Order::new(arrange(&tiers.hot).concat(), cold_order(graph, &tiers))
}

/// Blocks that ran at all stay together, away from those that never did; stubs come last.
fn cold_order(graph: &Graph, tiers: &Tiers) -> Vec<BlockId> {
    let arranged = |blocks| by_function(graph, chains::greedy(graph, blocks));
    [&tiers.rare, &tiers.unused, &tiers.stubs].into_iter().flat_map(|tier| arranged(tier)).flatten().collect()
}

/// The live blocks and all that they can branch to, in the order first run.
fn kept(graph: &Graph) -> Vec<BlockId> {
    let mut keep: Vec<bool> = graph.blocks.iter().map(|block| block.live).collect();
    let mut pending: Vec<BlockId> = graph.ids().filter(|id| keep[id.index()]).collect();
    while let Some(id) = pending.pop() {
        for edge in graph[id].edges() {
            if !std::mem::replace(&mut keep[edge.target.index()], true) {
                pending.push(edge.target);
            }
        }
    }
    graph.ids().filter(|id| keep[id.index()]).collect()
}

fn singly(blocks: &[BlockId]) -> impl Iterator<Item = &[BlockId]> {
    blocks.chunks(1)
}

/// Joins the chains that start in the same function, keeping their order and that in which functions first appear.
fn by_function(graph: &Graph, chains: impl IntoIterator<Item = impl AsRef<[BlockId]>>) -> Vec<Chain> {
    let mut slots = vec![None; graph.functions.len()];
    let mut functions: Vec<Chain> = Vec::new();
    for chain in chains {
        let chain = chain.as_ref();
        let slot = *slots[graph[chain[0]].function.index()].get_or_insert_with(|| {
            functions.push(Chain::new());
            functions.len() - 1
        });
        functions[slot].extend(chain);
    }
    functions
}
