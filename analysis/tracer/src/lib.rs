//! Turns a running Linux x86-64 process into a stream of executed basic blocks.

mod stream;

pub use stream::Terminator;
