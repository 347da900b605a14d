//! The frontend-bound share, on generated machine code whose stall-free time can be measured.
//!
//! A program's functions are copies of sixteen shapes. Its twin has one of each, laid out hot-cold: the same work for
//! each call, in code that fits the op cache. The measured share is the part of the program's time that its twin saves.
//! The recipes are drawn at random, and none is a calibration probe.

use std::fmt::Write;

use anyhow::Result;
use jitscope_analysis::Recording;
use jitscope_analysis::calibration::{Calibration, Dispatch, Loaded, Program, Recipe, SHAPES, Work};
use jitscope_analysis::model::{self, Estimate, Grounding, NativeSpeed};
use jitscope_analysis::what_if::Algorithm;

use crate::quantile;

const PROGRAMS_OF_A_KIND: usize = 16;
const ROUNDS: usize = 15;
const CALLS: u32 = 10_000;

/// Gives a kind of work, at an intensity from 0 to 1.
type DrawWork = fn(f64) -> Work;

pub fn run(calibration: &Calibration) -> Result<String> {
    let mut rng = fastrand::Rng::with_seed(3);
    let kinds: [(&str, DrawWork); 3] = [
        ("Independent instructions", |_| Work::None),
        ("A chain of multiplications", |roll| Work::Multiply(0.02 + 0.25 * roll)),
        ("A chain of loads that miss L2", |roll| Work::Chase(0.002 + 0.01 * roll)),
    ];
    let mut table = String::from(
        "| The backend's work | Programs | Measured shares | Median error | Worst | Within 10 points | In the interval |\n\
         |---|--:|--:|--:|--:|--:|--:|\n",
    );
    let recipes = kinds.iter().flat_map(|&(_, work)| [work; PROGRAMS_OF_A_KIND]).map(|work| recipe(&mut rng, work));
    let mut subjects = recipes.map(Subject::new).collect::<Result<Vec<_>>>()?;
    for _ in 0..ROUNDS {
        subjects.iter_mut().for_each(Subject::measure);
    }
    let all = subjects.iter().map(|subject| subject.shares(calibration)).collect::<Result<Vec<_>>>()?;
    for ((name, _), shares) in kinds.iter().zip(all.chunks(PROGRAMS_OF_A_KIND)) {
        row(&mut table, name, shares)?;
    }
    row(&mut table, "**All**", &all)?;
    Ok(table)
}

fn recipe(rng: &mut fastrand::Rng, work: DrawWork) -> Recipe {
    let layouts = [Algorithm::Lazy, Algorithm::Lazy, Algorithm::HotCold, Algorithm::Paged, Algorithm::Random];
    Recipe {
        functions: ((32.0 * 200f64.powf(rng.f64())) as u32).next_multiple_of(SHAPES),
        blocks: rng.u32(6..20),
        instructions: rng.u32(3..9),
        guards: 0.3 + 0.5 * rng.f64(),
        slow_bytes: rng.u32(10..100),
        coin_flips: if rng.bool() { 0.0 } else { 0.1 * rng.f64() },
        dispatch: if rng.bool() { Dispatch::Direct } else { Dispatch::Random },
        work: work(rng.f64()),
        strategy: layouts[rng.usize(..layouts.len())].into(),
        seed: rng.u64(1 << 20..1 << 40),
    }
}

/// A program and its twin, each with its least time for a call.
struct Subject {
    recipe: Recipe,
    timed: [(Loaded, f64); 2],
}

impl Subject {
    fn new(recipe: Recipe) -> Result<Self> {
        let twin = Recipe { functions: SHAPES, strategy: Algorithm::HotCold.into(), ..recipe.clone() };
        Ok(Self { timed: [(Loaded::new(&recipe)?, f64::INFINITY), (Loaded::new(&twin)?, f64::INFINITY)], recipe })
    }

    fn measure(&mut self) {
        for (program, least) in &mut self.timed {
            program.time(2 * CALLS);
            *least = least.min(program.time(CALLS));
        }
    }

    /// The measured share and the simulated one.
    fn shares(&self, calibration: &Calibration) -> Result<(f64, Estimate)> {
        let [(_, stalled), (_, stall_free)] = self.timed;
        let recording = Program::generate(&self.recipe).recording(2, CALLS);
        let instructions = recording.trace.as_ref().map_or(0, |trace| trace.bursts[1].instructions);
        let ns = stalled * f64::from(CALLS) / instructions as f64;
        let speed = NativeSpeed {
            ns_per_instruction: Estimate { value: ns, low: ns, high: ns },
            source: Grounding::UntracedRun,
        };
        let recording = Recording { calibration: Some(calibration.clone()), native_speed: Some(speed), ..recording };
        Ok(((1.0 - stall_free / stalled).max(0.0), model::simulate(&recording)?.frontend.bound))
    }
}

fn row(table: &mut String, name: &str, shares: &[(f64, Estimate)]) -> std::fmt::Result {
    let errors = || shares.iter().map(|(measured, simulated)| (simulated.value - measured).abs() * 100.0);
    let measured = |share| quantile(shares.iter().map(|pair| pair.0 * 100.0), share);
    let covered = shares.iter().filter(|(measured, simulated)| (simulated.low..=simulated.high).contains(measured));
    writeln!(
        table,
        "| {name} | {} | {:.0} to {:.0}% | {:.1} points | {:.0} | {} | {} |",
        shares.len(),
        measured(0.0),
        measured(1.0),
        quantile(errors(), 0.5),
        quantile(errors(), 1.0),
        errors().filter(|&error| error <= 10.0).count(),
        covered.count()
    )
}
