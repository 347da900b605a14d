//! The bytecode interpreter: control flow and the frame. Every other operation is `Vm::execute`.
//!
//! A frame's slots are on the native stack, or in a generator or tuple that the stack refers to, so the collector
//! needs no list of frames.

use crate::builtins;
use crate::bytecode::{Code, Instruction, Op, Operand, Pc};
use crate::heap::Gc;
use crate::object::{Generator, GeneratorState, List, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

#[inline(always)]
fn read(slots: &[Value], operand: Operand) -> Value {
    match operand {
        Operand::Slot(slot) => slots[usize::from(slot.0)],
        Operand::Constant(value) => value,
    }
}

#[inline(always)]
fn ints(left: Value, right: Value) -> Option<(i64, i64)> {
    left.as_small_int().zip(right.as_small_int())
}

#[inline(always)]
fn list_item(list: Value, index: Value) -> Option<Value> {
    list.cast::<List>()?.items().get(index.as_small_int()? as usize).copied()
}

impl Vm {
    /// Runs a function's body. `arguments` are its first slots.
    pub fn interpret_call(&mut self, code: Gc<Code>, arguments: &[Value]) -> PyResult {
        match code.slot_count {
            0..=12 => self.interpret_on_stack::<12>(code, arguments),
            13..=48 => self.interpret_on_stack::<48>(code, arguments),
            count => {
                let slots = Tuple::filled(&mut self.heap, count.into(), Value::UNDEFINED).edit_tail(&mut self.heap);
                slots[..arguments.len()].copy_from_slice(arguments);
                self.interpret(code, slots, 0)
            }
        }
    }

    #[inline(never)]
    fn interpret_on_stack<const SLOTS: usize>(&mut self, code: Gc<Code>, arguments: &[Value]) -> PyResult {
        let mut slots: [Value; SLOTS] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or_default());
        self.interpret(code, &mut slots[..code.slot_count.into()], 0)
    }

    /// Runs a generator's frame on from where it stopped, or raises `vm.raising` there.
    pub fn interpret_generator(&mut self, generator: Gc<Generator>, is_throwing: bool) -> PyResult {
        generator.edit_plain().resume_hint = 0;
        let (code, mut pc) = (generator.code, generator.pc);
        if is_throwing {
            let suspension = pc.checked_sub(1).map(|pc| &code.instructions[pc as usize]);
            self.add_traceback(code, suspension.map_or(code.first_line, |suspension| suspension.line));
            pc = suspension.and_then(|suspension| suspension.handler).ok_or(Raised)?;
        }
        let slots = generator.edit_tail(&mut self.heap);
        self.interpret(code, slots, pc)
    }

    fn interpret(&mut self, code: Gc<Code>, slots: &mut [Value], mut pc: Pc) -> PyResult {
        let instructions = &code.get().instructions[..];
        loop {
            let instruction = &instructions[pc as usize];
            pc += 1;
            let inputs = &instruction.inputs[..];
            // A macro, because a closure with this many calls is not inlined.
            macro_rules! input {
                ($index:expr) => {
                    read(slots, inputs[$index])
                };
            }
            let result = match instruction.op {
                Op::Move => Ok(input!(0)),
                Op::Jump(target) => {
                    if target < pc {
                        self.safepoint();
                        if let Some(result) = self.continue_compiled(code, target, slots) {
                            return result;
                        }
                    }
                    pc = target;
                    continue;
                }
                Op::Branch { when, target } => match self.truth(input!(0)) {
                    Ok(truth) => {
                        if truth == when {
                            // A conditional move here would make every later instruction wait for the test.
                            pc = std::hint::black_box(target);
                        }
                        continue;
                    }
                    Err(raised) => Err(raised),
                },
                Op::ForNext { exhausted } => match self.next(input!(0)).transpose() {
                    Some(result) => result,
                    None => {
                        pc = exhausted;
                        continue;
                    }
                },
                Op::Return => return Ok(input!(0)),
                Op::Yield | Op::YieldFrom => return Ok(self.suspend(instruction, slots, pc)),

                // The commonest operations skip `execute`, and the commonest operands skip the dispatch on types.
                Op::Binary(op) | Op::InPlace(op)
                    if let Some(result) = ints(input!(0), input!(1))
                        .and_then(|(left, right)| Value::small_int(builtins::small_binary(op, left, right)?)) =>
                {
                    Ok(result)
                }
                Op::Compare(op) if let Some((left, right)) = ints(input!(0), input!(1)) => {
                    Ok(op.accepts(Some(left.cmp(&right))).into())
                }
                Op::GetItem if let Some(item) = list_item(input!(0), input!(1)) => Ok(item),
                Op::LoadGlobal { global, .. } if let Some(value) = global.load() => Ok(value),
                Op::Item(index) if let Some(tuple) = input!(0).cast::<Tuple>() => Ok(tuple.tail()[usize::from(index)]),
                Op::GetAttribute(name) if let Some(value) = self.cached_field(input!(0), name) => Ok(value),
                Op::GetAttribute(name) => self.get_attribute(input!(0), name),
                Op::SetAttribute(name) => self.set_attribute(input!(0), name, input!(1)).map(|()| Value::NONE),
                _ => self.execute_instruction(instruction, slots),
            };
            match (result, instruction.output) {
                (Ok(value), Some(output)) => slots[usize::from(output.0)] = value,
                (Ok(_), None) => {}
                (Err(raised), _) => {
                    if !matches!(instruction.op, Op::Reraise) {
                        self.add_traceback(code, instruction.line);
                    }
                    pc = instruction.handler.ok_or(raised)?;
                }
            }
        }
    }

    /// The inputs need no protection from the collector, since the slots or the code hold them too.
    #[inline(never)]
    fn execute_instruction(&mut self, instruction: &Instruction, slots: &[Value]) -> PyResult {
        let (inputs, mut few) = (&instruction.inputs[..], [Value::UNDEFINED; 8]);
        let many: Vec<Value>;
        let values = match few.get_mut(..inputs.len()) {
            Some(values) => {
                values.iter_mut().zip(inputs).for_each(|(value, &input)| *value = read(slots, input));
                &*values
            }
            None => {
                many = inputs.iter().map(|&input| read(slots, input)).collect();
                &many
            }
        };
        match &instruction.op {
            Op::Call { keywords } => self.call_values(values, keywords),
            op => self.execute(op, values),
        }
    }

    /// A `Yield` or `YieldFrom`. The slots are the generator's own, so they need no saving.
    fn suspend(&mut self, instruction: &Instruction, slots: &[Value], next: Pc) -> Value {
        let [generator, value] = [0, 1].map(|index| read(slots, instruction.inputs[index]));
        let generator = generator.cast::<Generator>().expect("a generator's frame holds it").edit(&mut self.heap);
        generator.pc = next;
        if matches!(instruction.op, Op::Yield) {
            generator.state = GeneratorState::Suspended;
            return value;
        }
        (generator.state, generator.delegate) = (GeneratorState::Delegating, value);
        Value::NONE
    }
}
