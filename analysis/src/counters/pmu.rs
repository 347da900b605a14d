//! Finds the CPU's performance monitoring units in sysfs.

use std::fs;
use std::path::Path;

use super::Core;

/// The kinds of core that a hybrid CPU can have.
pub(crate) const HYBRID_PMUS: [&str; 3] = ["cpu_core", "cpu_atom", "cpu_lowpower"];

/// The counters of one kind of core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pmu {
    /// `cpu`; or `cpu_core`, `cpu_atom` or `cpu_lowpower` on a hybrid CPU.
    pub name: &'static str,
    /// The `type` field of `perf_event_attr`.
    pub kind: u32,
    pub core: Core,
    /// Whether the kernel offers Intel's top-down pseudo-events. Many guests do not.
    pub has_metrics: bool,
    /// Whether samples can name the exact instruction.
    pub is_precise: bool,
    /// Whether each core runs two threads.
    pub smt: bool,
}

impl Pmu {
    /// This machine's core PMUs. Most cloud machines have none.
    pub fn discover() -> Vec<Self> {
        Self::discover_in(Path::new("/sys"), Core::of_host)
    }

    fn discover_in(sysfs: &Path, identify: impl Fn(&str) -> Core) -> Vec<Self> {
        let number = |path: &Path| fs::read_to_string(path).ok()?.trim().parse::<u32>().ok();
        let smt = number(&sysfs.join("devices/system/cpu/smt/active")) == Some(1);
        let describe = |name| {
            let folder = sysfs.join("bus/event_source/devices").join(name);
            let core = identify(name);
            Some(Self {
                name,
                kind: number(&folder.join("type"))?,
                core,
                has_metrics: folder.join("events/topdown-fe-bound").exists() && folder.join("events/slots").exists(),
                is_precise: number(&folder.join("caps/max_precise")).is_some_and(|level| level > 0),
                smt: smt && core != Core::Gracemont,
            })
        };
        ["cpu"].into_iter().chain(HYBRID_PMUS).filter_map(describe).collect()
    }

    /// Whether a task spends only part of its time on this PMU's cores.
    pub fn is_hybrid(&self) -> bool {
        self.name != "cpu"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hybrid_cpu_has_two_pmus_and_a_guest_may_have_none() {
        let sysfs = tempfile::tempdir().unwrap();
        let discover = || Pmu::discover_in(sysfs.path(), |pmu| Core::identify("GenuineIntel", 6, 0x97, pmu));
        assert_eq!(discover(), []);
        for (file, text) in [
            ("devices/system/cpu/smt/active", "1\n"),
            ("bus/event_source/devices/cpu_core/type", "4\n"),
            ("bus/event_source/devices/cpu_core/caps/max_precise", "3\n"),
            ("bus/event_source/devices/cpu_core/events/slots", ""),
            ("bus/event_source/devices/cpu_core/events/topdown-fe-bound", ""),
            ("bus/event_source/devices/cpu_atom/type", "10\n"),
            ("bus/event_source/devices/cpu_atom/events/topdown-fe-bound", ""),
        ] {
            let path = sysfs.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let big =
            Pmu { name: "cpu_core", kind: 4, core: Core::GoldenCove, has_metrics: true, is_precise: true, smt: true };
        let small = Pmu {
            name: "cpu_atom",
            kind: 10,
            core: Core::Gracemont,
            has_metrics: false,
            is_precise: false,
            smt: false,
        };
        assert_eq!(discover(), [big, small]);
    }
}
