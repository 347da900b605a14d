//! The iterators over other iterators: `enumerate`, `zip`, `map` and `filter`.

use super::iterators::Next;
use super::native::Signature;
use super::number::Int;
use crate::bytecode::BinaryOp;
use crate::heap::Gc;
use crate::object::{Args, Enumerate, Filter, Kind, Map, ShapeId, Tuple, Zip};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

pub fn next_enumerated(vm: &mut Vm, enumerate: Gc<Enumerate>) -> Next {
    vm.check_stack()?;
    let Some(item) = vm.next(enumerate.iterator)? else { return Ok(None) };
    let count = enumerate.count;
    let following = match count.as_small_int() {
        Some(count) => vm.int(count + 1),
        None => vm.binary(BinaryOp::Add, count, Value::int(1))?,
    };
    enumerate.edit(&mut vm.heap).count = following;
    Ok(Some(Tuple::new(&mut vm.heap, &[count, item]).into()))
}

/// One item of each iterator.
fn next_of_each(vm: &mut Vm, iterators: &[Value], strict: Option<&str>) -> PyResult<Option<Gc<Tuple>>> {
    vm.check_stack()?;
    let items = Tuple::filled(&mut vm.heap, iterators.len(), Value::NONE);
    for (index, &iterator) in iterators.iter().enumerate() {
        match (vm.next(iterator)?, strict) {
            (Some(item), _) => items.edit_tail(&mut vm.heap)[index] = item,
            (None, Some(name)) if index > 0 => return Err(unequal_lengths(vm, name, index, "shorter")),
            (None, Some(name)) => {
                for (index, &iterator) in iterators.iter().enumerate().skip(1) {
                    if vm.next(iterator)?.is_some() {
                        return Err(unequal_lengths(vm, name, index, "longer"));
                    }
                }
                return Ok(None);
            }
            (None, None) => return Ok(None),
        }
    }
    Ok((!iterators.is_empty()).then_some(items))
}

fn unequal_lengths(vm: &mut Vm, name: &str, index: usize, how: &str) -> Raised {
    let others = if index == 1 { "argument 1".into() } else { format!("arguments 1-{index}") };
    vm.error(Exception::ValueError, &format!("{name}() argument {} is {how} than {others}", index + 1))
}

pub fn next_zipped(vm: &mut Vm, zip: Gc<Zip>) -> Next {
    let iterators = zip.tail().first().and_then(|first| first.cast::<Tuple>()).map_or(zip.tail(), Gc::tail);
    Ok(next_of_each(vm, iterators, (zip.strict == Value::TRUE).then_some("zip"))?.map(Gc::value))
}

/// Calls a function for an iterator, which a `StopIteration` from it ends.
#[inline]
fn call_or_stop(vm: &mut Vm, function: Value, arguments: &[Value]) -> Next {
    let result = vm.call(function, Args::new(arguments));
    vm.unless(&[Exception::StopIteration], result)
}

pub fn next_mapped(vm: &mut Vm, map: Gc<Map>) -> Next {
    if let &[iterator] = map.iterators.tail() {
        vm.check_stack()?;
        return vm.next(iterator)?.map_or(Ok(None), |item| call_or_stop(vm, map.function, &[item]));
    }
    let items = next_of_each(vm, map.iterators.tail(), map.strict.then_some("map"))?;
    items.map_or(Ok(None), |items| call_or_stop(vm, map.function, items.tail()))
}

pub fn next_filtered(vm: &mut Vm, filter: Gc<Filter>) -> Next {
    vm.check_stack()?;
    while let Some(item) = vm.next(filter.iterator)? {
        let verdict = if filter.function.is_none() { Some(item) } else { call_or_stop(vm, filter.function, &[item])? };
        let Some(verdict) = verdict else { break };
        if vm.truth(verdict)? {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

pub fn new_enumerate(vm: &mut Vm, iterable: Value, start: Option<Int>) -> PyResult<Gc<Enumerate>> {
    let iterator = vm.iterate(iterable)?;
    Ok(vm.heap.alloc(Enumerate { iterator, count: start.map_or(Value::int(0), Int::value) }))
}

fn is_strict(vm: &mut Vm, name: &'static str, args: Args<'_>) -> PyResult<bool> {
    let [strict] = Signature::new(name, &["strict"]).keywords_of(vm, args)?;
    strict.map_or(Ok(false), |strict| vm.truth(strict))
}

fn iterate_each(vm: &mut Vm, iterables: &[Value]) -> PyResult<Gc<Tuple>> {
    let iterators = Tuple::new(&mut vm.heap, iterables);
    for (index, &iterable) in iterables.iter().enumerate() {
        let iterator = vm.iterate(iterable)?;
        iterators.edit_tail(&mut vm.heap)[index] = iterator;
    }
    Ok(iterators)
}

pub fn new_zip(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let strict = is_strict(vm, "zip", args)?.into();
    let Ok(count) = u16::try_from(args.positional.len()) else {
        let iterators = iterate_each(vm, args.positional)?.into();
        return Ok(vm.heap.alloc_slots(Zip { strict }, ShapeId::of(Kind::Zip), 1, iterators).into());
    };
    let zip = vm.heap.alloc_slots(Zip { strict }, ShapeId::of(Kind::Zip), count, Value::NONE);
    for (index, &iterable) in args.positional.iter().enumerate() {
        let iterator = vm.iterate(iterable)?;
        zip.edit_tail(&mut vm.heap)[index] = iterator;
    }
    Ok(zip.into())
}

pub fn new_map(vm: &mut Vm, args: Args<'_>) -> PyResult {
    let strict = is_strict(vm, "map", args)?;
    let [function, _, ..] = *args.positional else {
        return raise!(vm, TypeError, "map() must have at least two arguments.");
    };
    let iterators = iterate_each(vm, &args.positional[1..])?;
    Ok(vm.heap.alloc(Map { function, iterators, strict }).into())
}

pub fn new_filter(vm: &mut Vm, function: Value, iterable: Value) -> PyResult<Gc<Filter>> {
    let iterator = vm.iterate(iterable)?;
    Ok(vm.heap.alloc(Filter { function, iterator }))
}
