//! Records and imports profiles of JITs, models the CPU frontend and predicts what a layout would buy.
//!
//! Data flows one way. A process ([`record`]) or a file ([`import`]) becomes a [`Recording`], and everything else
//! reads recordings. This crate knows no particular JIT: ours is profiled through the same files as anyone's.

pub mod annotate;
pub mod calibration;
pub mod counters;
pub mod diff;
pub mod doctor;
mod error;
pub mod experiment;
pub mod findings;
pub mod import;
mod memory;
pub mod model;
pub mod output_file;
pub mod record;
pub mod recording;
mod symbols;
pub mod trace;
pub mod what_if;

pub use error::{Error, Result};
pub use recording::Recording;
