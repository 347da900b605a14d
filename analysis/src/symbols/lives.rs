//! Splits pids into processes: a new one starts at each `fork` and each `exec`.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::{Capture, ChangeKind, Space};
use crate::recording::{Process, ProcessId, Table, Thread, ThreadId};

/// What is known of a process before any address is looked up.
#[derive(Default)]
pub(super) struct Life {
    pub pid: u32,
    /// When it began, if that was seen.
    pub start: Option<u64>,
    /// When another process took its pid.
    pub end: Option<u64>,
    /// The process that it is a copy of.
    pub parent: Option<ProcessId>,
    /// The jitdumps that it mapped, each with the pid in its name.
    pub markers: Vec<(PathBuf, u32)>,
    /// Whether it mapped executable memory with no file behind it.
    pub generates_code: bool,
}

#[derive(Default)]
pub(super) struct Lives {
    pub all: Table<ProcessId, Life>,
    /// The processes that had each pid, in order.
    by_pid: FxHashMap<u32, Vec<ProcessId>>,
    threads: FxHashMap<(ProcessId, u32), ThreadId>,
    /// The process of each of the capture's changes.
    pub of_change: Vec<ProcessId>,
}

impl Lives {
    /// Also fills in the recording's processes and threads.
    pub fn of(capture: &mut Capture) -> Self {
        let mut lives = Self::default();
        let recording = &mut capture.recording;
        for change in &capture.changes {
            let (pid, start) = (change.pid, Some(change.time));
            let process = match change.kind {
                ChangeKind::Fork { parent, .. } if parent != pid => {
                    lives.begin(Life { pid, start, parent: lives.latest(parent), ..Life::default() })
                }
                ChangeKind::Name { exec: true, .. } => lives.begin(Life { pid, start, ..Life::default() }),
                _ => lives.latest_or_new(pid),
            };
            lives.of_change.push(process);
            match &change.kind {
                &ChangeKind::Fork { tid, parent, parent_tid } => {
                    let creator = lives.latest(parent).and_then(|parent| lives.threads.get(&(parent, parent_tid)));
                    let name = creator.map(|&thread| recording.threads[thread].name.clone()).unwrap_or_default();
                    lives.threads.insert((process, tid), recording.threads.push(Thread { process, tid, name }));
                }
                ChangeKind::Name { tid, name, .. } => {
                    let thread = lives.thread(process, *tid, &mut recording.threads);
                    recording.threads[thread].name.clone_from(name);
                }
                ChangeKind::Map(region) => {
                    let life = &mut lives.all[process];
                    life.generates_code |= region.file.is_anonymous();
                    let marker = region.file.dump_pid().map(|pid| (region.file.live_path().to_owned(), pid));
                    life.markers.extend(marker.filter(|marker| !life.markers.contains(marker)));
                }
            }
        }
        let in_sites = capture.sites.iter().filter(|site| site.space == Space::User).map(|site| site.pid);
        for pid in capture.samples.iter().map(|sample| sample.pid).chain(in_sites) {
            lives.latest_or_new(pid);
        }
        for (process, life) in lives.all.entries() {
            let leader = lives.threads.get(&(process, life.pid));
            let name = leader.map(|&thread| recording.threads[thread].name.clone()).unwrap_or_default();
            recording.processes.push(Process { pid: life.pid, name });
        }
        lives
    }

    /// The processes that had `pid`, in order.
    pub fn with_pid(&self, pid: u32) -> &[ProcessId] {
        self.by_pid.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// The process that had `pid` at `time`. The pid must be one of the capture's.
    pub fn at(&self, pid: u32, time: u64) -> ProcessId {
        let processes = self.with_pid(pid);
        processes[processes.partition_point(|&process| self.all[process].start <= Some(time)).saturating_sub(1)]
    }

    /// The thread `tid` of a process, which is added to `threads` if it is new.
    pub fn thread(&mut self, process: ProcessId, tid: u32, threads: &mut Table<ThreadId, Thread>) -> ThreadId {
        let new = || threads.push(Thread { process, tid, name: String::new() });
        *self.threads.entry((process, tid)).or_insert_with(new)
    }

    fn latest(&self, pid: u32) -> Option<ProcessId> {
        self.with_pid(pid).last().copied()
    }

    fn latest_or_new(&mut self, pid: u32) -> ProcessId {
        self.latest(pid).unwrap_or_else(|| self.begin(Life { pid, ..Life::default() }))
    }

    fn begin(&mut self, life: Life) -> ProcessId {
        if let Some(previous) = self.latest(life.pid) {
            self.all[previous].end = life.start;
        }
        let pid = life.pid;
        let process = self.all.push(life);
        self.by_pid.entry(pid).or_default().push(process);
        process
    }
}
