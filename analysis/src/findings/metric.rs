//! The simulated counts that reports show for each group and function.

use crate::model::Counts;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Instructions,
    L1iMisses,
    ItlbMisses,
    BtbMisses,
}

impl Metric {
    pub const ALL: [Self; 4] = [Self::Instructions, Self::L1iMisses, Self::ItlbMisses, Self::BtbMisses];
    pub const MISSES: [Self; 3] = [Self::L1iMisses, Self::ItlbMisses, Self::BtbMisses];

    pub fn of(self, counts: &Counts) -> u64 {
        match self {
            Self::Instructions => counts.instructions,
            Self::L1iMisses => counts.l1i_misses,
            Self::ItlbMisses => counts.itlb_misses,
            Self::BtbMisses => counts.btb_misses,
        }
    }

    /// For each 1,000 instructions, unless none ran.
    pub fn per_thousand(self, counts: &Counts) -> Option<f64> {
        super::share(self.of(counts), counts.instructions).map(|rate| rate * 1000.0)
    }

    /// For a column's heading.
    pub fn short_name(self) -> &'static str {
        self.names()[0]
    }

    pub fn name(self) -> &'static str {
        self.names()[1]
    }

    /// For flags and files.
    pub fn key(self) -> &'static str {
        self.names()[2]
    }

    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Instructions => ["instr", "instructions", "instructions"],
            Self::L1iMisses => ["L1i", "L1i misses", "l1i-misses"],
            Self::ItlbMisses => ["iTLB", "iTLB misses", "itlb-misses"],
            Self::BtbMisses => ["BTB", "BTB misses", "btb-misses"],
        }
    }
}
