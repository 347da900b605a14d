//! The set and frozenset classes, and the set operations of dict views.
//!
//! Each operation visits and inserts elements in the order that CPython does, since that decides the result's order.

use crate::builtins::collection::items::missing_key;
use crate::builtins::hash::hash_set;
use crate::builtins::native::{Table, natives, split_receiver};
use crate::bytecode::{BinaryOp, CompareOp};
use crate::heap::Gc;
use crate::object::{AnySet, Args, Dict, Kind, Set, SetEntry};
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The methods of both classes.
pub const METHODS: Table = natives! {
    "set.copy" => |vm: &mut Vm, set: AnySet| if set.is_frozen() { Ok(set) } else { copy(vm, set) },
    "set.union" => union,
    "set.intersection" => |vm: &mut Vm, args: Args<'_>| fold(vm, args, intersection),
    "set.difference" => |vm: &mut Vm, args: Args<'_>| fold(vm, args, difference),
    "set.symmetric_difference" => symmetric_difference,
    "set.issubset" => |vm: &mut Vm, set: AnySet, other| match AnySet::of(vm.payload(other)) {
        Some(other) => is_subset(vm, set, other),
        None => Ok(intersection(vm, set, other)?.count() == set.count()),
    },
    "set.issuperset" => |vm: &mut Vm, set: AnySet, other| none_is(vm, other, set.value(), false),
    "set.isdisjoint" => is_disjoint,
};

pub const MUTABLE_METHODS: Table = natives! {
    "set.__init__" => initialise,
    "set.add" => |vm: &mut Vm, set: Gc<Set>, key| set.insert(vm, key),
    "set.discard" => |vm: &mut Vm, set, key| discard(vm, set, key).map(drop),
    "set.remove" => |vm: &mut Vm, set, key| if discard(vm, set, key)? { Ok(()) } else { Err(missing_key(vm, key)) },
    "set.pop" => pop,
    "set.clear" => |vm: &mut Vm, set| initialise(vm, set, None),
    "set.update" => |vm: &mut Vm, args: Args<'_>| update_each(vm, args, update),
    "set.intersection_update" => |vm: &mut Vm, args: Args<'_>| update_each(vm, args, intersection_update),
    "set.difference_update" => |vm: &mut Vm, args: Args<'_>| update_each(vm, args, difference_update),
    "set.symmetric_difference_update" => |vm: &mut Vm, set, other| toggle_all(vm, AnySet::Mutable(set), other),
};

/// The methods of views of keys and of items.
pub const VIEW_METHODS: Table = natives! {
    "dict_keys.isdisjoint" => is_disjoint,
};

type Update = fn(&mut Vm, AnySet, Value) -> PyResult<()>;

pub fn new_set(vm: &mut Vm, iterable: Option<Value>) -> PyResult<AnySet> {
    build(vm, false, iterable)
}

pub fn new_frozen(vm: &mut Vm, iterable: Option<Value>) -> PyResult<AnySet> {
    iterable.and_then(Value::cast).map_or_else(|| build(vm, true, iterable), |frozen| Ok(AnySet::Frozen(frozen)))
}

fn build(vm: &mut Vm, frozen: bool, iterable: Option<Value>) -> PyResult<AnySet> {
    let set = AnySet::new(&mut vm.heap, frozen);
    iterable.map_or(Ok(()), |iterable| update(vm, set, iterable)).map(|()| set)
}

fn copy(vm: &mut Vm, set: AnySet) -> PyResult<AnySet> {
    build(vm, set.is_frozen(), Some(set.value()))
}

fn as_set(vm: &mut Vm, iterable: Value) -> PyResult<AnySet> {
    AnySet::of(vm.payload(iterable)).map_or_else(|| new_set(vm, Some(iterable)), Ok)
}

fn initialise(vm: &mut Vm, set: Gc<Set>, iterable: Option<Value>) -> PyResult<()> {
    AnySet::Mutable(set).clear(&mut vm.heap);
    iterable.map_or(Ok(()), |iterable| update(vm, AnySet::Mutable(set), iterable))
}

fn update(vm: &mut Vm, set: AnySet, iterable: Value) -> PyResult<()> {
    if let Some(other) = AnySet::of(vm.payload(iterable)) {
        return set.merge(vm, other);
    }
    if let Some(dict) = iterable.cast::<Dict>() {
        set.reserve(&mut vm.heap, dict.count());
    }
    vm.for_each(iterable, |vm, key| set.insert(vm, key))
}

/// An element to look for. A set stands for the frozen set that equals it.
#[inline]
fn probe_for(vm: &mut Vm, key: Value) -> PyResult<SetEntry> {
    let hash = match vm.payload(key).cast::<Set>() {
        Some(set) if key.kind() == Some(Kind::Set) => hash_set(AnySet::Mutable(set)),
        _ => vm.hash_key(key, "set element")?,
    };
    Ok(SetEntry { key, hash })
}

#[inline]
pub fn contains(vm: &mut Vm, set: AnySet, key: Value) -> PyResult<bool> {
    probe_for(vm, key).and_then(|entry| set.holds(vm, entry))
}

