//! The programs that a calibration times, and how it times them.
//!
//! Probes are sized from the CPU's structures, so that each overflows some and not others. On a shared machine noise
//! only ever adds time, so each probe's time is the least of many short runs, interleaved with the others'.

use jitscope_layout::{Algorithm, Strategy};

use super::Costs;
use super::native::Loaded;
use super::program::{Dispatch, MULTIPLY, Program, Recipe, SHAPES, Work};
use super::walk::Walk;
use crate::Result;
use crate::model::{Backend, Cpu, Event, Fetcher, Image, LINE, Predictor, Timer};

/// Cycles for a dependent `imul` on every core in the table but Gracemont, where the fitted cycle absorbs the rest.
const MULTIPLY_CYCLES: f64 = 3.0;
/// About how many blocks of a probe the fit replays.
const REPLAYED_BLOCKS: u32 = 5000;
/// The least instructions in a timed run.
const TIMED_INSTRUCTIONS: u32 = 400_000;

/// A program with its events, as the model sees them, and its time.
pub(super) struct Probe {
    pub recipe: Recipe,
    native: Loaded,
    events: Vec<Event>,
    /// Calls in `events`.
    calls: u32,
    /// Multiplications for each operation.
    multiplications: f64,
    /// The least nanoseconds for a call so far.
    pub measured: f64,
}

impl Probe {
    pub fn new(cpu: &Cpu, recipe: Recipe) -> Result<Self> {
        let program = Program::generate(&recipe);
        let calls = (REPLAYED_BLOCKS / (recipe.blocks + 1)).next_multiple_of(SHAPES);
        let mut walk = Walk::new(&program);
        let passes = if recipe.dispatch == Dispatch::Random { 3 } else { 1 };
        let (warm_up, counted) = (walk.calls((recipe.functions * passes).max(calls) + calls), walk.calls(calls));
        let image = Image::recorded(&walk.blocks);
        let (mut predictor, mut fetcher) = (Predictor::new(cpu, &walk.blocks), Fetcher::new(cpu, &image));
        fetcher.warm(&predictor.run(&warm_up));
        let events = fetcher.events(&predictor.run(&counted));
        let ops: f64 = events.iter().map(|event| f64::from(event.ops)).sum();
        let chain = counted.iter().flat_map(|&id| walk.blocks[id].code.windows(MULTIPLY.len()));
        let multiplications = chain.filter(|&bytes| bytes == MULTIPLY).count() as f64 / ops;
        Ok(Self { native: Loaded::map(&program)?, recipe, events, calls, multiplications, measured: f64::INFINITY })
    }

    /// Warms the CPU to the probe and times it twice more.
    pub fn measure(&mut self) {
        let Recipe { functions, blocks, instructions, .. } = self.recipe;
        let calls = (TIMED_INSTRUCTIONS / (blocks * (instructions + 2))).max(functions);
        self.native.time(2 * calls);
        self.measured = self.measured.min(self.native.time(calls)).min(self.native.time(calls));
    }

    /// The nanoseconds for a call that the model gives.
    pub fn modelled(&self, costs: &Costs) -> f64 {
        let steady = (self.multiplications * MULTIPLY_CYCLES * costs.cycle - costs.op).max(0.0);
        Timer::run([Timer::new(costs, Backend { steady, ..Backend::default() })], &self.events)[0].total
            / f64::from(self.calls)
    }

    /// The clock's period, if the probe is [`clock`].
    pub fn cycle(&self) -> f64 {
        let ops: f64 = self.events.iter().map(|event| f64::from(event.ops)).sum();
        self.measured * f64::from(self.calls) / (ops * self.multiplications * MULTIPLY_CYCLES)
    }
}

/// Nothing but a chain of multiplications.
pub(super) fn clock() -> Recipe {
    Recipe { blocks: 2, instructions: 16, work: Work::Multiply(1.0), ..Recipe::default() }
}

/// Tiny functions that overflow the first-level iTLB and nothing else, with and without huge pages.
pub(super) fn page_sizes(cpu: &Cpu) -> [Recipe; 2] {
    let small = sparse(cpu.itlb.entries * 3);
    [Recipe { strategy: small.strategy.huge(), ..small.clone() }, small]
}

