//! Samples where `perf_event_open` is forbidden, as it is in most containers.
//!
//! On each tick, the tracer peeks at every running thread that has used a period of CPU time since its last sample. So
//! a thread that only waits for a CPU gets no time.

use std::time::{Duration, Instant};

use jitscope_tracer::Thread;
use procfs::FromRead;
use procfs::process::Schedstat;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::record::{now, tick_length};

/// Some hours of a busy machine.
const MOST_SAMPLES: usize = 4 << 20;

/// Where a thread was.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TimerSample {
    pub time: u64,
    pub pid: u32,
    pub tid: u32,
    pub address: u64,
    /// The CPU time that it stands for, in nanoseconds.
    pub period: u64,
}

#[derive(Default)]
struct Account {
    /// The CPU time that samples stand for, or that went to tracing.
    settled: u64,
    /// What the next sample will stand for.
    due: u64,
}

pub struct Timer {
    /// The least CPU time that a sample stands for, in nanoseconds.
    period: u64,
    started: Instant,
    last_tick: Instant,
    accounts: FxHashMap<u32, Account>,
    pub samples: Vec<TimerSample>,
}

impl Timer {
    pub fn new(period: Duration) -> Self {
        let (started, period) = (Instant::now(), period.as_nanos() as u64);
        Self { period, started, last_tick: started, accounts: FxHashMap::default(), samples: Vec::new() }
    }

    pub fn until_tick(&self) -> Duration {
        tick_length(self.started).saturating_sub(self.last_tick.elapsed())
    }

    /// Those of the `running` threads that are owed a sample.
    pub fn tick(&mut self, mut running: Vec<Thread>) -> Vec<Thread> {
        let elapsed = std::mem::replace(&mut self.last_tick, Instant::now()).elapsed().as_nanos() as u64;
        running.retain(|&thread| {
            let used = cpu_time(thread);
            let new = || Account { settled: used.unwrap_or(0).saturating_sub(elapsed), due: 0 };
            let account = self.accounts.entry(thread.tid).or_insert_with(new);
            // If the time has gone down, the id is another thread's now.
            account.due = used.and_then(|used| used.checked_sub(account.settled)).unwrap_or(elapsed);
            account.settled = used.map_or(0, |used| used.saturating_sub(account.due));
            account.due >= self.period || used.is_none()
        });
        if self.samples.len() < MOST_SAMPLES { running } else { Vec::new() }
    }

    pub fn peeked(&mut self, Thread { pid, tid }: Thread, address: u64) {
        let Some(account) = self.accounts.get_mut(&tid).filter(|account| account.due > 0) else { return };
        let period = std::mem::take(&mut account.due);
        account.settled += period;
        self.samples.push(TimerSample { time: now(), pid, tid, address, period });
    }

    /// Leaves out what `thread` has used since it had used `before`.
    pub fn excuse(&mut self, thread: Thread, before: u64) {
        let (account, after) = (self.accounts.entry(thread.tid), cpu_time(thread).unwrap_or(0));
        account.or_insert(Account { settled: before, due: 0 }).settled += after.saturating_sub(before);
    }
}

/// In nanoseconds, where the kernel keeps count.
pub fn cpu_time(thread: Thread) -> Option<u64> {
    schedule_of(thread).map(|times| times.sum_exec_runtime).filter(|&time| time > 0)
}

pub fn schedule_of(Thread { pid, tid }: Thread) -> Option<Schedstat> {
    Schedstat::from_file(format!("/proc/{pid}/task/{tid}/schedstat")).ok()
}
