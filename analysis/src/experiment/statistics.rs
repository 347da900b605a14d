//! Speed-ups with intervals, from times taken in rounds.
//!
//! Times on a shared machine have outliers, so the estimate is Hodges and Lehmann's (the median of the pairwise means
//! of the log ratios) and the interval inverts Wilcoxon's signed-rank test (Hollander and Wolfe, "Nonparametric
//! Statistical Methods", chapter 3). If two variants are the same, the random order makes each ratio as likely as its
//! inverse. That is all the test assumes, so it finds a false difference at most one time in twenty under any noise.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::{Data, Median, Statistics};

use crate::model::Estimate;

/// The chance of missing on each side of a 95% interval.
const TAIL: f64 = 0.025;

/// The fewest pairs whose signs alone can be that unlikely.
pub(super) const FEWEST_PAIRS: usize = 6;

/// How many times as fast the variant is. Its times pair with the first of the baseline's, of which there are at least two.
pub(super) fn speedup(baseline: &[f64], variant: &[f64]) -> Estimate {
    let logs = |times: &[f64]| times.iter().map(|seconds| seconds.max(1e-9).ln()).collect::<Vec<_>>();
    let (baseline, variant) = (logs(baseline), logs(variant));
    let [low, value, high] =
        if variant.len() >= FEWEST_PAIRS { paired(&baseline, &variant) } else { unpaired(&baseline, &variant) }
            .map(f64::exp);
    Estimate { value, low, high }
}

pub(super) fn median(values: &[f64]) -> f64 {
    Data::new(values.to_vec()).median()
}

fn paired(baseline: &[f64], variant: &[f64]) -> [f64; 3] {
    let differences: Vec<f64> = baseline.iter().zip(variant).map(|(baseline, variant)| baseline - variant).collect();
    let mut means: Vec<f64> = (0..differences.len())
        .flat_map(|i| differences[i..].iter().map(|other| other.midpoint(differences[i])).collect::<Vec<_>>())
        .collect();
    means.sort_by(f64::total_cmp);
    let outside = critical_rank_sum(differences.len());
    [means[outside], median(&means), means[means.len() - 1 - outside]]
}

/// The largest sum of positive ranks that random signs on `pairs` ranks reach or stay under with at most [`TAIL`].
fn critical_rank_sum(pairs: usize) -> usize {
    let mut chances = vec![0.0; pairs * (pairs + 1) / 4 + 1];
    chances[0] = 1.0;
    for rank in 1..=pairs {
        for sum in (0..chances.len()).rev() {
            chances[sum] = (chances[sum] + sum.checked_sub(rank).map_or(0.0, |without| chances[without])) / 2.0;
        }
    }
    let cumulative = chances.iter().scan(0.0, |total, chance| {
        *total += chance;
        Some(*total)
    });
    cumulative.take_while(|&total| total <= TAIL).count().saturating_sub(1)
}

/// Student's interval for a variant with too few runs to rank, taking its relative noise to be the baseline's.
fn unpaired(baseline: &[f64], variant: &[f64]) -> [f64; 3] {
    let (many, few) = (baseline.len() as f64, variant.len() as f64);
    let t = StudentsT::new(0.0, 1.0, many - 1.0).map_or(f64::INFINITY, |t| t.inverse_cdf(1.0 - TAIL));
    let margin = t * baseline.std_dev() * (1.0 / many + 1.0 / few).sqrt();
    let centre = baseline.mean() - variant.mean();
    [centre - margin, centre, centre + margin]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn critical_values_are_the_published_ones() {
        assert_eq!([6, 7, 8, 10, 15, 20, 30].map(critical_rank_sum), [0, 2, 3, 8, 25, 52, 137]);
    }

    #[test]
    fn one_disturbed_run_does_not_move_the_estimate() {
        let baseline = [2.0, 2.02, 1.98, 2.01, 1.99, 2.0, 2.03, 1.97, 2.0, 2.0];
        let mut variant = [1.0; 10];
        variant[3] = 5.0;
        assert!((speedup(&baseline, &variant).value - 2.0).abs() < 0.01);
    }

    #[test]
    fn a_single_slow_run_still_gets_an_interval() {
        let Estimate { value, low, high } = speedup(&[1.0, 1.02, 0.98, 1.01, 0.99, 1.0], &[20.0]);
        assert!(0.047 < low && low < value && value < high && high < 0.053, "{low} {value} {high}");
    }
}
