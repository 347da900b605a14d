//! `jitscope record`

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::os::fd::AsFd;
use std::panic::resume_unwind;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Result, bail};
use jitscope_analysis::Error;
use jitscope_analysis::findings::Findings;
use jitscope_analysis::output_file::OutputFile;
use jitscope_analysis::record::{self, Launch, Options, Target, Tracing};
use jitscope_analysis::recording::Source;
use jitscope_reports::pages::{self, Medium, ReportOptions};

use super::{DEFAULT_RECORDING, Misuse};
use crate::output;
use crate::progress::Progress;

/// Profile any command, or a running process
///
/// Takes samples, reads hardware counters if there are any, and traces short bursts of instructions. Known runtimes
/// are made to name their code. The command keeps standard input and output, the summary goes to standard error, and
/// the exit status is the command's.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = USAGE)]
pub struct Args {
    /// The command and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "pid", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Where to save the recording; a file already there is kept as FILE.old. With -, it goes to standard output,
    /// and the command's output to standard error
    #[arg(short, long, value_name = "FILE", default_value = DEFAULT_RECORDING)]
    output: PathBuf,
    /// Trace every instruction: exact counts, no times, and a much slower run
    #[arg(long, group = "tracing", conflicts_with = "pid")]
    exact: bool,
    /// Only sample and count
    #[arg(long, group = "tracing")]
    no_trace: bool,
    /// Attach to this process, until it exits or Ctrl-C
    #[arg(short, long, conflicts_with = "command", value_parser = clap::value_parser!(u32).range(1..=i32::MAX as i64))]
    pid: Option<u32>,
    /// Detach after this long
    #[arg(long, value_name = "SECONDS", conflicts_with = "command", value_parser = seconds)]
    duration: Option<Duration>,
    /// Trace an attached process too, which slows it during each burst
    #[arg(long, group = "tracing", conflicts_with = "command")]
    trace: bool,
    /// Samples for each second of CPU time
    #[arg(short = 'F', long, value_name = "HZ", conflicts_with = "exact", default_value_t = Options::default().frequency, value_parser = clap::value_parser!(u32).range(1..=100_000))]
    frequency: u32,
    /// Start the command exactly as given, adding nothing to make its runtime name its code
    #[arg(long, conflicts_with = "pid")]
    no_runtime_flags: bool,
    /// Print no summary
    #[arg(short, long)]
    quiet: bool,
}

const USAGE: &str = "\
jitscope record [OPTIONS] -- COMMAND...
       jitscope record [OPTIONS] --pid PID [--duration SECONDS] [--trace]";

const EXAMPLES: &str = "\
Examples:
  jitscope record -- node app.js
  jitscope record --exact -o new.data -- java -jar app.jar
  jitscope record --pid 4242 --duration 10 --trace";

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("expected a positive number of seconds")
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let output = OutputFile::new(&self.output)?;
        if output.is_standard_output() && io::stdout().is_terminal() {
            bail!(Misuse("a recording is a binary file; redirect standard output, or name a file with -o".into()));
        }
        let aside = output.is_standard_output().then(|| io::stderr().as_fd().try_clone_to_owned()).transpose()?;
        let tracing = match self.pid {
            _ if self.exact => Tracing::Exact,
            _ if self.no_trace => Tracing::Off,
            Some(_) if !self.trace => Tracing::Off,
            _ => Tracing::Bursts,
        };
        let target = match self.pid {
            Some(pid) => Target::Attach { pid, duration: self.duration },
            None => {
                Target::Launch(Launch { command: self.command, stdout: aside.map(Into::into), ..Launch::default() })
            }
        };
        let options =
            Options { tracing, frequency: self.frequency, runtime_flags: !self.no_runtime_flags, ..Options::default() };
        let recording = match record::record(target, &options, &mut output::tell) {
            Err(ref error @ Error::Launch { ref cause, .. }) => {
                output::tell(&format!("error: {error}"));
                return Ok(ExitCode::from(if cause.kind() == ErrorKind::NotFound { 127 } else { 126 }));
            }
            recorded => recorded?,
        };
        // The summary is worked out meanwhile, but shown only once the recording is safe.
        let findings = thread::scope(|scope| {
            let interrupts = record::Interrupts::catch();
            let saving = scope.spawn(|| {
                let _until_saved = interrupts;
                recording.save_to(&output)
            });
            let _progress = Progress::spinner(if self.quiet { "saving the recording" } else { "saving and analysing" });
            let findings = (!self.quiet).then(|| Findings::with_remedies(&recording));
            saving.join().unwrap_or_else(|panic| resume_unwind(panic)).map(|()| findings)
        })?;
        // Trouble with the summary does not change the exit status.
        match findings {
            Some(Ok(findings)) => {
                output::show_aside(&pages::report(&findings, ReportOptions::default(), Medium::Terminal))
            }
            Some(Err(error)) => output::tell(&format!("warning: there is no summary: {error}")),
            None => recording.doubts.iter().for_each(|doubt| output::tell(&format!("warning: {doubt}"))),
        }
        if let Some(file) = output.file().filter(|_| !self.quiet).map(|file| file.display().to_string()) {
            let input = if file == DEFAULT_RECORDING { String::new() } else { format!(" {file}") };
            output::tell(&format!("saved {file}; `jitscope report{input} --html report.html` shows more"));
        }
        Ok(match recording.source {
            Source::Launched { exit: Some(exit), .. } => exit.status().into(),
            _ => ExitCode::SUCCESS,
        })
    }
}
