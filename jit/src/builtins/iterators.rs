//! Iterating over builtin containers, forwards and backwards.

use super::adapters::{next_enumerated, next_filtered, next_mapped, next_zipped};
use super::collection::range::next_in_wide;
use super::collection::{dict, range};
use super::file::next_line;
use super::modules::array;
use super::modules::selections::next_selection;
use super::native::buffer;
use super::operators::plain_length;
use crate::heap::{Gc, GcVec, Object};
use crate::name::Name;
use crate::object::{self as kinds};
use crate::object::{
    AnySet, Cursor, Dict, DictEntry, Kind, List, ListIterator, Range, RangeIterator, Tuple, TupleIterator, Walk,
};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The kinds of the builtin iterators.
macro_rules! iterator_kinds {
    ($($kind:ident => $step:ident $(($argument:expr))?,)*) => {
        #[inline]
        pub fn is_iterator(kind: Kind) -> bool {
            matches!(kind, $(Kind::$kind)|*)
        }

        /// The next item of a builtin iterator; `None` once it is exhausted.
        #[inline]
        pub fn next(vm: &mut Vm, iterator: Value) -> PyResult<Option<Value>> {
            // Each step is a function of its own, so that none pays for the registers of the others, and gives its
            // result in two registers.
            let step: fn(&mut Vm, Value) -> PyResult = match iterator.kind() {
                $(Some(Kind::$kind) => |vm, iterator| {
                    iterator.cast::<kinds::$kind>().map_or(Ok(None), |iterator| $step(vm, iterator $(, $argument)?)).map(Option::unwrap_or_default)
                },)*
                _ => return Ok(None),
            };
            step(vm, iterator).map(Value::defined)
        }
    };
}

iterator_kinds! {
    RangeIterator => next_in_range,
    WideRangeIterator => next_in_wide,
    ListIterator => next_in_list,
    TupleIterator => next_in_tuple,
    Enumerate => next_enumerated,
    Zip => next_zipped,
    Selections => next_selection,
    Map => next_mapped,
    Filter => next_filtered,
    AsciiIterator => walk_on(next_in_ascii),
    StrIterator => walk_on(next_character),
    BytesIterator => next_byte,
    ByteArrayIterator => next_byte,
    ArrayIterator => walk_on(next_in_array),
    SetIterator => walk_on(next_element),
    KeyIterator => walk_on(|vm, cursor| Ok(next_entry(vm, cursor)?.map(|entry| entry.key))),
    ValueIterator => walk_on(|vm, cursor| Ok(next_entry(vm, cursor)?.map(|entry| entry.value))),
    ItemIterator => walk_on(|vm, cursor| Ok(next_entry(vm, cursor)?.map(|entry| pair(vm, entry)))),
    ReversedKeys => walk_on(|vm, cursor| Ok(previous_entry(vm, cursor)?.map(|entry| entry.key))),
    ReversedValues => walk_on(|vm, cursor| Ok(previous_entry(vm, cursor)?.map(|entry| entry.value))),
    ReversedItems => walk_on(|vm, cursor| Ok(previous_entry(vm, cursor)?.map(|entry| pair(vm, entry)))),
    ReversedList => walk_on(previous_in_list),
    Reversed => previous_by_index,
    File => next_line,
}

pub type Next = PyResult<Option<Value>>;

fn walk<T: Object>(vm: &mut Vm, wrap: fn(Cursor) -> T, source: Value, position: usize) -> Value {
    let length = plain_length(source).unwrap_or(0) as u32;
    vm.heap.alloc(wrap(Cursor { source, position, expected: length, remaining: length })).into()
}

