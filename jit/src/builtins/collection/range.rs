//! Ranges. Making, measuring and listing a narrow one uses machine ints; all else is written once, on big ints.

use dashu_int::IBig;

use super::items::bad_key;
use super::sequence;
use super::slice::Bounds;
use crate::builtins::comparison::equal as items_equal;
use crate::builtins::native::{Parameter, Table, natives, wrong_type};
use crate::builtins::number::Int;
use crate::builtins::number::int::big_divmod;
use crate::heap::{Gc, GcVec};
use crate::object::{Range, Slice, WideRange, WideRangeIterator};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "range.index" => index,
    "range.count" => |vm: &mut Vm, range: Steps, item| Ok(usize::from(range.position(vm, item)?.is_some())),
};

pub const GETTERS: Table = natives! {
    "range.start" => part::<0>,
    "range.stop" => part::<1>,
    "range.step" => part::<2>,
};

pub fn new(vm: &mut Vm, first: Int, stop: Option<Int>, step: Option<Int>) -> PyResult {
    let (start, stop) = stop.map_or((Int::Small(0), first), |stop| (first, stop));
    let step = step.unwrap_or(Int::Small(1));
    if step.clamped() == 0 {
        return raise!(vm, ValueError, "range() arg 3 must not be zero");
    }
    Ok(make(vm, [start, stop, step].map(Int::value)))
}

#[inline]
fn make(vm: &mut Vm, parts @ [start, stop, step]: [Value; 3]) -> Value {
    if parts.iter().all(|part| part.as_small_int().is_some_and(|int| int.abs() <= Range::LIMIT)) {
        return vm.heap.alloc(Range { start, stop, step }).into();
    }
    vm.heap.alloc(WideRange { start, stop, step }).into()
}

/// The start, stop and step of either kind of range.
pub fn parts(value: Value) -> Option<[Value; 3]> {
    let narrow = value.cast::<Range>().map(|range| [range.start, range.stop, range.step]);
    narrow.or_else(|| value.cast::<WideRange>().map(|range| [range.start, range.stop, range.step]))
}

fn part<const INDEX: usize>(vm: &mut Vm, range: Value) -> PyResult {
    parts(range).map(|parts| parts[INDEX]).ok_or_else(|| wrong_type(vm, "range", range))
}

/// The start, step and length of a narrow range.
#[inline]
fn narrow(value: Value) -> Option<(i64, i64, usize)> {
    let range = value.cast::<Range>()?;
    let (start, stop, step) = (range.start.as_small_int()?, range.stop.as_small_int()?, range.step.as_small_int()?);
    Some((start, step, (((stop - start) * step.signum()).max(0) as usize).div_ceil(step.unsigned_abs() as usize)))
}

struct Steps {
    start: IBig,
    stop: IBig,
    step: IBig,
}

impl Parameter for Steps {
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Self::of(value).ok_or_else(|| wrong_type(vm, "range", value))
    }
}

impl Steps {
    fn new(parts: [Value; 3]) -> Self {
        let [start, stop, step] = parts.map(|part| Int::of(part).map_or(IBig::ONE, |int| int.big().into_owned()));
        Self { start, stop, step }
    }

    fn of(value: Value) -> Option<Self> {
        parts(value).map(Self::new)
    }

    fn length(&self) -> IBig {
        (-big_divmod(&(&self.start - &self.stop), &self.step).0).max(IBig::ZERO)
    }

    fn at(&self, index: &IBig) -> IBig {
        &self.start + index * &self.step
    }

    fn select(&self, vm: &mut Vm, [start, stop, step]: [IBig; 3]) -> Value {
        let parts = [self.at(&start), self.at(&stop), step * &self.step].map(|part| vm.big_int(part));
        make(vm, parts)
    }

    /// What two ranges share if they are equal.
    fn identity(self) -> [Option<IBig>; 3] {
        let length = self.length();
        let (start, step) = ((length > IBig::ZERO).then_some(self.start), (length > IBig::ONE).then_some(self.step));
        [Some(length), start, step]
    }

    fn position(&self, vm: &mut Vm, item: Value) -> PyResult<Option<IBig>> {
        let length = self.length();
        if let Some(int) = Int::of(item) {
            let (index, remainder) = big_divmod(&(&*int.big() - &self.start), &self.step);
            return Ok((remainder.is_zero() && index >= IBig::ZERO && index < length).then_some(index));
        }
        let mut index = IBig::ZERO;
        while index < length {
            let own = vm.big_int(self.at(&index));
            if items_equal(vm, own, item)? {
                return Ok(Some(index));
            }
            index += 1;
        }
        Ok(None)
    }
}

