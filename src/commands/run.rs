//! `jitscope run`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use jitscope_jit::{Options, SlowPaths, Strategy};

use crate::output::Destination;

/// Run a Python program on jitscope's own JIT
///
/// Modules are imported from the program's folder and PYTHONPATH. The exit status is the program's.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "jitscope run [OPTIONS] PROGRAM.py [ARGS]...")]
pub struct Args {
    /// The program, then its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM.py", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<String>,
    /// paged, lazy, compact, hot-cold, call-graph, ext-tsp, tuned or random; add +huge for huge pages
    #[arg(long, value_name = "NAME", default_value_t = Options::default().layout)]
    layout: Strategy,
    /// Compile nothing
    #[arg(long)]
    interpret: bool,
    /// Write /tmp/perf-PID.map, so that perf can name the code
    #[arg(long)]
    perf_map: bool,
    /// Write jit-PID.dump, with code, source lines and unwinding, to JITDUMPDIR or /tmp
    #[arg(long)]
    jitdump: bool,
    /// Write the JIT's statistics as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Experiments")]
struct Tuning {
    /// The most versions of one block; 0 turns versioning off
    #[arg(long, value_name = "N", default_value_t = Options::default().max_versions)]
    max_versions: u32,
    /// The most functions to compile
    #[arg(long, value_name = "N")]
    max_functions: Option<u32>,
    /// Start functions and loops at a multiple of this power of two
    #[arg(long, value_name = "BYTES", default_value_t = Options::default().align, value_parser = alignment)]
    align: u32,
    /// shared: one routine for each slow path; inline: a copy at every site
    #[arg(long, value_name = "MODE", default_value = "shared")]
    slow_paths: SlowPaths,
    /// Inline no calls
    #[arg(long)]
    no_inline: bool,
    /// Shift the laid-out code by this much
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    code_offset: u32,
    /// Compile at once, and collect garbage and lay code out again very often
    #[arg(long)]
    stress: bool,
    /// Count type tests as they run, for --stats; this slows the code
    #[arg(long)]
    count_type_tests: bool,
}

const EXAMPLES: &str = "\
Examples:
  jitscope run program.py input.txt
  jitscope run --layout paged --stats stats.json program.py
  perf record -g jitscope run --perf-map program.py";

fn alignment(text: &str) -> Result<u32, &'static str> {
    let bytes = text.parse().ok().filter(|bytes: &u32| bytes.is_power_of_two() && *bytes <= 4096);
    bytes.ok_or("expected a power of two from 1 to 4096")
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let Self { command, layout, interpret, perf_map, jitdump, stats, tuning } = self;
        let options = Options {
            interpret,
            layout,
            perf_map,
            jitdump,
            code_offset: tuning.code_offset,
            max_versions: tuning.max_versions,
            max_functions: tuning.max_functions,
            align: tuning.align,
            slow_paths: tuning.slow_paths,
            inline: !tuning.no_inline,
            stress: tuning.stress,
            count_type_tests: tuning.count_type_tests,
        };
        let program = Path::new(&command[0]);
        let stats = Destination::optional(stats.as_ref(), &[program])?;
        let outcome = jitscope_jit::run(program, &command[1..], &options)?;
        if let Some(stats) = stats {
            stats.write(|out| jitscope_reports::json::versioned(&outcome.stats, out))?;
        }
        Ok(outcome.exit_code.into())
    }
}
