//! Layouts side by side: measured on our JIT, predicted from a recording, or both.

use std::cmp::Reverse;

use super::heat_map::Spread;
use super::{HeatMap, Traced};
use crate::experiment::{self, Outcome, Span, Verdict};
use crate::model::{Estimate, Frontend};
use crate::what_if::{Prediction, WhatIf};
use crate::{Error, Recording, Result, counters};

#[derive(Clone, Debug)]
pub struct Comparison {
    pub workloads: Vec<Workload>,
}

/// One program under several layouts.
#[derive(Clone, Debug)]
pub struct Workload {
    pub name: String,
    /// The name of the layout that speed-ups are relative to.
    pub baseline: String,
    pub layouts: Vec<Layout>,
    /// The predicted speed-up of a frontend that never stalls.
    pub ceiling: Option<Estimate>,
    /// The share of instructions in code that the predictions were free to move.
    pub movable_share: Option<f64>,
    /// Each is a sentence that ends with the fix.
    pub doubts: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub name: String,
    pub measured: Option<Measured>,
    pub predicted: Option<Predicted>,
    /// Whether the code of executables and libraries moved too.
    pub moves_native: bool,
    pub frontend: Option<Frontend>,
    /// Whether `frontend` comes from another layout's trace.
    pub frontend_is_predicted: bool,
    /// For each kind of core. Empty without hardware counters.
    pub counters: Vec<counters::Measured>,
    /// The maps of one workload have one scale.
    pub map: Option<HeatMap>,
}

#[derive(Clone, Copy, Debug)]
pub struct Measured {
    pub seconds: f64,
    pub span: Span,
    pub speedup: Estimate,
    /// Whether the difference from the baseline is more than noise.
    pub differs: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Predicted {
    pub speedup: Estimate,
    /// Not judged where there is a measurement.
    pub worth_it: Option<bool>,
}

impl Comparison {
    /// The results of an experiment on our JIT.
    pub fn measured(results: &[experiment::Comparison]) -> Self {
        Self { workloads: results.iter().map(Workload::measured).collect() }
    }

    /// A what-if of one recording.
    pub fn predicted(recording: &Recording, what_if: &WhatIf, moves_native: bool) -> Result<Self> {
        let traced = Traced::of(recording)?.ok_or_else(|| Error::Refused("the recording has no trace".into()))?;
        let mut workload = Workload::predicted(recording, &traced, what_if, moves_native);
        workload.doubts = recording.doubts.iter().map(ToString::to_string).collect();
        Ok(Self { workloads: vec![workload] })
    }
}

impl Layout {
    pub(super) fn predicted(prediction: &Prediction, moves_native: bool) -> Self {
        Self {
            name: prediction.strategy.to_string(),
            predicted: Some(Predicted { speedup: prediction.speedup, worth_it: Some(prediction.worth_it) }),
            moves_native,
            frontend: Some(prediction.frontend.clone()),
            frontend_is_predicted: true,
            ..Self::default()
        }
    }
}

impl Workload {
    /// The name of the layout that a recording ran with.
    pub const RECORDED: &str = "recorded";

    fn measured(result: &experiment::Comparison) -> Self {
        let placements: Vec<_> = result.outcomes.iter().map(|outcome| &*outcome.stats.code_map).collect();
        let layout = |(outcome, map): (&Outcome, HeatMap)| {
            let Outcome { measured, predicted, frontend, .. } = outcome;
            let differs = matches!(measured.verdict, Verdict::Faster | Verdict::Slower);
            Layout {
                name: outcome.variant.to_string(),
                measured: Some(Measured {
                    seconds: measured.seconds,
                    span: measured.span,
                    speedup: measured.speedup,
                    differs,
                }),
                predicted: predicted.as_ref().map(|predicted| Predicted { speedup: predicted.speedup, worth_it: None }),
                frontend: frontend.as_ref().or(predicted.as_ref().map(|predicted| &predicted.frontend)).cloned(),
                frontend_is_predicted: frontend.is_none() && predicted.is_some(),
                moves_native: false,
                counters: outcome.counters.clone(),
                map: (map.bytes > 0).then_some(map),
            }
        };
        Self {
            name: result.program.clone(),
            baseline: result.outcomes[result.baseline].variant.to_string(),
            layouts: result.outcomes.iter().zip(HeatMap::of_hot_and_cold(&placements)).map(layout).collect(),
            ceiling: None,
            movable_share: None,
            doubts: result.doubts.iter().map(ToString::to_string).collect(),
        }
    }

    pub(super) fn predicted(recording: &Recording, traced: &Traced, what_if: &WhatIf, moves_native: bool) -> Self {
        let addresses = [None].into_iter().chain(what_if.layouts.iter().map(|prediction| Some(&*prediction.addresses)));
        let spreads: Vec<_> = addresses
            .map(|addresses| Spread::of(recording, &traced.blocks, &what_if.replayed, addresses, moves_native))
            .collect();
        let recorded =
            Layout { name: Self::RECORDED.into(), frontend: Some(what_if.recorded.clone()), ..Layout::default() };
        let others = what_if.layouts.iter().map(|prediction| Layout::predicted(prediction, moves_native));
        let layouts = [recorded].into_iter().chain(others).zip(HeatMap::to_one_scale(&spreads));
        let mut workload = Self {
            name: super::title(recording),
            baseline: Self::RECORDED.into(),
            layouts: layouts.map(|(layout, map)| Layout { map: Some(map), ..layout }).collect(),
            ceiling: Some(what_if.ceiling),
            movable_share: Some(what_if.movable_share),
            doubts: Vec::new(),
        };
        workload.rank();
        workload
    }

    /// Puts the recorded layout first, and then the predicted ones from best to worst.
    pub(super) fn rank(&mut self) {
        self.layouts.sort_by_key(|layout| layout.predicted.map(|predicted| Reverse(in_percent(predicted.speedup))));
    }

    /// The layout that beats the baseline by most, if any does by more than noise. A clock outranks a prediction.
    pub fn best(&self) -> Option<&Layout> {
        let gain = |layout: &Layout| match (layout.measured, layout.predicted) {
            (Some(measured), _) => (measured.differs && measured.speedup.value > 1.0).then_some(measured.speedup),
            (None, predicted) => {
                predicted.filter(|predicted| predicted.worth_it == Some(true)).map(|predicted| predicted.speedup)
            }
        };
        let gains = self.layouts.iter().filter_map(|layout| Some((layout, gain(layout)?)));
        gains.rev().max_by_key(|&(_, gain)| in_percent(gain)).map(|(layout, _)| layout)
    }

    pub fn baseline(&self) -> Option<&Layout> {
        self.layouts.iter().find(|layout| layout.name == self.baseline)
    }
}

/// Layouts that agree to the percent are equal, and the earlier, simpler one ranks first.
fn in_percent(speedup: Estimate) -> u64 {
    (speedup.value * 100.0).round() as u64
}
