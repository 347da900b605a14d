//! Times a program on our JIT under several layouts, and sets the model's prediction beside each measurement.
//!
//! The JIT is a black box here: an executable that takes `run` with options and writes a statistics file.
//!
//! Every run is a fresh process. A round runs each variant once, in random order, with the code at one random offset,
//! so that drift and lucky addresses favour none. Speed-ups come from the ratios within rounds. The number of rounds
//! depends on the clock alone, never on the results, which keeps the intervals honest.

mod comparison;
mod frontend;
mod output;
mod results;
mod rounds;
mod runner;
mod statistics;
mod steady_trace;
mod variant;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use jitscope_layout::Algorithm;

pub use results::{CodeRange, Comparison, Doubt, JitStats, Outcome, Predicted, Span, Timing, Verdict};
pub use steady_trace::record_steady_state;
pub use variant::{JitOption, UnknownVariant, Variant};

use crate::{Error, Result};
use runner::Runner;

/// A Python program and its arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// What to call it in the results.
    pub name: String,
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
}

/// What to compare.
#[derive(Clone, Debug)]
pub struct Experiment {
    /// The `jitscope` executable.
    pub executable: PathBuf,
    pub programs: Vec<Program>,
    /// In the order of the results. Naming one twice compares it with itself.
    pub variants: Vec<Variant>,
    /// What speed-ups are against. It is added if the variants lack it. By default `lazy`, or else the first.
    pub baseline: Option<Variant>,
    /// About how long to spend timing all the programs. Slow ones take longer, since an interval needs six rounds.
    pub budget: Duration,
    /// A fixed number of rounds, in place of the budget.
    pub rounds: Option<usize>,
    /// Whether to trace the programs too, for frontend figures and predictions.
    pub trace: bool,
    /// Whether layouts get traces of their own. Otherwise their frontend figures are predicted from the baseline's.
    pub trace_all: bool,
}

impl Experiment {
    /// The default comparison of `programs`.
    pub fn new(executable: PathBuf, programs: Vec<Program>) -> Self {
        use Algorithm::{Compact, HotCold, Lazy, Paged, Tuned};
        let layouts = [Paged, Lazy, Compact, HotCold, Tuned].map(|algorithm| Variant::layout(algorithm.into()));
        let variants = [Variant::Interpreter].into_iter().chain(layouts).collect();
        Self {
            executable,
            programs,
            variants,
            baseline: None,
            budget: Duration::from_secs(8),
            rounds: None,
            trace: true,
            trace_all: false,
        }
    }

    /// The variants to run, and the position of the baseline among them.
    fn lineup(&self) -> Result<(Vec<Variant>, usize)> {
        let mut variants = self.variants.clone();
        let lazy = Variant::layout(Algorithm::Lazy.into());
        let baseline = match (&self.baseline, &variants[..]) {
            (_, []) => return Err(Error::Refused("there is nothing to compare; name at least one layout".into())),
            (Some(baseline), _) => baseline.clone(),
            (None, [first, _, ..]) if !variants.contains(&lazy) => first.clone(),
            (None, _) => lazy,
        };
        if !variants.contains(&baseline) {
            variants.insert(0, baseline.clone());
        }
        let position = variants.iter().position(|variant| *variant == baseline).unwrap_or(0);
        Ok((variants, position))
    }
}

/// How far an experiment has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress<'a> {
    /// From 0 to 1, over all the programs.
    pub done: f64,
    /// What is happening now, such as `app: timing hot-cold`.
    pub label: &'a str,
}

/// Runs the experiment, and gives one comparison for each program. A program that fails ends it with an error.
pub fn run(experiment: &Experiment, progress: &mut dyn FnMut(Progress)) -> Result<Vec<Comparison>> {
    let (variants, baseline) = experiment.lineup()?;
    let programs = experiment.programs.len() as f64;
    let timing_share = if experiment.trace { 0.65 } else { 1.0 };
    let compare = |(index, program): (usize, &Program)| {
        let mut report = |done: f64, step: &str| {
            progress(Progress { done: (index as f64 + done) / programs, label: &format!("{}: {step}", program.name) });
        };
        let runner = Runner::new(&experiment.executable, program)?;
        let schedule = rounds::Schedule { budget: experiment.budget.div_f64(programs), rounds: experiment.rounds };
        let runs = schedule.run(&variants, baseline, &mut fastrand::Rng::new(), |done, variant, offset| {
            report(done * timing_share, &format!("timing {variant}"));
            runner.run(variant, offset)
        })?;
        let mut comparison = comparison::compare(&program.name, &variants, baseline, runs);
        if experiment.trace {
            let mut report = |done: f64, step: &str| report(timing_share + done * (1.0 - timing_share), step);
            frontend::explain(&mut comparison, &runner, experiment.trace_all, &mut report);
        }
        runner.check_interrupts().map(|()| comparison)
    };
    experiment.programs.iter().enumerate().map(compare).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lineup(names: &[&str], baseline: Option<&str>) -> String {
        let variants = names.iter().map(|name| name.parse().unwrap()).collect();
        let baseline = baseline.map(|name| name.parse().unwrap());
        let (variants, baseline) =
            Experiment { variants, baseline, ..Experiment::new("".into(), vec![]) }.lineup().unwrap();
        format!(
            "{} against {}",
            variants.iter().map(Variant::to_string).collect::<Vec<_>>().join(","),
            variants[baseline]
        )
    }

    #[test]
    fn the_baseline_is_lazy_or_the_first_or_as_asked() {
        assert_eq!(lineup(&["paged", "lazy"], None), "paged,lazy against lazy");
        assert_eq!(lineup(&["paged", "hot-cold"], None), "paged,hot-cold against paged");
        assert_eq!(lineup(&["tuned"], None), "lazy,tuned against lazy");
        assert_eq!(lineup(&["lazy"], Some("paged")), "paged,lazy against paged");
    }
}
