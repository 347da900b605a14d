//! Runs one program once, in a fresh process, and collects what it did.
//!
//! Everything that a run leaves goes in one scratch folder. Interrupts are caught for as long as that exists, so that
//! they end the run and the folder is still removed.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

use super::output::Output;
use super::{JitStats, Program, Variant};
use crate::record::Interrupts;
use crate::{Error, Result};

/// Lines of a failed program's standard error to pass on.
const ERROR_LINES: usize = 20;
const POLL: Duration = Duration::from_millis(4);

/// One finished run.
#[derive(Clone, Debug)]
pub(super) struct Run {
    pub(super) stats: JitStats,
    /// Wall time, for budgeting only.
    pub(super) elapsed: Duration,
    pub(super) output: Output,
}

pub(super) struct Runner<'a> {
    executable: &'a Path,
    program: &'a Program,
    pub(super) scratch: TempDir,
    interrupts: Interrupts,
}

impl<'a> Runner<'a> {
    pub(super) fn new(executable: &'a Path, program: &'a Program) -> Result<Self> {
        let interrupts = Interrupts::catch();
        let scratch = TempDir::with_prefix("jitscope-compare-").map_err(Error::system("create a temporary folder"))?;
        Ok(Self { executable, program, scratch, interrupts })
    }

    /// The command line that runs `variant` with further `flags`. [`Runner::take_stats`] reads what it leaves.
    pub(super) fn command(&self, variant: &Variant, code_offset: u32, flags: &[&str]) -> Vec<OsString> {
        let mut command = vec![self.executable.into(), "run".into(), "--stats".into(), self.path("stats").into()];
        command.extend(flags.iter().map(OsString::from));
        command.extend(variant.flags(code_offset).into_iter().map(OsString::from));
        command.extend(["--".into(), self.program.path.clone().into()]);
        command.extend(self.program.arguments.iter().cloned());
        command
    }

    pub(super) fn run(&self, variant: &Variant, code_offset: u32) -> Result<Run> {
        let (stdout, stderr) = (self.path("stdout"), self.path("stderr"));
        let start = Instant::now();
        let status = self.execute(&self.command(variant, code_offset, &[]), &stdout, &stderr)?;
        let elapsed = start.elapsed();
        if !status.success() {
            let errors = fs::read(&stderr).map_err(Error::file("read", &stderr))?;
            let errors = String::from_utf8_lossy(&errors);
            let lines: Vec<_> = errors.lines().collect();
            let (name, last_lines) = (&self.program.name, lines[lines.len().saturating_sub(ERROR_LINES)..].join("\n"));
            let message = format!("{name} failed under {variant} ({status}), so it cannot be timed\n{last_lines}");
            return Err(Error::Refused(message.trim_end().to_owned()));
        }
        let output = File::open(&stdout).and_then(Output::read).map_err(Error::file("read", &stdout))?;
        Ok(Run { stats: self.take_stats()?, elapsed, output })
    }

    /// Reads the last run's statistics and removes them, so that the next run cannot be taken to have left them.
    pub(super) fn take_stats(&self) -> Result<JitStats> {
        let path = self.path("stats");
        let stats = fs::read(&path).map_err(Error::file("read", &path))?;
        fs::remove_file(&path).map_err(Error::file("remove", &path))?;
        serde_json::from_slice(&stats).map_err(Error::file("parse", &path))
    }

    /// Fails once the user has asked us to stop.
    pub(super) fn check_interrupts(&self) -> Result<()> {
        if self.interrupts.is_pending() { Err(Error::Interrupted) } else { Ok(()) }
    }

    fn execute(&self, words: &[OsString], stdout: &Path, stderr: &Path) -> Result<ExitStatus> {
        let create = |path| File::create(path).map_err(Error::file("create", path));
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).stdin(Stdio::null()).stdout(create(stdout)?).stderr(create(stderr)?);
        let mut child = command.spawn().map_err(|cause| Error::Launch { program: self.executable.into(), cause })?;
        loop {
            let status = child.try_wait().map_err(Error::system("wait for the program"))?;
            self.check_interrupts().inspect_err(|_| _ = child.kill().and_then(|()| child.wait()))?;
            match status {
                Some(status) => return Ok(status),
                None => thread::sleep(POLL),
            }
        }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }
}
