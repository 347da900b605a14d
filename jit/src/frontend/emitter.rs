//! Emitting one frame's instructions: labels, slots, and which slots are certainly bound.
//!
//! Temporaries are allocated like a stack, above the variables. Unreachable instructions are dropped as they are
//! emitted. The set of bound slots only grows along any path (a variable that is ever deleted does not use it), so at
//! a loop head or a handler it is the set on entry, and one forward pass is enough.

use std::rc::Rc;

use ruff_text_size::{Ranged, TextSize};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::control::Block;
use super::scopes::{ScopeId, VariableId};
use super::{Mistake, Translator};
use crate::bytecode::{Instruction, Op, Operand, Pc, Slot};
use crate::name::Name;
use crate::value::Value;

const MAX_SLOTS: u16 = 30_000;
/// For a whole module. `finally` blocks are copied to each exit, so source size alone does not bound it.
const MAX_INSTRUCTIONS: usize = 8_000_000;

pub(super) const NONE: Operand = Operand::Constant(Value::NONE);
pub(super) const UNDEFINED: Operand = Operand::Constant(Value::UNDEFINED);

/// Until a frame is finished, its jumps and handlers hold labels in place of positions.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Label(pub Pc);

#[derive(Clone, Default)]
struct SlotSet(SmallVec<u64, 2>);

impl SlotSet {
    fn contains(&self, slot: Slot) -> bool {
        self.0.get(usize::from(slot.0) / 64).is_some_and(|word| word >> (slot.0 % 64) & 1 != 0)
    }

    fn set(&mut self, slot: Slot, member: bool) {
        let (index, bit) = (usize::from(slot.0) / 64, slot.0 % 64);
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] = self.0[index] & !(1 << bit) | u64::from(member) << bit;
    }

    fn intersect(&mut self, other: &Self) {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(word, other)| *word &= other);
    }
}

#[derive(Default)]
struct Target {
    position: Pc,
    /// The slots that are bound on every way here so far.
    bound: Option<SlotSet>,
    is_reached: bool,
}

pub(super) struct Frame<'a> {
    /// The innermost scope, which may be a comprehension.
    pub scope: ScopeId,
    pub qualified_name: Rc<str>,
    pub slots: FxHashMap<VariableId, Slot>,
    /// The slot of a generator's own object.
    pub generator: Slot,
    /// Whether there is a first positional parameter, for `super()`.
    pub has_receiver: bool,
    /// Inside an inlined generator expression, the slots below this one are its free variables.
    pub first_own_slot: u16,
    pub blocks: Vec<Block<'a>>,
    pub handler: Option<Label>,
    /// The first free slot. Setting it back frees temporaries.
    pub free: u16,
    pub slot_count: u16,
    /// The start of the construct that is being translated.
    pub position: TextSize,
    instructions: Vec<Instruction>,
    targets: Vec<Target>,
    /// `None` in unreachable code.
    bound: Option<SlotSet>,
}

impl Frame<'_> {
    /// A frame whose first `given` slots are bound on entry.
    pub fn new(scope: ScopeId, qualified_name: Rc<str>, given: u16) -> Self {
        let mut bound = SlotSet::default();
        (0..given).for_each(|slot| bound.set(Slot(slot), true));
        Self {
            scope,
            qualified_name,
            slots: FxHashMap::default(),
            generator: Slot(given - 1),
            has_receiver: false,
            first_own_slot: 0,
            blocks: Vec::new(),
            handler: None,
            free: given,
            slot_count: given,
            position: TextSize::default(),
            instructions: Vec::new(),
            targets: Vec::new(),
            bound: Some(bound),
        }
    }

    pub fn is_bound(&self, slot: Slot) -> bool {
        self.bound.as_ref().is_none_or(|bound| bound.contains(slot))
    }

    pub fn set_bound(&mut self, slot: Slot, is_bound: bool) {
        self.bound.iter_mut().for_each(|bound| bound.set(slot, is_bound));
    }

    /// Records that control may go from here to a label.
    fn flow_to(&mut self, label: Pc) {
        let (Some(bound), target) = (&self.bound, &mut self.targets[label as usize]) else { return };
        target.bound.get_or_insert_with(|| bound.clone()).intersect(bound);
        target.is_reached = true;
    }

    /// The instructions, with positions in place of labels.
    pub fn take_instructions(&mut self) -> Box<[Instruction]> {
        for instruction in &mut self.instructions {
            let target = match &mut instruction.op {
                Op::Jump(target) | Op::Branch { target, .. } | Op::ForNext { exhausted: target } => Some(target),
                _ => None,
            };
            for label in target.into_iter().chain(&mut instruction.handler) {
                *label = self.targets[*label as usize].position;
            }
        }
        std::mem::take(&mut self.instructions).into()
    }
}

