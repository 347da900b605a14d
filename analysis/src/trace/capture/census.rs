//! Finds a *beat*: an instruction that runs seldom and regularly, so that counting its runs counts all instructions.

use std::time::Duration;

use jitscope_tracer::{PathId, Thread};

use super::paths::Paths;

const MIN_RUNS: u32 = 8;
/// The greatest accepted chance that some path looks as regular as ours only by luck.
const SIGNIFICANCE: f64 = 0.01;
/// A beat that would give a larger error than this is no better than a guess.
const MAX_ERROR: f64 = 0.2;
/// Only for choosing among beats: about what a core runs in a nanosecond.
const TYPICAL_RATE: f64 = 6.0;
/// A path whose periods vary more than this runs in clusters, of which a census sees too few to tell its mean period.
const MAX_VARIATION: f64 = 1.5;
/// The most by which a beat's pace may change between two censuses.
const MAX_DRIFT: f64 = 2.5;

/// How far the cost of a breakpoint's hit may be from what we measure of it on a tiny function. A trap also disturbs
/// the predictors and caches, which takes a large program some tens of microseconds to recover from.
pub fn doubt_of_hit(cost: Duration) -> Duration {
    cost / 4 + Duration::from_micros(20)
}

/// An instruction that recurs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Beat {
    pub address: u64,
    /// The mean number of instructions from one of its runs to the next, and the standard error of that as a share.
    pub period: f64,
    pub error: f64,
    /// The standard deviation of one period, as a share of the mean.
    pub variation: f64,
}

/// When one path ran, in instructions since the census began.
#[derive(Clone, Copy, Default)]
struct Runs {
    count: u32,
    first: f32,
    last: u64,
    squared_gaps: f64,
}

/// The runs of every path in a long stretch of one thread.
pub struct Census {
    pub thread: Thread,
    instructions: u64,
    wanted: u64,
    runs: Vec<Runs>,
}

impl Census {
    pub fn new(thread: Thread, wanted: u64) -> Self {
        Self { thread, instructions: 0, wanted, runs: Vec::new() }
    }

    pub fn is_full(&self) -> bool {
        self.instructions >= self.wanted
    }

    pub fn count(&mut self, ran: &[PathId], paths: &Paths) {
        self.runs.resize(paths.len(), Runs::default());
        for &path in ran {
            let Some(runs) = self.runs.get_mut(path.0 as usize) else { continue };
            let gap = (self.instructions - runs.last) as f64;
            match runs.count {
                0 => runs.first = gap as f32,
                _ => runs.squared_gaps += gap * gap,
            }
            (runs.count, runs.last) = (runs.count + 1, self.instructions);
            self.instructions += paths.instructions(path);
        }
    }

    fn beat(&self, runs: &Runs) -> Option<Beat> {
        let gaps = f64::from(runs.count.checked_sub(1).filter(|_| runs.count >= MIN_RUNS)?);
        let period = (runs.last as f64 - f64::from(runs.first)) / gaps;
        // One that began late or has stopped belongs to a phase.
        let throughout = f64::from(runs.first).max((self.instructions - runs.last) as f64) < 2.0 * period;
        let seen = (runs.squared_gaps / gaps / (period * period) - 1.0).max(0.0).sqrt();
        // Of thousands of paths that run at random, a few look regular. The gaps of such a path lie evenly in a
        // simplex, and those with a variation of at most `seen` fill a ball with about this share of its volume.
        let luck = (seen * (std::f64::consts::TAU / std::f64::consts::E).sqrt()).powf(gaps - 1.0);
        let variation = if luck * (self.runs.len() as f64) < SIGNIFICANCE { seen } else { seen.max(1.0) };
        (throughout && variation <= MAX_VARIATION).then_some(Beat {
            address: 0,
            period,
            error: variation / gaps.sqrt(),
            variation,
        })
    }

    /// A beat from an earlier census, as the two together have it. `None` if the program has moved on to other work.
    pub fn revise(&self, beat: &Beat, paths: &Paths) -> Option<Beat> {
        let covers = |id| beat.address.wrapping_sub(paths.get(id).address) < paths.get(id).code.len() as u64;
        let ran = (0..).map(PathId).zip(&self.runs).filter(|&(id, runs)| runs.count > 0 && covers(id));
        let (count, expected) =
            (ran.map(|(_, runs)| f64::from(runs.count)).sum::<f64>(), self.instructions as f64 / beat.period);
        // A thread that ends or sleeps at once confirms nothing.
        if count == 0.0 || expected < 1.0 {
            return None;
        }
        let doubt = (beat.variation * expected.sqrt()).hypot(beat.error.max(0.05) * expected);
        if (count - expected).abs() <= 1.0 + 2.0 * doubt {
            return Some(*beat);
        }
        // Phases that are longer than a census change the pace by more than chance would. Take the middle.
        let change = count / expected;
        (change.ln().abs() <= MAX_DRIFT.ln()).then(|| Beat {
            period: beat.period * 2.0 / (1.0 + change),
            error: beat.error.hypot(change.ln() / 2.0),
            ..*beat
        })
    }

