//! Seeded graphs, for the tests and the benchmark.

use fastrand::Rng;
use jitscope_layout::{Block, BlockId, Call, Edge, Encoding, FunctionId, Graph, Role, Terminator};

/// Any graph that is valid: targets anywhere, functions interleaved, and counts that need not add up.
pub fn arbitrary(rng: &mut Rng, blocks: u32) -> Graph {
    let mut graph = Graph::default();
    let functions = rng.u32(1..=blocks / 4 + 1);
    for _ in 0..functions {
        graph.add_function((0..rng.u32(..3).min(blocks)).map(|_| BlockId(rng.u32(..blocks))).collect::<Vec<_>>());
    }
    for index in 0..blocks {
        let count = |rng: &mut Rng| [0, 1, rng.u64(..1000), rng.u64(..1000), u64::MAX][rng.usize(..5)];
        let target =
            |rng: &mut Rng| BlockId(if rng.bool() { rng.u32(..blocks) } else { (index + rng.u32(..4)) % blocks });
        let edge = |rng: &mut Rng| Edge::new(target(rng), count(rng));
        let terminator = match rng.u8(..5) {
            0 => Terminator::None,
            1 => Terminator::Jump(target(rng)),
            _ => Terminator::Branch { taken: edge(rng), not_taken: edge(rng) },
        };
        let size = [0, rng.u32(..20), rng.u32(..20), rng.u32(..140)][rng.usize(..4)];
        graph.add_block(Block {
            role: *[Role::Stub, Role::SlowPath].get(rng.usize(..10)).unwrap_or(&Role::Normal),
            live: rng.u8(..8) > 0,
            calls: (0..rng.u8(..3)).map(|_| Call { target: target(rng), count: count(rng) }).collect(),
            encoding: *[Encoding::Wide, Encoding::Patchable].get(rng.usize(..16)).unwrap_or(&Encoding::Shortest),
            ..Block::new(FunctionId(rng.u32(..functions)), size, count(rng), terminator)
        });
    }
    graph
}

/// A graph such as a compiler makes: functions of about `per_function` blocks whose branches are mostly biased and
/// lead forward, with counts that flow from their entries.
pub fn structured(rng: &mut Rng, blocks: u32, per_function: u32) -> Graph {
    let mut graph = Graph::default();
    while graph.blocks.len() < blocks as usize {
        let first = graph.blocks.len() as u32;
        let end = (first + rng.u32(per_function / 2 + 1..=per_function * 3 / 2)).min(blocks);
        let function = graph.add_function([BlockId(first)]);
        let mut counts = vec![0; (end - first) as usize];
        counts[0] = 100 << rng.u32(..10);
        for index in first..end {
            let count = counts[(index - first) as usize];
            let ahead = |by: u32| BlockId((index + by).min(end - 1));
            let taken = count * [0, 0, 1, 30, 99, 100, 100][rng.usize(..7)] / 100;
            let terminator = match rng.u8(..4) {
                _ if index == end - 1 => Terminator::None,
                0 => Terminator::Jump(ahead(rng.u32(1..4))),
                _ => Terminator::Branch {
                    taken: Edge::new(ahead(rng.u32(2..6)), taken),
                    not_taken: Edge::new(ahead(1), count - taken),
                },
            };
            let mut block = Block::new(function, rng.u32(4..48), count, terminator);
            block.edges().for_each(|edge| counts[(edge.target.0 - first) as usize] += edge.count);
            if rng.u8(..8) == 0 && function.0 > 0 {
                let target = graph.functions[rng.usize(..function.index())].entries[0];
                block.calls.push(Call { target, count: count.min(graph[target].count) });
            }
            graph.add_block(block);
        }
    }
    graph
}