/// Tiny functions, about a page apart.
fn sparse(functions: u32) -> Recipe {
    Recipe { functions, blocks: 2, instructions: 2, guards: 1.0, slow_bytes: 4000, ..Recipe::default() }
}

/// The probes that the costs are fitted to.
pub(super) fn recipes(cpu: &Cpu) -> Vec<Recipe> {
    use Algorithm::{HotCold, Lazy, Paged, Random};
    let plain = Recipe::default();
    let guarded = Recipe { guards: 0.8, blocks: 10, instructions: 4, ..plain };
    let flipping = Recipe { guards: 0.6, coin_flips: 0.15, ..guarded };
    let scattered = Recipe { dispatch: Dispatch::Random, ..guarded };
    let chained = Recipe { work: Work::Multiply(0.15), ..guarded };
    let tiny = Recipe { blocks: 2, instructions: 6, guards: 0.5, ..plain };
    let kinds = [
        (&Recipe { blocks: 4, instructions: 20, ..plain }, &[Lazy, Random][..]),
        (&Recipe { blocks: 16, instructions: 8, guards: 0.5, ..plain }, &[Lazy, HotCold, Paged]),
        (&guarded, &[Lazy, HotCold, Random]),
        (&flipping, &[Lazy, HotCold, Random]),
        (&scattered, &[Lazy, HotCold, Paged]),
        (&chained, &[Lazy, Random]),
        (&Recipe { work: Work::Multiply(0.15), ..flipping }, &[Lazy]),
        (&Recipe { blocks: 5, instructions: 8, guards: 0.4, ..plain }, &[Lazy, Paged]),
        (&tiny, &[HotCold, Paged]),
        (&Recipe { dispatch: Dispatch::Indirect, ..tiny }, &[Lazy]),
        (&Recipe { dispatch: Dispatch::Random, ..tiny }, &[HotCold]),
        (&Recipe { dispatch: Dispatch::Random, slow_bytes: 2000, guards: 1.0, ..tiny }, &[Lazy]),
    ];
    let (l1i, l2) = (cpu.l1i.entries * LINE as u32, cpu.l2.entries * LINE as u32);
    let mut recipes = vec![sparse(cpu.l2_itlb.entries * 2)];
    for (kind, algorithms) in kinds {
        let hot_bytes = kind.blocks * (kind.instructions * 17 / 4 + 6);
        for &algorithm in algorithms {
            let sparse = algorithm == Paged || kind.slow_bytes > 1000;
            let most = if sparse { cpu.l2_itlb.entries * 3 / 2 } else { cpu.btb.entries * 2 / kind.blocks };
            let sizes = [l1i / 8, l1i * 3, l2 / 3, l2 * 2].map(|bytes| (bytes / hot_bytes).min(most));
            let mut sizes = Vec::from(sizes.map(|functions| functions.next_multiple_of(SHAPES).max(SHAPES)));
            sizes.dedup();
            // Only a probe that fits the first level of the BTB shows what a taken branch costs there.
            let fitting = (cpu.l1_btb.entries / 3 / (kind.blocks + 1)).max(2);
            sizes.extend((fitting < sizes[0]).then(|| 1 << fitting.ilog2()));
            for functions in sizes {
                let seed = recipes.len() as u64;
                recipes.push(Recipe { functions, strategy: Strategy::new(algorithm), seed, ..kind.clone() });
            }
        }
    }
    recipes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_every_core_some_probe_of_taken_branches_fits_the_first_level_of_the_btb() {
        for cpu in [(6, 0x55), (6, 0x8f), (0x17, 1), (0x19, 1), (0x1a, 0)]
            .map(|(family, model)| Cpu::from_table(family, model))
        {
            let is_branchy = |recipe: &Recipe| recipe.blocks >= 10 && recipe.strategy.algorithm == Algorithm::Lazy;
            let fits = |recipe: &Recipe| recipe.functions * (recipe.blocks + 1) <= cpu.l1_btb.entries / 2;
            assert!(recipes(&cpu).iter().any(|recipe| is_branchy(recipe) && fits(recipe)), "{}", cpu.core);
        }
    }
}
