//! The time and memory that a command takes.
//!
//! The kernel keeps one peak of memory for all of a process's children, so each command is run by a fresh copy of
//! this program.

use std::env;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

const FLAG: &str = "--measure";

#[derive(Clone, Copy)]
pub struct Cost {
    pub cpu: f64,
    pub wall: f64,
    pub megabytes: f64,
}

/// In such a copy, runs the command, prints its cost and exits.
pub fn serve_if_asked() {
    let arguments: Vec<_> = env::args().collect();
    let [_, flag, program, rest @ ..] = &arguments[..] else { return };
    if flag == FLAG {
        let started = Instant::now();
        let output = Command::new(program).args(rest).stdout(Stdio::null()).output().unwrap();
        // TypeScript exits with 2 on these libraries, for want of Node's own types.
        assert!(matches!(output.status.code(), Some(0 | 2)), "{}", String::from_utf8_lossy(&output.stderr));
        let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
        let cpu = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
        println!("{cpu} {} {}", started.elapsed().as_secs_f64(), usage.max_rss() as f64 / 1024.0);
        std::process::exit(0);
    }
}

/// Runs a command in `folder`, which is also its home, so that perf's cache goes with it.
pub fn cost_of(folder: &Path, command: &[String]) -> Cost {
    let mut copy = Command::new(env::current_exe().unwrap());
    let output =
        copy.arg(FLAG).args(command).current_dir(folder).env("HOME", folder).stderr(Stdio::inherit()).output().unwrap();
    let figures: Vec<f64> = String::from_utf8_lossy(&output.stdout).split_whitespace().flat_map(str::parse).collect();
    let [cpu, wall, megabytes] = figures[..] else { panic!("{command:?} failed") };
    Cost { cpu, wall, megabytes }
}

/// The run that took the least CPU time.
pub fn least_of(runs: usize, folder: &Path, command: &[String]) -> Cost {
    (0..runs).map(|_| cost_of(folder, command)).min_by(|a, b| a.cpu.total_cmp(&b.cpu)).unwrap()
}
