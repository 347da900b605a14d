//! Splits a dump into records.
//!
//! Invariants: no size or count in the file is trusted, nothing is allocated, and every step moves forward. A record
//! with a sound size but unsound contents is reported and passed; an unsound size ends the walk, since the format has
//! no way to find the next record.

use super::cursor::Cursor;
use super::record::{self, DebugInfo, HEADER_SIZE, Header, Load, MAGIC, Move, PREFIX_SIZE, Record, UnwindingInfo};

/// Whether a file that starts with these bytes is a jitdump, of either byte order.
pub fn is_jitdump(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

/// Why nothing of a file can be read as a jitdump.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HeaderError {
    /// The magic number is missing.
    #[error("not a jitdump: it does not start with the jitdump magic number")]
    NotJitDump,
    /// The file ends inside its header.
    #[error("the jitdump ends at byte {length}, inside its header; the process may have died as it started")]
    Truncated {
        /// The file's length.
        length: usize,
    },
    /// The header claims to be smaller than its fixed fields.
    #[error("the jitdump is damaged at byte 8: its header cannot be {0} bytes long")]
    Size(u32),
    /// A version after those that are specified.
    #[error("the jitdump has version {0}, and only versions up to 2 are known")]
    Version(u32),
}

/// A place where a dump cannot be read. Everything before it is good.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the jitdump is damaged at byte {offset}: {kind}")]
pub struct Damage {
    /// Where the damaged record starts.
    pub offset: usize,
    /// What is wrong.
    pub kind: DamageKind,
}

/// What is wrong with a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DamageKind {
    /// The file ends inside it, as when the writer was killed.
    #[error("the file ends inside a record")]
    Truncated,
    /// Its size is less than a record's prefix, so the rest of the file cannot be read.
    #[error("a record cannot be {0} bytes long, so the rest is unreadable")]
    Size(u32),
    /// Its contents do not fit its size. Only this record is lost.
    #[error("the contents of a record do not fit its size, so it was skipped")]
    Contents,
}

/// A jitdump in memory.
#[derive(Clone, Copy, Debug)]
pub struct JitDump<'a> {
    /// The file's header.
    pub header: Header,
    body: Cursor<'a>,
    length: usize,
}

impl<'a> JitDump<'a> {
    /// Reads the header. Records are read as they are asked for.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, HeaderError> {
        let truncated = HeaderError::Truncated { length: bytes.len() };
        if !is_jitdump(bytes) {
            return Err(if MAGIC.to_le_bytes().starts_with(bytes) { truncated } else { HeaderError::NotJitDump });
        }
        let file = Cursor { rest: bytes, big_endian: bytes.starts_with(&MAGIC.to_be_bytes()) };
        let (version, size, header) = parse_header(file).ok_or(truncated)?;
        if version > 2 {
            return Err(HeaderError::Version(version));
        }
        if (size as usize) < HEADER_SIZE {
            return Err(HeaderError::Size(size));
        }
        let rest = bytes.get(size as usize..).ok_or(truncated)?;
        Ok(Self { header, body: Cursor { rest, ..file }, length: bytes.len() })
    }

    /// The records in file order, and the damage among them.
    pub fn records(&self) -> Records<'a> {
        Records { body: self.body, length: self.length }
    }
}

/// The iterator of [`JitDump::records`].
#[derive(Clone, Debug)]
pub struct Records<'a> {
    body: Cursor<'a>,
    length: usize,
}

impl<'a> Records<'a> {
    /// Where in the file the next record starts.
    pub fn offset(&self) -> usize {
        self.length - self.body.rest.len()
    }

    /// Takes the next record's id, time and payload.
    fn split(&mut self) -> Result<(u32, u64, Cursor<'a>), DamageKind> {
        let prefix = (self.body.u32(), self.body.u32(), self.body.u64());
        let (Some(id), Some(size), Some(timestamp)) = prefix else { return Err(DamageKind::Truncated) };
        let payload_size = size.checked_sub(PREFIX_SIZE as u32).ok_or(DamageKind::Size(size))?;
        let rest = self.body.bytes(payload_size.into()).ok_or(DamageKind::Truncated)?;
        Ok((id, timestamp, Cursor { rest, ..self.body }))
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Damage>;

    fn next(&mut self) -> Option<Self::Item> {
        // A second engine that appends to the file starts with a header of its own.
        while let Ok(appended) = JitDump::parse(self.body.rest) {
            self.body = appended.body;
        }
        if self.body.rest.is_empty() {
            return None;
        }
        let offset = self.offset();
        let record = match self.split() {
            Ok((id, timestamp, payload)) => parse_record(id, timestamp, payload).ok_or(DamageKind::Contents),
            Err(kind) => {
                self.body.rest = &[];
                Err(kind)
            }
        };
        Some(record.map_err(|kind| Damage { offset, kind }))
    }
}

/// The version, the header's size and its other fields.
fn parse_header(mut file: Cursor) -> Option<(u32, u32, Header)> {
    let [_magic, version, size, machine, reserved, pid] =
        [file.u32()?, file.u32()?, file.u32()?, file.u32()?, file.u32()?, file.u32()?];
    let (timestamp, flags) = (file.u64()?, file.u64()?);
    let machine = (machine != 0).then_some(machine);
    Some((version, size, Header { machine, pid, timestamp, uses_tsc: flags & 1 != 0, reserved }))
}

fn parse_record(id: u32, timestamp: u64, mut payload: Cursor<'_>) -> Option<Record<'_>> {
    Some(match id {
        record::LOAD => Record::Load(parse_load(timestamp, payload)?),
        record::MOVE => Record::Move(parse_move(timestamp, payload)?),
        record::DEBUG_INFO => {
            Record::DebugInfo(DebugInfo { address: payload.u64()?, count: payload.u64()?, entries: payload })
        }
        record::UNWINDING_INFO => Record::UnwindingInfo(parse_unwinding(payload)?),
        record::CLOSE => Record::Close,
        id => Record::Unknown { id },
    })
}

fn parse_load(timestamp: u64, mut payload: Cursor<'_>) -> Option<Load<'_>> {
    let (pid, tid) = (payload.u32()?, payload.u32()?);
    let [_vma, address, size, index] = [payload.u64()?, payload.u64()?, payload.u64()?, payload.u64()?];
    address.checked_add(size)?;
    let name = payload.string()?;
    // perf takes the code from the end of the record, so any padding comes before it.
    payload.bytes((payload.rest.len() as u64).checked_sub(size)?)?;
    Some(Load { timestamp, pid, tid, address, index, name, code: payload.rest })
}

fn parse_move(timestamp: u64, mut payload: Cursor) -> Option<Move> {
    let [_pid_and_tid, _vma, old_address, new_address, size, index] =
        [payload.u64()?, payload.u64()?, payload.u64()?, payload.u64()?, payload.u64()?, payload.u64()?];
    old_address.max(new_address).checked_add(size)?;
    Some(Move { timestamp, old_address, new_address, size, index })
}

fn parse_unwinding(mut payload: Cursor<'_>) -> Option<UnwindingInfo<'_>> {
    let [size, header_size, mapped_size] = [payload.u64()?, payload.u64()?, payload.u64()?];
    let eh_frame = payload.bytes(size.checked_sub(header_size)?)?;
    Some(UnwindingInfo { eh_frame, eh_frame_hdr: payload.bytes(header_size)?, mapped_size })
}
