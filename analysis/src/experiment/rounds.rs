//! Decides what runs when.

use std::time::Duration;

use fastrand::Rng;

use super::Variant;
use super::runner::Run;
use super::statistics::FEWEST_PAIRS;
use crate::Result;

/// Beyond this, intervals narrow more slowly than patience runs out.
const MOST_ROUNDS: usize = 40;

/// A variant this many times slower than the baseline needs no more than one run to be told from it.
const FAR_SLOWER: f64 = 3.0;

/// The code starts at a random byte among this many, which covers every set of the L1i and the op cache, and every
/// way in which blocks can straddle lines.
const OFFSETS: u32 = 64 << 10;

/// How long to time one program.
pub(super) struct Schedule {
    pub(super) budget: Duration,
    /// A fixed number, in place of the budget.
    pub(super) rounds: Option<usize>,
}

impl Schedule {
    /// The runs of each variant, by round. `execute` gets the share done so far, a variant and a code offset.
    pub(super) fn run(
        &self,
        variants: &[Variant],
        baseline: usize,
        rng: &mut Rng,
        mut execute: impl FnMut(f64, &Variant, u32) -> Result<Run>,
    ) -> Result<Vec<Vec<Run>>> {
        let mut runs = vec![Vec::new(); variants.len()];
        let mut order: Vec<usize> = (0..variants.len()).collect();
        let (mut round, mut rounds) = (0, FEWEST_PAIRS);
        let mut done = 0.0_f64;
        while round < rounds {
            rng.shuffle(&mut order);
            let offset = rng.u32(..OFFSETS);
            for (position, &index) in order.iter().enumerate() {
                let share = position as f64 / order.len() as f64;
                done = done.max((round as f64 + share) / rounds as f64);
                runs[index].push(execute(done, &variants[index], offset)?);
            }
            if round == 0 {
                rounds = self.plan(&runs, variants, baseline, &mut order);
            }
            round += 1;
        }
        Ok(runs)
    }

    /// After the first round: gives the number of rounds, and drops an interpreter that would use up the budget.
    fn plan(&self, runs: &[Vec<Run>], variants: &[Variant], baseline: usize, order: &mut Vec<usize>) -> usize {
        if let Some(rounds) = self.rounds {
            return rounds.max(2);
        }
        let seconds = |index: &usize| runs[*index][0].elapsed.as_secs_f64();
        let first_round: f64 = order.iter().map(seconds).sum();
        let budget = self.budget.as_secs_f64();
        if first_round * FEWEST_PAIRS as f64 > budget / 2.0 {
            order.retain(|index| {
                variants[*index] != Variant::Interpreter || seconds(index) < FAR_SLOWER * seconds(&baseline)
            });
        }
        let later_rounds = (budget - first_round) / order.iter().map(seconds).sum::<f64>();
        (later_rounds as usize).saturating_add(1).clamp(FEWEST_PAIRS, MOST_ROUNDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::experiment::comparison::compare;
    use crate::experiment::{Comparison, JitStats, Verdict};

    /// An experiment on a made-up machine whose speed drifts, and where one run in ten takes up to twice as long.
    fn experiment(seed: u64, seconds: &[(&str, f64)]) -> Comparison {
        let variants: Vec<Variant> = seconds.iter().map(|(name, _)| name.parse().unwrap()).collect();
        let (mut noise, mut drift, mut last_done) = (Rng::with_seed(!seed), 1.0, 0.0);
        let execute = |done, variant: &Variant, _| {
            assert!((last_done..1.0).contains(&done));
            last_done = done;
            drift *= 1.0 + 0.01 * noise.f64();
            let disturbance = if noise.u8(..10) == 0 { noise.f64() } else { 0.02 * noise.f64() };
            let own = seconds[variants.iter().position(|other| other == variant).unwrap()].1;
            let total_seconds = own * drift * (1.0 + disturbance);
            let stats = JitStats { total_seconds, steady_seconds: Some(total_seconds * 0.8), ..JitStats::default() };
            Ok(Run { stats, elapsed: Duration::from_secs_f64(total_seconds), output: Default::default() })
        };
        let schedule = Schedule { budget: Duration::from_secs(8), rounds: None };
        compare("test", &variants, 0, schedule.run(&variants, 0, &mut Rng::with_seed(seed), execute).unwrap())
    }

    fn times_found(verdict: Verdict, seconds: &[(&str, f64)]) -> usize {
        (0..400).filter(|&seed| experiment(seed, seconds).outcomes[1].measured.verdict == verdict).count()
    }

    #[test]
    fn a_layout_seldom_differs_from_itself() {
        for seconds in [0.2, 2.0] {
            assert!(times_found(Verdict::NoDifference, &[("lazy", seconds), ("lazy", seconds)]) >= 370);
        }
    }

    #[test]
    fn a_real_gain_is_found() {
        assert!(times_found(Verdict::Faster, &[("lazy", 0.2), ("tuned", 0.15)]) >= 380);
    }

    #[test]
    fn a_slow_interpreter_runs_once_and_leaves_the_budget_to_the_layouts() {
        let outcomes = experiment(1, &[("lazy", 0.2), ("interpreter", 3.0), ("tuned", 0.2)]).outcomes;
        assert_eq!((outcomes[1].measured.runs.len(), outcomes[1].measured.verdict), (1, Verdict::Slower));
        assert!(outcomes[2].measured.runs.len() > FEWEST_PAIRS);
    }
}
