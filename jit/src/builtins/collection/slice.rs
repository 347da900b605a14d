//! Slices, and reading, writing and deleting the positions that one selects.
//!
//! Storage is a run of units, `width` of them to an item: one, except in an `array.array`.

use dashu_int::IBig;

use crate::builtins::native::{Table, natives};
use crate::builtins::number::Int;
use crate::heap::{Gc, GcVec, Heap};
use crate::object::{Slice, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// A selection of up to this many units takes the same time whatever its length.
const SHORT: usize = 8;

pub const METHODS: Table = natives! {
    "slice.indices" => indices,
};

pub const GETTERS: Table = natives! {
    "slice.start" => |_: &mut Vm, slice: Gc<Slice>| Ok(slice.start),
    "slice.stop" => |_: &mut Vm, slice: Gc<Slice>| Ok(slice.stop),
    "slice.step" => |_: &mut Vm, slice: Gc<Slice>| Ok(slice.step),
};

pub fn new(vm: &mut Vm, first: Value, stop: Option<Value>, step: Option<Value>) -> PyResult<Gc<Slice>> {
    let (start, stop) = stop.map_or((Value::NONE, first), |stop| (first, stop));
    Ok(vm.heap.alloc(Slice { start, stop, step: step.unwrap_or(Value::NONE) }))
}

/// A slice's part as an int; `None` for `None`.
#[inline(always)]
pub fn bound(vm: &mut Vm, value: Value) -> PyResult<Option<Int>> {
    if value.is_none() {
        return Ok(None);
    }
    match vm.try_index(value)? {
        None => raise!(vm, TypeError, "slice indices must be integers or None or have an __index__ method"),
        int => Ok(int),
    }
}

/// A slice's parts as numbers. Finding them may run Python code, so it comes before asking for a length.
#[derive(Clone, Copy)]
pub struct Bounds {
    start: Option<Int>,
    stop: Option<Int>,
    step: Int,
}

impl Bounds {
    #[inline(always)]
    pub fn of(vm: &mut Vm, slice: &Slice) -> PyResult<Self> {
        let step = bound(vm, slice.step)?.unwrap_or(Int::Small(1));
        if step.clamped() == 0 {
            return raise!(vm, ValueError, "slice step cannot be zero");
        }
        Ok(Self { start: bound(vm, slice.start)?, stop: bound(vm, slice.stop)?, step })
    }

    #[inline(always)]
    pub fn span(self, length: usize) -> Span {
        Span::new(self.start.map(Int::clamped), self.stop.map(Int::clamped), self.step.clamped(), length)
    }

    /// The start, stop and step for a length of any size.
    pub fn wide(self, length: &IBig) -> [IBig; 3] {
        let (first, last) =
            if self.step.clamped() > 0 { (IBig::ZERO, length.clone()) } else { (length - 1, IBig::NEG_ONE) };
        let place = |int: Int| {
            let index = if int.clamped() < 0 { &*int.big() + length } else { int.big().into_owned() };
            index.clamp((&first).min(&last).clone(), (&first).max(&last).clone())
        };
        [self.start.map_or(first.clone(), place), self.stop.map_or(last.clone(), place), self.step.big().into_owned()]
    }
}

fn indices(vm: &mut Vm, slice: Gc<Slice>, length: Int) -> PyResult<Gc<Tuple>> {
    if length.clamped() < 0 {
        return raise!(vm, ValueError, "length should not be negative");
    }
    let parts = Bounds::of(vm, &slice)?.wide(&length.big()).map(|part| vm.big_int(part));
    Ok(Tuple::new(&mut vm.heap, &parts))
}

/// Evenly spaced positions, all inside a sequence.
#[derive(Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub step: isize,
    pub count: usize,
}

