//! `for` loops over ranges, lists, tuples and bytes, through `enumerate` and `zip` too. Their iterators are mostly virtual.

use smallvec::SmallVec;

use super::objects::field;
use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::{BinaryOp, Pc};
use crate::compiler::context::{Holder, Id, Ids};
use crate::compiler::lir::{Alu, Cond, Lir, Src};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Function, Kind, Range, ShapeId};
use crate::value::Value;

/// One turn of a loop. Nothing changes until every iterator is known to have an item.
struct Turn {
    exhausted: Pc,
    /// Whether nothing can see the iterators once the loop is over, so that its end need not be recorded in them.
    is_private: bool,
    /// Words to write: object, index, value.
    updates: SmallVec<(Id, usize, Id), 4>,
}

/// The iterators that are a sequence and an index, each with its kind of sequence.
const INDEXING: [(Kind, Kind); 4] = [
    (Kind::ListIterator, Kind::List),
    (Kind::TupleIterator, Kind::Tuple),
    (Kind::BytesIterator, Kind::Bytes),
    (Kind::ByteArrayIterator, Kind::ByteArray),
];

pub(super) fn indexed_by(iterator: Kind) -> Option<Kind> {
    INDEXING.iter().find(|pair| pair.0 == iterator).map(|pair| pair.1)
}

fn is_stepped_in_line(kind: Kind) -> bool {
    matches!(kind, Kind::RangeIterator | Kind::Enumerate | Kind::Zip) || indexed_by(kind).is_some()
}

