//! Checks of the CPU, its counters and the model's knowledge of it.

use std::hint::black_box;
use std::time::{Duration, Instant};

use super::{Check, Status};
use crate::calibration::Calibration;
use crate::counters::{Counters, Measured, Probe, Readings, Start, Unavailable};
use crate::model::{Cpu, LINE};

/// Long enough for the kernel to give every group a turn.
const COUNTED_WORK: Duration = Duration::from_millis(150);

/// Counts a busy loop on this thread, to see that the counters really count.
pub(super) fn count_some_work() -> Readings {
    let mut counters = Counters::open(&[nix::unistd::gettid().as_raw() as u32], Start::Now);
    let start = Instant::now();
    while counters.is_counting() && start.elapsed() < COUNTED_WORK {
        black_box((0..1000u64).map(black_box).sum::<u64>());
    }
    counters.read()
}

pub(super) fn cpu() -> Check {
    let Cpu { brand, core, known, l1i, itlb, btb, .. } = Cpu::host();
    let l1i_kib = u64::from(l1i.entries) * LINE / 1024;
    let sizes = format!("{l1i_kib} KiB L1i, {} iTLB entries, {} BTB entries", itlb.entries, btb.entries);
    if known {
        Check::new("cpu", Status::Works, format!("{brand} ({core}): {sizes}"))
    } else {
        Check::new("cpu", Status::Limited, format!("{brand} is in no table and is modelled as {core}: {sizes}"))
            .fix("run `jitscope compare` to see how well the predictions hold here")
    }
}

pub(super) fn counters(readings: &Readings) -> Check {
    let fix = match &readings.unavailable {
        None => return Check::new("counters", Status::Works, "cycles, instructions and misses are measured"),
        Some(Unavailable::NoPmu | Unavailable::Silent) => {
            "none is needed, since misses are simulated from a trace; to measure them, use bare metal or a VM with a PMU"
        }
        Some(_) => "until that is changed, misses are simulated from a trace",
    };
    let reason = readings.unavailable.iter().map(Unavailable::to_string).collect::<String>();
    Check::new("counters", Status::Missing, reason).fix(fix)
}

pub(super) fn top_down(readings: &Readings) -> Check {
    let measured = readings.measured();
    if measured.is_empty() {
        return Check::new("top-down", Status::Limited, "simulated, since there are no counters to measure it");
    }
    let cores = measured.iter().map(|core| core.core.name()).collect::<Vec<_>>().join(" and ");
    let caveats: Vec<String> = measured.iter().flat_map(|core| &core.caveats).map(ToString::to_string).collect();
    let is_whole = |core: &Measured| core.top_down.frontend.is_some();
    if caveats.is_empty() && measured.iter().all(is_whole) {
        Check::new("top-down", Status::Works, format!("measured, with the events of {cores}"))
    } else {
        Check::new("top-down", Status::Limited, format!("{cores}: {}", caveats.join("; ")))
    }
}

/// What turns the frontend's simulated time into a share of the run.
pub(super) fn native_speed(readings: &Readings) -> Check {
    if readings.instructions().is_some() {
        return Check::new("native speed", Status::Works, "the instruction counter grounds the frontend-bound share");
    }
    match Probe::Breakpoint.run() {
        Ok(()) => Check::new("native speed", Status::Works, "a breakpoint counter grounds the frontend-bound share"),
        Err(_) => Check::new(
            "native speed",
            Status::Limited,
            "with no counter or breakpoint, the frontend-bound share is a range",
        )
        .fix("allow perf_event_open, on a machine that offers debug registers"),
    }
}

pub(super) fn calibration(calibration: Option<&Calibration>) -> Check {
    let Some(Calibration { error, .. }) = calibration else {
        return Check::new(
            "calibration",
            Status::Limited,
            "this CPU's costs are not measured yet; the first trace will do it",
        )
        .fix("run `jitscope doctor --calibrate`, which takes about five seconds");
    };
    Check::new("calibration", Status::Works, format!("the costs fit their timing probes to {:.0}%", error * 100.0))
}
