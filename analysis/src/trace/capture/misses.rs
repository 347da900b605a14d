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

/// What a thread's cache holds while another thread runs: the item in each way, and when it was last used.
type Contents = Vec<(u32, u64)>;

/// A cache of densely numbered items, which can be switched from one thread's contents to another's.
struct Lru {
    sets: usize,
    ways: usize,
    /// When each item was last used, or zero if it is not in the cache.
    last_used: Vec<u64>,
    /// The item in each way of each set. Item 0 is never used, and stands for none.
    items: Vec<u32>,
}

/// An [`Lru`] whose parts the compiler can keep in registers.
struct Borrowed<'a> {
    sets: usize,
    ways: usize,
    last_used: &'a mut [u64],
    items: &'a mut [u32],
}

impl Lru {
    fn new(geometry: Geometry, reserved_items: usize) -> Self {
        let (sets, ways) = geometry.shape();
        assert!(ways as u64 <= TICK);
        Self { sets, ways, last_used: vec![0; reserved_items], items: vec![0; sets * ways] }
    }

    fn borrow(&mut self) -> Borrowed<'_> {
        Borrowed { sets: self.sets, ways: self.ways, last_used: &mut self.last_used, items: &mut self.items }
    }

    fn switch(&mut self, contents: &mut Contents) {
        let outgoing = self.items.iter().map(|&item| (item, std::mem::take(&mut self.last_used[item as usize])));
        let mut incoming = std::mem::replace(contents, outgoing.collect());
        incoming.resize(self.items.len(), (0, 0));
        for (way, (item, used)) in self.items.iter_mut().zip(incoming) {
            (*way, self.last_used[item as usize]) = (item, used);
        }
    }
}

impl Borrowed<'_> {
    /// Uses `item`, and says whether it missed. `number` gives its line or page number, which chooses its set.
    #[inline(always)]
    fn misses(&mut self, item: usize, time: u64, number: impl FnOnce() -> u64) -> bool {
        if std::mem::replace(&mut self.last_used[item], time) != 0 {
            return false;
        }
        let set = &mut self.items[(number() as usize & (self.sets - 1)) * self.ways..][..self.ways];
        let rank = |way: usize, item: u32| self.last_used[item as usize] + way as u64;
        // A tree of conditional moves: branches here would be mispredicted, and a chain would be slow.
        let older = |a: u64, b: u64| select_unpredictable(a < b, a, b);
        let (groups, rest) = set.as_chunks::<8>();
        let mut oldest = u64::MAX;
        for (first, group) in (0..).step_by(8).zip(groups) {
            let pair = |way: usize| older(rank(first + way, group[way]), rank(first + way + 1, group[way + 1]));
            oldest = older(oldest, older(older(pair(0), pair(2)), older(pair(4), pair(6))));
        }
        oldest = (groups.len() * 8..).zip(rest).map(|(way, &item)| rank(way, item)).fold(oldest, older);
        let evicted = std::mem::replace(&mut set[(oldest % TICK) as usize], item as u32);
        self.last_used[evicted as usize] = 0;
        true
    }
}

/// What each run of a path needs. Four fit in a cache line.
struct Hot {
    runs: u64,
    /// The dense number of its first line. Those of a page are consecutive.
    line: u32,
    instructions: u16,
    /// How many more lines it has in that page.
    more: u8,
    /// Whether it has more than two lines, or its last instruction reaches into the next page.
    long: bool,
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
    /// For each path, the dense number of the page that it reaches into, or zero.
    next_pages: Vec<u32>,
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
            next_pages: Vec::new(),
            pages: vec![u64::MAX],
            dense_pages: FxHashMap::default(),
            l1i: Lru::new(l1i, LINES_PER_PAGE),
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
        let in_page = first % (PAGE / LINE);
        let lines = (last - first + 1).min((PAGE / LINE) - in_page);
        let line = self.dense_page(path.address / PAGE) * LINES_PER_PAGE as u32 + in_page as u32;
        let overhangs = first + lines <= last;
        let next_page = overhangs.then(|| self.dense_page(path.address / PAGE + 1));
        self.hot.push(Hot {
            runs: 0,
            line,
            instructions: path.instructions,
            more: lines as u8 - 1,
            long: lines > 2 || overhangs,
        });
        self.next_pages.push(next_page.unwrap_or(0));
        self.misses.push(PathMisses::default());
    }

    fn dense_page(&mut self, page: u64) -> u32 {
        *self.dense_pages.entry(page).or_insert_with(|| {
            self.pages.push(page);
            self.itlb.last_used.push(0);
            self.l1i.last_used.extend([0; LINES_PER_PAGE]);
            self.pages.len() as u32 - 1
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
        let (mut l1i, mut itlb, mut time, mut total) = (self.l1i.borrow(), self.itlb.borrow(), self.time, 0);
        let (hot, misses, pages) = (self.hot.as_mut_slice(), self.misses.as_mut_slice(), self.pages.as_slice());
        // Macros, because the compiler does not inline closures that are this large and called this often.
        macro_rules! use_page {
            ($path:expr, $index:expr, $page:expr) => {
                time += TICK;
                if itlb.misses($page, time, || pages[$page]) {
                    misses[$path].itlb[$index] += 1;
                }
            };
        }
        macro_rules! use_line {
            ($path:expr, $index:expr, $line:expr) => {
                time += TICK;
                if l1i.misses($line, time, || {
                    pages[$line / LINES_PER_PAGE] * (PAGE / LINE) + ($line % LINES_PER_PAGE) as u64
                }) {
                    misses[$path].l1i[$index] += 1;
                }
            };
        }
        for path in paths.iter().map(|path| path.0 as usize) {
            let Some(hot) = hot.get_mut(path) else { continue };
            hot.runs += 1;
            total += u64::from(hot.instructions);
            let (line, more) = (hot.line as usize, usize::from(hot.more));
            use_page!(path, 0, line / LINES_PER_PAGE);
            use_line!(path, 0, line);
            if !hot.long {
                // Using a path's only line twice is cheaper than a branch on its length.
                use_line!(path, more, line + more);
                continue;
            }
            for index in 1..more + 1 {
                use_line!(path, index, line + index);
            }
            if let page @ 1.. = self.next_pages[path] as usize {
                use_page!(path, 1, page);
                use_line!(path, more + 1, page * LINES_PER_PAGE);
            }
        }
        self.time = time;
        total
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
