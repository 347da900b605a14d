//! `jitscope record` on a small C program that generates code.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use jitscope_analysis::Recording;
use jitscope_analysis::annotate::Annotator;
use jitscope_analysis::import::{Options, open};
use jitscope_analysis::recording::{Doubt, Exit, Kind, Sample, Source};
use tempfile::TempDir;

use crate::support::{JITSCOPE, jitscope, output_of, program, repository, skip, stderr_of_failure, stdout_of, text};

static TINY_JIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tiny_jit");
    let flags = ["-O1", "-g", "-fno-omit-frame-pointer", "-pthread", "-o"];
    stdout_of(Command::new("cc").args(flags).arg(&built).arg(repository("tests/runtimes/tiny_jit.c")));
    built
});

/// A working folder, and the recording that is made in it.
pub struct Folder(pub TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn record(&self) -> Command {
        let mut command = jitscope();
        command.current_dir(&self.0).args(["record", "--quiet", "--no-trace"]);
        command
    }

    pub fn recording(&self) -> Recording {
        Recording::load(&self.0.path().join("jitscope.data")).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let names = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        BTreeSet::from_iter(names).into_iter().collect()
    }
}

/// The samples in functions whose names contain `part`.
pub fn samples_in<'a>(recording: &'a Recording, part: &str) -> Vec<&'a Sample> {
    recording
        .samples
        .iter()
        .filter(|sample| recording.functions[recording.leaf(sample).function].name.contains(part))
        .collect()
}

pub fn send(signal: &str, process: &Child) {
    stdout_of(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", process.id())));
}

/// Starts a command, and gives the first `lines` that it prints.
pub fn start(command: &mut Command, lines: usize) -> (Child, Vec<String>) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(child.stdout.as_mut().unwrap()).lines().take(lines).map(Result::unwrap).collect();
    (child, said)
}

/// Whether the kernel lets us sample. Where it does not, samples come from a timer and have no callers.
fn has_stacks(recording: &Recording) -> bool {
    let timer = recording.doubts.iter().find(|doubt| matches!(doubt, Doubt::TimerFallback { .. }));
    timer.inspect(|doubt| skip(&doubt.to_string())).is_none()
}

fn kernel_samples_for_us() -> bool {
    let folder = Folder::new();
    stdout_of(folder.record().arg("true"));
    has_stacks(&folder.recording())
}

fn threads_in_generated_code(recording: &Recording) -> Vec<&str> {
    let names =
        samples_in(recording, "generated_loop").into_iter().map(|sample| &*recording.threads[sample.thread].name);
    BTreeSet::from_iter(names).into_iter().collect()
}

/// Removes the map whose path the program printed first.
fn remove_map(output: &str) {
    fs::remove_file(output.lines().next().unwrap()).unwrap();
}

#[test]
fn threads_children_stacks_and_inlining_are_recorded() {
    let folder = Folder::new();
    remove_map(&stdout_of(folder.record().env("SECRET", "hunter2").arg(&*TINY_JIT)));
    let recording = folder.recording();
    assert_eq!(threads_in_generated_code(&recording), ["child", "helper", "leader"]);
    assert_eq!(folder.files(), ["jitscope.data"]);
    assert!(!format!("{recording:?}").contains("hunter2"));

    let callers = |sample: &&Sample| recording.frames_of(sample.stack).map(|frame| recording.frames[frame].function);
    let from_work = |sample| callers(&sample).any(|function| recording.functions[function].name == "work");
    assert!(!has_stacks(&recording) || samples_in(&recording, "generated_loop").into_iter().any(from_work));

    let mut sources =
        samples_in(&recording, "native_loop").into_iter().flat_map(|sample| &recording.leaf(sample).source);
    let inlined = sources.find(|source| source.inlined.as_deref() == Some("inlined_step")).unwrap();
    assert!(recording.files[inlined.file.unwrap()].ends_with("tiny_jit.c"));
    let annotator = Annotator::new(&recording, []);
    let listing = &annotator.function(annotator.find("native_loop").unwrap()).unwrap()[0];
    assert!(listing.instructions.iter().any(|at| at.text.ends_with(" .L1") && at.source.is_some()));
}

#[test]
fn a_native_function_that_several_processes_ran_has_one_listing_with_all_their_samples() {
    let folder = Folder::new();
    let output = stdout_of(folder.record().args(["sh", "-c", "\"$0\" && \"$0\""]).arg(&*TINY_JIT));
    output.lines().for_each(remove_map);
    let recording = folder.recording();
    let annotator = Annotator::new(&recording, []);
    let [listing] = &annotator.function(annotator.find("native_loop").unwrap()).unwrap()[..] else { panic!() };
    let placed: u64 = listing.instructions.iter().map(|at| at.samples).sum();
    assert_eq!(placed, samples_in(&recording, "native_loop").len() as u64);
}

