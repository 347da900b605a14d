//! What a JIT says about one contiguous piece of machine code.

use crate::jitdump::eh_frame;

/// One contiguous piece of machine code: a function, its cold part, or a stub.
///
/// `perf inject` writes an ELF file for each, so announce regions and not single blocks.
#[derive(Clone, Copy, Debug)]
pub struct Code<'a> {
    /// The symbol that perf shows.
    pub name: &'a str,
    /// Where the first byte runs.
    pub address: u64,
    /// The instructions, as they are at `address`.
    pub bytes: &'a [u8],
    /// Source lines by ascending offset. Each holds until the next, and the last until the end of the code.
    pub lines: &'a [SourceLine<'a>],
    /// How a profiler finds this code's caller.
    pub unwind: Unwind<'a>,
}

impl<'a> Code<'a> {
    /// Code with no source lines and no unwinding.
    pub fn new(name: &'a str, address: u64, bytes: &'a [u8]) -> Self {
        Self { name, address, bytes, lines: &[], unwind: Unwind::None }
    }

    /// Adds source lines.
    #[must_use]
    pub fn with_lines(self, lines: &'a [SourceLine<'a>]) -> Self {
        Self { lines, ..self }
    }

    /// Says how to unwind through the code.
    #[must_use]
    pub fn with_unwind(self, unwind: Unwind<'a>) -> Self {
        Self { unwind, ..self }
    }
}

/// The source line of the instructions from `offset` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// Bytes from the start of the code.
    pub offset: u32,
    /// The source file. `perf annotate` shows the text if it can open this path.
    pub file: &'a str,
    /// Counted from 1.
    pub line: u32,
}

/// How `perf record --call-graph dwarf` gets past the code. `--call-graph fp` always needs rbp frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unwind<'a> {
    /// Stacks stop here.
    None,
    /// The code keeps an rbp frame. Needs no room, so functions may be packed.
    FramePointer,
    /// DWARF call frame instructions for x86-64, starting from the state just after a `call`, with a code alignment
    /// of 1 and a data alignment of -8. Needs [`Unwind::footprint`] bytes of address space.
    Cfi(&'a [u8]),
}

impl Unwind<'_> {
    /// The bytes from the start of the code in which no other code may lie.
    ///
    /// perf pretends that unwind tables follow the code, and a neighbour there would hide them or lose its name.
    pub fn footprint(&self, code_size: usize) -> usize {
        match self {
            Self::None | Self::FramePointer => code_size,
            Self::Cfi(instructions) => code_size.next_multiple_of(8) + eh_frame::tables(code_size, instructions).len(),
        }
    }
}
