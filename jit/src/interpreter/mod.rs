//! The bytecode interpreter: control flow and the frame. Every other operation is `Vm::execute`.
//!
//! A frame's slots are on the native stack, or in a generator or tuple that the stack refers to, so the collector
//! needs no list of frames.

use smallvec::SmallVec;

use crate::bytecode::{Code, Instruction, Op, Operand, Pc};
use crate::heap::Gc;
use crate::object::{Generator, GeneratorState, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

#[inline(always)]
fn read(slots: &[Value], operand: Operand) -> Value {
    match operand {
        Operand::Slot(slot) => slots[usize::from(slot.0)],
        Operand::Constant(value) => value,
    }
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
        let mut slots = [Value::UNDEFINED; SLOTS];
        slots[..arguments.len()].copy_from_slice(arguments);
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
            let result = match instruction.op {
                Op::Move => Ok(read(slots, inputs[0])),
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
                Op::Branch { when, target } => match self.truth(read(slots, inputs[0])) {
                    Ok(truth) => {
                        pc = if truth == when { target } else { pc };
                        continue;
                    }
                    Err(raised) => Err(raised),
                },
                Op::ForNext { exhausted } => match self.next(read(slots, inputs[0])).transpose() {
                    Some(result) => result,
                    None => {
                        pc = exhausted;
                        continue;
                    }
                },
                Op::Return => return Ok(read(slots, inputs[0])),
                Op::Yield | Op::YieldFrom => return Ok(self.suspend(instruction, slots, pc)),
                Op::Binary(op) => self.binary(op, read(slots, inputs[0]), read(slots, inputs[1])),
                Op::InPlace(op) => self.in_place(op, read(slots, inputs[0]), read(slots, inputs[1])),
                Op::Compare(op) => self.compare(op, read(slots, inputs[0]), read(slots, inputs[1])),
                Op::GetAttribute(name) => self.get_attribute(read(slots, inputs[0]), name),
                Op::GetItem => self.get_item(read(slots, inputs[0]), read(slots, inputs[1])),
                Op::LoadGlobal { name, global, builtin } => self.load_global(name, global, builtin),
                ref op => {
                    let values: SmallVec<[Value; 8]> = inputs.iter().map(|&input| read(slots, input)).collect();
                    match op {
                        Op::Call { keywords } => self.call_values(&values, keywords),
                        _ => self.execute(op, &values),
                    }
                }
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
