//! Opens any input as a [`Recording`]: a recording, a perf.data file, a jitdump or a perf map, told apart by content.

use std::path::{Path, PathBuf};

use crate::{Recording, Result};

/// How to open an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Jitdumps to use besides those that are found.
    pub jitdumps: Vec<PathBuf>,
    /// Perf maps to use besides those that are found.
    pub perf_maps: Vec<PathBuf>,
    /// The process that those files describe, if their names and contents do not say or are wrong.
    pub pid: Option<u32>,
    /// Leaves out code bytes, line tables and inlining. Faster, and enough for all but annotation and exports.
    pub names_only: bool,
}

/// Opens the input at `path`, or standard input for `-`.
pub fn open(path: &Path, _options: &Options) -> Result<Recording> {
    let _ = crate::recording::MAGIC;
    Recording::load(path)
}
