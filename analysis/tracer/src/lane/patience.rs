//! Whether the two sides should poll for each other, or sleep.
//!
//! With a processor each, polling answers a request in a microsecond or two. When they share one, it only keeps the
//! other from running. We find out which by trying: a thread that gave up polling before its answer came is a failure.

use std::time::{Duration, Instant};

/// How often a thread polls for its answer: some tens of microseconds, which covers a translation.
const SPINS: u32 = 1500;
/// How long we poll for the next request.
const POLL: Duration = Duration::from_micros(50);
/// A failure wastes about what this many successes save.
const FAILURE: u32 = 4;
const TOLERANCE: u32 = 6 * FAILURE;
/// How long to do without polling before trying again.
const REST: Duration = Duration::from_millis(10);

pub struct Patience {
    debt: u32,
    resting_until: Instant,
    last_answer: Instant,
}

impl Patience {
    pub fn new() -> Self {
        Self { debt: 0, resting_until: Instant::now(), last_answer: Instant::now() }
    }

    /// Notes an answer to a thread that was to poll `spins` times, and returns how often it should next time.
    pub fn answered(&mut self, spins: u32, slept: bool) -> u32 {
        self.last_answer = Instant::now();
        if spins > 0 {
            self.debt = if slept { self.debt + FAILURE } else { self.debt.saturating_sub(1) };
        }
        if self.debt > TOLERANCE {
            (self.debt, self.resting_until) = (TOLERANCE / 2, self.last_answer + REST);
        }
        if self.last_answer < self.resting_until { 0 } else { SPINS }
    }

    /// Whether another request is likely enough, soon enough, to poll for.
    pub fn should_poll(&self, now: Instant) -> bool {
        now >= self.resting_until && now - self.last_answer < POLL
    }
}
