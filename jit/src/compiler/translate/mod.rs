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
mod intrinsics;
mod ints;
mod iteration;
mod linkage;
mod matching;
mod objects;
mod operators;
mod prologue;
mod registers;
mod sequences;
mod strings;
mod variables;
mod versions;

use std::time::Instant;

use super::blocks::{BlockId, Role};
use super::chunk::{Chunk, Label};
use super::context::{Context, Datum, Form, GENERIC, Id, Ids, Phase, Then};
use super::entry::EntryId;
use super::helpers::Helper;
use super::invalidate::Assumption;
use super::shims::Shim;
use super::store::Recent;
use super::unit::UnitId;
use crate::bytecode::{Instruction, Op, Operand};
use crate::lattice::Type;
use crate::object::{Kind, ShapeId};
use crate::value::Value;
use crate::vm::Vm;
use linkage::Argument;

/// After this many failed speculations an instruction is left to the runtime.
const MOST_ATTEMPTS: u8 = 8;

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

    fn is_generic(&self) -> bool {
        self.cx.attempt >= MOST_ATTEMPTS
    }

    fn execute(&mut self) -> Step {
        self.tidy();
        self.instructions_left = self.instructions_left.checked_sub(1).ok_or(Stop::Defer)?;
        let instruction = self.instruction();
        if self.cx.attempt > 0 {
            self.cx.top_mut().diverged = true;
        }
        let inputs = self.inputs(instruction);
        let result = match self.specialise(&instruction.op, &inputs) {
            Err(Stop::Generic) => {
                self.locked = 0;
                self.leave_to_runtime(instruction, &inputs)
            }
            other => other,
        }?;
        self.advance(result);
        Ok(())
    }

    fn inputs(&mut self, instruction: &Instruction) -> Ids {
        let defined = !matches!(instruction.op, Op::Move | Op::CheckBound(_) | Op::MakeCell | Op::StoreCell);
        let input = |input: &Operand| match *input {
            Operand::Constant(value) => self.constant(value),
            Operand::Slot(slot) => {
                let id = self.cx.top().slots[usize::from(slot.0)].expect("a slot that is read is live");
                if defined {
                    self.refine(id, Type::DEFINED);
                }
                id
            }
        };
        instruction.inputs.iter().map(input).collect()
    }

    fn specialise(&mut self, op: &'static Op, inputs: &[Id]) -> Step<Id> {
        // These never speculate, or cannot be left to the runtime.
        match (op, inputs) {
            (Op::Move, &[value]) => return Ok(value),
            (&Op::Jump(target), _) => return Err(self.go_to(target)),
            (Op::Return, &[value]) => return self.return_value(value),
            (Op::Yield | Op::YieldFrom, &[generator, value]) => return self.suspend(op, generator, value),
            _ if self.is_generic() => return Err(Stop::Generic),
            _ => {}
        }
        match (op, inputs) {
            (Op::Branch { .. }, &[value]) => {
                let test = self.truth(value)?;
                Err(self.branch(test))
            }
            (&Op::ForNext { exhausted }, &[iterator]) => self.next_item(iterator, exhausted),
            (Op::CheckBound(_), &[value]) => self.check_bound(value),
            (&Op::LoadGlobal { global, builtin, .. }, _) => self.load_global(global, builtin),
            (&Op::StoreGlobal(global), &[value]) => self.store_variable(global, value),
            (Op::MakeCell, &[value]) => self.record(Kind::Cell, &[value]),
            (Op::LoadCell, &[cell]) => Ok(self.load_cell(cell)),
            (Op::StoreCell, &[cell, value]) => self.store_cell(cell, value),
            (&Op::Closure(index), &[function]) => Ok(self.function_item(function, index)),
            (&(Op::Binary(operator) | Op::InPlace(operator)), &[left, right]) => self.binary(op, operator, left, right),
            (&Op::Compare(operator), &[left, right]) => self.compare(op, operator, left, right),
            (&Op::Unary(operator), &[value]) => self.unary(operator, value),
            (Op::Not, &[value]) => {
                let test = self.truth(value)?;
                self.deliver(test.negated())
            }
            (&Op::Is { negated }, &[left, right]) => {
                let test = self.identical(left, right)?;
                self.deliver(test.negated_if(negated))
            }
            (&Op::In { negated }, &[item, container]) => self.contains(item, container, negated),
            (&Op::GetAttribute(name), &[object]) => self.get_attribute(object, name),
            (&Op::SetAttribute(name), &[object, value]) => self.set_attribute(object, name, value),
            (Op::GetItem, &[container, key]) => self.get_item(container, key),
            (Op::SetItem, &[container, key, value]) => self.set_item(container, key, value),
            (Op::GetIterator, &[iterable]) => self.iterate(iterable),
            (Op::Call { keywords }, [callee, arguments @ ..]) => self.call(*callee, arguments, keywords),
            (Op::CallSpread, &[callee, arguments, ref keywords @ ..])
                if keywords.iter().all(|&dict| self.is_empty_dict(dict)) =>
            {
                let arguments = self.known_items(arguments).ok_or(Stop::Generic)?;
                self.call(callee, &arguments, &[])
            }
            (Op::BuildDict, []) => self.empty_dict(),
            (Op::DictMerge { .. }, &[_, other]) if self.is_empty_dict(other) => Ok(self.none()),
            (&Op::MakeFunction(code), _) => self.make_function(code, inputs),
            (Op::BuildTuple, _) => self.tuple(inputs),
            (Op::BuildList, _) => self.build_list(inputs),
            (Op::BuildSlice, _) => self.record(Kind::Slice, inputs),
            (Op::ListAppend, &[list, item]) => {
                self.refine(list, Type::object(ShapeId::LIST));
                self.append(list, item)
            }
            (&Op::Unpack(count), &[iterable]) => self.unpack(iterable, count.into()),
            (&Op::Item(index), &[tuple]) => Ok(self.tuple_item(tuple, index.into())),
            (Op::Import { level: 0 }, &[_, name]) => self.private_module(name),
            (Op::Catch, _) => self.catch(),
            (Op::EnterHandler, &[exception]) => self.enter_handler(exception),
            (Op::LeaveHandler, &[previous]) => self.leave_handler(previous),
            (Op::Matches, &[exception, classes]) => self.matches(exception, classes),
            (&Op::ContextMethod(name), &[manager]) => self.context_method(manager, name),
            _ => Err(Stop::Generic),
        }
    }

    fn leave_to_runtime(&mut self, instruction: &'static Instruction, inputs: &[Id]) -> Step<Id> {
        let values = |extra: Option<u64>| -> smallvec::SmallVec<[_; 3]> {
            inputs.iter().map(|&id| Argument::Value(id)).chain(extra.map(Argument::Word)).collect()
        };
        let mut store = |helper, extra, result| self.call_helper(helper, &values(extra), &[], Then::Store, result);
        match instruction.op {
            Op::GetItem => store(Helper::GetItem, None, Type::DEFINED),
            Op::SetItem => store(Helper::SetItem, None, Type::NONE),
            Op::SetAdd => store(Helper::SetAdd, None, Type::NONE),
            Op::In { negated } => store(Helper::Contains, Some(negated.into()), Type::BOOL),
            Op::Binary(op) => store(Helper::Binary, Some(op as u64), Type::DEFINED),
            Op::InPlace(op) => store(Helper::InPlace, Some(op as u64), Type::DEFINED),
            Op::Compare(op) => store(Helper::Compare, Some(op as u64), Type::DEFINED),
            Op::GetAttribute(name) => store(Helper::GetAttribute, Some(name.0.into()), Type::DEFINED),
            Op::Branch { .. } => self.call_helper(Helper::Truth, &values(None), &[], Then::Branch, Type::BOOL),
            Op::ForNext { .. } => self.call_helper(Helper::Next, &values(None), &[], Then::Next, Type::ANY),
            ref op => {
                let result = match op {
                    Op::Is { .. } | Op::Not | Op::Matches => Type::BOOL,
                    Op::Unpack(_) | Op::UnpackStarred { .. } | Op::BuildTuple => of_kind(Kind::Tuple),
                    Op::BuildList => of_kind(Kind::List),
                    Op::BuildDict => of_kind(Kind::Dict),
                    Op::BuildSet => of_kind(Kind::Set),
                    Op::BuildString => strings::STR,
                    Op::LoadCell => Type::ANY,
                    _ => Type::DEFINED,
                };
                let address = Argument::Word(std::ptr::from_ref(instruction) as u64);
                self.call_helper(Helper::Execute, &[address], inputs, Then::Store, result)
            }
        }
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

const _: () = assert!(MOST_ATTEMPTS < GENERIC);
