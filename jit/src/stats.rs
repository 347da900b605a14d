//! What `--stats` reports about a run. Every figure is measured.

use std::collections::BTreeMap;

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Stats {
    pub layout: String,
    /// Functions with live compiled code of their own.
    pub functions: u64,
    /// Live machine-code basic blocks, stubs included.
    pub blocks: u64,
    pub stubs: u64,
    /// Versions of bytecode blocks, at function entries and where control flow meets.
    pub versions: u64,
    pub inlined_calls: u64,
    /// Type tests in the code that was compiled.
    pub type_tests: u64,
    /// Type tests that ran; only with `count_type_tests`.
    pub type_tests_executed: Option<u64>,
    /// Live code that ran while it was being counted.
    pub hot_bytes: u64,
    /// Stubs, slow paths and blocks that did not.
    pub cold_bytes: u64,
    /// Everything that the compiler keeps in memory beside the code.
    pub metadata_bytes: u64,
    /// Functions whose code was dropped, by the kind of assumption that broke.
    pub invalidations: BTreeMap<&'static str, u64>,
    pub relayouts: u64,
    pub collections: u64,
    pub compile_seconds: f64,
    pub relayout_seconds: f64,
    /// Thread CPU time of the whole program.
    pub total_seconds: f64,
    /// Thread CPU time after the last relayout: the same work under every layout. `None` if the code
    /// was never laid out.
    pub steady_seconds: Option<f64>,
    /// `CLOCK_MONOTONIC` at the end of the last relayout.
    pub steady_from_nanoseconds: Option<u64>,
    /// The last placement, in address order, with neighbours of the same heat merged.
    pub code_map: Vec<CodeRange>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct CodeRange {
    /// From the start of the placement.
    pub offset: u64,
    pub bytes: u64,
    pub hot: bool,
}
