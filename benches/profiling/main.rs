//! Holds recording and importing against perf and samply, side by side.
//!
//! `cargo bench --bench profiling [-- PART...]`, where the parts are `import`, `hotspot`, `overhead` and `scale`.
//! It needs perf, Node, a JDK and `scripts/install-runtimes typescript javac samply`.

mod measure;
mod scale;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use jitscope_analysis::Recording;
use jitscope_analysis::import::{Options, open};
use jitscope_analysis::recording::Kind;

use measure::{Cost, cost_of, least_of};

const JITSCOPE: &str = env!("CARGO_BIN_EXE_jitscope");

/// Measures something, in a scratch folder.
type Part = fn(&Path);

fn main() {
    measure::serve_if_asked();
    let wanted: Vec<_> = env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, Part); 4] =
        [("import", import), ("hotspot", hotspot), ("overhead", overhead), ("scale", scale::run)];
    for (name, part) in
        parts.into_iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|part| part == name))
    {
        println!("\n## {name}\n");
        part(tempfile::tempdir().unwrap().path());
    }
}

fn tool(relative: &str) -> String {
    let cache = || env::var_os("XDG_CACHE_HOME").map_or_else(|| env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let path =
        env::var_os("JITSCOPE_TOOLS").map_or_else(|| cache().join("jitscope-tools"), PathBuf::from).join(relative);
    assert!(path.exists(), "{} is missing; run scripts/install-runtimes", path.display());
    path.display().to_string()
}

/// The arguments with which Node type-checks a library.
fn typescript(library: &str) -> [String; 3] {
    [tool("typescript/node_modules/typescript/lib/tsc.js"), "-p".into(), tool(&format!("typescript/{library}.json"))]
}

/// A command line, from words that hold no spaces and then any others.
fn words(plain: &str, others: &[String]) -> Vec<String> {
    plain
        .split(' ')
        .map(|word| if word == "jitscope" { JITSCOPE } else { word }.into())
        .chain(others.iter().cloned())
        .collect()
}

fn import(folder: &Path) {
    cost_of(folder, &words("perf record -g -k mono -e cpu-clock node --perf-prof", &typescript("effect")));
    let ours = least_of(5, folder, &words("jitscope report perf.data", &[]));
    let samply =
        least_of(2, folder, &[vec![tool("samply/bin/samply")], words("import --save-only perf.data", &[])].concat());
    let inject = cost_of(folder, &words("perf inject --jit -i perf.data -o injected.data", &[]));
    let report = least_of(2, folder, &words("perf report -i injected.data --stdio --no-children -g none", &[]));
    let perf = Cost {
        cpu: inject.cpu + report.cpu,
        wall: inject.wall + report.wall,
        megabytes: inject.megabytes.max(report.megabytes),
    };

    println!("| Tool | CPU s | Wall s | MB | CPU time over ours |\n|---|---|---|---|---|");
    let rows = [
        ("jitscope report", ours),
        ("perf inject", inject),
        ("perf report", report),
        ("both", perf),
        ("samply import", samply),
    ];
    for (name, Cost { cpu, wall, megabytes }) in rows {
        println!("| {name} | {cpu:.2} | {wall:.2} | {megabytes:.0} | {:.1} |", cpu / ours.cpu);
    }
    compare_names(folder);
}

/// Compares the name of every sample that either tool places in JIT code.
fn compare_names(folder: &Path) {
    let recording = open(&folder.join("perf.data"), &Options::default()).unwrap();
    let mut script = Command::new("perf");
    script.current_dir(folder).env("HOME", folder);
    let script = script
        .args(words("script -i injected.data -G --ns --no-demangle -F tid,time,ip,sym,dso", &[]))
        .output()
        .unwrap();
    let script = String::from_utf8_lossy(&script.stdout);
    let parse = |line: &'_ str| {
        let (stamp, rest) = line.split_once(':')?;
        let (tid, time) = stamp.trim().split_once(' ')?;
        let (name, file) = rest.trim().split_once(' ')?.1.rsplit_once(" (")?;
        let key = (tid.parse::<u32>().ok()?, time.trim().replace('.', "").parse::<u64>().ok()?);
        Some((key, (name.to_owned(), file.contains("/jitted-"))))
    };
    let by_perf: HashMap<_, _> = script.lines().filter_map(parse).collect();
    let (mut in_jit, mut agreed) = (0, 0);
    for sample in &recording.samples {
        let function = &recording.functions[recording.leaf(sample).function];
        let theirs = by_perf.get(&(recording.threads[sample.thread].tid, sample.time));
        if function.kind == Kind::Jit || theirs.is_some_and(|(_, jitted)| *jitted) {
            in_jit += 1;
            agreed += u32::from(theirs.is_some_and(|(name, _)| name.trim() == function.name.trim()));
        }
    }
    let (total, share) = (recording.samples.len(), 100.0 * f64::from(agreed) / f64::from(in_jit));
    println!(
        "\n{total} samples (perf: {}); names agree on {agreed} of {in_jit} in JIT code, {share:.3}%",
        by_perf.len()
    );
}

