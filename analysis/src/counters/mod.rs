//! Hardware counters, and the top-down analysis of the frontend that they allow.
//!
//! [`Pmu::discover`] says what the machine has, [`Counters`] counts a process, and [`Readings`] holds the raw counts
//! in a recording. [`Readings::measured`] turns those into shares of pipeline slots, on any machine.
//!
//! Invariants: a figure whose events were not counted is `None`, never zero; and each kind of core in a hybrid CPU is
//! counted and reported on its own. The method is Yasin's, "A Top-Down Method for Performance Analysis and Counters
//! Architecture" (ISPASS 2014).

mod cores;
mod events;
mod plan;
mod pmu;
mod readings;
mod session;
mod top_down;

pub use cores::Core;
pub use events::{Encoding, HardwareEvent, Signal};
pub use plan::{MissEvent, miss_events};
pub(crate) use pmu::HYBRID_PMUS;
pub use pmu::Pmu;
pub use readings::{CoreReadings, GroupReading, Readings, Unavailable};
pub use session::{Counters, Start};
pub(crate) use session::{Probe, paranoia};
pub use top_down::{Caveat, Counts, Measured, Stalls, TopDown};
