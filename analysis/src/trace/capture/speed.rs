//! Measures how many instructions a thread runs natively in a second, on a machine with no instruction counter.
//!
//! A hardware breakpoint (`PERF_TYPE_BREAKPOINT` in perf_event_open(2)) needs no performance counters, and sends the
//! thread no signal. We put one on a [`Beat`] and count its hits against the thread's CPU time.

use std::hint::black_box;
use std::io;
use std::time::Duration;

use jitscope_tracer::Thread;
use nix::time::ClockId;
use perf_event::events::{Breakpoint, Software};
use perf_event::{Builder, Counter};

use super::census::{Beat, doubt_of_hit};
use super::now;
use crate::trace::{NativeRate, Window};

/// The thread is left alone this long first, to refill its caches.
const SETTLE: Duration = Duration::from_millis(2);
/// How often we look whether the beat has become so frequent that counting it slows the program.
const STEP: Duration = Duration::from_millis(4);
const STEPS: u32 = 25;
const MIN_HITS: u64 = 8;

pub struct Speedometer {
    /// What one hit costs: under a microsecond on bare metal, and up to a hundred in a virtual machine.
    hit_cost: Option<Option<Duration>>,
}

impl Speedometer {
    pub fn new() -> Self {
        Self { hit_cost: None }
    }

    /// `None` if this machine gives us no breakpoints.
    pub fn hit_cost(&mut self) -> Option<Duration> {
        *self.hit_cost.get_or_insert_with(measure_hit_cost)
    }

    /// `wait` lets time pass, and returns false to give up.
    pub fn measure(
        &mut self,
        thread: Thread,
        beat: &Beat,
        mut wait: impl FnMut(Duration) -> bool,
    ) -> Option<NativeRate> {
        let (hit_cost, doubt) = self.hit_cost().map(|cost| (cost.as_secs_f64(), doubt_of_hit(cost).as_secs_f64()))?;
        wait(SETTLE);
        let (start, kernel_before) = (now(), kernel_seconds(thread)?);
        let mut breakpoint = counter(Breakpoint::execute(beat.address), thread.tid).ok()?;
        let mut clock = counter(Software::TASK_CLOCK, thread.tid).ok()?;
        let (mut hits, mut cpu, mut kernel) = (0, 0.0, 0.0);
        for _ in 0..STEPS {
            let going_on = wait(STEP);
            let latest = (breakpoint.read().ok()?, clock.read().ok()? as f64 / 1e9);
            // A thread that has ended spent its last step on other things.
            let Some(kernel_now) = kernel_seconds(thread).filter(|_| going_on) else { break };
            ((hits, cpu), kernel) = (latest, kernel_now - kernel_before);
            if hits >= MIN_HITS && hits as f64 * hit_cost > 0.6 * cpu {
                return None;
            }
        }
        // The kernel's time is known only in ticks, and has some of the hits' cost in it.
        let count = hits as f64;
        let overhead = kernel.max(count * hit_cost);
        let seconds = cpu - overhead;
        let errors =
            [beat.error, beat.variation / count.sqrt(), 0.5 / count, (count * doubt).max(overhead / 4.0) / seconds];
        (hits >= MIN_HITS && seconds > overhead).then(|| NativeRate {
            window: Window { tid: thread.tid, time: start..now() },
            instructions: count * beat.period,
            seconds,
            relative_error: errors.into_iter().fold(0.0, f64::hypot),
        })
    }
}

fn counter(event: impl perf_event::events::Event, tid: u32) -> io::Result<Counter> {
    Builder::new(event).observe_pid(tid as i32).enabled(true).build()
}

fn kernel_seconds(Thread { pid, tid }: Thread) -> Option<f64> {
    let stat = procfs::process::Process::new(pid as i32).ok()?.task_from_tid(tid as i32).ok()?.stat().ok()?;
    (stat.state != 'Z').then(|| stat.stime as f64 / procfs::ticks_per_second() as f64)
}

/// Times hits on a function of our own. The median of several rounds is steady on a busy machine.
fn measure_hit_cost() -> Option<Duration> {
    const CALLS: u32 = 16;
    #[inline(never)]
    fn probe() -> u64 {
        black_box(0x5eed)
    }
    let probe: fn() -> u64 = black_box(probe);
    let mut breakpoint = counter(Breakpoint::execute(probe as usize as u64), 0).ok()?;
    let cpu_time = || ClockId::CLOCK_THREAD_CPUTIME_ID.now().map(Duration::from).unwrap_or_default();
    let mut rounds = [(); 7].map(|()| {
        let start = cpu_time();
        (0..CALLS).for_each(|_| _ = probe());
        (cpu_time() - start) / CALLS
    });
    rounds.sort();
    (breakpoint.read().ok()? == rounds.len() as u64 * u64::from(CALLS)).then_some(rounds[rounds.len() / 2])
}
