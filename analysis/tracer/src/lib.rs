//! Turns a running Linux x86-64 process into a stream of executed basic blocks.
//!
//! The caller supplies a process id and a [`Sink`]. The crate supplies the [`Tracer`], which follows everything that
//! the process does or only bursts of it, and the [`Guardian`] process for the tracer to live in. It knows nothing of
//! caches or symbols, and loads nothing into the target but the code that it translates.
//!
//! # How it works
//!
//! `ptrace` moves a thread into a *lane*: shared memory with a translated copy of its code, which logs the paths
//! that it takes. The thread asks for more code through that memory too, so `ptrace` is needed again only for signals
//! and for system calls that make or replace threads.
//!
//! # Why it is harmless
//!
//! - At every instruction of translated code we can rebuild the program's own state, so a thread can be let go at
//!   any moment, and its signal handlers never see an address of ours.
//! - The guardian is in a process group of its own. When its parent ends, in whatever way, it lets every thread go.
//! - Translated code contains no traps. If the guardian itself is killed, the kernel marks a robust futex in each
//!   lane, and the threads go back to the program's code by themselves.

mod futex;
mod guardian;
mod lane;
mod ptrace;
mod session;
mod stream;
mod syscalls;
mod target;
mod translate;
mod warning;

pub use guardian::{Guardian, Post, permit_tracing};
pub use session::{Scope, Target, Tracer};
pub use stream::{Block, Gap, Path, PathId, Segment, Sink, Terminator, Thread};
pub use warning::{Obstacle, Warning};
