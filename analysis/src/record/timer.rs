//! Samples where `perf_event_open` is forbidden, as it is in most containers.
//!
//! On each tick, every running thread is stopped through `ptrace` for just long enough to read its program counter.
//! No thread stays attached between ticks unless it has yet to stop, and a signal that it meets is passed on.

use std::time::{Duration, Instant};

use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;

use super::snapshot::Task;
use crate::recording::{Event, EventId, Unit};
use crate::symbols::{Capture, Site, Space};

/// How long one tick, and the last, wait for threads to stop.
const PATIENCE: Duration = Duration::from_millis(2);
const FINAL_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Timer {
    event: EventId,
    /// Our own child, whose exit is not ours to collect.
    child: Option<u32>,
    /// Threads that have been asked to stop, each with the time that its sample stands for.
    stopping: Vec<(Task, u64)>,
}

impl Timer {
    pub fn new(child: Option<u32>, capture: &mut Capture) -> Self {
        let event = capture.recording.events.push(Event { name: "timer".into(), unit: Unit::Nanoseconds, lost: 0 });
        Self { event, child, stopping: Vec::new() }
    }

    /// Samples the running threads, each for `period` nanoseconds.
    pub fn tick(&mut self, tasks: Vec<Task>, period: u64, capture: &mut Capture) {
        for task in tasks.into_iter().filter(|task| task.is_running) {
            let tid = Pid::from_raw(task.tid as i32);
            if ptrace::seize(tid, ptrace::Options::empty()).is_ok() {
                _ = ptrace::interrupt(tid);
                self.stopping.push((task, period));
            }
        }
        self.collect(PATIENCE, capture);
    }

    pub fn finish(mut self, capture: &mut Capture) {
        self.collect(FINAL_PATIENCE, capture);
    }

    fn collect(&mut self, patience: Duration, capture: &mut Capture) {
        let started = Instant::now();
        while !self.stopping.is_empty() && started.elapsed() < patience {
            std::thread::sleep(Duration::from_micros(20));
            self.stopping.retain(|(task, period)| {
                let tid = Pid::from_raw(task.tid as i32);
                let Ok(registers) = ptrace::getregs(tid) else { return !has_ended(task, self.child) };
                let time = super::now();
                detach(tid);
                let stack = capture.stack(&[Site::new(Space::User, task.pid, registers.rip)]);
                capture.sample(time, (task.pid, task.tid), self.event, *period, stack);
                false
            });
        }
    }
}

/// Whether a thread that has not stopped never will. One that died while attached is handed on to its parent.
fn has_ended(task: &Task, child: Option<u32>) -> bool {
    let stat = procfs::process::Process::new(task.tid as i32).and_then(|thread| thread.stat());
    let Ok(stat) = stat else { return true };
    if stat.state != 'Z' || child == Some(task.tid) {
        return false;
    }
    let flags = WaitPidFlag::WNOHANG | WaitPidFlag::__WALL;
    waitpid(Pid::from_raw(task.tid as i32), Some(flags)) != Ok(nix::sys::wait::WaitStatus::StillAlive)
}

/// Lets a stopped thread go, with the signal that stopped it if that was not our request.
fn detach(tid: Pid) {
    let signal = ptrace::getsiginfo(tid).ok().filter(|info| info.si_code >> 8 != libc::PTRACE_EVENT_STOP);
    // SAFETY: this request takes a signal number and no memory. nix's wrapper cannot pass a real-time signal.
    unsafe { libc::ptrace(libc::PTRACE_DETACH, tid.as_raw(), 0usize, signal.map_or(0, |info| info.si_signo) as usize) };
}
