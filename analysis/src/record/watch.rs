//! Follows the target's processes as they appear: holds on to their files, notes their runtimes, and removes the
//! files that they wrote only because we asked.
//!
//! A dump is unlinked as soon as we hold it open, so it does not sit in the working folder while the program runs,
//! and is gone even if we are killed.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jitscope_dump::perf_map;
use nix::time::ClockId;
use procfs::process::Process;
use rustc_hash::FxHashMap;

use super::command::Enabled;
use super::hotspot;
use super::runtimes::{HOTSPOT, NODE, Runtime};
use crate::Recording;
use crate::recording::Doubt;
use crate::symbols::{Change, ChangeKind, Finder};

/// File times come from a coarse clock.
const CLOCK_SLACK: Duration = Duration::from_millis(50);

/// Whether a word is one of V8's many flags that fill its log, which is then the user's.
fn fills_v8_log(word: &str) -> bool {
    let mut parts = word.strip_prefix("--").unwrap_or_default().split(['-', '_']);
    match (parts.next(), parts.next()) {
        // Programs often have this flag of their own, and V8 has not.
        (Some("log"), Some("level")) => false,
        (Some("log" | "prof"), _) | (Some("ll"), Some("prof")) => true,
        _ => false,
    }
}

/// The files that the user asked a process for, as far as we were in time to see.
#[derive(Clone, Default)]
struct Wishes {
    /// The runtimes whose own profiling flags were given.
    side_files: Vec<&'static str>,
    v8_log: bool,
}

impl Wishes {
    /// Takes note of a command line or an environment, less what we added to it.
    fn note(&mut self, text: String, enabled: &[Enabled]) {
        let text =
            enabled.iter().flat_map(|enabled| &enabled.texts).fold(text, |text, ours| text.replacen(ours, "", 1));
        let set_up = enabled.iter().map(|enabled| enabled.runtime).filter(|runtime| runtime.is_set_up_in(&text));
        self.side_files.extend(set_up.map(|runtime| runtime.name));
        self.v8_log |= text.split([' ', '=']).any(fills_v8_log);
    }
}

#[derive(Default)]
struct Watched {
    runtimes: Vec<&'static Runtime>,
    wishes: Wishes,
    /// The dumps that it mapped.
    dumps: Vec<PathBuf>,
    /// We asked it for a map, and there was none before.
    map_requested: bool,
}

pub(super) struct Watch {
    pub finder: Finder,
    enabled: Vec<Enabled>,
    /// When the command was started, if we started it.
    launched: Option<SystemTime>,
    processes: FxHashMap<u32, Watched>,
    /// How many of the capture's changes have been seen.
    seen: usize,
}

impl Watched {
    fn is(&self, name: &str) -> bool {
        self.runtimes.iter().any(|runtime| runtime.name == name)
    }

    /// Whether its side files are our doing: every runtime in it is one that we set up and the user did not.
    fn is_ours(&self, enabled: &[Enabled]) -> bool {
        let is_ours = |runtime: &&Runtime| {
            enabled.iter().any(|enabled| enabled.runtime.name == runtime.name)
                && !self.wishes.side_files.contains(&runtime.name)
        };
        !self.runtimes.is_empty() && self.runtimes.iter().all(is_ours)
    }
}

impl Watch {
    pub fn of_launch(pid: u32, command: &[String], enabled: Vec<Enabled>) -> Self {
        let launched = SystemTime::now().checked_sub(CLOCK_SLACK);
        let mut first = Watched::default();
        first.wishes.note(command.join(" "), &enabled);
        let processes = FxHashMap::from_iter([(pid, first)]);
        Self { finder: Finder::live(launched), enabled, launched, processes, seen: 0 }
    }

    pub fn of_running(process: &Process) -> Self {
        Self {
            finder: Finder::live(start_of(process)),
            enabled: Vec::new(),
            launched: None,
            processes: FxHashMap::default(),
            seen: 0,
        }
    }

    /// Takes in the changes that are new since the last call.
    pub fn update(&mut self, changes: &mut [Change]) {
        let first_new = std::mem::replace(&mut self.seen, changes.len());
        let new = &mut changes[first_new..];
        new.sort_by_key(|change| change.time);
        for &Change { pid, ref kind, .. } in &*new {
            let is_new = !self.processes.contains_key(&pid);
            if is_new || matches!(kind, ChangeKind::Name { exec: true, .. }) {
                self.finder.watch(pid);
            }
            match kind {
                &ChangeKind::Fork { parent, .. } if parent != pid => {
                    self.finder.inherit(pid, parent);
                    let copy = self.processes.get(&parent).map(|parent| Watched {
                        runtimes: parent.runtimes.clone(),
                        wishes: parent.wishes.clone(),
                        ..Watched::default()
                    });
                    self.processes.entry(pid).or_insert(copy.unwrap_or_default());
                }
                ChangeKind::Name { exec: true, .. } => self.processes.entry(pid).or_default().runtimes.clear(),
                ChangeKind::Map(region) => {
                    let held = self.finder.hold(pid, region);
                    let (process, path) = (self.processes.entry(pid).or_default(), region.file.live_path());
                    let runtime = path.file_name().and_then(|name| Runtime::of_image(name.to_str()?));
                    let runtime = runtime.filter(|runtime| !process.is(runtime.name));
                    process.runtimes.extend(runtime);
                    if runtime.is_some() || region.file.is_dump() {
                        let text = [strings_of(pid, "cmdline"), strings_of(pid, "environ")].concat().join(" ");
                        process.wishes.note(text, &self.enabled);
                    }
                    if region.file.is_dump() {
                        process.dumps.push(path.into());
                        if held && process.is_ours(&self.enabled) {
                            remove_dump(&mut self.finder, pid, process, path);
                        }
                    }
                }
                _ => _ = self.processes.entry(pid).or_default(),
            }
        }
    }

