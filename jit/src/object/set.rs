//! Sets and frozen sets.
//!
//! The probe sequence, the moments of growth and the sizes are those of CPython's `Objects/setobject.c`, so that
//! elements with equal hashes come out in the same order. Programs depend on that order by accident.
//!
//! A set also has a bit for each int below 64 that it holds. If it holds nothing else, as sets of digits, cells and
//! states often do, those bits answer every question but that of order.

use crate::heap::{Gc, GcVec, Heap, trace_fields};
use crate::object::plainly_equal;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const MIN_SLOTS: usize = 8;
const LINEAR_PROBES: usize = 9;

#[derive(Clone, Copy)]
pub struct SetEntry {
    pub key: Value,
    pub hash: i64,
}
trace_fields!(SetEntry: key);

const VACANT: SetEntry = SetEntry { key: Value::UNDEFINED, hash: 0 };
/// No value hashes to -1.
const REMOVED: SetEntry = SetEntry { key: Value::UNDEFINED, hash: -1 };

#[repr(C)]
pub struct Set {
    /// The number of elements, as a small int.
    pub len: Value,
    /// A power of two long, and at most three fifths filled.
    slots: GcVec<SetEntry>,
    /// Bit `n` says that the small int `n` is an element.
    bits: u64,
    /// The number of elements that have no bit.
    others: usize,
    /// The slots that are not vacant.
    filled: usize,
    /// Where `pop` goes on. In a frozen set, the hash once known, or zero.
    pub finger: usize,
}
trace_fields!(Set: slots);

#[repr(transparent)]
pub struct FrozenSet(Set);
trace_fields!(FrozenSet: 0);

/// A reference to either kind of set. A frozen one is changed only while it is being built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AnySet {
    Mutable(Gc<Set>),
    Frozen(Gc<FrozenSet>),
}

/// The slots that a hash visits: runs of neighbours, at places that depend on all its bits.
#[inline]
fn probe(hash: i64, slots: usize) -> impl FnMut() -> usize {
    let (mask, mut perturb) = (slots - 1, hash as usize);
    let (mut start, mut offset) = (perturb & mask, 0);
    move || {
        let slot = start + offset;
        if offset < LINEAR_PROBES && start + LINEAR_PROBES <= mask {
            offset += 1;
        } else {
            perturb >>= 5;
            (start, offset) = ((start * 5 + 1).wrapping_add(perturb) & mask, 0);
        }
        slot
    }
}

/// An element's bit, or zero.
#[inline]
fn bit_of(key: Value) -> u64 {
    u64::from(key.bits() & !0x7e == 0) << (key.bits() >> 1 & 63)
}

impl Set {
    #[inline]
    pub fn new(heap: &mut Heap) -> Gc<Self> {
        let set = Self::empty(heap);
        heap.alloc(set)
    }

    #[inline]
    fn empty(heap: &mut Heap) -> Self {
        Self {
            len: Value::size(0),
            slots: GcVec::filled(heap, MIN_SLOTS, VACANT),
            bits: 0,
            others: 0,
            filled: 0,
            finger: 0,
        }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.len.bits() as usize / 2
    }

    /// Moves the elements to the smallest table with more than `least` slots.
    fn resize(&mut self, heap: &mut Heap, least: usize) {
        let slots = GcVec::filled(heap, (least + 1).next_power_of_two().max(MIN_SLOTS), VACANT);
        let old = std::mem::replace(&mut self.slots, slots);
        self.place_all(&old);
        self.filled = self.count();
    }

    fn place_all(&mut self, entries: &[SetEntry]) {
        for_each_element(entries, |entry| {
            let slot = self.vacancy(entry.hash);
            self.slots[slot] = entry;
        });
    }

    #[inline(always)]
    fn vacancy(&self, hash: i64) -> usize {
        let mut next = probe(hash, self.slots.len());
        let mut slot = next();
        while !self.slots[slot].key.is_undefined() {
            slot = next();
        }
        slot
    }

    #[inline(always)]
    fn store(&mut self, heap: &mut Heap, slot: usize, entry: SetEntry) {
        let bit = bit_of(entry.key);
        (self.len, self.bits, self.others) =
            (Value::size(self.count() + 1), self.bits | bit, self.others + usize::from(bit == 0));
        if std::mem::replace(&mut self.slots[slot], entry).hash == VACANT.hash {
            self.filled += 1;
            if self.filled * 5 >= (self.slots.len() - 1) * 3 {
                self.grow(heap);
            }
        }
    }

    #[inline(never)]
    fn grow(&mut self, heap: &mut Heap) {
        self.resize(heap, self.count() * if self.count() > 50_000 { 2 } else { 4 });
    }
}

