//! Samples and their call stacks.

use serde::{Deserialize, Serialize};

use super::{EventId, FrameId, StackId, ThreadId};

/// Something that was sampled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// In perf's words, such as `cpu-clock` or `cycles:u`.
    pub name: String,
    pub unit: Unit,
    /// Samples that the kernel dropped.
    pub lost: u64,
}

/// What a sample's period counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Nanoseconds,
    Cycles,
    /// Occurrences of any other event.
    Count,
}

/// One sample.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// Zero if the input has no times.
    pub time: u64,
    /// How much of the event this sample stands for.
    pub period: u64,
    pub event: EventId,
    pub thread: ThreadId,
    pub stack: StackId,
}

/// A call stack, as a node in a tree of callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Stack {
    /// The innermost frame.
    pub frame: FrameId,
    /// The rest of the stack. Its id is lower than this one's.
    pub caller: Option<StackId>,
}

/// A taken branch that the CPU logged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub from: FrameId,
    pub to: FrameId,
    pub count: u64,
    pub mispredicted: u64,
}
