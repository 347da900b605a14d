//! What an experiment finds.

use serde::{Deserialize, Serialize};

use super::Variant;
use crate::counters::Measured;
use crate::model::{Estimate, Frontend};

/// One program under every variant.
#[derive(Clone, Debug)]
pub struct Comparison {
    pub program: String,
    /// The position in `outcomes` of the one that speed-ups are against.
    pub baseline: usize,
    pub outcomes: Vec<Outcome>,
    pub doubts: Vec<Doubt>,
}

impl Comparison {
    /// Whether some variant changed the program's output. That is a failure, and not only a doubt.
    pub fn output_differs(&self) -> bool {
        self.doubts.iter().any(|doubt| matches!(doubt, Doubt::OutputDiffers { .. }))
    }
}

/// One program under one variant.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub variant: Variant,
    pub measured: Timing,
    /// `None` for the baseline, for variants whose code differs from it, and without a trace.
    pub predicted: Option<Predicted>,
    /// Simulated, from a trace of this very variant.
    pub frontend: Option<Frontend>,
    /// From hardware counters, for each kind of core. Empty where there are none.
    pub counters: Vec<Measured>,
    /// The JIT's own account of the fastest run.
    pub stats: JitStats,
}

/// A variant's time, by the thread's CPU clock.
#[derive(Clone, Debug, PartialEq)]
pub struct Timing {
    pub span: Span,
    /// The median of `runs`.
    pub seconds: f64,
    /// The baseline's time over this one's, for the same span, with its 95% interval. Exactly 1 for the baseline.
    pub speedup: Estimate,
    pub verdict: Verdict,
    /// The seconds of each round. A very slow variant takes part in only the first few.
    pub runs: Vec<f64>,
}

/// Which part of a run was timed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Span {
    /// From the last time that the code was laid out to the end: the same work under every layout.
    Steady,
    /// All of it. For the interpreter and for JIT options, which have no steady state in common with the baseline.
    Whole,
}

/// What a speed-up's interval allows one to say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Baseline,
    Faster,
    Slower,
    /// The interval includes 1.
    NoDifference,
}

/// What the model expected of a layout, from a trace of the baseline alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Predicted {
    pub speedup: Estimate,
    pub frontend: Frontend,
}

/// The part of `jitscope run --stats` that an experiment uses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct JitStats {
    pub total_seconds: f64,
    pub steady_seconds: Option<f64>,
    /// `CLOCK_MONOTONIC` when the steady state began.
    pub steady_from_nanoseconds: Option<u64>,
    pub compile_seconds: f64,
    pub functions: u64,
    pub blocks: u64,
    pub hot_bytes: u64,
    pub cold_bytes: u64,
    /// The last placement, in address order.
    pub code_map: Vec<CodeRange>,
}

/// Neighbouring code that is all hot or all cold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodeRange {
    /// From the start of the placement.
    pub offset: u64,
    pub bytes: u64,
    pub hot: bool,
}

/// A reason to distrust a comparison. Each prints as a warning.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Doubt {
    #[error(
        "the output under {variant} differs from the baseline's {place}; \
         unless the program prints its own timings, this is a bug in the JIT"
    )]
    OutputDiffers { variant: String, place: String },
    #[error(
        "the output changes from run to run, so it could not be checked across layouts; print no times or addresses"
    )]
    OutputVaries,
    #[error(
        "the program ended before its code settled, so whole runs were timed, compilation included; \
         give it more work to see the steady state"
    )]
    NoSteadyState,
    #[error("the timed work takes only {:.1} ms, too little to tell layouts apart; give the program more work", .0 * 1e3)]
    TooShort(f64),
    #[error("the baseline's times spread by {:.0}%, so small differences are hidden; use a quieter machine or more rounds", .0 * 100.0)]
    Noisy(f64),
    #[error("frontend figures or predictions are missing: {0}")]
    NotTraced(String),
}
