//! The counts that a layout is planned on.

use rustc_hash::FxHashMap;

use crate::model::Part;
use crate::recording::Id;
use crate::trace::{Block, Terminator, Trace};

/// What one execution adds to a count, in a part of average weight.
const UNIT: f64 = 16.0;

/// What some parts of a trace did, warm-up and all.
pub(super) struct Profile {
    /// For each block, how often it ran without and with taking a conditional branch.
    pub paths: Vec<[u64; 2]>,
    /// Calls and indirect jumps, from block to block, in order.
    pub transfers: Vec<((usize, usize), u64)>,
}

impl Profile {
    pub fn new(trace: &Trace, parts: &[Part]) -> Self {
        let blocks: &[Block] = &trace.blocks;
        let mean_weight = parts.iter().map(|part| part.weight).sum::<f64>() / parts.len() as f64;
        let mut paths = vec![[0; 2]; blocks.len()];
        let mut transfers: FxHashMap<(usize, usize), u64> = FxHashMap::default();
        for part in parts {
            let weight = (UNIT * part.weight / mean_weight).ceil() as u64;
            for pair in trace.bursts[part.burst].blocks.decode()[..part.counted.end].array_windows() {
                let [from, to] = pair.map(Id::index);
                let mut taken = false;
                match blocks[from].terminator {
                    Terminator::Branch { .. } => taken = blocks[to].address != blocks[from].end(),
                    Terminator::Call { .. } | Terminator::IndirectCall | Terminator::IndirectJump => {
                        *transfers.entry((from, to)).or_default() += weight;
                    }
                    Terminator::FallThrough | Terminator::Jump { .. } | Terminator::Return => {}
                }
                paths[from][usize::from(taken)] += weight;
            }
        }
        let mut transfers = Vec::from_iter(transfers);
        transfers.sort_unstable();
        Self { paths, transfers }
    }

    pub fn runs(&self, block: usize) -> u64 {
        self.paths[block].iter().sum()
    }
}
