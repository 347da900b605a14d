//! Which of the target's memory is executable, and which of that can change behind our back.
//!
//! Code is *fixed* only if it is a loaded ELF segment and we hear of every call that remaps it. All other code is
//! checked each time it runs.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use procfs::FromBufRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMap, MemoryMaps};
use rustc_hash::FxHashMap;

use super::proc::read_text;
use crate::Segment;
use crate::ptrace::Tid;
use crate::syscalls::Remap;
use crate::translate::{Fetched, Untranslatable};

/// How many announced calls may not have been made yet.
const IN_FLIGHT: usize = 64;

pub fn read(tid: Tid) -> io::Result<Vec<MemoryMap>> {
    let text = read_text(&format!("/proc/{}/maps", tid.0))?;
    Ok(MemoryMaps::from_buf_read(text.as_bytes()).map_err(io::Error::other)?.0)
}

/// When a mapped file was last changed, in nanoseconds.
fn changed(tid: Tid, map: &MemoryMap) -> Option<u64> {
    let MMapPath::Path(path) = &map.pathname else { return None };
    let file =
        std::fs::metadata(Path::new(&format!("/proc/{}/root", tid.0)).join(path.strip_prefix("/").ok()?)).ok()?;
    Some((file.ctime() as u64).wrapping_mul(1_000_000_000).wrapping_add(file.ctime_nsec() as u64))
}

pub fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Fixed,
    Mutable,
}

/// What we know of one address space. It may lack executable memory, and is read again when it seems to.
pub struct CodeMap {
    /// Whether every thread tells us before it changes a mapping.
    watched: bool,
    /// The end and kind of each executable range, by its start.
    regions: BTreeMap<u64, (u64, Kind)>,
    /// Fixed regions that have been translated.
    relied_on: Vec<Range<u64>>,
    /// The latest changes. We hear of a call before it is made, so `/proc` may not show it yet.
    announced: VecDeque<Range<u64>>,
    /// As they were when last read, in order of address.
    segments: Vec<Segment>,
}

impl CodeMap {
    pub fn new(watched: bool) -> Self {
        Self {
            watched,
            regions: BTreeMap::new(),
            relied_on: Vec::new(),
            announced: VecDeque::new(),
            segments: Vec::new(),
        }
    }

    pub fn refresh(&mut self, tid: Tid) -> io::Result<()> {
        let maps = read(tid)?;
        // A loader maps each file several times, and privately. A JIT that keeps its code in a file does otherwise.
        let mut files: FxHashMap<u64, (u32, bool)> = FxHashMap::default();
        for map in &maps {
            let (count, shared) = files.entry(map.inode).or_default();
            (*count, *shared) = (*count + 1, *shared || map.perms.contains(MMPermissions::SHARED));
        }
        let loaded = |map: &MemoryMap| {
            map.pathname == MMapPath::Vdso || map.inode != 0 && matches!(files[&map.inode], (3.., false))
        };
        let kind = |map: &MemoryMap| {
            let changing = self.announced.iter().any(|range| overlap(range, &(map.address.0..map.address.1)));
            if self.watched && loaded(map) && !changing && !map.perms.contains(MMPermissions::WRITE) {
                Kind::Fixed
            } else {
                Kind::Mutable
            }
        };
        let executable = maps.iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE));
        let from_files = executable.clone().filter(|map| loaded(map));
        let segment = |map: &MemoryMap| Segment {
            addresses: map.address.0..map.address.1,
            file: [libc::makedev(map.dev.0 as u32, map.dev.1 as u32), map.inode, changed(tid, map).unwrap_or(0)],
            offset: map.offset,
        };
        self.segments = from_files.map(segment).collect();
        self.regions = executable.map(|map| (map.address.0, (map.address.1, kind(map)))).collect();
        Ok(())
    }

    fn region(&self, address: u64) -> Option<(Range<u64>, Kind)> {
        let (&start, &(end, kind)) = self.regions.range(..=address).next_back()?;
        (address < end).then_some((start..end, kind))
    }

    pub fn segment(&self, address: u64) -> Option<&Segment> {
        let after = self.segments.partition_point(|segment| segment.addresses.end <= address);
        self.segments.get(after).filter(|segment| segment.addresses.contains(&address))
    }

    pub fn is_executable(&self, address: u64) -> bool {
        self.region(address).is_some()
    }

    /// Reads code, in the manner of [`crate::translate::Program::fetch`].
    pub fn fetch(&mut self, tid: Tid, address: u64, buffer: &mut [u8]) -> Result<Fetched, Untranslatable> {
        // The first instruction may reach into a mapping that is newer than what we know.
        if !self.is_executable(address) || !self.is_executable(address.saturating_add(14)) {
            self.refresh(tid).map_err(|_| Untranslatable::Unreadable)?;
        }
        let (first, kind) = self.region(address).ok_or(Untranslatable::Instruction)?;
        let mut bytes = buffer.len().min((first.end - address) as usize);
        let mut mutable = kind != Kind::Fixed;
        if bytes < buffer.len() && self.is_executable(first.end) {
            (bytes, mutable) = (buffer.len(), true);
        }
        if !mutable && !self.relied_on.contains(&first) {
            self.relied_on.push(first);
        }
        match tid.read(address, &mut buffer[..bytes]) {
            0 => Err(Untranslatable::Unreadable),
            bytes => Ok(Fetched { bytes, mutable }),
        }
    }

    /// Checks all code from now on. Returns whether there are unchecked translations.
    pub fn distrust(&mut self) -> bool {
        self.watched = false;
        self.regions.clear();
        !std::mem::take(&mut self.relied_on).is_empty()
    }

    /// Notes a call that is about to be made. Returns whether it makes unchecked translations unsafe.
    pub fn announce(&mut self, Remap { range, executable, replaces }: &Remap) -> bool {
        while let Some((&start, &(end, kind))) = self.regions.range(..range.end).next_back()
            && end > range.start
        {
            self.regions.remove(&start);
            self.regions.extend((start < range.start).then_some((start, (range.start, kind))));
            self.regions.extend((range.end < end).then_some((range.end, (end, kind))));
        }
        self.segments.retain(|segment| !replaces || !overlap(&segment.addresses, range));
        if !replaces && !range.is_empty() {
            self.regions.extend(executable.then_some((range.start, (range.end, Kind::Mutable))));
            self.announced.truncate(IN_FLIGHT - 1);
            self.announced.push_front(range.clone());
        }
        let unsafe_now = self.relied_on.iter().any(|fixed| overlap(fixed, range));
        if unsafe_now {
            self.relied_on.clear();
        }
        unsafe_now
    }
}
