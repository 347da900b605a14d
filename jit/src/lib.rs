//! A basic-block-versioning JIT for a subset of Python, with selectable code layouts.

mod address_space;
mod builtins;
mod bytecode;
mod clock;
mod compiler;
mod frontend;
mod heap;
mod interpreter;
mod lattice;
mod name;
mod object;
mod options;
mod output;
mod run;
mod runtime;
mod stats;
mod value;
mod vm;
pub mod workloads;

pub use jitscope_layout::{Algorithm, Strategy};
pub use options::{Options, SlowPaths};
pub use run::{Outcome, RunError, run, syntax_error_in};
pub use stats::{CodeRange, Stats};
