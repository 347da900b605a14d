//! What frontend events cost on this machine.
//!
//! About a hundred generated programs are timed natively and run through the model, and the costs are those at which the
//! two agree best. No other program ever enters into them. A calibration is cached for each CPU, and saved in each
//! recording so that its report is the same anywhere.

mod costs;
mod fit;
mod native;
mod probes;
mod program;
mod store;

pub(crate) use store::folder as cache_folder;
mod walk;

use std::time::{Duration, Instant};

pub use costs::Costs;
pub use native::Loaded;
use probes::Probe;
pub use program::{Dispatch, Program, Recipe, SHAPES, Work};
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::model::Cpu;

/// Probes are timed in rounds for this long, and for at least [`MIN_ROUNDS`].
const TIMING: Duration = Duration::from_millis(2500);
const MIN_ROUNDS: u32 = 4;
/// Huge pages are taken to work if they speed a probe bound by iTLB misses up by this much.
const HUGE_PAGE_GAIN: f64 = 1.25;

/// A CPU's sizes and costs: all that the model knows of a machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub cpu: Cpu,
    pub costs: Costs,
    /// Whether huge pages extend the iTLB's reach. They do not in a guest whose host backs it with small pages.
    pub huge_pages: bool,
    /// The median error with which the model, at these costs, gives the probes' own times, as a share.
    pub error: f64,
}

impl Calibration {
    /// This machine's calibration: the cached one, or else a new one, which is announced and takes a few seconds.
    pub fn host(on_measure: impl FnOnce()) -> Result<Self> {
        Self::cached().map(Ok).unwrap_or_else(|| {
            // Two calibrations at once would disturb each other, and the second can use the first's result.
            let _turn = store::lock();
            Self::cached().map(Ok).unwrap_or_else(|| {
                on_measure();
                Self::measure()
            })
        })
    }

    /// This machine's calibration, if it has been measured.
    pub fn cached() -> Option<Self> {
        store::load(&Cpu::host())
    }

    /// Runs the probes again and replaces the cached calibration.
    pub fn measure() -> Result<Self> {
        let cpu = Cpu::host();
        let recipes = [probes::clock()].into_iter().chain(probes::recipes(&cpu)).chain(probes::page_sizes(&cpu));
        let mut probes = recipes.map(|recipe| Probe::new(&cpu, recipe)).collect::<Result<Vec<_>>>()?;
        let start = Instant::now();
        for _ in (0..).take_while(|&round| round < MIN_ROUNDS || start.elapsed() < TIMING) {
            probes.iter_mut().for_each(Probe::measure);
        }
        let huge = probes.swap_remove(probes.len() - 2);
        let huge_pages = probes[probes.len() - 1].measured > huge.measured * HUGE_PAGE_GAIN;

        let errors =
            |costs: &Costs| Vec::from_iter(probes.iter().map(|probe| (probe.modelled(costs) / probe.measured).ln()));
        let costs = fit::fit(&Costs::guessed(&cpu, probes[0].cycle()), errors);
        let mut errors: Vec<f64> = errors(&costs).iter().map(|error| error.exp_m1().abs()).collect();
        errors.sort_by(f64::total_cmp);
        let calibration = Self { cpu, costs, huge_pages, error: errors[errors.len() / 2] };
        store::save(&calibration);
        Ok(calibration)
    }

    /// A calibration that was never measured, for tests: typical costs at 3 GHz.
    pub fn guessed(cpu: Cpu) -> Self {
        Self { costs: Costs::guessed(&cpu, 1.0 / 3.0), cpu, huge_pages: true, error: 0.25 }
    }
}
