//! The header and records of a jitdump, borrowed from the file's bytes, and the format's constants.

use super::cursor::Cursor;

pub(super) const MAGIC: u32 = 0x4A69_5444;
/// The specification calls itself version 2, but perf refuses anything above 1.
pub(super) const VERSION: u32 = 1;
pub(super) const HEADER_SIZE: usize = 40;
pub(super) const PREFIX_SIZE: usize = 16;

pub(super) const LOAD: u32 = 0;
pub(super) const MOVE: u32 = 1;
pub(super) const DEBUG_INFO: u32 = 2;
pub(super) const CLOSE: u32 = 3;
pub(super) const UNWINDING_INFO: u32 = 4;

/// The start of a dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The ELF `e_machine` of the code: 62 is x86-64. `None` where the writer left it 0, as CPython does.
    pub machine: Option<u32>,
    /// The writer's pid in its own namespace, so often 1 in a container.
    pub pid: u32,
    /// Not to be compared with the records' times: Node and CPython put wall-clock microseconds here.
    pub timestamp: u64,
    /// The records' times are readings of the CPU's time stamp counter, and not nanoseconds.
    pub uses_tsc: bool,
    /// Unused by perf. V8 writes `0xdeadbeef`.
    pub reserved: u32,
}

/// One record, as written.
#[derive(Clone, Copy, Debug)]
pub enum Record<'a> {
    /// Code appeared.
    Load(Load<'a>),
    /// Code moved.
    Move(Move),
    /// The source lines of a load that follows.
    DebugInfo(DebugInfo<'a>),
    /// The unwind tables of the next load.
    UnwindingInfo(UnwindingInfo<'a>),
    /// A writer finished. Its code may still run, and another engine's records may follow.
    Close,
    /// A kind of record that was defined after this crate.
    Unknown {
        /// The kind.
        id: u32,
    },
}

/// Code that appeared. It replaces any earlier code at its addresses, from `timestamp` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load<'a> {
    /// Normally `CLOCK_MONOTONIC` nanoseconds; see [`Header::uses_tsc`].
    pub timestamp: u64,
    /// The writer's pid in its own namespace.
    pub pid: u32,
    /// The writing thread; from Erlang, no thread id at all.
    pub tid: u32,
    /// Where the code runs. (The record's `vma` field is ignored, as by perf; Julia leaves it 0.)
    pub address: u64,
    /// The number by which a [`Move`] refers to this load.
    pub index: u64,
    /// The name: usually UTF-8, and possibly with control characters.
    pub name: &'a [u8],
    /// The code, which may be empty. See [`Load::has_code_bytes`].
    pub code: &'a [u8],
}

impl Load<'_> {
    /// The address after the last byte. The reader has checked that it does not overflow.
    pub fn end(&self) -> u64 {
        self.address + self.code.len() as u64
    }

    /// Whether [`Load::code`] is worth disassembling. .NET announces some ranges before it fills them, as zeros.
    pub fn has_code_bytes(&self) -> bool {
        self.code.iter().any(|&byte| byte != 0)
    }
}

/// Code that moved. Neither range overflows the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    /// On the same clock as [`Load::timestamp`].
    pub timestamp: u64,
    /// Where the code was.
    pub old_address: u64,
    /// Where it is now.
    pub new_address: u64,
    /// Its length in bytes.
    pub size: u64,
    /// The [`Load::index`] of the code.
    pub index: u64,
}

/// A line table, still encoded. [`Function::lines`](super::Function::lines) decodes it.
#[derive(Clone, Copy, Debug)]
pub struct DebugInfo<'a> {
    /// The address of the load that it describes.
    pub address: u64,
    /// The number of entries that it claims to have.
    pub count: u64,
    pub(super) entries: Cursor<'a>,
}

/// Unwind tables, split as perf splits them: `.eh_frame` first, although the specification says the reverse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnwindingInfo<'a> {
    /// Empty for code that is unwound through its frame pointer.
    pub eh_frame: &'a [u8],
    /// The search table for `eh_frame`.
    pub eh_frame_hdr: &'a [u8],
    /// The bytes that perf maps for the tables, after the code rounded up to 8.
    pub mapped_size: u64,
}
