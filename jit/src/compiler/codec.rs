//! Contexts as bytes, from the outermost frame inwards. The innermost frame's position is kept apart.

use smallvec::SmallVec;

use super::context::{Context, Datum, Form, Frame, Home, Id, Phase, Slots, Then};
use super::lir::Reg;
use super::store::{ContextStore, Position};
use crate::bytecode::Code;
use crate::lattice::Type;
use crate::object::ShapeId;
use crate::value::Value;

/// Writes a context as it would be at a position, into a buffer that it reuses. Objects go into the store.
pub fn serialise(store: &mut ContextStore, context: &Context, position: Position, mut out: Vec<u8>) -> Vec<u8> {
    out.clear();
    let mut writer = Writer { store, context, out, numbers: smallvec::from_elem(0, context.data.len()), count: 0 };
    writer.context(position);
    writer.out
}

pub fn deserialise(objects: &[Value], input: &[u8], position: Position) -> Context {
    Reader { objects, input, data: Vec::with_capacity(32) }.context(position)
}

/// LEB128.
#[inline]
pub fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn take(input: &mut &[u8]) -> u64 {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = input[0];
        *input = &input[1..];
        number |= u64::from(byte & 0x7f) << shift;
        shift += 7;
        if byte < 0x80 {
            return number;
        }
    }
}

/// A datum starts with one of these, or with `SEEN` plus the number of an earlier one.
mod tag {
    pub const ABSENT: u64 = 0;
    pub const IMMEDIATE: u64 = 1;
    pub const OBJECT: u64 = 2;
    pub const VIRTUAL: u64 = 3;
    /// A datum with a location has these four bits after `LOCATED`.
    pub const LOCATED: u64 = 16;
    pub const REGISTER: u64 = 1;
    pub const HOME: u64 = 2;
    pub const UNBOXED: u64 = 4;
    pub const UNWATCHED: u64 = 8;
    pub const SEEN: u64 = 32;
}

struct Writer<'a> {
    store: &'a mut ContextStore,
    context: &'a Context,
    out: Vec<u8>,
    /// For each datum already written, its number plus one.
    numbers: SmallVec<u32, 64>,
    count: u32,
}

impl Writer<'_> {
    fn put(&mut self, number: impl Into<u64>) {
        put(&mut self.out, number.into());
    }

    fn context(&mut self, position: Position) {
        let context = self.context;
        for (index, frame) in context.frames.iter().enumerate() {
            let is_top = index + 1 == context.frames.len();
            let code = self.store.keep(frame.code.into());
            self.put(code);
            let live = (is_top && position.phase == Phase::Arriving).then(|| frame.code.flow().live(position.pc));
            let mut next = 0;
            for (slot, id) in frame.slots.iter().enumerate() {
                if id.is_some() && live.is_none_or(|live| live.contains(slot)) {
                    self.put((slot - next + 1) as u64);
                    self.datum(*id);
                    next = slot + 1;
                }
            }
            self.put(0_u8);
            self.put(
                (frame.then as u8) << 4
                    | u8::from(frame.forked) << 3
                    | u8::from(frame.kept.is_some()) << 2
                    | u8::from(frame.diverged) << 1
                    | u8::from(is_top),
            );
            if frame.kept.is_some() {
                self.datum(frame.kept);
            }
            if !is_top {
                self.put(frame.pc);
            }
        }
        self.put(context.stack_words | u32::from(context.stack_checked));
        if position.phase == Phase::Returned {
            self.datum(context.result);
        }
    }

    fn datum(&mut self, id: Option<Id>) {
        let Some(id) = id else { return self.put(tag::ABSENT) };
        if let Some(number) = self.numbers[id.index()].checked_sub(1) {
            return self.put(tag::SEEN + u64::from(number));
        }
        let datum = &self.context[id];
        match &datum.form {
            Form::Constant(value) if value.is_object() => {
                let number = self.store.keep(*value);
                self.put(tag::OBJECT);
                self.put(number);
                self.put(datum.ty.shape().0);
            }
            Form::Constant(value) => {
                self.put(tag::IMMEDIATE);
                self.put(value.bits());
            }
            Form::Virtual { words, slots } => {
                [tag::VIRTUAL, datum.ty.shape().0.into(), (*slots).into(), words.len() as u64]
                    .into_iter()
                    .for_each(|number| self.put(number));
                words.iter().for_each(|&word| self.datum(Some(word)));
            }
            Form::Tagged | Form::Unboxed => self.located(datum),
        }
        self.count += 1;
        self.numbers[id.index()] = self.count;
    }

    fn located(&mut self, datum: &Datum) {
        let flags = [
            (datum.register.is_some(), tag::REGISTER),
            (datum.home.is_some(), tag::HOME),
            (datum.form == Form::Unboxed, tag::UNBOXED),
            (datum.unwatched, tag::UNWATCHED),
        ];
        self.put(flags.iter().fold(tag::LOCATED, |bits, &(set, bit)| if set { bits | bit } else { bits }));
        if let Some(Reg(register)) = datum.register {
            self.put(register);
        }
        if let Some(Home(home)) = datum.home {
            self.put(home);
        }
        if datum.form == Form::Tagged {
            self.put(datum.ty.mask());
            if datum.ty.may_be_object() {
                self.put(datum.ty.shape().0);
            }
        }
    }
}

