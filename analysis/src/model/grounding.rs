//! Ties the model to the clock.
//!
//! A trace says nothing of data, so the backend's time is unknown, beyond what `dataflow` finds. The rest is taken to be
//! whatever makes the modelled time of the recorded layout equal the native time. How evenly it is spread stays unknown,
//! and decides how much of the frontend's delay hides behind it; so every stretch is timed under three backends, and
//! intervals span them. Where the model is too slow even with no such rest, its stalls are scaled down to fit.

use super::replay::Fetched;
use super::weighted::Weighted;
use super::{Backend, Counts, Elapsed, Estimate, Frontend, Grounding, NativeSpeed};
use crate::Recording;
use crate::calibration::Calibration;
use crate::trace::Trace;

/// The share of the backend's unexplained time that comes in long pauses, behind which little hides: in the likeliest
/// case, in the one least bound by the frontend, and in the one most so.
const PAUSED: [f64; 3] = [1.0, 0.3, 1.0];
/// The backend's cycles for each instruction where no native time is known, in the same order. With the peak rate
/// they span stall-free speeds from about one instruction a cycle to five.
const ASSUMED_CYCLES: [f64; 3] = [0.2, 0.8, 0.0];
/// A native time that leaves room for less of the stalls than this is itself in doubt.
const LEAST_CREDIBLE: f64 = 0.25;
/// A breakpoint measurement with a larger error than this was made on an irregular block. One of those can belong to a
/// phase that was ending, so unless a regular one confirms it, the program may be this many times as fast.
const REGULAR_ERROR: f64 = 0.08;
const IRREGULAR_DOUBT: f64 = 4.0;
/// Events on which the backend is solved for.
const SAMPLE_EVENTS: usize = 300_000;
/// The model's own error in a share: this much always, and more towards the middle of the range.
const DOUBT: f64 = 0.02;
const DOUBT_OF_SHARE: f64 = 0.25;
/// Standard errors in half a 95% interval.
const Z: f64 = 1.96;

/// One stretch under each of the three backends, for each instruction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Timed {
    weight: f64,
    instructions: f64,
    pub elapsed: [Elapsed; 3],
}

impl Timed {
    fn stalled_share(&self, case: usize) -> f64 {
        self.elapsed[case].stalled / self.elapsed[case].total
    }
}

/// A recording's backends.
pub(crate) struct Grounded<'a> {
    trace: &'a Trace,
    calibration: &'a Calibration,
    /// For each instruction, in the order of [`PAUSED`].
    pub backends: [Backend; 3],
    /// The share of the modelled stalls that the native time has room for, under each backend.
    credible: [f64; 3],
    grounding: Grounding,
}

impl<'a> Grounded<'a> {
    /// `recorded` yields `parts` stretches under the recorded layout.
    pub fn new(
        recording: &Recording,
        (trace, calibration): (&'a Trace, &'a Calibration),
        parts: usize,
        recorded: impl Iterator<Item = impl std::borrow::Borrow<Fetched>>,
    ) -> Self {
        let split = |ns: f64, case: usize| Backend { steady: ns * (1.0 - PAUSED[case]), paused: ns * PAUSED[case] };
        let assumed = std::array::from_fn(|case| split(ASSUMED_CYCLES[case] * calibration.costs.cycle, case));
        let mut this = Self { trace, calibration, backends: assumed, credible: [1.0; 3], grounding: Grounding::None };
        let Some(NativeSpeed { ns_per_instruction: native, source }) = native_speed(recording, trace) else {
            return this;
        };
        let mut samples: Vec<Fetched> =
            recorded.map(|fetched| fetched.borrow().sample(SAMPLE_EVENTS / parts)).collect();
        // A breakpoint times one thread, whose backend then stands for the others'.
        let was_timed = |sample: &Fetched| trace.native_rates.iter().any(|rate| rate.window.tid == sample.tid);
        if source == Grounding::Breakpoint && samples.iter().any(was_timed) {
            samples.retain(was_timed);
        }
        // Bisection, for the three backends at once.
        let targets = [native.value, native.high, native.low];
        let mut enough = [0.0; 3];
        for halving in 1..=10 {
            let trial: [f64; 3] = std::array::from_fn(|case| enough[case] + targets[case] / f64::from(1 << halving));
            this.backends = std::array::from_fn(|case| split(trial[case], case));
            let timed: Vec<Timed> = samples.iter().map(|sample| this.time(sample)).collect();
            for case in (0..3).filter(|&case| this.pace(&timed, case) < targets[case]) {
                enough[case] = trial[case];
            }
        }
        this.backends = std::array::from_fn(|case| split(enough[case], case));
        let timed: Vec<Timed> = samples.iter().map(|sample| this.time(sample)).collect();
        let credible = std::array::from_fn(|case| {
            let shares = timed.iter().map(|stretch| (this.time_weight(stretch, case), stretch.stalled_share(case)));
            let excess = 1.0 - targets[case].max(native.value) / this.pace(&timed, case);
            if excess > 0.0 { (1.0 - excess / Mean::of(shares).value).max(LEAST_CREDIBLE) } else { 1.0 }
        });
        Self { credible, grounding: source, ..this }
    }

    /// The whole run's nanoseconds for each instruction.
    fn pace(&self, timed: &[Timed], case: usize) -> f64 {
        let speeds = timed.iter().map(|stretch| (self.time_weight(stretch, case), 1.0 / stretch.elapsed[case].total));
        1.0 / Mean::of(speeds).value
    }

    /// How much of the run's time a stretch stands for.
    fn time_weight(&self, stretch: &Timed, case: usize) -> f64 {
        stretch.weight * if self.trace.exact.is_some() { stretch.elapsed[case].total } else { 1.0 }
    }

