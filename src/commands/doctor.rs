//! `jitscope doctor`

use std::process::ExitCode;

use anyhow::Result;
use jitscope_analysis::calibration::Calibration;
use jitscope_analysis::doctor;
use jitscope_reports::{json, pages};

use crate::output;
use crate::progress::Progress;

/// Say what this machine can measure, what it cannot, and the fix
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Measure the costs of frontend events again, which takes a few seconds
    #[arg(long)]
    calibrate: bool,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
}

const EXAMPLES: &str = "\
Examples:
  jitscope doctor
  jitscope doctor --calibrate --json";

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let calibration = if self.calibrate {
            let _progress = Progress::spinner("timing this CPU's frontend");
            Some(Calibration::measure()?)
        } else {
            Calibration::cached()
        };
        let checks = doctor::examine(calibration.as_ref());
        if self.json {
            output::print(|out| json::doctor(&checks, calibration.as_ref(), out))?;
        } else {
            output::show(&pages::doctor(&checks, calibration.as_ref().filter(|_| self.calibrate)))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}