fn discard(vm: &mut Vm, set: Gc<Set>, key: Value) -> PyResult<bool> {
    probe_for(vm, key).and_then(|entry| AnySet::Mutable(set).discard(vm, entry))
}

fn pop(vm: &mut Vm, set: Gc<Set>) -> PyResult {
    AnySet::Mutable(set).pop().ok_or_else(|| vm.error(Exception::KeyError, "pop from an empty set"))
}

/// Visits the elements of a set, or the items of another iterable, with their hashes.
fn for_each_entry(
    vm: &mut Vm,
    iterable: Value,
    mut visit: impl FnMut(&mut Vm, SetEntry) -> PyResult<()>,
) -> PyResult<()> {
    match AnySet::of(vm.payload(iterable)) {
        Some(set) => set.entries().try_for_each(|entry| visit(vm, entry)),
        None => vm.for_each(iterable, |vm, key| {
            vm.hash_key(key, "set element").and_then(|hash| visit(vm, SetEntry { key, hash }))
        }),
    }
}

fn update_each(vm: &mut Vm, args: Args<'_>, update: Update) -> PyResult<()> {
    let (set, others) = split_receiver(vm, args)?;
    others.iter().try_for_each(|&other| update(vm, AnySet::Mutable(set), other))
}

fn fold(vm: &mut Vm, args: Args<'_>, combine: fn(&mut Vm, AnySet, Value) -> PyResult<AnySet>) -> PyResult<AnySet> {
    match split_receiver(vm, args)? {
        (set, []) => copy(vm, set),
        (set, others) => others.iter().try_fold(set, |set, &other| combine(vm, set, other)),
    }
}

fn union(vm: &mut Vm, args: Args<'_>) -> PyResult<AnySet> {
    let (set, others) = split_receiver(vm, args)?;
    let union = copy(vm, set)?;
    others.iter().filter(|&&other| other != set.value()).try_for_each(|&other| update(vm, union, other)).map(|()| union)
}

