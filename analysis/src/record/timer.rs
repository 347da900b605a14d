//! Samples where `perf_event_open` is forbidden, as it is in most containers.
//!
//! On each tick, every running thread that has used a period of CPU time since its last sample is stopped through
//! `ptrace`, for just long enough to read its program counter. So a thread that only waits for a CPU gets no time.
//! No thread stays attached between ticks unless it has yet to stop, and a signal that it meets is passed on.

use std::time::{Duration, Instant};

use nix::sys::ptrace;
use nix::sys::wait::{WaitPidFlag, waitpid};
use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::Schedstat;
use rustc_hash::FxHashMap;

use super::snapshot::Task;
use crate::recording::{Event, EventId, Unit};
use crate::symbols::{Capture, Site, Space};
use crate::trace::Turns;

/// How long one tick, and the last, wait for threads to stop.
const PATIENCE: Duration = Duration::from_millis(2);
const FINAL_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Timer {
    event: EventId,
    /// Our own child, whose exit is not ours to collect.
    child: Option<u32>,
    /// Shared with the tracer, if there is one. The turn is ours while any thread is stopping.
    turns: Option<Turns>,
    /// The least CPU time that a sample stands for, in nanoseconds.
    period: u64,
    /// Each thread's CPU time as far as samples stand for it.
    sampled: FxHashMap<u32, u64>,
    /// Threads that have been asked to stop, each with the time that its sample stands for.
    stopping: Vec<(Task, u64)>,
}

impl Timer {
    pub fn new(child: Option<u32>, frequency: u32, turns: Option<Turns>, capture: &mut Capture) -> Self {
        let event = capture.recording.events.push(Event { name: "timer".into(), unit: Unit::Nanoseconds, lost: 0 });
        let period = 1_000_000_000 / u64::from(frequency.max(1));
        Self { event, child, turns, period, sampled: FxHashMap::default(), stopping: Vec::new() }
    }

    /// Samples the running threads. The last tick was `elapsed` nanoseconds ago.
    pub fn tick(&mut self, tasks: Vec<Task>, elapsed: u64, capture: &mut Capture) {
        if self.turns.is_some() && !self.stopping.is_empty() {
            // The tracer must get its turn, even on a machine so busy that some thread is always slow to stop.
            return self.collect(PATIENCE, capture);
        }
        // A tick that falls in a burst stands for traced time, which is left out.
        let is_traced = self.turns.as_ref().is_some_and(|turns| !turns.try_take());
        let earlier = std::mem::take(&mut self.sampled);
        for task in tasks {
            if is_traced {
                self.sampled.insert(task.tid, cpu_time(&task).unwrap_or(0));
                continue;
            }
            let Some(&sampled) = earlier.get(&task.tid) else {
                let used = cpu_time(&task).unwrap_or(0);
                self.sampled.insert(task.tid, used.saturating_sub(elapsed));
                continue;
            };
            let sampled = self.sampled.entry(task.tid).or_insert(sampled);
            if !task.is_running {
                continue;
            }
            let used = cpu_time(&task);
            let due = used.map_or(elapsed, |used| used.saturating_sub(*sampled));
            let tid = Pid::from_raw(task.tid as i32);
            if (used.is_none() || due >= self.period) && ptrace::seize(tid, ptrace::Options::empty()).is_ok() {
                _ = ptrace::interrupt(tid);
                *sampled += due;
                self.stopping.push((task, due));
            }
        }
        self.collect(PATIENCE, capture);
    }

    pub fn finish(mut self, capture: &mut Capture) {
        self.collect(FINAL_PATIENCE, capture);
        self.turns.iter().for_each(Turns::give_back);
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
        self.turns.iter().filter(|_| self.stopping.is_empty()).for_each(Turns::give_back);
    }
}

/// In nanoseconds, where the kernel keeps count.
fn cpu_time(Task { pid, tid, .. }: &Task) -> Option<u64> {
    let times = Schedstat::from_file(format!("/proc/{pid}/task/{tid}/schedstat")).ok()?;
    Some(times.sum_exec_runtime).filter(|&time| time > 0)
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
