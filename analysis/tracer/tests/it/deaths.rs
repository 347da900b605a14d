//! Attaching to a running process, and every way of ceasing to trace it.

use std::thread::sleep;
use std::time::Duration;

use jitscope_tracer::{Guardian, Scope, Target};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{Plan, Process, Program, report, trace};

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
    for (plan, lanes) in [(Plan::Everything, 3), (Plan::Storm(Scope::Bursts), 1)].repeat(5) {
        let process = start(&service);
        let guardian = attach(&process, plan, lanes);
        sleep(Duration::from_micros(random.u64(20_000..30_000)));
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
