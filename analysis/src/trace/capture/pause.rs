//! Keeps the tracer's work out of the recorder's hardware counters.
#![allow(unsafe_code)]

use std::os::fd::RawFd;

/// From the kernel's `include/uapi/linux/perf_event.h`.
const PERF_EVENT_IOC_ENABLE: libc::Ioctl = 0x2400;
const PERF_EVENT_IOC_DISABLE: libc::Ioctl = 0x2401;

/// Starts or stops perf events, in every thread that has inherited them.
pub fn set_counting(events: &[RawFd], counting: bool) {
    for &event in events {
        // SAFETY: these requests take no pointer, and fail on a descriptor that is not a perf event.
        unsafe { libc::ioctl(event, if counting { PERF_EVENT_IOC_ENABLE } else { PERF_EVENT_IOC_DISABLE }, 0) };
    }
}
