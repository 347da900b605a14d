//! Two recordings side by side, with noise told from change.
//!
//! Both traces run through the model of one machine, the old recording's, so that no clock and no difference between
//! two hosts enters the simulated figures.
//!
//! Noise is sampling error: a recording sees only some samples and bursts of its run. Errors of the two sides add in
//! quadrature. Functions are many, so their threshold is raised by Bonferroni's rule, and two recordings of the same
//! work show a changed function about once in twenty.

use rustc_hash::FxHashMap;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::findings::{Findings, Metric, Traced, share, title};
use crate::model::{self, Counts, Estimate};
use crate::recording::{Id, Kind};
use crate::{Error, Recording, Result};

/// The half-width of a 95% interval, in standard errors.
const Z_95: f64 = 1.96;
/// Address randomisation alone moves exact counts of misses by about this much from run to run.
const LEAST_CHANGE: f64 = 0.02;
/// A function is tested only if it has this share of the whole on one side.
const LEAST_SHARE: f64 = 0.001;

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub old: Side,
    pub new: Side,
    /// Simulated nanoseconds of frontend for each instruction. Unknown unless both were traced.
    pub cost: Option<Change>,
    /// Simulated misses for each 1,000 instructions.
    #[serde(skip)]
    pub rates: Vec<(Metric, Change)>,
    /// Those that ran on either side: the changed ones first, and the largest difference first.
    pub functions: Vec<FunctionChange>,
    #[serde(rename = "warnings")]
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Side {
    pub name: String,
    pub samples: u64,
    /// Measured, once: two runs cannot tell its noise.
    pub cpu_seconds: Option<f64>,
    /// Of the whole run; known for exact traces.
    pub instructions: Option<u64>,
    pub jit_bytes: Option<u64>,
}

/// One figure in both recordings.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub old: f64,
    pub new: f64,
    /// How far apart chance could put them. Infinite if that is unknown.
    pub noise: f64,
    /// Whether they are further apart than that.
    pub changed: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionChange {
    pub name: String,
    pub kind: Kind,
    /// Its share of the time, measured.
    pub time: Option<Change>,
    /// Its simulated nanoseconds of stall for each 1,000 instructions of the whole program.
    pub stall: Option<Change>,
}

/// A figure and its standard error.
#[derive(Clone, Copy, Debug, Default)]
struct Noisy {
    value: f64,
    error: f64,
}

impl Change {
    fn new(old: Noisy, new: Noisy, z: f64) -> Self {
        let noise = (z * old.error.hypot(new.error)).max(LEAST_CHANGE * old.value);
        Self { old: old.value, new: new.value, noise, changed: (new.value - old.value).abs() > noise }
    }

    /// As a share of the old figure, unless that is zero.
    pub fn relative(&self) -> Option<f64> {
        (self.old > 0.0).then(|| self.new / self.old - 1.0)
    }
}

impl FunctionChange {
    pub fn changed(&self) -> bool {
        self.time.iter().chain(&self.stall).any(|change| change.changed)
    }
}

impl Diff {
    pub fn of(old: &Recording, mut new: Recording) -> Result<Self> {
        let mut doubts = Vec::new();
        if let (Some(machine), Some(other)) = (&old.calibration, &mut new.calibration) {
            if machine.cpu != other.cpu {
                doubts.push(format!(
                    "the recordings come from different CPUs, and both were simulated as {}; a JIT may emit other \
                     code for each, so record both on one machine",
                    machine.cpu.core
                ));
            }
            other.clone_from(machine);
        }
        let sides = [Findings::of(old)?, Findings::of(&new)?];
        for (side, findings) in ["old", "new"].iter().zip(&sides) {
            doubts.extend(findings.doubts.iter().map(|doubt| format!("{side}: {doubt}")));
        }
        let (mut cost, mut rates) = (None, Vec::new());
        if let (Some(machine), Some(before), Some(after)) = (&old.calibration, &sides[0].traced, &sides[1].traced) {
            let cost_of = |recording| model::cost_per_instruction(recording, machine).map(Noisy::from);
            cost = Some(Change::new(cost_of(old)?, cost_of(&new)?, Z_95));
            rates.extend(
                Metric::MISSES.map(|metric| {
                    (metric, Change::new(rate(before, metric), rate(after, metric), threshold(&sides, 1)))
                }),
            );
        }
        let [old, new] = sides.each_ref().map(Side::of);
        Ok(Self { old, new, cost, rates, functions: functions(&sides), doubts })
    }

