//! The kinds of core that have event tables, and how CPUID tells them apart.
//!
//! Model numbers are from `mapfile.csv` in Intel's perfmon repository and in Linux's `tools/perf/pmu-events/arch/x86`.

use serde::{Deserialize, Serialize};

/// A family of cores that share event encodings. Recordings store the position, so add only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Core {
    /// Any core without a table: only the kernel's generic events are counted.
    Other,
    /// Skylake to Comet Lake, and Cascade Lake.
    Skylake,
    /// Ice Lake, Tiger Lake and Rocket Lake.
    IceLake,
    /// Sapphire and Emerald Rapids, and the big cores of Alder and Raptor Lake.
    GoldenCove,
    /// The small cores of Alder and Raptor Lake.
    Gracemont,
    Zen2,
    Zen3,
    Zen4,
    Zen5,
}

impl Core {
    /// The core behind the PMU called `pmu` on a CPU with this vendor string, family and model.
    pub fn identify(vendor: &str, family: u8, model: u8, pmu: &str) -> Self {
        match (vendor, family, model) {
            ("GenuineIntel", 6, 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6 | 0x55) => Self::Skylake,
            ("GenuineIntel", 6, 0x7d | 0x7e | 0x6a | 0x6c | 0x8c | 0x8d | 0xa7) => Self::IceLake,
            ("GenuineIntel", 6, 0x97 | 0x9a | 0xb7 | 0xba | 0xbf) if pmu == "cpu_atom" => Self::Gracemont,
            ("GenuineIntel", 6, 0x97 | 0x9a | 0xb7 | 0xba | 0xbf | 0x8f | 0xcf) => Self::GoldenCove,
            ("GenuineIntel", 6, 0xbe) => Self::Gracemont,
            ("AuthenticAMD", 0x17, 0x30..) => Self::Zen2,
            ("AuthenticAMD", 0x19, 0x00..=0x0f | 0x20..=0x2f | 0x40..=0x5f) => Self::Zen3,
            ("AuthenticAMD", 0x19, _) => Self::Zen4,
            // The rest of this family is Zen 6, which counts differently.
            ("AuthenticAMD", 0x1a, 0x00..=0x4f | 0x60..=0x7f) => Self::Zen5,
            _ => Self::Other,
        }
    }

    /// The core behind one of this machine's PMUs.
    pub fn of_host(pmu: &str) -> Self {
        let cpuid = raw_cpuid::CpuId::new();
        let (Some(vendor), Some(cpu)) = (cpuid.get_vendor_info(), cpuid.get_feature_info()) else { return Self::Other };
        Self::identify(vendor.as_str(), cpu.family_id(), cpu.model_id(), pmu)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Other => "unlisted core",
            Self::Skylake => "Skylake",
            Self::IceLake => "Ice Lake",
            Self::GoldenCove => "Golden Cove",
            Self::Gracemont => "Gracemont",
            Self::Zen2 => "Zen 2",
            Self::Zen3 => "Zen 3",
            Self::Zen4 => "Zen 4",
            Self::Zen5 => "Zen 5",
        }
    }

    /// Pipeline slots per cycle, on cores that account for them.
    pub fn width(self) -> Option<u8> {
        match self {
            Self::Skylake => Some(4),
            Self::IceLake | Self::Gracemont => Some(5),
            Self::GoldenCove | Self::Zen4 => Some(6),
            Self::Zen5 => Some(8),
            Self::Other | Self::Zen2 | Self::Zen3 => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Core;

    #[test]
    fn hybrid_parts_are_told_apart_by_pmu_and_strangers_get_no_table() {
        assert_eq!(Core::identify("GenuineIntel", 6, 0xb7, "cpu_core"), Core::GoldenCove);
        assert_eq!(Core::identify("GenuineIntel", 6, 0xb7, "cpu_atom"), Core::Gracemont);
        assert_eq!(Core::identify("AuthenticAMD", 0x19, 0x21, "cpu"), Core::Zen3);
        assert_eq!(Core::identify("AuthenticAMD", 0x19, 0x11, "cpu"), Core::Zen4);
        assert_eq!(Core::identify("AuthenticAMD", 0x17, 0x01, "cpu"), Core::Other);
        assert_eq!(Core::identify("GenuineIntel", 6, 0x3c, "cpu"), Core::Other);
    }
}
