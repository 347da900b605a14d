//! Stable sorting.
//!
//! Keys that have a total order without running Python code go to Rust's sort. Others go to a merge sort that survives
//! any answers. It builds its runs as CPython does (`Objects/listsort.txt`), so a list of under 64 items sees the same
//! comparisons in the same order.

use std::cmp::Ordering;

use crate::builtins::comparison::{holds, plain_order};
use crate::builtins::native::OrNone;
use crate::builtins::number::Number;
use crate::bytecode::{CompareOp, Op};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Kind, List, ShapeId, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// Up to this many plain items are sorted where they are, since preparing them would cost more than it saves.
const FEW: usize = 20;

/// A key and its item.
type Pair = (Value, Value);

pub fn sorted(vm: &mut Vm, iterable: Value, key: OrNone<Value>, reverse: Option<bool>) -> PyResult<Gc<List>> {
    let list = vm.collect(iterable)?;
    sort(vm, list, key, reverse).map(|()| list)
}

pub fn sort(vm: &mut Vm, list: Gc<List>, OrNone(key): OrNone<Value>, reverse: Option<bool>) -> PyResult<()> {
    let reverse = reverse == Some(true);
    if key.is_none() && sort_in_place(list, reverse) {
        return Ok(());
    }
    // As in CPython, the list is empty while Python code can see it.
    let items = std::mem::take(list.rearrange());
    let held = list.derive(&mut vm.heap, items);
    let outcome = sort_hidden(vm, held, key, reverse);
    let changed = list.rearrange().capacity() != 0;
    *list.admit(vm, &[]) = std::mem::take(held.rearrange());
    if changed && outcome.is_ok() { raise!(vm, ValueError, "list modified during sort") } else { outcome }
}

/// Sorts ints, and other plain items that are few or mostly in order already. Leaves others alone.
fn sort_in_place(list: Gc<List>, reverse: bool) -> bool {
    let items = &mut **list.rearrange();
    let most = &items[..items.len() - items.len() / 8];
    if list.shape() == ShapeId::INT_LIST {
        let rank = |int: &Value| int.bits() as i64 ^ -i64::from(reverse);
        // Only the stable sort makes use of a sorted start.
        if most.is_sorted_by_key(rank) {
            items.sort_by_key(rank)
        } else {
            items.sort_unstable_by_key(rank)
        }
        return true;
    }
    let in_order = |&left: &Value, &right: &Value| plain_order(left, right).flatten().is_some_and(Ordering::is_le);
    let cheap = items.len() <= FEW || most.is_sorted_by(in_order) || most.iter().rev().copied().is_sorted_by(in_order);
    let plain = cheap && items.iter().all(|&item| are_ordered(items[0], item));
    if plain {
        items.sort_by(|&left, &right| {
            let order = plain_order(left, right).flatten().unwrap_or(Ordering::Equal);
            if reverse { order.reverse() } else { order }
        });
    }
    plain
}

/// Sorts a list that Python code cannot reach.
fn sort_hidden(vm: &mut Vm, list: Gc<List>, key: Option<Value>, reverse: bool) -> PyResult<()> {
    let keys = Tuple::new(&mut vm.heap, list.items());
    if let Some(function) = key {
        for index in 0..keys.tail().len() {
            let key = vm.call(function, Args::new(&[list.items()[index]]))?;
            keys.edit_tail(&mut vm.heap)[index] = key;
        }
    }
    let mut pairs: Vec<Pair> = keys.tail().iter().copied().zip(list.items().iter().copied()).collect();
    if reverse {
        pairs.reverse();
    }
    if !sort_plain(&mut pairs) {
        merge_sort(&mut pairs, &mut |left, right| is_less(vm, left.0, right.0))?;
    }
    // Until here, only this reference has kept the keys alive.
    std::hint::black_box(keys);
    if reverse {
        pairs.reverse();
    }
    list.rearrange().iter_mut().zip(pairs).for_each(|(place, (_, item))| *place = item);
    Ok(())
}

/// `left < right`. For two instances of one class, as keys mostly are, that starts with the left one's method.
#[inline]
fn is_less(vm: &mut Vm, left: Value, right: Value) -> PyResult<bool> {
    let class = vm.class_of(left);
    let alike = left.kind() == Some(Kind::Instance) && vm.class_of(right) == class;
    let method = if alike { vm.lookup(class, Name::LT) } else { None };
    let Some(method) = method.filter(|method| method.kind() == Some(Kind::Function)) else {
        return holds(vm, CompareOp::Less, left, right);
    };
    let mut result = vm.call(method, Args::new(&[left, right]))?;
    if result == vm.not_implemented() {
        result = vm.binary_after_not_implemented(&Op::Compare(CompareOp::Less), left, right)?;
    }
    result.as_bool().map_or_else(|| vm.truth(result), Ok)
}

/// Whether values like these two can be in a total order: both strs, or both numbers other than NaN.
#[inline]
fn are_ordered(first: Value, other: Value) -> bool {
    match Number::of(other) {
        Some(number) => Number::of(first).is_some() && !matches!(number, Number::Float(float) if float.is_nan()),
        None => first.as_str().is_some() && other.as_str().is_some(),
    }
}