    /// Asks each JVM that names no code, and is still running, for its map.
    pub fn request_maps(&mut self, notify: &mut dyn FnMut(&str)) {
        for (&pid, process) in
            self.processes.iter_mut().filter(|(_, process)| process.is(HOTSPOT) && process.dumps.is_empty())
        {
            // `jcmd` sends a signal, so the pid must still be a JVM's.
            if fs::read(format!("/proc/{pid}/maps"))
                .is_ok_and(|maps| memchr::memmem::find(&maps, b"/libjvm.so").is_some())
            {
                let existed = map_path(&mut self.finder, pid).exists();
                notify(&format!(
                    "HotSpot: running `jcmd {pid} Compiler.perfmap`, which names the code that is alive now"
                ));
                process.map_requested = hotspot::request_map(pid) && !existed;
            }
        }
    }

    /// Records which runtimes were set up, and for those that named nothing, how to make them.
    pub fn explain(&self, recording: &mut Recording, notify: &mut dyn FnMut(&str)) {
        for Enabled { runtime, setup, speculative, .. } in &self.enabled {
            let ran = self.processes.values().any(|process| process.is(runtime.name));
            if *speculative && ran {
                notify(&setup.to_string());
            }
            recording.setup.extend((ran || !speculative).then(|| setup.clone()));
        }
        let mut doubts = Vec::new();
        for doubt in std::mem::take(&mut recording.doubts).into_iter().map(|doubt| self.advice(&doubt).unwrap_or(doubt))
        {
            if !doubts.contains(&doubt) {
                doubts.push(doubt);
            }
        }
        recording.doubts = doubts;
    }

    /// What to say instead of a general doubt about unnamed code, now that its runtime is known.
    fn advice(&self, doubt: &Doubt) -> Option<Doubt> {
        if let Doubt::Damaged { path, .. } = doubt
            && self.processes.values().any(|process| process.is(NODE) && process.dumps.iter().any(|dump| dump == path))
        {
            let advice = "had not written the end of its dump, so its latest code is named from its map alone; \
                          let it exit by itself to annotate that code in full";
            return Some(Doubt::Runtime { runtime: NODE.into(), advice: advice.into() });
        }
        let (&Doubt::NoSideFiles { pid, .. } | &Doubt::StaleSideFile { pid, .. }) = doubt else { return None };
        let process = self.processes.get(&pid)?;
        let runtime = process.runtimes.last()?;
        let advice = match doubt {
            Doubt::StaleSideFile { unnamed, samples, .. } => {
                let cause = if process.is_ours(&self.enabled) { "never announced that code" } else { runtime.advice };
                format!("left {unnamed} of {samples} samples in its generated code unnamed: it {cause}")
            }
            _ => runtime.advice.into(),
        };
        Some(Doubt::Runtime { runtime: runtime.name.into(), advice })
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for (&pid, process) in &self.processes {
            let is_ours = process.is_ours(&self.enabled);
            let map = (is_ours || process.map_requested).then(|| map_path(&mut self.finder, pid));
            if let Some(map) =
                map.filter(|map| fs::symlink_metadata(map).and_then(|file| file.modified()).ok() >= self.launched)
            {
                _ = fs::remove_file(&map);
                // .NET writes a list of its assemblies too.
                _ = fs::remove_file(map.with_file_name(format!("perfinfo-{}.map", self.finder.inner_pid(pid))));
            }
            for path in process.dumps.iter().filter(|_| is_ours) {
                remove_dump(&mut self.finder, pid, process, path);
            }
        }
    }
}

/// A moment just before a process started, on the clock of files.
fn start_of(process: &Process) -> Option<SystemTime> {
    let since_boot = Duration::from_millis(process.stat().ok()?.starttime * 1000 / procfs::ticks_per_second());
    let age = Duration::from(ClockId::CLOCK_BOOTTIME.now().ok()?).checked_sub(since_boot)?;
    SystemTime::now().checked_sub(age + CLOCK_SLACK)
}

fn map_path(finder: &mut Finder, pid: u32) -> PathBuf {
    let inner = perf_map::path_for(finder.inner_pid(pid));
    finder.locate(pid, &inner)
}

/// Removes a dump, and the logs that V8 opens beside it for each of its isolates.
fn remove_dump(finder: &mut Finder, pid: u32, process: &Watched, dump: &Path) {
    let dump = finder.locate(pid, dump);
    _ = fs::remove_file(&dump);

    let Some(folder) = dump.parent().filter(|_| process.is(NODE) && !process.wishes.v8_log) else { return };
    let Some(writer) = dump.file_name().and_then(|name| jitscope_dump::jitdump::pid_in_file_name(name.to_str()?))
    else {
        return;
    };
    let ending = format!("-{writer}-v8.log");
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        if name.as_bytes().starts_with(b"isolate-") && name.as_bytes().ends_with(ending.as_bytes()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// The strings in a running process's `cmdline` or `environ`.
pub(super) fn strings_of(pid: u32, file: &str) -> Vec<String> {
    let line = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn v8_s_log_flags_are_known_in_either_spelling() {
        assert!(
            ["--prof", "--prof-cpp", "--log_deopt", "--log-source-code", "--ll_prof"]
                .into_iter()
                .all(super::fills_v8_log)
        );
        assert!(!["--profile", "--log-level", "--login", "log", "--perf-prof"].into_iter().any(super::fills_v8_log));
    }
}
