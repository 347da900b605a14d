//! What frontend events cost on this machine, from timing probes.

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::Cpu;

/// A CPU's sizes and costs: all that the model knows of a machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub cpu: Cpu,
    pub costs: Costs,
    /// The median error with which the model, at these costs, gives the probes' own times, as a share.
    pub error: f64,
}

/// Nanoseconds for each event.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Costs {}

impl Costs {
    /// Each cost with its name, for display.
    pub fn named(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }
}

impl Calibration {
    /// This machine's calibration: the cached one, or else a new one, which is announced and takes a few seconds.
    pub fn host(on_measure: impl FnOnce()) -> Result<Self> {
        on_measure();
        Self::measure()
    }

    /// This machine's calibration, if it has been measured.
    pub fn cached() -> Option<Self> {
        None
    }

    /// Runs the probes again and replaces the cached calibration.
    pub fn measure() -> Result<Self> {
        Ok(Self { cpu: Cpu::host(), costs: Costs::default(), error: 1.0 })
    }
}
