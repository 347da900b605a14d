//! Builds the HotSpot agent, a shared library that the recorder carries inside itself.
//!
//! The agent is one file with no dependencies, so `rustc` alone builds it, in about a second.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const SOURCE: &str = "src/record/hotspot/agent.rs";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let library = PathBuf::from(variable("OUT_DIR")).join("agent.so");
    // A static target has no shared libraries. The recorder then falls back on HotSpot's own map.
    if variable("CARGO_CFG_TARGET_ENV") != "gnu" {
        return fs::write(library, []).expect("OUT_DIR is writable");
    }
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args([SOURCE, "--edition=2024", "--crate-type=cdylib", "-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    let status = rustc.arg("--target").arg(variable("TARGET")).arg("-o").arg(library).status();
    assert!(status.expect("rustc runs").success(), "{SOURCE} did not compile");
}
