//! A file that the user asked for: checked before the work that fills it, and then written whole or not at all.
//!
//! A link is followed and never replaced. A device, a pipe or an open descriptor is written in place.

use std::fs::{self, File, Permissions};
use std::hash::BuildHasher;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::fcntl::{FcntlArg, fcntl};

use crate::{Error, Result};

/// As many links as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a result will go. While it lives, no other can be made for the same file, in any process.
#[derive(Debug)]
pub struct OutputFile {
    given: PathBuf,
    place: Place,
}

#[derive(Debug)]
enum Place {
    StandardOutput,
    Stream,
    File { path: PathBuf, _claim: Option<File> },
}

/// How a file takes the place of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contents {
    /// It can be made again, so it simply replaces the earlier file, and has that one's permissions.
    Report,
    /// It is readable by the user alone and is flushed to disk. The earlier file is kept as `FILE.old`.
    Recording,
}

impl OutputFile {
    /// Fails if `path` could not be written. `-` is standard output.
    pub fn new(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Err(Error::Refused(format!("{} is a folder; name a file to write", path.display())));
        }
        let place = Place::of(path).map_err(|cause| {
            Error::Refused(format!("cannot write {}: {}; choose another place", path.display(), reason(&cause)))
        })?;
        Ok(Self { given: path.into(), place })
    }

    pub fn is_standard_output(&self) -> bool {
        matches!(self.place, Place::StandardOutput)
    }

    /// The path as it was given, if it leads to a file that can be read later.
    pub fn file(&self) -> Option<&Path> {
        matches!(self.place, Place::File { .. }).then_some(&self.given)
    }

    pub fn write(&self, contents: Contents, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = match &self.place {
            Place::StandardOutput => buffered(io::stdout().lock(), write),
            Place::Stream => File::options().append(true).open(&self.given).and_then(|out| buffered(out, write)),
            Place::File { path, .. } => replace(path, contents, write),
        };
        let name = if self.is_standard_output() { Path::new("to standard output") } else { &self.given };
        written.map_err(Error::file("write", name))
    }
}

impl Place {
    fn of(given: &Path) -> io::Result<Self> {
        if given == "-" {
            return Ok(Self::StandardOutput);
        }
        let mut path = std::path::absolute(given)?;
        for _ in 0..MOST_LINKS {
            let name = path.file_name().filter(|_| !path.as_os_str().as_encoded_bytes().ends_with(b"/"));
            let (name, folder) = (name.ok_or(io::ErrorKind::NotADirectory)?, fs::canonicalize(folder_of(&path))?);
            if fs::canonicalize("/proc/self/fd").is_ok_and(|descriptors| descriptors == folder) {
                fs::metadata(&path)?;
                return Ok(if name == "1" { Self::StandardOutput } else { Self::Stream });
            }
            path = match fs::read_link(&path) {
                Ok(target) => folder.join(target),
                Err(_) if fs::metadata(&path).is_ok_and(|existing| !existing.is_file()) => return Ok(Self::Stream),
                Err(_) => {
                    tempfile::tempfile_in(&folder)?;
                    let path = folder.join(name);
                    return Ok(Self::File { _claim: claim(&path)?, path });
                }
            };
        }
        Err(nix::errno::Errno::ELOOP.into())
    }
}

/// The cause, without the name of a temporary file that the user never asked for.
fn reason(cause: &io::Error) -> String {
    if cause.get_ref().is_some() && cause.kind() != io::ErrorKind::Other {
        cause.kind().to_string()
    } else {
        cause.to_string()
    }
}

/// Locks the byte of the file's folder that its name hashes to. That needs no file, and ends with the process.
///
/// A folder takes only shared locks, so each claimant takes one and then looks for another's. Where the file system
/// has no such locks, there is no claim.
fn claim(path: &Path) -> io::Result<Option<File>> {
    let byte = |kind: libc::c_int| libc::flock {
        l_type: kind as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: (rustc_hash::FxBuildHasher.hash_one(path.file_name()) >> 2) as libc::off_t,
        l_len: 1,
        l_pid: 0,
    };
    let try_claim = || {
        let (folder, mut rival) = (File::open(folder_of(path)).ok()?, byte(libc::F_WRLCK));
        fcntl(&folder, FcntlArg::F_OFD_SETLK(&byte(libc::F_RDLCK))).ok()?;
        fcntl(&folder, FcntlArg::F_OFD_GETLK(&mut rival)).ok()?;
        Some((rival.l_type == byte(libc::F_UNLCK).l_type).then_some(folder))
    };
    // Two that start at the same instant see each other, so both try again at different moments.
    for _ in 0..8 {
        match try_claim() {
            Some(None) => std::thread::sleep(Duration::from_millis(fastrand::u64(..40))),
            claim => return Ok(claim.flatten()),
        }
    }
    Err(io::Error::other("it is already being written by a jitscope that has not finished"))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn buffered(out: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    write(&mut out)?;
    out.flush()
}

fn replace(path: &Path, contents: Contents, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let permissions = match contents {
        Contents::Report => fs::metadata(path).map_or(Permissions::from_mode(0o666), |earlier| earlier.permissions()),
        Contents::Recording => Permissions::from_mode(0o600),
    };
    let file = tempfile::Builder::new().prefix(".jitscope-").permissions(permissions).tempfile_in(folder_of(path))?;
    buffered(file.as_file(), write)?;
    if contents == Contents::Recording {
        file.as_file().sync_all()?;
        keep_previous(path)?;
    }
    file.persist(path)?;
    Ok(())
}

/// Gives the file at `path`, if any, the second name `path.old`.
fn keep_previous(path: &Path) -> io::Result<()> {
    let old = path.with_added_extension("old");
    let link = tempfile::Builder::new().prefix(".jitscope-").make_in(folder_of(path), |link| fs::hard_link(path, link));
    match link {
        Ok(link) => link.persist(old).map_err(|error| error.error),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        // Some file systems have no hard links.
        Err(_) => fs::rename(path, old),
    }
}