#[test]
fn traced_blocks_are_named_and_stand_in_for_missing_bytes() {
    let folder = Folder::new();
    remove_map(&stdout_of(jitscope().current_dir(&folder.0).args(["record", "--quiet", "--exact"]).arg(&*TINY_JIT)));
    let listing = stdout_of(jitscope().current_dir(&folder.0).args(["annotate", "jitscope.data", "generated_loop"]));
    assert!(listing.contains("dec rdi") && listing.contains("jne .L1"), "{listing}");
}

#[test]
fn a_program_without_generated_code_is_offered_only_the_reordering_of_native_code() {
    let folder = Folder::new();
    stdout_of(jitscope().current_dir(&folder.0).args(["record", "--quiet", "--exact", "sh", "-c", "sh -c :; :"]));
    let screen = stdout_of(jitscope().current_dir(&folder.0).arg("report"));
    assert!(screen.contains("ext-tsp") && !screen.contains("hot-cold"), "{screen}");
}

#[test]
fn a_crash_still_leaves_a_recording_and_its_status() {
    let folder = Folder::new();
    let output = output_of(folder.record().args(["sh", "-c", "ulimit -c 0; exec \"$0\" crash"]).arg(&*TINY_JIT));
    remove_map(&text(&output.stdout));
    let recording = folder.recording();
    assert!(matches!(recording.source, Source::Launched { exit: Some(Exit::Signal(6)), .. }));
    assert_eq!((output.status.code(), threads_in_generated_code(&recording).len()), (Some(134), 3));
}

#[test]
fn a_signal_to_the_recorder_ends_the_command_and_not_the_recording() {
    let folder = Folder::new();
    let (mut recorder, said) = start(folder.record().arg(&*TINY_JIT).arg("forever"), 2);
    send("TERM", &recorder);
    assert_eq!(recorder.wait().unwrap().code(), Some(143));
    remove_map(&said[0]);
    assert_eq!(threads_in_generated_code(&folder.recording()).len(), 3);
}

#[test]
fn attaching_follows_new_threads_and_leaves_the_process_running() {
    let folder = Folder::new();
    let (mut target, said) = start(Command::new(&*TINY_JIT).arg("forever"), 2);
    stdout_of(folder.record().args(["--duration", "0.5", "--pid", &target.id().to_string()]));
    assert!(target.try_wait().unwrap().is_none());
    target.kill().and_then(|()| target.wait()).unwrap();
    remove_map(&said[0]);
    assert_eq!(threads_in_generated_code(&folder.recording()), ["helper"]);
}

#[test]
fn a_command_that_ends_at_once_or_cannot_start() {
    let folder = Folder::new();
    stderr_of_failure(folder.record().args(["sh", "-c", "exit 7"]), 7);
    assert!(stderr_of_failure(folder.record().arg("no-such-program"), 127).contains("no such program"));
    assert!(stderr_of_failure(folder.record().args(["--pid", "5000000"]), 1).contains("no process 5000000"));
    assert_eq!(folder.files(), ["jitscope.data"]);
}

#[test]
fn a_binary_that_is_overwritten_gives_no_names_and_one_that_is_removed_keeps_them() {
    for (change, named) in [(": >tiny_jit", false), ("cp /bin/sh tiny_jit", false), ("rm tiny_jit", true)] {
        let folder = Folder::new();
        stdout_of(Command::new("cp").arg(&*TINY_JIT).arg(folder.0.path()));
        remove_map(&stdout_of(folder.record().args(["sh", "-c", &format!("./tiny_jit; {change}")])));
        let recording = folder.recording();
        let rebuilt = recording.doubts.iter().any(|doubt| matches!(doubt, Doubt::RebuiltBinary { .. }));
        let has_names = !samples_in(&recording, "native_loop").is_empty();
        assert_eq!((has_names, rebuilt), (named, !named), "{change}: {:?}", recording.doubts);
    }
}

#[test]
fn attaching_ignores_a_map_that_is_older_than_the_process() {
    let folder = Folder::new();
    let (mut target, said) = start(Command::new(&*TINY_JIT).arg("forever"), 2);
    fs::File::open(&said[0]).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    stdout_of(folder.record().args(["--duration", "0.3", "--pid", &target.id().to_string()]));
    target.kill().and_then(|()| target.wait()).unwrap();
    remove_map(&said[0]);
    assert!(folder.recording().functions.iter().all(|function| function.name != "generated_loop"));
}

