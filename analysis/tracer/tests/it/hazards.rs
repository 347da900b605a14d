//! Each program in `tests/programs` must behave under every kind of tracing as it does alone.

use jitscope_tracer::Scope;

use crate::support::{Plan, Program, Report};

const STORMS: [Plan; 2] = [Plan::Storm(Scope::Bursts), Plan::Storm(Scope::BurstsAttached)];

/// Returns what was seen when everything was traced.
fn survives(program: &Program) -> Report {
    let expected = program.run_natively();
    assert!(!expected.output.is_empty() && expected.status.code() != Some(99), "it fails alone: {expected:?}");
    for plan in STORMS {
        let (outcome, report) = program.run_traced(plan);
        assert_eq!(outcome, expected, "{plan:?}");
        assert!(report.instructions > 0, "{plan:?}: {report:?}");
    }
    let (outcome, report) = program.run_traced(Plan::Everything);
    assert_eq!(outcome, expected);
    report
}

fn is_fully_traced(name: &str, flags: &[&str]) -> Report {
    let report = survives(&Program::named(name, flags));
    assert!(report.warnings.is_empty() && report.instructions > 1_000_000, "{report:?}");
    report
}

fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "{reason}");
    eprintln!("skipped: {reason}");
}

#[test]
fn peeks_reach_the_sink_whether_or_not_the_tracer_stays_attached() {
    let program = Program::named("timeouts.c", &[]);
    STORMS.into_iter().for_each(|plan| assert!(program.run_traced(plan).1.peeks > 0, "{plan:?}"));
}

#[test]
fn threads() {
    assert_eq!(is_fully_traced("threads.c", &[]).threads.len(), 1 + 8 * 6 + 1);
}

#[test]
fn fork_vfork_exec_and_job_control() {
    assert_eq!(is_fully_traced("processes.c", &[]).threads.len(), 1 + 3 * 3 + 1 + 1);
}

#[test]
fn asynchronous_signals() {
    is_fully_traced("signals.c", &["-ldl"]);
}

#[test]
fn faults() {
    is_fully_traced("faults.c", &[]);
    is_fully_traced("faults.c", &["-no-pie"]);
}

#[test]
fn interrupted_system_calls() {
    is_fully_traced("blocking.c", &[]);
}

#[test]
fn timeouts_run_out_in_a_storm_of_ignored_signals() {
    is_fully_traced("timeouts.c", &[]);
}

#[test]
fn two_hundred_threads() {
    assert_eq!(is_fully_traced("crowd.c", &[]).threads.len(), 1 + 200 + 40);
}

#[test]
fn vdso() {
    is_fully_traced("vdso.c", &[]);
}

#[test]
fn restartable_sequences() {
    let program = Program::named("rseq.c", &[]);
    let report = survives(&program);
    if program.run_natively().output.starts_with("no rseq") {
        return eprintln!("skipped: this C library or kernel has no restartable sequences");
    }
    assert!(report.warnings.concat().contains("restartable sequences"), "{report:?}");
}

#[test]
fn longjmp_coroutines_and_unwinding() {
    is_fully_traced("unwinding.c", &[]);
}

#[test]
fn cpp_exceptions() {
    if std::process::Command::new("c++").arg("--version").output().is_err() {
        return skip("there is no C++ compiler");
    }
    is_fully_traced("exceptions.cpp", &[]);
}

#[test]
fn code_that_is_patched_freed_or_mapped_twice() {
    is_fully_traced("patching.c", &[]);
}

#[test]
fn instructions_that_cannot_be_copied_run_natively_and_are_counted() {
    assert_eq!(is_fully_traced("oddities.c", &[]).native_instructions, 20);
}

#[test]
fn processes_that_sandbox_themselves_or_use_ptrace_are_let_go() {
    let warnings = survives(&Program::named("sandbox.c", &[])).warnings.concat();
    assert!(warnings.contains("filters its own system calls") && warnings.contains("uses ptrace"), "{warnings}");
}

#[test]
fn uprobes_execute_only_code_and_a_blocked_or_ignored_trap() {
    let program = Program::named("traps.c", &[]);
    assert!(survives(&program).warnings.concat().contains("cannot be read or stepped"));
    if program.run_natively().output.starts_with("no uprobes") {
        eprintln!("skipped in part: this user cannot set uprobes");
    }
}

#[test]
fn lanes_do_not_count_against_limits_that_a_program_sets() {
    let warnings = survives(&Program::named("limits.c", &[])).warnings.concat();
    assert!(warnings.contains("address space is limited") && warnings.contains("locks all its memory"), "{warnings}");
}

#[test]
fn a_set_user_id_program_keeps_its_privileges() {
    let program = Program::named("privileged.c", &[]);
    assert!(survives(&program).warnings.concat().contains("set-ID"));
    if program.run_natively().output.starts_with("not root") {
        eprintln!("skipped in part: only root can make a program that runs as another user");
    }
}

#[test]
fn leak_sanitizer_can_attach_at_exit() {
    let library = std::process::Command::new("cc").arg("-print-file-name=liblsan.so").output().unwrap();
    if !library.stdout.starts_with(b"/") {
        return skip("the C compiler has no LeakSanitizer");
    }
    let program = Program::named("leaks.c", &["-fsanitize=leak"]);
    let expected = program.run_natively();
    for plan in [Plan::Everything, Plan::Storm(Scope::BurstsAttached)] {
        let (outcome, report) = program.run_traced(plan);
        assert_eq!(outcome, expected, "{plan:?}");
        assert!(report.warnings.concat().contains("uses ptrace"), "{report:?}");
    }
}