impl Translator<'_> {
    pub(super) fn complain(&mut self, message: impl Into<String>) {
        self.mistake.get_or_insert(Mistake { at: self.frame.position, message: message.into() });
    }

    /// Translates a construct: its instructions get its line.
    pub(super) fn at<T>(&mut self, node: &impl Ranged, translate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame.position, node.start());
        let result = translate(self);
        self.frame.position = outer;
        result
    }

    /// Frees the temporaries that `translate` allocates.
    pub(super) fn scoped(&mut self, translate: impl FnOnce(&mut Self)) {
        let free = self.frame.free;
        translate(self);
        self.frame.free = free;
    }

    pub(super) fn temporary(&mut self) -> Slot {
        if self.frame.free >= MAX_SLOTS {
            self.complain(format!("more than {MAX_SLOTS} variables and arguments in one function; split it"));
            return Slot(0);
        }
        self.frame.free += 1;
        self.frame.slot_count = self.frame.slot_count.max(self.frame.free);
        Slot(self.frame.free - 1)
    }

    pub(super) fn label(&mut self) -> Label {
        self.frame.targets.push(Target::default());
        Label(self.frame.targets.len() as Pc - 1)
    }

    /// The label of a handler for the code that starts here.
    pub(super) fn handler_label(&mut self) -> Label {
        self.frame.targets.push(Target { bound: self.frame.bound.clone(), ..Target::default() });
        Label(self.frame.targets.len() as Pc - 1)
    }

    pub(super) fn place(&mut self, label: Label) {
        self.frame.flow_to(label.0);
        let target = &mut self.frame.targets[label.0 as usize];
        target.position = self.frame.instructions.len() as Pc;
        self.frame.bound = target.bound.take().filter(|_| target.is_reached);
    }

    pub(super) fn loop_head(&mut self) -> Label {
        let head = self.label();
        self.place(head);
        head
    }

    pub(super) fn emit(&mut self, op: Op, output: Option<Slot>, inputs: &[Operand]) {
        self.instruction_count += 1;
        if self.instruction_count == MAX_INSTRUCTIONS {
            self.complain(format!("the module needs more than {MAX_INSTRUCTIONS} instructions; split it"));
        }
        if self.frame.bound.is_none() || self.mistake.is_some() {
            return;
        }
        let handler = self.frame.handler.filter(|_| may_raise(&op)).map(|handler| handler.0);
        handler.into_iter().for_each(|handler| self.frame.targets[handler as usize].is_reached = true);
        op.target().into_iter().for_each(|target| self.frame.flow_to(target));
        output.into_iter().for_each(|output| self.frame.set_bound(output, true));
        if !op.falls_through() {
            self.frame.bound = None;
        }
        let line = self.lines.at(self.frame.position);
        self.frame.instructions.push(Instruction { op, output, inputs: inputs.into(), handler, line });
    }

    /// Emits an operation for its effect.
    pub(super) fn effect(&mut self, op: Op, inputs: &[Operand]) {
        self.emit(op, None, inputs);
    }

    /// Emits an operation into a new temporary.
    pub(super) fn compute(&mut self, op: Op, inputs: &[Operand]) -> Operand {
        let output = self.temporary();
        self.emit(op, Some(output), inputs);
        Operand::Slot(output)
    }

    pub(super) fn copy(&mut self, target: Slot, value: Operand) {
        if value != Operand::Slot(target) {
            self.emit(Op::Move, Some(target), &[value]);
        }
    }

    pub(super) fn jump(&mut self, label: Label) {
        self.effect(Op::Jump(label.0), &[]);
    }

    pub(super) fn jump_if(&mut self, value: Operand, when: bool, label: Label) {
        match value {
            Operand::Constant(constant) if constant.is_object() => {
                self.effect(Op::Branch { when, target: label.0 }, &[value])
            }
            Operand::Constant(constant) if crate::builtins::truth(constant) == when => self.jump(label),
            Operand::Constant(_) => {}
            Operand::Slot(_) => self.effect(Op::Branch { when, target: label.0 }, &[value]),
        }
    }

    /// Jumps if an operation's result is true, or if it is false.
    pub(super) fn jump_on(&mut self, op: Op, inputs: &[Operand], when: bool, label: Label) {
        self.scoped(|this| {
            let result = this.compute(op, inputs);
            this.jump_if(result, when, label);
        });
    }

    pub(super) fn refuse(&mut self, feature: &str) -> Operand {
        let feature = self.string(feature);
        self.effect(Op::Unsupported, &[feature]);
        NONE
    }

    pub(super) fn constant(&mut self, value: impl Into<Value>) -> Operand {
        let value = value.into();
        if value.is_object() {
            self.vm.heap.pin(value);
        }
        Operand::Constant(value)
    }

    pub(super) fn string(&mut self, text: &str) -> Operand {
        let name = self.vm.names.intern(text);
        self.key(name)
    }

    pub(super) fn key(&mut self, name: Name) -> Operand {
        Operand::Constant(self.vm.name_string(name))
    }

    /// The name of a variable or an attribute in the current scope.
    pub(super) fn name(&mut self, identifier: &str) -> Name {
        self.scopes.mangle(self.frame.scope, &mut self.vm.names, identifier)
    }
}

fn may_raise(op: &Op) -> bool {
    !matches!(
        op,
        Op::Jump(_)
            | Op::Return
            | Op::Move
            | Op::StoreGlobal(_)
            | Op::MakeCell
            | Op::LoadCell
            | Op::StoreCell
            | Op::Closure(_)
            | Op::Is { .. }
            | Op::MakeFunction(_)
            | Op::BuildTuple
            | Op::BuildList
            | Op::BuildSlice
            | Op::ListAppend
            | Op::Item(_)
            | Op::Catch
            | Op::LeaveHandler
    )
}
