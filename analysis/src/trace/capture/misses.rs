//! Exact counts of L1i and iTLB misses, at a few nanoseconds for each path.
//!
//! The replacement policy is least recently used, as in [`crate::model::Cache`], which the tests hold this against.
//! That one searches a set on every access. Here, lines and pages are numbered densely when a path is defined, so a
//! hit is one look-up and one store, and only a miss searches.

use std::hint::select_unpredictable;

use jitscope_tracer::{Path, PathId};
use rustc_hash::FxHashMap;

use crate::model::Geometry;

pub const LINE: u64 = 64;
pub const PAGE: u64 = 4096;
const LINES_PER_PAGE: usize = (PAGE / LINE) as usize;
const MAX_LINES: usize = Path::MAX_BYTES / LINE as usize + 1;

/// Times are multiples of this, which leaves their low bits for the number of a way.
const TICK: u64 = 512;
/// How many misses to note before adding them up. Added together, their own cache misses overlap.
const MAX_NOTED: usize = 1024;

/// What a thread's cache holds while another thread runs: the item in each way, and when it was last used.
type Contents = Vec<(u32, u64)>;

/// The sets of a cache, and the misses of each path in it. Only a miss needs these.
struct Sets<const PARTS: usize> {
    sets: usize,
    ways: usize,
    /// The item in each way of each set. Item 0 is never used, and stands for none.
    items: Vec<u32>,
    /// The set of each item, unless its low bits give that. They do while the sets span no more than a page.
    homes: Option<Vec<u16>>,
    misses: Vec<[u64; PARTS]>,
    /// The path and part of each miss that is not in `misses` yet.
    noted: Vec<(u32, u32)>,
}

impl<const PARTS: usize> Sets<PARTS> {
    #[inline(always)]
    fn touch(&mut self, last_used: &mut [u64], item: usize, time: u64, path: usize, part: usize) {
        if std::mem::replace(&mut last_used[item], time) == 0 {
            self.miss(last_used, item, path, part);
        }
    }

    /// Brings in `item`, for a part of a path. Out of line, so that the loop over hits keeps its registers.
    #[cold]
    #[inline(never)]
    fn miss(&mut self, last_used: &mut [u64], item: usize, path: usize, part: usize) {
        self.noted.push((path as u32, part as u32));
        let home = self.homes.as_ref().map_or(item & (self.sets - 1), |homes| homes[item].into());
        let set = &mut self.items[home * self.ways..][..self.ways];
        let rank = |way: usize, item: u32| last_used[item as usize] + way as u64;
        // A tree of conditional moves: branches here would be mispredicted, and a chain would be slow.
        let older = |a: u64, b: u64| select_unpredictable(a < b, a, b);
        let (groups, rest) = set.as_chunks::<4>();
        let mut oldest = u64::MAX;
        for (first, group) in (0..).step_by(4).zip(groups) {
            let pair = |way: usize| older(rank(first + way, group[way]), rank(first + way + 1, group[way + 1]));
            oldest = older(oldest, older(pair(0), pair(2)));
        }
        oldest = (groups.len() * 4..).zip(rest).map(|(way, &item)| rank(way, item)).fold(oldest, older);
        last_used[std::mem::replace(&mut set[(oldest % TICK) as usize], item as u32) as usize] = 0;
    }

    fn add_up(&mut self) {
        self.noted.drain(..).for_each(|(path, part)| self.misses[path as usize][part as usize] += 1);
    }
}

/// A cache of densely numbered items, which can be switched from one thread's contents to another's.
struct Lru<const PARTS: usize> {
    /// When each item was last used, or zero if it is not in the cache.
    last_used: Vec<u64>,
    sets: Sets<PARTS>,
}

impl<const PARTS: usize> Lru<PARTS> {
    fn new(geometry: Geometry, items_per_page: usize) -> Self {
        let (sets, ways) = geometry.shape();
        assert!(ways as u64 <= TICK && sets <= 1 << 16);
        let homes = (sets > items_per_page).then(Vec::new);
        let sets = Sets { sets, ways, items: vec![0; sets * ways], homes, misses: Vec::new(), noted: Vec::new() };
        Self { last_used: Vec::new(), sets }
    }

    /// Adds an item for the line or page with this number.
    fn add(&mut self, number: u64) {
        self.last_used.push(0);
        let home = (number as usize & (self.sets.sets - 1)) as u16;
        self.sets.homes.iter_mut().for_each(|homes| homes.push(home));
    }