impl Span {
    #[inline(always)]
    fn new(start: Option<i64>, stop: Option<i64>, step: i64, length: usize) -> Self {
        let length = length as i64;
        let (first, last) = if step > 0 { (0, length) } else { (length - 1, -1) };
        let place =
            |index: i64| if index < 0 { (index + length).max(first.min(last)) } else { index.min(first.max(last)) };
        let (start, stop) = (start.map_or(first, place), stop.map_or(last, place));
        let distance = if step > 0 { stop - start } else { start - stop }.max(0).unsigned_abs();
        let count = if step.abs() == 1 { distance } else { distance.div_ceil(step.unsigned_abs()) };
        Self { start: start.max(0) as usize, step: step as isize, count: count as usize }
    }

    /// For a slice whose parts are each a small int or `None`, and whose step is not zero.
    #[inline(always)]
    pub fn of_small(parts: &[Value], length: usize) -> Self {
        Self::new(parts[0].as_small_int(), parts[1].as_small_int(), parts[2].as_small_int().unwrap_or(1), length)
    }

    pub fn single(start: usize) -> Self {
        Self { start, step: 1, count: 1 }
    }

    #[inline]
    pub fn positions(self) -> impl Iterator<Item = usize> {
        (0..self.count).map(move |index| self.start.wrapping_add_signed(index as isize * self.step))
    }

    /// The units that it covers, if it is a plain forward run.
    #[inline]
    pub fn run(self, width: usize) -> Option<std::ops::Range<usize>> {
        (self.step == 1).then(|| self.start * width..(self.start + self.count) * width)
    }

    #[inline(always)]
    pub fn select<T: Copy>(self, heap: &mut Heap, units: &[T], width: usize) -> GcVec<T> {
        if let Some(run) = self.run(width) {
            return GcVec::from_slice(heap, &units[run]);
        }
        let unit = |index: usize| units[self.start.wrapping_add_signed(index as isize * self.step)];
        if width == 1 && (1..=SHORT).contains(&self.count) {
            // A loop of varying length ends in a mispredicted branch, which costs more than repeating the last unit.
            let mut selected = GcVec::from_fn(heap, SHORT, |index| unit(index.min(self.count - 1)));
            selected.truncate(self.count);
            return selected;
        }
        if width == 1 {
            return GcVec::from_fn(heap, self.count, unit);
        }
        let mut selected = GcVec::with_capacity(heap, self.count * width);
        for position in self.positions() {
            units[position * width..][..width].iter().for_each(|&unit| selected.push(heap, unit));
        }
        selected
    }

    /// Stores new units, which are not the vector's own.
    #[inline(always)]
    pub fn assign<T: Copy>(self, vm: &mut Vm, units: &mut GcVec<T>, width: usize, new: &[T]) -> PyResult<()> {
        let Some(run) = self.run(width) else { return self.assign_apart(vm, units, width, new) };
        units.splice(&mut vm.heap, run, new);
        Ok(())
    }

    fn assign_apart<T: Copy>(self, vm: &mut Vm, units: &mut [T], width: usize, new: &[T]) -> PyResult<()> {
        let (given, count) = (new.len() / width, self.count);
        if given != count {
            return raise!(
                vm,
                ValueError,
                "attempt to assign sequence of size {given} to extended slice of size {count}"
            );
        }
        for (position, item) in self.positions().zip(new.chunks(width)) {
            match *item {
                [unit] => units[position] = unit,
                _ => units[position * width..][..width].copy_from_slice(item),
            }
        }
        Ok(())
    }

    pub fn delete<T: Copy>(self, units: &mut GcVec<T>, width: usize) {
        let Some(last) = self.count.checked_sub(1) else { return };
        let (first, step) =
            (self.start.min(self.start.wrapping_add_signed(last as isize * self.step)), self.step.unsigned_abs());
        let length = units.len();
        for removed in if step == 1 { last } else { 0 }..=last {
            let from = (first + removed * step + 1) * width;
            let end = if removed == last { length } else { from + (step - 1) * width };
            units.copy_within(from..end, from - (removed + 1) * width);
        }
        units.truncate(length - self.count * width);
    }
}