#[test]
fn an_ordinary_user_can_record_and_is_told_what_is_left_out() {
    const NOBODY: u32 = 65534;
    let folder = Folder::new();
    let path = folder.0.path();
    // The build folder may be closed to other users.
    stdout_of(Command::new("cp").arg(JITSCOPE).arg(&*TINY_JIT).arg(path));
    fs::set_permissions(path, PermissionsExt::from_mode(0o777)).unwrap();
    let mut command = Command::new(path.join("jitscope"));
    if fs::metadata(path).unwrap().uid() == 0 {
        command.uid(NOBODY).gid(NOBODY);
    }
    remove_map(&stdout_of(command.current_dir(path).args(["record", "--quiet", "--no-trace", "./tiny_jit"])));
    let recording = folder.recording();
    assert_eq!(threads_in_generated_code(&recording).len(), 3);
    if fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap().trim() == "2" && kernel_samples_for_us() {
        assert!(recording.doubts.contains(&Doubt::KernelExcluded { paranoid: 2 }));
        assert!(recording.functions.iter().all(|function| function.kind != Kind::Kernel));
    }
}

#[test]
fn a_timer_samples_where_perf_events_are_forbidden() {
    let folder = Folder::new();
    let mut forbidden = Command::new(&*TINY_JIT);
    forbidden.current_dir(&folder.0).args(["forbid", JITSCOPE, "record", "--quiet", "--no-trace"]).arg(&*TINY_JIT);
    let output = output_of(&mut forbidden);
    remove_map(&text(&output.stdout));
    assert!(output.status.success() && text(&output.stderr).contains("come from a timer"), "{output:?}");
    let recording = folder.recording();
    assert!(!samples_in(&recording, "generated_loop").is_empty());
    // Three threads work for 80 ms each, however long they wait for a CPU.
    let time: u64 = recording.samples.iter().map(|sample| sample.period).sum();
    assert!(time < 400_000_000 || !Path::new("/proc/self/schedstat").exists(), "{time}");
}

#[test]
fn the_timer_samples_between_bursts() {
    let (folder, mut forbidden) = (Folder::new(), Command::new(&*TINY_JIT));
    forbidden.envs(jitscope().get_envs().filter_map(|(name, value)| Some((name, value?))));
    forbidden.current_dir(&folder.0).args(["forbid", JITSCOPE, "record", "--quiet", "sh", "-c"]);
    stdout_of(forbidden.arg("i=0; while [ $i -lt 600000 ]; do i=$((i + 1)); done"));
    let recording = folder.recording();
    assert!(!recording.samples.is_empty() && recording.trace.unwrap().bursts.len() > 1);
    assert!(!recording.doubts.iter().any(|doubt| doubt.to_string().contains("not traced")), "{:?}", recording.doubts);
}

#[test]
fn side_files_are_found_in_another_pid_and_mount_namespace() {
    let Some(unshare) = program("unshare") else { return };
    let isolate = ["--user", "--map-root-user", "--pid", "--fork", "--mount", "sh", "-c"];
    if !output_of(Command::new(&unshare).args(isolate).arg("mount -t tmpfs none /tmp")).status.success() {
        return skip("namespaces cannot be made here");
    }
    // The program is reached through the working folder, since the new /tmp may hide its path.
    let (folder, script) = (Folder::new(), "mount -t tmpfs none /tmp && exec ./tiny_jit");
    stdout_of(Command::new("cp").arg(&*TINY_JIT).arg(folder.0.path()));
    assert_eq!(stdout_of(folder.record().arg(unshare).args(isolate).arg(script)), "/tmp/perf-1.map\n");
    assert_eq!(threads_in_generated_code(&folder.recording()).len(), 3);
}

#[test]
fn perf_s_own_files_give_its_counts() {
    let Some(perf) = program("perf") else { return };
    let folder = Folder::new();
    for (name, flags) in
        [("plain", &["-g"][..]), ("packed", &["-z", "--call-graph", "dwarf,1024"]), ("parts", &["--threads"])]
    {
        let data = folder.0.path().join(name);
        let mut record = Command::new(&perf);
        let output = output_of(
            record.args(["record", "-N", "-F999", "-e", "cpu-clock", "-o"]).arg(&data).args(flags).arg(&*TINY_JIT),
        );
        if !output.status.success() {
            return skip(&text(&output.stderr));
        }
        let script = stdout_of(Command::new(&perf).args(["script", "-G", "-F", "ip,sym", "-i"]).arg(&data));
        let recording = open(&data, &Options::default()).unwrap();
        remove_map(&text(&output.stdout));
        assert_eq!(recording.samples.len(), script.lines().count(), "{name}");
        assert_eq!(samples_in(&recording, "native_loop").len(), script.matches("native_loop").count(), "{name}");
        assert_eq!(threads_in_generated_code(&recording).len(), 3, "{name}");
    }
}
