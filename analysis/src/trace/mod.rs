//! Traces: which basic blocks a program ran, in which order.
//!
//! [`Capture`] gets one from a live process. The rest of this module is part of the recording's file format. Times
//! are nanoseconds on `CLOCK_MONOTONIC`.

mod capture;
mod sequence;

use std::ops::Range;

pub use capture::{Capture, Captured, Options, Target, TimerSample, permit_tracing};
pub use jitscope_tracer::Terminator;
pub use sequence::Sequence;
use serde::{Deserialize, Serialize};

use crate::recording::{Id, Table};

/// What was seen of a program's control flow, in user mode.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    /// Every distinct block that ran in a burst or, in an exact trace, at all.
    pub blocks: Table<BlockId, Block>,
    /// A bounded sample of the run, in order of time.
    pub bursts: Vec<Burst>,
    /// Counts for the whole run, if every instruction was traced.
    pub exact: Option<Exact>,
    /// When threads ran under the tracer. Samples and times from these windows say nothing about the program.
    pub disturbed: Vec<Window>,
    /// Measurements of how fast the program runs untraced. Empty if none could be made.
    pub native_rates: Vec<NativeRate>,
}

/// Names a [`Block`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId(pub u32);

impl Id for BlockId {
    fn new(index: usize) -> Self {
        Self(u32::try_from(index).expect("a trace has fewer than 2^32 blocks"))
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

/// Instructions from where control arrived up to and including the first branch.
///
/// Blocks overlap when control also arrives in the middle of one. Code that is patched or replaced gives a new block
/// at the same address. Whether a branch was taken, and where an indirect one went, shows in the block that follows.
/// After a signal, the next block can be anywhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    /// The process that it ran in. Of several that mapped it from one file, one stands for all.
    pub pid: u32,
    pub address: u64,
    /// The machine code, never empty.
    #[serde(with = "serde_bytes")]
    pub code: Box<[u8]>,
    pub instructions: u16,
    pub terminator: Terminator,
    /// How many of the last bytes of `code` are the branch. Zero for [`Terminator::FallThrough`].
    pub branch_bytes: u8,
    /// When it first ran under the tracer.
    pub first_seen: u64,
}

impl Block {
    /// The address after its last byte.
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.code.len() as u64)
    }
}

/// An unbroken stretch of one thread's execution.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Burst {
    pub pid: u32,
    pub tid: u32,
    pub time: Range<u64>,
    /// The blocks in the order that they ran, warm-up included.
    pub blocks: Sequence,
    /// How many leading blocks only fill the model's caches and must not be counted.
    pub warm_up: u32,
    /// Instructions after the warm-up, never zero.
    pub instructions: u64,
    /// How much of the run this burst stands for: instructions in an exact trace, and otherwise nanoseconds for
    /// which threads were running untraced.
    pub weight: f64,
}

/// Counts over every traced instruction of every thread. Each thread has caches of its own.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exact {
    /// Indexed like [`Trace::blocks`].
    pub blocks: Table<BlockId, BlockCounts>,
    /// Instructions in those blocks.
    pub instructions: u64,
    /// Instructions that could not be translated and ran natively, one at a time. They are in no block.
    pub native_instructions: u64,
    /// How often a thread had to run natively for a stretch of unknown length.
    pub untraced_stretches: u64,
}

/// What one block did over a whole run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockCounts {
    pub executions: u64,
    pub l1i_misses: u64,
    /// Misses in the first-level instruction TLB.
    pub itlb_misses: u64,
}

/// A stretch of one thread's time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub tid: u32,
    pub time: Range<u64>,
}

/// How much work one thread did while running natively, and how long that took.
///
/// The instructions come from counting the runs of a block that tracing showed to recur regularly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NativeRate {
    pub window: Window,
    pub instructions: f64,
    /// The thread's CPU time in user mode, without the cost of counting.
    pub seconds: f64,
    /// The standard error of `instructions / seconds`, as a share of it.
    pub relative_error: f64,
}

/// Years of any program's instructions and misses. Below this, no sum of a trace's counts overflows.
const MOST_EVENTS: u128 = 1 << 60;

impl Exact {
    /// All its counts together.
    fn sum(&self, blocks: &[Block]) -> u128 {
        let of_block = |(counts, block): (&BlockCounts, &Block)| {
            u128::from(counts.executions) * u128::from(block.instructions)
                + u128::from(counts.l1i_misses)
                + u128::from(counts.itlb_misses)
        };
        u128::from(self.instructions)
            + u128::from(self.native_instructions)
            + self.blocks.iter().zip(blocks).map(of_block).sum::<u128>()
    }
}

impl Trace {
    /// Checks what readers rely on, for a trace that came from a file.
    pub fn validate(&self) -> Result<(), &'static str> {
        let malformed = |block: &Block| {
            block.instructions == 0
                || block.code.len() < usize::from(block.instructions).max(block.branch_bytes.into())
                || block.end() < block.address
        };
        if self.blocks.iter().any(malformed) {
            return Err("a traced block is malformed");
        }
        if self.exact.as_ref().is_some_and(|exact| exact.blocks.len() != self.blocks.len()) {
            return Err("the exact counts do not match the traced blocks");
        }
        if self.exact.as_ref().is_some_and(|exact| exact.sum(&self.blocks) > MOST_EVENTS) {
            return Err("the exact counts are larger than any run's");
        }
        for burst in &self.bursts {
            let blocks = burst.blocks.try_decode().ok_or("a burst cannot be decompressed")?;
            if !blocks.iter().all(|&block| self.blocks.has(block)) {
                return Err("a burst names a block that does not exist");
            }
            let counts = (burst.warm_up as usize) < blocks.len() && burst.instructions > 0;
            if !(counts && burst.weight.is_finite() && burst.weight >= 0.0) {
                return Err("a burst is malformed");
            }
        }
        Ok(())
    }
}
