//! Binary translation: copies of the program's code that also log where they have been.
//!
//! The program must not be able to tell. Its stack holds its own return addresses, nothing is written below its stack
//! pointer, its flags survive, and at any instruction of ours [`recover`] can give back its exact state.

pub mod asm;
mod cache;
pub mod decode;
mod emit;
pub mod recover;
mod relocate;
pub mod routines;

pub use cache::{Cache, Request};

use crate::{Path, PathId};

/// What translation needs to know about the target, and whom it tells about paths.
pub trait Program {
    /// Fills the start of `buffer` with the executable bytes at `address`.
    fn fetch(&mut self, address: u64, buffer: &mut [u8]) -> Result<Fetched, Untranslatable>;

    /// Whether `pointer` is to a `struct rseq_cs` for code just after `address`.
    fn describes_restartable_sequence(&mut self, pointer: u64, address: u64) -> bool;

    /// Names the [`Path`] with this code.
    fn define(&mut self, address: u64, code: &[u8]) -> PathId;
}

/// The result of [`Program::fetch`].
#[derive(Clone, Copy, Debug)]
pub struct Fetched {
    pub bytes: usize,
    /// Whether the code can change without our hearing of it, so that it must be checked each time it runs.
    pub mutable: bool,
}

/// Why a thread cannot go on in its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untranslatable {
    /// The next instruction is unknown to us, depends on its address in an unusual way, or will fault when fetched.
    Instruction,
    /// A 32-bit system call.
    LegacyCall,
    /// The kernel restarts such a sequence by its addresses, so a copy would lose its atomicity.
    RestartableSequence,
    /// The code can be executed but not read.
    Unreadable,
    /// The lane has no room.
    Full,
}

const _: () = assert!(Path::MAX_BYTES <= u16::MAX as usize);
