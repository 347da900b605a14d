//! Finds the files that name a process's code: its binaries, its jitdump and its perf map.
//!
//! A process in a container has another pid and another root, and both vanish with it. So while recording, the finder
//! is told of each process and mapping as it appears, and holds on to what it will need.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::SystemTime;

use jitscope_dump::{JitDump, jitdump, perf_map};
use procfs::process::{MMapPath, Process};
use rustc_hash::FxHashMap;

use super::{Identity, MappedFile, Region};
use crate::import::Contents;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Jitdump,
    PerfMap,
}

/// Why a side file is thought to belong to its process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The user said so.
    Named,
    /// The process mapped it.
    Marked,
    /// It has the right name, which an earlier process with the same pid may have given it.
    Guessed,
}

/// A jitdump or a perf map.
pub(crate) struct SideFile {
    pub path: PathBuf,
    pub contents: Contents,
    pub format: Format,
    pub origin: Origin,
}

impl SideFile {
    /// The pid that its writer had, in its own namespace.
    pub fn pid(&self) -> Option<u32> {
        match self.format {
            Format::Jitdump => JitDump::parse(&self.contents).ok().map(|dump| dump.header.pid),
            Format::PerfMap => self.path.file_stem()?.to_str()?.strip_prefix("perf-")?.parse().ok(),
        }
    }
}

/// The outcome of looking for one side file.
#[derive(Default)]
pub(super) struct Search {
    pub found: Option<SideFile>,
    /// Where it was sought.
    pub places: Vec<PathBuf>,
    /// A file that exists and cannot be read.
    pub refused: Option<(PathBuf, io::Error)>,
}

/// A root and a `/tmp` other than ours. Each is held, as the mounts come apart when their last process ends.
struct Folders {
    root: File,
    tmp: File,
}

/// The file system and the pid as one process sees them.
struct View {
    folders: Option<Rc<Folders>>,
    pid: u32,
}

/// A binary that is held open, with its length and time of change as they were while it ran.
struct Held {
    file: File,
    version: (u64, SystemTime),
}

fn version_of(file: &File) -> io::Result<(u64, SystemTime)> {
    file.metadata().and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Opens a regular file. A pipe or a device at the path is refused without being opened.
fn open_regular(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)
}

pub(super) fn map_regular(path: &Path) -> io::Result<Contents> {
    Contents::of(&open_regular(path)?)
}

/// Our own vDSO, which is every 64-bit process's under this kernel.
pub(super) fn vdso() -> Option<Contents> {
    let myself = Process::myself().ok()?;
    let (start, end) = myself.maps().ok()?.into_iter().find(|map| map.pathname == MMapPath::Vdso)?.address;
    let mut bytes = vec![0; (end - start) as usize];
    myself.mem().ok()?.read_exact_at(&mut bytes, start).ok()?;
    Some(Contents::Owned(bytes))
}

#[derive(Default)]
pub(crate) struct Finder {
    /// Whether to look for side files at all, and the folder of the input if it has one.
    searching: bool,
    folder: Option<PathBuf>,
    /// Guessed files that were last written before this are left over from another process.
    not_before: Option<SystemTime>,
    /// Binaries that were last written after this are not those that ran.
    not_after: Option<SystemTime>,
    views: FxHashMap<u32, Option<View>>,
    /// By the device and inode of the root and of `/tmp`.
    folders: FxHashMap<[(u64, u64); 2], Rc<Folders>>,
    binaries: FxHashMap<MappedFile, Held>,
    dumps: FxHashMap<(u32, PathBuf), File>,
    pub(super) named: Vec<SideFile>,
    pub(super) named_pid: Option<u32>,
}

impl Finder {
    /// A finder for processes that are running now, none of which started before `not_before`.
    pub fn live(not_before: Option<SystemTime>) -> Self {
        Self { searching: true, not_before, ..Self::default() }
    }

    /// Looks in the usual places, and in `folder`, to which side files are often copied with their perf.data. That
    /// file was last `written` after the run.
    pub fn search_in(&mut self, folder: &Path, written: Option<SystemTime>) {
        (self.searching, self.folder, self.not_after) = (true, Some(folder.into()), written);
    }