    fn switch(&mut self, contents: &mut Contents) {
        let items = &mut self.sets.items;
        let outgoing = items.iter().map(|&item| (item, std::mem::take(&mut self.last_used[item as usize])));
        let mut incoming = std::mem::replace(contents, outgoing.collect());
        incoming.resize(items.len(), (0, 0));
        for (way, (item, used)) in items.iter_mut().zip(incoming) {
            (*way, self.last_used[item as usize]) = (item, used);
        }
    }
}

/// What each run of a path needs. Eight fit in a cache line, since waiting for these is much of the work.
struct Hot {
    /// The dense number of its first line. Those of a page are consecutive.
    line: u32,
    /// It carries into [`Cold::runs`].
    runs: u16,
    /// One less than its instructions.
    last_instruction: u8,
    /// How many more lines it has in that page, plus [`Self::OVERHANGS`].
    more: u8,
}

impl Hot {
    /// Its last instruction reaches into the next page.
    const OVERHANGS: u8 = 0x80;
}

/// What few runs of a path need.
struct Cold {
    runs: u64,
    /// The dense number of the page that it reaches into, or zero.
    next_page: u32,
}

/// The misses of one path, by line and by page from its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct PathMisses {
    pub l1i: [u64; MAX_LINES],
    pub itlb: [u64; 2],
}

pub struct Counter {
    hot: Vec<Hot>,
    cold: Vec<Cold>,
    dense_pages: FxHashMap<u64, u32>,
    l1i: Lru<MAX_LINES>,
    itlb: Lru<2>,
    time: u64,
    /// The thread whose contents the caches have, and those of the others.
    current: u32,
    parked: FxHashMap<u32, [Contents; 2]>,
}

impl Counter {
    pub fn new(l1i: Geometry, itlb: Geometry) -> Self {
        let mut counter = Self {
            hot: Vec::new(),
            cold: Vec::new(),
            dense_pages: FxHashMap::default(),
            l1i: Lru::new(l1i, LINES_PER_PAGE),
            itlb: Lru::new(itlb, 1),
            time: 0,
            current: 0,
            parked: FxHashMap::default(),
        };
        // No code is in this page, so its items can stand for none.
        counter.dense_page(u64::MAX / LINE);
        counter
    }

    /// Ids must be given in order. Those already known are ignored.
    pub fn define(&mut self, id: PathId, path: Path) {
        if id.0 as usize != self.hot.len() {
            return;
        }
        let (first, last) = (path.address / LINE, (path.address + path.code.len() as u64 - 1) / LINE);
        let in_page = first % (PAGE / LINE);
        let lines = (last - first + 1).min((PAGE / LINE) - in_page);
        let line = self.dense_page(path.address / PAGE) * LINES_PER_PAGE as u32 + in_page as u32;
        let overhangs = first + lines <= last;
        let next_page = overhangs.then(|| self.dense_page(path.address / PAGE + 1));
        let more = (lines as u8 - 1) | if overhangs { Hot::OVERHANGS } else { 0 };
        self.hot.push(Hot { line, runs: 0, last_instruction: (path.instructions - 1) as u8, more });
        self.cold.push(Cold { runs: 0, next_page: next_page.unwrap_or(0) });
        self.l1i.sets.misses.push([0; _]);
        self.itlb.sets.misses.push([0; _]);
    }

    fn dense_page(&mut self, page: u64) -> u32 {
        *self.dense_pages.entry(page).or_insert_with(|| {
            self.itlb.add(page);
            (0..PAGE / LINE).for_each(|line| self.l1i.add(page * (PAGE / LINE) + line));
            self.itlb.last_used.len() as u32 - 1
        })
    }

    /// Runs `paths` through the caches of thread `tid`, and returns how many instructions they have.
    pub fn run(&mut self, tid: u32, paths: &[PathId]) -> u64 {
        if tid != self.current {
            let mut contents = self.parked.remove(&tid).unwrap_or_default();
            self.l1i.switch(&mut contents[0]);
            self.itlb.switch(&mut contents[1]);
            self.parked.insert(std::mem::replace(&mut self.current, tid), contents);
        }
        let instructions = self.fetch(paths);
        if self.l1i.sets.noted.len() + self.itlb.sets.noted.len() > MAX_NOTED {
            self.add_up();
        }
        instructions
    }

