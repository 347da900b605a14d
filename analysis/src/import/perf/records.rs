//! Turns the kernel's records into a [`Capture`]. They may come in any order.
//!
//! Source: `enum perf_event_type` in Linux's `include/uapi/linux/perf_event.h`.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use rustc_hash::FxHashMap;

use super::sample::{self, Sample};
use super::{Attribute, Fields, sample_field as field};
use crate::recording::{Doubt, Event, EventId, Id, Table, Unit};
use crate::symbols::{Capture, ChangeKind, Identity, MappedFile, Region, Site, Space};

const MMAP: u32 = 1;
const LOST: u32 = 2;
const COMM: u32 = 3;
const FORK: u32 = 7;
const SAMPLE: u32 = 9;
const MMAP2: u32 = 10;
const LOST_SAMPLES: u32 = 13;

/// In a mapping, it is not executable. In a name, `exec` gave it. In a fork, perf made the record up.
const MISC_QUALIFIER: u16 = 1 << 13;
const MISC_BUILD_ID: u16 = 1 << 14;

/// Stacks that were cut are worth a warning from one in this many samples on.
const NOTABLY_CUT: usize = 20;

struct Stream {
    attribute: Attribute,
    /// The kernel reports losses in the ring, and newer perfs report the same losses again at the end.
    lost_in_ring: u64,
    lost_in_total: u64,
}

/// Decodes the records of a set of events.
#[derive(Default)]
pub(crate) struct Decoder {
    pub capture: Capture,
    /// One for each of the recording's events.
    streams: Vec<Stream>,
    events_by_id: FxHashMap<u64, EventId>,
    /// The last value of each counter that is read with another's samples, by its id and its thread if it has one.
    counts: FxHashMap<(u64, Option<u32>), u64>,
    /// How many samples had their stacks cut, and at how many frames.
    cut: (usize, u16),
    /// The time of the last record that had one.
    time: u64,
    chain: Vec<Site>,
}

impl Decoder {
    pub fn add_event(&mut self, attribute: Attribute, event: Event) -> EventId {
        self.streams.push(Stream { attribute, lost_in_ring: 0, lost_in_total: 0 });
        self.capture.recording.events.push(event)
    }

    /// Takes back all events, when they could not be opened or were never meant to sample.
    pub fn forget_events(&mut self) {
        (self.streams, self.events_by_id, self.capture.recording.events) = Default::default();
    }

    /// Says that records marked with `id` belong to `event`.
    pub fn add_id(&mut self, id: u64, event: EventId) {
        self.events_by_id.insert(id, event);
    }

    pub fn event_with_id(&self, id: u64) -> Option<EventId> {
        self.events_by_id.get(&id).copied()
    }

    /// Takes in one record. `None` means that it is malformed.
    pub fn record(&mut self, kind: u32, misc: u16, body: Fields) -> Option<()> {
        if !matches!(kind, MMAP | LOST | COMM | FORK | SAMPLE | MMAP2 | LOST_SAMPLES) {
            return Some(());
        }
        let event = self.event_of(kind, body)?;
        let attribute = self.streams[event.index()].attribute;
        if kind == SAMPLE {
            return Sample::parse(&attribute, misc, body).map(|sample| self.sample(event, &sample));
        }
        let mut body = self.without_trailer(&attribute, body)?;
        match kind {
            MMAP | MMAP2 => self.mapping(kind, misc, body)?,
            COMM => {
                let (pid, tid) = (body.u32()?, body.u32()?);
                let exec = misc & MISC_QUALIFIER != 0;
                self.capture.change(self.time, pid, ChangeKind::Name { tid, name: body.text(), exec });
            }
            FORK => {
                let [pid, parent, tid, parent_tid] = [body.u32()?, body.u32()?, body.u32()?, body.u32()?];
                // perf makes up forks for tasks that were already running. They have no time, and copy nothing.
                if misc & MISC_QUALIFIER == 0 && body.u64()? != 0 {
                    self.capture.change(self.time, pid, ChangeKind::Fork { tid, parent, parent_tid });
                }
            }
            LOST => {
                let lost = &mut self.streams[event.index()].lost_in_ring;
                *lost = lost.saturating_add(body.at(8)?.u64()?);
            }
            _ => {
                let lost = &mut self.streams[event.index()].lost_in_total;
                *lost = lost.saturating_add(body.u64()?);
            }
        }
        Some(())
    }

    pub fn finish(mut self) -> Capture {
        let recording = &mut self.capture.recording;
        let mut count = 0u64;
        for (index, stream) in self.streams.iter().enumerate() {
            let lost = stream.lost_in_ring.max(stream.lost_in_total);
            recording.events[EventId::new(index)].lost = lost;
            count = count.saturating_add(lost);
        }
        if count > 0 {
            recording.doubts.push(Doubt::Lost { count });
        }
        let (cut, frames) = self.cut;
        if cut * NOTABLY_CUT > self.capture.samples.len() {
            recording.doubts.push(Doubt::Other(format!(
                "the kernel cut the stacks of {cut} samples at {frames} frames, so the total times of outer callers \
                 are too low; raise kernel.perf_event_max_stack"
            )));
        }
        if self.streams.iter().any(|stream| stream.attribute.has(field::STACK_USER)) {
            recording.doubts.push(Doubt::Other(
                "callers were found through frame pointers in the copied stacks, not through DWARF, so code built \
                 without them has none; `perf record -g` gives the same callers in a far smaller file"
                    .into(),
            ));
        }
        let timed = |stream: &Stream| stream.attribute.monotonic && stream.attribute.has(field::TIME);
        self.capture.monotonic = self.streams.iter().all(timed);
        self.join_hybrid_cycles();
        self.capture
    }

