//! The benchmarks' outside programs and the built-in workloads give CPython's results.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::process::Command;

use jitscope_jit::workloads::{self, App, Workload};

use crate::support::{jitscope, repository, stdout_of, tool};

/// Runs one program on CPython, and on the JIT with each set of flags.
fn agree(program: &[&OsStr], imports: &[PathBuf], flag_sets: &[&[&str]]) {
    let Some(cpython) = tool("cpython/bin/python3") else { return };
    let path = env::join_paths(imports).unwrap();
    let expected = stdout_of(Command::new(cpython).arg("-B").args(program).env("PYTHONPATH", &path));
    assert!(!expected.is_empty());
    for flags in flag_sets {
        let found = stdout_of(jitscope().arg("run").args(*flags).args(program).env("PYTHONPATH", &path));
        assert_eq!(found, expected, "{program:?} with {flags:?}");
    }
}

const BOTH_TIERS: &[&[&str]] = &[&[], &["--interpret"]];

fn pyperformance(names: &[&str]) {
    let Some(programs) = tool("python-programs") else { return };
    let driver = repository("benches/python/results.py");
    for name in names {
        let folder = programs.join(format!("pyperformance/data-files/benchmarks/bm_{name}"));
        agree(&[driver.as_ref(), name.as_ref()], &[folder, programs.clone()], BOTH_TIERS);
    }
}

#[test]
fn set_1() {
    pyperformance(&["richards", "richards_super", "deltablue", "nbody", "spectral_norm"]);
    pyperformance(&["fannkuch", "nqueens", "float", "raytrace", "barnes_hut"]);
}

#[test]
fn set_2() {
    pyperformance(&["chaos", "go", "hexiom", "scimark", "meteor_contest", "pidigits", "crypto_pyaes", "generators"]);
}

#[test]
fn armulator() {
    let Some(instructions) = tool("python-programs/arm-instructions.json") else { return };
    let (driver, programs) = (repository("benches/python/arm_replay.py"), instructions.parent().unwrap().to_owned());
    agree(&[driver.as_ref(), "3".as_ref(), instructions.as_ref()], &[programs], BOTH_TIERS);
}

#[test]
fn py65() {
    let Some(programs) = tool("python-programs") else { return };
    agree(&[repository("benches/python/py65_sort.py").as_ref(), "2".as_ref()], &[programs], BOTH_TIERS);
}

#[test]
fn built_in_workloads() {
    let folder = tempfile::tempdir().unwrap();
    let turbulent = App { seed: 7, resources: 6, records: 300, unpredictable: 0.5, ..App::default() };
    let turbulent = Workload { name: "turbulent".into(), source: turbulent.source() };
    for workload in workloads::built_in().into_iter().chain([turbulent]) {
        let work = if workload.name == "loop" { "3" } else { "10000" };
        let path = workload.write_to(folder.path()).unwrap();
        agree(&[path.as_ref(), work.as_ref()], &[], &[&[], &["--interpret"], &["--layout=paged"]]);
    }
}
