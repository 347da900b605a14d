//! What keeps a process, or part of one, from being traced. None of it harms the process.

use std::io;

/// A reason not to trace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    #[error("it has ended")]
    Gone,
    #[error("a debugger or another tracer (process {0}) is attached to it; detach that first")]
    Debugged(u32),
    #[error(
        "ptrace is not permitted; run as the same user with `sysctl kernel.yama.ptrace_scope=0`, \
         or with CAP_SYS_PTRACE (in Docker, --cap-add SYS_PTRACE)"
    )]
    Forbidden,
    #[error("it filters its own system calls, and might be killed for ours; turn its sandbox off to trace it")]
    Sandboxed,
    #[error("it uses a shadow stack, which translated calls cannot keep up; turn that off to trace it")]
    ShadowStack,
    #[error("its address space is limited, and tracing would take 256 MiB of it for each thread; lift `ulimit -v`")]
    AddressSpaceLimited,
    #[error("it locks all its memory, which would include 256 MiB of ours for each thread")]
    LocksMemory,
    #[error("it is not a 64-bit program")]
    Not64Bit,
    #[error("it uses ptrace itself, as debuggers and LeakSanitizer do")]
    UsesPtrace,
    #[error("it ran a program with set-ID bits or file capabilities, which would lose its privileges under ptrace")]
    Privileged,
    #[error("it mapped something over the tracer's memory")]
    Overwritten,
    #[error("it has restartable sequences (rseq), each of which runs natively until the next system call")]
    RestartableSequences,
    #[error("it has code that cannot be read or stepped, which runs natively until the next system call")]
    Opaque,
    #[error("{0}")]
    System(String),
}

impl From<io::Error> for Obstacle {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            Some(libc::ESRCH | libc::ENOENT) => Self::Gone,
            Some(libc::EPERM | libc::EACCES) => Self::Forbidden,
            _ => Self::System(error.to_string()),
        }
    }
}

/// An obstacle, and the processes that had it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub obstacle: Obstacle,
    /// In order, and never empty.
    pub pids: Vec<u32>,
}

impl std::fmt::Display for Warning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "process {}", self.pids[0])?;
        if self.pids.len() > 1 {
            write!(f, " (like {} more)", self.pids.len() - 1)?;
        }
        write!(f, " was not fully traced: {}", self.obstacle)
    }
}