    /// Uses the files that the user named, for process `pid` if that is given.
    pub fn name(&mut self, files: Vec<SideFile>, pid: Option<u32>) {
        (self.named, self.named_pid) = (files, pid);
    }

    /// Notes how a running process sees the world. Call it again after an `exec`.
    pub fn watch(&mut self, pid: u32) {
        if let Some(view) = self.current_view(pid) {
            self.views.insert(pid, Some(view));
        }
    }

    /// Takes a child that ended before it could be watched to have seen the world as its parent does.
    pub fn inherit(&mut self, pid: u32, parent: u32) {
        let folders = self.view(parent).and_then(|view| view.folders.clone());
        self.views.entry(pid).or_insert(Some(View { folders, pid }));
    }

    /// Holds on to a file that a running process has mapped, in case it is removed or replaced. Says whether it is a
    /// dump that is now held.
    pub fn hold(&mut self, pid: u32, Region { range, file, .. }: &Region) -> bool {
        if file.is_anonymous() || self.binaries.contains_key(file) {
            return false;
        }
        let links = [format!("/proc/{pid}/map_files/{:x}-{:x}", range.start, range.end), format!("/proc/{pid}/exe")];
        // The process may have moved on, so its links count only while they show the same path.
        let links =
            links.map(PathBuf::from).into_iter().filter(|link| fs::read_link(link).is_ok_and(|to| to == file.path));
        let Some(opened) = links.chain([self.locate(pid, &file.path)]).find_map(|place| open_regular(&place).ok())
        else {
            return false;
        };
        if file.is_dump() {
            self.dumps.insert((pid, file.live_path().into()), opened);
        } else if let Ok(version) = version_of(&opened) {
            self.binaries.insert(file.clone(), Held { file: opened, version });
        }
        file.is_dump()
    }

    /// Our path to what a process calls `path`. It is good for as long as the finder lives.
    pub fn locate(&mut self, pid: u32, path: &Path) -> PathBuf {
        let within = |folder: &File, prefix| Some(path_of(folder).join(path.strip_prefix(prefix).ok()?));
        let folders = self.view(pid).and_then(|view| view.folders.as_deref());
        folders
            .and_then(|own| within(&own.tmp, "/tmp").or_else(|| within(&own.root, "/")))
            .unwrap_or_else(|| path.into())
    }

    /// The pid that a process has in its own namespace.
    pub fn inner_pid(&mut self, pid: u32) -> u32 {
        self.view(pid).map_or(pid, |view| view.pid)
    }

    fn view(&mut self, pid: u32) -> Option<&View> {
        if !self.views.contains_key(&pid) {
            let view = self.current_view(pid);
            self.views.insert(pid, view);
        }
        self.views[&pid].as_ref()
    }

