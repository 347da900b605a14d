//! The code that JITs announced in their side files.
//!
//! Loads whose times can be trusted become steps of the replay. Everything else goes into one timeless layer for each
//! process, in which the last entry for an address holds.

use std::borrow::Cow;
use std::ops::Range;

use jitscope_dump::jitdump::{DamageKind, Event, Function};
use jitscope_dump::{JitDump, perf_map};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lives::{Life, Lives};
use super::range_map::RangeMap;
use super::side_files::SideFiles;
use super::{Capture, Format, SideFile};
use crate::Recording;
use crate::recording::{CodeId, Doubt, ProcessId, Source};

/// How long code may run before it is announced. HotSpot announces from another thread, which can be kept waiting.
const LATENESS_NS: u64 = 1_000_000_000;

/// A position in [`JitCode::entries`].
pub(super) type EntryId = usize;

/// One announcement of one range.
pub(super) struct Entry<'a> {
    /// Copied out of a dump, so that the code around it need not stay in memory.
    pub name: Cow<'a, [u8]>,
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
    /// The dump is cut after this step, so later code is in the map alone.
    pub is_last_known: bool,
}

/// Names that have no times.
#[derive(Default)]
struct Layer {
    entries: RangeMap<EntryId>,
    /// Addresses that have had more than one name.
    contested: RangeMap<()>,
}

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
            let own_entries = jit.entries.len();
            for file in &own.files {
                let first = jit.entries.len();
                let mut source = SourceFile { file, process, entries: first..first, doubts: Vec::new() };
                match file.format {
                    Format::Jitdump => jit.read_dump(&mut source, life, capture),
                    Format::PerfMap => jit.read_map(&mut source, own_entries, is_alone(&capture.recording)),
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

    fn push(&mut self, name: Cow<'a, [u8]>, start: u64, size: u64, load: usize) -> EntryId {
        let (range, source) = (start..start + size, self.sources.len());
        self.entries.push(Entry { name, range, source, load, loaded: None, replaced: None, code: None });
        self.entries.len() - 1
    }

    fn read_dump(&mut self, source: &mut SourceFile<'a>, life: &Life, capture: &Capture) {
        let path = || source.file.path.display().to_string();
        let dump = match JitDump::parse(&source.file.contents) {
            Ok(dump) => dump,
            Err(error) => return source.doubts.push(Doubt::Ignored { path: path(), reason: error.to_string() }),
        };
        let (mut steps, mut loads, mut cut) = (Vec::new(), 0, None);
        let (mut skipped, mut first_skipped) = (0, None);
        // The latest entry at each start address.
        let (mut starts, mut released) = (FxHashMap::default(), 0);
        for event in dump.events() {
            match event {
                Ok(Event::Load(Function { load, .. })) => {
                    source.file.contents.release_before(load.name, &mut released);
                    if load.address != 0 {
                        let entry = self.push(load.name.to_vec().into(), load.address, load.code.len() as u64, loads);
                        starts.insert(load.address, entry);
                        steps.push(Step { time: load.timestamp, entry, from: None, is_last_known: false });
                    }
                    loads += 1;
                }
                Ok(Event::Move(moved)) => {
                    let Some(from) = starts.remove(&moved.old_address) else { continue };
                    let (name, load) = (self.entries[from].name.clone(), self.entries[from].load);
                    let entry = self.push(name, moved.new_address, moved.size, load);
                    starts.insert(moved.new_address, entry);
                    steps.push(Step { time: moved.timestamp, entry, from: Some(from), is_last_known: false });
                }
                Err(damage) if damage.kind == DamageKind::Contents => {
                    skipped += 1;
                    first_skipped.get_or_insert(damage.offset);
                }
                Err(damage) => cut = Some(damage),
            }
        }
        source.file.contents.release(usize::MAX);
        if let Some(offset) = first_skipped {
            source.doubts.push(Doubt::Other(format!(
                "{}: skipped {skipped} of its records, whose contents do not fit their sizes, the first at byte \
                 {offset}; check that only one writer appends to it",
                path()
            )));
        }
        if let Some(damage) = cut {
            if let Some(last) = steps.last_mut() {
                last.is_last_known = true;
            }
            source.doubts.push(Doubt::Damaged {
                path: path(),
                offset: damage.offset as u64,
                reason: damage.kind.to_string(),
            });
        }

        let alone = is_alone(&capture.recording);
        if alone && let overlaps @ [first, ..] = &dump.unwind_overlaps()[..] {
            let (count, name) = (overlaps.len(), String::from_utf8_lossy(first.owner.name));
            source.doubts.push(Doubt::Other(format!(
                "the unwind tables of {count} functions, first {name:?}, reach into the code after them, which breaks \
                 perf's DWARF stacks; the writer should leave room for them or keep rbp frames"
            )));
        }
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

    /// Reads a map. The entries from `earlier` on are those of the same process's other files.
    fn read_map(&mut self, source: &mut SourceFile<'a>, earlier: EntryId, alone: bool) {
        let is_dumped = |entry: &&Entry| self.sources[entry.source].file.format == Format::Jitdump;
        let dumped: FxHashSet<_> =
            self.entries[earlier..].iter().filter(is_dumped).map(|entry| entry.range.clone()).collect();
        let (mut skipped, mut first, mut seen) = (0, None, FxHashSet::default());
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
            if dumped.contains(&range) {
                continue;
            }
            // Without samples nothing is looked up, and the order of lines does not matter.
            let repeats = |(id, _): (EntryId, _)| self.entries[id].range == range && self.entries[id].name == line.name;
            if alone && seen.insert((line.address, line.size, line.name)) {
                self.push(line.name.into(), line.address, line.size, 0);
            } else if !alone && !self.timeless(source.process, line.address).is_some_and(repeats) {
                let entry = self.push(line.name.into(), line.address, line.size, 0);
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

/// Whether side files are all that there is.
pub(super) fn is_alone(recording: &Recording) -> bool {
    matches!(recording.source, Source::Jitdump | Source::PerfMap)
}
