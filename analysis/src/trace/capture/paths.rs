//! The paths that the tracer has announced, and the blocks that they become in a stored trace.
//!
//! A thread waits while a path is defined, so splitting paths into blocks is left until the end, and is done only
//! for those that the trace needs.

use std::hash::BuildHasher;
use std::ops::Range;

use jitscope_tracer::{Path, PathId};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::homes::{Homes, Place};
use super::now;
use crate::recording::{Id, Table};
use crate::trace::{Block, BlockId};

/// Identifies code. Two versions at one address are taken for the same if their 64-bit hashes are.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    InProcess { pid: u32, address: u64, hash: u64 },
    InFile { place: Place, hash: u64 },
}

fn key(pid: u32, address: u64, code: &[u8]) -> Key {
    Key::InProcess { pid, address, hash: FxBuildHasher.hash_one(code) }
}

impl Id for PathId {
    fn new(index: usize) -> Self {
        Self(index as u32)
    }

    fn index(self) -> usize {
        self.0 as usize
    }
}

struct Stored {
    pid: u32,
    address: u64,
    code: Range<usize>,
    defined: u64,
    place: Option<Place>,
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
    /// Ids count up from zero. For a new path, `place` says where it is in a file, if it is.
    pub fn define(&mut self, path: Path, place: impl FnOnce() -> Option<Place>) -> PathId {
        self.define_as(key(path.pid, path.address, path.code), path, || (now(), place()))
    }

    /// Defines one of the paths of `other`. Those that are the same code of one file get one id.
    pub fn adopt(&mut self, other: &Self, id: PathId) -> PathId {
        let (path, &Stored { defined, place, .. }) = (other.get(id), &other.stored[id.index()]);
        let key = match place {
            Some(place) => Key::InFile { place, hash: FxBuildHasher.hash_one(path.code) },
            None => key(path.pid, path.address, path.code),
        };
        self.define_as(key, path, || (defined, place))
    }

    fn define_as(&mut self, key: Key, path: Path, origin: impl FnOnce() -> (u64, Option<Place>)) -> PathId {
        *self.ids.entry(key).or_insert_with(|| {
            let (code, (defined, place)) = (self.code.len()..self.code.len() + path.code.len(), origin());
            self.code.extend_from_slice(path.code);
            self.instructions.push(path.instructions);
            self.stored.push(Stored { pid: path.pid, address: path.address, code, defined, place });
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
    pub homes: Homes,
}

/// Splits paths into blocks as they are asked for.
pub struct Splitter<'a> {
    pub paths: &'a Paths,
    /// For each path, where its blocks are in `lists`. Empty until it is split.
    spans: Vec<Range<u32>>,
    lists: Vec<BlockId>,
}

impl<'a> Splitter<'a> {
    pub fn new(paths: &'a Paths) -> Self {
        Self { paths, spans: vec![0..0; paths.len()], lists: Vec::new() }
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

    fn split(&mut self, id: PathId, Blocks { table, ids, homes }: &mut Blocks) -> Range<u32> {
        let (own, stored) = (self.paths.get(id), &self.paths.stored[id.index()]);
        let moved = stored.place.map(|place| homes.at_home(own, place));
        let moved = moved.filter(|(path, _)| (path.pid, path.address) != (own.pid, own.address));
        let (path @ Path { pid, .. }, first_seen) = moved.unwrap_or((own, stored.defined));
        let start = self.lists.len() as u32;
        for jitscope_tracer::Block { address, code, instructions, terminator, branch_bytes } in path.blocks() {
            let new = || Block { pid, address, code: code.into(), instructions, terminator, branch_bytes, first_seen };
            let block = *ids.entry(key(pid, address, code)).or_insert_with(|| table.push(new()));
            table[block].first_seen = table[block].first_seen.min(first_seen);
            self.lists.push(block);
        }
        self.spans[id.0 as usize] = start..self.lists.len() as u32;
        start..self.lists.len() as u32
    }
}
