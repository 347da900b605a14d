//! Units: all the code compiled for one function, with whatever was inlined into it. A unit is invalidated whole.

use std::cell::{Cell, OnceCell, RefCell};
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::blocks::BlockId;
use super::context::Context;
use super::entry::EntryId;
use super::flow::Flow;
use super::store::{ContextId, ContextStore, make_room};
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::lattice::Type;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct UnitId(pub u32);

/// The code of a bytecode block for one context.
#[derive(Clone, Copy)]
pub struct Version {
    pub place: Place,
    pub block: BlockId,
    pub context: ContextId,
}

/// A place in the bytecode together with the calls inlined on the way there, hashed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place(u32);

impl Place {
    pub fn of(context: &Context) -> Self {
        let mut hasher = FxHasher::default();
        for frame in &context.frames {
            (frame.code.compiled.number.get(), frame.pc).hash(&mut hasher);
        }
        Self(hasher.finish() as u32)
    }
}

pub struct Unit {
    pub code: Gc<Code>,
    pub alive: bool,
    pub contexts: ContextStore,
    /// By place, and then in the order made.
    pub versions: Vec<Version>,
    /// The number of bytecode instructions inlined so far.
    pub inlined: u32,
}

impl Unit {
    pub fn new(code: Gc<Code>) -> Self {
        let (contexts, versions) = Default::default();
        Self { code, alive: true, contexts, versions, inlined: 0 }
    }

    pub fn versions_at(&self, place: Place) -> impl Iterator<Item = &Version> {
        let first = self.versions.partition_point(|version| version.place < place);
        self.versions[first..].iter().take_while(move |version| version.place == place)
    }

    pub fn add_version(&mut self, version: Version) {
        make_room(&mut self.versions, 1);
        self.versions.insert(self.versions.partition_point(|other| other.place <= version.place), version);
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.contexts.bytes() + self.versions.capacity() * size_of::<Version>()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Admission {
    #[default]
    Undecided,
    Admitted,
    /// It stays in the interpreter.
    Refused,
}

/// What the compiler keeps in each [`Code`].
pub struct CodeState {
    /// Where a call that knows nothing of the function enters it, with its arguments in registers.
    pub entry: Cell<usize>,
    /// The number of positional arguments with which `entry` may be called; -1 if it may not.
    pub arity: Cell<i32>,
    /// Calls and loop turns so far in the interpreter.
    pub warmth: Cell<u32>,
    pub admission: Cell<Admission>,
    /// Tells it from other code in the same way in every run; zero until the compiler first looks at it.
    pub number: Cell<u32>,
    pub unit: Cell<Option<UnitId>>,
    pub entries: RefCell<Vec<EntryId>>,
    /// Where the runtime enters it to make a call.
    pub runtime_entry: Cell<Option<EntryId>>,
    /// Every value that its compiled code can return.
    pub returns: Cell<Type>,
    flow: OnceCell<Box<Flow>>,
}

impl Default for CodeState {
    fn default() -> Self {
        let (entry, warmth, admission, number, unit, entries, runtime_entry, flow) = Default::default();
        Self {
            entry,
            arity: Cell::new(-1),
            warmth,
            admission,
            number,
            unit,
            entries,
            runtime_entry,
            returns: Cell::new(Type::EMPTY),
            flow,
        }
    }
}

impl Gc<Code> {
    pub fn flow(self) -> &'static Flow {
        self.get::<'static>().compiled.flow.get_or_init(|| Box::new(Flow::of(&self)))
    }

    /// Drops the analysis, which is cheap to redo. No translation may be under way.
    pub fn forget_flow(self) {
        self.edit_plain().compiled.flow.take();
    }

    /// The memory that the compiler's analysis of this code takes.
    pub fn flow_bytes(self) -> usize {
        self.compiled.flow.get().map_or(0, |flow| flow.bytes())
    }
}
