//! What the tracer tells its caller.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::translate::decode;

/// How a basic block ends. Recordings store this type, so add variants only at the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Terminator {
    /// No branch: the block was cut by its length, a system call or a signal.
    FallThrough,
    /// A conditional branch.
    Branch { target: u64 },
    /// A direct jump.
    Jump { target: u64 },
    /// A direct call.
    Call { target: u64 },
    /// A jump through a register or memory.
    IndirectJump,
    /// A call through a register or memory.
    IndirectCall,
    /// A near return.
    Return,
}

/// Instructions up to and including the first branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block<'a> {
    pub address: u64,
    pub code: &'a [u8],
    pub instructions: u16,
    pub terminator: Terminator,
    /// How many of the last bytes of `code` are the branch.
    pub branch_bytes: u8,
}

/// Adjacent code that runs from its first byte to its last: every branch in it but the last falls through.
///
/// The stream names paths, not blocks, because there are fewer of them.
#[derive(Clone, Copy, Debug)]
pub struct Path<'a> {
    /// The process that it is in.
    pub pid: u32,
    pub address: u64,
    /// Whole instructions: at least one, and at most [`Path::MAX_BYTES`] bytes.
    pub code: &'a [u8],
    pub instructions: u16,
}

impl<'a> Path<'a> {
    /// No path is longer.
    pub const MAX_BYTES: usize = 256;

    pub(crate) fn new(pid: u32, address: u64, code: &'a [u8]) -> Self {
        Self { pid, address, code, instructions: decode::instructions(address, code).count() as u16 }
    }

    /// Splits the path after each branch.
    pub fn blocks(self) -> impl Iterator<Item = Block<'a>> {
        let mut instructions = decode::instructions(self.address, self.code);
        let mut start = 0;
        std::iter::from_fn(move || {
            let address = self.address + start as u64;
            let (mut end, mut count, mut terminator, mut branch_bytes) = (start, 0, Terminator::FallThrough, 0);
            for instruction in instructions.by_ref() {
                (end, count) = (end + instruction.len(), count + 1);
                terminator = decode::terminator(&instruction);
                if terminator != Terminator::FallThrough {
                    branch_bytes = instruction.len() as u8;
                    break;
                }
            }
            let code = &self.code[std::mem::replace(&mut start, end)..end];
            (count > 0).then_some(Block { address, code, instructions: count, terminator, branch_bytes })
        })
    }
}

/// The name that a [`Sink`] gave to a [`Path`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct PathId(pub u32);

/// Code that a process has loaded from a program or a library.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub addresses: Range<u64>,
    /// The device, the inode and the time of the last change, since inodes are reused. Zeros for the vDSO.
    pub file: [u64; 3],
    pub offset: u64,
}

/// A thread and its process. When everything is traced, a child of `vfork` is its parent's thread until `exec`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub pid: u32,
    pub tid: u32,
}

/// Execution that is missing from a thread's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// One instruction that could not be translated.
    Instruction,
    /// An unknown number of instructions.
    Stretch,
    /// All that follows: the thread has ended, or is no longer traced.
    End,
}

/// Receives the stream. Each thread's part is in order; different threads' parts interleave coarsely.
pub trait Sink {
    /// Names a path that may run soon, and that may lie in a `segment`. The same path can be offered more than once.
    fn define(&mut self, path: Path<'_>, segment: Option<&Segment>) -> PathId;

    /// `thread` ran `paths`. They come from the target's memory, so an id that was never defined is possible, though
    /// only if the target writes to memory that is not its own.
    fn executed(&mut self, thread: Thread, paths: &[PathId]);

    /// `thread` ran something that the stream lacks.
    fn gap(&mut self, thread: Thread, gap: Gap);

    /// Process `pid` has ended or called `exec`, so no path that was defined for it will run again.
    fn retire(&mut self, _pid: u32) {}

    /// `thread` was about to run `address` when it stopped for [`crate::Tracer::peek`].
    fn peeked(&mut self, _thread: Thread, _address: u64) {}

    /// Whether the current burst has gone on long enough. More paths may still arrive.
    fn has_enough(&self) -> bool {
        false
    }
}
