//! What ran, where, and how it ended.

use serde::{Deserialize, Serialize};

use super::ProcessId;

/// Where a recording came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Source {
    /// We started the command, given here as the user typed it. It has no exit if it outlived the recording.
    Launched { command: Vec<String>, exit: Option<Exit> },
    /// We attached to a running process.
    Attached { pid: u32, command: Vec<String> },
    /// A perf.data file, with perf's own command line.
    PerfData { command: Vec<String> },
    /// A jitdump alone: code, and no samples.
    Jitdump,
    /// A perf map alone: names and ranges, and no samples.
    #[default]
    PerfMap,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    /// The status that a shell would report.
    pub fn status(self) -> u8 {
        match self {
            Self::Code(code) => code as u8,
            Self::Signal(signal) => 128u8.wrapping_add(signal as u8),
        }
    }
}

/// The machine that ran the program, as far as the input says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Machine {
    /// As `uname -m` prints it.
    pub architecture: Option<String>,
    /// As `uname -r` prints it.
    pub kernel: Option<String>,
    /// The CPU's brand string.
    pub cpu: Option<String>,
}

impl Machine {
    /// Whether the code is x86-64. An input that does not say is taken to be.
    pub fn is_x86_64(&self) -> bool {
        self.architecture.as_deref().is_none_or(|name| name == "x86_64")
    }
}

/// What we added so that one runtime would name its code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuntimeSetup {
    /// Such as `Node`.
    pub runtime: String,
    /// The flags, as a user would type them. Never a value from the user's environment.
    pub added: String,
    /// How that changes the code under study, if it does.
    pub effect: Option<String>,
}

impl std::fmt::Display for RuntimeSetup {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let effect = self.effect.as_deref().unwrap_or("its code is unchanged");
        write!(f, "{}: added {}; {effect}", self.runtime, self.added)
    }
}

/// One address space: a process from its start or `exec` to its exit or next `exec`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    pub name: String,
}

/// One thread.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    pub process: ProcessId,
    pub tid: u32,
    /// The last name that it had. Empty if the input gives none.
    pub name: String,
}