fn hotspot(folder: &Path) {
    let sources = tool("javac/java.xml");
    let list =
        Command::new("find").args([&sources, "-name", "*.java", "-not", "-name", "module-info.java"]).output().unwrap();
    fs::write(folder.join("sources"), list.stdout).unwrap();
    let arguments = words("-nowarn -d classes @sources --patch-module", &[format!("java.xml={sources}")]);
    for (name, flags) in
        [("our agent", ""), ("HotSpot's exit map", " -J-XX:+UnlockDiagnosticVMOptions -J-XX:+DumpPerfMapAtExit")]
    {
        cost_of(folder, &words(&format!("jitscope record -q --no-trace -- javac{flags}"), &arguments));
        let recording = Recording::load(&folder.join("jitscope.data")).unwrap();
        _ = fs::remove_file(format!("/tmp/perf-{}.map", recording.processes.first().unwrap().pid));
        let count = |kind| {
            recording.samples.iter().filter(|s| recording.functions[recording.leaf(s).function].kind == kind).count()
        };
        let (unnamed, all) = (count(Kind::Unknown), count(Kind::Unknown) + count(Kind::Jit));
        println!(
            "javac with {name}: {unnamed} of {all} JIT samples unnamed, {:.2}%",
            100.0 * unnamed as f64 / all as f64
        );
    }
}

/// The target's own CPU time, as a shell around it reports, in interleaved runs.
fn overhead(folder: &Path) {
    const ROUNDS: usize = 7;
    let timed = [
        vec!["bash".into(), "-c".into(), "node \"$@\"; times >times".into(), "bash".into()],
        typescript("rxjs").into(),
    ]
    .concat();
    let variants = [
        ("alone", "env"),
        ("sampled", "jitscope record -q --no-trace --no-runtime-flags --"),
        ("sampled, with Node's flags", "jitscope record -q --no-trace --"),
    ];
    let seconds = |time: &str| {
        let (minutes, seconds) = time.trim_end_matches('s').split_once('m').unwrap();
        60.0 * minutes.parse::<f64>().unwrap() + seconds.parse::<f64>().unwrap()
    };
    let run = |(_, prefix)| {
        cost_of(folder, &words(prefix, &timed));
        fs::read_to_string(folder.join("times")).unwrap().split_whitespace().map(seconds).sum::<f64>()
    };
    let rounds: Vec<_> = (0..ROUNDS).map(|_| variants.map(run)).collect();
    println!("| Node checking rxjs | Least CPU s | Median over the run alone |\n|---|---|---|");
    for (index, (name, _)) in variants.iter().enumerate() {
        let mut ratios: Vec<_> = rounds.iter().map(|round| round[index] / round[0]).collect();
        ratios.sort_by(f64::total_cmp);
        let least = rounds.iter().map(|round| round[index]).fold(f64::INFINITY, f64::min);
        println!("| {name} | {least:.2} | {:.3} |", ratios[ROUNDS / 2]);
    }
}
