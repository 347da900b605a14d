//! Makes one copy of the code that several processes map from one file.
//!
//! A build runs its compiler thousands of times, each at other addresses. So each segment gets a *home*: the one
//! mapping of it at whose addresses, and under whose process, its blocks are stored.

use jitscope_tracer::{Path, Segment};
use rustc_hash::FxHashMap;

use super::now;

/// A place in some segment, whichever process maps it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    segment: u32,
    offset: u32,
}

/// Where one process has a segment.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Mapping {
    pid: u32,
    start: u64,
}

/// What a mapping has been seen to do.
#[derive(Clone, Copy)]
struct Use {
    paths: u32,
    since: u64,
}

enum Home {
    Candidates(FxHashMap<Mapping, Use>),
    Chosen(Mapping, Use),
}

#[derive(Default)]
pub struct Homes {
    /// By the file, the offset in it and the length.
    segments: FxHashMap<([u64; 3], u64, u64), u32>,
    homes: Vec<Home>,
}

impl Homes {
    /// Notes a new path in `segment`.
    pub fn place(&mut self, path: Path, Segment { addresses, file, offset }: &Segment) -> Option<Place> {
        let segment = *self.segments.entry((*file, *offset, addresses.end - addresses.start)).or_insert_with(|| {
            self.homes.push(Home::Candidates(FxHashMap::default()));
            self.homes.len() as u32 - 1
        });
        if let Home::Candidates(mappings) = &mut self.homes[segment as usize] {
            let mapping = Mapping { pid: path.pid, start: addresses.start };
            mappings.entry(mapping).or_insert_with(|| Use { paths: 0, since: now() }).paths += 1;
        }
        Some(Place { segment, offset: (path.address - addresses.start).try_into().ok()? })
    }

    /// The path at `place` as its home has it, and a time at which that was mapped.
    ///
    /// The home is chosen when it is first needed. It is the mapping that has run most paths, so a program keeps its
    /// own C library, and not that of the shell that started it.
    pub fn at_home<'a>(&mut self, path: Path<'a>, place: Place) -> (Path<'a>, u64) {
        let home = &mut self.homes[place.segment as usize];
        let (mapping, used) = match home {
            Home::Chosen(mapping, used) => (*mapping, *used),
            Home::Candidates(mappings) => {
                let busiest = mappings.iter().max_by_key(|(_, used)| (used.paths, used.since));
                busiest.map(|(&mapping, &used)| (mapping, used)).expect("a place comes from a mapping")
            }
        };
        *home = Home::Chosen(mapping, used);
        (Path { pid: mapping.pid, address: mapping.start + u64::from(place.offset), ..path }, used.since)
    }
}
