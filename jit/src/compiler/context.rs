//! Contexts: everything that is known at one point of compiled code.
//!
//! A context names the position in the bytecode, the frames inlined there, and for each live slot a *datum*: its type,
//! and whether it is a constant, a tagged value or unboxed float in a register or the native frame, or an object that
//! has not been allocated. Slots that hold the same value share a datum, so what a test learns holds for all of them.
//!
//! A context and the machine state together are the whole state of the Python frames. Compilation can therefore start
//! from any context, which is how a stub, an exception and a broken assumption are all handled.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use smallvec::SmallVec;

use super::lir::Reg;
use crate::bytecode::{Code, Instruction, Pc};
use crate::heap::{Gc, Trace, Tracer};
use crate::lattice::Type;
use crate::value::Value;

/// A datum's index in its context. It is valid until the end of the bytecode instruction, or as long as a slot holds it.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Id(NonZeroU32);

impl Id {
    pub fn new(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(index as u32))
    }

    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

pub type Ids = SmallVec<Id, 8>;
pub type Slots = SmallVec<Option<Id>, 16>;

/// A word of the native frame: the `n`th below the saved frame pointer.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Home(pub u32);

impl Home {
    pub const fn offset(self) -> i32 {
        -8 * (self.0 as i32 + 1)
    }
}

#[derive(Clone, PartialEq, Debug)]
pub enum Form {
    Constant(Value),
    Tagged,
    /// A raw double. Its type is `FLOAT`, though it may turn out to need the heap.
    Unboxed,
    /// An object that nothing outside the context can reach: the words after its header, and the header's `slots`.
    /// An instance lists only the fields that it has. Virtual objects form no cycles.
    Virtual {
        words: SmallVec<Id, 4>,
        slots: u16,
    },
}

#[derive(Clone, Debug)]
pub struct Datum {
    pub form: Form,
    pub ty: Type,
    /// A tagged or unboxed datum is in a register, a home, or both.
    pub register: Option<Reg>,
    pub home: Option<Home>,
    /// The object is young or remembered, so writes to it need no barrier.
    pub unwatched: bool,
    /// The value that it has in the run that is waiting for this code. It guides speculation and is never trusted.
    pub sample: Option<Value>,
    /// When it was last used, for choosing what to spill.
    pub used_at: u32,
}

impl Datum {
    pub fn new(form: Form, ty: Type) -> Self {
        let sample = if let Form::Constant(value) = form { Some(value) } else { None };
        Self { form, ty, register: None, home: None, unwatched: false, sample, used_at: 0 }
    }

    pub fn constant(&self) -> Option<Value> {
        if let Form::Constant(value) = self.form { Some(value) } else { None }
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self.form, Form::Virtual { .. })
    }

    /// The words of a virtual object; none for any other datum.
    pub fn words(&self) -> &[Id] {
        if let Form::Virtual { words, .. } = &self.form { words } else { &[] }
    }
}

/// What an instruction does with the result of the call that it makes.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Hash)]
pub enum Then {
    /// It is the instruction's result.
    Store,
    /// It is the result of `__init__`, and the frame's `kept` instance is the instruction's.
    Construct,
    /// It is the result of an operator method, which may be `NotImplemented`.
    Operator,
    /// It is the bool on which to branch.
    Branch,
    /// It is an iterator's item, or undefined at the end.
    Next,
}

impl Then {
    pub const ALL: [Self; 5] = [Self::Store, Self::Construct, Self::Operator, Self::Branch, Self::Next];
}

#[derive(Clone, Debug)]
pub struct Frame {
    pub code: Gc<Code>,
    pub pc: Pc,
    /// `None` for a dead slot.
    pub slots: Slots,
    pub then: Then,
    /// The instance that the call is initialising, or else the code of a callee whose return type is yet to be used.
    pub kept: Option<Id>,
    /// The code has forked on types since the last merge, and should try to join again soon.
    pub diverged: bool,
    /// The code has branched in this frame, so several paths may return from it.
    pub forked: bool,
}

impl Frame {
    pub fn new(code: Gc<Code>, pc: Pc, slots: Slots) -> Self {
        Self { code, pc, slots, then: Then::Store, kept: None, diverged: false, forked: false }
    }

    pub fn instruction(&self) -> &'static Instruction {
        &self.code.get::<'static>().instructions[self.pc as usize]
    }
}

