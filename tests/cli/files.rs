//! Where a recording goes, what happens when it cannot, and recordings from earlier releases.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};

use jitscope_analysis::Recording;
use jitscope_analysis::recording::FORMAT;
use jitscope_analysis::trace::{BlockCounts, Exact};
use serde_json::json;

use crate::record::{Folder, start};
use crate::support::{
    JITSCOPE, jitscope, json_of, output_of, program, repository, skip, stderr_of_failure, stdout_of, text,
};

#[test]
fn a_recording_of_every_format_opens_with_the_same_counts() {
    for format in 1..=FORMAT {
        let file = repository(&format!("tests/recordings/format-{format}.data"));
        let report = json_of(jitscope().arg("report").arg(&file).arg("--json"));
        let functions = report["functions"].as_array().unwrap();
        let first = functions.iter().find(|function| function["name"] == "render").unwrap();
        let counts = json!([
            report["samples"]["total"],
            report["frontend"]["instructions"],
            functions.len(),
            first["samples"],
            first["bytes"]
        ]);
        assert_eq!(counts, json!([500, 28_900, 200, 104, 120]), "format {format}");
        assert_eq!(report["warnings"][0], "the kernel dropped 3 samples or other records; sample less often");
        // Not a stored count: the model weighs the bursts to share instructions out among functions.
        assert!(first["instructions"].as_u64().unwrap().abs_diff(2877) < 29, "{first}");
        let recording = Recording::load(&file).unwrap();
        assert_eq!((recording.calibration.unwrap().error, recording.trace.unwrap().bursts.len()), (0.25, 8));
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let (folder, mut bytes) = (Folder::new(), fs::read(repository("tests/recordings/format-1.data")).unwrap());
    bytes[8..12].copy_from_slice(&(FORMAT + 1).to_le_bytes());
    fs::write(folder.0.path().join("jitscope.data"), bytes).unwrap();
    let said = stderr_of_failure(jitscope().current_dir(&folder.0).arg("report"), 1);
    assert!(said.contains(&format!("in format {}", FORMAT + 1)) && said.contains("upgrade jitscope"), "{said}");
}

#[test]
fn exact_counts_that_would_overflow_are_damage() {
    let (folder, mut recording) =
        (Folder::new(), Recording::load(&repository("tests/recordings/format-1.data")).unwrap());
    let trace = recording.trace.as_mut().unwrap();
    let blocks = trace.blocks.iter().map(|_| BlockCounts { l1i_misses: u64::MAX, ..BlockCounts::default() }).collect();
    trace.exact = Some(Exact { blocks, ..Exact::default() });
    recording.save(&folder.0.path().join("jitscope.data")).unwrap();
    assert!(stderr_of_failure(jitscope().current_dir(&folder.0).arg("report"), 1).contains("larger than any run's"));
}

#[test]
fn a_link_is_followed_and_never_replaced() {
    let folder = Folder::new();
    symlink("real", folder.0.path().join("jitscope.data")).unwrap();
    for _ in 0..2 {
        stdout_of(folder.record().arg("true"));
    }
    assert_eq!(folder.files(), ["jitscope.data", "real", "real.old"]);
    assert!(folder.0.path().join("jitscope.data").is_symlink());
}

#[test]
fn on_standard_output_a_recording_is_kept_apart_from_the_command_s_output() {
    let folder = Folder::new();
    // A link of our own, so that a fault here cannot replace the system's.
    symlink("/proc/self/fd/1", folder.0.path().join("stdout")).unwrap();
    for name in ["-", "stdout"] {
        let file = File::create(folder.0.path().join("jitscope.data")).unwrap();
        let output = output_of(folder.record().args(["-o", name, "echo", "hello"]).stdout(file));
        assert!(output.status.success() && text(&output.stderr).starts_with("hello\n"), "{output:?}");
        assert!(!folder.recording().processes.is_empty());
        assert_eq!(folder.files(), ["jitscope.data", "stdout"]);
    }
}

#[test]
fn a_recording_that_cannot_be_delivered_is_a_failure() {
    let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
    drop(reader);
    assert!(stderr_of_failure(folder.record().args(["-o", "-", "true"]).stdout(writer), 1).contains("Broken pipe"));
    assert!(stderr_of_failure(folder.record().args(["-o", "/dev/full", "true"]), 1).contains("No space left"));
}

#[test]
fn a_second_recording_to_one_file_is_refused_before_its_command_runs() {
    let folder = Folder::new();
    let (mut first, _) = start(folder.record().args(["sh", "-c", "echo; cat"]).stdin(Stdio::piped()), 1);
    let said = stderr_of_failure(folder.record().args(["touch", "ran"]), 1);
    assert!(said.contains("already being written"), "{said}");
    stdout_of(folder.record().args(["-o", "other.data", "true"]));
    assert!(first.wait().unwrap().success());
    assert_eq!(folder.files(), ["jitscope.data", "other.data"]);
}

#[test]
fn a_full_or_read_only_disk_loses_no_earlier_file() {
    let Some(unshare) = program("unshare") else { return };
    let folder = Folder::new();
    let on_small_disk = |script: &str| {
        let script = format!("mount -t tmpfs -o size=16k none \"$1\" && cd \"$1\" && {script}");
        let isolate = ["--user", "--map-root-user", "--mount", "sh", "-c", &script, JITSCOPE];
        output_of(Command::new(&unshare).args(isolate).arg(folder.0.path()))
    };
    if !on_small_disk("true").status.success() {
        return skip("namespaces cannot be made here");
    }
    for (trouble, printed, cause) in [
        ("head -c 12288 /dev/zero >>jitscope.data", "ran\n", "No space left"),
        ("mount -o remount,bind,ro .", "", "ead-only file"),
    ] {
        let record = "\"$0\" record --no-trace echo ran; echo $?; ls -A; head -n 1 jitscope.data";
        let output = on_small_disk(&format!("echo earlier >jitscope.data; {trouble}; {record}"));
        assert_eq!(text(&output.stdout), format!("{printed}1\njitscope.data\nearlier\n"), "{output:?}");
        assert!(text(&output.stderr).contains(cause), "{output:?}");
    }
}
