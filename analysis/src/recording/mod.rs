//! A recording: everything known about one run, with every address already given its name.
//!
//! A recording is self-contained. Reading it needs no process, binary or side file.
//!
//! Invariants, checked when a file is loaded: every id names a row of its table, and a stack's caller comes before
//! it in [`Recording::stacks`]. Times are nanoseconds on the recorder's clock, `CLOCK_MONOTONIC` for our own.
//!
//! These types are the file format. Changing one, or any type stored in one, needs a new [`FORMAT`] and a reader
//! for the old one. The files in `tests/recordings` hold us to that.

mod code;
mod doubt;
mod file;
mod pools;
mod run;
mod samples;
mod table;

use std::ops::Range;

use serde::{Deserialize, Serialize};

pub use code::{Code, Frame, Function, Kind, Label, Line, Mapping, SourceFrame, Tier};
pub use doubt::Doubt;
pub use file::FORMAT;
pub(crate) use file::MAGIC;
pub(crate) use pools::Pool;
pub use run::{Exit, Machine, Process, RuntimeSetup, Source, Thread};
pub use samples::{Branch, Event, Sample, Stack, Unit};
pub use table::{CodeId, EventId, FileId, FrameId, FunctionId, Id, MappingId, ProcessId, StackId, Table, ThreadId};

/// One run of one program, or what a dump or map alone says about one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    pub source: Source,
    pub machine: Machine,
    /// From the start to the end of the recording. Empty when the input has no times.
    pub span: Range<u64>,
    /// What was added to the command to make its runtimes name their code.
    pub setup: Vec<RuntimeSetup>,
    pub processes: Table<ProcessId, Process>,
    pub threads: Table<ThreadId, Thread>,
    /// What was sampled. In our own recordings the first is time or cycles.
    pub events: Table<EventId, Event>,
    /// In order of time. Samples taken while a thread ran under the tracer are left out.
    pub samples: Vec<Sample>,
    pub stacks: Table<StackId, Stack>,
    /// Taken branches from hardware branch stacks, summed.
    pub branches: Vec<Branch>,
    pub frames: Table<FrameId, Frame>,
    /// Every function that a JIT announced, and the native and kernel functions that were seen running.
    pub functions: Table<FunctionId, Function>,
    /// The versions of those functions.
    pub code: Table<CodeId, Code>,
    pub mappings: Table<MappingId, Mapping>,
    /// Names of source files.
    pub files: Table<FileId, String>,
    /// The blocks that ran, if the program was traced.
    pub trace: Option<crate::trace::Trace>,
    /// The symbol of each block of the trace, indexed like the trace's blocks.
    pub block_frames: Vec<FrameId>,
    /// The sizes and costs of the CPU that ran the program. Present with a trace.
    pub calibration: Option<crate::calibration::Calibration>,
    /// How fast the traced work ran natively, if that could be measured.
    pub native_speed: Option<crate::model::NativeSpeed>,
    /// What hardware counters counted, or why they did not.
    pub counters: crate::counters::Readings,
    /// What is doubtful about the input. Each prints as a warning with its fix.
    pub doubts: Vec<Doubt>,
}

impl Recording {
    /// The frames of a stack, from the sampled instruction out to the oldest caller.
    pub fn frames_of(&self, stack: StackId) -> impl Iterator<Item = FrameId> {
        std::iter::successors(Some(stack), |&stack| self.stacks[stack].caller).map(|stack| self.stacks[stack].frame)
    }

    /// The sampled event that stands for time: a clock or cycles if there is one, and among equals the most sampled.
    pub(crate) fn main_event(&self) -> Option<EventId> {
        let mut samples = vec![0u64; self.events.len()];
        for sample in &self.samples {
            samples[sample.event.0 as usize] += 1;
        }
        let sampled = self.events.entries().zip(samples).filter(|&(_, samples)| samples > 0);
        sampled.rev().max_by_key(|&((_, event), samples)| (event.unit != Unit::Count, samples)).map(|((id, _), _)| id)
    }

    /// The frame in which a sample was taken.
    pub fn leaf(&self, sample: &Sample) -> &Frame {
        &self.frames[self.stacks[sample.stack].frame]
    }

    /// The tier of the code that a frame is in.
    pub fn tier(&self, frame: &Frame) -> Tier {
        frame.code.map_or(Tier::Unknown, |code| self.code[code].tier)
    }

    /// How many samples, of all events, fell in code that has no name.
    pub fn unnamed_samples(&self) -> u64 {
        self.samples.iter().filter(|sample| self.leaf(sample).code.is_none()).count() as u64
    }

    /// How many samples, of all events, fell at an address that had several names and no times to choose by.
    pub fn ambiguous_samples(&self) -> u64 {
        self.samples.iter().filter(|sample| self.leaf(sample).ambiguous).count() as u64
    }
}