/// A bit for each of eight slots that holds an element. Testing them one by one would mispredict.
#[inline(always)]
fn occupied(group: &[SetEntry; MIN_SLOTS]) -> u32 {
    group.iter().rev().fold(0, |bits, entry| bits << 1 | u32::from(!entry.key.is_undefined()))
}

/// Visits the elements of a table that cannot change meanwhile.
#[inline(always)]
fn for_each_element(slots: &[SetEntry], mut visit: impl FnMut(SetEntry)) {
    for run in slots.chunks(64) {
        let mut bits =
            run.as_chunks().0.iter().rev().fold(0, |bits: u64, group| bits << MIN_SLOTS | u64::from(occupied(group)));
        while bits != 0 {
            visit(run[bits.trailing_zeros() as usize]);
            bits &= bits - 1;
        }
    }
}

impl Gc<Set> {
    pub fn insert(self, vm: &mut Vm, key: Value) -> PyResult<()> {
        AnySet::Mutable(self).insert(vm, key)
    }
}

impl AnySet {
    #[inline]
    pub fn new(heap: &mut Heap, frozen: bool) -> Self {
        let set = Set::empty(heap);
        if frozen { Self::Frozen(heap.alloc(FrozenSet(set))) } else { Self::Mutable(heap.alloc(set)) }
    }

    #[inline]
    pub fn of(value: Value) -> Option<Self> {
        value.cast().map(Self::Mutable).or_else(|| value.cast().map(Self::Frozen))
    }

    #[inline]
    pub fn value(self) -> Value {
        match self {
            Self::Mutable(set) => set.value(),
            Self::Frozen(set) => set.value(),
        }
    }

    pub fn is_frozen(self) -> bool {
        matches!(self, Self::Frozen(_))
    }

    /// Write access needs [`Self::edit`] unless it stores no reference.
    #[inline]
    pub fn table<'set>(self) -> &'set mut Set {
        match self {
            Self::Mutable(set) => set.edit_plain(),
            Self::Frozen(set) => &mut set.edit_plain().0,
        }
    }

    #[inline]
    fn edit<'set>(self, heap: &mut Heap) -> &'set mut Set {
        match self {
            Self::Mutable(set) => set.edit(heap),
            Self::Frozen(set) => &mut set.edit(heap).0,
        }
    }

    #[inline]
    pub fn count(self) -> usize {
        self.table().count()
    }

    /// The first element at or after a position, which moves past it. It is safe to change the set between calls.
    #[inline]
    pub fn next_entry(self, position: &mut usize) -> Option<SetEntry> {
        // Consecutive ints fill runs of slots, and there a predicted branch beats waiting for the bits below.
        if self.count() > MIN_SLOTS
            && let Some(&entry) = self.table().slots.get(*position).filter(|entry| !entry.key.is_undefined())
        {
            *position += 1;
            return Some(entry);
        }
        loop {
            let (group, skipped) =
                (self.table().slots.as_chunks().0.get(*position / MIN_SLOTS)?, *position % MIN_SLOTS);
            let next = skipped + (occupied(group) >> skipped).trailing_zeros() as usize;
            *position += (next + 1).min(MIN_SLOTS) - skipped;
            if let Some(&entry) = group.get(next) {
                return Some(entry);
            }
        }
    }

    pub fn elements(self, heap: &mut Heap) -> GcVec<Value> {
        let mut elements = GcVec::with_capacity(heap, self.count());
        for_each_element(&self.table().slots, |entry| elements.push(heap, entry.key));
        elements
    }

