//! Writes and reads the perf map and jitdump files through which Linux perf sees JIT code.
//!
//! | File | Holds | Write with | Read with |
//! |---|---|---|---|
//! | `/tmp/perf-<pid>.map` | names | [`PerfMapWriter`] | [`perf_map::entries`] |
//! | `jit-<pid>.dump` | names, times, code bytes, source lines, unwinding | [`JitDumpWriter`] | [`JitDump`] |
//!
//! The caller supplies code that is already in place, or the bytes of a file. The writers own the files: one of each
//! per process, private to the user, never opened through a symlink, with every entry appended whole. The readers
//! borrow from the bytes, take linear time, never panic, and say where a file is damaged. This crate allocates no
//! code memory and resolves no addresses.
//!
//! # Telling perf about a function
//!
//! ```no_run
#![doc = include_str!("../examples/announce.rs")]
//! ```
//!
//! Then run `perf record -k mono`, `perf inject --jit` and `perf report`; or just `perf record` and `perf report` for
//! the names in the map.
//!
//! # Reading a dump
//!
//! ```
//! use jitscope_dump::jitdump::{Encoder, Event};
//! use jitscope_dump::{Code, JitDump};
//!
//! let mut encoder = Encoder::new(42);
//! encoder.load(1_000, &Code::new("answer", 0x7000, &[0xc3]))?;
//!
//! for event in JitDump::parse(encoder.bytes())?.events() {
//!     match event {
//!         Ok(Event::Load(function)) => assert_eq!(function.load.name, b"answer"),
//!         Ok(Event::Move(moved)) => println!("now at {:#x}", moved.new_address),
//!         Err(damage) => eprintln!("{damage}"),
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod code;
mod error;
pub mod jitdump;
pub mod perf_map;
mod private_file;
#[allow(unsafe_code)]
mod sys;

pub use code::{Code, SourceLine, Unwind};
pub use error::WriteError;
pub use jitdump::{JitDump, JitDumpWriter};
pub use perf_map::PerfMapWriter;
