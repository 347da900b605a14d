//! The perf.data container, in file, pipe and folder form.
//!
//! Source: `tools/perf/Documentation/perf.data-file-format.txt` in Linux. A file has a header, attributes, records and
//! then feature sections; a pipe carries attributes and features as records. Reading needs only the attributes, so a
//! file that was cut, or whose perf was killed, gives every record before the damage.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use zstd::stream::raw::Operation;

use super::{Attribute, Decoder, Fields};
use crate::import::Contents;
use crate::recording::{Doubt, EventId, Id, Source};
use crate::symbols::Capture;
use crate::{Error, Result};

const MAGIC: &[u8] = b"PERFILE2";
const BIG_ENDIAN_MAGIC: &[u8] = b"2ELIFREP";
const PIPE_HEADER_SIZE: u64 = 16;
const RECORD_HEADER_SIZE: u16 = 8;

/// The records that perf itself adds.
const HEADER_ATTR: u32 = 64;
const HEADER_TRACING_DATA: u32 = 66;
const HEADER_BUILD_ID: u32 = 67;
const AUXTRACE: u32 = 71;
const EVENT_UPDATE: u32 = 78;
const HEADER_FEATURE: u32 = 80;
const COMPRESSED: u32 = 81;
const COMPRESSED2: u32 = 83;

/// The feature sections that we read.
const BUILD_ID: u64 = 2;
const OS_RELEASE: u64 = 4;
const ARCHITECTURE: u64 = 6;
const CPU_DESCRIPTION: u64 = 8;
const COMMAND_LINE: u64 = 11;
const EVENT_DESCRIPTIONS: u64 = 12;
const FOLDER_FORMAT: u64 = 24;

pub(crate) fn is_perf_data(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(BIG_ENDIAN_MAGIC)
}

/// Reads the perf.data at `path`, whose bytes are `contents`.
pub(crate) fn read(contents: &Contents, path: &Path) -> Result<Capture> {
    let file = Fields { rest: contents, big_endian: contents.starts_with(BIG_ENDIAN_MAGIC) };
    let mut reader = Reader { path, decoder: Decoder::default(), compressed: None, unfinished: Vec::new() };
    reader.decoder.capture.recording.source = Source::PerfData { command: Vec::new() };
    let damaged = |offset, reason: &str| Error::Damaged { path: path.into(), offset, reason: reason.into() };
    let layout = reader.header(file).ok_or_else(|| damaged(8, "its header or its events cannot be read"))?;

    let end = layout.end.unwrap_or(u64::MAX).min(contents.len() as u64);
    let whole = reader.records(contents, Fields { rest: &contents[..end as usize], ..file }, layout.start, path)?;
    if whole && let Some(reason) = layout.damage {
        reader.doubt(path, end, reason);
    }
    if layout.has_siblings {
        reader.siblings(file)?;
    }
    if reader.decoder.capture.recording.events.is_empty() {
        return Err(damaged(layout.start, "it describes no events"));
    }
    Ok(reader.decoder.finish())
}

/// Where the records are.
struct Layout {
    start: u64,
    /// `None` if they run to the end of the file.
    end: Option<u64>,
    damage: Option<&'static str>,
    /// `perf record --threads` puts most records in files beside this one.
    has_siblings: bool,
}

struct Record<'a> {
    kind: u32,
    misc: u16,
    body: Fields<'a>,
}

/// Takes one record, with the data that follows some kinds. On failure nothing is taken.
fn next_record<'a>(records: &mut Fields<'a>) -> Option<Record<'a>> {
    let mut rest = *records;
    let (kind, misc, size) = (rest.u32()?, rest.u16()?, rest.u16()?);
    let body = rest.take(size.checked_sub(RECORD_HEADER_SIZE)?.into())?;
    match kind {
        HEADER_TRACING_DATA => rest.take(u64::from({ body }.u32()?).next_multiple_of(8))?,
        AUXTRACE => rest.take({ body }.u64()?)?,
        _ => body,
    };
    *records = rest;
    Some(Record { kind, misc, body })
}

