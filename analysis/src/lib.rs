//! Records and imports profiles of JITs, models the CPU frontend and predicts what a layout would buy.
//!
//! Data flows one way. A process ([`record`]) or a file ([`import`]) becomes a [`Recording`], and everything else
//! reads recordings. This crate knows no particular JIT: ours is profiled through the same files as anyone's.

pub mod annotate;
mod error;
pub mod import;
pub mod record;
pub mod recording;

pub use error::{Error, Result};
pub use recording::Recording;
