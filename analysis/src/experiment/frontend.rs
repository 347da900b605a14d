//! Explains a comparison: traces the baseline, and predicts the other layouts from that trace alone.
//!
//! The interpreter and variants with other JIT options run other code, which no what-if can predict. They get traces of
//! their own.

use super::runner::Runner;
use super::steady_trace::{record_like, record_whole};
use super::{Comparison, Doubt, JitStats, Outcome, Predicted, Span};
use crate::calibration::Calibration;
use crate::counters::Pmu;
use crate::{Recording, Result, model, what_if};

/// Half are planned on and half scored on.
const BASELINE_BURSTS: usize = 24;
const OTHER_BURSTS: usize = 9;
/// A run of up to this many seconds is traced whole, unless there are counters to give its speed.
const SHORT_SECONDS: f64 = 0.75;

/// Fills in frontend figures and predictions. A failure costs only those, and becomes a doubt.
pub(super) fn explain(
    comparison: &mut Comparison,
    runner: &Runner,
    trace_all: bool,
    report: &mut dyn FnMut(f64, &str),
) {
    let explained = Calibration::host(|| report(0.0, "calibrating this CPU, once"))
        .and_then(|_| predict(comparison, runner, report))
        .and_then(|()| simulate_others(comparison, runner, trace_all, report));
    comparison.doubts.extend(explained.err().map(|error| Doubt::NotTraced(error.to_string())));
}

fn predict(comparison: &mut Comparison, runner: &Runner, report: &mut dyn FnMut(f64, &str)) -> Result<()> {
    let (before, rest) = comparison.outcomes.split_at_mut(comparison.baseline);
    let Some((baseline, after)) = rest.split_first_mut() else { return Ok(()) };
    let others: Vec<_> =
        before.iter_mut().chain(after).filter(|other| other.variant.has_same_code(&baseline.variant)).collect();
    let layouts: Vec<_> = others.iter().filter_map(|other| other.variant.strategy()).collect();
    if layouts.is_empty() {
        return Ok(());
    }
    report(0.0, &format!("tracing {}", baseline.variant));
    let recording = trace(baseline, runner, BASELINE_BURSTS)?;
    report(0.3, "predicting");
    let what_if = what_if::predict(&recording, &what_if::Options { layouts, ..what_if::Options::quick() }, |_| {})?;
    baseline.frontend = Some(what_if.recorded);
    for (outcome, prediction) in others.into_iter().zip(what_if.layouts) {
        outcome.predicted = Some(Predicted { speedup: prediction.speedup, frontend: prediction.frontend });
    }
    Ok(())
}

fn simulate_others(
    comparison: &mut Comparison,
    runner: &Runner,
    trace_all: bool,
    report: &mut dyn FnMut(f64, &str),
) -> Result<()> {
    let wanted = |outcome: &&mut Outcome| outcome.frontend.is_none() && (trace_all || outcome.predicted.is_none());
    let outcomes: Vec<_> = comparison.outcomes.iter_mut().filter(wanted).collect();
    let count = outcomes.len() as f64;
    for (index, outcome) in outcomes.into_iter().enumerate() {
        report(0.6 + 0.4 * index as f64 / count, &format!("tracing {}", outcome.variant));
        outcome.frontend = Some(model::simulate(&trace(outcome, runner, OTHER_BURSTS)?)?.frontend);
    }
    Ok(())
}

/// Records the span that was timed, and keeps the hardware's counts.
fn trace(outcome: &mut Outcome, runner: &Runner, bursts: usize) -> Result<Recording> {
    runner.check_interrupts()?;
    if outcome.stats.total_seconds < SHORT_SECONDS && Pmu::discover().is_empty() {
        return record_whole(runner, &outcome.variant, outcome.measured.span, outcome.measured.seconds);
    }
    let steady_seconds = outcome.stats.steady_seconds.filter(|_| outcome.measured.span == Span::Steady);
    let recording =
        record_like(runner, &outcome.variant, &JitStats { steady_seconds, ..outcome.stats.clone() }, bursts)?;
    outcome.counters = recording.counters.measured();
    Ok(recording)
}
