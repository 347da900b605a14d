//! Python programs on the JIT, judged by CPython: its results, its kinds of error, and the subset's refusals.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{JITSCOPE, jitscope, output_of, repository, skip, stderr_of_failure, stdout_of, text, tool};

const CPYTHON: &str = "cpython/bin/python3";

/// The interpreter, each layout, and the stress mode under each.
fn modes() -> Vec<Vec<&'static str>> {
    let layouts = ["paged", "lazy", "compact", "hot-cold"].map(|layout| vec!["--layout", layout]);
    let plain = [vec!["--interpret"]].into_iter().chain(layouts);
    plain.flat_map(|flags| [[&flags[..], &["--stress"]].concat(), flags]).collect()
}

/// Each program in `jit/tests/programs`, with what CPython printed for it.
fn programs() -> Vec<(PathBuf, String)> {
    let files = fs::read_dir(repository("jit/tests/programs")).unwrap().map(|entry| entry.unwrap().path());
    let programs =
        files.filter(|path| path.extension() == Some(OsStr::new("py")) && path.with_extension("out").exists());
    let found: Vec<_> =
        programs.map(|path| (path.clone(), fs::read_to_string(path.with_extension("out")).unwrap())).collect();
    assert!(!found.is_empty());
    found
}

fn run(flags: &[&str], program: &Path) -> Command {
    let mut command = jitscope();
    command.arg("run").args(flags).arg(program);
    command
}

#[track_caller]
fn assert_same_lines(printed: &str, expected: &str, context: impl std::fmt::Debug) {
    for (number, (printed, expected)) in printed.lines().zip(expected.lines()).enumerate() {
        assert_eq!(printed, expected, "line {} of {context:?}", number + 1);
    }
    assert_eq!(printed.lines().count(), expected.lines().count(), "{context:?}");
}

/// Gives `check` a command that runs this source as `main.py`.
fn with_source<T>(source: impl AsRef<[u8]>, flags: &[&str], check: impl FnOnce(&mut Command) -> T) -> T {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.py"), source).unwrap();
    check(run(flags, Path::new("main.py")).current_dir(&folder))
}

/// What a failing program says, without the folder that it was in.
fn complaint(source: impl AsRef<[u8]>, flags: &[&str]) -> String {
    with_source(source, flags, |command| {
        let folder = command.get_current_dir().unwrap().canonicalize().unwrap();
        stderr_of_failure(command, 1).replace(&format!("{}/", folder.display()), "")
    })
}

#[test]
fn programs_print_what_cpython_printed_in_every_mode() {
    for (program, expected) in programs() {
        for flags in modes() {
            assert_same_lines(&stdout_of(&mut run(&flags, &program)), &expected, (&program, flags));
        }
    }
}

#[test]
fn cpython_still_prints_the_expected_output() {
    let Some(cpython) = tool(CPYTHON) else { return };
    for (program, expected) in programs() {
        assert_same_lines(&stdout_of(Command::new(&cpython).arg("-B").arg(&program)), &expected, &program);
    }
}

#[test]
fn generated_programs_agree_with_the_interpreter() {
    let source = stdout_of(run(&[], &repository("jit/tests/generate.py")).args(["1000000", "8"]));
    let expected = with_source(&source, &["--interpret"], stdout_of);
    assert_eq!(expected.lines().count(), 8);
    for flags in modes() {
        assert_same_lines(&with_source(&source, &flags, stdout_of), &expected, flags);
    }
}

#[test]
fn generated_programs_agree_with_cpython() {
    let Some(cpython) = tool(CPYTHON) else { return };
    let mut command = Command::new(cpython);
    command.arg("-B").arg(repository("jit/tests/differential.py")).args(["--count", "400", "--rotate", JITSCOPE]);
    let output = output_of(command.current_dir(env!("CARGO_TARGET_TMPDIR")));
    assert_eq!(text(&output.stdout), "400 programs from seed 0: 0 differences\n", "{}", text(&output.stderr));
}

#[test]
fn micropython_tests_pass_or_are_refused() {
    let (Some(cpython), Some(_)) = (tool(CPYTHON), tool("conformance")) else { return };
    let output =
        output_of(Command::new(cpython).arg(repository("jit/tests/conformance.py")).args([JITSCOPE, "--stress"]));
    assert!(output.status.success(), "{}{}", text(&output.stdout), text(&output.stderr));
}

#[test]
fn a_traceback_is_the_same_from_compiled_and_inlined_frames() {
    let source = "\
def inner(n):
    return 1 // (500 - n)
def outer(n):
    try:
        return inner(n)
    except ZeroDivisionError as error:
        raise ValueError(n) from error
for n in range(1000):
    outer(n)
";
    let expected = r#"Traceback (most recent call last):
  File "main.py", line 5, in outer
    return inner(n)
  File "main.py", line 2, in inner
    return 1 // (500 - n)
ZeroDivisionError: division by zero

The above exception was the direct cause of the following exception:

Traceback (most recent call last):
  File "main.py", line 9, in <module>
    outer(n)
  File "main.py", line 7, in outer
    raise ValueError(n) from error
ValueError: 500
"#;
    for flags in modes() {
        assert_eq!(complaint(source, &flags), expected, "{flags:?}");
    }
}