    /// How many of the run's instructions each of a stretch's stands for, up to a common factor.
    pub fn count_weight(&self, stretch: &Timed) -> f64 {
        self.time_weight(stretch, 0) / stretch.elapsed[0].total / stretch.instructions
    }

    pub fn time(&self, fetched: &Fetched) -> Timed {
        let mut elapsed = fetched.time(&self.calibration.costs, self.backends);
        for (Elapsed { total, stalled }, credible) in elapsed.iter_mut().zip(self.credible) {
            (*total, *stalled) = (*total - *stalled * (1.0 - credible), *stalled * credible);
        }
        Timed { weight: fetched.weight, instructions: fetched.instructions, elapsed }
    }

    /// The mean of a figure over the run's time. `figure` is given the index of a stretch and that of a backend.
    /// The interval covers the three backends and the choice of bursts, and `doubt` adds the model's own error.
    pub fn over_time(
        &self,
        timed: &[Timed],
        figure: impl Fn(usize, usize) -> f64,
        doubt: impl Fn(f64) -> f64,
    ) -> Estimate {
        let [likeliest, a, b] = std::array::from_fn(|case| {
            Mean::of(
                timed.iter().enumerate().map(|(index, stretch)| (self.time_weight(stretch, case), figure(index, case))),
            )
        });
        let value = likeliest.value;
        let reach = |extreme: f64| (extreme - value).hypot(Z * likeliest.error).hypot(doubt(value));
        let (least, most) = (value.min(a.value).min(b.value), value.max(a.value).max(b.value));
        Estimate { value, low: value - reach(least), high: value + reach(most) }
    }

    /// The common factor that, with [`Self::count_weight`], keeps the total of instructions.
    pub fn scale(&self, recorded: &[Timed]) -> f64 {
        let scaled: f64 = recorded.iter().map(|stretch| stretch.instructions * self.count_weight(stretch)).sum();
        recorded.iter().map(|stretch| stretch.instructions).sum::<f64>() / scaled
    }

    /// Each stretch's counts, scaled by how much of the run it stands for. Under any layout the weights are those of
    /// `recorded`, since the work is the same.
    pub fn weigh(&self, recorded: &[Timed], counts: &[Counts]) -> Vec<Counts> {
        let mut weighted = vec![Weighted::default(); counts.len()];
        for ((sum, stretch), counts) in weighted.iter_mut().zip(recorded).zip(counts) {
            sum.add(*counts, self.count_weight(stretch));
        }
        Weighted::round(&weighted, self.scale(recorded))
    }

    /// The verdict on stretches with these times, and with these weighed counts between them.
    pub fn frontend(&self, timed: &[Timed], counts: Counts) -> Frontend {
        let share = |index: usize, case: usize| timed[index].stalled_share(case);
        let doubt = |share: f64| {
            (DOUBT + DOUBT_OF_SHARE * (share * (1.0 - share)).sqrt()).hypot(self.calibration.error * share)
        };
        let bound = self.over_time(timed, share, doubt);
        Frontend {
            counts,
            bound: Estimate { low: bound.low.max(0.0), high: bound.high.min(1.0), ..bound },
            causes: counts.stall_ns.scaled(bound.value / counts.stall_ns.total().max(f64::MIN_POSITIVE)),
            grounding: self.grounding,
        }
    }
}

/// The recording's own figure, or else the mean of the tracer's breakpoint measurements.
fn native_speed(recording: &Recording, trace: &Trace) -> Option<NativeSpeed> {
    let from_breakpoints = || {
        let rates = || trace.native_rates.iter().filter(|rate| rate.seconds > 0.0 && rate.instructions > 0.0);
        let speed = Mean::of(rates().map(|rate| (rate.seconds, rate.instructions / rate.seconds / 1e9)));
        let each = Mean::of(rates().map(|rate| (rate.seconds, rate.relative_error))).value;
        let spread = (Z * (speed.error / speed.value).hypot(each / (rates().count() as f64).sqrt())).exp();
        let value = 1.0 / speed.value;
        let is_irregular = rates().all(|rate| rate.relative_error > REGULAR_ERROR);
        let low = value / if is_irregular { spread.max(IRREGULAR_DOUBT) } else { spread };
        let ns_per_instruction = Estimate { value, low, high: value * spread };
        Some(NativeSpeed { ns_per_instruction, source: Grounding::Breakpoint })
    };
    let usable = |speed: &NativeSpeed| {
        let Estimate { value, low, high } = speed.ns_per_instruction;
        [value, low, high].iter().all(|ns| (1e-4..1e6).contains(ns))
    };
    recording.native_speed.filter(usable).or_else(from_breakpoints).filter(usable)
}

/// A weighted mean and its standard error.
pub(super) struct Mean {
    pub value: f64,
    pub error: f64,
}

impl Mean {
    /// From pairs of weight and value. With no pairs both figures are NaN; with one, the error is zero.
    pub fn of(pairs: impl Iterator<Item = (f64, f64)>) -> Self {
        let pairs: Vec<_> = pairs.collect();
        let (count, total) = (pairs.len() as f64, pairs.iter().map(|pair| pair.0).sum::<f64>());
        let value = pairs.iter().map(|(weight, value)| weight * value).sum::<f64>() / total;
        let scatter: f64 = pairs.iter().map(|(weight, each)| (weight / total * (each - value)).powi(2)).sum();
        Self { value, error: (scatter * count / (count - 1.0).max(1.0)).sqrt() }
    }

    pub fn estimate(&self) -> Estimate {
        Estimate { value: self.value, low: self.value - Z * self.error, high: self.value + Z * self.error }
    }
}
