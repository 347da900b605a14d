//! From a thread stopped anywhere in a lane, back to the program's own state.
//!
//! Whoever emits code leaves a [`Mark`] wherever the answer changes, so recovery is a search and never needs the
//! thread to run on. That is what makes signals and faults exact.

use libc::user_regs_struct;

use super::asm::{FLAGS, R10, R11, RAX, RCX, RDI, RDX, RSI, Reg};
use super::routines::routines;
use super::{Cache, decode};
use crate::lane::layout::{FRAGMENTS, Offset, ROUTINES, STUB, STUBS, TARGET};

/// The registers whose program values are in their slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spilled(u16);

impl Spilled {
    pub const NONE: Self = Self(0);
    pub const RCX: Self = Self::NONE.and(RCX);
    pub const RAX_RCX: Self = Self::RCX.and(RAX);
    const ALL: Self = Self::RAX_RCX.and(RDX).and(RSI).and(RDI).and(R10).and(R11).and(FLAGS);

    pub const fn and(self, reg: Reg) -> Self {
        Self(self.0 | 1 << reg.0)
    }

    fn has(self, reg: Reg) -> bool {
        self.and(reg) == self
    }
}

/// Where the program is about to execute.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pc {
    /// Just after what is done of the fragment.
    Next,
    /// The same, in a run of unchanged instructions: what is done grows with the distance from the mark.
    Copied,
    /// The same as `Next`, while we read the program's code: a fault here is ours.
    Checking,
    /// At the target of the direct branch that was done last.
    BranchTarget,
    /// At the address in the `TARGET` slot.
    Slot,
    /// After the system call whose address is in that slot.
    AfterCall,
}

/// The program's state at some point of translated code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct State {
    pub fragment: u32,
    /// How many bytes of the fragment have run.
    pub done: u16,
    pub pc: Pc,
    /// Whether the log already has those bytes.
    pub logged: bool,
    pub spilled: Spilled,
}

impl State {
    /// Between fragments, on the way to the address in the `TARGET` slot.
    pub const fn in_transit(spilled: Spilled) -> Self {
        Self { fragment: 0, done: 0, pc: Pc::Slot, logged: true, spilled }
    }
}

/// The state that holds from `at` to the next mark.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub at: Offset,
    pub state: State,
}

/// What else recovery finds.
pub struct Recovered<'a> {
    /// The address and bytes of code that ran but is not in the log.
    pub unlogged: Option<(u64, &'a [u8])>,
    /// Whether the thread was reading the program's code for us.
    pub was_checking: bool,
}

impl Cache {
    /// Turns the registers of a thread in this lane into the program's. Returns `None` if it is elsewhere.
    pub fn recover(&self, registers: &mut user_regs_struct) -> Option<Recovered<'_>> {
        let at = self.memory.offset_of(registers.rip)?;
        let state = self.state_at(at)?;
        if (routines().paused..routines().check_call).contains(&at) {
            // An interrupted system call here is our futex, and must not be restarted.
            registers.orig_rax = u64::MAX;
        }

        let r = &mut *registers;
        let values = [&mut r.rax, &mut r.rcx, &mut r.rdx, &mut r.rbx, &mut r.rsi, &mut r.rdi, &mut r.r10, &mut r.r11];
        for (reg, value) in [0, 1, 2, 3, 6, 7, 10, 11].map(Reg).into_iter().zip(values) {
            if state.spilled.has(reg) {
                *value = self.memory.load(reg.slot());
            }
        }
        if state.spilled.has(FLAGS) {
            // The slot has what `lahf` and `seto al` left in `ax`.
            const LAHF: u64 = 0xd5;
            const OVERFLOW: u64 = 1 << 11;
            let saved = self.memory.load(FLAGS.slot());
            r.eflags = r.eflags & !(LAHF | OVERFLOW) | (saved >> 8) & LAHF | ((saved & 1) * OVERFLOW);
        }

        let done = || {
            let (address, code) = self.fragment(state.fragment);
            (address, &code[..state.done.into()])
        };
        r.rip = match state.pc {
            Pc::Next | Pc::Copied | Pc::Checking => done().0 + u64::from(state.done),
            Pc::BranchTarget => decode::instructions(done().0, done().1).last()?.near_branch64(),
            Pc::Slot => self.memory.load(TARGET),
            Pc::AfterCall => {
                r.rcx = self.memory.load(TARGET).wrapping_add(2);
                r.rcx
            }
        };
        let unlogged = (!state.logged && state.done > 0).then(done);
        Some(Recovered { unlogged, was_checking: state.pc == Pc::Checking })
    }

    fn state_at(&self, at: Offset) -> Option<State> {
        if at >= FRAGMENTS {
            let Mark { at: start, mut state } =
                *self.marks[..self.marks.partition_point(|mark| mark.at <= at)].last()?;
            if state.pc == Pc::Copied {
                state.done += (at - start) as u16;
            }
            return Some(state);
        }
        if at < ROUTINES {
            return self.stub(at).filter(|_| at >= STUBS).map(|stub| stub.state);
        }
        let labels = routines();
        let paused = |spilled| {
            let stub = self.stub(self.memory.load(STUB) as Offset)?;
            Some(State { spilled, ..stub.state })
        };
        match at {
            _ if at < labels.pause_without_rcx => paused(Spilled::NONE),
            _ if at < labels.pause_without_rax_rcx => paused(Spilled::RCX),
            _ if at < labels.paused => paused(Spilled::RAX_RCX),
            _ if at < labels.check_call => paused(Spilled::ALL),
            _ if at < labels.after_call => Some(State::in_transit(Spilled::NONE)),
            _ if at < labels.dispatch => Some(State { pc: Pc::AfterCall, ..State::in_transit(Spilled::NONE) }),
            _ if at < labels.dispatch_without_rax_rcx => Some(State::in_transit(Spilled::NONE)),
            _ => (at < labels.end).then_some(State::in_transit(Spilled::RAX_RCX)),
        }
    }
}
