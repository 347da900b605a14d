//! The paths that the tracer has announced, and the blocks that they become in a stored trace.
//!
//! A thread waits while a path is defined, so splitting paths into blocks is left until the end, and is done only
//! for those that the trace needs.

use std::hash::BuildHasher;
use std::ops::Range;

use jitscope_tracer::{Path, PathId, Segment};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::now;
use crate::recording::Table;
use crate::trace::{Block, BlockId};

/// Identifies code. Two versions at one address are taken for the same if their 64-bit hashes are.
type Key = (u32, u64, u64);

fn key(pid: u32, address: u64, code: &[u8]) -> Key {
    (pid, address, FxBuildHasher.hash_one(code))
}

struct Stored {
    pid: u32,
    address: u64,
    code: Range<usize>,
    defined: u64,
}

#[derive(Default)]
pub struct Paths {
    ids: FxHashMap<Key, PathId>,
    stored: Vec<Stored>,
    /// Apart from the rest, because bursts look it up for every entry of the log.
    instructions: Vec<u16>,
    code: Vec<u8>,
}

impl Paths {
    /// Ids count up from zero.
    pub fn define(&mut self, path: Path) -> PathId {
        self.define_at(path, now)
    }

    /// Defines one of the paths of `other`.
    pub fn adopt(&mut self, other: &Self, id: PathId) -> PathId {
        self.define_at(other.get(id), || other.stored[id.0 as usize].defined)
    }

    fn define_at(&mut self, path: Path, time: impl FnOnce() -> u64) -> PathId {
        *self.ids.entry(key(path.pid, path.address, path.code)).or_insert_with(|| {
            let code = self.code.len()..self.code.len() + path.code.len();
            self.code.extend_from_slice(path.code);
            self.instructions.push(path.instructions);
            self.stored.push(Stored { pid: path.pid, address: path.address, code, defined: time() });
            PathId(self.stored.len() as u32 - 1)
        })
    }

    pub fn len(&self) -> usize {
        self.stored.len()
    }

    pub fn get(&self, id: PathId) -> Path<'_> {
        let Stored { pid, address, ref code, .. } = self.stored[id.0 as usize];
        Path { pid, address, code: &self.code[code.clone()], instructions: self.instructions[id.0 as usize] }
    }

    /// Zero for an id that was never defined.
    pub fn instructions(&self, id: PathId) -> u64 {
        self.instructions.get(id.0 as usize).map_or(0, |&count| count.into())
    }

    pub fn total_instructions(&self, ids: &[PathId]) -> u64 {
        ids.iter().map(|&id| self.instructions(id)).sum()
    }
}

/// The blocks of a trace.
#[derive(Default)]
pub struct Blocks {
    pub table: Table<BlockId, Block>,
    ids: FxHashMap<Key, BlockId>,
    /// The first block that was seen with each file, offset and hash of its code.
    in_files: FxHashMap<((u64, u64), u64, u64), BlockId>,
}

/// Splits paths into blocks as they are asked for.
pub struct Splitter<'a> {
    pub paths: &'a Paths,
    segments: &'a [Segment],
    /// For each path, where its blocks are in `lists`. Empty until it is split.
    spans: Vec<Range<u32>>,
    lists: Vec<BlockId>,
}

impl<'a> Splitter<'a> {
    /// Code in `segments` gets the blocks that the same code had in an earlier process, if any.
    pub fn new(paths: &'a Paths, segments: &'a [Segment]) -> Self {
        Self { paths, segments, spans: vec![0..0; paths.len()], lists: Vec::new() }
    }

    /// None for an id that was never defined.
    #[inline]
    pub fn of(&mut self, path: PathId, blocks: &mut Blocks) -> &[BlockId] {
        let span = match self.spans.get(path.0 as usize) {
            None => 0..0,
            Some(span) if span.is_empty() => self.split(path, blocks),
            Some(span) => span.clone(),
        };
        &self.lists[span.start as usize..span.end as usize]
    }

    fn split(&mut self, id: PathId, Blocks { table, ids, in_files }: &mut Blocks) -> Range<u32> {
        let (path, first_seen) = (self.paths.get(id), self.paths.stored[id.0 as usize].defined);
        let after = self.segments.partition_point(|segment| segment.addresses.end <= path.address);
        let segment = self.segments.get(after).filter(|segment| segment.addresses.contains(&path.address));
        let start = self.lists.len() as u32;
        for jitscope_tracer::Block { address, code, instructions, terminator, branch_bytes } in path.blocks() {
            let key @ (pid, _, hash) = key(path.pid, address, code);
            let new = || Block { pid, address, code: code.into(), instructions, terminator, branch_bytes, first_seen };
            let mut own = || *ids.entry(key).or_insert_with(|| table.push(new()));
            let block = match segment {
                Some(Segment { addresses, file, offset }) => {
                    *in_files.entry((*file, offset + (address - addresses.start), hash)).or_insert_with(own)
                }
                None => own(),
            };
            if table[block].pid == pid {
                table[block].first_seen = table[block].first_seen.min(first_seen);
            }
            self.lists.push(block);
        }
        self.spans[id.0 as usize] = start..self.lists.len() as u32;
        start..self.lists.len() as u32
    }
}
