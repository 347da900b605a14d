//! How to run a program.

use std::str::FromStr;

use jitscope_layout::{Algorithm, Strategy};

#[derive(Clone, Debug)]
pub struct Options {
    /// Compile nothing.
    pub interpret: bool,
    pub layout: Strategy,
    /// Write `/tmp/perf-PID.map`.
    pub perf_map: bool,
    /// Write `jit-PID.dump`.
    pub jitdump: bool,
    /// Bytes by which laid-out code is shifted, so that an experiment does not rest on one lucky address.
    pub code_offset: u32,
    /// The most specialised versions of one block. Zero switches versioning off: every operation tests its operands.
    pub max_versions: u32,
    /// The most functions to compile; the others stay in the interpreter.
    pub max_functions: Option<u32>,
    /// Functions and loops start at a multiple of this power of two.
    pub align: u32,
    pub slow_paths: SlowPaths,
    pub inline: bool,
    /// Compile at once, and collect garbage and lay code out again very often.
    pub stress: bool,
    /// Count type tests as they run, which slows the code.
    pub count_type_tests: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            interpret: false,
            layout: Strategy::new(Algorithm::HotCold),
            perf_map: false,
            jitdump: false,
            code_offset: 0,
            max_versions: 5,
            max_functions: None,
            align: 1,
            slow_paths: SlowPaths::Shared,
            inline: true,
            stress: false,
            count_type_tests: false,
        }
    }
}

/// Where the code that leaves for the runtime is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlowPaths {
    /// One routine for each helper, called from every site.
    Shared,
    /// A copy of the routine at every site.
    Inline,
}

impl FromStr for SlowPaths {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
            "shared" => Ok(Self::Shared),
            "inline" => Ok(Self::Inline),
            _ => Err(format!("unknown slow-path mode {text:?}; choose shared or inline")),
        }
    }
}
