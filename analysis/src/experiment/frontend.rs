//! Explains a comparison: traces the baseline, and predicts the other layouts from that trace alone.

use std::fs::File;
use std::path::Path;

use super::runner::Runner;
use super::{Comparison, Doubt, Predicted, Variant};
use crate::record::{self, Launch, Target};
use crate::{Error, Recording, Result, what_if};

/// Fills in frontend figures and predictions. A failure costs only those, and becomes a doubt.
pub(super) fn explain(comparison: &mut Comparison, runner: &Runner, report: &mut dyn FnMut(f64, &str)) {
    if let Err(error) = predict(comparison, runner, report) {
        comparison.doubts.push(Doubt::NotTraced(error.to_string()));
    }
}

fn predict(comparison: &mut Comparison, runner: &Runner, report: &mut dyn FnMut(f64, &str)) -> Result<()> {
    let baseline = comparison.outcomes[comparison.baseline].variant.clone();
    report(0.0, &format!("tracing {baseline}"));
    let recording = trace(runner, &baseline)?;
    comparison.outcomes[comparison.baseline].counters = recording.counters.measured();

    report(0.5, "predicting");
    let position = comparison.baseline;
    let others = comparison.outcomes.iter_mut().enumerate().filter(|(index, _)| *index != position);
    let others: Vec<_> =
        others.map(|(_, outcome)| outcome).filter(|outcome| outcome.variant.has_same_code(&baseline)).collect();
    let layouts = others.iter().filter_map(|outcome| outcome.variant.strategy()).collect();
    let what_if = what_if::predict(&recording, &what_if::Options { layouts, ..what_if::Options::quick() }, |_| {})?;
    for (outcome, prediction) in others.into_iter().zip(what_if.layouts) {
        outcome.predicted = Some(Predicted { speedup: prediction.speedup, frontend: prediction.frontend });
    }
    comparison.outcomes[position].frontend = Some(what_if.recorded);
    Ok(())
}

fn trace(runner: &Runner, variant: &Variant) -> Result<Recording> {
    let null = Path::new("/dev/null");
    let nothing = || File::options().read(true).write(true).open(null).map(Some).map_err(Error::file("open", null));
    let command = runner.command(variant, 0, "--jitdump".into());
    let launch = Launch { command, stdin: nothing()?, stdout: nothing()?, stderr: nothing()?, ..Launch::default() };
    record::record(Target::Launch(launch), &record::Options::default(), &mut |_| {})
}
