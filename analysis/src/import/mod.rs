//! Opens any input as a [`Recording`]: a recording, a perf.data file, a jitdump or a perf map, told apart by content.
//!
//! Importing writes no files. Damage costs what lies after it and raises a [`Doubt`]; it is an error only when
//! nothing can be saved.

#[allow(unsafe_code)]
mod contents;
pub(crate) mod perf;
#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use jitscope_dump::{JitDump, jitdump, perf_map};

pub(crate) use contents::Contents;

use crate::recording::{self, Doubt, Source};
use crate::symbols::{self, Capture, ChangeKind, Finder, Format, Origin, SideFile};
use crate::{Error, Recording, Result};

/// How to open an input.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Jitdumps to use instead of those that are found.
    pub jitdumps: Vec<PathBuf>,
    /// Perf maps to use instead of those that are found.
    pub perf_maps: Vec<PathBuf>,
    /// The process that those files describe, if their names and contents do not say or are wrong.
    pub pid: Option<u32>,
    /// Leaves out code bytes, line tables and inlining. Faster, and enough for all but annotation and exports.
    pub names_only: bool,
}

/// Opens the input at `path`, or standard input for `-`.
pub fn open(path: &Path, options: &Options) -> Result<Recording> {
    // `perf record --threads` writes a folder.
    let inner = path.join("data");
    let path = if inner.is_file() { &inner } else { path };
    let contents = contents_of(path)?;
    if contents.starts_with(recording::MAGIC) {
        let mut recording = Recording::decode(&contents, path)?;
        recording.doubts.extend(options.jitdumps.iter().chain(&options.perf_maps).map(|path| Doubt::Ignored {
            path: path.display().to_string(),
            reason: "a recording already holds its names; side files go with perf.data".into(),
        }));
        return Ok(recording);
    }

    let mut named = Vec::new();
    for (paths, format) in [(&options.jitdumps, Format::Jitdump), (&options.perf_maps, Format::PerfMap)] {
        for path in paths {
            named.push(side_file(path, contents_of(path)?, format)?);
        }
    }
    let (capture, pid) = if perf::is_perf_data(&contents) {
        let capture = perf::read(&contents, path)?;
        drop(contents);
        (capture, options.pid)
    } else {
        let format = format_of(&contents).ok_or_else(|| unknown_format(path, &contents))?;
        let file = side_file(path, contents, format)?;
        let pid = options.pid.or(file.pid()).unwrap_or(0);
        let capture = without_samples(&file, pid);
        named.insert(0, file);
        (capture, Some(pid))
    };
    let mut finder = Finder::default();
    if matches!(capture.recording.source, Source::PerfData { .. }) {
        let written = fs::metadata(path).ok().filter(|file| file.is_file()).and_then(|file| file.modified().ok());
        finder.search_in(path.parent().unwrap_or(Path::new("")), written);
    }
    finder.name(named, pid);
    symbols::resolve(capture, &mut finder, options.names_only)
}

fn contents_of(path: &Path) -> Result<Contents> {
    let file = if path == "-" { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(path) };
    let file = file.map_err(Error::file("read", path))?;
    let what = match file.metadata().map_err(Error::file("read", path))?.file_type() {
        kind if kind.is_dir() => "is a folder",
        kind if kind.is_char_device() || kind.is_block_device() => "is a terminal or another device",
        _ => return Contents::of(&file).map_err(Error::file("read", path)),
    };
    Err(Error::UnknownFormat { path: path.into(), what })
}

fn format_of(bytes: &[u8]) -> Option<Format> {
    if jitdump::is_jitdump(bytes) {
        Some(Format::Jitdump)
    } else {
        perf_map::is_perf_map(bytes).then_some(Format::PerfMap)
    }
}

fn unknown_format(path: &Path, bytes: &[u8]) -> Error {
    let what = match bytes {
        [] => "is empty",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => "is compressed, so unpack it first",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "is UTF-16 text, so save it as UTF-8 first",
        [0x7f, b'E', b'L', b'F', ..] => "is a program, so run it under `jitscope record` first",
        _ => "is in no format that jitscope reads",
    };
    Error::UnknownFormat { path: path.into(), what }
}

/// A side file that the user named. Unlike one that we found, it must be what it is said to be.
fn side_file(path: &Path, contents: Contents, format: Format) -> Result<SideFile> {
    let complaint = match format {
        Format::Jitdump => JitDump::parse(&contents).err().map(|error| error.to_string()),
        Format::PerfMap => (!contents.is_empty() && !perf_map::is_perf_map(&contents))
            .then(|| "not a perf map: its first lines are not `START SIZE name` in hex".into()),
    };
    match complaint {
        Some(complaint) => Err(Error::Refused(format!("{}: {complaint}", path.display()))),
        None => Ok(SideFile { path: path.into(), contents, format, origin: Origin::Named }),
    }
}

/// A capture of one process about which nothing is known but what `file` says.
fn without_samples(file: &SideFile, pid: u32) -> Capture {
    let mut capture = Capture::default();
    capture.monotonic = true;
    capture.change(0, pid, ChangeKind::Name { tid: pid, name: String::new(), exec: false });
    if let Ok(dump) = JitDump::parse(&file.contents) {
        capture.recording.source = Source::Jitdump;
        capture.recording.machine.architecture = dump.header.machine.map(architecture);
    }
    capture
}

/// The name that `uname -m` has for an ELF machine number.
fn architecture(machine: u32) -> String {
    match machine {
        3 => "i686".into(),
        21 => "ppc64".into(),
        22 => "s390x".into(),
        40 => "arm".into(),
        62 => "x86_64".into(),
        183 => "aarch64".into(),
        243 => "riscv64".into(),
        other => format!("ELF machine {other}"),
    }
}