/// The length of a range; `None` for another value.
pub fn length(vm: &mut Vm, value: Value) -> PyResult<Option<usize>> {
    if let Some((.., length)) = narrow(value) {
        return Ok(Some(length));
    }
    let length = Steps::of(value).map(|range| vm.big_int(range.length()));
    length.map(|length| vm.index(length).map(|length| length as usize)).transpose()
}

pub fn is_empty(value: Value) -> bool {
    narrow(value)
        .map_or_else(|| Steps::of(value).is_some_and(|range| range.length().is_zero()), |(.., length)| length == 0)
}

pub fn equal(left: Value, right: Value) -> Option<bool> {
    Some(Steps::of(left)?.identity() == Steps::of(right)?.identity())
}

/// The items of the tuple that a range hashes as.
pub fn identity(vm: &mut Vm, range: Value) -> [Value; 3] {
    Steps::of(range)
        .map(Steps::identity)
        .unwrap_or_default()
        .map(|part| part.map_or(Value::NONE, |int| vm.big_int(int)))
}

pub fn contains(vm: &mut Vm, range: Value, item: Value) -> PyResult<bool> {
    if let (Some((start, step, length)), Some(int)) = (narrow(range), item.as_small_int()) {
        return Ok((int - start) % step == 0 && (((int - start) / step) as usize) < length);
    }
    Ok(Steps::convert(vm, range)?.position(vm, item)?.is_some())
}

fn index(vm: &mut Vm, range: Steps, item: Value) -> PyResult<IBig> {
    range.position(vm, item)?.map_or_else(|| raise!(vm, ValueError, "range.index(x): x not in range"), Ok)
}

pub fn item(vm: &mut Vm, container: Value, key: Value) -> PyResult {
    if let (Some((start, step, length)), Some(index)) = (narrow(container), key.as_small_int())
        && let Some(position) = super::items::position(index, length)
    {
        return Ok(vm.int(start + position as i64 * step));
    }
    let range = Steps::convert(vm, container)?;
    let length = range.length();
    if let Some(slice) = key.cast::<Slice>() {
        let indices = Bounds::of(vm, &slice)?.wide(&length);
        return Ok(range.select(vm, indices));
    }
    let index = vm.try_index(key)?.ok_or_else(|| bad_key(vm, container, key))?.big().into_owned();
    match if index < IBig::ZERO { index + &length } else { index } {
        index if index >= IBig::ZERO && index < length => Ok(vm.big_int(range.at(&index))),
        _ => raise!(vm, IndexError, "range object index out of range"),
    }
}

/// The items of a narrow range; `None` for another value.
pub fn all_items(vm: &mut Vm, value: Value) -> PyResult<Option<GcVec<Value>>> {
    if let Some(range) = value.cast::<WideRange>().and_then(|_| Steps::of(value)) {
        let length = vm.big_int(range.length());
        let length = sequence::index_sized(vm, Int::of(length).unwrap_or(Int::Small(0)))?;
        vm.check_size(length as usize, size_of::<Value>())?;
    }
    let Some((start, step, length)) = narrow(value) else { return Ok(None) };
    vm.check_size(length, size_of::<Value>())?;
    let mut items = GcVec::filled(&mut vm.heap, length, Value::NONE);
    items.iter_mut().zip(0..).for_each(|(item, index)| *item = Int::Small(start + index * step).value());
    Ok(Some(items))
}

/// An iterator from a range's end to its start; `None` for another value.
pub fn reversed(vm: &mut Vm, value: Value) -> Option<Value> {
    let backwards = match narrow(value) {
        Some((start, step, length)) => {
            make(vm, [start + (length as i64 - 1) * step, start - step, -step].map(|int| Int::Small(int).value()))
        }
        None => Steps::of(value).map(|range| range.select(vm, [range.length() - 1, IBig::NEG_ONE, IBig::NEG_ONE]))?,
    };
    crate::builtins::iterate(vm, backwards).ok()?
}

pub fn iterate_wide(vm: &mut Vm, range: Value) -> Option<Value> {
    let [start, stop, step] = parts(range)?;
    Some(vm.heap.alloc(WideRangeIterator(WideRange { start, stop, step })).into())
}

pub fn next_in_wide(vm: &mut Vm, iterator: Gc<WideRangeIterator>) -> PyResult<Option<Value>> {
    let rest = Steps::new([iterator.0.start, iterator.0.stop, iterator.0.step]);
    if rest.stop.cmp(&rest.start) != rest.step.cmp(&IBig::ZERO) {
        return Ok(None);
    }
    let following = vm.big_int(rest.start + rest.step);
    Ok(Some(std::mem::replace(&mut iterator.edit(&mut vm.heap).0.start, following)))
}
