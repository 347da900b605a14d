//! Exact counts of L1i and iTLB misses, at a few nanoseconds for each path.
//!
//! The replacement policy is least recently used, as in [`crate::model::Cache`], which the tests hold this against.
//! That one searches a set on every access. Here, lines and pages are numbered densely when a path is defined, so a
//! hit is one look-up and one store, and only a miss searches.

use jitscope_tracer::{Path, PathId};
use rustc_hash::FxHashMap;

use crate::model::Geometry;

pub const LINE: u64 = 64;
pub const PAGE: u64 = 4096;
const LINES_PER_PAGE: u32 = (PAGE / LINE) as u32;
const MAX_LINES: usize = Path::MAX_BYTES / LINE as usize + 1;

/// What one thread's cache holds.
#[derive(Clone)]
struct Contents {
    /// The item in each slot, set by set. Slot 0 is not used, and item 0 stands for none.
    items: Vec<u32>,
    last_used: Vec<u64>,
}

/// A cache of densely numbered items, which can be switched from one thread's contents to another's.
struct Lru {
    sets: usize,
    ways: usize,
    /// The slot of each item, or 0.
    slots: Vec<u32>,
    contents: Contents,
}

impl Lru {
    fn new(geometry: Geometry, reserved_items: usize) -> Self {
        let (sets, ways) = geometry.shape();
        Self { sets, ways, slots: vec![0; reserved_items], contents: Self::empty(sets * ways) }
    }

    fn empty(slots: usize) -> Contents {
        Contents { items: vec![0; slots + 1], last_used: vec![0; slots + 1] }
    }

    #[inline(always)]
    fn hit(&mut self, item: u32, time: u64) -> bool {
        let slot = self.slots[item as usize];
        self.contents.last_used[slot as usize] = time;
        slot != 0
    }

    /// `number` is the item's line or page number, which chooses its set.
    #[inline]
    fn fill(&mut self, item: u32, number: u64, time: u64) {
        let first = 1 + (number as usize & (self.sets - 1)) * self.ways;
        // The way goes in the low bits, so that finding the oldest takes no branches.
        let ranks =
            self.contents.last_used[first..first + self.ways].iter().zip(0..).map(|(used, way)| used << 9 | way);
        let slot = first + (ranks.min().unwrap_or(0) & 511) as usize;
        let evicted = std::mem::replace(&mut self.contents.items[slot], item);
        self.slots[evicted as usize] = 0;
        self.slots[item as usize] = slot as u32;
        self.contents.last_used[slot] = time;
    }

    fn switch(&mut self, contents: Option<Contents>) -> Contents {
        let contents = contents.unwrap_or_else(|| Self::empty(self.sets * self.ways));
        self.contents.items.iter().for_each(|&item| self.slots[item as usize] = 0);
        contents.items.iter().zip(0..).for_each(|(&item, slot)| self.slots[item as usize] = slot);
        std::mem::replace(&mut self.contents, contents)
    }
}

/// What each run of a path needs. Four fit in a cache line.
struct Hot {
    runs: u64,
    /// The dense number of its first line. Those of a page are consecutive.
    line: u32,
    instructions: u16,
    /// How many lines it has in its first page.
    lines: u8,
    /// Whether its last instruction reaches into another page.
    overhangs: bool,
}

/// The misses of one path, by line and by page from its start.
#[derive(Clone, Copy, Debug, Default)]
pub struct PathMisses {
    pub l1i: [u64; MAX_LINES],
    pub itlb: [u64; 2],
}

pub struct Counter {
    hot: Vec<Hot>,
    misses: Vec<PathMisses>,
    /// Page numbers, by their dense numbers, and the reverse.
    pages: Vec<u64>,
    dense_pages: FxHashMap<u64, u32>,
    l1i: Lru,
    itlb: Lru,
    time: u64,
    /// The thread whose contents the caches have, and those of the others.
    current: u32,
    parked: FxHashMap<u32, [Contents; 2]>,
}

impl Counter {
    pub fn new(l1i: Geometry, itlb: Geometry) -> Self {
        Self {
            hot: Vec::new(),
            misses: Vec::new(),
            pages: vec![u64::MAX],
            dense_pages: FxHashMap::default(),
            l1i: Lru::new(l1i, LINES_PER_PAGE as usize),
            itlb: Lru::new(itlb, 1),
            time: 0,
            current: 0,
            parked: FxHashMap::default(),
        }
    }

