//! Keeps this process's jitdump.
//!
//! Invariants: the marker mapping exists before the first record; the records of one load go out in one append, under
//! one lock with their time stamp, so times never fall; and no closing record is written, as code may run until exit.

use std::path::{self, PathBuf};
use std::{env, fs};

use super::{Encoder, file_name};
use crate::private_file::{PerProcess, PrivateFile};
use crate::{Code, WriteError, sys};

static DUMP: PerProcess<OpenDump> = PerProcess::new();

/// A handle on `jit-<pid>.dump`, in the folder `$JITDUMPDIR` or else `/tmp`.
///
/// All handles in a process share the file. A forked child starts its own on its first load. Nothing is buffered, so a
/// crash loses nothing.
///
/// The order matters to `perf inject`: **open** the writer before any code memory becomes executable; then for each
/// piece of code make it executable, [`load`](Self::load) it, and run it. Keep code in anonymous memory or a memfd.
/// Announce stubs too, because injection discards the names that only the perf map has.
#[derive(Clone, Debug)]
pub struct JitDumpWriter {
    folder: PathBuf,
}

impl JitDumpWriter {
    /// Creates the dump and shows it to perf, unless this process already has.
    pub fn open() -> Result<Self, WriteError> {
        Self::open_in(Self::default_folder())
    }

    /// `$JITDUMPDIR`, or else `/tmp`.
    pub fn default_folder() -> PathBuf {
        // Not the temporary folder of `TMPDIR`: perf's libdw unwinder recognises JIT code by the prefix `/tmp/jitted-`.
        env::var_os("JITDUMPDIR").filter(|folder| !folder.is_empty()).map_or_else(|| "/tmp".into(), PathBuf::from)
    }

    /// Like [`open`](Self::open), in a given folder. If the process already has a dump, that one is used.
    pub fn open_in(folder: impl Into<PathBuf>) -> Result<Self, WriteError> {
        let folder = folder.into();
        let folder = path::absolute(&folder).unwrap_or(folder);
        DUMP.with(|pid| OpenDump::create(folder, pid), |dump| Ok(Self { folder: dump.folder.clone() }))
    }

    /// Announces `code` as of now. Load it again after moving it, or after a patch that `perf annotate` should show.
    pub fn load(&self, code: &Code) -> Result<(), WriteError> {
        DUMP.with(|pid| OpenDump::create(self.folder.clone(), pid), |dump| dump.load(code))
    }

    /// The dump's path.
    pub fn path(&self) -> PathBuf {
        self.folder.join(file_name(std::process::id()))
    }
}

struct OpenDump {
    folder: PathBuf,
    file: PrivateFile,
    encoder: Encoder,
}

impl OpenDump {
    fn create(folder: PathBuf, pid: u32) -> Result<Self, WriteError> {
        let path = folder.join(file_name(pid));
        if PrivateFile::join(&path).is_some() {
            return Err(WriteError::InUse { path });
        }
        let file = PrivateFile::create(path.clone(), "set JITDUMPDIR to a folder that you can write to")?;
        let mut dump = Self { folder, file, encoder: Encoder::started_at(pid, sys::monotonic_nanoseconds()) };
        let marked = dump.flush().and_then(|()| {
            sys::map_marker(dump.file.file()).map_err(|source| WriteError::Marker { path: path.clone(), source })
        });
        // A dump that perf cannot find would only mislead.
        marked.map(|()| dump).inspect_err(|_| _ = fs::remove_file(&path))
    }

    fn load(&mut self, code: &Code) -> Result<(), WriteError> {
        if code.bytes.is_empty() {
            return Ok(());
        }
        self.encoder.tid = sys::thread_id();
        self.encoder.load(sys::monotonic_nanoseconds(), code)?;
        self.flush()
    }

    fn flush(&mut self) -> Result<(), WriteError> {
        let appended = self.file.append(self.encoder.bytes());
        self.encoder.clear();
        appended
    }
}