    /// A function of its own, so that its loop has the registers to itself.
    #[inline(never)]
    fn fetch(&mut self, paths: &[PathId]) -> u64 {
        let (hot, mut time, mut instructions) = (self.hot.as_mut_slice(), self.time, 0);
        let (lines, pages) = (self.l1i.last_used.as_mut_slice(), self.itlb.last_used.as_mut_slice());
        for path in paths.iter().map(|path| path.0 as usize) {
            let Some(hot) = hot.get_mut(path) else { continue };
            hot.runs = hot.runs.wrapping_add(1);
            if hot.runs == 0 {
                std::hint::cold_path();
                self.cold[path].runs += 1 << u16::BITS;
            }
            instructions += u64::from(hot.last_instruction) + 1;
            let (line, more) = (hot.line as usize, usize::from(hot.more));
            time += TICK;
            self.itlb.sets.touch(pages, line / LINES_PER_PAGE, time, path, 0);
            self.l1i.sets.touch(lines, line, time, path, 0);
            if more <= 1 {
                // Using a path's only line twice is cheaper than a branch on its length.
                time += TICK;
                self.l1i.sets.touch(lines, line + more, time, path, more);
                continue;
            }
            let in_page = more & !usize::from(Hot::OVERHANGS);
            for part in 1..in_page + 1 {
                time += TICK;
                self.l1i.sets.touch(lines, line + part, time, path, part);
            }
            if in_page != more {
                let page = self.cold[path].next_page as usize;
                time += TICK;
                self.itlb.sets.touch(pages, page, time, path, 1);
                self.l1i.sets.touch(lines, page * LINES_PER_PAGE, time, path, in_page + 1);
            }
        }
        self.time = time;
        instructions
    }

    fn add_up(&mut self) {
        self.l1i.sets.add_up();
        self.itlb.sets.add_up();
    }

    /// Drops the caches of a thread that has ended.
    pub fn forget(&mut self, tid: u32) {
        self.run(0, &[]);
        self.parked.remove(&tid);
    }

    /// Each path that ran, with its runs and misses.
    pub fn totals(mut self) -> impl Iterator<Item = (PathId, u64, PathMisses)> {
        self.add_up();
        let runs = self.hot.into_iter().zip(self.cold).map(|(hot, cold)| cold.runs + u64::from(hot.runs));
        let misses = self.l1i.sets.misses.into_iter().zip(self.itlb.sets.misses);
        let all = (0..).map(PathId).zip(runs).zip(misses);
        all.filter(|((_, runs), _)| *runs > 0).map(|((id, runs), (l1i, itlb))| (id, runs, PathMisses { l1i, itlb }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cache;

    #[test]
    fn counts_more_runs_and_instructions_than_its_small_fields_hold() {
        let mut counter = Counter::new(Geometry::new(512, 8), Geometry::new(64, 64));
        counter.define(PathId(0), Path { pid: 1, address: PAGE, code: &[0x90; 256], instructions: 256 });
        assert_eq!(counter.run(1, &vec![PathId(0); 200_000]), 256 * 200_000);
        assert!(counter.totals().map(|(_, runs, misses)| (runs, misses.l1i)).eq([(200_000, [1, 1, 1, 1, 0])]));
    }

    #[test]
    fn agrees_with_a_plain_cache_for_each_thread() {
        let mut random = fastrand::Rng::with_seed(4);
        for (l1i, itlb) in [((512, 8), (64, 64)), ((1024, 4), (16, 4)), ((6, 3), (1, 1))] {
            let [l1i, itlb] = [l1i, itlb].map(|(entries, ways)| Geometry::new(entries, ways));
            let mut counter = Counter::new(l1i, itlb);
            let code = [0x90; Path::MAX_BYTES];
            let extent = |_| {
                let address = PAGE * random.u64(1..90) + random.u64(..PAGE);
                (address, random.u64(1..=code.len() as u64).min(PAGE - address % PAGE + 14))
            };
            let extents: Vec<(u64, u64)> = (0..900).map(extent).collect();
            for (id, &(address, bytes)) in (0..).map(PathId).zip(&extents) {
                counter.define(id, Path { pid: 1, address, code: &code[..bytes as usize], instructions: 1 });
            }

            let mut plain = [0, 1, 2].map(|_| [(Cache::new(l1i), LINE), (Cache::new(itlb), PAGE)]);
            let mut expected = vec![[0; 2]; extents.len()];
            for _ in 0..400 {
                let (thread, spread) = (random.usize(..3), random.u32(1..=900));
                let paths: Vec<PathId> = (0..100).map(|_| PathId(random.u32(..spread))).collect();
                assert_eq!(counter.run(thread as u32 + 1, &paths), 100);
                for &PathId(path) in &paths {
                    let (address, bytes) = extents[path as usize];
                    for ((cache, unit), misses) in plain[thread].iter_mut().zip(&mut expected[path as usize]) {
                        let keys = address / *unit..=(address + bytes - 1) / *unit;
                        *misses += keys.filter(|&key| !cache.access(key)).count() as u64;
                    }
                }
            }
            for (id, _, misses) in counter.totals() {
                assert_eq!([misses.l1i.iter().sum::<u64>(), misses.itlb.iter().sum()], expected[id.0 as usize]);
            }
        }
    }
}
