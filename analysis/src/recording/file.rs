//! The recording's file: eight bytes of magic, a little-endian `u32` format, then one checksummed zstd frame that
//! holds the [`Recording`] in postcard's encoding. What follows the frame is padding.

use std::convert::Infallible;
use std::fs;
use std::io::{self, Read, Write};
use std::path::Path;

use postcard::SerializerError;
use postcard::ser_flavors::Flavor;

use super::Recording;
use crate::output_file::{Contents, OutputFile};
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8; 8] = b"JITSCOPE";

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

const HEADER_SIZE: usize = MAGIC.len() + size_of::<u32>();

/// A file expands to at most this many times its size, beyond an allowance, so a small one never needs much memory.
/// Real runs stay far below it, and one that does not is padded when it is saved.
const MOST_EXPANSION: usize = 100;
const ALLOWANCE: usize = 16 << 20;

/// Counts what is written through it, and leaves flushing to the owner of `out`.
struct Counted<W> {
    out: W,
    bytes: usize,
}

impl<W: Write> Write for Counted<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.out.write(bytes).inspect(|written| self.bytes += written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Lets postcard write to a stream, so that a large recording is never in memory twice.
struct Streamed<W>(W);

impl<W: Write> Flavor for Streamed<W> {
    type Output = W;
    type PushError = io::Error;
    type FinalizeError = Infallible;

    fn try_extend(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn try_push(&mut self, byte: u8) -> io::Result<()> {
        self.try_extend(&[byte])
    }

    fn finalize(self) -> Result<W, Infallible> {
        Ok(self.0)
    }
}

impl Recording {
    /// Writes the recording, readable by the user alone. A file already at `path` is kept as `path.old`.
    pub fn save(&self, path: &Path) -> Result<()> {
        self.save_to(&OutputFile::new(path)?)
    }

    /// The same, for a file that was checked before the run.
    pub fn save_to(&self, output: &OutputFile) -> Result<()> {
        output.write(Contents::Recording, |out| self.encode(out))
    }

    /// Reads a file that [`Recording::save`] wrote. [`crate::import::open`] reads any kind of input.
    pub fn load(path: &Path) -> Result<Self> {
        Self::decode(&fs::read(path).map_err(Error::file("read", path))?, path)
    }

    fn encode(&self, out: impl Write) -> io::Result<()> {
        let mut file = Counted { out, bytes: 0 };
        file.write_all(&[&MAGIC[..], &FORMAT.to_le_bytes()].concat())?;
        let mut frame = Counted { out: zstd::Encoder::new(&mut file, zstd::DEFAULT_COMPRESSION_LEVEL)?, bytes: 0 };
        frame.out.include_checksum(true)?;
        let buffer = Streamed(io::BufWriter::with_capacity(1 << 17, frame));
        let buffer = postcard::serialize_with_flavor(self, buffer).map_err(|error| match error {
            SerializerError::PushError(cause) => cause,
            error => io::Error::other(error),
        })?;
        let Counted { out: frame, bytes: expanded } = buffer.into_inner()?;
        frame.finish()?;
        let padding = expanded.saturating_sub(ALLOWANCE).div_ceil(MOST_EXPANSION).saturating_sub(file.bytes);
        io::copy(&mut io::repeat(0).take(padding as u64), &mut file).map(drop)
    }

    /// Decodes the contents of the file at `path`.
    pub(crate) fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let damaged =
            |offset: usize, reason: String| Error::Damaged { path: path.into(), offset: offset as u64, reason };
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return Err(damaged(0, "it does not start like a recording".into()));
        };
        let Some((format, mut frame)) = rest.split_first_chunk() else {
            return Err(damaged(bytes.len(), "it ends inside its header".into()));
        };
        match u32::from_le_bytes(*format) {
            FORMAT => {}
            0 => return Err(damaged(MAGIC.len(), "there is no format 0".into())),
            found => return Err(Error::NewerFormat { path: path.into(), found, newest: FORMAT }),
        }
        let (mut expanded, limit) = (Vec::new(), ALLOWANCE + bytes.len() * MOST_EXPANSION);
        zstd::Decoder::with_buffer(&mut frame)
            .and_then(|decoder| decoder.single_frame().take(limit as u64 + 1).read_to_end(&mut expanded))
            .map_err(|error| damaged(bytes.len() - frame.len(), error.to_string()))?;
        if expanded.len() > limit {
            return Err(damaged(HEADER_SIZE, format!("it expands to over {MOST_EXPANSION} times its size")));
        }
        let recording: Self = postcard::from_bytes(&expanded)
            .map_err(|_| damaged(HEADER_SIZE, format!("it does not hold the tables of format {FORMAT}")))?;
        recording
            .check()
            .map_err(|table| damaged(HEADER_SIZE, format!("its {table} refer to rows that are missing")))?;
        if let Some(trace) = &recording.trace {
            trace.validate().map_err(|reason| damaged(HEADER_SIZE, reason.into()))?;
        }
        Ok(recording)
    }

    /// Checks the invariants that let readers index without looking. The error names the table at fault.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let require = |table, holds: bool| holds.then_some(()).ok_or(table);
        let mapping = |id: Option<_>| id.is_none_or(|id| self.mappings.has(id));
        require("threads", self.threads.iter().all(|thread| self.processes.has(thread.process)))?;
        require(
            "samples",
            self.samples.iter().all(|sample| {
                self.events.has(sample.event) && self.threads.has(sample.thread) && self.stacks.has(sample.stack)
            }),
        )?;
        require(
            "stacks",
            self.stacks.entries().all(|(id, stack)| self.frames.has(stack.frame) && stack.caller < Some(id)),
        )?;
        require("branches", self.branches.iter().all(|edge| self.frames.has(edge.from) && self.frames.has(edge.to)))?;
        require(
            "frames",
            self.frames.iter().all(|frame| {
                self.functions.has(frame.function)
                    && frame.code.is_none_or(|code| self.code.has(code))
                    && mapping(frame.mapping)
                    && frame.source.iter().filter_map(|source| source.file).all(|file| self.files.has(file))
            }),
        )?;
        require(
            "code ranges",
            self.code.iter().all(|code| {
                self.functions.has(code.function)
                    && code.process.is_none_or(|process| self.processes.has(process))
                    && mapping(code.mapping)
                    && code.lines.iter().all(|line| self.files.has(line.file))
            }),
        )?;
        let blocks = self.trace.as_ref().map_or(0, |trace| trace.blocks.len());
        require(
            "traced blocks",
            self.block_frames.len() == blocks && self.block_frames.iter().all(|&frame| self.frames.has(frame)),
        )
    }
}