/// Takes an offset and a size, and gives that part of the file.
fn section<'a>(table: &mut Fields, file: Fields<'a>) -> Option<Fields<'a>> {
    let (offset, size) = (table.u64()?, table.u64()?);
    file.at(offset)?.take(size)
}

struct Reader<'a> {
    path: &'a Path,
    decoder: Decoder,
    /// All compressed records of a file form one zstd stream.
    compressed: Option<zstd::stream::raw::Decoder<'static>>,
    /// Expanded bytes that do not yet make a whole record.
    unfinished: Vec<u8>,
}

impl Reader<'_> {
    fn doubt(&mut self, path: &Path, offset: u64, reason: &str) {
        let doubt = Doubt::Damaged { path: path.display().to_string(), offset, reason: reason.into() };
        self.decoder.capture.recording.doubts.push(doubt);
    }

    fn header(&mut self, file: Fields) -> Option<Layout> {
        let mut header = file.at(MAGIC.len() as u64)?;
        if header.u64()? == PIPE_HEADER_SIZE {
            return Some(Layout { start: PIPE_HEADER_SIZE, end: None, damage: None, has_siblings: false });
        }
        let entry_size = header.u64().filter(|&size| size > 16)?;
        let mut attributes = section(&mut header, file)?;
        // The lists of ids do not overlap, so together they fit in the file.
        let mut room = file;
        while let Some(mut entry) = attributes.take(entry_size) {
            let attribute = Attribute::parse(&mut entry.take(entry_size - 16)?)?;
            let ids = section(&mut entry, file)?;
            room.take(ids.rest.len() as u64)?;
            self.add_event(attribute, ids);
        }
        let (start, size) = (header.u64()?, header.u64()?);
        let mut layout = Layout { start, end: None, damage: None, has_siblings: false };
        if size == 0 {
            layout.damage = Some("perf did not finish it");
            return Some(layout);
        }
        let end = start.checked_add(size)?;
        layout.end = Some(end);
        let present = header.at(16)?.u64()?;
        layout.has_siblings = present & (1 << FOLDER_FORMAT) != 0;
        let mut table = file.at(end);
        if table.is_none() {
            layout.damage = Some("it ends before its last record");
        }
        for feature in (0..64).filter(|bit| present & (1 << bit) != 0) {
            match table.as_mut().and_then(|table| section(table, file)) {
                Some(body) => _ = self.feature(feature, body),
                None => _ = layout.damage.get_or_insert("the descriptions that follow its records are cut"),
            }
        }
        Some(layout)
    }

    fn add_event(&mut self, attribute: Attribute, ids: Fields) {
        let event = self.decoder.add_event(attribute, attribute.event());
        ids.all_words().for_each(|id| self.decoder.add_id(id, event));
    }

    /// Reads the records of `file` from `start`, and says whether they were whole.
    fn records(&mut self, contents: &Contents, file: Fields, start: u64, path: &Path) -> Result<bool> {
        let Some(mut records) = file.at(start) else { return Ok(true) };
        let mut released = 0;
        while !records.rest.is_empty() {
            let offset = file.rest.len() - records.rest.len();
            let read = match next_record(&mut records) {
                Some(record) => self.record(record).ok_or("a record does not fit its size"),
                None => Err("no whole record starts there"),
            };
            self.decoder.capture.check_size(path)?;
            if let Err(reason) = read {
                self.doubt(path, offset as u64, reason);
                return Ok(false);
            }
            contents.release_before(records.rest, &mut released);
        }
        Ok(true)
    }

    fn siblings(&mut self, main: Fields) -> Result<()> {
        let folder = Path::new(".").join(self.path).with_file_name("");
        let entries = fs::read_dir(&folder).map_err(Error::file("list", &folder))?.flatten();
        let is_part = |entry: &fs::DirEntry| entry.file_name().as_bytes().starts_with(b"data.");
        let mut parts: Vec<_> = entries.filter(is_part).map(|entry| entry.path()).collect();
        parts.sort();
        for path in parts {
            let part = File::open(&path).and_then(|file| Contents::of(&file)).map_err(Error::file("read", &path))?;
            (self.compressed, self.unfinished) = (None, Vec::new());
            self.records(&part, Fields { rest: &part, ..main }, 0, &path)?;
        }
        Ok(())
    }

    fn record(&mut self, Record { kind, misc, mut body }: Record) -> Option<()> {
        match kind {
            HEADER_ATTR => Attribute::parse(&mut body).map(|attribute| self.add_event(attribute, body)),
            HEADER_BUILD_ID => self.build_id(misc, body),
            HEADER_FEATURE => body.u64().map(|feature| _ = self.feature(feature, body)),
            EVENT_UPDATE => {
                const NAME: u64 = 2;
                if let (NAME, Some(event)) = (body.u64()?, self.decoder.event_with_id(body.u64()?)) {
                    self.decoder.capture.recording.events[event].name = body.text();
                }
                Some(())
            }
            COMPRESSED => self.expand(body),
            COMPRESSED2 => body.u64().and_then(|size| self.expand(body.take(size)?)),
            _ => self.decoder.record(kind, misc, body),
        }
    }

    /// Reads the records in the next piece of the compressed stream, a bounded amount at a time.
    fn expand(&mut self, mut piece: Fields) -> Option<()> {
        const STEP: usize = 1 << 16;
        if self.compressed.is_none() {
            self.compressed = zstd::stream::raw::Decoder::new().ok();
        }
        loop {
            let kept = self.unfinished.len();
            self.unfinished.resize(kept + STEP, 0);
            let status = self.compressed.as_mut()?.run_on_buffers(piece.rest, &mut self.unfinished[kept..]).ok()?;
            piece.take(status.bytes_read as u64)?;
            self.unfinished.truncate(kept + status.bytes_written);

            let mut records = Fields { rest: &self.unfinished, ..piece };
            while let Some(Record { kind, misc, body }) = next_record(&mut records) {
                self.decoder.record(kind, misc, body)?;
            }
            // No record is as long as a step, so more than that left over is not the start of one.
            let left = Some(records.rest.len()).filter(|&left| left < STEP)?;
            self.unfinished.drain(..self.unfinished.len() - left);
            if piece.rest.is_empty() && status.bytes_written < STEP {
                return Some(());
            }
            self.decoder.capture.check_size(self.path).ok()?;
        }
    }

    /// Reads what it can of one feature section. They only describe, so a bad one costs no samples.
    fn feature(&mut self, feature: u64, mut body: Fields) -> Option<()> {
        let recording = &mut self.decoder.capture.recording;
        match feature {
            OS_RELEASE => recording.machine.kernel = body.counted_text(),
            ARCHITECTURE => recording.machine.architecture = body.counted_text(),
            CPU_DESCRIPTION => recording.machine.cpu = body.counted_text(),
            COMMAND_LINE => {
                let command = (0..body.u32()?).map_while(|_| body.counted_text()).collect();
                recording.source = Source::PerfData { command };
            }
            BUILD_ID => {
                while let Some(record) = next_record(&mut body) {
                    self.build_id(record.misc, record.body)?;
                }
            }
            EVENT_DESCRIPTIONS => {
                let (count, attribute_size) = (body.u32()?, body.u32()?);
                for event in (0..recording.events.len().min(count as usize)).map(EventId::new) {
                    body.take(attribute_size.into())?;
                    let ids = body.u32()?;
                    recording.events[event].name = body.counted_text()?;
                    body.words(ids.into())?;
                }
            }
            _ => {}
        }
        Some(())
    }

    fn build_id(&mut self, misc: u16, body: Fields) -> Option<()> {
        const MISC_HAS_SIZE: u16 = 1 << 15;
        let id = body.at(4)?.take(24)?.rest;
        let size = if misc & MISC_HAS_SIZE == 0 { 20 } else { usize::from(id[20]) };
        let path = OsStr::from_bytes(body.at(28)?.c_string());
        self.decoder.capture.build_ids.insert(path.into(), id.get(..size)?.to_vec());
        Some(())
    }
}
