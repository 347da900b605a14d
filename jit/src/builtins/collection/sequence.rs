//! What sequences share: joining, repeating, comparing and searching. Also the tuple class, which has nothing else.

use std::cmp::Ordering;
use std::ops::Range;

use super::slice::bound;
use crate::builtins::comparison::{equal, plain_order};
use crate::builtins::modules::array;
use crate::builtins::native::{Table, buffer, natives, wrong_type};
use crate::builtins::number::Int;
use crate::builtins::operators::plain_length;
use crate::builtins::text::Flavor;
use crate::bytecode::CompareOp;
use crate::heap::{Gc, GcVec, Heap};
use crate::object::{Array, ByteArray, Bytes, Kind, List, Str, Tuple};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const TOO_LARGE: &str = "cannot fit 'int' into an index-sized integer";

/// The methods of tuples, lists and arrays.
pub const METHODS: Table = natives! {
    "tuple.index" => index,
    "tuple.count" => count,
};

pub fn new_tuple(vm: &mut Vm, iterable: Option<Value>) -> PyResult<Gc<Tuple>> {
    if let Some(tuple) = iterable.and_then(Value::cast) {
        return Ok(tuple);
    }
    let items = iterable.map_or(Ok(&[][..]), |iterable| vm.items_of(iterable))?;
    Ok(Tuple::new(&mut vm.heap, items))
}

/// The items of an exact list or tuple. A list's are stale once Python code runs.
#[inline]
pub fn values<'items>(sequence: Value) -> Option<&'items [Value]> {
    sequence.cast::<List>().map(Gc::<List>::items).or_else(|| sequence.cast::<Tuple>().map(Gc::tail))
}

/// Write access to the storage of a byte array or a typed array, and the width of its items.
pub fn resizable_bytes<'bytes>(vm: &mut Vm, sequence: Value) -> Option<(&'bytes mut GcVec<u8>, usize)> {
    match sequence.cast::<Array>() {
        Some(array) => Some((&mut array.edit(&mut vm.heap).bytes, array::width(array))),
        None => sequence.cast::<ByteArray>().map(|array| (&mut array.edit(&mut vm.heap).bytes, 1)),
    }
}

pub fn index_sized(vm: &mut Vm, int: Int) -> PyResult<i64> {
    int.to_i64().ok_or_else(|| vm.error(Exception::OverflowError, TOO_LARGE))
}

fn joined<T: Copy>(heap: &mut Heap, left: &[T], right: &[T]) -> GcVec<T> {
    let mut joined = GcVec::with_capacity(heap, left.len() + right.len());
    joined.extend_from_slice(heap, left);
    joined.extend_from_slice(heap, right);
    joined
}

fn is_immutable(sequence: Value) -> bool {
    matches!(sequence.kind(), Some(Kind::Str | Kind::Bytes | Kind::Tuple))
}

pub fn concatenate(vm: &mut Vm, left: Value, right: Value) -> PyResult<Option<Value>> {
    if let (Some(first), Some(second)) = (left.cast::<Str>(), right.cast::<Str>()) {
        vm.check_text_size(first.size() + second.size())?;
        return Ok(Some(match (first.size(), second.size()) {
            (0, _) => right,
            (_, 0) => left,
            _ => Str::concatenate(&mut vm.heap, first, second).into(),
        }));
    }
    if is_immutable(left) && left.kind() == right.kind() && plain_length(right) == Some(0) {
        return Ok(Some(left));
    }
    if let (Some(first), Some(second), true) = (values(left), values(right), left.kind() == right.kind()) {
        vm.check_size(first.len() + second.len(), size_of::<Value>())?;
        if left.kind() == Some(Kind::Tuple) {
            return Ok(Some(Tuple::joined(&mut vm.heap, &[first, second]).into()));
        }
        let items = joined(&mut vm.heap, first, second);
        return Ok(Some(List::from_vec(&mut vm.heap, items).into()));
    }
    let (Some(first), Some(second)) = (buffer(left), buffer(right)) else { return Ok(None) };
    vm.check_size(first.len() + second.len(), 1)?;
    if left.kind() == Some(Kind::Bytes) {
        return Ok(Some(Bytes::joined(&mut vm.heap, &[first, second]).into()));
    }
    let bytes = joined(&mut vm.heap, first, second);
    Ok(Some(match left.cast::<Array>() {
        Some(array) => {
            let typecode = array::alike(vm, array, right)?.typecode;
            vm.heap.alloc(Array { bytes, typecode }).into()
        }
        None => vm.heap.alloc(ByteArray { bytes }).into(),
    }))
}

fn repeated<T: Copy>(vm: &mut Vm, items: &[T], count: Int) -> PyResult<GcVec<T>> {
    let total = items.len().saturating_mul(index_sized(vm, count)?.max(0) as usize);
    vm.check_size(total, size_of::<T>())?;
    if let &[item] = items {
        return Ok(GcVec::filled(&mut vm.heap, total, item));
    }
    let mut result = GcVec::with_capacity(&mut vm.heap, total);
    result.extend_from_slice(&mut vm.heap, &items[..items.len().min(total)]);
    result.repeat_to(total);
    Ok(result)
}

