//! Lists, tuples, bytes and arrays: length, items and unpacking.

use std::mem::offset_of;

use super::objects::field;
use super::{Step, Stop, Translator};
use crate::builtins;
use crate::compiler::context::{Form, Id, Ids};
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Shift, Src, Width};
use crate::heap::{GcVec, Header};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Array, Bytes, Kind, List, ShapeId, Tuple};
use crate::value::Value;

/// Lists, byte arrays and arrays all start with their `GcVec`.
pub(super) const LEN: usize = GcVec::<Value>::LEN_OFFSET;
pub(super) const ITEMS: usize = GcVec::<Value>::ITEMS_OFFSET;
/// After this many failed speculations, an item is read without asking what the list holds.
const MOST_LIST_SHAPES: u8 = 3;
const MOST_UNPACKED: usize = 11;

/// What one item of a sequence is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Element {
    Value,
    Double,
    Int { width: Width, signed: bool },
}

impl Element {
    const BYTE: Self = Self::Int { width: Width::Byte, signed: false };

    fn of_typecode(typecode: u8) -> Option<Self> {
        let width = match typecode.to_ascii_lowercase() {
            b'd' => return Some(Self::Double),
            b'b' => Width::Byte,
            b'h' => Width::Word,
            b'i' => Width::Double,
            _ => return None,
        };
        Some(Self::Int { width, signed: typecode.is_ascii_lowercase() })
    }

    /// The logarithm of its size.
    fn shift(self) -> u8 {
        if let Self::Int { width, .. } = self { width as u8 } else { 3 }
    }
}

