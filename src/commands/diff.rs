//! `jitscope diff`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use jitscope_analysis::diff::Diff;
use jitscope_reports::pages::{self, Medium};
use jitscope_reports::{html, json};

use super::{Detail, Formats, SideFiles};
use crate::output;
use crate::progress::Progress;

/// Set two recordings side by side, and tell noise from change
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The recording or perf.data file to compare against
    old: PathBuf,
    /// The one to judge
    new: PathBuf,
    /// Exit with 1 if the simulated frontend cost per instruction has grown by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    fail_above: Option<f64>,
    /// The most functions to show
    #[arg(long, value_name = "N", conflicts_with = "json")]
    top: Option<usize>,
    #[command(flatten)]
    formats: Formats,
}

const EXAMPLES: &str = "\
Examples:
  jitscope diff jitscope.data.old jitscope.data
  jitscope diff main.data branch.data --fail-above 5 --html diff.html";

fn percentage(text: &str) -> Result<f64, &'static str> {
    let percent = text.strip_suffix('%').unwrap_or(text).parse().ok();
    percent.filter(|percent: &f64| percent.is_finite() && *percent >= 0.0).ok_or("expected a percentage such as 5")
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let sinks = self.formats.prepare(&[&self.old, &self.new])?;
        let open = |path| SideFiles::default().open(path, Detail::Names);
        let (old, new) = (open(&self.old)?, open(&self.new)?);
        let diff = {
            let _progress = Progress::spinner("comparing");
            Diff::of(&old, new)?
        };
        sinks.emit(
            || pages::diff(&diff, self.top, Medium::Terminal),
            |out| json::diff(&diff, out),
            |out| html::page(&pages::diff(&diff, self.top, Medium::Web), out),
        )?;
        match self.fail_above {
            Some(limit) if diff.exceeds(limit / 100.0)? => {
                output::tell(&pages::tripped_gate(&diff, limit));
                Ok(ExitCode::FAILURE)
            }
            _ => Ok(ExitCode::SUCCESS),
        }
    }
}
