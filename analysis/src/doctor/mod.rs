//! Says what this machine can measure, what it cannot, and the fix.
//!
//! Where an ability can be tried, it is tried: a container or a hypervisor can forbid what every setting allows.

mod hardware;
mod system;

use serde::Serialize;

use crate::calibration::Calibration;

/// One ability.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Check {
    /// Short and stable, such as `tracing`.
    pub name: &'static str,
    pub status: Status,
    /// What was found, and what follows from it.
    pub detail: String,
    /// What the user can do, if anything.
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Works,
    /// It works in part, or something else stands in for it.
    Limited,
    Missing,
}

impl Check {
    fn new(name: &'static str, status: Status, detail: impl Into<String>) -> Self {
        Self { name, status, detail: detail.into(), fix: None }
    }

    fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

/// Tries everything, in well under a second. `calibration` is the cached one, or one just measured.
pub fn examine(calibration: Option<&Calibration>) -> Vec<Check> {
    let readings = hardware::count_some_work();
    vec![
        hardware::cpu(),
        system::sampling(),
        system::kernel_samples(),
        hardware::counters(&readings),
        hardware::top_down(&readings),
        system::tracing(),
        system::attaching(),
        hardware::native_speed(&readings),
        hardware::calibration(calibration),
        system::huge_pages(),
        system::jitdump_folder(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_this_machine_lacks_is_explained() {
        for check in examine(None) {
            assert!(!check.detail.is_empty(), "{check:?}");
            assert!(check.status != Status::Missing || check.fix.is_some(), "{check:?}");
        }
    }
}
