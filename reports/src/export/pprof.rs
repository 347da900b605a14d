//! pprof's gzipped protocol buffer, after `proto/profile.proto` in github.com/google/pprof.
//!
//! Samples keep their stacks, lines and inlined frames. Simulated counts have no callers, so each
//! function's are one sample of one frame.

use std::collections::BTreeMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use jitscope_analysis::findings::{Findings, Metric};
use jitscope_analysis::recording::{Frame, Id, Unit};
use prost::Message as _;
use prost_derive::Message;
use rustc_hash::FxHashMap;

pub fn pprof(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let recording = findings.recording;
    let mut builder = Builder::default();
    builder.string("");

    if !recording.events.is_empty() {
        builder.sample_type("samples", "count");
    }
    for (id, event) in recording.events.entries() {
        let is_main = Some(id) == findings.main_event;
        // Fleet profilers know a CPU profile by this name.
        let (name, unit) = match event.unit {
            Unit::Nanoseconds => (if is_main { "cpu" } else { &event.name }, "nanoseconds"),
            Unit::Cycles | Unit::Count => (&*event.name, "count"),
        };
        let sample_type = builder.sample_type(name, unit);
        if is_main {
            builder.profile.default_sample_type = sample_type.name;
            builder.profile.period_type = Some(sample_type);
            builder.profile.period = recording.samples.iter().find(|s| s.event == id).map_or(0, |s| s.period);
        }
    }
    let sampled_types = builder.profile.sample_types.len();
    if findings.total.counts.is_some() {
        for metric in Metric::ALL {
            builder.sample_type(&format!("simulated-{}", metric.key()), "count");
        }
    }
    let zeros = vec![0u64; builder.profile.sample_types.len()];

    let mut stacks = BTreeMap::new();
    for sample in &recording.samples {
        let values = stacks.entry((sample.thread, sample.stack)).or_insert_with(|| zeros.clone());
        values[0] += 1;
        values[1 + sample.event.index()] = values[1 + sample.event.index()].saturating_add(sample.period);
    }
    let mut locations = vec![None; recording.frames.len()];
    for ((thread, stack), values) in stacks {
        let locations = recording
            .frames_of(stack)
            .map(|id| *locations[id.index()].get_or_insert_with(|| builder.frame(findings, &recording.frames[id])))
            .collect();
        let label = Label { key: builder.string("thread"), text: builder.string(&recording.threads[thread].name) };
        builder.profile.samples.push(Sample { locations, values, labels: vec![label] });
    }
    for function in &findings.functions {
        let Some(counts) = function.cost.counts.filter(|counts| Metric::Instructions.of(counts) > 0) else { continue };
        let line = Line { function: builder.function(function.name, ""), line: 0 };
        let values = zeros[..sampled_types].iter().copied().chain(Metric::ALL.map(|m| m.of(&counts))).collect();
        let locations = vec![builder.location(0, vec![line])];
        builder.profile.samples.push(Sample { locations, values, labels: Vec::new() });
    }

    // One mapping that says that everything is named already, so that readers seek no binaries.
    builder.profile.mappings.push(Mapping { id: 1, has_functions: true, has_inline_frames: true });
    builder.profile.duration_nanos = recording.span.end.saturating_sub(recording.span.start);
    let mut gzip = GzEncoder::new(out, Compression::fast());
    gzip.write_all(&builder.profile.encode_to_vec())?;
    gzip.try_finish()
}

#[derive(Default)]
struct Builder {
    profile: Profile,
    strings: FxHashMap<String, u64>,
    functions: FxHashMap<(u64, u64), u64>,
}

impl Builder {
    fn string(&mut self, text: &str) -> u64 {
        if let Some(&index) = self.strings.get(text) {
            return index;
        }
        let index = self.profile.strings.len() as u64;
        self.profile.strings.push(text.to_owned());
        self.strings.insert(text.to_owned(), index);
        index
    }

    fn sample_type(&mut self, name: &str, unit: &str) -> ValueType {
        let sample_type = ValueType { name: self.string(name), unit: self.string(unit) };
        self.profile.sample_types.push(sample_type);
        sample_type
    }

    fn function(&mut self, name: &str, file: &str) -> u64 {
        let (name, file) = (self.string(name), self.string(file));
        *self.functions.entry((name, file)).or_insert_with(|| {
            let id = self.profile.functions.len() as u64 + 1;
            self.profile.functions.push(Function { id, name, file });
            id
        })
    }

    fn frame(&mut self, findings: &Findings, frame: &Frame) -> u64 {
        let recording = findings.recording;
        let name = &recording.functions[frame.function].name;
        let mut lines: Vec<_> = (frame.source.iter())
            .map(|source| {
                let file = source.file.map_or("", |file| &recording.files[file]);
                let function = self.function(source.inlined.as_ref().unwrap_or(name), file);
                Line { function, line: source.line.unwrap_or(0) }
            })
            .collect();
        if lines.is_empty() {
            lines.push(Line { function: self.function(name, ""), line: 0 });
        }
        self.location(frame.address, lines)
    }

    fn location(&mut self, address: u64, lines: Vec<Line>) -> u64 {
        let id = self.profile.locations.len() as u64 + 1;
        self.profile.locations.push(Location { id, mapping: 1, address, lines });
        id
    }
}

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(uint64, tag = 10)]
    duration_nanos: u64,
    #[prost(message, optional, tag = 11)]
    period_type: Option<ValueType>,
    #[prost(uint64, tag = 12)]
    period: u64,
    #[prost(uint64, tag = 14)]
    default_sample_type: u64,
}

#[derive(Clone, Copy, Message)]
struct ValueType {
    #[prost(uint64, tag = 1)]
    name: u64,
    #[prost(uint64, tag = 2)]
    unit: u64,
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    values: Vec<u64>,
    #[prost(message, repeated, tag = 3)]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Label {
    #[prost(uint64, tag = 1)]
    key: u64,
    #[prost(uint64, tag = 2)]
    text: u64,
}

#[derive(Message)]
struct Mapping {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(bool, tag = 7)]
    has_functions: bool,
    #[prost(bool, tag = 10)]
    has_inline_frames: bool,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping: u64,
    #[prost(uint64, tag = 3)]
    address: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

#[derive(Message)]
struct Line {
    #[prost(uint64, tag = 1)]
    function: u64,
    #[prost(uint32, tag = 2)]
    line: u32,
}

#[derive(Message)]
struct Function {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    name: u64,
    #[prost(uint64, tag = 4)]
    file: u64,
}
