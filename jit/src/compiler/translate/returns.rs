//! Leaving a frame by `return` or `yield`.

use std::mem::offset_of;

use super::objects::field;
use super::registers::Location;
use super::{Step, Stop, Translator};
use crate::bytecode::Op;
use crate::compiler::context::{Form, Id, Phase};
use crate::compiler::entry::Convention;
use crate::compiler::invalidate::Assumption;
use crate::compiler::lir::{Lir, Mem, Reg, Width};
use crate::lattice::Type;
use crate::object::{Generator, GeneratorState};

impl Translator<'_> {
    pub(super) fn return_value(&mut self, value: Id) -> Step<Id> {
        let code = self.cx.top().code;
        if self.cx.frames.len() > 1 {
            let diverged = self.cx.frames.pop().is_some_and(|callee| callee.diverged || callee.forked);
            self.cx.top_mut().diverged |= diverged;
            (self.cx.phase, self.cx.attempt, self.cx.result) = (Phase::Returned, 0, Some(value));
            return Err(Stop::Moved);
        }
        let returns = code.compiled.returns.get();
        let value = self.tagged_for(value, returns)?;
        if let Some(wider) = self.vm.shapes.widened(returns, self.cx[value].ty) {
            code.compiled.returns.set(wider);
            self.vm.invalidate(Assumption::ReturnType(code));
            self.check_alive()?;
        }
        Err(self.epilogue(value))
    }

    fn epilogue(&mut self, value: Id) -> Stop {
        self.move_to(Location::Reg(Reg::RAX), self.source(value));
        self.emit(if self.cx.stack_words == 0 { Lir::Pop(Reg::RBP) } else { Lir::Leave });
        self.emit(Lir::Return);
        self.end(None, None)
    }

    /// Saves the frame in its generator, with the entry that knows the types of what was saved, and returns.
    pub(super) fn suspend(&mut self, op: &Op, generator: Id, value: Id) -> Step<Id> {
        let (code, pc, instruction) = (self.cx.top().code, self.cx.top().pc, self.instruction());
        let mut types = vec![Type::EMPTY; code.slot_count.into()];
        let mut stores = Vec::new();
        for slot in (0..types.len()).filter(|&slot| code.flow().survives(pc, instruction, slot)) {
            let Some(mut id) = self.cx.top().slots[slot] else { continue };
            // The generator was made with its arguments, and still has those that the code never assigns.
            if code.flow().assigns(slot) {
                id = self.tagged(id)?;
                stores.push((size_of::<Generator>() + slot * 8, id));
            }
            types[slot] =
                if self.cx[id].form == Form::Unboxed { Type::DEFINED } else { self.vm.shapes.trusted(self.cx[id].ty) };
        }
        if let Some(output) = instruction.output {
            types[usize::from(output.0)] = Type::DEFINED;
        }
        let mut value = self.tagged(value)?;
        let mut state = GeneratorState::Suspended;
        if matches!(op, Op::YieldFrom) {
            stores.push((offset_of!(Generator, delegate), value));
            (state, value) = (GeneratorState::Delegating, self.none());
        }
        let types = if self.vm.compiler.options.max_versions == 0 { &[][..] } else { &types };
        let entry = self.vm.compiler.entry_for(code, pc + 1, Convention::Array, types);

        let base = self.register(generator);
        for (offset, id) in stores {
            self.barrier(generator, id);
            self.store(field(base, offset), id);
        }
        let at = |offset| -> Mem { field(base, offset) };
        self.emit(Lir::StoreImm(Width::Double, at(offset_of!(Generator, pc)), pc as i32 + 1));
        self.emit(Lir::StoreImm(Width::Double, at(offset_of!(Generator, resume_hint)), entry.0 as i32 + 1));
        self.emit(Lir::StoreImm(Width::Byte, at(offset_of!(Generator, state)), state as i32));
        Err(self.epilogue(value))
    }
}