    /// Whether the frontend's cost has grown by more than `share`.
    pub fn exceeds(&self, share: f64) -> Result<bool> {
        let advice = "the gate needs a trace in both recordings; make them with `jitscope record`, without --no-trace";
        let cost = self.cost.ok_or_else(|| Error::Refused(advice.into()))?;
        Ok(cost.new > cost.old * (1.0 + share))
    }
}

impl Side {
    fn of(findings: &Findings) -> Self {
        let exact = findings.traced.as_ref().filter(|traced| traced.exact);
        Self {
            name: title(findings.recording),
            samples: findings.samples.total,
            cpu_seconds: findings.cpu_seconds(),
            instructions: exact.map(|traced| traced.frontend.counts.instructions),
            jit_bytes: findings.placement.as_ref().map(|placement| placement.emitted_bytes),
        }
    }
}

impl From<Estimate> for Noisy {
    fn from(estimate: Estimate) -> Self {
        Self { value: estimate.value, error: (estimate.high - estimate.low) / (2.0 * Z_95) }
    }
}

fn rate(traced: &Traced, metric: Metric) -> Noisy {
    let value = metric.per_thousand(&traced.frontend.counts).unwrap_or(0.0);
    if traced.exact && metric != Metric::BtbMisses {
        return Noisy { value, error: 0.0 };
    }
    let mut bursts = Ratio::default();
    for moment in &traced.moments {
        bursts.add(metric.of(&moment.counts) as f64, moment.counts.instructions as f64);
    }
    Noisy { value, error: 1000.0 * bursts.error(&Bursts::of(traced)) }
}

/// The sizes of a trace's bursts, in instructions.
struct Bursts {
    count: f64,
    sum: f64,
    sum_of_squares: f64,
}

impl Bursts {
    fn of(traced: &Traced) -> Self {
        let sizes = || traced.moments.iter().map(|moment| moment.counts.instructions as f64);
        Self { count: sizes().count() as f64, sum: sizes().sum(), sum_of_squares: sizes().map(|x| x * x).sum() }
    }
}

/// Sums over bursts for the ratio of some count `y` to instructions `x`. A burst with no `y` need not be added.
#[derive(Clone, Copy, Default)]
struct Ratio {
    y: f64,
    yy: f64,
    xy: f64,
}

impl Ratio {
    fn add(&mut self, y: f64, x: f64) {
        *self = Self { y: self.y + y, yy: self.yy + y * y, xy: self.xy + x * y };
    }

    /// The standard error of a ratio estimator.
    fn error(&self, bursts: &Bursts) -> f64 {
        let ratio = self.y / bursts.sum;
        let residuals = (self.yy - 2.0 * ratio * self.xy + ratio * ratio * bursts.sum_of_squares).max(0.0);
        if bursts.count < 2.0 {
            f64::INFINITY
        } else {
            (residuals * bursts.count / (bursts.count - 1.0)).sqrt() / bursts.sum
        }
    }
}

/// Each function's relative error. The model does not split a function's stalls by burst, so this takes the spread
/// of its instructions over the bursts to be that of its stalls.
fn stall_errors(recording: &Recording, traced: &Traced) -> Vec<f64> {
    let Some(trace) = &recording.trace else { return Vec::new() };
    let owner = |frame: &_| recording.frames[*frame].function.index();
    let blocks: Vec<_> =
        recording.block_frames.iter().map(owner).zip(trace.blocks.iter().map(|b| b.instructions)).collect();
    let bursts = Bursts::of(traced);
    let mut ratios = vec![Ratio::default(); recording.functions.len()];
    let mut ran = vec![0u64; recording.functions.len()];
    for (burst, moment) in trace.bursts.iter().zip(&traced.moments) {
        for block in &burst.blocks.decode()[burst.warm_up as usize..] {
            let (function, instructions) = blocks[block.index()];
            ran[function] += u64::from(instructions);
        }
        let size = moment.counts.instructions as f64;
        for (ratio, ran) in ratios.iter_mut().zip(&mut ran).filter(|(_, ran)| **ran > 0) {
            ratio.add(std::mem::take(ran) as f64 * size / burst.instructions as f64, size);
        }
    }
    ratios.iter().map(|ratio| if ratio.y > 0.0 { ratio.error(&bursts) * bursts.sum / ratio.y } else { 1.0 }).collect()
}

