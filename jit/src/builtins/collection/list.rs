//! The list class, and gathering any iterable's items into a list.

use super::items::position;
use super::sequence::{position_for, values};
use super::{range, sort};
use crate::builtins::iterators::stored_items;
use crate::builtins::native::{Table, natives};
use crate::builtins::operators::plain_length;
use crate::heap::{Gc, GcVec};
use crate::name::Name;
use crate::object::List;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "list.__init__" => initialise,
    "list.append" => append,
    "list.extend" => extend,
    "list.insert" => insert,
    "list.pop" => pop,
    "list.remove" => remove,
    "list.clear" => clear,
    "list.copy" => |vm: &mut Vm, list: Gc<List>| vm.collect(list.value()),
    "list.reverse" => reverse,
    "list.sort" ["*", "key", "reverse"] => sort::sort,
};

impl Vm {
    /// The builtin container inside an instance of a subclass that inherits `__iter__`; otherwise the value itself.
    #[inline]
    pub fn as_iterated(&mut self, iterable: Value) -> Value {
        let inner = self.payload(iterable);
        let is_inherited = inner != iterable
            && plain_length(inner).is_some()
            && self.lookup(self.class_of(iterable), Name::ITER) == self.lookup(self.class_of(inner), Name::ITER);
        if is_inherited { inner } else { iterable }
    }

    /// A new list of an iterable's items.
    #[inline]
    pub fn collect(&mut self, iterable: Value) -> PyResult<Gc<List>> {
        let iterable = self.as_iterated(iterable);
        if let Some(list) = iterable.cast::<List>() {
            let items = GcVec::from_slice(&mut self.heap, list.items());
            return Ok(list.derive(&mut self.heap, items));
        }
        if let Some(items) = range::all_items(self, iterable)?.or_else(|| stored_items(self, iterable)) {
            return Ok(List::from_vec(&mut self.heap, items));
        }
        let items = GcVec::with_capacity(&mut self.heap, plain_length(iterable).unwrap_or(0));
        let list = List::from_vec(&mut self.heap, items);
        extend(self, list, iterable).map(|()| list)
    }

    /// An iterable's items, which are stale once Python code runs.
    #[inline]
    pub fn items_of<'items>(&mut self, iterable: Value) -> PyResult<&'items [Value]> {
        values(iterable).map_or_else(|| self.collect(iterable).map(Gc::<List>::items), Ok)
    }
}

pub fn new(vm: &mut Vm, iterable: Option<Value>) -> PyResult<Gc<List>> {
    match iterable {
        Some(iterable) => vm.collect(iterable),
        None => Ok(List::new(&mut vm.heap, &[])),
    }
}

fn initialise(vm: &mut Vm, list: Gc<List>, iterable: Option<Value>) -> PyResult<()> {
    clear(vm, list)?;
    iterable.map_or(Ok(()), |iterable| extend(vm, list, iterable))
}

#[inline]
fn append(vm: &mut Vm, list: Gc<List>, item: Value) -> PyResult<()> {
    vm.check_size(list.items().len() * 2, size_of::<Value>())?;
    list.push(vm, item);
    Ok(())
}

pub fn extend(vm: &mut Vm, list: Gc<List>, iterable: Value) -> PyResult<()> {
    let iterable = if vm.payload(iterable) == list.value() { list.value() } else { iterable };
    let Some(items) = values(iterable) else { return vm.for_each(iterable, |vm, item| append(vm, list, item)) };
    vm.check_size((list.items().len() + items.len()) * 2, size_of::<Value>())?;
    list.extend(vm, items);
    Ok(())
}

/// Where `insert` puts an item.
#[inline]
pub fn insertion_point(index: i64, length: usize) -> usize {
    if index < 0 { length.saturating_add_signed(index as isize) } else { length.min(index as usize) }
}

fn insert(vm: &mut Vm, list: Gc<List>, index: i64, item: Value) -> PyResult<()> {
    let length = list.items().len();
    let position = insertion_point(index, length);
    list.push(vm, item);
    let items = list.rearrange();
    items.copy_within(position..length, position + 1);
    items[position] = item;
    Ok(())
}

#[inline]
fn remove_at(list: Gc<List>, position: usize) -> Value {
    let items = list.rearrange();
    let (item, length) = (items[position], items.len());
    items.copy_within(position + 1.., position);
    items.truncate(length - 1);
    item
}

fn pop(vm: &mut Vm, list: Gc<List>, index: Option<i64>) -> PyResult {
    match position(index.unwrap_or(-1), list.items().len()) {
        Some(position) => Ok(remove_at(list, position)),
        None if list.items().is_empty() => raise!(vm, IndexError, "pop from empty list"),
        None => raise!(vm, IndexError, "pop index out of range"),
    }
}

fn remove(vm: &mut Vm, list: Gc<List>, item: Value) -> PyResult<()> {
    let position = position_for(vm, "remove", list.value(), item, 0..usize::MAX)?;
    if position < list.items().len() {
        remove_at(list, position);
    }
    Ok(())
}

fn clear(_: &mut Vm, list: Gc<List>) -> PyResult<()> {
    *list.rearrange() = GcVec::new();
    Ok(())
}

fn reverse(_: &mut Vm, list: Gc<List>) -> PyResult<()> {
    list.rearrange().reverse();
    Ok(())
}
