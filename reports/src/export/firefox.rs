//! The Firefox Profiler's processed format: the samples of the main event, with a category for each tier.

use std::io::{self, Write};

use fxprof_processed_profile::{
    CategoryColor, CategoryHandle, CpuDelta, Frame, FrameFlags, FrameHandle, FrameInfo, Profile, ReferenceTimestamp,
    SamplingInterval, StackHandle, ThreadHandle, Timestamp,
};
use jitscope_analysis::Recording;
use jitscope_analysis::findings::{Class, Findings, title};
use jitscope_analysis::recording::{FrameId, Id, Kind, Sample, StackId, Unit};
use rustc_hash::FxHashMap;

pub fn firefox(findings: &Findings, out: &mut dyn Write) -> io::Result<()> {
    let recording = findings.recording;
    let samples = || recording.samples.iter().filter(|sample| Some(sample.event) == findings.main_event);
    let nanoseconds =
        |sample: &Sample| (recording.events[sample.event].unit == Unit::Nanoseconds).then_some(sample.period);
    let interval = samples().next().and_then(nanoseconds).unwrap_or(1_000_000);
    let no_date = ReferenceTimestamp::from_millis_since_unix_epoch(0.0);
    let mut profile = Profile::new(&title(recording), no_date, SamplingInterval::from_nanos(interval));
    profile.set_symbolicated(true);

    let start = Timestamp::from_nanos_since_reference(0);
    let processes: Vec<_> = recording.processes.iter().map(|p| profile.add_process(&p.name, p.pid, start)).collect();
    let mut stacks = Stacks::new(recording, profile);
    let mut threads = vec![None; recording.threads.len()];
    for sample in samples() {
        let thread = *threads[sample.thread.index()].get_or_insert_with(|| {
            let thread = &recording.threads[sample.thread];
            let is_main = thread.tid == recording.processes[thread.process].pid;
            let handle = stacks.profile.add_thread(processes[thread.process.index()], thread.tid, start, is_main);
            stacks.profile.set_thread_name(handle, &thread.name);
            handle
        });
        let stack = stacks.intern(thread, sample.stack);
        let time = Timestamp::from_nanos_since_reference(sample.time.saturating_sub(recording.span.start));
        let cpu = nanoseconds(sample).map_or(CpuDelta::ZERO, CpuDelta::from_nanos);
        stacks.profile.add_sample(thread, time, stack, cpu, 1);
    }
    Ok(serde_json::to_writer(out, &stacks.profile)?)
}

/// The profile, and what has been copied into it. Each thread has its own tables there.
struct Stacks<'a> {
    recording: &'a Recording,
    profile: Profile,
    categories: FxHashMap<Class, CategoryHandle>,
    frames: FxHashMap<(ThreadHandle, FrameId), FrameHandle>,
    stacks: FxHashMap<(ThreadHandle, StackId), StackHandle>,
}

impl<'a> Stacks<'a> {
    fn new(recording: &'a Recording, profile: Profile) -> Self {
        Self { recording, profile, categories: <_>::default(), frames: <_>::default(), stacks: <_>::default() }
    }

    fn intern(&mut self, thread: ThreadHandle, stack: StackId) -> Option<StackHandle> {
        let callers = std::iter::successors(Some(stack), |&stack| self.recording.stacks[stack].caller);
        let mut known = None;
        let new: Vec<_> = callers
            .take_while(|&stack| {
                known = self.stacks.get(&(thread, stack)).copied();
                known.is_none()
            })
            .collect();
        new.into_iter().rev().fold(known, |caller, stack| {
            let frame = self.frame(thread, self.recording.stacks[stack].frame);
            let handle = self.profile.intern_stack(thread, caller, frame);
            self.stacks.insert((thread, stack), handle);
            Some(handle)
        })
    }

    fn frame(&mut self, thread: ThreadHandle, id: FrameId) -> FrameHandle {
        let Self { recording, profile, categories, frames, .. } = self;
        *frames.entry((thread, id)).or_insert_with(|| {
            let frame = &recording.frames[id];
            let class = Class::of(recording, frame);
            let color = match class.kind {
                Kind::Jit => CategoryColor::Yellow,
                Kind::Native => CategoryColor::Blue,
                Kind::Kernel => CategoryColor::Purple,
                Kind::Unknown => CategoryColor::Gray,
            };
            let category = *categories.entry(class).or_insert_with(|| profile.add_category(class.name(), color));
            let label = Frame::Label(profile.intern_string(&recording.functions[frame.function].name));
            // The profiler's "JavaScript" filter then shows the guest language alone, whatever it is.
            let flags = if class.kind == Kind::Jit { FrameFlags::IS_JS } else { FrameFlags::empty() };
            profile.intern_frame(thread, FrameInfo { frame: label, category_pair: category.into(), flags })
        })
    }
}