/// An iterator over a builtin container; a builtin iterator gives itself.
pub fn iterate(vm: &mut Vm, iterable: Value) -> Next {
    let (Some(kind), index) = (iterable.kind(), Value::int(0)) else { return Ok(None) };
    let dict = || dict::viewed(iterable).map_or(iterable, Gc::value);
    Ok(match kind {
        Kind::List => iterable.cast().map(|list| vm.heap.alloc(ListIterator { list, index }).into()),
        Kind::Tuple => iterable.cast().map(|tuple| vm.heap.alloc(TupleIterator { tuple, index }).into()),
        Kind::Range => iterable
            .cast::<Range>()
            .map(|range| vm.heap.alloc(RangeIterator { next: range.start, stop: range.stop, step: range.step }).into()),
        Kind::WideRange => range::iterate_wide(vm, iterable),
        Kind::Str if iterable.cast::<kinds::Str>().is_some_and(|text| text.is_ascii) => {
            Some(walk::<kinds::AsciiIterator>(vm, Walk, iterable, 0))
        }
        Kind::Str => Some(walk::<kinds::StrIterator>(vm, Walk, iterable, 0)),
        Kind::Bytes => Some(vm.heap.alloc(kinds::BytesIterator { source: iterable, index }).into()),
        Kind::ByteArray => Some(vm.heap.alloc(kinds::ByteArrayIterator { source: iterable, index }).into()),
        Kind::Array => Some(walk::<kinds::ArrayIterator>(vm, Walk, iterable, 0)),
        Kind::Set | Kind::FrozenSet => Some(walk::<kinds::SetIterator>(vm, Walk, iterable, 0)),
        Kind::Dict | Kind::DictKeys => Some(walk::<kinds::KeyIterator>(vm, Walk, dict(), 0)),
        Kind::DictValues => Some(walk::<kinds::ValueIterator>(vm, Walk, dict(), 0)),
        Kind::DictItems => Some(walk::<kinds::ItemIterator>(vm, Walk, dict(), 0)),
        _ => is_iterator(kind).then_some(iterable),
    })
}

/// What iterating would give, all at once, for the containers that have their items ready.
pub fn stored_items(vm: &mut Vm, iterable: Value) -> Option<GcVec<Value>> {
    fn gather(vm: &mut Vm, count: usize, mut items: impl Iterator<Item = Value>) -> Option<GcVec<Value>> {
        Some(GcVec::from_fn(&mut vm.heap, count, |_| items.next().unwrap_or(Value::NONE)))
    }
    if let Some(walk) = iterable.cast::<kinds::ReversedList>() {
        let cursor = &mut walk.edit_plain().0;
        let items = cursor.source.cast::<List>()?.items().get(..cursor.position)?;
        cursor.source = Value::NONE;
        return gather(vm, items.len(), items.iter().rev().copied());
    }
    let (count, dict) = (plain_length(iterable)?, iterable.cast::<Dict>().or_else(|| dict::viewed(iterable)));
    let entries = || dict.map_or(&[][..], |dict| dict.get().entries()).iter().filter(|entry| !entry.key.is_undefined());
    match iterable.kind()? {
        Kind::Dict | Kind::DictKeys => gather(vm, count, entries().map(|entry| entry.key)),
        Kind::DictValues => gather(vm, count, entries().map(|entry| entry.value)),
        Kind::Str if count < 1 << 28 => {
            let mut items = GcVec::filled(&mut vm.heap, count, Value::NONE);
            items.iter_mut().zip(iterable.as_str()?.chars()).for_each(|(item, letter)| *item = vm.character(letter));
            Some(items)
        }
        Kind::Set | Kind::FrozenSet => Some(AnySet::of(iterable)?.elements(&mut vm.heap)),
        Kind::Bytes | Kind::ByteArray if count < 1 << 28 => {
            gather(vm, count, buffer(iterable)?.iter().map(|&byte| Value::int(byte.into())))
        }
        _ => None,
    }
}

/// `__reversed__` of a list, a range, a dict or a view.
pub fn reverse_builtin(vm: &mut Vm, container: Value) -> Option<Value> {
    let dict = container.cast::<Dict>().or_else(|| dict::viewed(container));
    let (source, end) = dict.map_or((container, 0), |dict| (dict.value(), dict.entries().len()));
    match container.kind()? {
        Kind::List => Some(walk::<kinds::ReversedList>(vm, Walk, container, plain_length(container)?)),
        Kind::Dict | Kind::DictKeys => Some(walk::<kinds::ReversedKeys>(vm, Walk, source, end)),
        Kind::DictValues => Some(walk::<kinds::ReversedValues>(vm, Walk, source, end)),
        Kind::DictItems => Some(walk::<kinds::ReversedItems>(vm, Walk, source, end)),
        _ => range::reversed(vm, container),
    }
}