/// The error of a sum of stalls that comes from their being few: that of a Poisson process of the longest stalls.
fn counting_error(recording: &Recording, counts: &Counts) -> f64 {
    let longest = recording.calibration.as_ref().map_or(0.0, |calibration| calibration.costs.l3_latency);
    (counts.stall_ns.total() * longest).sqrt()
}

/// How many standard errors, estimated from the bursts, it takes to pass one of `tests` tests at 95% in all.
fn threshold(sides: &[Findings; 2], tests: usize) -> f64 {
    let bursts = sides.iter().filter_map(|side| Some(side.traced.as_ref()?.moments.len())).min().unwrap_or(0);
    let student = StudentsT::new(0.0, 1.0, bursts.saturating_sub(1).max(1) as f64);
    student.expect("there is a degree of freedom").inverse_cdf(1.0 - 0.025 / tests as f64)
}

/// What one side knows of one function.
#[derive(Clone, Copy, Default)]
struct Figures {
    time: f64,
    stall: Noisy,
    /// The larger of its shares of time and of stalls.
    weight: f64,
}

fn functions(sides: &[Findings; 2]) -> Vec<FunctionChange> {
    let mut matched: FxHashMap<(&str, Kind), [Figures; 2]> = FxHashMap::default();
    for (side, findings) in sides.iter().enumerate() {
        let errors = findings.traced.as_ref().map(|traced| stall_errors(findings.recording, traced));
        for function in findings.functions.iter().filter(|function| function.cost.ran()) {
            let figures = &mut matched.entry((function.name, function.class.kind)).or_default()[side];
            figures.time += function.cost.time_share(&findings.total).unwrap_or(0.0);
            figures.weight = figures.time.max(function.cost.stall_share(&findings.total).unwrap_or(0.0));
            if let (Some(counts), Some(total), Some(errors)) = (function.cost.counts, findings.total.counts, &errors) {
                let scale = share(1000, total.instructions).unwrap_or(0.0);
                let value = counts.stall_ns.total() * scale;
                let error = if value > 0.0 { value * errors[function.id.index()] } else { 0.0 };
                let error = error.hypot(counting_error(findings.recording, &counts) * scale);
                figures.stall = Noisy { value: figures.stall.value + value, error: figures.stall.error.hypot(error) };
            }
        }
    }
    let tested = |figures: &[Figures; 2]| figures.iter().any(|side| side.weight >= LEAST_SHARE);
    let tests = 2 * matched.values().filter(|figures| tested(figures)).count().max(1);
    let z = Normal::standard().inverse_cdf(1.0 - 0.025 / tests as f64);
    let t = threshold(sides, tests);
    let samples = sides
        .each_ref()
        .map(|side| side.recording.samples.iter().filter(|s| Some(s.event) == side.main_event).count() as f64);
    let traced = sides.iter().all(|side| side.traced.is_some());

    let describe = |((name, kind), figures @ [old, new]): ((&str, Kind), [Figures; 2])| {
        // The two-proportion test: under "no change" both sides have the pooled share.
        let pooled = (old.time * samples[0] + new.time * samples[1]) / (samples[0] + samples[1]);
        let time = |value, samples: f64| Noisy { value, error: ((pooled * (1.0 - pooled)).max(0.0) / samples).sqrt() };
        let judge = |old, new, threshold| {
            let change = Change::new(old, new, threshold);
            Change { changed: change.changed && tested(&figures), ..change }
        };
        let sampled = samples.iter().all(|&samples| samples > 0.0);
        let time = sampled.then(|| judge(time(old.time, samples[0]), time(new.time, samples[1]), z));
        FunctionChange { name: name.to_owned(), kind, time, stall: traced.then(|| judge(old.stall, new.stall, t)) }
    };
    let mut functions: Vec<_> = matched.into_iter().map(describe).collect();
    let size = |function: &FunctionChange| function.stall.or(function.time).map_or(0.0, |c| (c.new - c.old).abs());
    functions.sort_by(|a, b| {
        (b.changed().cmp(&a.changed()))
            .then(size(b).total_cmp(&size(a)))
            .then_with(|| (&a.name, a.kind).cmp(&(&b.name, b.kind)))
    });
    functions
}
