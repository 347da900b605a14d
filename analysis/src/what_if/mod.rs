//! Predicts what other layouts would buy, from one recording of any JIT.

mod results;

pub use jitscope_layout::{Algorithm, Strategy};
pub use results::{Piece, Plan, Prediction, WhatIf};

use crate::{Error, Recording, Result};

/// What to predict.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub layouts: Vec<Strategy>,
    /// Whether the code of executables and libraries moves too, as it would under a post-link optimiser.
    pub move_native: bool,
    /// The most blocks of trace to replay for each layout.
    pub budget: usize,
}

impl Default for Options {
    /// Every layout that a JIT might adopt.
    fn default() -> Self {
        let [compact, hot_cold, call_graph, ext_tsp, tuned] =
            [Algorithm::Compact, Algorithm::HotCold, Algorithm::CallGraph, Algorithm::ExtTsp, Algorithm::Tuned]
                .map(Strategy::new);
        let layouts = vec![compact, hot_cold, call_graph, ext_tsp, tuned, tuned.huge()];
        Self { layouts, move_native: false, budget: 12_000_000 }
    }
}

impl Options {
    /// A few layouts on less of the trace: about a second's work.
    pub fn quick() -> Self {
        let [compact, hot_cold, ext_tsp] =
            [Algorithm::Compact, Algorithm::HotCold, Algorithm::ExtTsp].map(Strategy::new);
        Self { layouts: vec![compact, hot_cold, ext_tsp, ext_tsp.huge()], move_native: false, budget: 3_000_000 }
    }
}

/// Plans each layout on one part of the trace and scores it on another. Calls `progress` with the layouts done.
pub fn predict(_recording: &Recording, _options: &Options, _progress: impl Fn(usize) + Sync) -> Result<WhatIf> {
    Err(Error::Refused("the what-if is not built yet".into()))
}
