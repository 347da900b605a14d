//! Objects as runs of words: keeping them virtual, allocating them, and reading and writing them.

use std::mem::offset_of;

use super::registers::Source;
use super::{Step, Stop, Translator, of_kind};
use crate::compiler::context::{Datum, Form, Id, Ids};
use crate::compiler::lir::{Alu, Cond, Lir, Mem, Reg, Src};
use crate::compiler::traps::Trap;
use crate::heap::{Cursor, Header, SizeClass};
use crate::lattice::Type;
use crate::object::{
    BoundMethod, ByteArrayIterator, BytesIterator, Cell, Enumerate, Function, Instance, Kind, ListIterator, Range,
    RangeIterator, ShapeId, Slice, Tuple, TupleIterator,
};
use crate::value::Value;
use crate::vm::Vm;

/// The most words in an object that compiled code allocates itself.
pub(super) const MOST_WORDS: usize = 48;
/// An object with more words, or nested more deeply, is allocated at once.
const MOST_VIRTUAL_WORDS: usize = 12;
const DEEPEST_NESTING: usize = 4;

pub(super) const fn header_field(object: Reg, offset: usize) -> Mem {
    Mem::at(object, offset as i32 - Value::OBJECT_TAG as i32)
}

/// The address of a field, by its offset in the object's Rust type.
pub(super) const fn field(object: Reg, offset: usize) -> Mem {
    header_field(object, size_of::<Header>() + offset)
}

/// The word of an object at an index, if it is a value.
fn word_of(object: Value, index: usize) -> Option<Value> {
    let pick = |words: &[Value]| words.get(index).copied();
    match object.kind()? {
        Kind::Instance => pick(object.cast::<Instance>()?.tail()),
        Kind::Tuple => object.cast::<Tuple>()?.tail().get(index.checked_sub(1)?).copied(),
        Kind::Function => object.cast::<Function>()?.tail().get(index.checked_sub(2)?).copied(),
        Kind::Slice => object.cast::<Slice>().and_then(|slice| pick(&[slice.start, slice.stop, slice.step])),
        Kind::Cell => pick(&[object.cast::<Cell>()?.value]),
        Kind::BoundMethod => object.cast::<BoundMethod>().and_then(|method| pick(&[method.function, method.receiver])),
        Kind::Range => object.cast::<Range>().and_then(|range| pick(&[range.start, range.stop, range.step])),
        Kind::RangeIterator => {
            object.cast::<RangeIterator>().and_then(|range| pick(&[range.next, range.stop, range.step]))
        }
        Kind::ListIterator => object.cast::<ListIterator>().and_then(|items| pick(&[items.list.into(), items.index])),
        Kind::TupleIterator => {
            object.cast::<TupleIterator>().and_then(|items| pick(&[items.tuple.into(), items.index]))
        }
        Kind::BytesIterator => object.cast::<BytesIterator>().and_then(|bytes| pick(&[bytes.source, bytes.index])),
        Kind::ByteArrayIterator => {
            object.cast::<ByteArrayIterator>().and_then(|bytes| pick(&[bytes.source, bytes.index]))
        }
        Kind::Enumerate => object.cast::<Enumerate>().and_then(|pairs| pick(&[pairs.iterator, pairs.count])),
        _ => None,
    }
}