    fn current_view(&mut self, pid: u32) -> Option<View> {
        let inner_pid = *Process::new(pid as i32).ok()?.status().ok()?.nspid?.last()? as u32;
        let root = PathBuf::from(format!("/proc/{pid}/root"));
        let namespace = |process: &str| fs::read_link(format!("/proc/{process}/ns/mnt")).ok();
        if namespace(&pid.to_string())? == namespace("self")? && fs::read_link(&root).ok()? == Path::new("/") {
            return Some(View { folders: None, pid: inner_pid });
        }
        let hold = |path: &Path| File::options().read(true).custom_flags(libc::O_PATH).open(path).ok();
        let folders = Folders { root: hold(&root)?, tmp: hold(&root.join("tmp")).or_else(|| hold(&root))? };
        let identity = |folder: &File| folder.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()));
        let shared =
            self.folders.entry([identity(&folders.root)?, identity(&folders.tmp)?]).or_insert(Rc::new(folders));
        Some(View { folders: Some(Rc::clone(shared)), pid: inner_pid })
    }

    /// The binary that a process mapped, or whatever has its path now, and whether it is the same if that shows.
    pub(super) fn binary(&mut self, pid: u32, file: &MappedFile) -> io::Result<(Contents, Option<bool>)> {
        if let Some(held) = self.binaries.remove(file) {
            return Ok((Contents::of(&held.file)?, Some(version_of(&held.file)? == held.version)));
        }
        let opened = open_regular(&self.locate(pid, file.live_path())).or_else(|_| open_regular(file.live_path()))?;
        let now = opened.metadata()?;
        let is_same = match file.identity {
            _ if file.live_path() != file.path => Some(false),
            _ if self.not_after.zip(now.modified().ok()).is_some_and(|(end, changed)| changed > end) => Some(false),
            Identity::Inode { device, inode } if device == now.dev() => Some(inode == now.ino()),
            _ => None,
        };
        Ok((Contents::of(&opened)?, is_same))
    }

    /// Looks for the dump that a process pointed to with `marker`.
    pub(super) fn marked_dump(&mut self, pid: u32, marker: &Path) -> Search {
        let mut places: Vec<_> = self.dumps.get(&(pid, marker.into())).map(path_of).into_iter().collect();
        places.extend([self.locate(pid, marker), marker.into()]);
        places.extend(self.folder.iter().zip(marker.file_name()).map(|(folder, name)| folder.join(name)));
        self.first_of(pid, places, marker, Format::Jitdump, Origin::Marked)
    }

    /// Looks in the usual places for a dump to which the process did not point.
    pub(super) fn unmarked_dump(&mut self, pid: u32) -> Search {
        let name = jitdump::file_name(self.inner_pid(pid));
        let in_tmp = Path::new("/tmp").join(&name);
        let chosen = std::env::var_os("JITDUMPDIR").map(PathBuf::from);
        let mut places: Vec<_> = self.folder.iter().chain(&chosen).map(|folder| folder.join(&name)).collect();
        places.extend([self.locate(pid, &in_tmp), PathBuf::from(&name)]);
        // LLVM makes a folder for each run.
        let runs = chosen.or_else(std::env::home_dir).and_then(|root| fs::read_dir(root.join(".debug/jit")).ok());
        places.extend(
            runs.into_iter().flatten().flatten().map(|run| run.path().join(&name)).filter(|path| path.exists()),
        );
        self.first_of(pid, places, &in_tmp, Format::Jitdump, Origin::Guessed)
    }

    /// Looks for the map of a process. The name of its dump, if it has one, shows its pid in its own namespace.
    pub(super) fn perf_map(&mut self, pid: u32, dump_pid: Option<u32>) -> Search {
        let inner = perf_map::path_for(self.inner_pid(pid));
        let mut places = Vec::new();
        if let Some(folder) = &self.folder {
            let names = [Some(pid), dump_pid].into_iter().flatten().map(perf_map::path_for);
            places.extend(names.filter_map(|path| Some(folder.join(path.file_name()?))));
        }
        places.extend([self.locate(pid, &inner), perf_map::path_for(pid)]);
        self.first_of(pid, places, &inner, Format::PerfMap, Origin::Guessed)
    }

    /// Reads the first of `places` that exists. One that goes through a held file is shown as `inner`.
    fn first_of(&self, pid: u32, places: Vec<PathBuf>, inner: &Path, format: Format, origin: Origin) -> Search {
        let mut search = Search::default();
        for place in places.into_iter().filter(|_| self.searching) {
            let path = if place.starts_with("/proc/self/fd") { inner.into() } else { place.clone() };
            match self.read(pid, &place, origin) {
                Ok(contents) => {
                    search.found = Some(SideFile { path, contents, format, origin });
                    break;
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => search.refused = Some((path.clone(), error)),
            }
            if !search.places.contains(&path) {
                search.places.push(path);
            }
        }
        search
    }

    fn read(&self, pid: u32, path: &Path, origin: Origin) -> io::Result<Contents> {
        let file = open_regular(path)?;
        if origin == Origin::Guessed && Some(file.metadata()?.modified()?) < self.not_before {
            return Err(io::ErrorKind::NotFound.into());
        }
        if Process::new(pid as i32).is_ok() { Contents::copy_of(&file) } else { Contents::of(&file) }
    }
}
