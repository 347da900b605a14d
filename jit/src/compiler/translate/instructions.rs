//! One instruction: choosing its fast path, or else the call of the runtime that does it.

use super::linkage::Argument;
use super::{Step, Stop, Translator, of_kind, strings};
use crate::bytecode::{Instruction, Op, Operand};
use crate::compiler::context::{GENERIC, Id, Ids, Then};
use crate::compiler::helpers::Helper;
use crate::lattice::Type;
use crate::object::{Kind, ShapeId};

/// After this many failed speculations an instruction is left to the runtime.
const MOST_ATTEMPTS: u8 = 8;
const _: () = assert!(MOST_ATTEMPTS < GENERIC);

impl Translator<'_> {
    pub(super) fn is_generic(&self) -> bool {
        self.cx.attempt >= MOST_ATTEMPTS
    }

    pub(super) fn execute(&mut self) -> Step {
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

    pub(super) fn inputs(&mut self, instruction: &Instruction) -> Ids {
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
        let values = |extra: Option<u64>| -> smallvec::SmallVec<_, 3> {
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
}
