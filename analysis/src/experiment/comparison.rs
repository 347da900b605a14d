//! Turns runs into timings, verdicts and doubts.

use statrs::statistics::{Data, OrderStatistics};

use super::runner::Run;
use super::statistics::{median, speedup};
use super::{Comparison, Doubt, Outcome, Span, Timing, Variant, Verdict};
use crate::model::Estimate;

/// A steady state shorter than this share of the run is only its tail, and says little about the program.
const LEAST_STEADY_SHARE: f64 = 0.1;
const LEAST_SECONDS: f64 = 0.01;
/// The interquartile range, as a share of the median, above which a machine counts as noisy.
const MOST_SPREAD: f64 = 0.2;

/// `runs` has at least one run for each variant, and two for the baseline.
pub(super) fn compare(program: &str, variants: &[Variant], baseline: usize, runs: Vec<Vec<Run>>) -> Comparison {
    let is_settled = |runs: &[Run]| {
        let steady = times(runs, Span::Steady);
        steady.len() == runs.len() && median(&steady) >= LEAST_STEADY_SHARE * median(&times(runs, Span::Whole))
    };
    let settles = is_settled(&runs[baseline]);
    let outcome = |(index, variant): (usize, &Variant)| {
        let own = &runs[index];
        let is_steady =
            settles && variant.has_same_code(&variants[baseline]) && times(own, Span::Steady).len() == own.len();
        let span = if is_steady { Span::Steady } else { Span::Whole };
        let measured = timing(span, own, (index != baseline).then_some(&runs[baseline]));
        let fastest = own.iter().map(|run| &run.stats).min_by(|a, b| a.total_seconds.total_cmp(&b.total_seconds));
        let stats = fastest.cloned().unwrap_or_default();
        Outcome { variant: variant.clone(), measured, predicted: None, frontend: None, counters: Vec::new(), stats }
    };
    let outcomes: Vec<_> = variants.iter().enumerate().map(outcome).collect();

    let Timing { seconds, runs: baseline_times, .. } = &outcomes[baseline].measured;
    let spread = Data::new(baseline_times.clone()).interquartile_range() / seconds;
    let doubts = [
        check_output(variants, baseline, &runs),
        (!settles && variants[baseline] != Variant::Interpreter).then_some(Doubt::NoSteadyState),
        (*seconds < LEAST_SECONDS).then_some(Doubt::TooShort(*seconds)),
        (*seconds >= LEAST_SECONDS && spread > MOST_SPREAD).then_some(Doubt::Noisy(spread)),
    ];
    Comparison { program: program.to_owned(), baseline, doubts: doubts.into_iter().flatten().collect(), outcomes }
}

fn times(runs: &[Run], span: Span) -> Vec<f64> {
    let seconds =
        |run: &Run| if span == Span::Steady { run.stats.steady_seconds } else { Some(run.stats.total_seconds) };
    runs.iter().filter_map(seconds).collect()
}

fn timing(span: Span, own: &[Run], baseline: Option<&[Run]>) -> Timing {
    let runs = times(own, span);
    let speedup = baseline.map(|baseline| speedup(&times(baseline, span), &runs));
    let verdict = match speedup {
        None => Verdict::Baseline,
        Some(speedup) if speedup.low > 1.0 => Verdict::Faster,
        Some(speedup) if speedup.high < 1.0 => Verdict::Slower,
        Some(_) => Verdict::NoDifference,
    };
    let speedup = speedup.unwrap_or(Estimate { value: 1.0, low: 1.0, high: 1.0 });
    Timing { span, seconds: median(&runs), speedup, verdict, runs }
}

fn check_output(variants: &[Variant], baseline: usize, runs: &[Vec<Run>]) -> Option<Doubt> {
    let expected = &runs[baseline][0].output;
    let differing = |runs: &[Run]| runs.iter().find(|run| run.output != *expected).map(|run| run.output.clone());
    if differing(&runs[baseline]).is_some() {
        return Some(Doubt::OutputVaries);
    }
    let (variant, found) = variants.iter().zip(runs).find_map(|(variant, runs)| Some((variant, differing(runs)?)))?;
    Some(Doubt::OutputDiffers { variant: variant.to_string(), place: found.departure_from(expected) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::JitStats;
    use crate::experiment::output::Output;

    fn runs(total_seconds: f64, steady_seconds: Option<f64>, output: &str) -> Vec<Run> {
        let stats = JitStats { total_seconds, steady_seconds, ..JitStats::default() };
        vec![Run { stats, elapsed: Default::default(), output: Output::read(output.as_bytes()).unwrap() }; 6]
    }

    fn against_lazy(baseline: Vec<Run>, name: &str, other: Vec<Run>) -> Comparison {
        compare("test", &["lazy".parse().unwrap(), name.parse().unwrap()], 0, vec![baseline, other])
    }

    #[test]
    fn only_the_same_code_is_compared_by_its_steady_state() {
        for (name, span, speedup) in
            [("tuned", Span::Steady, 4.0), ("lazy:no-inline", Span::Whole, 2.0), ("interpreter", Span::Whole, 2.0)]
        {
            let comparison = against_lazy(runs(1.0, Some(0.8), ""), name, runs(0.5, Some(0.2), ""));
            let measured = &comparison.outcomes[1].measured;
            assert_eq!((measured.span, measured.verdict, &comparison.doubts[..]), (span, Verdict::Faster, &[][..]));
            assert!((measured.speedup.value - speedup).abs() < 1e-9);
        }
    }

    #[test]
    fn a_program_that_never_settles_is_timed_whole() {
        for steady in [None, Some(0.01)] {
            let comparison = against_lazy(runs(1.0, steady, ""), "tuned", runs(1.0, steady, ""));
            assert_eq!(
                (comparison.outcomes[1].measured.span, comparison.doubts),
                (Span::Whole, vec![Doubt::NoSteadyState])
            );
        }
    }

    #[test]
    fn changed_output_is_a_failure_unless_the_baseline_changes_too() {
        let printing = |output| runs(1.0, Some(1.0), output);
        let differs = against_lazy(printing("same\n41\n"), "tuned", printing("same\n42\n"));
        let place = r#"at line 2, with "42" in place of "41""#.into();
        let expected = Doubt::OutputDiffers { variant: "tuned".into(), place };
        assert!(differs.output_differs());
        assert_eq!(differs.doubts, [expected]);
        let varies = against_lazy([printing("1"), printing("2")].concat(), "tuned", printing("3"));
        assert_eq!(varies.doubts, [Doubt::OutputVaries]);
    }
}
