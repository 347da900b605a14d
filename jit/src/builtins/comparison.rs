//! Order and equality of builtin values, and of the items of containers.

use std::cmp::Ordering;

use super::collection::{dict, range, sequence, set};
use super::modules::array;
use super::native::buffer;
use super::number::Number;
use crate::bytecode::CompareOp;
use crate::object::{AnySet, Kind, Slice, Str, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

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
        Some(Kind::Array) if let Some((left, right)) = left.cast().zip(right.cast()) => {
            return array::compare(vm, op, left, right).map(|holds| Some(holds.into()));
        }
        Some(Kind::Slice) if same_kind => {
            let [left, right] = [left, right].map(|slice| {
                let parts = slice.cast::<Slice>().map(|slice| [slice.start, slice.stop, slice.step]);
                Tuple::new(&mut vm.heap, &parts.unwrap_or_default()).value()
            });
            return sequence::compare(vm, op, left, right).map(Some);
        }
        Some(Kind::Bytes) if right.kind() == Some(Kind::Array) => None,
        Some(Kind::Bytes) if left == right => return Ok(Some(op.accepts(Some(Ordering::Equal)).into())),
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
