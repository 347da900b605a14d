//! Strings: equality, the characters of ASCII text, and tests on one such character.

use std::mem::offset_of;

use super::control::Test;
use super::objects::field;
use super::{Step, Stop, Translator, of_kind};
use crate::compiler::context::Id;
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Shift, Src, Width};
use crate::heap::Gc;
use crate::lattice::Type;
use crate::object::{AsciiIterator, Cursor, Kind, Str};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub(super) const STR: Type = of_kind(Kind::Str);

extern "C" fn are_equal(left: Gc<Str>, right: Gc<Str>) -> u64 {
    left.equals(right).into()
}

impl Translator<'_> {
    pub(super) fn text_constant(&self, id: Id) -> Option<&'static str> {
        self.cx[id].constant()?.as_str()
    }

    pub(super) fn strings_equal(&mut self, left: Id, right: Id) -> Test {
        let is_short = |text: &&str| text.is_ascii() && (1..=8).contains(&text.len());
        let (string, text) = match (self.text_constant(left), self.text_constant(right)) {
            (Some(left), Some(right)) => return Test::Known(left == right),
            (_, Some(text)) if is_short(&text) => (left, text),
            (Some(text), _) if is_short(&text) => (right, text),
            _ => {
                let arguments = [(Reg::RDI, self.register(left)), (Reg::RSI, self.register(right))];
                self.call_pure(are_equal as *const () as usize, &arguments);
                self.emit(Lir::Test(Reg::RAX, Reg::RAX));
                return Test::flags(Cond::NOT_EQUAL);
            }
        };
        // A string this short has its bytes in its own tail. For any other the lengths differ, whatever is read here.
        let mut bytes = [0; 8];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        let (base, difference) = (self.register(string), self.temporary());
        self.emit(Lir::Constant(difference, u64::from_le_bytes(bytes)));
        self.emit(Lir::Alu(Alu::Xor, difference, Src::Mem(field(base, size_of::<Str>()))));
        self.emit(Lir::Shift(Shift::Left, difference, 64 - 8 * text.len() as u8));
        self.emit(Lir::Constant(Reg::SCRATCH, Value::size(text.len()).bits()));
        self.emit(Lir::Alu(Alu::Xor, Reg::SCRATCH, Src::Mem(field(base, offset_of!(Str, len)))));
        self.emit(Lir::Alu(Alu::Or, difference, Src::Reg(Reg::SCRATCH)));
        Test::flags(Cond::EQUAL)
    }

    /// Guards that a string is ASCII, and gives the object whose tail holds its bytes.
    fn ascii_storage(&mut self, string: Id) -> Step<Reg> {
        if self.cx[string].sample.and_then(Value::cast::<Str>).is_some_and(|sample| !sample.is_ascii) {
            return Err(Stop::Generic);
        }
        let (base, storage) = (self.register(string), self.temporary());
        self.emit(Lir::CompareMem(Width::Byte, field(base, offset_of!(Str, is_ascii)), 0));
        self.bail_if(Cond::EQUAL);
        self.emit(Lir::Load(storage, field(base, offset_of!(Str, storage))));
        self.emit(Lir::Test(storage, storage));
        self.emit(Lir::MoveIf(Cond::EQUAL, storage, base));
        Ok(storage)
    }

    /// The code of the character at an index that the string is known to have.
    fn code_at(&mut self, string: Id, index: Id) -> Step<Reg> {
        let (storage, position) = (self.ascii_storage(string)?, self.untagged(index));
        self.emit(Lir::Alu(Alu::Add, storage, Src::Reg(position)));
        self.emit(Lir::LoadNarrow {
            to: storage,
            from: field(storage, size_of::<Str>()),
            width: Width::Byte,
            signed: false,
        });
        Ok(storage)
    }

    pub(super) fn character_at(&mut self, string: Id, index: Id) -> Step<Id> {
        let register = self.code_at(string, index)?;
        self.emit(Lir::Load(register, Mem::indexed(Reg::VM, register, 8, offset_of!(Vm, builtins.ascii) as i32)));
        Ok(self.define(register, STR))
    }

    /// The next character of an iterator over ASCII text. The runtime sees to its end.
    pub(super) fn next_character(&mut self, iterator: Id) -> Step<Id> {
        let (base, text, position) = (self.register(iterator), self.temporary(), self.temporary());
        let cursor = |offset| field(base, offset_of!(AsciiIterator, 0) + offset);
        self.emit(Lir::Load(text, cursor(offset_of!(Cursor, source))));
        self.emit(Lir::Alu(Alu::Cmp, text, Src::Imm(Value::NONE.bits() as i32)));
        self.bail_if(Cond::EQUAL);
        self.emit(Lir::Load(position, cursor(offset_of!(Cursor, position))));
        self.emit(Lir::Alu(Alu::Add, position, Src::Reg(position)));
        self.emit(Lir::Alu(Alu::Cmp, position, Src::Mem(field(text, offset_of!(Str, len)))));
        self.bail_if(Cond::ABOVE_EQUAL);
        let (text, position) = (self.define(text, STR), self.define(position, Type::INT));
        let character = self.character_at(text, position)?;
        self.emit(Lir::AddMem(cursor(offset_of!(Cursor, position)), 1));
        self.heap_changed = true;
        Ok(character)
    }

    /// Whether a classified datum varies, and is one ASCII character in the waiting run.
    pub(super) fn is_character(&self, id: Id) -> Step<bool> {
        if self.cx[id].ty != STR || self.cx[id].constant().is_some() {
            return Ok(false);
        }
        Ok(self.sample(id)?.as_str().is_some_and(|text| text.len() == 1))
    }

    /// The result of a test that depends on nothing but a character. The runtime is asked about each of them now, and
    /// the code looks up its answers.
    pub(super) fn test_character(&mut self, string: Id, test: impl Fn(&mut Vm, Value) -> PyResult) -> Step<Id> {
        let mut answers = [0_u64; 2];
        for code in 0..128 {
            let answer = test(self.vm, self.vm.builtins.ascii[code]).ok().and_then(Value::as_bool);
            answers[code / 64] |= u64::from(answer.ok_or(Stop::Generic)?) << (code % 64);
        }
        self.compare_length_with_one(string);
        self.retry_if(Cond::NOT_EQUAL);
        let first = self.constant(Value::int(0));
        let (code, bits) = (self.code_at(string, first)?, self.temporary());
        self.emit(Lir::Constant(bits, answers[0]));
        self.emit(Lir::Constant(Reg::SCRATCH, answers[1]));
        self.emit(Lir::TestLowByte(code, 64));
        self.emit(Lir::MoveIf(Cond::NOT_EQUAL, bits, Reg::SCRATCH));
        self.emit(Lir::ShiftRightBy(bits, bits, code));
        self.emit(Lir::TestLowByte(bits, 1));
        self.deliver(Test::flags(Cond::NOT_EQUAL))
    }

    fn compare_length_with_one(&mut self, string: Id) {
        let base = self.register(string);
        self.emit(Lir::CompareMem(Width::Quad, field(base, offset_of!(Str, len)), Value::size(1).bits() as i32));
    }

    /// `ord`
    pub(super) fn code_of(&mut self, string: Id) -> Step<Id> {
        self.compare_length_with_one(string);
        self.bail_if(Cond::NOT_EQUAL);
        let first = self.constant(Value::int(0));
        let register = self.code_at(string, first)?;
        self.emit(Lir::Alu(Alu::Add, register, Src::Reg(register)));
        Ok(self.define(register, Type::INT))
    }
}