struct Reader<'a> {
    objects: &'a [Value],
    input: &'a [u8],
    data: Vec<Datum>,
}

impl Reader<'_> {
    fn take(&mut self) -> u32 {
        take(&mut self.input) as u32
    }

    fn context(mut self, position: Position) -> Context {
        let mut frames = Vec::with_capacity(4);
        loop {
            let code = self.objects[self.take() as usize].cast::<Code>().expect("a frame starts with its code");
            let mut slots: Slots = smallvec::from_elem(None, code.slot_count.into());
            let mut next = 0;
            while let step @ 1.. = self.take() as usize {
                next += step;
                slots[next - 1] = self.datum();
            }
            let flags = self.take() as usize;
            let kept = if flags & 4 != 0 { self.datum() } else { None };
            frames.push(Frame {
                code,
                slots,
                then: Then::ALL[flags >> 4],
                forked: flags & 8 != 0,
                kept,
                diverged: flags & 2 != 0,
                pc: if flags & 1 != 0 { position.pc } else { self.take() },
            });
            if flags & 1 != 0 {
                break;
            }
        }
        let (Position { phase, attempt, .. }, stack) = (position, self.take());
        let result = if phase == Phase::Returned { self.datum() } else { None };
        Context {
            frames,
            data: self.data,
            phase,
            attempt,
            result,
            stack_words: stack & !1,
            stack_checked: stack & 1 != 0,
        }
    }

    fn datum(&mut self) -> Option<Id> {
        let mut datum = match take(&mut self.input) {
            tag::ABSENT => return None,
            tag::IMMEDIATE => {
                let value = Value::from_bits(take(&mut self.input));
                Datum::new(Form::Constant(value), Type::of(value))
            }
            tag::OBJECT => {
                Datum::new(Form::Constant(self.objects[self.take() as usize]), Type::object(ShapeId(self.take())))
            }
            tag::VIRTUAL => {
                let (shape, slots) = (ShapeId(self.take()), self.take() as u16);
                let words = (0..self.take()).filter_map(|_| self.datum()).collect();
                Datum::new(Form::Virtual { words, slots }, Type::object(shape))
            }
            seen @ tag::SEEN.. => return Some(Id::new((seen - tag::SEEN) as usize)),
            flags => self.located(flags),
        };
        // Inner frames come later, and are the likelier to be used next.
        datum.used_at = self.data.len() as u32;
        self.data.push(datum);
        Some(Id::new(self.data.len() - 1))
    }

    fn located(&mut self, flags: u64) -> Datum {
        let register = (flags & tag::REGISTER != 0).then(|| Reg(self.take() as u8));
        let home = (flags & tag::HOME != 0).then(|| Home(self.take()));
        let datum = if flags & tag::UNBOXED != 0 {
            Datum::new(Form::Unboxed, Type::FLOAT)
        } else {
            let ty = Type::from_parts(self.take() as u8, ShapeId::ANY);
            Datum::new(Form::Tagged, if ty.may_be_object() { ty.with_shape(ShapeId(self.take())) } else { ty })
        };
        Datum { register, home, unwatched: flags & tag::UNWATCHED != 0, ..datum }
    }
}
