//! Turns code into jitdump records, in memory.
//!
//! What stock perf needs, and the specification does not say: lines and unwinding come before their load; a load is
//! never padded; line addresses have no bias, spell out their file and end with an entry at the end of the code; and
//! no two loads share an index.

use super::eh_frame;
use super::record::{self, HEADER_SIZE, MAGIC, Move, VERSION};
use crate::{Code, Unwind, WriteError};

const EM_X86_64: u32 = 62;
/// Keeps every size and offset within the format's signed 32-bit fields.
const LARGEST_PAYLOAD: usize = 1 << 30;

/// Builds a jitdump from explicit times. [`JitDumpWriter`](crate::JitDumpWriter) uses one; so can tests and converters.
#[derive(Clone, Debug)]
pub struct Encoder {
    bytes: Vec<u8>,
    pid: u32,
    pub(super) tid: u32,
    next_index: u64,
}

impl Encoder {
    /// Starts a dump of x86-64 code in process `pid`.
    pub fn new(pid: u32) -> Self {
        Self::started_at(pid, 0)
    }

    pub(super) fn started_at(pid: u32, timestamp: u64) -> Self {
        let mut encoder = Self { bytes: Vec::new(), pid, tid: pid, next_index: 0 };
        encoder.u32s(&[MAGIC, VERSION, HEADER_SIZE as u32, EM_X86_64, 0, pid]);
        encoder.u64s(&[timestamp, 0]);
        encoder
    }

    /// Adds the records that announce `code`, and gives its index. On an error nothing is added.
    pub fn load(&mut self, timestamp: u64, code: &Code) -> Result<u64, WriteError> {
        check(code)?;
        self.lines(timestamp, code);
        self.unwinding(timestamp, code);
        let index = self.next_index;
        self.next_index += 1;
        self.record(record::LOAD, timestamp, |encoder| {
            encoder.u32s(&[encoder.pid, encoder.tid]);
            encoder.u64s(&[code.address, code.address, code.bytes.len() as u64, index]);
            encoder.string(code.name);
            encoder.bytes.extend(code.bytes);
        });
        Ok(index)
    }

    /// Adds a move. perf's names follow it but its DWARF unwinding does not, so a JIT should load the code again.
    pub fn moved(&mut self, moved: &Move) {
        self.record(record::MOVE, moved.timestamp, |encoder| {
            encoder.u32s(&[encoder.pid, encoder.tid]);
            encoder.u64s(&[moved.new_address, moved.old_address, moved.new_address, moved.size, moved.index]);
        });
    }

    /// Adds the closing record. It is optional, perf reads nothing after it, and samply forgets all code at it.
    pub fn close(&mut self, timestamp: u64) {
        self.record(record::CLOSE, timestamp, |_| {});
    }

    /// The dump so far.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Forgets the bytes, once they are in a file.
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
    }

    fn lines(&mut self, timestamp: u64, code: &Code) {
        let Some(last) = code.lines.last() else { return };
        // perf's table stops at its last entry, which would leave the last range without a line.
        let closing = crate::SourceLine { offset: code.bytes.len() as u32, ..*last };
        self.record(record::DEBUG_INFO, timestamp, |encoder| {
            encoder.u64s(&[code.address, code.lines.len() as u64 + 1]);
            for line in code.lines.iter().chain([&closing]) {
                encoder.u64s(&[code.address.wrapping_add(line.offset.into())]);
                encoder.u32s(&[line.line, 0]);
                encoder.string(line.file);
            }
        });
    }

    fn unwinding(&mut self, timestamp: u64, code: &Code) {
        let (tables, is_mapped) = match code.unwind {
            Unwind::None => return,
            Unwind::FramePointer => (eh_frame::empty_header(), false),
            Unwind::Cfi(instructions) => (eh_frame::tables(code.bytes.len(), instructions), true),
        };
        let size = tables.len() as u64;
        self.record(record::UNWINDING_INFO, timestamp, |encoder| {
            encoder.u64s(&[size, eh_frame::HEADER_SIZE as u64, if is_mapped { size } else { 0 }]);
            encoder.bytes.extend(tables);
        });
    }

    fn record(&mut self, id: u32, timestamp: u64, payload: impl FnOnce(&mut Self)) {
        let start = self.bytes.len();
        self.u32s(&[id, 0]);
        self.u64s(&[timestamp]);
        payload(self);
        let size = (self.bytes.len() - start) as u32;
        self.bytes[start + 4..start + 8].copy_from_slice(&size.to_ne_bytes());
    }

    fn u32s(&mut self, values: &[u32]) {
        self.bytes.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    }

    fn u64s(&mut self, values: &[u64]) {
        self.bytes.extend(values.iter().flat_map(|value| value.to_ne_bytes()));
    }

    /// A NUL inside the text would end it early and shift the fields after it.
    fn string(&mut self, text: &str) {
        self.bytes.extend(text.bytes().map(|byte| if byte == 0 { b' ' } else { byte }));
        self.bytes.push(0);
    }
}

fn check(code: &Code) -> Result<(), WriteError> {
    let is_inside = code.lines.last().is_none_or(|last| last.offset as usize <= code.bytes.len());
    if !is_inside || !code.lines.is_sorted_by_key(|line| line.offset) {
        return Err(WriteError::Lines { name: code.name.to_owned() });
    }
    let line_bytes: usize = code.lines.iter().map(|line| 17 + line.file.len()).sum();
    if code.unwind.footprint(code.bytes.len()) + code.name.len() + line_bytes > LARGEST_PAYLOAD {
        return Err(WriteError::TooLarge { name: code.name.to_owned() });
    }
    Ok(())
}