fn intersection(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<AnySet> {
    let (tested, visited) = match AnySet::of(vm.payload(other)) {
        Some(other) if other == set => return copy(vm, set),
        Some(other) if other.count() > set.count() => (other, set.value()),
        _ => (set, other),
    };
    let result = AnySet::new(&mut vm.heap, set.is_frozen());
    if let Some((source, bits)) =
        AnySet::of(visited).and_then(|source| Some((source, source.as_bits()? & tested.as_bits()?)))
    {
        result.fill_from(&mut vm.heap, source, bits);
        return Ok(result);
    }
    let keep = |vm: &mut Vm, entry| Ok(tested.holds(vm, entry)? && result.add(vm, entry).map(|()| true)?);
    match AnySet::of(vm.payload(visited)) {
        Some(source) => source.entries().try_for_each(|entry| keep(vm, entry).map(drop))?,
        // As in CPython, the rest of an iterable is left alone once every element has been found.
        None => {
            _ = vm.find_in(visited, |vm, key| {
                let hash = vm.hash_key(key, "set element")?;
                Ok((keep(vm, SetEntry { key, hash })? && result.count() >= set.count()).then_some(()))
            })?
        }
    }
    Ok(result)
}

fn intersection_update(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<()> {
    intersection(vm, set, other).map(|result| set.take_from(&mut vm.heap, result))
}

fn difference(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<AnySet> {
    let (other_set, other_dict) = (AnySet::of(vm.payload(other)), other.cast::<Dict>());
    let size = other_set.map(AnySet::count).or(other_dict.map(|dict| dict.count()));
    if size.is_none_or(|size| set.count() / 4 > size) {
        let result = copy(vm, set)?;
        return difference_update(vm, result, other).map(|()| result);
    }
    let result = AnySet::new(&mut vm.heap, set.is_frozen());
    if let (Some(own), Some(removed)) = (set.as_bits(), other_set.and_then(AnySet::as_bits)) {
        result.fill_from(&mut vm.heap, set, own & !removed);
        return Ok(result);
    }
    for entry in set.entries() {
        let shared = match other_set {
            Some(other) => other.holds(vm, entry)?,
            None => vm.contains(other, entry.key)?,
        };
        if !shared {
            result.add(vm, entry)?;
        }
    }
    Ok(result)
}

fn difference_update(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<()> {
    let removed = match AnySet::of(vm.payload(other)) {
        Some(other) if other == set => {
            set.clear(&mut vm.heap);
            return Ok(());
        }
        Some(large) if large.count() / 8 > set.count() => intersection(vm, set, other)?.value(),
        _ => other,
    };
    for_each_entry(vm, removed, |vm, entry| set.discard(vm, entry).map(drop))?;
    set.tidy(&mut vm.heap);
    Ok(())
}

fn toggle_all(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<()> {
    let other = if other.kind() == Some(Kind::Dict) { other } else { as_set(vm, other)?.value() };
    if other == set.value() {
        return difference_update(vm, set, other);
    }
    for_each_entry(vm, other, |vm, entry| if set.discard(vm, entry)? { Ok(()) } else { set.add(vm, entry) })
}

fn symmetric_difference(vm: &mut Vm, set: AnySet, other: Value) -> PyResult<AnySet> {
    let result = build(vm, set.is_frozen(), Some(other))?;
    toggle_all(vm, result, set.value()).map(|()| result)
}

#[inline]
fn is_subset(vm: &mut Vm, set: AnySet, other: AnySet) -> PyResult<bool> {
    match set.as_bits().zip(other.as_bits()) {
        Some((own, others)) => Ok(own & !others == 0),
        None => holds_each(vm, other, set),
    }
}

fn holds_each(vm: &mut Vm, other: AnySet, set: AnySet) -> PyResult<bool> {
    vm.check_stack()?;
    let mut entries = set.entries();
    let mut subset = set.count() <= other.count();
    while subset && let Some(entry) = entries.next() {
        subset = other.holds(vm, entry)?;
    }
    Ok(subset)
}

/// Whether there is no item whose being in the container is as `contained` says.
fn none_is(vm: &mut Vm, items: Value, container: Value, contained: bool) -> PyResult<bool> {
    Ok(vm.find_in(items, |vm, item| Ok((vm.contains(container, item)? == contained).then_some(())))?.is_none())
}

fn is_disjoint(vm: &mut Vm, receiver: Value, other: Value) -> PyResult<bool> {
    let receiver = vm.payload(receiver);
    match (AnySet::of(receiver), AnySet::of(other)) {
        (Some(own), Some(larger)) if larger.count() > own.count() => none_is(vm, receiver, other, true),
        _ => none_is(vm, other, receiver, true),
    }
}

fn is_view(value: Value) -> bool {
    matches!(value.kind(), Some(Kind::DictKeys | Kind::DictItems))
}

/// What an augmented assignment does to a set.
pub fn updater(op: BinaryOp) -> Option<Update> {
    match op {
        BinaryOp::Or => Some(update),
        BinaryOp::And => Some(intersection_update),
        BinaryOp::Subtract => Some(difference_update),
        BinaryOp::Xor => Some(toggle_all),
        _ => None,
    }
}

pub fn binary(vm: &mut Vm, op: BinaryOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    let result = match (AnySet::of(left), AnySet::of(vm.payload(right)), op) {
        (Some(set), Some(_), BinaryOp::Or) => union(vm, Args::new(&[set.value(), right]))?,
        (Some(set), Some(_), BinaryOp::And) => intersection(vm, set, right)?,
        (Some(set), Some(_), BinaryOp::Subtract) => difference(vm, set, right)?,
        (Some(set), Some(_), _) => symmetric_difference(vm, set, right)?,
        _ if !is_view(left) && !is_view(right) => return Ok(None),
        (.., BinaryOp::And) => view_intersection(vm, left, right)?,
        _ => {
            let keys = left.cast::<crate::object::DictKeys>().map(|keys| keys.0.value());
            let set = new_set(vm, keys.or(Some(left)))?;
            updater(op).map_or(Ok(()), |update| update(vm, set, right)).map(|()| set)?
        }
    };
    Ok(Some(result.value()))
}

fn view_intersection(vm: &mut Vm, left: Value, right: Value) -> PyResult<AnySet> {
    let (mut view, mut other) = if is_view(left) { (left, right) } else { (right, left) };
    let size = vm.len(view)?;
    if let Some(set) = other.cast::<Set>().filter(|set| size <= set.count()) {
        return intersection(vm, AnySet::Mutable(set), view);
    }
    if is_view(other) && vm.len(other)? > size {
        (view, other) = (other, view);
    }
    let result = new_set(vm, None)?;
    vm.for_each(other, |vm, item| if vm.contains(view, item)? { result.insert(vm, item) } else { Ok(()) })?;
    Ok(result)
}

/// Compares two collections of known sizes, given a test of whether one is inside the other.
#[inline(always)]
fn by_inclusion<T>(
    op: CompareOp,
    left: (T, usize),
    right: (T, usize),
    is_inside: impl FnOnce(T, T) -> PyResult<bool>,
) -> PyResult<bool> {
    let sizes_fit = if op == CompareOp::NotEqual { CompareOp::Equal } else { op }.accepts(Some(left.1.cmp(&right.1)));
    let (inner, outer) =
        if matches!(op, CompareOp::Greater | CompareOp::GreaterEqual) { (right, left) } else { (left, right) };
    Ok((sizes_fit && is_inside(inner.0, outer.0)?) != (op == CompareOp::NotEqual))
}

#[inline]
pub fn compare_sets(vm: &mut Vm, op: CompareOp, left: AnySet, right: AnySet) -> PyResult<bool> {
    by_inclusion(op, (left, left.count()), (right, right.count()), |inner, outer| is_subset(vm, inner, outer))
}

/// Compares sets and views.
pub fn compare(vm: &mut Vm, op: CompareOp, left: Value, right: Value) -> PyResult<Option<Value>> {
    if !is_view(right) && AnySet::of(right).is_none() {
        return Ok(None);
    }
    let (left, right) = ((left, vm.len(left)?), (right, vm.len(right)?));
    by_inclusion(op, left, right, |inner, outer| none_is(vm, inner, outer, false)).map(|holds| Some(holds.into()))
}
