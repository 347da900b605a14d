//! Runs one program once, in a fresh process, and collects what it did.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::{JitStats, Program, Variant};
use crate::{Error, Result};

/// Lines of a failed program's standard error to pass on.
const ERROR_LINES: usize = 20;

/// One finished run.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub(super) stats: JitStats,
    /// Wall time, for budgeting only.
    pub(super) elapsed: Duration,
    /// Standard output. Runs that agree share it.
    pub(super) output: Rc<[u8]>,
}

pub(super) struct Runner<'a> {
    executable: &'a Path,
    program: &'a Program,
    scratch: TempDir,
    last_output: RefCell<Rc<[u8]>>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(executable: &'a Path, program: &'a Program) -> Result<Self> {
        let scratch = TempDir::with_prefix("jitscope-compare-").map_err(Error::system("create a temporary folder"))?;
        Ok(Self { executable, program, scratch, last_output: RefCell::default() })
    }

    /// The whole command line that runs `variant`. [`Runner::take_stats`] reads what it leaves.
    pub(super) fn command(&self, variant: &Variant, code_offset: u32) -> Vec<OsString> {
        let mut command = vec![self.executable.into(), "run".into(), "--stats".into(), self.stats_path().into()];
        command.extend(variant.flags(code_offset).into_iter().map(OsString::from));
        command.extend(["--".into(), self.program.path.clone().into()]);
        command.extend(self.program.arguments.iter().cloned());
        command
    }

    fn stats_path(&self) -> PathBuf {
        self.scratch.path().join("stats.json")
    }

    /// Reads the last run's statistics and removes them, so that the next run cannot be taken to have left them.
    pub(super) fn take_stats(&self) -> Result<JitStats> {
        let path = self.stats_path();
        let stats = fs::read(&path).map_err(Error::file("read", &path))?;
        fs::remove_file(&path).map_err(Error::file("remove", &path))?;
        serde_json::from_slice(&stats).map_err(Error::file("parse", &path))
    }

    pub(super) fn run(&self, variant: &Variant, code_offset: u32) -> Result<Run> {
        let command = self.command(variant, code_offset);
        let start = Instant::now();
        let finished = Command::new(&command[0]).args(&command[1..]).stdin(Stdio::null()).output();
        let finished = finished.map_err(|cause| Error::Launch { program: self.executable.into(), cause })?;
        let elapsed = start.elapsed();

        let name = &self.program.name;
        if !finished.status.success() {
            let errors = String::from_utf8_lossy(&finished.stderr);
            let lines: Vec<_> = errors.lines().collect();
            let last_lines = lines[lines.len().saturating_sub(ERROR_LINES)..].join("\n");
            let message =
                format!("{name} failed under {variant} ({}), so it cannot be timed\n{last_lines}", finished.status);
            return Err(Error::Refused(message.trim_end().to_owned()));
        }
        let stats = self.take_stats()?;
        let mut output = self.last_output.borrow_mut();
        if **output != *finished.stdout {
            *output = finished.stdout.into();
        }
        Ok(Run { stats, elapsed, output: output.clone() })
    }
}
