//! What the end-to-end tests share: running the binary and finding outside programs.
//!
//! A test that lacks an outside program says that it skipped and why. Where `CI` is set it fails
//! instead, so that a broken installation cannot pass as a green run.

#![allow(dead_code, reason = "each helper is used by only some of the test modules")]

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// The binary under test.
pub const JITSCOPE: &str = env!("CARGO_BIN_EXE_jitscope");

/// A command for the binary. It caches its calibration beside the build, not in the user's home.
pub fn jitscope() -> Command {
    let mut command = Command::new(JITSCOPE);
    command.env("XDG_CACHE_HOME", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
    command
}

/// A file of this repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs a command that must succeed, and returns its standard output.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let output = output_of(command);
    assert!(output.status.success(), "{command:?} ended with {}:\n{}", output.status, text(&output.stderr));
    text(&output.stdout)
}

/// Runs a command that must succeed, and parses its standard output.
#[track_caller]
pub fn json_of(command: &mut Command) -> serde_json::Value {
    serde_json::from_str(&stdout_of(command)).expect("standard output is JSON")
}

/// Runs a command that must exit with `status`, and returns its standard error.
#[track_caller]
pub fn stderr_of_failure(command: &mut Command, status: i32) -> String {
    let output = output_of(command);
    assert_eq!(output.status.code(), Some(status), "{command:?} said:\n{}", text(&output.stderr));
    text(&output.stderr)
}

#[track_caller]
pub fn output_of(command: &mut Command) -> Output {
    command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"))
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A program on `PATH`. Use as `let Some(perf) = program("perf") else { return };`.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&path).map(|folder| folder.join(name)).find(|file| file.is_file());
    found.or_else(|| missing(&format!("{name} is not on PATH")))
}

/// A file or folder that a `scripts/install-*` script puts under `JITSCOPE_TOOLS`.
pub fn tool(relative: &str) -> Option<PathBuf> {
    installed(relative).or_else(|| missing(&format!("{relative} is not under JITSCOPE_TOOLS; see scripts/install-*")))
}

fn installed(relative: &str) -> Option<PathBuf> {
    let cache = || env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")));
    let root = env::var_os("JITSCOPE_TOOLS").map(PathBuf::from).or_else(|| Some(cache()?.join("jitscope-tools")));
    root.map(|root| root.join(relative)).filter(|path| path.exists())
}

/// The folder of public perf.data files and dumps.
pub fn corpus() -> Option<PathBuf> {
    env::var_os("JITSCOPE_CORPUS").map(PathBuf::from).or_else(|| missing("JITSCOPE_CORPUS is not set"))
}

/// What a reader of a web page sees who searches it for `query`.
/// Set `JITSCOPE_SCREENSHOTS` to a folder to keep pictures of the page.
pub fn browse(page: &Path, query: &str) -> Option<serde_json::Value> {
    let (node, chromium, readers) = (program("node")?, program("chromium")?, tool("readers")?);
    let pictures = std::env::var_os("JITSCOPE_SCREENSHOTS").map(|folder| Path::new(&folder).join("report"));
    let mut command = Command::new(node);
    Some(json_of(
        command.arg(repository("tests/browser/drive.mjs")).args([&readers, &chromium, page]).arg(query).args(pictures),
    ))
}

/// Skips for want of something that CI installs, or fails in CI.
pub fn missing<T>(reason: &str) -> Option<T> {
    assert!(env::var_os("CI").is_none(), "CI must provide this: {reason}");
    skip(reason);
    None
}

/// Says that the running test skipped, for want of something that no installation can give.
pub fn skip(reason: &str) {
    use std::io::Write;

    // The test harness hides what the print macros write, but not this.
    let test = std::thread::current();
    let _ = writeln!(std::io::stderr(), "skipped {}: {reason}", test.name().unwrap_or("a test"));
}
