//! The parts of a `perf_event_attr` that say what an event is and how its records are laid out.
//!
//! Source: `include/uapi/linux/perf_event.h` in Linux.

use super::Fields;
use crate::counters::HYBRID_PMUS;
use crate::recording::{Event, Unit};

/// The bits of `sample_type`.
pub(crate) mod sample {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const IDENTIFIER: u64 = 1 << 16;
}

const FLAG_INHERIT: u64 = 1 << 1;
const FLAG_FREQUENCY: u64 = 1 << 10;
const FLAG_SAMPLE_ID_ALL: u64 = 1 << 18;
const FLAG_USE_CLOCK: u64 = 1 << 25;

const HARDWARE: u32 = 0;
const SOFTWARE: u32 = 1;

/// The generic events: type, config, name and unit.
const GENERIC: [(u32, u64, &str, Unit); 12] = [
    (HARDWARE, 0, "cycles", Unit::Cycles),
    (HARDWARE, 1, "instructions", Unit::Count),
    (HARDWARE, 2, "cache-references", Unit::Count),
    (HARDWARE, 3, "cache-misses", Unit::Count),
    (HARDWARE, 4, "branches", Unit::Count),
    (HARDWARE, 5, "branch-misses", Unit::Count),
    (HARDWARE, 9, "ref-cycles", Unit::Cycles),
    (SOFTWARE, 0, "cpu-clock", Unit::Nanoseconds),
    (SOFTWARE, 1, "task-clock", Unit::Nanoseconds),
    (SOFTWARE, 2, "page-faults", Unit::Count),
    (SOFTWARE, 3, "context-switches", Unit::Count),
    (SOFTWARE, 9, "dummy", Unit::Count),
];

/// How an event was opened.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attribute {
    pub kind: u32,
    pub config: u64,
    /// The period of samples that do not state their own.
    pub period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub branch_sample_type: u64,
    pub user_registers: u64,
    /// The most frames of a call chain. Zero stands for the kernel's limit.
    pub most_frames: u16,
    /// Whether new threads get counters of their own, under the same ids.
    pub inherited: bool,
    /// Whether records other than samples end with a time and an id.
    pub sample_id_all: bool,
    /// Whether times are on `CLOCK_MONOTONIC`, as those of jitdumps are.
    pub monotonic: bool,
}

impl Attribute {
    /// Takes one attribute, of whatever size it says that it has. Fields newer than that are zero.
    pub fn parse(fields: &mut Fields) -> Option<Self> {
        const FIRST_SIZE: u32 = 64;
        let size = fields.at(4)?.u32()?.max(FIRST_SIZE);
        let attribute = fields.take(size.into())?;
        let word = |offset| attribute.at(offset).and_then(|mut field| field.u64()).unwrap_or(0);
        let flags = attribute.at(40)?.bits()?;
        let clock = attribute.at(92).and_then(|mut field| field.u32());
        Some(Self {
            kind: attribute.at(0)?.u32()?,
            config: word(8),
            period: if flags & FLAG_FREQUENCY == 0 { word(16) } else { 1 },
            sample_type: word(24),
            read_format: word(32),
            branch_sample_type: word(72),
            user_registers: word(80),
            most_frames: attribute.at(108).and_then(|mut field| field.u16()).unwrap_or(0),
            inherited: flags & FLAG_INHERIT != 0,
            sample_id_all: flags & FLAG_SAMPLE_ID_ALL != 0,
            monotonic: flags & FLAG_USE_CLOCK != 0 && clock == Some(libc::CLOCK_MONOTONIC as u32),
        })
    }

    pub fn has(&self, field: u64) -> bool {
        self.sample_type & field != 0
    }

    /// How many of `fields` its records have.
    pub fn count(&self, fields: u64) -> u64 {
        (self.sample_type & fields).count_ones().into()
    }

    /// Whether it counts cycles on one kind of core of a hybrid CPU, by its encoding or by perf's `name` for it.
    pub fn is_hybrid_cycles(&self, name: &str) -> bool {
        let mut parts = name.split(['/', ':', ',']);
        let on_one_kind = parts.next().is_some_and(|pmu| HYBRID_PMUS.contains(&pmu));
        (on_one_kind && matches!(parts.next(), Some("cycles" | "cpu-cycles")))
            || (self.kind == HARDWARE && self.config != 0 && self.config as u32 == 0)
    }

    /// The event, under its generic name or its encoding.
    pub fn event(&self) -> Event {
        // On a hybrid CPU, the upper half of a generic hardware event selects the kind of core.
        let config = if self.kind == HARDWARE { self.config & u64::from(u32::MAX) } else { self.config };
        match GENERIC.iter().find(|row| (row.0, row.1) == (self.kind, config)) {
            Some(&(_, _, name, unit)) => Event { name: name.into(), unit, lost: 0 },
            None => Event { name: format!("event {}:{config:#x}", self.kind), unit: Unit::Count, lost: 0 },
        }
    }
}
