//! The translator: runs bytecode abstractly over a context, emitting the code that does it for real.
//!
//! It goes on until the way ahead depends on a value that does not exist yet. An instruction speculates from the
//! samples of its operands and guards what it assumes. A guard's exit leads to the same instruction, to be compiled
//! again for the values that failed. So, **an instruction emits all its guards before its first visible effect.**
//! Whatever has no fast path here is left to the runtime, which the interpreter calls too.

mod attributes;
mod calls;
mod containers;
mod control;
mod emit;
mod exceptions;
mod floats;
mod guards;
mod instructions;
mod intrinsics;
mod ints;
mod invocations;
mod iteration;
mod linkage;
mod lists;
mod matching;
mod objects;
mod operators;
mod prologue;
mod registers;
mod returns;
mod sequences;
mod strings;
mod variables;
mod versions;

use std::time::Instant;

use super::blocks::{BlockId, Role};
use super::chunk::{Chunk, Label};
use super::context::{Context, Datum, Form, Id, Phase, Then};
use super::entry::EntryId;
use super::invalidate::Assumption;
use super::shims::Shim;
use super::store::Recent;
use super::unit::UnitId;
use crate::bytecode::Instruction;
use crate::lattice::Type;
use crate::object::{Kind, ShapeId};
use crate::value::Value;
use crate::vm::Vm;

/// In instructions. Code compiled ahead is wasted if an assumption breaks before it runs.
const LONGEST_CHUNK: u32 = 200;

/// How the frame came to need this code.
pub enum Origin {
    Stub(Recent),
    /// A call has raised, or has returned into a dead unit. Any object may have changed meanwhile.
    Call(Recent),
}

/// Why an instruction did not simply give a result.
enum Stop {
    /// It needs a sample that will exist only when the code so far has run.
    Defer,
    /// It has no fast path for these operands.
    Generic,
    /// The context now stands somewhere else, and translation goes on from there.
    Moved,
    /// The chunk is complete.
    Ended,
    /// Compiling it broke an assumption of this very unit.
    Restart,
}

type Step<T = ()> = Result<T, Stop>;

struct Translator<'vm> {
    vm: &'vm mut Vm,
    unit: UnitId,
    cx: Context,
    recent: Recent,

    chunk: Chunk,
    /// The block that is being emitted, and where its body starts in the assembler.
    label: Label,
    role: Role,
    body_start: usize,
    /// The slow blocks that are to hold private copies of shims.
    shim_copies: Vec<(usize, Shim)>,

    /// Registers that hold a datum, and those that the current step is using.
    owned: u32,
    locked: u32,
    homes_in_use: Vec<bool>,
    free_ids: Vec<Id>,
    /// Some datum other than a constant may have become unreachable, or the fields above are yet to be worked out.
    is_littered: bool,
    clock: u32,

    instructions_left: u32,
    /// The chunk has got past the instruction that it started at.
    progressed: bool,
    /// The chunk changes objects, so what they hold now says nothing of what they will hold.
    heap_changed: bool,
}

/// Compiles code for a context, and gives its first block.
pub fn translate(vm: &mut Vm, context: Context, origin: Origin) -> BlockId {
    let (after_call, recent) = match origin {
        Origin::Stub(recent) => (false, recent),
        Origin::Call(recent) => (true, recent),
    };
    let mut recent = Some(recent).filter(|recent| !recent.is_empty());
    attempt(vm, &context, Role::Start, |translator| {
        match recent.take() {
            Some(recent) => translator.recent = recent,
            None => translator.adopt_constants(),
        }
        if after_call {
            translator.cx.top_mut().diverged = true;
            translator.distrust_shapes();
        }
    })
}

/// Compiles an entry point. `slot` gives the values that are about to enter it.
#[cold]
pub fn translate_entry(vm: &mut Vm, id: EntryId, slot: &dyn Fn(usize) -> Value) -> BlockId {
    let entry = vm.compiler.entry(id);
    let context = Context::new(entry.code, entry.pc);
    let block = attempt(vm, &context, Role::Entry, |translator| translator.prologue(id, slot));
    vm.compiler.entries[id.0 as usize].block = Some(block);
    block
}

