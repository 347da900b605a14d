//! The frontend's cost for each instruction: a figure with no clock in it, for comparing two recordings.

use super::grounding::Mean;
use super::replay::{self, Case, Fetched};
use super::{Backend, Counts, Estimate, Fetcher, Image, Part, Stretch};
use crate::calibration::Calibration;
use crate::trace::Exact;
use crate::{Recording, Result};

/// With fewer bursts a regression fits mostly noise.
const FEWEST_TO_REGRESS: usize = 8;

struct Sample {
    weight: f64,
    cost: f64,
    /// L1i and iTLB misses for each instruction.
    rates: [f64; 2],
}

/// The nanoseconds that the frontend of `machine` needs for each instruction of the trace, given a backend that never
/// stalls. The interval is that of the choice of bursts.
pub fn cost_per_instruction(recording: &Recording, machine: &Calibration) -> Result<Estimate> {
    let trace = replay::bursts_of(recording)?;
    let (image, parts) = (Image::recorded(&trace.blocks), Part::all(recording, trace));
    let mut fetcher = Fetcher::new(&machine.cpu, &image);
    let unhindered = [Case { costs: machine.costs.clone(), backend: Backend::default() }];
    let sample = |stretch: Stretch| {
        let fetched = Fetched { demand: Default::default(), ..stretch.fetch(&mut fetcher) };
        let mut counts = Counts::default();
        fetched.events.iter().for_each(|event| event.count(&mut counts));
        Sample {
            weight: fetched.weight,
            cost: fetched.time(&unhindered)[0].total,
            rates: [counts.l1i_misses, counts.itlb_misses].map(|misses| misses as f64 / fetched.instructions),
        }
    };
    let mut samples: Vec<Sample> = Stretch::judge(trace, machine, &parts).map(sample).collect();
    // The exact counts are those of the recording's own caches.
    let same_caches = |own: &Calibration| (own.cpu.l1i, own.cpu.itlb) == (machine.cpu.l1i, machine.cpu.itlb);
    if let Some(exact) = &trace.exact
        && exact.instructions > 0
        && samples.len() >= FEWEST_TO_REGRESS
        && recording.calibration.as_ref().is_some_and(same_caches)
    {
        correct(&mut samples, whole_run_rates(exact));
    }
    Ok(mean(&samples, |sample| sample.cost).estimate())
}

fn mean(samples: &[Sample], figure: impl Fn(&Sample) -> f64) -> Mean {
    Mean::of(samples.iter().map(|sample| (sample.weight, figure(sample))))
}

fn whole_run_rates(exact: &Exact) -> [f64; 2] {
    let misses = exact.blocks.iter().map(|block| [block.l1i_misses as f64, block.itlb_misses as f64]);
    misses.fold([0.0; 2], |[l1i, itlb], [a, b]| [l1i + a, itlb + b]).map(|misses| misses / exact.instructions as f64)
}

/// The regression estimator (Cochran, "Sampling Techniques", chapter 7): moves each burst's cost to what it would be
/// at the whole run's miss rates, which takes out the luck of the draw.
///
/// Slopes are kept from going negative, and a rate is used only if the bursts lie on both sides of the whole run's.
fn correct(samples: &mut [Sample], targets: [f64; 2]) {
    let mut slopes = [0.0; 2];
    // Least squares, one slope at a time.
    for rate in [0, 1].into_iter().cycle().take(100) {
        let excess = |sample: &Sample| sample.rates[rate] - targets[rate];
        if !(samples.iter().any(|sample| excess(sample) < 0.0) && samples.iter().any(|sample| excess(sample) > 0.0)) {
            continue;
        }
        let centre = mean(samples, excess).value;
        let variance = mean(samples, |sample| (excess(sample) - centre).powi(2)).value;
        let covariance = mean(samples, |sample| (excess(sample) - centre) * sample.cost).value;
        let step = (covariance / variance).max(-slopes[rate]);
        slopes[rate] += step;
        samples.iter_mut().for_each(|sample| sample.cost -= step * excess(sample));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unlucky_draw_of_bursts_is_corrected() {
        let mut rng = fastrand::Rng::with_seed(0);
        let cost = |[l1i, itlb]: [f64; 2]| 0.1 + 2.0 * l1i + 9.0 * itlb;
        let sample = |rates| Sample { weight: 1.0, cost: cost(rates), rates };
        let mut samples: Vec<Sample> = (0..20).map(|_| sample([0.05 * rng.f64(), 0.004 * rng.f64()])).collect();
        correct(&mut samples, [0.01, 0.001]);
        assert!((mean(&samples, |sample| sample.cost).value - cost([0.01, 0.001])).abs() < 1e-6);
    }
}