#[test]
fn an_unsupported_feature_is_named_with_its_line_and_cannot_be_caught() {
    for (statement, feature) in [
        ("import re", "the module re"),
        ("eval('1')", "the builtin eval"),
        ("async def f(): pass", "async def"),
        ("x = 1j", "a complex number"),
        ("import sys; getattr(sys, 'getsizeof', None)", "sys.getsizeof"),
        ("x = '\\ud800'", "a surrogate in a string"),
    ] {
        let source = format!(
            "def f():\n    try:\n        {statement}\n    except:\n        pass\n    finally:\n        return\nf()"
        );
        for flags in ["--interpret", "--stress"] {
            let message = complaint(&source, &[flags]);
            let end = format!("File \"main.py\", line 3, in f\n    {statement}\nUnsupported: {feature} is outside");
            assert!(message.contains(&end), "{message}");
        }
    }
}

#[test]
fn a_syntax_error_gives_its_file_and_line_before_anything_runs() {
    let nested = format!("x = {}1{}", "(".repeat(100_000), ")".repeat(100_000));
    let long = format!("x = 1{}", " + 1".repeat(6000));
    for (line, reason) in [
        (&b"def f(:"[..], "Expected a parameter"),
        (b"return", "'return' outside function"),
        (b"break", "'break' outside loop"),
        (b"def f(a, a): pass", "duplicate argument 'a'"),
        (b"def f(): nonlocal x", "no binding for nonlocal 'x' found"),
        (b"x = '\xe9'", "the file is not UTF-8"),
        (nested.as_bytes(), "nested more deeply than"),
        (long.as_bytes(), "nested more deeply than"),
    ] {
        let message = complaint([b"raise SystemExit(0)\n", line].concat(), &[]);
        assert!(message.starts_with("  File \"main.py\", line 2\n"), "{message}");
        assert!(message.contains(&format!("\nSyntaxError: {reason}")), "{message}");
    }
    let message = complaint("match {}:\n    case {1: a, 'b': b, 1.0: c}: pass\n", &[]);
    assert!(message.contains("\nSyntaxError: mapping pattern checks duplicate key (1.0)"), "{message}");
}

#[test]
fn a_source_runs_however_it_was_saved() {
    let source = "if True:\n\tgröße = '''é\n'''\n\n\tprint(ascii(größe))";
    for saved in [source.to_owned(), source.replace('\n', "\r\n"), format!("\u{feff}{source}\n\n")] {
        assert_eq!(with_source(saved, &[], stdout_of), "'\\xe9\\n'\n");
    }
}

#[test]
fn the_exit_status_is_the_programs_and_an_open_file_is_complete() {
    let source = "import sys\nfile = open('out.txt', 'w')\nfile.write(sys.argv[1])\nsys.exit(7)";
    with_source(source, &[], |command| {
        assert_eq!(stderr_of_failure(command.arg("kept"), 7), "");
        assert_eq!(fs::read_to_string(command.get_current_dir().unwrap().join("out.txt")).unwrap(), "kept");
    });
    assert_eq!(complaint("raise SystemExit('giving up')", &[]), "giving up\n");
}

#[test]
fn an_interrupt_loses_no_output() {
    let source = "import sys\nprint('kept')\nprint(file=sys.stderr)\nwhile True:\n    pass";
    let output = with_source(source, &[], |command| {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
        // A shell's background job inherits an ignored SIGINT, and then there is nothing to test.
        let status = fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:\t")).unwrap();
        if u64::from_str_radix(ignored, 16).unwrap() & 2 != 0 {
            child.kill().and_then(|()| child.wait()).unwrap();
            return None;
        }
        kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
        Some(child.wait_with_output().unwrap())
    });
    let Some(output) = output else { return skip("SIGINT is ignored here") };
    assert_eq!((output.status.signal(), &output.stdout[..]), (Some(Signal::SIGINT as i32), &b"kept\n"[..]));
}

#[test]
fn a_full_code_region_is_an_error_that_loses_no_output() {
    let function = |n| format!("def f{n}():\n    for i in range(200):\n        pass\nf{n}()\n");
    let functions: String = (0..5000).map(function).collect();
    let source = format!("print('kept')\n{functions}for _ in range(10**9):\n    pass\n");
    // With so little address space the region has its least size, which functions on pages of their own soon fill.
    let output = with_source(source, &["--align", "4096"], |command| {
        let mut limited = Command::new("sh");
        limited.args(["-c", "ulimit -v 400000; exec \"$@\"", "sh", JITSCOPE]).args(command.get_args());
        output_of(limited.current_dir(command.get_current_dir().unwrap()))
    });
    assert_eq!((output.status.code(), text(&output.stdout)), (Some(1), "kept\n".into()));
    assert!(text(&output.stderr).contains("no longer fits in its 16 MB region"), "{}", text(&output.stderr));
}

#[test]
fn short_lived_objects_take_little_memory() {
    let source = "\
class Pair:
    def __init__(self, left, right):
        self.left, self.right = left, right
for n in range(1_000_000):
    kept = Pair([n] * 120, (n, str(n)))
print([line.split()[1] for line in open('/proc/self/status') if line.startswith('VmHWM')][0])
";
    let peak_kilobytes: u64 = with_source(source, &[], stdout_of).trim().parse().unwrap();
    assert!(peak_kilobytes < 100_000, "a gigabyte of garbage took {peak_kilobytes} kB");
}