impl Translator<'_> {
    pub(super) fn iterate(&mut self, iterable: Id) -> Step<Id> {
        if let Some(method) = self.instance_method(iterable, Name::ITER)? {
            // The runtime checks that the result is an iterator, which a generator certainly is.
            let is_generator = self.cx[method]
                .constant()
                .and_then(Value::cast::<Function>)
                .is_some_and(|function| function.code.is_generator);
            return if is_generator { self.call_method(method, &[iterable]) } else { Err(Stop::Generic) };
        }
        self.builtin_iterator(iterable)
    }

    /// An iterator that takes no call to make.
    pub(super) fn builtin_iterator(&mut self, iterable: Id) -> Step<Id> {
        self.classify(iterable)?;
        let iterable = self.unwrapped(iterable, Some(Name::ITER))?;
        let zero = self.constant(Value::int(0));
        match self.kind(iterable).ok_or(Stop::Generic)? {
            kind if let Some(&(iterator, _)) = INDEXING.iter().find(|pair| pair.1 == kind) => {
                self.materialise(iterable)?;
                self.record(iterator, &[iterable, zero])
            }
            Kind::Range => {
                let words = [0, 1, 2].map(|index| self.fixed_word(iterable, index, Type::INT));
                self.record(Kind::RangeIterator, &words)
            }
            kind if kind == Kind::Generator || is_stepped_in_line(kind) => Ok(iterable),
            _ => Err(Stop::Generic),
        }
    }

    pub(super) fn range(&mut self, arguments: &[Id]) -> Step<Id> {
        for &argument in arguments {
            if self.classify(argument)? != Type::INT {
                return Err(Stop::Generic);
            }
            self.require_bits(argument, Range::LIMIT.ilog2())?;
        }
        let (zero, one) = (self.constant(Value::int(0)), self.constant(Value::int(1)));
        match *arguments {
            [stop] => self.record(Kind::Range, &[zero, stop, one]),
            [start, stop] => self.record(Kind::Range, &[start, stop, one]),
            [_, _, step] => {
                self.compare_with(step, Value::int(0));
                self.bail_if(Cond::EQUAL);
                self.record(Kind::Range, arguments)
            }
            _ => Err(Stop::Generic),
        }
    }

    pub(super) fn reversed(&mut self, sequence: Id) -> Step<Id> {
        let &[start, stop, step] = self.cx[sequence].words() else { return Err(Stop::Generic) };
        if self.kind(sequence) != Some(Kind::Range) || self.int_constant(step) != Some(1) {
            return Err(Stop::Generic);
        }
        let back = self.constant(Value::int(-1));
        let words = [self.offset_by(stop, back), self.offset_by(start, back), back];
        self.record(Kind::RangeIterator, &words)
    }

    pub(super) fn zip(&mut self, iterables: &[Id]) -> Step<Id> {
        let mut words = Ids::from([self.constant(Value::FALSE)]);
        for &iterable in iterables {
            words.push(self.builtin_iterator(iterable)?);
        }
        self.new_object(ShapeId::of(Kind::Zip), iterables.len() as u16, &words)
    }

    pub(super) fn next_item(&mut self, iterator: Id, exhausted: Pc) -> Step<Id> {
        if self.peek(iterator)? == of_kind(Kind::AsciiIterator) {
            self.classify(iterator)?;
            return self.next_character(iterator);
        }
        let mut turn = Turn { exhausted, is_private: self.is_private(iterator, exhausted), updates: SmallVec::new() };
        let item = self.step(iterator, &mut turn)?;
        turn.updates.into_iter().for_each(|(object, index, value)| self.set_word(object, index, value));
        Ok(item)
    }

    /// Whether an iterator and those inside it are virtual, and out of reach from `pc` on.
    fn is_private(&self, iterator: Id, pc: Pc) -> bool {
        let live = self.cx.top().code.flow().live(pc);
        let top = self.cx.frames.len() - 1;
        let is_dead = |holder| matches!(holder, Holder::Slot { frame, slot } if frame == top && !live.contains(slot));
        let is_reached = self.cx.held().any(|(holder, id)| !is_dead(holder) && self.cx.reaches(id, iterator));
        let inner = match self.kind(iterator) {
            Some(Kind::Enumerate) => self.cx[iterator].words().get(..1),
            Some(Kind::Zip) => self.cx[iterator].words().get(1..),
            _ => None,
        };
        self.cx[iterator].is_virtual()
            && !is_reached
            && inner.into_iter().flatten().all(|&inner| self.is_private(inner, pc))
    }

    /// Leaves the loop if the condition holds. The runtime does that for iterators that must remember it.
    fn finish_if(&mut self, cond: Cond, turn: &Turn, leaves_no_trace: bool) {
        if turn.is_private || leaves_no_trace {
            let stub = self.stub_at(turn.exhausted);
            self.leave_if(cond, stub);
        } else {
            self.bail_if(cond);
        }
    }

    fn step(&mut self, iterator: Id, turn: &mut Turn) -> Step<Id> {
        self.locked = 0;
        if !self.peek(iterator)?.shape().kind().is_some_and(is_stepped_in_line) {
            return Err(Stop::Generic);
        }
        self.classify(iterator)?;
        if turn.updates.iter().any(|&(object, ..)| object == iterator) {
            return Err(Stop::Generic);
        }
        let one = self.constant(Value::int(1));
        match self.kind(iterator).ok_or(Stop::Generic)? {
            Kind::RangeIterator => self.step_range(iterator, turn),
            kind if let Some(kind) = indexed_by(kind) => {
                let (sequence, index) = (self.word(iterator, 0, of_kind(kind)), self.word(iterator, 1, Type::INT));
                self.materialise(sequence)?;
                self.classify_sequence(sequence)?;
                let (base, position) = (self.register(sequence), self.register(index));
                self.emit(Lir::Alu(Alu::Cmp, position, Src::Mem(field(base, 0))));
                let cannot_grow = matches!(kind, Kind::Tuple | Kind::Bytes);
                self.finish_if(Cond::GREATER_EQUAL, turn, cannot_grow && turn.updates.is_empty());
                let element = self.element_of(sequence)?;
                let item = self.scoped(|this| this.element_at(sequence, element, index));
                turn.updates.push((iterator, 1, self.offset_by(index, one)));
                Ok(item)
            }
            Kind::Enumerate => {
                let (inner, count) = (self.word(iterator, 0, Type::OBJECT), self.word(iterator, 1, Type::DEFINED));
                if self.classify(count)? != Type::INT {
                    return Err(Stop::Generic);
                }
                let item = self.step(inner, turn)?;
                let next = self.int_binary(BinaryOp::Add, count, one)?;
                turn.updates.push((iterator, 1, next));
                self.tuple(&[count, item])
            }
            // Only virtual iterators are known to be distinct, so that their updates can wait.
            Kind::Zip
                if self.cx[iterator].words().len() > 1
                    && self.cx[iterator].words()[1..].iter().all(|&inner| self.is_all_virtual(inner)) =>
            {
                let inner = Ids::from(&self.cx[iterator].words()[1..]);
                let items: Ids = inner.into_iter().map(|inner| self.step(inner, turn)).collect::<Step<_>>()?;
                self.tuple(&items)
            }
            _ => Err(Stop::Generic),
        }
    }

    fn is_all_virtual(&self, iterator: Id) -> bool {
        self.cx[iterator].is_virtual()
            && (self.kind(iterator) != Some(Kind::Enumerate) || self.is_all_virtual(self.cx[iterator].words()[0]))
    }

    fn step_range(&mut self, iterator: Id, turn: &mut Turn) -> Step<Id> {
        let [next, stop, step] = [0, 1, 2].map(|index| self.word(iterator, index, Type::INT));
        let ascends = self.sample(step)?.as_small_int().is_some_and(|step| step > 0);
        if self.cx[step].constant().is_none() {
            self.compare_with(step, Value::int(0));
            self.retry_if(if ascends { Cond::LESS } else { Cond::GREATER });
        }
        let (position, limit) = (self.register(next), self.operand(stop));
        self.emit(Lir::Alu(Alu::Cmp, position, limit));
        self.finish_if(if ascends { Cond::GREATER_EQUAL } else { Cond::LESS_EQUAL }, turn, turn.updates.is_empty());
        turn.updates.push((iterator, 0, self.offset_by(next, step)));
        Ok(next)
    }
}
