//! `jitscope annotate`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use jitscope_reports::pages;

use super::{Detail, SideFiles};
use crate::output;

/// Disassemble a function, with source lines, counts, misses and cache-line boundaries
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A recording, perf.data file or jitdump
    input: PathBuf,
    /// The function's name, or enough of it to tell it from the others
    function: String,
    /// Show only this many versions, the hottest first
    #[arg(long, value_name = "N")]
    versions: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    side_files: SideFiles,
}

const EXAMPLES: &str = "\
Examples:
  jitscope annotate jitscope.data render
  jitscope annotate perf.data 'checkTypeRelatedTo' --versions 1 | less";

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let recording = self.side_files.open(&self.input, Detail::Code)?;
        let findings = super::report::analyse(&recording, false)?;
        let annotator = findings.annotator();
        let mut listings = annotator.function(annotator.find(&self.function)?)?;
        listings.truncate(self.versions.map_or(usize::MAX, usize::from));
        output::show(&pages::annotate(&findings, &listings))?;
        Ok(ExitCode::SUCCESS)
    }
}
