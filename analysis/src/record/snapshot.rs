//! Learns of threads and mappings from `/proc`: those that were there before we attached, and all of them where the
//! kernel may not tell us.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use procfs::process::Process;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::symbols::{Capture, ChangeKind, Identity, MappedFile, Region};

#[derive(Default)]
struct Known {
    program: Option<PathBuf>,
    regions: FxHashSet<Region>,
    threads: FxHashMap<u32, String>,
}

/// What has been seen so far.
#[derive(Default)]
pub(super) struct Snapshots {
    processes: FxHashMap<u32, Known>,
}

impl Snapshots {
    /// Adds to `capture`, as of `time`, what is new about a process, and gives its threads.
    pub fn take(&mut self, pid: u32, time: u64, capture: &mut Capture) -> Vec<u32> {
        let known = self.processes.entry(pid).or_default();
        let program = fs::read_link(format!("/proc/{pid}/exe")).ok();
        if program.is_some() && known.program.is_some() && program != known.program {
            *known = Known::default();
            capture.change(time, pid, ChangeKind::Name { tid: pid, name: String::new(), exec: true });
        }
        known.program = program.or(known.program.take());

        let tasks = Process::new(pid as i32).and_then(|process| process.tasks()).into_iter().flatten().flatten();
        let mut found = Vec::new();
        for (tid, stat) in tasks.filter_map(|task| Some((task.tid as u32, task.stat().ok()?))) {
            found.push(tid);
            if known.threads.insert(tid, stat.comm.clone()).as_ref() != Some(&stat.comm) {
                capture.change(time, pid, ChangeKind::Name { tid, name: stat.comm, exec: false });
            }
        }
        // A leader that has exited shows no mappings, so they are read through the newest thread.
        let maps = found.last().and_then(|tid| fs::read(format!("/proc/{pid}/task/{tid}/maps")).ok());
        for region in maps.unwrap_or_default().split(|&byte| byte == b'\n').filter_map(parse_region) {
            if known.regions.insert(region.clone()) {
                capture.change(time, pid, ChangeKind::Map(region));
            }
        }
        found
    }

    /// The same for a process and all its descendants.
    pub fn take_family(&mut self, pid: u32, time: u64, capture: &mut Capture) {
        let mut processes = vec![pid];
        while let Some(pid) = processes.pop() {
            for tid in self.take(pid, time, capture) {
                let children = fs::read_to_string(format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
                for child in children.split_whitespace().filter_map(|child| child.parse().ok()) {
                    if !self.processes.contains_key(&child) {
                        capture.change(time, child, ChangeKind::Fork { tid: child, parent: pid, parent_tid: tid });
                    }
                    processes.push(child);
                }
            }
        }
    }
}

/// Reads `START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH` if it is code or a dump. The path stays as the kernel
/// wrote it, in any encoding, which is the form that perf's records have.
fn parse_region(line: &[u8]) -> Option<Region> {
    let mut fields = line.splitn(6, |&byte| byte == b' ');
    let mut text = || str::from_utf8(fields.next()?).ok();
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let ((start, end), permissions, offset) = (text()?.split_once('-')?, text()?, text()?);
    let ((major, minor), inode) = (text()?.split_once(':')?, text()?.parse().ok()?);
    let identity = Identity::Inode { device: libc::makedev(hex(major)? as u32, hex(minor)? as u32), inode };
    let path = OsStr::from_bytes(fields.next().unwrap_or_default().trim_ascii_start());
    let file = MappedFile { path: path.into(), identity };
    (permissions.contains('x') || file.is_dump()).then_some(Region {
        range: hex(start)?..hex(end)?,
        offset: hex(offset)?,
        file,
    })
}
