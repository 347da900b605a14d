//! The `jitscope` command line: parse, call, print.
//!
//! Results go to standard output, and progress and warnings to standard error. The exit status is 0 for success,
//! 1 for a failure or a tripped gate, and 2 for wrong usage; `run` and `record` pass on their program's.

mod commands;
mod output;
mod progress;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::{annotate, compare, diff, doctor, manual, record, report, run};

/// Is my JIT's code stalling the CPU frontend, where, and what would a better layout buy?
#[derive(Parser)]
#[command(name = "jitscope", version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXAMPLES: &str = "\
Examples:
  jitscope compare                    time the built-in workloads under each layout
  jitscope record -- node app.js      profile any JIT, with or without hardware counters
  jitscope report --html report.html  the whole report as one file to share
  jitscope report perf.data           read what perf recorded";

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Record(record::Args),
    Report(report::Args),
    Annotate(annotate::Args),
    Compare(compare::Args),
    Diff(diff::Args),
    Doctor(doctor::Args),
    Completions(manual::Completions),
    Man(manual::Man),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Run(args) => args.run(),
        Command::Record(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Annotate(args) => args.run(),
        Command::Compare(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Doctor(args) => args.run(),
        Command::Completions(args) => args.run(),
        Command::Man(args) => args.run(),
    };
    result.unwrap_or_else(|error| {
        output::tell(&format!("error: {error}"));
        ExitCode::from(if error.is::<commands::Misuse>() { 2 } else { 1 })
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_flags_are_consistent() {
        <super::Cli as clap::CommandFactory>::command().debug_assert();
    }
}