/// A number whose order is the value's wherever two such numbers differ. `None` for a value of another kind.
#[inline]
fn prefix(value: Value) -> Option<u64> {
    if let Some(text) = value.as_str() {
        let (mut bytes, length) = ([0; 8], text.len().min(8));
        bytes[..length].copy_from_slice(&text.as_bytes()[..length]);
        return Some(u64::from_be_bytes(bytes));
    }
    let float = value.as_small_int().map(|int| int as f64).or_else(|| value.as_float())?;
    let bits = (float + 0.0).to_bits();
    Some(if bits >> 63 == 0 { bits | 1 << 63 } else { !bits })
}

/// Sorts keys that are numbers, strs, or tuples of those with like kinds in like places. Leaves others alone.
fn sort_plain(pairs: &mut [Pair]) -> bool {
    fn parts(key: &Value) -> &[Value] {
        key.cast::<Tuple>().map_or(std::slice::from_ref(key), Gc::tail)
    }
    let Some(&(first, _)) = pairs.first() else { return true };
    let mut ranked = Vec::with_capacity(pairs.len());
    for &(key, item) in &*pairs {
        let alike = key.cast::<Tuple>().is_some() == first.cast::<Tuple>().is_some()
            && parts(&key).len() == parts(&first).len()
            && parts(&first).iter().zip(parts(&key)).all(|(&first, &other)| are_ordered(first, other));
        let Some(prefix) = parts(&key).first().filter(|_| alike).copied().and_then(prefix) else { return false };
        ranked.push((prefix, key, item));
    }
    let order = |left: &Value, right: &Value| {
        let orders = parts(left).iter().zip(parts(right)).filter(|(left, right)| left != right);
        orders
            .filter_map(|(&left, &right)| plain_order(left, right)?)
            .find(|order| order.is_ne())
            .unwrap_or(Ordering::Equal)
    };
    ranked.sort_by(|left, right| left.0.cmp(&right.0).then_with(|| order(&left.1, &right.1)));
    pairs.iter_mut().zip(ranked).for_each(|(pair, (_, key, item))| *pair = (key, item));
    true
}

trait Less<T>: FnMut(T, T) -> PyResult<bool> {}
impl<T, F: FnMut(T, T) -> PyResult<bool>> Less<T> for F {}

fn merge_sort<T: Copy>(items: &mut [T], less: &mut impl Less<T>) -> PyResult<()> {
    let shortest = items.len().div_ceil(1 << (items.len() / 32).max(1).ilog2());
    let (mut starts, mut scratch, mut end) = (Vec::new(), Vec::new(), 0);
    while end < items.len() {
        starts.push(end);
        let rest = &mut items[end..];
        let natural = take_run(rest, less)?;
        let length = natural.max(shortest).min(rest.len());
        insert_each(&mut rest[..length], natural, less)?;
        end += length;
        while let [.., start, middle] = starts[..]
            && (end == items.len() || middle - start <= (end - middle) * 3 / 2)
        {
            merge(&mut items[start..end], middle - start, &mut scratch, less)?;
            starts.pop();
        }
    }
    Ok(())
}

/// The length of the run at the start, which is reversed, stably, if it descends.
fn take_run<T: Copy>(items: &mut [T], less: &mut impl Less<T>) -> PyResult<usize> {
    let mut end = 1;
    while end < items.len() && !less(items[end], items[end - 1])? {
        end += 1;
    }
    if end == items.len() || (end > 1 && less(items[0], items[end - 1])?) {
        return Ok(end);
    }
    items[..end].reverse();
    let mut equal_from = end;
    end += 1;
    while end < items.len() {
        if less(items[end], items[end - 1])? {
            items[equal_from..end].reverse();
            equal_from = end;
        } else if less(items[end - 1], items[end])? {
            break;
        }
        end += 1;
    }
    items[equal_from..end].reverse();
    items[..end].reverse();
    while end < items.len() && !less(items[end], items[end - 1])? {
        end += 1;
    }
    Ok(end)
}

/// Binary insertion of the items after the sorted ones.
fn insert_each<T: Copy>(items: &mut [T], sorted: usize, less: &mut impl Less<T>) -> PyResult<()> {
    for next in sorted..items.len() {
        let (mut low, mut high) = (0, next);
        while low < high {
            let middle = (low + high) / 2;
            if less(items[next], items[middle])? { high = middle } else { low = middle + 1 }
        }
        items[low..=next].rotate_right(1);
    }
    Ok(())
}

fn merge<T: Copy>(items: &mut [T], middle: usize, scratch: &mut Vec<T>, less: &mut impl Less<T>) -> PyResult<()> {
    if !less(items[middle], items[middle - 1])? {
        return Ok(());
    }
    scratch.clear();
    scratch.extend_from_slice(&items[..middle]);
    let (mut left, mut right) = (0, middle);
    while left < middle {
        let take_right = right < items.len() && less(items[right], scratch[left])?;
        items[left + right - middle] = if take_right { items[right] } else { scratch[left] };
        (left, right) = (left + usize::from(!take_right), right + usize::from(take_right));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_is_stable_and_survives_any_answers() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in (0..300).chain([5000]) {
            let spread = random.u32(1..40);
            let mut items: Vec<_> = (0..length).map(|index| (random.u32(..spread), index)).collect();
            let (mut expected, mut shuffled) = (items.clone(), items.clone());
            expected.sort_unstable();
            merge_sort(&mut items, &mut |left: (u32, i32), right: (u32, i32)| Ok(left.0 < right.0)).unwrap();
            assert_eq!(items, expected);
            merge_sort(&mut shuffled, &mut |_, _| Ok(random.bool())).unwrap();
            shuffled.sort_unstable();
            assert_eq!(shuffled, expected);
        }
    }
}
