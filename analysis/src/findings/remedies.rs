//! The quick what-ifs behind a report's remedies.

use super::Traced;
use super::comparison::{Layout, Workload};
use crate::model::Estimate;
use crate::recording::FrameId;
use crate::what_if::{self, Algorithm, Options, WhatIf};
use crate::{Recording, Result, memory};

/// Where generated code runs less than this share of the instructions, the runtime's own layout is tried too.
const MOSTLY_GENERATED: f64 = 0.8;
/// Keeps the ceiling finite.
const MOST_BOUND: f64 = 0.99;

pub(super) enum Remedies {
    Generated(WhatIf),
    Both {
        generated: WhatIf,
        everything: Box<WhatIf>,
    },
    /// No generated code ran.
    Native(WhatIf),
}

impl Remedies {
    pub fn predict(recording: &Recording) -> Result<Self> {
        let predict = |options| what_if::predict(recording, &options, |_| ());
        let everything =
            || predict(Options { layouts: vec![Algorithm::ExtTsp.into()], move_native: true, ..Options::quick() });
        let is_generated = |&frame: &FrameId| recording.functions[recording.frames[frame].function].kind.is_generated();
        let generated = recording.block_frames.iter().any(is_generated).then(|| predict(Options::quick()));
        let remedies = match generated.transpose()? {
            Some(generated) if generated.movable_share >= MOSTLY_GENERATED => Self::Generated(generated),
            Some(generated) => Self::Both { generated, everything: everything()?.into() },
            None => Self::Native(everything()?),
        };
        memory::give_back();
        Ok(remedies)
    }

    pub fn ranked(&self, recording: &Recording, traced: &Traced) -> Workload {
        let (Self::Generated(first) | Self::Both { generated: first, .. } | Self::Native(first)) = self;
        let mut workload = Workload::predicted(recording, traced, first, matches!(self, Self::Native(_)));
        if let Self::Both { everything, .. } = self {
            workload.layouts.extend(everything.layouts.iter().map(|prediction| Layout::predicted(prediction, true)));
        }
        // The verdict rests on more of the trace than these what-ifs do, and the two must agree.
        let Estimate { value, low, high } = traced.frontend.bound;
        let [value, low, high] = [value, low, high].map(|bound| 1.0 / (1.0 - bound.min(MOST_BOUND)));
        workload.ceiling = Some(Estimate { value, low, high });
        workload.rank();
        workload
    }
}
