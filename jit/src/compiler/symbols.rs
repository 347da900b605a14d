//! Telling perf about the code, through a perf map and a jitdump.

use std::io;
use std::ops::Range;
use std::path::Path;

use jitscope_dump::{JitDumpWriter, PerfMapWriter, SourceLine, Unwind, WriteError};

use super::Compiler;
use super::blocks::BlockId;
use super::memory::{Address, CodeMemory};
use super::unit::UnitId;
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::options::Options;

/// A line of Python source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Line {
    pub code: Gc<Code>,
    pub number: u32,
}

pub struct Symbols {
    map: Option<PerfMapWriter>,
    dump: Option<JitDumpWriter>,
    /// Where each line starts in each block, in the order of the blocks. Kept only for a jitdump.
    pub lines: Vec<(BlockId, u32, Line)>,
    /// The first write that failed. The program runs on, and it is reported at the end.
    failure: Option<WriteError>,
}

impl Symbols {
    /// Must be called before any code memory is executable, or perf would hide the dump's names.
    pub fn open(options: &Options) -> io::Result<Self> {
        let dump = options.jitdump.then(JitDumpWriter::open).transpose().map_err(io::Error::other)?;
        let map = options.perf_map.then(PerfMapWriter::open).transpose().map_err(io::Error::other)?;
        Ok(Self { map, dump, lines: Vec::new(), failure: None })
    }

    pub fn wants_lines(&self) -> bool {
        self.dump.is_some()
    }

    fn is_on(&self) -> bool {
        self.failure.is_none() && (self.map.is_some() || self.dump.is_some())
    }

    pub fn announce(
        &mut self,
        memory: &CodeMemory,
        range: Range<Address>,
        name: impl FnOnce() -> String,
        lines: &[SourceLine<'_>],
    ) {
        if !self.is_on() || range.is_empty() {
            return;
        }
        let (name, address, bytes) = (name(), memory.absolute(range.start) as u64, memory.read(range));
        let code = jitscope_dump::Code::new(&name, address, bytes).with_lines(lines).with_unwind(Unwind::FramePointer);
        let dumped = self.dump.as_ref().map_or(Ok(()), |dump| dump.load(&code).map(drop));
        let mapped = self.map.as_ref().map_or(Ok(()), |map| map.add(address, bytes.len() as u64, &name));
        self.failure = dumped.and(mapped).err();
    }

    pub fn finish(&mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), |failure| Err(io::Error::other(failure)))
    }
}

impl Compiler {
    /// Names a run of one unit's code. `blocks` are those inside it, in address order.
    pub(super) fn announce(&mut self, unit: UnitId, range: Range<Address>, blocks: impl Iterator<Item = BlockId>) {
        if !self.symbols.is_on() {
            return;
        }
        let code = self.unit(unit).code;
        let mut lines: Vec<SourceLine<'_>> = Vec::new();
        for id in blocks {
            let first = self.symbols.lines.partition_point(|&(block, ..)| block < id);
            for &(_, offset, line) in self.symbols.lines[first..].iter().take_while(|&&(block, ..)| block == id) {
                let start = if offset == 0 { self.way_into(id) } else { self.blocks[id].address + offset };
                let line = SourceLine { offset: start - range.start, file: &line.code.get().file, line: line.number };
                lines.pop_if(|last| last.offset == line.offset);
                if start < range.end && lines.last().is_none_or(|last| (last.file, last.line) != (line.file, line.line))
                {
                    lines.push(line);
                }
            }
        }
        let name = || {
            let file = Path::new(&*code.file).file_name().unwrap_or_default().display();
            format!("{} {file}:{}", code.qualified_name, code.first_line)
        };
        self.symbols.announce(&self.memory, range, name, &lines);
    }
}
