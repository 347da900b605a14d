//! Operators on builtin values: the choice of an implementation by the operands' kinds.
//!
//! The left operand is never an instance. The right one may be, and is unwrapped only where its class plays no part.

use std::cmp::Ordering;

use super::collection::{dict, list, range, sequence, set};
use super::modules::array;
use super::native::buffer;
use super::number::{self, Int, Number};
use super::{bytes, text};
use crate::bytecode::{BinaryOp, CompareOp};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{AnySet, Array, ByteArray, Bytes, Dict, Kind, List, Slice, Str, Tuple};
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

impl CompareOp {
    /// Whether operands in this order satisfy it; `None` stands for operands that have no order.
    #[inline]
    pub fn accepts(self, order: Option<Ordering>) -> bool {
        order.map_or(self == Self::NotEqual, |order| match self {
            Self::Less => order.is_lt(),
            Self::LessEqual => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::NotEqual => order.is_ne(),
            Self::Greater => order.is_gt(),
            Self::GreaterEqual => order.is_ge(),
        })
    }

    #[inline]
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }
}

/// The order of two numbers or two strs, which is `None` inside if a NaN is involved.
#[inline(always)]
pub fn plain_order(left: Value, right: Value) -> Option<Option<Ordering>> {
    if let (Some(left), Some(right)) = (left.as_small_int(), right.as_small_int()) {
        return Some(Some(left.cmp(&right)));
    }
    if let (Some(left), Some(right)) = (left.as_small_float(), right.as_small_float()) {
        return Some(left.partial_cmp(&right));
    }
    mixed_order(left, right)
}

fn mixed_order(left: Value, right: Value) -> Option<Option<Ordering>> {
    match left.cast::<Str>() {
        Some(left) => Some(Some(left.order(right.cast()?))),
        None => Some(Number::of(left)?.order(Number::of(right)?)),
    }
}

pub fn compare(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    if let (Some(left), Some(right)) = (AnySet::of(left), AnySet::of(right)) {
        return set::compare_sets(vm, op, left, right).map(|holds| Some(holds.into()));
    }
    let right = vm.payload(right);
    if let Some(order) = plain_order(left, right) {
        return Ok(Some(op.accepts(order).into()));
    }
    let same_kind = left.kind() == right.kind();
    let equal = match left.kind() {
        Some(Kind::List | Kind::Tuple) if same_kind => return sequence::compare(vm, op, left, right).map(Some),
        Some(Kind::Array) if same_kind => {
            let (left, right) = (vm.collect(left)?, vm.collect(right)?);
            return sequence::compare(vm, op, left.value(), right.value()).map(Some);
        }
        Some(Kind::Slice) if same_kind => {
            let [left, right] = [left, right].map(|slice| {
                let parts = slice.cast::<Slice>().map(|slice| [slice.start, slice.stop, slice.step]);
                Tuple::new(&mut vm.heap, &parts.unwrap_or_default()).value()
            });
            return sequence::compare(vm, op, left, right).map(Some);
        }
        Some(Kind::Bytes) if right.kind() == Some(Kind::Array) => None,
        Some(Kind::Bytes | Kind::ByteArray) => {
            return Ok(buffer(left).zip(buffer(right)).map(|(left, right)| op.accepts(Some(left.cmp(right))).into()));
        }
        Some(Kind::Set | Kind::FrozenSet | Kind::DictKeys | Kind::DictItems) => {
            return set::compare(vm, op, left, right);
        }
        _ if !op.is_equality() => None,
        Some(Kind::Dict) => {
            left.cast().zip(right.cast()).map(|(left, right)| dict::equal(vm, left, right)).transpose()?
        }
        Some(Kind::Range | Kind::WideRange) => range::equal(left, right),
        _ => None,
    };
    Ok(equal.map(|equal| (equal == (op == CompareOp::Equal)).into()))
}

/// Identity or `==`, as containers compare their items.
#[inline(always)]
pub fn equal(vm: &mut Vm, left: Value, right: Value) -> PyResult<bool> {
    if left == right || (left.bits() | right.bits()) & 1 == 0 {
        return Ok(left == right);
    }
    if let (Some(left), Some(right)) = (left.as_small_float(), right.as_small_float()) {
        return Ok(left == right);
    }
    match (left.cast::<Str>(), right.cast()) {
        (Some(left), Some(right)) => Ok(left.equals(right)),
        _ => holds(vm, CompareOp::Equal, left, right),
    }
}

/// The truth of a comparison of any two values.
#[inline(always)]
pub fn holds(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult<bool> {
    if let Some(order) = plain_order(left, right) {
        return Ok(op.accepts(order));
    }
    holds_otherwise(vm, op, left, right)
}

fn holds_otherwise(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult<bool> {
    let both_tuples = left.kind() == Some(Kind::Tuple) && right.kind() == Some(Kind::Tuple);
    let result = if both_tuples { sequence::compare(vm, op, left, right)? } else { vm.compare(op, left, right)? };
    result.as_bool().map_or_else(|| vm.truth(result), Ok)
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
        Some(Kind::List | Kind::Tuple) => {
            Some(sequence::find(vm, container, item, 0..usize::MAX).map(|at| at.is_some()))
        }
        Some(Kind::Str | Kind::Bytes | Kind::ByteArray) => Some(text::search::contains(vm, container, item)),
        Some(Kind::DictKeys | Kind::DictItems) => Some(dict::view_contains(vm, container, item)),
        Some(Kind::Range | Kind::WideRange) => Some(range::contains(vm, container, item)),
        Some(Kind::Array) => Some(vm.collect(container).and_then(|items| vm.contains(items.value(), item))),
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
