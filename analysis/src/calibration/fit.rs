//! Finds the costs at which the model gives the probes' measured times.
//!
//! Levenberg-Marquardt on the logarithms of both, so that costs stay positive and each probe's relative error counts
//! alike. A Cauchy loss keeps a disturbed or ill-modelled probe from dragging the rest, and a weak pull towards the
//! starting guess settles the costs that no probe can tell apart on a given CPU.

use super::Costs;
use super::costs::COUNT;

type Vector = [f64; COUNT];

/// Relative errors beyond this count for less and less.
const OUTLIER: f64 = 0.15;
/// Moving a cost by a factor of e weighs as much as this relative error in one probe.
const PULL: f64 = 0.15;
const ROUNDS: usize = 12;
/// The step of the numerical derivative: wide, since the model is only piecewise smooth.
const NUDGE: f64 = 0.05;

/// `errors` gives, for each probe, the logarithm of modelled over measured time.
pub(super) fn fit(guess: &Costs, errors: impl Fn(&Costs) -> Vec<f64>) -> Costs {
    let start = guess.to_array();
    let costs = |shifts: &Vector| Costs::from_array(std::array::from_fn(|i| start[i] * shifts[i].exp()));
    let loss = |shifts: &Vector, errors: &[f64]| {
        let misfit: f64 = errors.iter().map(|error| OUTLIER.powi(2) * (error / OUTLIER).powi(2).ln_1p()).sum();
        misfit + shifts.iter().map(|shift| (PULL * shift).powi(2)).sum::<f64>()
    };
    let mut shifts = [0.0; COUNT];
    let mut current = errors(guess);
    let mut damping = 0.1;
    for _ in 0..ROUNDS {
        let slopes: [Vec<f64>; COUNT] = std::array::from_fn(|i| {
            let mut nudged = shifts;
            nudged[i] += NUDGE;
            errors(&costs(&nudged)).iter().zip(&current).map(|(new, old)| (new - old) / NUDGE).collect()
        });
        let weights: Vec<f64> = current.iter().map(|error| 1.0 / (1.0 + (error / OUTLIER).powi(2))).collect();
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).zip(&weights).map(|((a, b), w)| a * b * w).sum::<f64>();
        let descent: Vector = std::array::from_fn(|i| -dot(&slopes[i], &current) - PULL.powi(2) * shifts[i]);
        let curvature: [Vector; COUNT] = slopes.each_ref().map(|a| slopes.each_ref().map(|b| dot(a, b)));
        for _ in 0..4 {
            let step = solve(&curvature, PULL.powi(2) + damping, &descent);
            let trial = std::array::from_fn(|i| shifts[i] + step[i].clamp(-1.0, 1.0));
            let outcome = errors(&costs(&trial));
            if loss(&trial, &outcome) < loss(&shifts, &current) {
                (shifts, current, damping) = (trial, outcome, damping / 4.0);
                break;
            }
            damping *= 8.0;
        }
    }
    costs(&shifts)
}

/// Solves `(matrix + ridge * I) x = target` by Gauss-Seidel, which converges since the sum is positive definite.
fn solve(matrix: &[Vector; COUNT], ridge: f64, target: &Vector) -> Vector {
    let mut x = [0.0; COUNT];
    for i in (0..COUNT).cycle().take(COUNT * 500) {
        let row: f64 = matrix[i].iter().zip(&x).map(|(a, x)| a * x).sum();
        x[i] += (target[i] - row - ridge * x[i]) / (matrix[i][i] + ridge);
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Cpu;

    #[test]
    fn recovers_known_costs_despite_disturbed_probes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let guess = Costs::guessed(&Cpu::from_table(6, 0x55), 0.3);
        let truth = guess.to_array().map(|cost| cost * (0.5 + 1.5 * rng.f64()));
        // Each probe is ruled by one cost, with a little of another.
        let time = |costs: &Vector, probe: usize| {
            let (main, other) = (probe % COUNT, probe / 3 % COUNT);
            costs[main] / truth[main] + 0.2 * costs[other] / truth[other]
        };
        let measured = |probe| time(&truth, probe) * if probe % 11 == 0 { 2.0 } else { 1.0 };
        let errors = |costs: &Costs| {
            (0..4 * COUNT).map(|probe| (time(&costs.to_array(), probe) / measured(probe)).ln()).collect()
        };
        for (fitted, truth) in fit(&guess, errors).to_array().into_iter().zip(truth) {
            assert!((fitted / truth - 1.0).abs() < 0.05, "{fitted} against {truth}");
        }
    }
}
