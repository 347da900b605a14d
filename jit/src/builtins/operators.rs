//! Operators on builtin values: the choice of an implementation by the operands' kinds.
//!
//! The left operand is never an instance. The right one may be, and is unwrapped only where its class plays no part.

use super::collection::{dict, list, range, sequence, set};
use super::modules::array;
use super::native::buffer;
use super::number::{self, Int, Number};
use super::{bytes, text};
use crate::bytecode::BinaryOp;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{AnySet, Array, ByteArray, Bytes, Dict, Kind, List, Str, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub fn binary(vm: &mut Vm, op: BinaryOp, left: Value, operand: Value) -> PyResult<Option<Value>> {
    let right = vm.payload(operand);
    if let Some(number) = Number::of(left) {
        if let (Some(_), Some(_), BinaryOp::And | BinaryOp::Or | BinaryOp::Xor) = (left.as_bool(), right.as_bool(), op)
        {
            let bits = number::binary(vm, op, number, Number::Int(Int::Small((right == Value::TRUE).into())))?;
            return Ok(Some(Value::bool(bits == Some(Value::int(1)))));
        }
        return match (number, Number::of(right)) {
            (_, Some(right)) => number::binary(vm, op, number, right),
            (Number::Int(count), None) if op == BinaryOp::Multiply => sequence::repeat(vm, right, count),
            _ => Ok(None),
        };
    }
    match (op, left.kind()) {
        (BinaryOp::Add, _) => sequence::concatenate(vm, left, right),
        (BinaryOp::Multiply, _) => Int::of(right).map_or(Ok(None), |count| sequence::repeat(vm, left, count)),
        (BinaryOp::Modulo, Some(Kind::Str | Kind::Bytes | Kind::ByteArray)) => {
            text::percent::format(vm, left, operand).map(Some)
        }
        (BinaryOp::Or, Some(Kind::Dict)) if right.kind() == Some(Kind::Dict) => {
            let union = left.cast::<Dict>().map(|dict| dict.copy(&mut vm.heap));
            union.map(|union| vm.update_dict(union, operand).map(|()| union.value())).transpose()
        }
        (BinaryOp::Or | BinaryOp::And | BinaryOp::Subtract | BinaryOp::Xor, _) => set::binary(vm, op, left, operand),
        _ => Ok(None),
    }
}

/// Only what changes `left` in place; on `None`, go on to [`binary`].
pub fn in_place(vm: &mut Vm, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    let changed = match (op, left.kind()) {
        (BinaryOp::Add, Some(Kind::List)) => left.cast().map(|list| list::extend(vm, list, right)),
        (BinaryOp::Add, Some(Kind::ByteArray)) => bytes::add_in_place(vm, left, right),
        (BinaryOp::Add, Some(Kind::Array)) => array::add_in_place(vm, left, right),
        (BinaryOp::Multiply, Some(Kind::List | Kind::ByteArray | Kind::Array)) => {
            vm.try_index(right)?.map(|count| sequence::repeat_in_place(vm, left, count))
        }
        (BinaryOp::Or, Some(Kind::Dict)) => left.cast().map(|dict| vm.update_dict(dict, right)),
        (_, Some(Kind::Set)) => AnySet::of(left)
            .zip(AnySet::of(vm.payload(right)))
            .and_then(|(left, right)| set::updater(op).map(|update| update(vm, left, right.value()))),
        _ => None,
    };
    Ok(changed.transpose()?.map(|()| left))
}

/// What is tried once both operands have declined: a sequence repeats by `__index__`, or says what it wanted.
pub fn sequence_fallback(vm: &mut Vm, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    let is_sequence = |value: Value| {
        matches!(value.kind(), Some(Kind::List | Kind::Tuple | Kind::Str | Kind::Bytes | Kind::ByteArray | Kind::Array))
    };
    let (first, second) = (vm.payload(left), vm.payload(right));
    let (own, other) = (vm.class_name(first), vm.class_name(right));
    match op {
        BinaryOp::Add if buffer(first).is_some() => raise!(vm, TypeError, "can't concat {other} to {own}"),
        BinaryOp::Add if is_sequence(first) => {
            raise!(vm, TypeError, "can only concatenate {own} (not \"{other}\") to {own}")
        }
        BinaryOp::Multiply if is_sequence(first) || is_sequence(second) => {
            let (items, count) = if is_sequence(first) { (first, right) } else { (second, left) };
            match vm.try_index(count)? {
                Some(count) => sequence::repeat(vm, items, count),
                None => raise!(vm, TypeError, "can't multiply sequence by non-int of type '{}'", vm.class_name(count)),
            }
        }
        _ => Ok(None),
    }
}

/// The length of a builtin container other than a range.
#[inline]
pub fn plain_length(value: Value) -> Option<usize> {
    match value.kind()? {
        Kind::List => value.cast::<List>().map(|list| list.items().len()),
        Kind::Tuple => value.cast::<Tuple>().map(|tuple| tuple.tail().len()),
        Kind::Str => value.cast::<Str>().map(|text| text.chars()),
        Kind::Dict => value.cast::<Dict>().map(|dict| dict.count()),
        Kind::Set | Kind::FrozenSet => AnySet::of(value).map(AnySet::count),
        Kind::Bytes => value.cast::<Bytes>().map(|bytes| bytes.tail().len()),
        Kind::ByteArray => value.cast::<ByteArray>().map(|array| array.bytes.len()),
        Kind::Array => value.cast::<Array>().map(array::length),
        _ => dict::viewed(value).map(|dict| dict.count()),
    }
}

pub fn length(vm: &mut Vm, value: Value) -> PyResult<Option<usize>> {
    plain_length(value).map_or_else(|| range::length(vm, value), |length| Ok(Some(length)))
}

pub fn truth(value: Value) -> bool {
    match Number::of(value) {
        Some(Number::Int(int)) => int.clamped() != 0,
        Some(Number::Float(float)) => float != 0.0,
        None => plain_length(value).map_or_else(|| !value.is_none() && !range::is_empty(value), |length| length != 0),
    }
}

pub fn contains(vm: &mut Vm, container: Value, item: Value) -> PyResult<Option<bool>> {
    let found = match container.kind() {
        Some(Kind::Dict) => container.cast().map(|dict: Gc<Dict>| Ok(dict.lookup(vm, item)?.is_some())),
        Some(Kind::Set | Kind::FrozenSet) => AnySet::of(container).map(|set| set::contains(vm, set, item)),
        Some(Kind::List | Kind::Tuple | Kind::Array) => {
            Some(sequence::find(vm, container, item, 0..usize::MAX).map(|at| at.is_some()))
        }
        Some(Kind::Str | Kind::Bytes | Kind::ByteArray) => Some(text::search::contains(vm, container, item)),
        Some(Kind::DictKeys | Kind::DictItems) => Some(dict::view_contains(vm, container, item)),
        Some(Kind::Range | Kind::WideRange) => Some(range::contains(vm, container, item)),
        _ => None,
    };
    found.transpose()
}

impl Vm {
    #[inline]
    pub fn len(&mut self, value: Value) -> PyResult<usize> {
        length(self, value)?.map_or_else(|| self.len_by_method(value), Ok)
    }

    fn len_by_method(&mut self, value: Value) -> PyResult<usize> {
        let Some(result) = self.call_special(value, Name::LEN, &[])? else {
            return raise!(self, TypeError, "object of type '{}' has no len()", self.class_name(value));
        };
        match self.any_index(result)? {
            length if length.clamped() < 0 => raise!(self, ValueError, "__len__() should return >= 0"),
            length => sequence::index_sized(self, length).map(|length| length as usize),
        }
    }
}
