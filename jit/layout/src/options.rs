//! What a caller may vary besides the strategy.

use crate::{PAGE, PlanError};

/// Settings for [`crate::plan_with`].
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// Entry blocks outside the cold range start at a multiple of this power of two.
    pub function_alignment: u32,
    /// Likewise for blocks that are mostly reached by a backward branch. The no-ops that this needs are given as
    /// [`crate::PlacedBlock::padding`].
    pub loop_alignment: u32,
    /// Seeds `random`.
    pub seed: u64,
    /// What `tuned` minimises.
    pub costs: Costs,
}

impl Default for Options {
    fn default() -> Self {
        Self { function_alignment: 1, loop_alignment: 1, seed: 0, costs: Costs::default() }
    }
}

impl Options {
    pub(crate) fn validate(&self) -> Result<(), PlanError> {
        let alignments = [self.function_alignment, self.loop_alignment];
        match alignments.into_iter().find(|&bytes| !bytes.is_power_of_two() || bytes > PAGE) {
            Some(bytes) => Err(PlanError::BadAlignment(bytes)),
            None => Ok(()),
        }
    }
}

/// A CPU frontend as `tuned` sees it. Times are in nanoseconds, though only their ratios matter.
#[derive(Clone, Debug, PartialEq)]
pub struct Costs {
    /// Any taken branch.
    pub taken_branch: f64,
    /// Each cache line that a run of straight-line code touches.
    pub line_fetch: f64,
    /// A taken branch that the branch target buffer does not hold.
    pub btb_miss: f64,
    /// A line that L1i does not hold.
    pub l1i_miss: f64,
    /// A line that L2 does not hold.
    pub l2_miss: f64,
    /// A page that the first-level iTLB does not hold.
    pub itlb_miss: f64,
    pub btb_entries: u32,
    pub l1i_sets: u32,
    pub l1i_ways: u32,
    pub l2_lines: u32,
    pub itlb_entries: u32,
}

impl Default for Costs {
    /// A recent server core, in round figures.
    fn default() -> Self {
        Self {
            taken_branch: 0.3,
            line_fetch: 0.1,
            btb_miss: 3.0,
            l1i_miss: 1.0,
            l2_miss: 3.0,
            itlb_miss: 2.0,
            btb_entries: 8192,
            l1i_sets: 64,
            l1i_ways: 8,
            l2_lines: 16384,
            itlb_entries: 64,
        }
    }
}
