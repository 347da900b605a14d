//! The start of a function's code: its frame, and the context in which its slots arrive.

use super::Translator;
use crate::compiler::blocks::Role;
use crate::compiler::entry::{Convention, EntryId, SLOTS_REGISTER};
use crate::compiler::lir::{Lir, Mem, Reg};
use crate::lattice::Type;
use crate::value::Value;

impl Translator<'_> {
    pub(super) fn prologue(&mut self, id: EntryId, sample: &dyn Fn(usize) -> Value) {
        self.note_line();
        self.emit(Lir::Push(Reg::RBP));
        self.emit(Lir::Move(Reg::RBP, Reg::RSP));
        self.split(None, Role::Head);

        let entry = self.vm.compiler.entry(id);
        let (code, live, in_registers) =
            (entry.code, entry.code.flow().live(entry.pc), entry.convention == Convention::Registers);
        let passed =
            if entry.is_call() { 1 + code.signature.slots() + usize::from(code.is_generator) } else { usize::MAX };
        for slot in (0..code.slot_count.into()).filter(|&slot| live.contains(slot)) {
            let entry = self.vm.compiler.entry(id);
            let ty = if slot < passed { entry.type_of(slot) } else { Type::UNDEFINED };
            let datum = if let Some(value) = ty.singleton() {
                self.constant(value)
            } else if in_registers {
                self.define(entry.register_of(slot), ty)
            } else {
                self.locked = SLOTS_REGISTER.bit();
                let register = self.temporary();
                self.emit(Lir::Load(register, Mem::at(SLOTS_REGISTER, slot as i32 * 8)));
                // A generator's types are those of when it was suspended.
                let ty = self.trust(ty);
                self.define(register, ty)
            };
            if self.cx[datum].register.is_some_and(|register| !register.is_float()) {
                self.cx[datum].sample = Some(sample(slot));
            }
            self.cx.top_mut().slots[slot] = Some(datum);
        }
    }
}
