//! Decides which jitdumps and perf maps describe which process.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::finder::Search;
use super::lives::Lives;
use super::{Capture, Finder, Format, SideFile};
use crate::recording::{Doubt, Id, ProcessId};
use crate::{Error, Result};

/// The side files of one process, dumps first.
#[derive(Default)]
pub(super) struct SideFiles {
    pub files: Vec<SideFile>,
    /// Where others were sought in vain.
    pub searched: Vec<PathBuf>,
}

impl SideFiles {
    fn has(&self, format: Format) -> bool {
        self.files.iter().any(|file| file.format == format)
    }

    fn add(&mut self, search: Search, doubts: &mut Vec<Doubt>) {
        if let (None, Some((path, error))) = (&search.found, search.refused) {
            doubts.push(Doubt::Ignored { path: path.display().to_string(), reason: error.to_string() });
        }
        self.files.extend(search.found);
        self.searched.extend(search.places);
    }
}

/// The side files of each process, in the order of their ids.
pub(super) fn gather(capture: &mut Capture, lives: &Lives, finder: &mut Finder) -> Result<Vec<SideFiles>> {
    let mut all: Vec<_> = lives.all.iter().map(|_| SideFiles::default()).collect();
    for file in std::mem::take(&mut finder.named) {
        all[owner(&file, finder.named_pid, capture, lives)?.index()].files.push(file);
    }
    let doubts = &mut capture.recording.doubts;
    for ((process, life), own) in lives.all.entries().zip(&mut all) {
        // A file that is known by its pid alone goes to one of the processes that had that pid.
        let may_guess = likeliest(lives, life.pid) == Some(process);
        // A map that the user named is not to be overruled by a dump that we found.
        if own.files.is_empty() {
            for (marker, _) in &life.markers {
                own.add(finder.marked_dump(life.pid, marker), doubts);
            }
            if own.files.is_empty() && may_guess && (life.generates_code || life.parent.is_some()) {
                own.add(finder.unmarked_dump(life.pid), doubts);
            }
        }
        if !own.has(Format::PerfMap) && may_guess {
            own.add(finder.perf_map(life.pid, life.markers.last().map(|&(_, pid)| pid)), doubts);
        }
        own.files.sort_by_key(|file| file.format == Format::PerfMap);
    }
    Ok(all)
}

/// Of the processes that had `pid`, the last that generated code, or else the last.
fn likeliest(lives: &Lives, pid: u32) -> Option<ProcessId> {
    lives.with_pid(pid).iter().copied().max_by_key(|&process| lives.all[process].generates_code)
}

/// The process that a file named by the user describes.
fn owner(file: &SideFile, pid: Option<u32>, capture: &Capture, lives: &Lives) -> Result<ProcessId> {
    let path = file.path.display();
    if let Some(pid) = pid {
        let unknown = || Error::Refused(format!("the input has no process {pid} for {path} to describe; check --pid"));
        return likeliest(lives, pid).ok_or_else(unknown);
    }
    let marked = |pid| lives.all.entries().find(|(_, life)| life.markers.iter().any(|&(_, marker)| marker == pid));
    // In a container the writer's pid is not the recorded one, and may be that of some other recorded process.
    let may_generate = |&process: &ProcessId| lives.all[process].generates_code || lives.all[process].parent.is_some();
    let recorded = |pid| likeliest(lives, pid).filter(may_generate);
    let by_pid = file.pid().and_then(|pid| marked(pid).map(|(process, _)| process).or_else(|| recorded(pid)));
    let busiest = || {
        let mut samples = FxHashMap::<_, u64>::default();
        capture.samples.iter().for_each(|sample| *samples.entry(lives.at(sample.pid, sample.time)).or_default() += 1);
        let rank = lives.all.entries().map(|(process, life)| (life.generates_code, samples.get(&process), process));
        rank.max().map(|(.., process)| process)
    };
    by_pid.or_else(busiest).ok_or_else(|| Error::Refused(format!("the input has no process for {path} to describe")))
}