impl Translator<'_> {
    /// A new object, which stays virtual if it is small.
    pub(super) fn new_object(&mut self, shape: ShapeId, slots: u16, words: &[Id]) -> Step<Id> {
        if words.len().max(slots.into()) > MOST_WORDS {
            return Err(Stop::Generic);
        }
        let id = self.add(Datum::new(Form::Virtual { words: words.into(), slots }, Type::object(shape)));
        if words.len().max(slots.into()) > MOST_VIRTUAL_WORDS || self.cx.nesting(id) > DEEPEST_NESTING {
            self.materialise(id)?;
        }
        Ok(id)
    }

    pub(super) fn record(&mut self, kind: Kind, words: &[Id]) -> Step<Id> {
        self.new_object(ShapeId::of(kind), 0, words)
    }

    pub(super) fn tuple(&mut self, items: &[Id]) -> Step<Id> {
        let len = self.constant(Value::size(items.len()));
        self.record(Kind::Tuple, &[&[len], items].concat())
    }

    /// An item that a tuple is known to have.
    pub(super) fn tuple_item(&mut self, tuple: Id, index: usize) -> Id {
        self.refine(tuple, of_kind(Kind::Tuple));
        self.fixed_word(tuple, index + 1, Type::DEFINED)
    }

    /// A word of an object, which is known to be of this type.
    pub(super) fn word(&mut self, object: Id, index: usize, ty: Type) -> Id {
        if let Some(&word) = self.cx[object].words().get(index) {
            self.refine(word, ty);
            return word;
        }
        if let Some(value) = ty.singleton() {
            return self.constant(value);
        }
        let word = self.scoped(|this| {
            let (base, register) = (this.register(object), this.temporary());
            this.emit(Lir::Load(register, field(base, index * 8)));
            this.define(register, ty)
        });
        self.derive_sample(word, object, |object| word_of(object, index))
    }

    /// The same for a word that never changes, and so is a constant if the object is.
    pub(super) fn fixed_word(&mut self, object: Id, index: usize, ty: Type) -> Id {
        match self.cx[object].constant().and_then(|object| word_of(object, index)) {
            Some(value) => self.constant(value),
            None => self.word(object, index, ty),
        }
    }

    /// Makes a value fit to go into an object, allocating either if it must, and gives what to store. The place's type
    /// says whether a float may go to the heap.
    pub(super) fn prepare_store(&mut self, object: Id, value: Id, place: Type) -> Step<Id> {
        if self.cx[object].is_virtual() && (self.cx.reaches(value, object) || self.cx.nesting(value) >= DEEPEST_NESTING)
        {
            self.materialise(object)?;
        }
        if self.cx[object].is_virtual() { Ok(value) } else { self.tagged_for(value, place) }
    }

    /// Writes a prepared value, or adds it as a virtual instance's next word.
    pub(super) fn set_word(&mut self, object: Id, index: usize, value: Id) {
        if let Form::Virtual { words, .. } = &mut self.cx[object].form {
            words.resize(words.len().max(index + 1), value);
            words[index] = value;
            return;
        }
        self.scoped(|this| {
            this.barrier(object, value);
            let base = this.register(object);
            this.store(field(base, index * 8), value);
        });
        self.heap_changed = true;
    }

    /// Emits the write barrier for storing a value in an object, unless that cannot make an old object point to a
    /// young one.
    pub(super) fn barrier(&mut self, object: Id, value: Id) {
        let is_old = self.cx[value].constant().and_then(Value::header).is_some_and(Header::is_old);
        if !self.cx[value].ty.may_be_object() || is_old || self.cx[object].unwatched {
            return;
        }
        let base = self.register(object);
        self.emit(Lir::TestByte(header_field(base, Header::FLAGS_OFFSET), Header::WATCHED));
        self.slow_path(Cond::NOT_EQUAL, |this| {
            this.emit(Lir::Move(Reg::SCRATCH, base));
            this.call_trap(Trap::Remember);
        });
        self.cx[object].unwatched = self.cx[object].form == Form::Tagged;
    }

    /// A constant or tagged datum with the same value.
    pub(super) fn tagged(&mut self, id: Id) -> Step<Id> {
        self.tagged_for(id, Type::DEFINED)
    }

    /// The same for a place of a known type. If that holds no heap floats, neither will the result, unless the
    /// instruction speculates no more.
    pub(super) fn tagged_for(&mut self, id: Id, place: Type) -> Step<Id> {
        match self.cx[id].form {
            Form::Constant(_) | Form::Tagged => Ok(id),
            Form::Unboxed => Ok(self.box_float(id, !Type::DEFINED.is(place) && !self.is_generic())),
            Form::Virtual { .. } => self.materialise(id).map(|()| id),
        }
    }

    /// Allocates a virtual object, and those inside it first. Its datum becomes a tagged one.
    pub(super) fn materialise(&mut self, id: Id) -> Step {
        let Form::Virtual { words, slots } = self.cx[id].form.clone() else { return Ok(()) };
        let shape = self.cx[id].ty.shape();
        let kind = shape.kind().expect("a virtual object has an exact shape");
        let mut stored = Ids::new();
        let mut fields: Vec<_> = self.vm.shapes.fields(shape).collect();
        for word in words {
            let Some((_, field)) = fields.pop() else {
                stored.push(self.tagged(word)?);
                continue;
            };
            let word = self.tagged_for(word, self.vm.shapes[field.owner].field_type)?;
            self.vm.widen_field(field, self.cx[word].ty.meet(Type::DEFINED));
            self.check_alive()?;
            stored.push(word);
        }
        let mut sources: Vec<_> = stored.into_iter().map(Some).collect();
        if kind == Kind::Instance {
            sources.resize(slots.into(), None);
        }
        let register = self.scoped(|this| this.allocate(Header::new(kind, shape, slots), &sources));
        self.owned |= register.bit();
        self.clock += 1;
        let datum = &mut self.cx[id];
        (datum.form, datum.register, datum.unwatched, datum.used_at) = (Form::Tagged, Some(register), true, self.clock);
        Ok(())
    }

    /// Bump-allocates a cell and fills it with tagged data, or zeros for `None`. Gives the tagged pointer, locked.
    pub(super) fn allocate(&mut self, header: Header, words: &[Option<Id>]) -> Reg {
        let class = SizeClass::of(size_of::<Header>() + words.len() * 8).expect("inline objects are small");
        let cursor = offset_of!(Vm, heap.space.cursors) + usize::from(class.0) * size_of::<Cursor>();
        let (next, limit) = (Mem::vm(cursor + offset_of!(Cursor, next)), Mem::vm(cursor + offset_of!(Cursor, limit)));
        let cell = self.temporary();
        self.emit(Lir::Load(cell, next));
        self.emit(Lir::Lea(Reg::SCRATCH, Mem::at(cell, class.bytes() as i32)));
        self.emit(Lir::Alu(Alu::Cmp, Reg::SCRATCH, Src::Mem(limit)));
        self.slow_path(Cond::ABOVE, |this| {
            this.emit(Lir::Constant(Reg::SCRATCH, class.bytes() as u64));
            this.call_trap(Trap::Refill);
            this.emit(Lir::Move(cell, Reg::SCRATCH));
            this.emit(Lir::Load(Reg::SCRATCH, next));
        });
        self.emit(Lir::Store(next, Reg::SCRATCH));
        self.store_source(Mem::at(cell, 0), Source::Bits(header.bits()));
        for (index, word) in (1..).zip(words) {
            self.store_source(Mem::at(cell, index * 8), word.map_or(Source::Bits(0), |word| self.source(word)));
        }
        self.emit(Lir::Alu(Alu::Add, cell, Src::Imm(Value::OBJECT_TAG as i32)));
        cell
    }
}
