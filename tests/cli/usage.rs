//! Help, completions, the manual, exit statuses, and manners in pipes and with files.

use std::fs;
use std::process::Stdio;

use crate::support::{jitscope, json_of, output_of, stderr_of_failure, stdout_of, text};

const COMMANDS: [&str; 9] = ["run", "record", "report", "annotate", "compare", "diff", "doctor", "completions", "man"];

fn folder_with_map() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("perf-1.map"), "1000 40 first\n2000 80 second\n").unwrap();
    folder
}

#[test]
fn every_help_has_examples() {
    assert!(stdout_of(jitscope().arg("--help")).contains("Examples:"));
    for command in COMMANDS {
        assert!(stdout_of(jitscope().args([command, "--help"])).contains(&format!("jitscope {command} ")));
    }
}

#[test]
fn completions_and_manual_cover_every_command() {
    let folder = tempfile::tempdir().unwrap();
    stdout_of(jitscope().arg("man").arg(folder.path()));
    let manual = stdout_of(jitscope().arg("man"));
    let scripts = ["bash", "zsh", "fish"].map(|shell| stdout_of(jitscope().args(["completions", shell])));
    for command in COMMANDS {
        assert!(folder.path().join(format!("jitscope-{command}.1")).is_file());
        assert!(manual.contains(command) && scripts.iter().all(|script| script.contains(command)));
    }
}

#[test]
fn wrong_usage_exits_with_2_and_says_what_is_right() {
    let cases: [(&[&str], &str); 11] = [
        (&["record", "--trace", "--", "true"], "cannot be used with"),
        (&["record", "--exact", "-F", "99", "--", "true"], "cannot be used with"),
        (&["report", "--pid", "7"], "--jitdump"),
        (&["run"], "PROGRAM.py"),
        (&["run", "--layout", "fast", "a.py"], "hot-cold"),
        (&["run", "--align", "3", "a.py"], "power of two"),
        (&["record", "--exact", "--no-trace", "--", "true"], "cannot be used with"),
        (&["record", "--pid", "1", "--duration", "soon"], "seconds"),
        (&["compare", "a.py", "--layouts", "lazy,fast"], "hot-cold"),
        (&["compare", "a.data", "--rounds", "9"], "for programs"),
        (&["diff", "a", "b", "--fail-above", "much"], "percentage"),
    ];
    for (args, advice) in cases {
        let said = stderr_of_failure(jitscope().args(args), 2);
        assert!(said.contains(advice), "{args:?}: {said}");
    }
}

#[test]
fn a_missing_input_exits_with_1_and_names_the_next_step() {
    let folder = tempfile::tempdir().unwrap();
    assert!(stderr_of_failure(jitscope().current_dir(&folder).arg("report"), 1).contains("jitscope record"));
    assert!(stderr_of_failure(jitscope().current_dir(&folder).args(["report", "gone.data"]), 1).contains("gone.data"));
}

#[test]
fn styles_reach_only_those_who_want_them() {
    let folder = folder_with_map();
    let report = |variables: &[&str]| {
        let mut command = jitscope();
        command.current_dir(&folder).args(["report", "perf-1.map"]).env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        output_of(command.envs(variables.iter().map(|name| (name, "1"))))
    };
    assert!(!report(&[]).stdout.contains(&0x1b));
    assert_eq!(text(&report(&[]).stderr), "");
    assert!(report(&["CLICOLOR_FORCE"]).stdout.contains(&0x1b));
    assert!(!report(&["CLICOLOR_FORCE", "NO_COLOR"]).stdout.contains(&0x1b));
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let folder = folder_with_map();
    let page = ["report", "perf-1.map", "--html", "/dev/fd/1"];
    for args in [&page[..2], &page, &["report", "perf-1.map", "--json"], &["completions", "bash"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = output_of(jitscope().current_dir(&folder).args(args).stdout(writer));
        assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), String::new()));

        let full = Stdio::from(fs::File::options().write(true).open("/dev/full").unwrap());
        assert!(stderr_of_failure(jitscope().current_dir(&folder).args(args).stdout(full), 1).contains("No space"));
    }
}

#[test]
fn no_file_is_lost_to_an_output() {
    let folder = folder_with_map();
    let report = |args: &[&str]| stderr_of_failure(jitscope().current_dir(&folder).arg("report").args(args), 1);
    assert!(report(&["perf-1.map", "--html", "./perf-1.map"]).contains("also an input"));
    assert!(report(&["perf-1.map", "--html", "nowhere/page.html"]).contains("cannot write nowhere/page.html"));
    fs::write(folder.path().join("page.html"), "earlier").unwrap();
    report(&["gone.data", "--html", "page.html"]);
    assert_eq!(fs::read_to_string(folder.path().join("page.html")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn arguments_after_the_program_are_the_programs() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("echo.py"), "import sys\nprint(sys.argv[1:])\nsys.exit(7)\n").unwrap();
    let args = ["run", "--stats", "stats.json", "echo.py", "--interpret", "--", "-h"];
    let output = output_of(jitscope().current_dir(&folder).args(args));
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(7), "['--interpret', '--', '-h']\n".into()));
    assert!(fs::read_to_string(folder.path().join("stats.json")).unwrap().contains("\"hot_bytes\""));
}

#[test]
fn the_doctor_says_the_same_in_both_formats() {
    let table = stdout_of(jitscope().arg("doctor"));
    let json = json_of(jitscope().args(["doctor", "--json"]));
    assert!(json["checks"].as_array().unwrap().len() > 5);
    for check in json["checks"].as_array().unwrap() {
        assert!(table.contains(check["name"].as_str().unwrap()));
    }
}