/// Translates until a chunk is complete with its unit still alive. Each restart follows a widening, so there are few.
fn attempt(vm: &mut Vm, context: &Context, role: Role, mut begin: impl FnMut(&mut Translator<'_>)) -> BlockId {
    let started = Instant::now();
    loop {
        let unit = vm.compiler.unit_for(context.frames[0].code);
        let mut translator = Translator::new(vm, unit, context.clone(), role);
        begin(&mut translator);
        let chunk = translator.run();
        if let Some(chunk) = chunk {
            let block = vm.compiler.commit(unit, chunk);
            vm.compiler.stats.compile_seconds += started.elapsed().as_secs_f64();
            return block;
        }
        vm.compiler.assembler.take();
    }
}

impl<'vm> Translator<'vm> {
    fn new(vm: &'vm mut Vm, unit: UnitId, cx: Context, role: Role) -> Self {
        let label = Label::Main(vm.compiler.blocks.next_id());
        let clock = cx.data.len() as u32;
        let (recent, chunk, shim_copies, homes_in_use, free_ids) = Default::default();
        Self {
            vm,
            unit,
            cx,
            recent,
            chunk,
            label,
            role,
            body_start: 0,
            shim_copies,
            owned: 0,
            locked: 0,
            homes_in_use,
            free_ids,
            is_littered: true,
            clock,
            instructions_left: LONGEST_CHUNK,
            progressed: false,
            heap_changed: false,
        }
    }

    fn run(mut self) -> Option<Chunk> {
        loop {
            self.note_line();
            let outcome = match self.cx.phase {
                Phase::Arriving => self.arrive(),
                Phase::Executing => self.execute(),
                Phase::Returned => self.finish_call(),
                Phase::Raising => self.trace_back(),
                Phase::Unwinding => self.unwind(),
            };
            match outcome {
                Ok(()) | Err(Stop::Moved) => {}
                Err(Stop::Defer) => {
                    self.defer();
                    return Some(self.into_chunk());
                }
                Err(Stop::Ended) => return Some(self.into_chunk()),
                Err(Stop::Restart) => return None,
                Err(Stop::Generic) => unreachable!("every instruction has a generic form"),
            }
        }
    }

    fn instruction(&self) -> &'static Instruction {
        self.cx.top().instruction()
    }

    /// Completes the instruction with its result.
    fn advance(&mut self, result: Id) {
        let output = self.instruction().output;
        let frame = self.cx.top_mut();
        if let Some(slot) = output {
            self.is_littered |= frame.slots[usize::from(slot.0)].replace(result).is_some();
        }
        let next = frame.pc + 1;
        self.go_to(next);
    }

    fn go_to(&mut self, pc: u32) -> Stop {
        let frame = self.cx.top_mut();
        (frame.pc, frame.kept, frame.then) = (pc, None, Then::Store);
        (self.cx.phase, self.cx.attempt, self.cx.result) = (Phase::Arriving, 0, None);
        self.progressed = true;
        Stop::Moved
    }

    fn assume(&mut self, assumption: Assumption) {
        self.vm.compiler.assume(self.unit, assumption);
    }

    /// To be called after changing the runtime's state at compile time.
    fn check_alive(&self) -> Step {
        if self.vm.compiler.unit(self.unit).alive { Ok(()) } else { Err(Stop::Restart) }
    }

    /// Keeps an object alive for as long as the code that holds its address.
    fn keep(&mut self, value: Value) {
        if value.is_object() {
            let objects = &mut self.vm.compiler.unit_mut(self.unit).contexts;
            let count = objects.objects.len();
            if objects.keep(value) as usize == count {
                self.vm.compiler.young_objects.push(value);
            }
        }
    }

    /// For a context that came from another unit.
    fn adopt_constants(&mut self) {
        for id in self.cx.ids() {
            self.cx[id].constant().into_iter().for_each(|value| self.keep(value));
        }
    }

    fn constant(&mut self, value: Value) -> Id {
        self.keep(value);
        let ty = self.trust(Type::of(value));
        self.add(Datum::new(Form::Constant(value), ty))
    }

    fn none(&mut self) -> Id {
        self.constant(Value::NONE)
    }
}

/// The type of the objects of a kind other than instances.
const fn of_kind(kind: Kind) -> Type {
    Type::object(ShapeId::of(kind))
}
