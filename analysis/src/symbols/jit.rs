//! The code that JITs announced in their side files.
//!
//! Loads whose times can be trusted become steps of the replay. Everything else goes into one timeless layer for each
//! process, in which the last entry for an address holds.

use std::ops::Range;

use jitscope_dump::jitdump::{Event, Function};
use jitscope_dump::{JitDump, perf_map};
use rustc_hash::FxHashMap;

use super::lives::{Life, Lives};
use super::range_map::RangeMap;
use super::side_files::SideFiles;
use super::{Capture, Format, SideFile};
use crate::recording::{CodeId, Doubt, ProcessId, Source};

/// How long code may run before it is announced. HotSpot announces from another thread, which can be kept waiting.
const LATENESS_NS: u64 = 1_000_000_000;

/// A position in [`JitCode::entries`].
pub(super) type EntryId = usize;

/// One announcement of one range.
pub(super) struct Entry<'a> {
    pub name: &'a [u8],
    pub range: Range<u64>,
    /// A position in [`JitCode::sources`].
    pub source: usize,
    /// Which of its dump's loads has its bytes and lines.
    pub load: usize,
    pub loaded: Option<u64>,
    pub replaced: Option<u64>,
    /// Its row in the recording, once it has one.
    pub code: Option<CodeId>,
}

/// A side file that was read.
pub(super) struct SourceFile<'a> {
    pub file: &'a SideFile,
    pub process: ProcessId,
    pub entries: Range<EntryId>,
    /// Doubts that matter only if the file turns out to be this process's.
    pub doubts: Vec<Doubt>,
}

impl<'a> SourceFile<'a> {
    /// The loads of a dump, in the order by which [`Entry::load`] counts.
    pub fn loads(&self) -> impl Iterator<Item = Function<'a>> + use<'a> {
        JitDump::parse(&self.file.contents).into_iter().flat_map(|dump| dump.events().functions())
    }
}

/// An entry takes its place.
pub(super) struct Step {
    pub time: u64,
    pub entry: EntryId,
    /// The entry that it was moved from.
    pub from: Option<EntryId>,
}

/// Names that have no times.
#[derive(Default)]
struct Layer {
    entries: RangeMap<EntryId>,
    /// Addresses that have had more than one name.
    contested: RangeMap<()>,
}

/// The latest entry of a process's dumps at each start address.
type Starts = FxHashMap<u64, EntryId>;

#[derive(Default)]
pub(super) struct JitCode<'a> {
    pub entries: Vec<Entry<'a>>,
    pub sources: Vec<SourceFile<'a>>,
    /// In order of time.
    pub steps: Vec<Step>,
    timeless: FxHashMap<ProcessId, Layer>,
    /// The first code that each address of a process ever holds. Built when first needed.
    first_loads: FxHashMap<ProcessId, RangeMap<EntryId>>,
}

impl<'a> JitCode<'a> {
    pub fn read(side_files: &'a [SideFiles], lives: &Lives, capture: &mut Capture) -> Self {
        let mut jit = Self::default();
        for ((process, life), own) in lives.all.entries().zip(side_files) {
            let mut starts = Starts::default();
            for file in &own.files {
                let first = jit.entries.len();
                let mut source = SourceFile { file, process, entries: first..first, doubts: Vec::new() };
                match file.format {
                    Format::Jitdump => jit.read_dump(&mut source, life, capture, &mut starts),
                    Format::PerfMap => jit.read_map(&mut source, &starts),
                }
                source.entries.end = jit.entries.len();
                jit.sources.push(source);
            }
        }
        jit.steps.sort_by_key(|step| step.time);
        if let (Source::Jitdump, [first, .., last]) = (&capture.recording.source, &jit.steps[..]) {
            capture.recording.span = first.time..last.time;
        }
        jit
    }

    /// The timeless entry for an address, and whether it had rivals.
    pub fn timeless(&self, process: ProcessId, address: u64) -> Option<(EntryId, bool)> {
        let layer = self.timeless.get(&process)?;
        Some((layer.entries.get(address)?, layer.contested.get(address).is_some()))
    }

    /// The code that is announced at an address shortly after `time`, where none was before.
    pub fn announced_late(&mut self, process: ProcessId, address: u64, time: u64) -> Option<EntryId> {
        let first_loads = self.first_loads.entry(process).or_insert_with(|| {
            let own = self.sources.iter().filter(|source| source.process == process);
            let timed = own.flat_map(|source| source.entries.clone()).filter(|&id| self.entries[id].loaded.is_some());
            let mut map = RangeMap::default();
            timed.rev().for_each(|id| map.insert(self.entries[id].range.clone(), id));
            map
        });
        let entry = first_loads.get(address)?;
        (self.entries[entry].loaded?.checked_sub(time)? < LATENESS_NS).then_some(entry)
    }