    /// perf samples cycles once for each kind of core. Only together are they the program's time.
    fn join_hybrid_cycles(&mut self) {
        let events = &mut self.capture.recording.events;
        let parts = || {
            events
                .iter()
                .zip(&self.streams)
                .map(|(event, stream)| (event, stream.attribute.is_hybrid_cycles(&event.name)))
        };
        if parts().filter(|&(_, is_part)| is_part).count() < 2 {
            return;
        }
        let (mut joined, mut cycles, mut ids) = (Table::<EventId, Event>::default(), None, Vec::new());
        for (event, is_part) in parts() {
            ids.push(if is_part {
                let id = *cycles
                    .get_or_insert_with(|| joined.push(Event { name: "cycles".into(), unit: Unit::Cycles, lost: 0 }));
                joined[id].lost = joined[id].lost.saturating_add(event.lost);
                id
            } else {
                joined.push(event.clone())
            });
        }
        *events = joined;
        self.capture.samples.iter_mut().for_each(|sample| sample.event = ids[sample.event.index()]);
    }

    /// The event that a record belongs to. perf requires that all events keep their ids in the same place.
    fn event_of(&self, kind: u32, body: Fields) -> Option<EventId> {
        let first = &self.streams.first()?.attribute;
        let identified = first.has(field::IDENTIFIER);
        if self.streams.len() == 1
            || !first.has(field::IDENTIFIER | field::ID)
            || (kind != SAMPLE && !first.sample_id_all)
        {
            return Some(EventId(0));
        }
        let offset = match (kind, identified) {
            (SAMPLE, true) => 0,
            (SAMPLE, false) => 8 * first.count(field::IP | field::TID | field::TIME | field::ADDR),
            (_, true) => (body.rest.len() as u64).checked_sub(8)?,
            (_, false) => (body.rest.len() as u64).checked_sub(8 + 8 * first.count(field::STREAM_ID | field::CPU))?,
        };
        Some(self.event_with_id(body.at(offset)?.u64()?).unwrap_or(EventId(0)))
    }

    /// Splits off the fields that end a record other than a sample, and notes the time among them.
    fn without_trailer<'a>(&mut self, attribute: &Attribute, mut body: Fields<'a>) -> Option<Fields<'a>> {
        if !attribute.sample_id_all {
            return Some(body);
        }
        let fields = field::TID | field::TIME | field::ID | field::STREAM_ID | field::CPU | field::IDENTIFIER;
        let proper = body.take((body.rest.len() as u64).checked_sub(8 * attribute.count(fields))?)?;
        if attribute.has(field::TIME) {
            self.time = body.at(8 * attribute.count(field::TID))?.u64()?;
        }
        Some(proper)
    }

    fn mapping(&mut self, kind: u32, misc: u16, mut body: Fields) -> Option<()> {
        let (pid, _tid) = (body.u32()?, body.u32()?);
        let [start, size, offset] = [body.u64()?, body.u64()?, body.u64()?];
        let mut identity = Identity::Unknown;
        if kind == MMAP2 {
            let mut file = body.take(32)?;
            identity = if misc & MISC_BUILD_ID == 0 {
                Identity::Inode { device: libc::makedev(file.u32()?, file.u32()?), inode: file.u64()? }
            } else {
                Identity::BuildId(file.rest[4..24].get(..usize::from(file.rest[0]))?.to_vec())
            };
        }
        let file = MappedFile { path: OsStr::from_bytes(body.c_string()).into(), identity };
        let region = Region { range: start..start.saturating_add(size), offset, file };
        match sample::space(misc) {
            Space::Kernel => self.capture.kernel_regions.push(region),
            Space::Guest => {}
            Space::User if misc & MISC_QUALIFIER != 0 && !region.file.is_dump() => {}
            Space::User => self.capture.change(self.time, pid, ChangeKind::Map(region)),
        }
        Some(())
    }

    fn sample(&mut self, event: EventId, sample: &Sample) {
        self.time = sample.time;
        self.chain.clear();
        sample.call_chain(self.capture.recording.machine.is_x86_64(), &mut self.chain);
        let stack = self.capture.stack(&self.chain);
        self.capture.branches(sample.time, sample.pid, sample.branches());
        if let Some(frames) = sample.cut_at() {
            self.cut = (self.cut.0 + 1, frames);
        }
        let task = (sample.pid, sample.tid);
        let thread = self.streams[event.index()].attribute.inherited.then_some(sample.tid);
        if sample.counters.is_empty() {
            self.capture.sample(sample.time, task, event, sample.period, stack);
        }
        // Like perf, count the sample once for each counter that has advanced.
        for &(id, value) in &sample.counters {
            let period = value.saturating_sub(self.counts.insert((id, thread), value).unwrap_or(0));
            if let (Some(event), 1..) = (self.event_with_id(id), period) {
                self.capture.sample(sample.time, task, event, period, stack);
            }
        }
    }
}
