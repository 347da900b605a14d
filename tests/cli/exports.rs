//! Each export, read back by a real reader of its format.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::reports::saved;
use crate::support::{jitscope, json_of, output_of, program, stderr_of_failure, stdout_of, tool};
use crate::synthetic::{AWKWARD_NAMES, Recipe};

/// An export, and what the report says of one function in it.
struct Export {
    folder: TempDir,
    file: PathBuf,
    function: serde_json::Value,
}

const FUNCTION: &str = "handler_5 ";

fn export(format: &str) -> Export {
    let (folder, input) = saved(Recipe { names: AWKWARD_NAMES, ..Recipe::default() });
    let file = folder.path().join("profile.json");
    stdout_of(jitscope().arg("report").arg(&input).args(["--export", format, "-o"]).arg(&file));
    let report = json_of(jitscope().arg("report").arg(&input).args(["--json", "--no-remedies"]));
    let is_it = |function: &&serde_json::Value| function["name"].as_str().unwrap().starts_with(FUNCTION);
    Export { folder, file, function: report["functions"].as_array().unwrap().iter().find(is_it).unwrap().clone() }
}

#[test]
fn flamegraph_pl_reads_folded_stacks() {
    let Export { folder, file, function } = export("folded");
    let folded =
        |weight| stdout_of(jitscope().current_dir(&folder).args(["report", "--export=folded", "--weight", weight]));
    let own = |weight| -> u64 {
        let lines = folded(weight);
        let leaves =
            lines.lines().map(|line| line.rsplit(';').next().unwrap()).filter(|leaf| leaf.starts_with(FUNCTION));
        leaves.map(|leaf| leaf.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
    };
    assert_eq!(function["samples"], own("cpu-clock") / 1_000_000);
    assert_eq!(function["l1i_misses"], own("l1i-misses"));
    let args = ["report", "--export=folded", "--weight=joules"];
    assert!(stderr_of_failure(jitscope().current_dir(&folder).args(args), 1).contains("l1i-misses"));

    let Some(reader) = tool("readers/flamegraph.pl") else { return };
    assert!(stdout_of(Command::new("perl").arg(reader).arg(file)).contains("all (3,000,000,000 samples, 100%)"));
}

#[test]
fn pprof_reads_samples_and_misses() {
    let Some(pprof) = tool("readers/pprof") else { return };
    let Export { folder: _folder, file, function } = export("pprof");
    for (index, field) in [("samples", "samples"), ("simulated-l1i-misses", "l1i_misses")] {
        let top = stdout_of(Command::new(&pprof).args(["-top", "-nodefraction=0", "-sample_index", index]).arg(&file));
        let row = top.lines().find(|line| line.contains(FUNCTION)).unwrap();
        assert_eq!(row.split_whitespace().next().unwrap(), function[field].to_string(), "{row}");
    }
}

#[test]
fn the_firefox_profiler_reads_threads_and_samples() {
    let (Some(_), Some(reader)) = (program("node"), tool("readers/node_modules/.bin/profiler-cli")) else { return };
    let Export { folder, file, function } = export("firefox");
    let profiler =
        |args: &[&str]| output_of(Command::new(&reader).args(args).env("PROFILER_CLI_SESSION_DIR", folder.path()));
    let loaded = profiler(&["load", file.to_str().unwrap()]);
    let ask = |thread| {
        profiler(&["thread", "functions", "--json", "--search", FUNCTION.trim(), "--limit", "999", "--thread", thread])
    };
    let answers = ["t-0", "t-1", "t-2"].map(ask);
    profiler(&["stop"]);

    assert!(loaded.status.success(), "{loaded:?}");
    let own = answers.iter().flat_map(|answer| {
        let answer: serde_json::Value = serde_json::from_slice(&answer.stdout).unwrap();
        let rows = answer["functions"].as_array().unwrap().clone();
        rows.into_iter().filter(|row| row["name"] == function["name"]).map(|row| row["selfSamples"].as_u64().unwrap())
    });
    assert_eq!(function["samples"], own.sum::<u64>());
}
