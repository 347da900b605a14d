//! `jitscope record` on real runtimes: the hot function gets its name, and nothing is left behind.
//!
//! CI must have Node and a JDK. The others are tried where `scripts/install-runtimes` has put them.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use jitscope_analysis::Recording;
use jitscope_analysis::annotate::Annotator;
use jitscope_analysis::recording::Tier;

use crate::record::{Folder, samples_in, send, start};
use crate::support::{program, repository, stdout_of, tool};

fn source(name: &str) -> PathBuf {
    repository("tests/runtimes").join(name)
}

/// Records a command whose time goes to the function `hot`.
#[track_caller]
fn record(runtime: &Path, arguments: &[&str], file: &str, hot: &str) -> Recording {
    let folder = Folder::new();
    stdout_of(folder.record().arg(runtime).args(arguments).arg(source(file)));
    let recording = folder.recording();
    assert!(recording.functions.iter().any(|function| function.name.contains(hot)), "{:?}", recording.doubts);
    assert_no_litter(&folder, &recording);
    recording
}

#[track_caller]
fn assert_no_litter(folder: &Folder, recording: &Recording) {
    assert_eq!(folder.files(), ["jitscope.data"]);
    let pid = recording.processes.last().unwrap().pid;
    for file in [format!("/tmp/perf-{pid}.map"), format!("/tmp/jit-{pid}.dump")] {
        assert!(!Path::new(&file).exists(), "{file} was left");
    }
}

/// The hot function ran optimised, and its listing has a sampled instruction whose file and line are `expected`.
#[track_caller]
fn assert_annotates(recording: &Recording, hot: &str, expected: impl Fn(&str, u32) -> bool) {
    let mut frames = samples_in(recording, hot).into_iter().map(|sample| recording.leaf(sample));
    let frame = frames.find(|frame| recording.tier(frame) == Tier::Optimized).unwrap();
    let listings = Annotator::new(recording, []).function(frame.function).unwrap();
    let mut sources = listings
        .iter()
        .flat_map(|listing| &listing.instructions)
        .filter(|at| at.samples > 0)
        .filter_map(|at| at.source);
    assert!(sources.any(|(name, line)| expected(&recording.files[name], line)));
}

#[test]
fn node() {
    let Some(node) = program("node") else { return };
    let recording = record(&node, &[], "spin.js", "hotLoop");
    // In some runs Node writes freed memory in place of the file's name, which then stays unknown.
    assert_annotates(&recording, "*hotLoop", |file, line| line == 4 && (file.ends_with("spin.js") || file.is_empty()));
    assert!(recording.setup[0].to_string().contains("--perf-prof"));
}

#[test]
fn node_behind_a_script_and_killed() {
    let Some(node) = program("node") else { return };
    let folder = Folder::new();
    let (mut recorder, _) =
        start(folder.record().args(["sh", "-c", "exec \"$@\" forever", "sh"]).arg(node).arg(source("spin.js")), 1);
    send("TERM", &recorder);
    recorder.wait().unwrap();
    let recording = folder.recording();
    assert!(!samples_in(&recording, "hotLoop").is_empty());
    assert_no_litter(&folder, &recording);
}

#[test]
fn files_that_the_user_asked_for_are_kept() {
    let Some(node) = program("node") else { return };
    let folder = Folder::new();
    stdout_of(folder.record().arg(node).arg("--perf-prof").arg(source("spin.js")));
    assert!(folder.files().iter().any(|name| name.ends_with(".dump")));
}

#[test]
fn hotspot() {
    let Some(java) = program("java") else { return };
    let recording = record(&java, &["-Xbatch"], "Spin.java", "Spin.hotLoop(int)");
    assert_annotates(&recording, "hotLoop(int)", |file, _| file.ends_with("Spin.java"));
}

#[test]
fn hotspot_that_is_already_running() {
    let Some((java, _)) = program("java").zip(program("jcmd")) else { return };
    let (folder, (mut jvm, _)) = (Folder::new(), start(Command::new(java).arg(source("Spin.java")).arg("forever"), 1));
    let recorded = folder.record().args(["--duration", "0.3", "--pid", &jvm.id().to_string()]).status();
    send("TERM", &jvm);
    jvm.wait().unwrap();
    assert!(recorded.unwrap().success());
    let recording = folder.recording();
    assert!(!samples_in(&recording, "Spin.hotLoop").is_empty());
    assert_no_litter(&folder, &recording);
}

