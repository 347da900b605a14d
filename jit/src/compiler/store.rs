//! Interned contexts, packed into bytes.
//!
//! Every guard and call needs its context kept, so these are most of what the compiler remembers. A context is
//! serialised from the outermost frame inwards, with its position last, and stored as the part in which it differs from
//! the one before. Neighbours mostly differ in a datum or two, and the same context twice running is stored once.

use std::num::NonZeroU32;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::context::{Context, Datum, Form, Frame, Home, Id, Phase, Slots, Then};
use super::lir::Reg;
use crate::bytecode::{Code, Pc};
use crate::lattice::Type;
use crate::object::ShapeId;
use crate::value::Value;

/// One more than the offset of a context in its store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct ContextId(pub NonZeroU32);

impl ContextId {
    fn at(offset: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(offset as u32))
    }

    fn offset(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The old and new numbers of the contexts that a store has kept, in rising order.
pub struct Repacked(Vec<(ContextId, ContextId)>);

impl Repacked {
    pub fn renumber(&self, old: ContextId) -> ContextId {
        self.0[self.0.partition_point(|&(other, _)| other < old)].1
    }
}

/// Where the innermost frame stands in a context that is being saved.
#[derive(Clone, Copy)]
pub struct Position {
    pub pc: Pc,
    pub phase: Phase,
    pub attempt: u8,
}

/// The most earlier contexts that must be read to rebuild one.
const LONGEST_CHAIN: u32 = 24;

#[derive(Default)]
pub struct ContextStore {
    bytes: Vec<u8>,
    /// Its length when it was last repacked.
    packed_len: usize,
    /// The objects that contexts and code refer to.
    pub objects: Vec<Value>,
    object_numbers: FxHashMap<Value, u32>,
}

/// The context that the next one will be stored against.
#[derive(Default)]
pub struct Recent {
    id: Option<ContextId>,
    serialised: Vec<u8>,
    chain: u32,
    /// A buffer to serialise into.
    spare: Vec<u8>,
}

impl Recent {
    pub fn is_empty(&self) -> bool {
        self.id.is_none()
    }
}

impl ContextStore {
    /// Keeps an object alive for as long as the code, and gives its number.
    pub fn keep(&mut self, object: Value) -> u32 {
        *self.object_numbers.entry(object).or_insert_with(|| {
            self.objects.push(object);
            self.objects.len() as u32 - 1
        })
    }

    /// Saves the context as it would be at a position. Slots that are dead on arriving there are left out.
    pub fn save(&mut self, context: &Context, position: Position, recent: &mut Recent) -> ContextId {
        let mut out = std::mem::take(&mut recent.spare);
        out.clear();
        let mut writer =
            Writer { store: self, context, out, numbers: SmallVec::from_elem(0, context.data.len()), count: 0 };
        writer.context(position);
        let serialised = writer.out;
        self.append(serialised, recent)
    }

    fn append(&mut self, serialised: Vec<u8>, recent: &mut Recent) -> ContextId {
        if let Some(id) = recent.id.filter(|_| serialised == recent.serialised) {
            recent.spare = serialised;
            return id;
        }
        let id = ContextId::at(self.bytes.len());
        let shared = serialised.iter().zip(&recent.serialised).take_while(|(new, old)| new == old).count();
        let parent = recent.id.filter(|_| shared > 2 && recent.chain < LONGEST_CHAIN);
        let shared = if parent.is_some() { shared } else { 0 };
        put(&mut self.bytes, shared as u64);
        if let Some(parent) = parent {
            put(&mut self.bytes, (id.offset() - parent.offset()) as u64);
        }
        put(&mut self.bytes, (serialised.len() - shared) as u64);
        self.bytes.extend_from_slice(&serialised[shared..]);
        recent.chain = if parent.is_some() { recent.chain + 1 } else { 0 };
        recent.id = Some(id);
        recent.spare = std::mem::replace(&mut recent.serialised, serialised);
        id
    }

    /// The context, and the means to store its successors against it.
    pub fn load(&self, id: ContextId) -> (Context, Recent) {
        let mut serialised = Vec::with_capacity(128);
        let chain = self.rebuild(id, &mut serialised);
        let context = Reader { objects: &self.objects, input: &serialised, data: Vec::with_capacity(32) }.context();
        (context, Recent { id: Some(id), serialised, chain, spare: Vec::new() })
    }

    fn rebuild(&self, id: ContextId, out: &mut Vec<u8>) -> u32 {
        let mut input = &self.bytes[id.offset()..];
        let shared = take(&mut input) as usize;
        let chain = if shared == 0 { 0 } else { 1 + self.rebuild(ContextId::at(id.offset() - take(&mut input) as usize), out) };
        out.truncate(shared);
        let len = take(&mut input) as usize;
        out.extend_from_slice(&input[..len]);
        chain
    }

    /// Keeps only the wanted contexts, and no spare capacity.
    pub fn repack(&mut self, mut wanted: Vec<ContextId>, recent: &mut Recent) -> Repacked {
        wanted.sort_unstable();
        wanted.dedup();
        if self.bytes.len() == self.packed_len {
            return Repacked(wanted.into_iter().map(|id| (id, id)).collect());
        }
        let mut packed = Self { objects: std::mem::take(&mut self.objects), ..Self::default() };
        let copy = |id| {
            let mut serialised = std::mem::take(&mut recent.spare);
            self.rebuild(id, &mut serialised);
            (id, packed.append(serialised, recent))
        };
        let numbers = wanted.into_iter().map(copy).collect();
        packed.bytes.shrink_to_fit();
        packed.objects.shrink_to_fit();
        *self = Self { packed_len: packed.bytes.len(), ..packed };
        Repacked(numbers)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.objects.capacity() * 8 + self.object_numbers.capacity() * 17
    }
}

/// LEB128.
fn put(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take(input: &mut &[u8]) -> u64 {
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
    numbers: SmallVec<[u32; 64]>,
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
                (frame.then as u8) << 3
                    | u8::from(frame.kept.is_some()) << 2
                    | u8::from(frame.diverged) << 1
                    | u8::from(is_top),
            );
            if frame.kept.is_some() {
                self.datum(frame.kept);
            }
            self.put(if is_top { position.pc } else { frame.pc });
        }
        self.put(position.attempt << 3 | position.phase as u8);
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

    fn context(mut self) -> Context {
        let mut frames = Vec::with_capacity(4);
        loop {
            let code = self.objects[self.take() as usize].cast::<Code>().expect("a frame starts with its code");
            let mut slots = Slots::from_elem(None, code.slot_count.into());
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
                then: Then::ALL[flags >> 3],
                kept,
                diverged: flags & 2 != 0,
                pc: self.take(),
            });
            if flags & 1 != 0 {
                break;
            }
        }
        let (progress, stack) = (self.take(), self.take());
        let phase = Phase::ALL[progress as usize & 7];
        let result = if phase == Phase::Returned { self.datum() } else { None };
        let attempt = (progress >> 3) as u8;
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
