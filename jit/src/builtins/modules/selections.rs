//! The products, permutations and combinations of `itertools`.

use crate::builtins::collection::sequence::{new_tuple, values};
use crate::builtins::native::{OrNone, Signature, Table, natives};
use crate::heap::{Gc, GcVec};
use crate::object::{Args, SelectionRule, Selections, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "_native.product" ["**"] => product,
    "_native.permutations" ["iterable", "r"] => |vm: &mut Vm, items, OrNone(length)| {
        from_pool(vm, items, length, SelectionRule::Permutations)
    },
    "_native.combinations" ["iterable", "r"] => |vm: &mut Vm, items, length| {
        from_pool(vm, items, Some(length), SelectionRule::Rising(1))
    },
    "_native.combinations_with_replacement" ["iterable", "r"] => |vm: &mut Vm, items, length| {
        from_pool(vm, items, Some(length), SelectionRule::Rising(0))
    },
};

fn product(vm: &mut Vm, args: Args<'_>) -> PyResult<Gc<Selections>> {
    let [repeat] = Signature::new("product", &["repeat"]).keywords_of(vm, args)?;
    let Ok(repeat) = usize::try_from(repeat.map_or(Ok(1), |repeat| vm.index(repeat))?) else {
        return raise!(vm, ValueError, "repeat argument cannot be negative");
    };
    let (pools, mut finished) = (Tuple::new(&mut vm.heap, if repeat == 0 { &[] } else { args.positional }), false);
    for index in 0..pools.tail().len() {
        let pool = new_tuple(vm, Some(pools.tail()[index]))?;
        pools.edit_tail(&mut vm.heap)[index] = pool.value();
        finished |= pool.tail().is_empty();
    }
    let length = pools.tail().len().saturating_mul(repeat);
    vm.check_size(length, size_of::<Value>())?;
    let indices = GcVec::filled(&mut vm.heap, length, 0);
    Ok(vm.heap.alloc(Selections { pools, indices, length, rule: SelectionRule::Product, finished }))
}

fn from_pool(vm: &mut Vm, items: Value, length: Option<i64>, rule: SelectionRule) -> PyResult<Gc<Selections>> {
    let pool = new_tuple(vm, Some(items))?;
    let size = pool.tail().len();
    let Ok(length) = length.map_or(Ok(size), usize::try_from) else {
        return raise!(vm, ValueError, "r must be non-negative");
    };
    vm.check_size(length, size_of::<Value>())?;
    let (count, gap) = if let SelectionRule::Rising(gap) = rule { (length, gap) } else { (size, 1) };
    let finished = length > 0 && (length - 1) * gap as usize >= size;
    let mut indices = GcVec::filled(&mut vm.heap, if finished { 0 } else { count }, 0);
    indices.iter_mut().zip(0..).for_each(|(index, place)| *index = place * gap);
    let pools = Tuple::new(&mut vm.heap, &[pool.value()]);
    Ok(vm.heap.alloc(Selections { pools, indices, length, rule, finished }))
}

pub fn next_selection(vm: &mut Vm, iterator: Gc<Selections>) -> PyResult<Option<Value>> {
    let state = iterator.edit_plain();
    if state.finished {
        return Ok(None);
    }
    let pools = state.pools.tail();
    let pool = |place: usize| values(pools[if pools.len() == 1 { 0 } else { place % pools.len() }]).unwrap_or_default();
    let row = Tuple::filled(&mut vm.heap, state.length, Value::NONE);
    for (place, (item, &index)) in row.edit_tail(&mut vm.heap).iter_mut().zip(&*state.indices).enumerate() {
        *item = pool(place)[index as usize];
    }
    state.finished = advance(state.rule, &mut state.indices, state.length, |place| pool(place).len() as u32).is_none();
    Ok(Some(row.value()))
}

/// Moves to the next indices in lexical order, if there are any.
#[inline]
fn advance(rule: SelectionRule, indices: &mut [u32], length: usize, size: impl Fn(usize) -> u32) -> Option<()> {
    match rule {
        SelectionRule::Product => {
            let place = (0..length).rfind(|&place| indices[place] + 1 < size(place))?;
            indices[place] += 1;
            indices[place + 1..].fill(0);
        }
        SelectionRule::Rising(gap) => {
            let place = (0..length).rfind(|&place| indices[place] + (length - 1 - place) as u32 * gap + 1 < size(0))?;
            let first = indices[place] + 1;
            indices[place..].iter_mut().zip(0..).for_each(|(index, after)| *index = first + after * gap);
        }
        SelectionRule::Permutations => {
            // The unused indices ascend. Mostly the last used one just changes places with the next larger of those.
            let last = length.checked_sub(1)?;
            let larger = length + indices[length..].partition_point(|&index| index < indices[last]);
            if larger < indices.len() {
                indices.swap(last, larger);
                return Some(());
            }
            // With the unused indices descending, the next permutation of all differs in the used ones.
            indices[length..].reverse();
            let place = (1..indices.len()).rfind(|&place| indices[place - 1] < indices[place])? - 1;
            indices.swap(place, indices.iter().rposition(|&index| index > indices[place])?);
            indices[place + 1..].reverse();
        }
    }
    Some(())
}
