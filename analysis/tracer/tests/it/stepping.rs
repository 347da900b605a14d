//! The judge: the processor itself, one instruction at a time.

use jitscope_tracer::Scope;
use nix::sys::ptrace::{self, Options};
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::Pid;

use crate::generate;
use crate::support::{Plan, Program};

/// The address of every instruction that `program` completes.
fn single_step(program: &Program) -> Vec<u64> {
    let mut process = program.hold();
    let pid = Pid::from_raw(process.pid() as i32);
    ptrace::seize(pid, Options::PTRACE_O_TRACEEXEC | Options::PTRACE_O_TRACEEXIT).unwrap();
    process.release();
    assert!(matches!(waitpid(pid, None), Ok(WaitStatus::PtraceEvent(..))));
    let (mut addresses, mut signal) = (Vec::new(), None);
    loop {
        let address = ptrace::getregs(pid).unwrap().rip;
        ptrace::step(pid, signal).unwrap();
        match (waitpid(pid, None).unwrap(), signal.take()) {
            // A step that delivers a signal ends at the handler's first instruction.
            (WaitStatus::Stopped(_, Signal::SIGTRAP), Some(_)) => {}
            (WaitStatus::Stopped(_, Signal::SIGTRAP), None) => addresses.push(address),
            (WaitStatus::Stopped(_, other), _) => signal = Some(other),
            _ => {
                addresses.push(address);
                break;
            }
        }
    }
    ptrace::detach(pid, None).unwrap();
    // A string instruction takes a step for each repeat, and the first step only finishes `exec`.
    addresses.dedup();
    addresses
}

fn assert_same_stream(program: &Program, label: &str) {
    let (expected, (outcome, report)) = (single_step(program), program.run_traced(Plan::Addresses));
    let first_difference = expected.iter().zip(&report.addresses).position(|(a, b)| a != b);
    let around = |addresses: &[u64]| first_difference.map(|at| addresses[at.saturating_sub(2)..=at].to_vec());
    assert_eq!(around(&report.addresses), around(&expected), "{label}, at instruction {first_difference:?}");
    assert_eq!(report.addresses.len(), expected.len(), "{label}");
    assert_eq!(outcome, program.run_natively(), "{label}");
}

#[test]
fn a_static_c_program_runs_the_instructions_that_stepping_sees() {
    assert_same_stream(&Program::named("small.c", &["-static"]), "small.c");
}

#[test]
fn generated_programs_run_the_instructions_that_stepping_sees() {
    for (seed, link) in (0..12).zip(generate::LINKS.iter().cycle()) {
        assert_same_stream(&generate::program(seed, 12, false, link), &format!("seed {seed}"));
    }
}

#[test]
fn generated_programs_keep_their_state_wherever_they_are_interrupted() {
    for (seed, link) in (100..106).zip(generate::LINKS.iter().cycle()) {
        let program = generate::program(seed, 200_000, true, link);
        let expected = program.run_natively();
        assert!(expected.status.success());
        for plan in [Plan::Everything, Plan::Storm(Scope::Bursts)] {
            assert_eq!(program.run_traced(plan).0, expected, "seed {seed}, {plan:?}");
        }
    }
}