    /// Ids must be given in order. Those already known are ignored.
    pub fn define(&mut self, id: PathId, path: Path) {
        if id.0 as usize != self.hot.len() {
            return;
        }
        let (first, last) = (path.address / LINE, (path.address + path.code.len() as u64 - 1) / LINE);
        let in_page = first % u64::from(LINES_PER_PAGE);
        let lines = (last - first + 1).min(u64::from(LINES_PER_PAGE) - in_page);
        let line = self.dense_page(path.address / PAGE) * LINES_PER_PAGE + in_page as u32;
        let (instructions, overhangs) = (path.instructions, first + lines <= last);
        self.hot.push(Hot { runs: 0, line, instructions, lines: lines as u8, overhangs });
        self.misses.push(PathMisses::default());
    }

    fn dense_page(&mut self, page: u64) -> u32 {
        *self.dense_pages.entry(page).or_insert_with(|| {
            self.pages.push(page);
            self.itlb.slots.push(0);
            self.l1i.slots.extend([0; LINES_PER_PAGE as usize]);
            self.pages.len() as u32 - 1
        })
    }

    /// Runs `paths` through the caches of thread `tid`, and returns how many instructions they have.
    pub fn run(&mut self, tid: u32, paths: &[PathId]) -> u64 {
        if tid != self.current {
            let [l1i, itlb] = self.parked.remove(&tid).map_or([None, None], |contents| contents.map(Some));
            let previous = [self.l1i.switch(l1i), self.itlb.switch(itlb)];
            self.parked.insert(std::mem::replace(&mut self.current, tid), previous);
        }
        let (mut total, mut time) = (0, self.time);
        for &PathId(path) in paths {
            let Some(hot) = self.hot.get_mut(path as usize) else { continue };
            hot.runs += 1;
            let Hot { line, instructions, lines, overhangs, .. } = *hot;
            total += u64::from(instructions);
            time += 8;
            if !self.itlb.hit(line / LINES_PER_PAGE, time) {
                self.miss_page(path, 0, line / LINES_PER_PAGE, time);
            }
            for index in 0..u32::from(lines) {
                if !self.l1i.hit(line + index, time + u64::from(index)) {
                    self.miss_line(path, index, line + index, time + u64::from(index));
                }
            }
            if overhangs {
                self.overhang(path, line, lines.into(), time + 7);
            }
        }
        self.time = time;
        total
    }

    #[inline]
    fn miss_line(&mut self, path: u32, index: u32, line: u32, time: u64) {
        let page = self.pages[(line / LINES_PER_PAGE) as usize];
        self.l1i.fill(line, page * u64::from(LINES_PER_PAGE) + u64::from(line % LINES_PER_PAGE), time);
        self.misses[path as usize].l1i[index as usize] += 1;
    }

    #[cold]
    fn miss_page(&mut self, path: u32, index: usize, page: u32, time: u64) {
        self.itlb.fill(page, self.pages[page as usize], time);
        self.misses[path as usize].itlb[index] += 1;
    }

    #[cold]
    fn overhang(&mut self, path: u32, first_line: u32, lines: u32, time: u64) {
        let page = self.dense_page(self.pages[(first_line / LINES_PER_PAGE) as usize] + 1);
        if !self.itlb.hit(page, time) {
            self.miss_page(path, 1, page, time);
        }
        if !self.l1i.hit(page * LINES_PER_PAGE, time) {
            self.miss_line(path, lines, page * LINES_PER_PAGE, time);
        }
    }

    /// Drops the caches of a thread that has ended.
    pub fn forget(&mut self, tid: u32) {
        self.run(0, &[]);
        self.parked.remove(&tid);
    }

    /// Each path that ran, with its runs and misses.
    pub fn totals(&self) -> impl Iterator<Item = (PathId, u64, &PathMisses)> {
        let all = (0..).map(PathId).zip(&self.hot).zip(&self.misses);
        all.filter(|((_, hot), _)| hot.runs > 0).map(|((id, hot), misses)| (id, hot.runs, misses))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cache;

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
