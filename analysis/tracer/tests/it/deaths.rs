//! Attaching to a running process, and every way of ceasing to trace it.

use std::os::unix::fs::PermissionsExt;
use std::thread::sleep;
use std::time::Duration;

use jitscope_tracer::{Guardian, Scope, Target};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Plan, Process, Program, break_ptrace, report, trace, trace_after};

const PLANS: [Plan; 2] = [Plan::Everything, Plan::Storm(Scope::Bursts)];

fn start(service: &Program) -> Process {
    let mut process = service.hold();
    process.release();
    process.await_line();
    process
}

/// Returns once a thread of the process has been seen in a lane, and `lanes` of them have been mapped.
fn attach(process: &Process, plan: Plan, lanes: usize) -> Guardian {
    let guardian = trace(Target::Running(process.pid()), plan).unwrap();
    let maps = || std::fs::read_to_string(format!("/proc/{}/maps", guardian.pid())).unwrap();
    while maps().matches("jitscope-lanes").count() < lanes {
        sleep(Duration::from_millis(1));
    }
    guardian
}

#[test]
fn a_running_process_is_left_as_it_was_found() {
    let service = Program::named("service.c", &[]);
    for plan in PLANS {
        let process = start(&service);
        for _ in 0..3 {
            let guardian = attach(&process, plan, 1);
            sleep(Duration::from_millis(20));
            assert_eq!(report(guardian).warnings, [""; 0]);
        }
        assert_eq!(process.finish().output, "clean\n");
    }
}

/// The kernel would start the timeout again.
#[test]
fn a_thread_in_a_timed_wait_is_not_woken_to_clean_up() {
    let mut process = start(&Program::named("sleeper.c", &[]));
    let pid = process.pid();
    let await_call = |number: i64| {
        let (call, status) = (format!("/proc/{pid}/syscall"), format!("/proc/{pid}/status"));
        let is_detached = || std::fs::read_to_string(&status).unwrap().contains("TracerPid:\t0");
        while !(std::fs::read_to_string(&call).unwrap().starts_with(&format!("{number} ")) && is_detached()) {
            sleep(Duration::from_millis(1));
        }
    };
    let guardian = attach(&process, Plan::Storm(Scope::Bursts), 1);
    process.release();
    process.await_line();
    await_call(libc::SYS_read);
    // No burst may catch the thread on its way from one call to the next.
    kill(Pid::from_raw(guardian.pid() as i32), Signal::SIGSTOP).unwrap();
    process.release();
    await_call(libc::SYS_epoll_wait);
    kill(Pid::from_raw(guardian.pid() as i32), Signal::SIGCONT).unwrap();
    report(guardian);
    assert_eq!(process.finish().output, "1\n", "it should have slept once");
}

/// The guardian learns of its parent's death from the closing of their socket, which dropping it does too.
#[test]
fn the_target_survives_the_end_of_the_guardians_parent() {
    let service = Program::named("service.c", &[]);
    let mut random = fastrand::Rng::with_seed(1);
    for plan in PLANS.repeat(5) {
        let process = start(&service);
        let guardian = trace(Target::Running(process.pid()), plan).unwrap();
        sleep(Duration::from_micros(random.u64(..10_000)));
        drop(guardian);
        sleep(Duration::from_millis(5));
        assert!(process.finish().status.success());
    }
}

#[test]
fn threads_find_their_own_way_out_if_the_guardian_is_killed() {
    let service = Program::named("service.c", &[]);
    let mut random = fastrand::Rng::with_seed(2);
    for (plan, lanes) in [(Plan::Everything, 3), (Plan::Storm(Scope::Bursts), 1)].repeat(15) {
        let process = start(&service);
        // Early on, a thread is often making system calls for the tracer.
        let early = random.bool();
        let guardian = attach(&process, plan, if early { 0 } else { lanes });
        sleep(Duration::from_micros(random.u64(if early { ..1_000 } else { ..20_000 })));
        kill(Pid::from_raw(guardian.pid() as i32), Signal::SIGKILL).unwrap();
        sleep(Duration::from_millis(5));
        let outcome = process.finish();
        assert!(outcome.status.success(), "{plan:?}: {outcome:?}");
    }
}

#[test]
fn another_tracer_or_a_missing_process_is_named_as_the_reason() {
    let process = start(&Program::named("service.c", &[]));
    let first = attach(&process, Plan::Everything, 1);
    for plan in PLANS {
        let refusal = trace(Target::Running(process.pid()), plan).err().unwrap();
        assert!(refusal.contains(&format!("another tracer (process {})", first.pid())), "{refusal}");
    }
    report(first);
    let pid = process.pid();
    assert!(process.finish().status.success());
    for plan in PLANS {
        assert_eq!(trace(Target::Running(pid), plan).err().unwrap(), "it has ended");
    }
}

#[test]
fn threads_find_their_own_way_out_if_the_guardian_panics() {
    let process = start(&Program::named("service.c", &[]));
    let mut guardian = attach(&process, Plan::Panic, 3);
    sleep(Duration::from_millis(20));
    guardian.stop();
    assert!(guardian.receive::<u8>().is_err());
    assert!(process.finish().status.success());
}

#[test]
fn a_failing_ptrace_is_reported_and_the_program_runs_on() {
    let program = Program::named("small.c", &[]);
    let mut process = program.hold();
    let (target, forbid) = (Target::Held(process.pid()), || break_ptrace(libc::PTRACE_SEIZE as _, libc::EPERM));
    assert!(trace_after(forbid, target, Plan::Everything).err().unwrap().contains("ptrace is not permitted"));

    let break_later = || break_ptrace(libc::PTRACE_GET_SYSCALL_INFO as _, libc::EIO);
    let guardian = trace_after(break_later, target, Plan::Everything).unwrap();
    process.release();
    assert_eq!(process.finish(), program.run_natively());
    assert!(report(guardian).warnings.concat().contains("Input/output error"));
}

#[test]
fn lanes_are_closed_to_other_users_and_the_guardian_has_a_command_line_of_its_own() {
    let process = start(&Program::named("service.c", &[]));
    let guardian = attach(&process, Plan::Everything, 1);
    let files = std::fs::read_dir(format!("/proc/{}/fd", guardian.pid())).unwrap().map(|file| file.unwrap().path());
    let lanes = files.filter(|file| file.read_link().is_ok_and(|name| name.to_string_lossy().contains("lanes")));
    assert_eq!(Vec::from_iter(lanes.map(|file| file.metadata().unwrap().permissions().mode() & 0o777)), [0o600]);
    let line = std::fs::read_to_string(format!("/proc/{}/cmdline", guardian.pid())).unwrap();
    assert_eq!(line.trim_end_matches('\0'), "trace-guardian");
}
