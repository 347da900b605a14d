//! Running a program from its file.

use std::path::Path;

use crate::options::Options;
use crate::stats::Stats;

/// How a program ended. Its traceback or syntax error, if any, has been printed.
#[derive(Debug)]
pub struct Outcome {
    pub exit_code: u8,
    pub stats: Stats,
}

/// Why a program could not be run at all.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot read {path}: {source}")]
    Read { path: String, source: std::io::Error },
    #[error(transparent)]
    System(#[from] std::io::Error),
}

/// Runs a Python program with `arguments` as `sys.argv[1:]`, on this process's standard streams.
pub fn run(program: &Path, _arguments: &[String], _options: &Options) -> Result<Outcome, RunError> {
    let path = program.display().to_string();
    Err(RunError::Read { path, source: std::io::ErrorKind::Unsupported.into() })
}
