//! Measures what layouts buy on the built-in workloads, how far `compare` can be trusted, and how much of the JIT's
//! code stock perf can name. Prints Markdown.
//!
//! `cargo bench --bench layouts [-- default gains sizes self named]`

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use jitscope_analysis::experiment::{self, Comparison, Experiment, Program, Timing, Verdict};
use jitscope_jit::workloads::{self, App, Workload};

const JITSCOPE: &str = env!("CARGO_BIN_EXE_jitscope");
const SELF_COMPARISONS: usize = 30;

fn main() -> Result<()> {
    let asked: Vec<String> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let folder = tempfile::tempdir()?;
    let mut programs = Vec::new();
    for workload in workloads::built_in() {
        programs.push(Program { path: workload.write_to(folder.path())?, name: workload.name, arguments: Vec::new() });
    }
    let app = programs.iter().find(|program| program.name == "app").context("there is no app")?;
    let wants = |part: &str| asked.is_empty() || asked.iter().any(|asked| asked == part);

    if wants("default") {
        let start = Instant::now();
        let table = stdout_of(Command::new(JITSCOPE).arg("compare"))?;
        println!("```\n{table}```\n\nThe default `compare` took {:.1} s.\n", start.elapsed().as_secs_f64());
    }
    if wants("gains") {
        gains(app)?;
    }
    if wants("sizes") {
        sizes(folder.path())?;
    }
    if wants("self") {
        self_comparison(&programs[0])?;
    }
    if wants("named") {
        named(&programs, folder.path())?;
    }
    Ok(())
}

fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Times `program` under the named variants. The first is the baseline.
fn time(program: &Program, names: &[&str], budget: Duration) -> Result<Comparison> {
    let variants = names.iter().map(|name| name.parse()).collect::<Result<Vec<_>, _>>()?;
    let defaults = Experiment::new(JITSCOPE.into(), vec![program.clone()]);
    let experiment = Experiment { baseline: variants.first().cloned(), variants, budget, trace: false, ..defaults };
    Ok(experiment::run(&experiment, &mut |_| {})?.remove(0))
}

fn gains(app: &Program) -> Result<()> {
    println!("| On `app` | Against | Speed-up | 95% interval |\n|---|---|---:|---|");
    for names in [
        &["paged", "hot-cold"][..],
        &["lazy", "hot-cold", "call-graph", "ext-tsp", "tuned", "tuned+huge", "random"],
        &["ext-tsp", "tuned"],
    ] {
        for outcome in &time(app, names, Duration::from_secs(8) * names.len() as u32)?.outcomes[1..] {
            let Timing { speedup, .. } = outcome.measured;
            let interval = format!("{:.3} to {:.3}", speedup.low, speedup.high);
            println!("| `{}` | `{}` | {:.3} | {interval} |", outcome.variant, names[0], speedup.value);
        }
    }
    println!();
    Ok(())
}

/// What a layout buys depends on which of the CPU's structures the code outgrows.
fn sizes(folder: &Path) -> Result<()> {
    println!(
        "| Functions in `app` | Code that ran, KB | `hot-cold` against `paged` | 95% interval |\n|---:|---:|---:|---|"
    );
    for resources in [5, 20, 80, 160, 320] {
        let source = App { resources, requests: 100_000 + 1000 * resources, ..App::default() }.source();
        let path = Workload { name: "sized".into(), source }.write_to(folder)?;
        let program = Program { name: "app".into(), path, arguments: Vec::new() };
        let outcome = time(&program, &["paged", "hot-cold"], Duration::from_secs(3))?.outcomes.remove(1);
        let (functions, Timing { speedup, .. }) = (resources * App::FUNCTIONS_PER_RESOURCE, outcome.measured);
        let kilobytes = outcome.stats.hot_bytes / 1000;
        println!("| {functions} | {kilobytes} | {:.2} | {:.2} to {:.2} |", speedup.value, speedup.low, speedup.high);
    }
    println!();
    Ok(())
}

/// Each comparison is as short as one can be: six rounds of a little work.
fn self_comparison(emulator: &Program) -> Result<()> {
    let short = Program { arguments: vec!["150".into()], ..emulator.clone() };
    let mut differences = 0;
    for _ in 0..SELF_COMPARISONS {
        let verdict = time(&short, &["lazy", "lazy"], Duration::ZERO)?.outcomes[1].measured.verdict;
        differences += usize::from(verdict != Verdict::NoDifference);
    }
    println!("`lazy` against itself: a difference was found in {differences} of {SELF_COMPARISONS} comparisons.\n");
    Ok(())
}

fn named(programs: &[Program], folder: &Path) -> Result<()> {
    println!("| Workload | Through | Samples in JIT code | Named |\n|---|---|---:|---:|");
    let perf = |arguments: &str| {
        let mut perf = Command::new("perf");
        perf.current_dir(folder).env("HOME", folder).env("JITDUMPDIR", folder).args(arguments.split(' '));
        perf
    };
    for program in programs {
        for flag in ["--perf-map", "--jitdump"] {
            let mut record = perf("record --no-buildid -k mono -e cpu-clock:u -F 10000 -o perf.data --");
            stdout_of(record.args([JITSCOPE, "run", flag]).arg(&program.path))?;
            let input = if flag == "--jitdump" {
                stdout_of(&mut perf("inject --jit -i perf.data -o injected.data"))?;
                "injected.data"
            } else {
                "perf.data"
            };
            let samples = stdout_of(perf("script -F pid,ip,sym,dso -i").arg(input))?;
            // Code in no file at all can only be the JIT's.
            let is_jit = |sample: &&str| {
                ["/tmp/perf-", "/jitted-", "anon", "([unknown])"].iter().any(|dso| sample.contains(dso))
            };
            let in_jit: Vec<_> = samples.lines().filter(is_jit).collect();
            let share =
                in_jit.iter().filter(|sample| !sample.contains("[unknown]")).count() as f64 / in_jit.len() as f64;
            println!("| {} | `{flag}` | {} | {:.2}% |", program.name, in_jit.len(), share * 100.0);
            if flag == "--perf-map" {
                let pid = samples.split_whitespace().next().context("perf took no samples")?.parse()?;
                fs::remove_file(jitscope_dump::perf_map::path_for(pid))?;
            }
        }
    }
    Ok(())
}
