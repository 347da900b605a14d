//! Open files: a descriptor with its buffers, and the Python object that owns one.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use crate::builtins::Codec;
use crate::heap::trace_fields;
use crate::value::Value;

pub struct File {
    /// `None` once it is closed.
    pub stream: Option<Arc<Mutex<Stream>>>,
    pub name: Value,
    pub mode: Value,
    /// `None` for a binary file.
    pub codec: Option<Codec>,
    pub newlines: Newlines,
    pub readable: bool,
    pub writable: bool,
}
trace_fields!(File: name, mode);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Newlines {
    /// Only `\n` ends a line.
    Plain,
    /// `\r` and `\r\n` do too.
    Universal,
    /// They do, and are read as `\n`.
    Translated,
}

/// At most one of its two buffers is in use. What is left to write is written when it is dropped.
pub struct Stream {
    input: BufReader<fs::File>,
    output: Vec<u8>,
    /// Whether a write that holds a newline flushes.
    by_line: bool,
}

impl Stream {
    pub const BUFFER_BYTES: usize = 32 << 10;

    pub fn new(file: fs::File, readable: bool, by_line: bool) -> Self {
        Self {
            input: BufReader::with_capacity(if readable { Self::BUFFER_BYTES } else { 0 }, file),
            output: Vec::new(),
            by_line,
        }
    }

    pub fn file(&self) -> &fs::File {
        self.input.get_ref()
    }

    #[inline]
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        if !self.input.buffer().is_empty() {
            self.seek(SeekFrom::Current(0))?;
        }
        self.output.extend_from_slice(bytes);
        if self.output.len() >= Self::BUFFER_BYTES || (self.by_line && bytes.contains(&b'\n')) {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = self.file().write_all(&self.output);
        self.output.clear();
        written
    }

    pub fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.flush()?;
        self.input.seek(to)
    }

    pub fn position(&mut self) -> io::Result<u64> {
        self.flush()?;
        self.input.stream_position()
    }

    pub fn read_bytes(&mut self, most: usize) -> io::Result<Vec<u8>> {
        self.flush()?;
        let mut bytes = Vec::new();
        self.input.by_ref().take(most as u64).read_to_end(&mut bytes).map(|_| bytes)
    }

    /// Reads until `most` characters have been read or, if `one_line` is set, a line has ended.
    pub fn read(&mut self, mut most: usize, one_line: bool, newlines: Newlines, utf8: bool) -> io::Result<Vec<u8>> {
        self.flush()?;
        let mut bytes = Vec::new();
        let line_end = if one_line { b'\n' } else { b'\r' };
        let carriage = if newlines == Newlines::Plain { line_end } else { b'\r' };
        loop {
            let buffer = self.input.fill_buf()?;
            let buffer = &buffer[..buffer.len().min(most.saturating_mul(4).saturating_add(4))];
            let mut end = memchr::memchr2(line_end, carriage, buffer).map_or(buffer.len(), |at| at + 1);
            if most != usize::MAX {
                let mut starts = (0..end).filter(|&at| !utf8 || buffer[at] & 0xc0 != 0x80);
                most -= starts.by_ref().take(most).count();
                end = starts.next().unwrap_or(end);
            }
            let Some(&last) = buffer[..end].last() else { return Ok(bytes) };
            bytes.extend_from_slice(&buffer[..end]);
            self.input.consume(end);
            if last == b'\r' && newlines != Newlines::Plain {
                self.finish_line_end(&mut bytes, newlines, one_line && most > 0)?;
            }
            if (one_line && (last == line_end || last == carriage)) || (most == 0 && last.is_ascii()) {
                return Ok(bytes);
            }
        }
    }

    /// Deals with the `\n` that may follow a `\r` just read.
    fn finish_line_end(&mut self, bytes: &mut Vec<u8>, newlines: Newlines, ends_read: bool) -> io::Result<()> {
        let paired = (newlines == Newlines::Translated || ends_read) && self.input.fill_buf()?.starts_with(b"\n");
        self.input.consume(paired.into());
        if newlines == Newlines::Translated {
            bytes.pop();
        }
        bytes.extend((paired || newlines == Newlines::Translated).then_some(b'\n'));
        Ok(())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Err(error) = self.flush() {
            let _ = writeln!(io::stderr(), "cannot finish writing a file that was never closed: {error}");
        }
    }
}