    /// The beat that promises the least error, given what each of its runs will cost to count.
    pub fn best_beat(&self, paths: &Paths, hit_cost: Duration) -> Option<Beat> {
        let doubt =
            |beat: &Beat| beat.error.hypot(doubt_of_hit(hit_cost).as_nanos() as f64 * TYPICAL_RATE / beat.period);
        let ran = || (0..).map(PathId).zip(&self.runs).filter(|(_, runs)| runs.count > 0);
        let mut beats: Vec<(PathId, Beat)> = ran().filter_map(|(id, runs)| Some((id, self.beat(runs)?))).collect();
        beats.retain(|(_, beat)| doubt(beat) < MAX_ERROR);
        beats.sort_by(|(_, a), (_, b)| doubt(a).total_cmp(&doubt(b)));

        // A breakpoint counts every path through its address, so we need an address that is on only this one.
        let extent = |id| (paths.get(id).address, paths.get(id).address + paths.get(id).code.len() as u64);
        let mut extents: Vec<(u64, u64)> = ran().map(|(id, _)| extent(id)).collect();
        extents.sort_unstable();
        let is_exclusive = |address: u64| {
            let before = extents[..extents.partition_point(|&(start, _)| start <= address)].iter().rev();
            let near = before.take_while(|(start, _)| address - start < jitscope_tracer::Path::MAX_BYTES as u64);
            near.filter(|&&(_, end)| address < end).count() == 1
        };
        beats.into_iter().find_map(|(id, beat)| {
            let address = paths.get(id).blocks().map(|block| block.address).find(|&address| is_exclusive(address))?;
            Some(Beat { address, ..beat })
        })
    }
}

#[cfg(test)]
mod tests {
    use jitscope_tracer::Path;

    use super::*;

    #[test]
    fn chooses_the_rare_regular_path_over_frequent_irregular_and_shared_ones() {
        let mut paths = Paths::default();
        let mut define = |address, bytes| {
            paths.define(Path { pid: 1, address, code: &[0x90; 100][..bytes], instructions: 100 }, || None)
        };
        let [hot, shared, regular, irregular] =
            [(0x1000, 100), (0x1010, 8), (0x2000, 8), (0x3000, 8)].map(|(at, bytes)| define(at, bytes));
        let mut census = Census::new(Thread { pid: 1, tid: 1 }, u64::MAX);
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..400_000 {
            let path = match step {
                _ if step % 40_000 == 1 => shared,
                _ if step % 20_000 == 0 => regular,
                _ if random.u32(..30_000) == 0 => irregular,
                _ => hot,
            };
            census.count(&[path], &paths);
        }
        let beat = census.best_beat(&paths, Duration::from_micros(50)).unwrap();
        assert_eq!((beat.address, beat.period), (0x2000, 2e6));
        assert_eq!(census.best_beat(&paths, Duration::from_millis(50)), None);

        assert_eq!(census.revise(&beat, &paths), Some(beat));
        assert_eq!(Census::new(census.thread, u64::MAX).revise(&beat, &paths), None);
        census.count(&vec![hot; 400_000], &paths);
        let slower = census.revise(&beat, &paths).unwrap();
        assert!(slower.period > 1.3 * beat.period && slower.error > 0.3);
        census.count(&vec![hot; 400_000], &paths);
        assert_eq!(census.revise(&beat, &paths), None);
    }

    #[test]
    fn is_not_fooled_by_the_luckiest_of_many_random_paths() {
        let mut paths = Paths::default();
        let mut define = |address| paths.define(Path { pid: 1, address, code: &[0x90], instructions: 500 }, || None);
        let ids: Vec<PathId> = (0..40_000).map(&mut define).collect();
        let mut census = Census::new(Thread { pid: 1, tid: 1 }, u64::MAX);
        let mut random = fastrand::Rng::with_seed(2);
        census.count(&Vec::from_iter((0..400_000).map(|_| ids[random.usize(..ids.len())])), &paths);
        assert_eq!(census.best_beat(&paths, Duration::from_micros(50)), None);
    }
}
