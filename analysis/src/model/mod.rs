//! A model of the CPU frontend, driven by a trace.

mod cache;
mod cpu;
mod results;

pub use cache::{Cache, Geometry};
pub use cpu::{Cpu, HUGE_PAGE, LINE, PAGE};
pub use results::{Causes, Counts, Estimate, Frontend, Grounding, NativeSpeed, Simulation};

use crate::calibration::Calibration;
use crate::{Error, Recording, Result};

/// Runs the recording's trace through the model of the CPU that recorded it. Refuses a recording with no trace.
pub fn simulate(_recording: &Recording) -> Result<Simulation> {
    Err(Error::Refused("the model is not built yet".into()))
}

/// The nanoseconds that the frontend of `machine` needs for each instruction of the trace, given a backend that never
/// stalls. No clock enters into it, so two recordings can be compared on the same `machine`.
pub fn cost_per_instruction(_recording: &Recording, _machine: &Calibration) -> Result<Estimate> {
    Err(Error::Refused("the model is not built yet".into()))
}
