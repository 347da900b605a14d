//! The programs of the proof. Each takes an amount of work as its first argument.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jitscope_analysis::experiment::Program;
use jitscope_jit::workloads::{self, App, Workload};

const PYPERFORMANCE: [&str; 13] = [
    "richards",
    "deltablue",
    "raytrace",
    "chaos",
    "nbody",
    "hexiom",
    "go",
    "nqueens",
    "crypto_pyaes",
    "barnes_hut",
    "fannkuch",
    "richards_super",
    "generators",
];

/// Generated applications: resources, records in each, and the share of decisions that are coin tosses.
const APPS: [(usize, usize, f64); 16] = [
    (1, 4, 0.0),
    (2, 4, 0.2),
    (3, 4, 0.03),
    (5, 4000, 0.03),
    (7, 4, 0.0),
    (10, 4, 0.3),
    (14, 4, 0.03),
    (18, 4, 0.5),
    (24, 1000, 0.1),
    (30, 4, 0.0),
    (40, 600, 0.03),
    (50, 4, 0.15),
    (64, 4, 0.0),
    (120, 40, 0.05),
    (240, 4, 0.03),
    (620, 4, 0.03),
];

/// For each resource. With fewer, a large application is still being compiled when its run ends.
const WARM_UP_REQUESTS: u64 = 400;

pub struct Subject {
    program: Program,
    /// Whether it was kept out of sight until the model was frozen. Every third program was, and the largest.
    pub unseen: bool,
    /// An amount of work to start scaling from.
    pub least_work: u64,
}

impl Subject {
    pub fn name(&self) -> &str {
        &self.program.name
    }

    pub fn with_work(&self, work: u64) -> Program {
        let arguments = [work.to_string().into()].into_iter().chain(self.program.arguments.iter().cloned()).collect();
        Program { arguments, ..self.program.clone() }
    }
}

fn drivers() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/python")
}

fn outside() -> Result<PathBuf> {
    let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let tools = env::var_os("JITSCOPE_TOOLS").map(PathBuf::from).or_else(|| Some(cache?.join("jitscope-tools")));
    let folder = tools.context("set JITSCOPE_TOOLS")?.join("python-programs");
    ensure!(folder.is_dir(), "{} is missing; run scripts/install-python-peers", folder.display());
    Ok(folder)
}

/// The `PYTHONPATH` that the outside programs need.
pub fn python_path() -> Result<OsString> {
    Ok(env::join_paths([drivers(), outside()?])?)
}

/// Writes the generated programs into `folder`.
pub fn all(folder: &Path) -> Result<Vec<Subject>> {
    let outside = outside()?;
    let mut subjects = Vec::new();
    let mut add = |name: &str, path: PathBuf, arguments: &[PathBuf], least_work| {
        let program =
            Program { name: name.to_owned(), path, arguments: arguments.iter().map(OsString::from).collect() };
        subjects.push(Subject { program, unseen: subjects.len() % 3 == 2, least_work });
    };
    for name in PYPERFORMANCE {
        add(name, outside.join(format!("pyperformance/data-files/benchmarks/bm_{name}/run_benchmark.py")), &[], 1);
    }
    add("armulator", drivers().join("arm_replay.py"), &[outside.join("arm-instructions.json")], 8);
    add("py65", drivers().join("py65_sort.py"), &[], 2);
    for workload in workloads::built_in() {
        add(&workload.name, workload.write_to(folder)?, &[], 20);
    }
    for (seed, (resources, records, unpredictable)) in (100..).zip(APPS) {
        let source = App { seed, resources, records, unpredictable, ..App::default() }.source();
        let workload = Workload { name: format!("app-{resources}"), source };
        add(&workload.name, workload.write_to(folder)?, &[], (WARM_UP_REQUESTS * resources as u64).max(20_000));
    }
    subjects.last_mut().into_iter().for_each(|largest| largest.unseen = true);
    Ok(subjects)
}
