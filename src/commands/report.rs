//! `jitscope report`

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ValueEnum;
use jitscope_analysis::Recording;
use jitscope_analysis::findings::{CallTree, Findings};
use jitscope_reports::pages::{self, Grouping, Medium, ReportOptions};
use jitscope_reports::{export, html, json};

use super::{DEFAULT_RECORDING, Detail, Formats, Misuse, SideFiles};
use crate::output::{self, Destination};
use crate::progress::Progress;

/// Say how frontend-bound a program is, which code causes it, and what to do
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A recording, perf.data file, jitdump or perf map; - is standard input
    #[arg(default_value = DEFAULT_RECORDING)]
    input: PathBuf,
    #[command(flatten)]
    formats: Formats,
    /// Show one table at length
    #[arg(long, value_name = "GROUP", conflicts_with = "json")]
    by: Option<By>,
    /// The most rows of a table
    #[arg(long, value_name = "N", conflicts_with = "json")]
    top: Option<usize>,
    /// Skip predicting other layouts, which takes about a second
    #[arg(long)]
    no_remedies: bool,
    /// Write a profile for another tool instead of a report
    #[arg(long, value_name = "FORMAT", conflicts_with_all = ["json", "html", "by", "top"])]
    export: Option<Export>,
    /// Where the export goes, if not to standard output
    #[arg(short, long, value_name = "FILE", requires = "export")]
    output: Option<PathBuf>,
    /// What folded stacks count, if not time: an event, instructions, l1i-misses, itlb-misses or btb-misses
    #[arg(long, value_name = "NAME", requires = "export")]
    weight: Option<String>,
    #[command(flatten)]
    side_files: SideFiles,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    Function,
    Tier,
    Thread,
    Mapping,
    Caller,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Export {
    Firefox,
    Pprof,
    Folded,
}

const EXAMPLES: &str = "\
Examples:
  jitscope report --html report.html
  jitscope report --by caller --top 20
  jitscope report perf.data --jitdump jit-4242.dump
  jitscope report /tmp/perf-4242.map
  jitscope report --export pprof -o profile.pb.gz";

pub(super) fn analyse(recording: &Recording, remedies: bool) -> Result<Findings<'_>> {
    let _progress = Progress::spinner("analysing");
    Ok(if remedies { Findings::with_remedies(recording) } else { Findings::of(recording) }?)
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.input == Path::new(DEFAULT_RECORDING) && !self.input.exists() {
            bail!("there is no {DEFAULT_RECORDING} here; make one with `jitscope record -- COMMAND`, or name an input");
        }
        let inputs: Vec<_> = self.side_files.paths().chain([&*self.input]).collect();
        match self.export {
            Some(format) => self.export(format, &inputs)?,
            None => self.report(&inputs)?,
        }
        Ok(ExitCode::SUCCESS)
    }

    fn report(&self, inputs: &[&Path]) -> Result<()> {
        let sinks = self.formats.prepare(inputs)?;
        let page = self.formats.html.is_some();
        let recording = self.side_files.open(&self.input, if page { Detail::Code } else { Detail::Names })?;
        let findings = analyse(&recording, !self.no_remedies && (page || self.by.is_none()))?;
        let by = self.by.map(|by| match by {
            By::Function => Grouping::Function,
            By::Tier => Grouping::Tier,
            By::Thread => Grouping::Thread,
            By::Mapping => Grouping::Mapping,
            By::Caller => Grouping::Caller,
        });
        let options = ReportOptions { top: self.top, by };
        sinks.emit(
            || pages::report(&findings, options, Medium::Terminal),
            |out| json::report(&findings, out),
            |out| html::report(&findings, options, out),
        )?;
        // The process is about to end, and freeing a large recording piece by piece is a tenth of the work.
        std::mem::forget(findings);
        std::mem::forget(recording);
        Ok(())
    }

    fn export(&self, format: Export, inputs: &[&Path]) -> Result<()> {
        if self.weight.is_some() && format != Export::Folded {
            bail!(Misuse("--weight is for `--export folded`; pprof holds every weight, and firefox holds time".into()));
        }
        let destination = Destination::optional(self.output.as_ref(), inputs)?;
        let destination = destination.map_or_else(Destination::standard_output, Ok)?;
        if format == Export::Pprof && destination.is_standard_output() && std::io::stdout().is_terminal() {
            bail!(Misuse("pprof is a binary format; give it a file with -o".into()));
        }
        let recording =
            self.side_files.open(&self.input, if format == Export::Pprof { Detail::Code } else { Detail::Names })?;
        let findings = analyse(&recording, false)?;
        findings.doubts.iter().for_each(|doubt| output::tell(&format!("warning: {doubt}")));
        let input = self.input.display();
        match format {
            _ if !findings.total.ran() => bail!("{input} has no samples or trace to export; use `jitscope record`"),
            Export::Firefox if findings.main_event.is_none() => {
                bail!("{input} has no samples for the Firefox Profiler's timeline; export pprof or folded")
            }
            Export::Firefox => destination.save(|out| export::firefox(&findings, out)),
            Export::Pprof => destination.save(|out| export::pprof(&findings, out)),
            Export::Folded => {
                let tree = CallTree::of(&findings);
                let weight = tree.weight(self.weight.as_deref())?;
                destination.save(|out| export::folded(&recording, &tree, weight, out))
            }
        }
    }
}
