//! The recording's file: eight bytes of magic, a little-endian `u32` format, then one checksummed zstd frame that
//! holds the [`Recording`] in postcard's encoding.
//!
//! Saving is atomic: the path holds the old file or the whole new one at every moment.

use std::fs;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::Recording;
use crate::{Error, Result};

pub(crate) const MAGIC: &[u8; 8] = b"JITSCOPE";

/// The format that this release writes, and the newest that it reads.
pub const FORMAT: u32 = 1;

const HEADER_SIZE: usize = MAGIC.len() + size_of::<u32>();

/// A recording that expands to more than this is refused. Ten minutes of a busy process take under a tenth of it.
const MAX_EXPANDED: u64 = 8 << 30;

/// Fails if a recording could not be saved at `path`. Call it before a run, so that the run is not wasted.
pub fn check_writable(path: &Path) -> Result<()> {
    if is_stream(path) { Ok(()) } else { temporary_beside(path).map(drop) }
}

impl Recording {
    /// Writes the recording, readable by the user alone. A file already at `path` is kept as `path.old`.
    pub fn save(&self, path: &Path) -> Result<()> {
        if is_stream(path) {
            let stream = fs::OpenOptions::new().write(true).open(path);
            return stream.and_then(|stream| self.write_to(stream)).map_err(Error::file("write", path));
        }
        let file = temporary_beside(path)?;
        self.write_to(file.as_file()).and_then(|()| file.as_file().sync_all()).map_err(Error::file("write", path))?;
        keep_previous(path).map_err(Error::file("keep the previous", path))?;
        file.persist(path).map_err(Error::file("write", path))?;
        Ok(())
    }

    /// Reads a file that [`Recording::save`] wrote. [`crate::import::open`] reads any kind of input.
    pub fn load(path: &Path) -> Result<Self> {
        Self::decode(&fs::read(path).map_err(Error::file("read", path))?, path)
    }

    fn write_to(&self, mut out: impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        out.write_all(&FORMAT.to_le_bytes())?;
        let mut frame = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
        frame.include_checksum(true)?;
        let mut sink = Sink { out: BufWriter::with_capacity(1 << 17, frame), result: Ok(()) };
        postcard::to_extend(self, &mut sink).map_err(io::Error::other)?;
        sink.result?;
        sink.out.into_inner()?.finish().map(drop)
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
        let mut expanded = Vec::new();
        zstd::Decoder::with_buffer(&mut frame)
            .and_then(|decoder| decoder.take(MAX_EXPANDED).read_to_end(&mut expanded))
            .map_err(|error| damaged(bytes.len() - frame.len(), error.to_string()))?;
        if expanded.len() as u64 == MAX_EXPANDED {
            return Err(Error::Refused(format!("{} expands to over 8 GiB; record a shorter run", path.display())));
        }
        let recording: Self =
            postcard::from_bytes(&expanded).map_err(|error| damaged(HEADER_SIZE, error.to_string()))?;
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

/// Keeps the writer's own error, such as a full disk, which postcard would replace with one of its own.
struct Sink<W> {
    out: W,
    result: io::Result<()>,
}

impl<W: Write> Extend<u8> for &mut Sink<W> {
    fn extend<B: IntoIterator<Item = u8>>(&mut self, bytes: B) {
        if self.result.is_ok() {
            self.result = bytes.into_iter().try_for_each(|byte| self.out.write_all(&[byte]));
        }
    }
}

/// Whether `path` is a device or a pipe, such as `/dev/null`, which must be written to and never replaced.
fn is_stream(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn temporary_beside(path: &Path) -> Result<NamedTempFile> {
    if path.is_dir() {
        return Err(Error::Refused(format!("{} is a folder; name a file with -o", path.display())));
    }
    NamedTempFile::with_prefix_in(".jitscope-", folder_of(path)).map_err(|cause| {
        Error::Refused(format!("cannot write {}: {}; choose another place with -o", path.display(), cause.kind()))
    })
}

/// Gives the file at `path`, if any, the second name `path.old`.
fn keep_previous(path: &Path) -> io::Result<()> {
    let mut old = PathBuf::from(path);
    old.as_mut_os_string().push(".old");
    let link = tempfile::Builder::new().prefix(".jitscope-").make_in(folder_of(path), |link| fs::hard_link(path, link));
    match link {
        Ok(link) => link.persist(old).map_err(|error| error.error),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        // Some file systems have no hard links.
        Err(_) => fs::rename(path, old),
    }
}