    fn push(&mut self, name: &'a [u8], start: u64, size: u64, load: usize) -> EntryId {
        let (range, source) = (start..start + size, self.sources.len());
        self.entries.push(Entry { name, range, source, load, loaded: None, replaced: None, code: None });
        self.entries.len() - 1
    }

    fn read_dump(&mut self, source: &mut SourceFile<'a>, life: &Life, capture: &Capture, starts: &mut Starts) {
        let path = || source.file.path.display().to_string();
        let dump = match JitDump::parse(&source.file.contents) {
            Ok(dump) => dump,
            Err(error) => return source.doubts.push(Doubt::Ignored { path: path(), reason: error.to_string() }),
        };
        let (mut steps, mut loads, mut damage) = (Vec::new(), 0, None);
        for event in dump.events() {
            match event {
                Ok(Event::Load(Function { load, .. })) => {
                    if load.address != 0 {
                        let entry = self.push(load.name, load.address, load.code.len() as u64, loads);
                        starts.insert(load.address, entry);
                        steps.push(Step { time: load.timestamp, entry, from: None });
                    }
                    loads += 1;
                }
                Ok(Event::Move(moved)) => {
                    let Some(from) = starts.remove(&moved.old_address) else { continue };
                    let Entry { name, load, .. } = self.entries[from];
                    let entry = self.push(name, moved.new_address, moved.size, load);
                    starts.insert(moved.new_address, entry);
                    steps.push(Step { time: moved.timestamp, entry, from: Some(from) });
                }
                Err(found) => _ = damage.get_or_insert(found),
            }
        }
        if let Some(damage) = damage {
            source.doubts.push(Doubt::Damaged {
                path: path(),
                offset: damage.offset as u64,
                reason: damage.kind.to_string(),
            });
        }

        let alone = matches!(capture.recording.source, Source::Jitdump | Source::PerfMap);
        if !alone && life.markers.is_empty() {
            source.doubts.push(Doubt::NoMarker { path: path() });
        }
        let end = if capture.recording.span.end == 0 { u64::MAX } else { capture.recording.span.end };
        let lifetime = life.start.unwrap_or(0)..=life.end.unwrap_or(u64::MAX).min(end.saturating_add(LATENESS_NS));
        let in_life = |step: &Step| lifetime.contains(&step.time);
        if alone || (capture.monotonic && !dump.header.uses_tsc && steps.iter().any(in_life)) {
            // Other steps are those of an earlier program with this pid, or came after the recording.
            steps.retain(in_life);
            steps.iter().for_each(|step| self.entries[step.entry].loaded = Some(step.time));
            self.steps.append(&mut steps);
        } else if !steps.is_empty() {
            source.doubts.push(Doubt::ClockMismatch { path: path() });
            steps.iter().for_each(|step| self.add_timeless(source.process, step.entry));
        }
    }

    fn read_map(&mut self, source: &mut SourceFile<'a>, dumped: &Starts) {
        let (mut skipped, mut first) = (0, None);
        for line in perf_map::entries(&source.file.contents) {
            let line = match line {
                Ok(line) => line,
                Err(line) => {
                    skipped += 1;
                    first.get_or_insert(line.line as u64);
                    continue;
                }
            };
            // A runtime that writes both files lists its code twice, and some repeat lines.
            let range = line.address..line.address + line.size;
            let repeats = |(id, _): (EntryId, _)| self.entries[id].range == range && self.entries[id].name == line.name;
            let in_dump = dumped.get(&line.address).is_some_and(|&id| self.entries[id].range == range);
            if !in_dump && !self.timeless(source.process, line.address).is_some_and(repeats) {
                let entry = self.push(line.name, line.address, line.size, 0);
                self.add_timeless(source.process, entry);
            }
        }
        let path = source.file.path.display().to_string();
        source.doubts.extend(first.map(|first| Doubt::SkippedLines { path, count: skipped, first }));
    }

    fn add_timeless(&mut self, process: ProcessId, id: EntryId) {
        let (layer, entry) = (self.timeless.entry(process).or_default(), &self.entries[id]);
        layer.entries.replace(entry.range.clone(), id, |covered, earlier| {
            if self.entries[earlier].name != entry.name {
                layer.contested.insert(covered, ());
            }
        });
    }
}