/// Takes a step that moves a cursor, and runs no Python code. The cursor lets go of its container at the end.
#[inline(always)]
fn walk_on<const CLASS: u8>(vm: &mut Vm, walk: Gc<Walk<CLASS>>, step: impl Fn(&mut Vm, &mut Cursor) -> Next) -> Next
where
    Walk<CLASS>: Object,
{
    let cursor = &mut walk.edit_plain().0;
    let item = if cursor.source.is_none() { None } else { step(vm, cursor)? };
    if item.is_none() {
        cursor.source = Value::NONE;
    }
    Ok(item)
}

#[inline]
fn next_in_range(_: &mut Vm, iterator: Gc<RangeIterator>) -> Next {
    let [next, stop, step] = [iterator.next, iterator.stop, iterator.step].map(|int| int.bits() as i64);
    Ok((if step > 0 { next < stop } else { next > stop })
        .then(|| std::mem::replace(&mut iterator.edit_plain().next, Value::from_bits((next + step) as u64))))
}

#[inline]
fn next_in_slice<T: Copy>(items: &[T], index: &mut Value) -> Option<T> {
    let position = index.bits() as usize / 2;
    *index = Value::size(if position < items.len() { position + 1 } else { Value::MAX_INT as usize });
    items.get(position).copied()
}

#[inline]
fn next_in_list(_: &mut Vm, iterator: Gc<ListIterator>) -> Next {
    Ok(next_in_slice(iterator.list.items(), &mut iterator.edit_plain().index))
}

#[inline]
fn next_in_tuple(_: &mut Vm, iterator: Gc<TupleIterator>) -> Next {
    Ok(next_in_slice(iterator.tuple.tail(), &mut iterator.edit_plain().index))
}

#[inline]
fn next_in_ascii(vm: &mut Vm, cursor: &mut Cursor) -> Next {
    cursor.position += 1;
    Ok(cursor
        .source
        .as_str()
        .and_then(|text| text.as_bytes().get(cursor.position - 1))
        .map(|&byte| vm.character(byte.into())))
}

fn next_character(vm: &mut Vm, cursor: &mut Cursor) -> Next {
    Ok(cursor.source.as_str().and_then(|text| text[cursor.position..].chars().next()).map(|letter| {
        cursor.position += letter.len_utf8();
        vm.character(letter)
    }))
}

#[inline]
fn next_byte<const MUTABLE: bool>(_: &mut Vm, iterator: Gc<kinds::ByteIterator<MUTABLE>>) -> Next
where
    kinds::ByteIterator<MUTABLE>: Object,
{
    let byte = next_in_slice(buffer(iterator.source).unwrap_or_default(), &mut iterator.edit_plain().index);
    Ok(byte.map(|byte| Value::int(byte.into())))
}

fn next_in_array(vm: &mut Vm, cursor: &mut Cursor) -> Next {
    cursor.position += 1;
    let source = cursor.source.cast().filter(|&source| cursor.position <= array::length(source));
    Ok(source.map(|source| array::item(vm, source, cursor.position - 1)))
}

#[inline]
fn next_element(vm: &mut Vm, cursor: &mut Cursor) -> Next {
    match AnySet::of(cursor.source).filter(|set| set.count() as u32 == cursor.expected) {
        Some(set) => Ok(set.next_entry(&mut cursor.position).map(|entry| entry.key)),
        None => raise!(vm, RuntimeError, "Set changed size during iteration"),
    }
}

#[inline]
fn unchanged_dict(vm: &mut Vm, cursor: &Cursor) -> PyResult<Gc<Dict>> {
    let dict = cursor.source.cast::<Dict>().filter(|dict| dict.count() as u32 == cursor.expected);
    dict.ok_or_else(|| vm.error(Exception::RuntimeError, "dictionary changed size during iteration"))
}

