//! How much of a run each burst stands for.
//!
//! The tracer gives a burst the time since the one before. Two things improve on that. A thread that has only just woken
//! looks as busy as any other, and gives a few instructions before it sleeps again, so a short burst counts for less.
//! And a few bursts share time out among threads poorly, where samples do it well.

use rustc_hash::FxHashMap;

use crate::Recording;
use crate::recording::{EventId, Kind};
use crate::trace::{Burst, Trace};

/// With fewer samples, the bursts' own weights are the better guide to each thread's time.
const FEWEST_SAMPLES: f64 = 100.0;
/// A burst of this share of the longest one's instructions counts in full.
const FULL: f64 = 0.25;

/// A main thread by itself, or the other threads of a process that have one name, which as a rule share their work.
type Pool<'a> = (u32, Option<&'a str>);

/// A positive weight for each burst, in proportion to what it stands for.
pub(super) fn burst_weights(recording: &Recording, trace: &Trace) -> Vec<f64> {
    let given = |burst: &Burst| burst.weight.clamp(1e-9, 1e30);
    if trace.exact.is_some() {
        return trace.bursts.iter().map(given).collect();
    }
    let full = FULL * trace.bursts.iter().map(|burst| burst.instructions).max().unwrap_or(1) as f64;
    let fullness = |burst: &Burst| (burst.instructions as f64 / full).clamp(1e-9, 1.0);
    let own = |burst: &Burst| given(burst) * fullness(burst);

    let names: FxHashMap<u32, &str> = recording.threads.iter().map(|thread| (thread.tid, &*thread.name)).collect();
    let pool =
        |pid: u32, tid: u32| -> Pool { (pid, (tid != pid).then(|| names.get(&tid).copied().unwrap_or_default())) };
    let mut samples: FxHashMap<Pool, f64> = FxHashMap::default();
    for sample in recording.samples.iter().filter(|sample| sample.event == EventId(0)) {
        if recording.functions[recording.leaf(sample).function].kind != Kind::Kernel {
            let thread = &recording.threads[sample.thread];
            *samples.entry(pool(recording.processes[thread.process].pid, thread.tid)).or_default() += 1.0;
        }
    }
    if samples.values().sum::<f64>() < FEWEST_SAMPLES {
        return trace.bursts.iter().map(own).collect();
    }

    let mut totals: FxHashMap<Pool, (f64, f64)> = FxHashMap::default();
    for burst in &trace.bursts {
        let (weight, full_bursts) = totals.entry(pool(burst.pid, burst.tid)).or_default();
        (*weight, *full_bursts) = (*weight + own(burst), *full_bursts + fullness(burst));
    }
    let share = |burst: &Burst| {
        let pool = pool(burst.pid, burst.tid);
        let (weight, full_bursts) = totals[&pool];
        samples.get(&pool).unwrap_or(&0.5) * full_bursts.min(1.0) * own(burst) / weight
    };
    trace.bursts.iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calibration::{Program, Recipe};

    #[test]
    fn a_burst_that_ends_at_once_stands_for_little() {
        let recording = Program::generate(&Recipe::default()).recording(3, 1000);
        let mut trace = recording.trace.clone().unwrap();
        trace.exact = None;
        trace.bursts[1].instructions /= 400;
        let weights = burst_weights(&recording, &trace);
        assert!((weights[1] / weights[0] - 0.01).abs() < 0.002, "{weights:?}");
        assert_eq!(weights[2], weights[0]);
    }
}
