//! `compare` on Python programs. What the clock says is never asserted.

use std::process::{Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use tempfile::TempDir;

use crate::support::{jitscope, json_of, output_of, stderr_of_failure, stdout_of, text};

const BUSY: &str = "\
import sys
def step(total, number):
    return total + number if number % 3 else total ^ 5
total = 0
for number in range(int(sys.argv[1])):
    total = step(total, number) % 1000003
print(total)
";

fn compare(source: &str, flags: &[&str]) -> (TempDir, Command) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("program.py"), source).unwrap();
    let mut command = jitscope();
    command.current_dir(&folder).args(["compare", "program.py", "--rounds=2"]).args(flags);
    (folder, command)
}

#[test]
fn every_kind_of_variant_is_measured() {
    let names =
        "interpreter,lazy,tuned+huge,compact:no-inline:max-versions=1:max-functions=9:align=32:slow-paths=inline";
    let (_folder, mut command) = compare(BUSY, &["--no-trace", "--json", "--layouts", names, "--", "300000"]);
    let workload = &json_of(&mut command)["workloads"][0];
    assert_eq!(workload["baseline"], "lazy");
    let layouts = workload["layouts"].as_array().unwrap();
    assert_eq!(layouts.iter().map(|layout| layout["name"].as_str().unwrap()).collect::<Vec<_>>().join(","), names);
    for measured in layouts.iter().map(|layout| &layout["measured"]) {
        let figures = [&measured["interval"][0], &measured["speedup"], &measured["interval"][1]];
        assert!(figures.map(|figure| figure.as_f64().unwrap()).is_sorted(), "{measured}");
        assert!(measured["seconds"].as_f64() > Some(0.0), "{measured}");
    }
}

#[test]
fn a_prediction_stands_beside_the_measurement() {
    let (folder, mut command) = compare(BUSY, &["--json", "--layouts", "lazy,hot-cold", "--", "60000000"]);
    let workload = &json_of(&mut command)["workloads"][0];
    let (baseline, other) = (&workload["layouts"][0], &workload["layouts"][1]);
    assert!(baseline["predicted"].is_null() && baseline["frontend"]["instructions"].as_u64() > Some(0), "{workload}");
    assert!(other["predicted"]["speedup"].as_f64() > Some(0.0) && other["measured"].is_object(), "{workload}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "nothing is left beside the program");
}

#[test]
fn a_failing_program_is_reported_with_its_traceback() {
    let (_folder, mut command) = compare("print(1 // 0)\n", &[]);
    let message = stderr_of_failure(&mut command, 1);
    assert!(message.contains("program.py failed under") && message.contains("ZeroDivisionError"), "{message}");
}

#[test]
fn an_interrupt_ends_an_endless_program_and_leaves_nothing() {
    let (folder, mut command) = compare("open('started', 'w').close()\nwhile True:\n    pass\n", &[]);
    let scratch = tempfile::tempdir().unwrap();
    let mut child = command.env("TMPDIR", scratch.path()).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path().join("started").exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        thread::sleep(Duration::from_millis(5));
    }
    stdout_of(Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]));
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}

#[test]
fn output_that_changes_by_itself_is_no_failure() {
    let (_folder, mut command) = compare("import time\nprint(time.perf_counter())\n", &["--no-trace", "--json"]);
    let output = output_of(&mut command);
    assert!(output.status.success(), "{}", text(&output.stderr));
    assert!(text(&output.stdout).contains("the output changes from run to run"), "{}", text(&output.stdout));
}
