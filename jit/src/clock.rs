//! The system's clocks, for the statistics and the `time` module.
#![allow(unsafe_code)]

pub fn nanoseconds(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn seconds(clock: libc::clockid_t) -> f64 {
    nanoseconds(clock) as f64 / 1e9
}