pub fn repeat(vm: &mut Vm, sequence: Value, count: Int) -> PyResult<Option<Value>> {
    if count.clamped() == 1 && is_immutable(sequence) {
        return Ok(Some(sequence));
    }
    if let Some(items) = values(sequence) {
        let items = repeated(vm, items, count)?;
        return Ok(Some(match sequence.cast::<List>() {
            Some(list) => list.derive(&mut vm.heap, items).into(),
            None => Tuple::new(&mut vm.heap, &items).into(),
        }));
    }
    if let Some(text) = sequence.cast::<Str>() {
        let times = index_sized(vm, count)?.max(0) as usize;
        vm.check_text_size(text.size().saturating_mul(times))?;
        return Ok(Some(Str::repeated(&mut vm.heap, text, times).into()));
    }
    let Some(bytes) = buffer(sequence) else { return Ok(None) };
    let bytes = repeated(vm, bytes, count)?;
    Ok(Some(match (sequence.cast::<Array>(), Flavor::of(sequence)) {
        (Some(array), _) => vm.heap.alloc(Array { bytes, typecode: array.typecode }).into(),
        (_, Flavor::ByteArray) => vm.heap.alloc(ByteArray { bytes }).into(),
        (_, flavor) => flavor.make(vm, &bytes),
    }))
}

pub fn repeat_in_place(vm: &mut Vm, sequence: Value, count: Int) -> PyResult<()> {
    if let Some(list) = sequence.cast::<List>() {
        *list.admit(vm, &[]) = repeated(vm, list.items(), count)?;
    } else if let Some((bytes, _)) = resizable_bytes(vm, sequence) {
        *bytes = repeated(vm, bytes, count)?;
    }
    Ok(())
}

/// Compares two lists or two tuples by their first items that differ.
pub fn compare(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult {
    let both = || (values(left).unwrap_or_default(), values(right).unwrap_or_default());
    if op.is_equality() && both().0.len() != both().1.len() && left.kind() == Some(Kind::List) {
        return Ok((op == CompareOp::NotEqual).into());
    }
    vm.check_stack()?;
    let mut index = 0;
    while let (Some(lefts), Some(rights)) = (both().0.get(index..), both().1.get(index..))
        && let Some(same) = lefts.iter().zip(rights).position(|(left, right)| left != right)
    {
        let (left, right) = (lefts[same], rights[same]);
        if let Some(Some(order @ (Ordering::Less | Ordering::Greater))) = plain_order(left, right) {
            return Ok(op.accepts(Some(order)).into());
        }
        if !equal(vm, left, right)? {
            return if op.is_equality() { Ok((op == CompareOp::NotEqual).into()) } else { vm.compare(op, left, right) };
        }
        index += same + 1;
    }
    Ok(op.accepts(Some(both().0.len().cmp(&both().1.len()))).into())
}

/// The first position in a range of a list, a tuple or an array that holds an equal item.
pub fn find(vm: &mut Vm, sequence: Value, item: Value, within: Range<usize>) -> PyResult<Option<usize>> {
    if let Some(array) = sequence.cast() {
        return array::find(vm, array, item, within);
    }
    let mut position = within.start;
    loop {
        let rest =
            values(sequence).and_then(|items| items.get(position..within.end.min(items.len()))).unwrap_or_default();
        // Two small ints are equal only if they are identical.
        let Some(skipped) = rest.iter().position(|other| *other == item || (other.bits() | item.bits()) & 1 != 0)
        else {
            return Ok(None);
        };
        if equal(vm, rest[skipped], item)? {
            return Ok(Some(position + skipped));
        }
        position += skipped + 1;
    }
}

/// A receiver as a list, a tuple or an array.
fn searchable(vm: &mut Vm, receiver: Value) -> PyResult {
    let sequence = vm.payload(receiver);
    match sequence.kind() {
        Some(Kind::List | Kind::Tuple | Kind::Array) => Ok(sequence),
        _ => Err(wrong_type(vm, "a list or a tuple", receiver)),
    }
}

/// The position of an item for the method `index` or `remove`, which fails without one.
pub fn position_for(vm: &mut Vm, method: &str, receiver: Value, item: Value, within: Range<usize>) -> PyResult<usize> {
    let sequence = searchable(vm, receiver)?;
    find(vm, sequence, item, within)?.ok_or_else(|| {
        let class = vm.class_name(sequence);
        vm.error(Exception::ValueError, &format!("{class}.{method}(x): x not in {class}"))
    })
}

fn index(vm: &mut Vm, receiver: Value, item: Value, start: Option<Value>, stop: Option<Value>) -> PyResult<usize> {
    let mut place = |given: Option<Value>, default| match given.map(|given| bound(vm, given)).transpose()? {
        None => Ok(default),
        Some(None) => raise!(vm, TypeError, "slice indices must be integers or have an __index__ method"),
        Some(Some(int)) if int.clamped() < 0 => {
            Ok(vm.len(vm.payload(receiver))?.saturating_add_signed(int.clamped() as isize))
        }
        Some(Some(int)) => Ok(int.clamped() as usize),
    };
    let within = place(start, 0)?..place(stop, usize::MAX)?;
    position_for(vm, "index", receiver, item, within)
}

fn count(vm: &mut Vm, receiver: Value, item: Value) -> PyResult<usize> {
    let (sequence, mut count, mut from) = (searchable(vm, receiver)?, 0, 0);
    while let Some(position) = find(vm, sequence, item, from..usize::MAX)? {
        (count, from) = (count + 1, position + 1);
    }
    Ok(count)
}
