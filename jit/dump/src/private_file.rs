//! An append-only file at a guessable path in a shared folder, of which each process has one.
//!
//! Invariants: a file is either created here, exclusively and with mode 0600, or is one that this process already holds
//! open. So nothing is written through a planted link, and nothing is left of an earlier process with the same pid.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::{Mutex, PoisonError};

use crate::WriteError;

pub(crate) struct PrivateFile {
    file: File,
    path: PathBuf,
    /// The length after the last whole entry, unless another library appends too.
    length: Option<u64>,
}

impl PrivateFile {
    /// Replaces whatever is at `path`; a link is removed, not followed.
    pub(crate) fn create(path: PathBuf, advice: &'static str) -> Result<Self, WriteError> {
        let created = match fs::remove_file(&path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => OpenOptions::new().read(true).append(true).create_new(true).mode(0o600).open(&path),
        };
        match created {
            Ok(file) => Ok(Self { file, path, length: Some(0) }),
            Err(source) => Err(WriteError::Create { path, source, advice }),
        }
    }

    /// The file at `path`, if another library in this process has it open.
    pub(crate) fn join(path: &Path) -> Option<Self> {
        let named = fs::symlink_metadata(path).ok().filter(Metadata::is_file)?;
        let is_named = |other: Metadata| (other.dev(), other.ino()) == (named.dev(), named.ino());
        let mut descriptors = fs::read_dir("/proc/self/fd").ok()?.flatten();
        descriptors.find(|descriptor| fs::metadata(descriptor.path()).is_ok_and(is_named))?;
        let file = OpenOptions::new().append(true).custom_flags(libc::O_NOFOLLOW).open(path).ok()?;
        file.metadata().is_ok_and(is_named).then(|| Self { file, path: path.to_owned(), length: None })
    }

    pub(crate) fn file(&self) -> &File {
        &self.file
    }

    /// Appends `entry` in one write. If the disk fills midway, the part is taken back, as it would hide all later entries.
    pub(crate) fn append(&mut self, entry: &[u8]) -> Result<(), WriteError> {
        if let Err(source) = self.file.write_all(entry) {
            if let Some(length) = self.length {
                // The write's error is the one to report.
                let _ = self.file.set_len(length);
            }
            return Err(WriteError::Append { path: self.path.clone(), source });
        }
        self.length = self.length.map(|length| length + entry.len() as u64);
        Ok(())
    }
}

/// A value made once in each process, and so made again in a forked child.
pub(crate) struct PerProcess<T>(Mutex<Option<(u32, T)>>);

impl<T> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Runs `action` under the lock, after making the value from the pid if this process has none.
    pub(crate) fn with<R>(
        &self,
        make: impl FnOnce(u32) -> Result<T, WriteError>,
        action: impl FnOnce(&mut T) -> Result<R, WriteError>,
    ) -> Result<R, WriteError> {
        let pid = process::id();
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match &mut *slot {
            Some((owner, value)) if *owner == pid => action(value),
            slot => action(&mut slot.insert((pid, make(pid)?)).1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::symlink;

    #[test]
    fn links_are_replaced_and_their_targets_untouched() {
        let folder = tempfile::tempdir().unwrap();
        let (target, path) = (folder.path().join("precious"), folder.path().join("perf-1.map"));
        fs::write(&target, "keep").unwrap();
        for link in [symlink, fs::hard_link] {
            let _ = fs::remove_file(&path);
            link(&target, &path).unwrap();
            assert!(PrivateFile::join(&path).is_none());
            PrivateFile::create(path.clone(), "").unwrap().append(b"entry").unwrap();
            assert_eq!(fs::read(&target).unwrap(), b"keep");
            assert_eq!(fs::read(&path).unwrap(), b"entry");
            assert_eq!(fs::symlink_metadata(&path).unwrap().mode() & 0o177_777, 0o100_600);
        }
    }

    #[test]
    fn a_file_held_by_another_engine_is_joined_and_a_stale_one_is_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("perf-1.map");
        let mut other = OpenOptions::new().append(true).create(true).open(&path).unwrap();
        other.write_all(b"theirs ").unwrap();
        PrivateFile::join(&path).unwrap().append(b"ours").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"theirs ours");
        drop(other);
        assert!(PrivateFile::join(&path).is_none());
    }

    #[test]
    fn a_missing_folder_is_named_with_the_advice() {
        let folder = tempfile::tempdir().unwrap();
        let error = PrivateFile::create(folder.path().join("absent/jit-1.dump"), "try this").err().unwrap().to_string();
        assert!(error.contains("absent/jit-1.dump") && error.ends_with("try this"), "{error}");
    }

    #[test]
    fn a_value_from_another_pid_is_made_again() {
        let inherited = PerProcess(Mutex::new(Some((process::id() + 1, "parent's"))));
        assert_eq!(inherited.with(|_| Ok("own"), |value| Ok(*value)).unwrap(), "own");
        assert_eq!(inherited.with(|_| Ok("second"), |value| Ok(*value)).unwrap(), "own");
    }
}