#[test]
fn cpython_s_trampolines() {
    let Some(python) = tool("cpython/bin/python3") else { return };
    record(&python, &[], "spin.py", "py::hot_loop");
}

#[test]
fn cpython_s_own_jit_stays_on() {
    let Some(python) = tool("cpython/bin/python3") else { return };
    let question = ["-c", "import sys; print(sys._jit.is_enabled() == sys._jit.is_available())"];
    assert_eq!(stdout_of(Folder::new().record().env("PYTHON_JIT", "1").arg(python).args(question)), "True\n");
}

#[test]
fn ruby_prints_what_it_would_and_starts_yjit_when_it_would() {
    let Some(ruby) = tool("ruby/bin/ruby") else { return };
    let script =
        "p RubyVM::YJIT.enabled?, RubyVM::YJIT.enable, RUBY_DESCRIPTION, $stdout, $stdout.sync; system 'echo end'";
    for flags in [&[][..], &["--yjit"], &["--yjit", "-v"], &["--yjit", "--yjit-disable"], &["-w", "--disable-gems"]] {
        let alone = stdout_of(Command::new(&ruby).args(flags).args(["-e", script]));
        assert_eq!(stdout_of(Folder::new().record().arg(&ruby).args(flags).args(["-e", script])), alone, "{flags:?}");
    }
}

#[test]
fn ruby_erlang_and_php() {
    let php = ["-dopcache.enable_cli=1", "-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M"];
    for (runtime, arguments, file) in [
        ("ruby/bin/ruby", &["--yjit"][..], "spin.rb"),
        ("ruby/bin/ruby", &["--zjit"], "spin.rb"),
        ("erlang/bin/escript", &[], "spin.escript"),
        ("php/bin/php", &php, "spin.php"),
    ] {
        if let Some(runtime) = tool(runtime) {
            assert!(!samples_in(&record(&runtime, arguments, file, "hot_loop"), "hot_loop").is_empty());
        }
    }
}

#[test]
fn wasmtime_embedded_in_python() {
    let Some((python, library)) = tool("cpython/bin/python3").zip(tool("wasmtime")) else { return };
    let folder = Folder::new();
    stdout_of(
        folder.record().env("PYTHONPATH", library).arg("--no-runtime-flags").arg(python).arg(source("spin_wasm.py")),
    );
    assert!(!samples_in(&folder.recording(), "hot_loop").is_empty());
}

#[test]
fn dotnet() {
    let Some(root) = tool("dotnet/lib/dotnet") else { return };
    let version = |folder| std::fs::read_dir(root.join(folder)).unwrap().next().unwrap().unwrap().path();
    let (build, libraries) = (tempfile::tempdir().unwrap(), version("shared/Microsoft.NETCore.App"));
    let mut compile = Command::new(root.join("dotnet"));
    compile.current_dir(&build).arg(version("sdk").join("Roslyn/bincore/csc.dll")).args(["-o", "-out:Spin.dll"]);
    let reference = |name| format!("-r:{}/System.{name}.dll", libraries.display());
    stdout_of(compile.args(["Private.CoreLib", "Console", "Runtime"].map(reference)).arg(source("Spin.cs")));
    let version = libraries.file_name().and_then(OsStr::to_str);
    let settings =
        serde_json::json!({"runtimeOptions": {"framework": {"name": "Microsoft.NETCore.App", "version": version}}});
    std::fs::write(build.path().join("Spin.runtimeconfig.json"), settings.to_string()).unwrap();

    let recording = record(&root.join("dotnet"), &[], build.path().join("Spin.dll").to_str().unwrap(), "Spin::HotLoop");
    assert!(!samples_in(&recording, "HotLoop").is_empty());
}

#[test]
fn a_runtime_that_names_nothing_is_said_to() {
    let Some(luajit) = tool("luajit/bin/luajit") else { return };
    let recording = record(&luajit, &[], "spin.lua", "[unnamed generated code]");
    assert!(recording.doubts.iter().any(|doubt| doubt.to_string().starts_with("LuaJIT cannot name")));
}
