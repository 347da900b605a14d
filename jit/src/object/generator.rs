//! Suspended generator frames.

use crate::bytecode::Code;
use crate::heap::{Gc, Tailed, trace_fields};
use crate::value::Value;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[repr(u8)]
pub enum GeneratorState {
    /// Not started, or stopped at a `Yield`.
    Suspended,
    /// Stopped at a `YieldFrom`, and passing on the items of its delegate.
    Delegating,
    Running,
    Finished,
}

/// The tail holds the frame's slots. Those that are dead at `pc` may be stale, but are always valid values.
///
/// To run it: mark it `Running`, put the value sent into the slot that the instruction before `pc` writes, and run the
/// frame from `pc`. A `Yield` saves the slots, sets `pc` to the instruction after it, sets the state, and returns its
/// input. If the frame returns and the state is still `Running`, the generator has finished.
#[repr(C)]
pub struct Generator {
    pub code: Gc<Code>,
    /// The iterator of the `yield from` in progress.
    pub delegate: Value,
    /// The generators that this one was last found to delegate through, outermost first: a list, or `None`.
    pub chain: Value,
    pub pc: u32,
    /// The compiler's entry for the types that the slots now hold. Whoever else writes the slots sets it to zero;
    /// storing the value sent does not count.
    pub resume_hint: u32,
    pub slot_count: u32,
    pub state: GeneratorState,
}
trace_fields!(Generator: code, delegate, chain);

impl Tailed for Generator {
    type Item = Value;

    #[inline]
    fn tail_len(&self, _: u16) -> usize {
        self.slot_count as usize
    }
}
