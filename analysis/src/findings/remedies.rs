//! The quick what-ifs behind a report's remedies.

use super::Traced;
use super::comparison::{Layout, Workload};
use crate::model::Estimate;
use crate::what_if::{self, Algorithm, Options, WhatIf};
use crate::{Recording, Result, memory};

/// Where generated code runs less than this share of the instructions, the runtime's own layout is tried too.
const MOSTLY_GENERATED: f64 = 0.8;
/// Keeps the ceiling finite.
const MOST_BOUND: f64 = 0.99;

pub(super) struct Remedies {
    generated: WhatIf,
    native_too: Option<WhatIf>,
}

impl Remedies {
    pub fn predict(recording: &Recording) -> Result<Self> {
        let generated = what_if::predict(recording, &Options::quick(), |_| ())?;
        let everything = Options { layouts: vec![Algorithm::ExtTsp.into()], move_native: true, ..Options::quick() };
        let native_too =
            (generated.movable_share < MOSTLY_GENERATED).then(|| what_if::predict(recording, &everything, |_| ()));
        memory::give_back();
        Ok(Self { generated, native_too: native_too.transpose()? })
    }

    pub fn ranked(&self, recording: &Recording, traced: &Traced) -> Workload {
        let mut workload = Workload::predicted(recording, traced, &self.generated, false);
        workload
            .layouts
            .extend(self.native_too.iter().flat_map(|what_if| &what_if.layouts).map(|p| Layout::predicted(p, true)));
        // The verdict rests on more of the trace than these what-ifs do, and the two must agree.
        let Estimate { value, low, high } = traced.frontend.bound;
        let [value, low, high] = [value, low, high].map(|bound| 1.0 / (1.0 - bound.min(MOST_BOUND)));
        workload.ceiling = Some(Estimate { value, low, high });
        workload.rank();
        workload
    }
}
