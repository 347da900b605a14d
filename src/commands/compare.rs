//! `jitscope compare`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use jitscope_analysis::experiment::{self, Experiment, Program, Variant};
use jitscope_analysis::findings::{Comparison, Workload};
use jitscope_analysis::what_if::{self, Strategy};
use jitscope_reports::pages::{self, Medium};
use jitscope_reports::{html, json};

use super::{Detail, Formats, Misuse, SideFiles, Sinks};
use crate::output::Destination;
use crate::progress::Progress;

/// Compare code layouts: measured on our JIT, or predicted for any other
///
/// A Python program is timed under each layout, beside the model's prediction. A recording of any JIT is replayed
/// under each layout. With no input, the built-in workloads are timed.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Python program (*.py) or a recording
    input: Option<PathBuf>,
    /// The program's arguments
    #[arg(last = true, requires = "input")]
    args: Vec<OsString>,
    /// From paged, lazy, compact, hot-cold, call-graph, ext-tsp, tuned and random; add +huge for huge pages
    ///
    /// For a program there is also `interpreter`, and a layout takes the JIT's options after colons, as in
    /// tuned:no-inline:max-versions=1:max-functions=50:align=32:slow-paths=inline
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    layouts: Vec<String>,
    #[command(flatten)]
    formats: Formats,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    predicting: Predicting,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For programs")]
struct Measuring {
    /// The layout that speed-ups are against [default: lazy]
    #[arg(long, value_name = "LAYOUT")]
    baseline: Option<Variant>,
    /// Run each layout this many times, however long that takes
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..))]
    rounds: Option<u16>,
    /// Only time: no frontend figures and no predictions
    #[arg(long)]
    no_trace: bool,
    /// Trace every layout, to simulate its frontend figures and not only predict them
    #[arg(long, conflicts_with = "no_trace")]
    trace_all: bool,
    /// Which built-in workloads to time [default: all]
    #[arg(long, value_name = "A,B", value_delimiter = ',', conflicts_with = "input")]
    #[arg(value_parser = ["loop", "service", "app"], ignore_case = true)]
    workloads: Vec<String>,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For recordings")]
struct Predicting {
    /// Move the code of executables and libraries too, as a post-link optimiser would
    #[arg(long)]
    move_native: bool,
    /// Write each layout's order of code, and its hot and cold ranges, as JSON
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
}

const EXAMPLES: &str = "\
Examples:
  jitscope compare --html compare.html
  jitscope compare program.py --layouts paged,tuned -- input.txt
  jitscope compare jitscope.data --plan plan.json";

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let sinks = self.formats.prepare(self.input.as_deref().as_slice())?;
        let is_python = |path: &Path| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
        match &self.input {
            Some(path) if is_python(path) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
                self.measure(vec![Program { name, path: path.clone(), arguments: self.args.clone() }], &sinks)
            }
            Some(path) => self.predict(path, &sinks),
            None => {
                let folder = tempfile::tempdir()?;
                self.measure(self.built_in(folder.path())?, &sinks)
            }
        }
    }

    fn built_in(&self, folder: &Path) -> Result<Vec<Program>> {
        let chosen = &self.measuring.workloads;
        let workloads = jitscope_jit::workloads::built_in().into_iter();
        let wanted = workloads.filter(|workload| {
            chosen.is_empty() || chosen.iter().any(|name| name.eq_ignore_ascii_case(&workload.name))
        });
        wanted
            .map(|workload| {
                Ok(Program { path: workload.write_to(folder)?, name: workload.name, arguments: Vec::new() })
            })
            .collect()
    }

    fn measure(&self, programs: Vec<Program>, sinks: &Sinks) -> Result<ExitCode> {
        if self.predicting != Predicting::default() {
            bail!(Misuse("--move-native and --plan are for recordings; make one with `jitscope record`".into()));
        }
        let mut experiment = Experiment::new(std::env::current_exe()?, programs);
        if !self.layouts.is_empty() {
            experiment.variants = parse_all(&self.layouts)?;
        }
        experiment.baseline.clone_from(&self.measuring.baseline);
        experiment.rounds = self.measuring.rounds.map(usize::from);
        experiment.trace = !self.measuring.no_trace;
        experiment.trace_all = self.measuring.trace_all;
        let results = {
            let bar = Progress::bar("");
            experiment::run(&experiment, &mut |progress| {
                bar.label(progress.label);
                bar.done(progress.done);
            })?
        };
        emit(&Comparison::measured(&results), sinks)?;
        if let Some(result) = results.iter().find(|result| result.output_differs()) {
            bail!("the output of {} is not the same under every layout", result.program);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn predict(&self, input: &Path, sinks: &Sinks) -> Result<ExitCode> {
        if self.measuring != Measuring::default() || !self.args.is_empty() {
            bail!(Misuse("--baseline, --rounds, --no-trace and arguments are for programs, named *.py".into()));
        }
        let (move_native, plans) = (self.predicting.move_native, self.predicting.plan.is_some());
        let mut options = what_if::Options { move_native, plans, ..Default::default() };
        let others = self.layouts.iter().filter(|name| !name.trim().eq_ignore_ascii_case(Workload::RECORDED));
        if !self.layouts.is_empty() {
            options.layouts = parse_all::<Strategy>(others)?;
        }
        let plan = Destination::optional(self.predicting.plan.as_ref(), &[input])?;
        let recording = SideFiles::default().open(input, Detail::Names)?;
        let (what_if, comparison) = {
            let bar = Progress::bar("replaying the trace under each layout");
            let what_if =
                what_if::predict(&recording, &options, |done| bar.done(done as f64 / options.layouts.len() as f64))?;
            let comparison = Comparison::predicted(&recording, &what_if, options.move_native)?;
            (what_if, comparison)
        };
        emit(&comparison, sinks)?;
        if let Some(plan) = plan {
            plan.save(|out| json::plans(&what_if, out))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn parse_all<'a, T: std::str::FromStr<Err: ToString>>(
    names: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<T>, Misuse> {
    names.into_iter().map(|name| name.parse().map_err(|error: T::Err| Misuse(error.to_string()))).collect()
}

fn emit(comparison: &Comparison, sinks: &Sinks) -> Result<()> {
    sinks.emit(
        || pages::compare(comparison, Medium::Terminal),
        |out| json::compare(comparison, out),
        |out| html::page(&pages::compare(comparison, Medium::Web), out),
    )
}
