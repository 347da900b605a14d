//! The clocks behind the statistics.
#![allow(unsafe_code)]

fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`. It cannot fail for the two clocks that are asked for.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn monotonic_nanoseconds() -> u64 {
    nanoseconds(libc::CLOCK_MONOTONIC)
}

/// The CPU time of the calling thread.
pub fn thread_seconds() -> f64 {
    nanoseconds(libc::CLOCK_THREAD_CPUTIME_ID) as f64 * 1e-9
}