#[inline]
fn next_entry(vm: &mut Vm, cursor: &mut Cursor) -> PyResult<Option<DictEntry>> {
    let entry = unchanged_dict(vm, cursor)?.next_entry(&mut cursor.position);
    match cursor.remaining.checked_sub(entry.is_some().into()) {
        Some(remaining) => cursor.remaining = remaining,
        None => return raise!(vm, RuntimeError, "dictionary keys changed during iteration"),
    }
    Ok(entry)
}

fn previous_entry(vm: &mut Vm, cursor: &mut Cursor) -> PyResult<Option<DictEntry>> {
    let entries = unchanged_dict(vm, cursor)?.get().entries();
    let found = entries[..cursor.position.min(entries.len())].iter().rposition(|entry| !entry.key.is_undefined());
    cursor.position = found.unwrap_or(0);
    Ok(found.map(|position| entries[position]))
}

#[inline]
fn pair(vm: &mut Vm, entry: DictEntry) -> Value {
    Tuple::new(&mut vm.heap, &[entry.key, entry.value]).into()
}

fn previous_in_list(_: &mut Vm, cursor: &mut Cursor) -> Next {
    cursor.position = cursor.position.wrapping_sub(1);
    Ok(cursor.source.cast::<List>().and_then(|list| list.items().get(cursor.position).copied()))
}

fn previous_by_index(vm: &mut Vm, walk: Gc<kinds::Reversed>) -> Next {
    let Cursor { source, position, .. } = walk.0;
    let Some(position) = position.checked_sub(1) else { return Ok(None) };
    walk.edit_plain().0.position = position;
    if let Some(text) = source.cast::<kinds::Str>() {
        return Ok(Some(vm.character_at(text, position)));
    }
    if let Some(&item) = source.cast::<Tuple>().and_then(|tuple| tuple.tail().get(position)) {
        return Ok(Some(item));
    }
    if let Some(&byte) =
        buffer(source).filter(|_| source.kind() != Some(Kind::Array)).and_then(|bytes| bytes.get(position))
    {
        return Ok(Some(Value::int(byte.into())));
    }
    let index = vm.int(position as i64);
    let item = vm.find_item(source, index, Exception::PAST_THE_END);
    if !matches!(item, Ok(Some(_))) {
        walk.edit_plain().0.position = 0;
    }
    item
}

pub fn new_reversed(vm: &mut Vm, sequence: Value) -> PyResult {
    if let Some(iterator) = reverse_builtin(vm, sequence) {
        return Ok(iterator);
    }
    let class = vm.class_of(sequence);
    let method = vm.lookup(class, Name::REVERSED);
    if method.map_or_else(|| vm.lookup(class, Name::GETITEM).is_none(), Value::is_none) {
        return raise!(vm, TypeError, "'{}' object is not reversible", vm.class_name(sequence));
    }
    if let Some(iterator) = vm.call_special(sequence, Name::REVERSED, &[])? {
        return Ok(iterator);
    }
    let length = vm.len(sequence)?;
    Ok(walk::<kinds::Reversed>(vm, Walk, sequence, length))
}

impl Vm {
    /// Visits an iterable's items until the visitor gives `Some`.
    #[inline(always)]
    pub fn find_in<T>(
        &mut self,
        iterable: Value,
        mut visit: impl FnMut(&mut Self, Value) -> PyResult<Option<T>>,
    ) -> PyResult<Option<T>> {
        let indexed = matches!(iterable.kind(), Some(Kind::List | Kind::Tuple));
        let (iterator, mut index) = (if indexed { Value::NONE } else { self.iterate(iterable)? }, 0);
        loop {
            let item = if indexed {
                self.safepoint();
                super::collection::sequence::values(iterable).and_then(|items| items.get(index)).copied()
            } else {
                self.next(iterator)?
            };
            let Some(item) = item else { return Ok(None) };
            if let Some(found) = visit(self, item)? {
                return Ok(Some(found));
            }
            index += 1;
        }
    }

    #[inline]
    pub fn for_each(
        &mut self,
        iterable: Value,
        mut visit: impl FnMut(&mut Self, Value) -> PyResult<()>,
    ) -> PyResult<()> {
        self.find_in(iterable, |vm, item| visit(vm, item).map(|()| None::<()>)).map(drop)
    }
}