    pub fn entries(self) -> impl Iterator<Item = SetEntry> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_entry(&mut position))
    }

    /// The slot that holds the element, or else the one where it belongs.
    #[inline(always)]
    fn find(self, vm: &mut Vm, wanted: SetEntry) -> PyResult<Result<usize, usize>> {
        let slots = &self.table().slots;
        let mut next = probe(wanted.hash, slots.len());
        loop {
            let slot = next();
            match slots[slot] {
                entry if entry.key == wanted.key => return Ok(Ok(slot)),
                entry if entry.key.is_undefined() && entry.hash == VACANT.hash => return Ok(Err(slot)),
                entry if entry.key.is_undefined() || entry.hash == wanted.hash => {
                    return self.find_by_comparing(vm, wanted);
                }
                _ => {}
            }
        }
    }

    #[inline(never)]
    fn find_by_comparing(self, vm: &mut Vm, wanted: SetEntry) -> PyResult<Result<usize, usize>> {
        'restart: loop {
            let (size, mut free) = (self.table().slots.len(), None);
            let mut next = probe(wanted.hash, size);
            loop {
                let slot = next();
                let entry = self.table().slots[slot];
                if entry.key.is_undefined() {
                    if entry.hash == VACANT.hash {
                        return Ok(Err(free.unwrap_or(slot)));
                    }
                    free = Some(slot);
                } else if entry.hash == wanted.hash {
                    let equal = match plainly_equal(entry.key, wanted.key) {
                        Some(equal) => equal,
                        None => {
                            let equal = crate::builtins::equal(vm, entry.key, wanted.key)?;
                            let slots = &self.table().slots;
                            if slots.len() != size || slots[slot].key != entry.key {
                                continue 'restart;
                            }
                            free = free.filter(|&free| slots[free].key.is_undefined());
                            equal
                        }
                    };
                    if equal {
                        return Ok(Ok(slot));
                    }
                }
            }
        }
    }

    #[inline]
    pub fn holds(self, vm: &mut Vm, entry: SetEntry) -> PyResult<bool> {
        Ok(self.find(vm, entry)?.is_ok())
    }

    #[inline]
    pub fn insert(self, vm: &mut Vm, key: Value) -> PyResult<()> {
        let hash = vm.hash_key(key, "set element")?;
        self.add(vm, SetEntry { key, hash })
    }

    #[inline(always)]
    pub fn add(self, vm: &mut Vm, entry: SetEntry) -> PyResult<()> {
        let Err(slot) = self.find(vm, entry)? else { return Ok(()) };
        self.edit(&mut vm.heap).store(&mut vm.heap, slot, entry);
        Ok(())
    }

    /// The elements' bits, if all have one.
    #[inline]
    pub fn as_bits(self) -> Option<u64> {
        (self.table().others == 0).then_some(self.table().bits)
    }

    /// Fills a new set with those elements of another whose bits are given, in that one's order.
    pub fn fill_from(self, heap: &mut Heap, source: Self, bits: u64) {
        let set = self.edit(heap);
        if bits != 0 {
            for_each_element(&source.table().slots, |entry| {
                if bit_of(entry.key) & bits != 0 {
                    set.store(heap, set.vacancy(entry.hash), entry);
                }
            });
        }
    }

    /// Makes room for a known number of additions at once.
    pub fn reserve(self, heap: &mut Heap, additional: usize) {
        let set = self.edit(heap);
        if (set.filled + additional) * 5 >= (set.slots.len() - 1) * 3 {
            set.resize(heap, (set.count() + additional) * 2);
        }
    }

    /// Adds another set's elements.
    pub fn merge(self, vm: &mut Vm, other: Self) -> PyResult<()> {
        if self == other || other.count() == 0 {
            return Ok(());
        }
        self.reserve(&mut vm.heap, other.count());
        let (set, source) = (self.edit(&mut vm.heap), other.table());
        if set.filled != 0 {
            return other.entries().try_for_each(|entry| self.add(vm, entry));
        }
        if set.slots.len() == source.slots.len() && source.filled == source.count() {
            set.slots.copy_from_slice(&source.slots);
        } else {
            set.place_all(&source.slots);
        }
        (set.len, set.bits, set.others, set.filled) = (source.len, source.bits, source.others, source.count());
        Ok(())
    }

    /// Removes an element, and says whether it was there.
    pub fn discard(self, vm: &mut Vm, entry: SetEntry) -> PyResult<bool> {
        Ok(self.find(vm, entry)?.map(|slot| self.remove_at(slot)).is_ok())
    }

    fn remove_at(self, slot: usize) {
        let set = self.table();
        let bit = bit_of(std::mem::replace(&mut set.slots[slot], REMOVED).key);
        (set.len, set.bits, set.others) =
            (Value::size(set.count() - 1), set.bits & !bit, set.others - usize::from(bit == 0));
    }

    pub fn pop(self) -> Option<Value> {
        if self.count() == 0 {
            return None;
        }
        let mut position = self.table().finger & (self.table().slots.len() - 1);
        let entry = self.next_entry(&mut position).or_else(|| {
            position = 0;
            self.next_entry(&mut position)
        })?;
        self.remove_at(position - 1);
        self.table().finger = position;
        Some(entry.key)
    }

    /// Rebuilds the table if removals have littered it.
    pub fn tidy(self, heap: &mut Heap) {
        let set = self.edit(heap);
        if set.filled - set.count() > (set.slots.len() - 1) / 4 {
            set.grow(heap);
        }
    }

    /// Takes the elements of another set, which is left empty.
    pub fn take_from(self, heap: &mut Heap, other: Self) {
        let empty = Set::empty(heap);
        let taken = std::mem::replace(other.edit(heap), empty);
        *self.edit(heap) = Set { finger: self.table().finger, ..taken };
    }

    pub fn clear(self, heap: &mut Heap) {
        *self.edit(heap) = Set { finger: self.table().finger, ..Set::empty(heap) };
    }
}