/// How far the innermost frame is with its instruction.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Phase {
    /// About to look for an existing version of the block.
    Arriving,
    Executing,
    /// Its call has returned `Context::result`.
    Returned,
    /// It has raised.
    Raising,
    /// It has raised, and the frame has joined the traceback.
    Unwinding,
}

impl Phase {
    pub const ALL: [Self; 5] = [Self::Arriving, Self::Executing, Self::Returned, Self::Raising, Self::Unwinding];
}

/// The `attempt` at which an instruction speculates no more.
pub const GENERIC: u8 = 15;

#[derive(Clone, Debug)]
pub struct Context {
    /// The function that owns the native frame, then those inlined into it.
    pub frames: Vec<Frame>,
    pub data: Vec<Datum>,
    pub phase: Phase,
    /// The number of speculations on this instruction that have failed on the way here.
    pub attempt: u8,
    pub result: Option<Id>,
    /// The distance from the frame pointer to the stack pointer. It is even.
    pub stack_words: u32,
    /// The stack has been tested against the recursion limit.
    pub stack_checked: bool,
}

/// Somewhere that a context holds a datum.
#[derive(Clone, Copy)]
pub enum Holder {
    Slot { frame: usize, slot: usize },
    Kept { frame: usize },
}

impl Context {
    pub fn new(code: Gc<Code>, pc: Pc) -> Self {
        let frames = vec![Frame::new(code, pc, smallvec::from_elem(None, code.slot_count.into()))];
        Self {
            frames,
            data: Vec::new(),
            phase: Phase::Arriving,
            attempt: 0,
            result: None,
            stack_words: 0,
            stack_checked: false,
        }
    }

    pub fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn top_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    pub fn push(&mut self, datum: Datum) -> Id {
        self.data.push(datum);
        Id::new(self.data.len() - 1)
    }

    pub fn ids(&self) -> impl Iterator<Item = Id> + use<> {
        (0..self.data.len()).map(Id::new)
    }

    /// Every datum that a frame holds directly, with its holder.
    pub fn held(&self) -> impl Iterator<Item = (Holder, Id)> {
        self.frames.iter().enumerate().flat_map(|(index, frame)| {
            let slots = frame
                .slots
                .iter()
                .enumerate()
                .filter_map(move |(slot, id)| Some((Holder::Slot { frame: index, slot }, (*id)?)));
            slots.chain(frame.kept.map(|id| (Holder::Kept { frame: index }, id)))
        })
    }

    pub fn holder(&self, holder: Holder) -> Option<Id> {
        match holder {
            Holder::Slot { frame, slot } => self.frames[frame].slots[slot],
            Holder::Kept { frame } => self.frames[frame].kept,
        }
    }

    pub fn set_holder(&mut self, holder: Holder, id: Id) {
        match holder {
            Holder::Slot { frame, slot } => self.frames[frame].slots[slot] = Some(id),
            Holder::Kept { frame } => self.frames[frame].kept = Some(id),
        }
    }

    /// For each datum, whether the frames or the result lead to it.
    pub fn reachable(&self) -> SmallVec<bool, 128> {
        let mut reached = smallvec::from_elem(false, self.data.len());
        for frame in &self.frames {
            for &id in frame.slots.iter().flatten() {
                self.mark(id, &mut reached);
            }
            frame.kept.into_iter().for_each(|id| self.mark(id, &mut reached));
        }
        self.result.into_iter().for_each(|id| self.mark(id, &mut reached));
        reached
    }

    #[inline]
    fn mark(&self, id: Id, reached: &mut [bool]) {
        if !std::mem::replace(&mut reached[id.index()], true) && self[id].is_virtual() {
            self[id].words().iter().for_each(|&word| self.mark(word, reached));
        }
    }

    /// Whether `to` is `from` or inside it.
    pub fn reaches(&self, from: Id, to: Id) -> bool {
        from == to || self[from].words().iter().any(|&word| self.reaches(word, to))
    }

    /// How many virtual objects lie inside one another here.
    pub fn nesting(&self, id: Id) -> usize {
        self[id].words().iter().map(|&word| 1 + self.nesting(word)).max().unwrap_or(0)
    }
}

impl Index<Id> for Context {
    type Output = Datum;

    fn index(&self, id: Id) -> &Datum {
        &self.data[id.index()]
    }
}

impl IndexMut<Id> for Context {
    fn index_mut(&mut self, id: Id) -> &mut Datum {
        &mut self.data[id.index()]
    }
}

impl Trace for Context {
    fn trace(&self, tracer: &mut Tracer) {
        self.data.iter().for_each(|datum| datum.constant().trace(tracer));
    }
}