impl Translator<'_> {
    /// The classified object itself, or the container inside it if it is of a subclass that inherits the method.
    pub(super) fn unwrapped(&mut self, id: Id, method: Option<Name>) -> Step<Id> {
        if self.kind(id) == Some(Kind::Instance) { self.payload(id, method) } else { Ok(id) }
    }

    /// The length of a classified object.
    pub(super) fn length(&mut self, id: Id) -> Step<Id> {
        let id = self.unwrapped(id, Some(Name::LEN))?;
        let is_fixed = matches!(self.kind(id), Some(Kind::Tuple | Kind::Str | Kind::Bytes));
        if let Some(value) = self.cx[id].constant().filter(|_| is_fixed) {
            let len = builtins::length(self.vm, value).ok().flatten().ok_or(Stop::Generic)?;
            return Ok(self.constant(Value::size(len)));
        }
        if !is_fixed
            && !matches!(self.kind(id), Some(Kind::List | Kind::ByteArray | Kind::Dict | Kind::Set | Kind::FrozenSet))
        {
            return Err(Stop::Generic);
        }
        // Each of these has its length, as a small int, in its first word.
        let len = self.word(id, 0, Type::INT);
        let sampled = self.sampled_length(id);
        Ok(self.derive_sample(len, id, |_| sampled.map(Value::size)))
    }

    fn sampled_length(&mut self, id: Id) -> Option<usize> {
        let sample = self.cx[id].sample.filter(|_| !self.heap_changed)?;
        builtins::length(self.vm, sample).ok().flatten()
    }

    /// Classifies a sequence. For a list that includes what it holds, unless the site has seen too many kinds.
    pub(super) fn classify_sequence(&mut self, id: Id) -> Step<Type> {
        let is_mixed = self.cx[id].ty.shape() == ShapeId::LIST
            && self.sample(id).is_ok_and(|list| Type::of(list).shape() == ShapeId::MIXED_LIST);
        if is_mixed || self.cx.attempt >= MOST_LIST_SHAPES { self.classify(id) } else { self.classify_fully(id) }
    }

    pub(super) fn element_of(&mut self, sequence: Id) -> Step<Element> {
        match self.kind(sequence) {
            Some(Kind::List | Kind::Tuple) => Ok(Element::Value),
            Some(Kind::Bytes | Kind::ByteArray | Kind::Str) => Ok(Element::BYTE),
            Some(Kind::Array) => {
                let typecode = self.sample(sequence)?.cast::<Array>().ok_or(Stop::Generic)?.typecode;
                let element = Element::of_typecode(typecode).ok_or(Stop::Generic)?;
                if self.cx[sequence].constant().is_none() {
                    let array = self.register(sequence);
                    self.emit(Lir::CompareMem(Width::Byte, field(array, offset_of!(Array, typecode)), typecode.into()));
                    self.retry_if(Cond::NOT_EQUAL);
                }
                Ok(element)
            }
            _ => Err(Stop::Generic),
        }
    }

    /// Guards that an int is an index of a sequence, counting from the end if it is negative in the waiting run, and
    /// gives it as one that is not.
    pub(super) fn check_index(&mut self, sequence: Id, element: Element, index: Id) -> Step<Id> {
        let sampled = self.cx[index].sample.and_then(Value::as_small_int);
        if sampled
            .zip(self.sampled_length(sequence))
            .is_some_and(|(index, len)| !(-(len as i64)..len as i64).contains(&index))
        {
            return Err(Stop::Generic);
        }
        let base = self.register(sequence);
        let mut len = Src::Mem(field(base, LEN));
        if self.kind(sequence) == Some(Kind::Array) && element.shift() > 0 {
            let count = self.temporary();
            self.emit(Lir::Load(count, field(base, LEN)));
            self.emit(Lir::Shift(Shift::Right, count, element.shift()));
            len = Src::Reg(count);
        }
        if sampled.is_some_and(|index| index < 0) {
            let from_start = self.scratch_copy(index);
            self.emit(Lir::Alu(Alu::Add, from_start, len));
            self.emit(Lir::Alu(Alu::Cmp, from_start, len));
            self.retry_if(Cond::ABOVE_EQUAL);
            let id = self.define(from_start, Type::INT);
            self.cx[id].sample = sampled
                .zip(self.sampled_length(sequence))
                .and_then(|(index, len)| Value::small_int(index + len as i64));
            return Ok(id);
        }
        match (self.operand(index), len) {
            (Src::Imm(index), Src::Mem(len)) => {
                self.emit(Lir::CompareMem(Width::Quad, len, index));
                self.retry_if(Cond::BELOW_EQUAL);
            }
            _ => {
                let index = self.register(index);
                self.emit(Lir::Alu(Alu::Cmp, index, len));
                self.retry_if(Cond::ABOVE_EQUAL);
            }
        }
        Ok(index)
    }

    /// The address of an item that the sequence has.
    fn address(&mut self, sequence: Id, element: Element, index: Id) -> Mem {
        let object = self.register(sequence);
        let inline = |head: usize| (object, (size_of::<Header>() + head) as i32 - Value::OBJECT_TAG as i32);
        let (base, offset) = match self.kind(sequence) {
            Some(Kind::Tuple) => inline(size_of::<Tuple>()),
            Some(Kind::Bytes) => inline(size_of::<Bytes>()),
            _ => {
                let items = self.temporary();
                self.emit(Lir::Load(items, field(object, ITEMS)));
                (items, 0)
            }
        };
        match (self.int_constant(index).filter(|&index| index < 1 << 24), element.shift()) {
            (Some(index), shift) => Mem::at(base, offset + ((index as i32) << shift)),
            (None, 0) => Mem::indexed(base, self.untagged(index), 1, offset),
            (None, shift) => Mem::indexed(base, self.register(index), 1 << (shift - 1), offset),
        }
    }

    /// An item that a list or tuple is known to have.
    pub(super) fn item_at(&mut self, sequence: Id, index: Id) -> Id {
        let ty = self.cx[sequence].ty.shape().element_type();
        let item = self.scoped(|this| {
            let (address, register) = (this.address(sequence, Element::Value, index), this.temporary());
            this.emit(Lir::Load(register, address));
            this.define(register, if ty == Type::EMPTY { Type::DEFINED } else { ty })
        });
        let position = self.cx[index].sample.and_then(Value::as_small_int);
        self.derive_sample(item, sequence, |sample| {
            let items =
                sample.cast::<List>().map(|list| list.items()).or_else(|| Some(sample.cast::<Tuple>()?.tail()))?;
            items.get(usize::try_from(position?).ok()?).copied()
        })
    }

    /// `sequence[key]`, for a key that is an int in the waiting run.
    pub(super) fn index(&mut self, sequence: Id, key: Id) -> Step<Id> {
        self.classify_sequence(sequence)?;
        self.classify(key)?;
        let (element, key) = (self.element_of(sequence)?, self.as_int(key));
        if self.kind(sequence) == Some(Kind::Tuple) && self.cx[sequence].form != Form::Tagged {
            let len = self.length(sequence)?;
            match self.int_constant(key).zip(self.int_constant(len)) {
                Some((index, len)) if (-len..len).contains(&index) => {
                    return Ok(self.tuple_item(sequence, index.rem_euclid(len) as usize));
                }
                _ => self.materialise(sequence)?,
            }
        }
        let index = self.check_index(sequence, element, key)?;
        if self.kind(sequence) == Some(Kind::Str) {
            return self.character_at(sequence, index);
        }
        Ok(self.element_at(sequence, element, index))
    }

    /// An item that a sequence other than a str is known to have.
    pub(super) fn element_at(&mut self, sequence: Id, element: Element, index: Id) -> Id {
        if element == Element::Value {
            return self.item_at(sequence, index);
        }
        let from = self.address(sequence, element, index);
        let Element::Int { width, signed } = element else {
            let register = self.float_temporary();
            self.emit(Lir::Load(register, from));
            return self.define(register, Type::FLOAT);
        };
        let to = self.temporary();
        self.emit(Lir::LoadNarrow { to, from, width, signed });
        self.emit(Lir::Alu(Alu::Add, to, Src::Reg(to)));
        self.define(to, Type::INT)
    }

    /// `sequence[key] = value`, for a key that is an int in the waiting run.
    pub(super) fn set_index(&mut self, sequence: Id, key: Id, value: Id) -> Step<Id> {
        self.classify_fully(sequence)?;
        self.classify(key)?;
        let (element, key) = (self.element_of(sequence)?, self.as_int(key));
        match element {
            Element::Value => {
                let (value, shape) = self.admit(self.cx[sequence].ty.shape(), value)?;
                let index = self.scoped(|this| this.check_index(sequence, element, key))?;
                self.reshape_list(sequence, shape)?;
                self.barrier(sequence, value);
                let address = self.address(sequence, element, index);
                self.store(address, value);
            }
            Element::Double => {
                if !super::operators::is_number(self.classify(value)?) {
                    return Err(Stop::Generic);
                }
                let float = self.float_register(value);
                let index = self.check_index(sequence, element, key)?;
                let address = self.address(sequence, element, index);
                self.emit(Lir::Store(address, float));
            }
            Element::Int { width, signed } => {
                let int = self.narrowed(value, width, signed)?;
                let index = self.scoped(|this| this.check_index(sequence, element, key))?;
                let address = self.address(sequence, element, index);
                self.emit(Lir::StoreNarrow(width, address, int));
            }
        }
        self.heap_changed = true;
        Ok(self.none())
    }

    /// A register with an int untagged, which is guarded to fit an item.
    fn narrowed(&mut self, value: Id, width: Width, signed: bool) -> Step<Reg> {
        if self.classify(value)? != Type::INT {
            return Err(Stop::Generic);
        }
        let (int, bits) = (self.untagged(value), 8 << width as u8);
        self.emit(Lir::Move(Reg::SCRATCH, int));
        if signed {
            self.emit(Lir::Alu(Alu::Sub, Reg::SCRATCH, Src::Imm(-1 << (bits - 1))));
        }
        self.emit(Lir::Shift(Shift::Right, Reg::SCRATCH, bits));
        self.bail_if(Cond::NOT_EQUAL);
        Ok(int)
    }

    pub(super) fn unpack(&mut self, iterable: Id, count: usize) -> Step<Id> {
        self.classify_sequence(iterable)?;
        let sequence = self.unwrapped(iterable, Some(Name::ITER))?;
        let is_tuple = self.kind(sequence) == Some(Kind::Tuple);
        if !is_tuple && (self.kind(sequence) != Some(Kind::List) || count > MOST_UNPACKED) {
            return Err(Stop::Generic);
        }
        if self.cx[sequence].is_virtual() {
            return if self.cx[sequence].words().len() == count + 1 { Ok(sequence) } else { Err(Stop::Generic) };
        }
        let base = self.scoped(|this| this.register(sequence));
        self.emit(Lir::CompareMem(Width::Quad, field(base, LEN), Value::size(count).bits() as i32));
        self.bail_if(Cond::NOT_EQUAL);
        if is_tuple {
            return Ok(sequence);
        }
        let item = |index| {
            let index = self.constant(Value::size(index));
            self.item_at(sequence, index)
        };
        let items: Ids = (0..count).map(item).collect();
        self.tuple(&items)
    }
}
