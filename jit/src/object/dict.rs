//! Dicts: entries in insertion order, and an open-addressed index into them.
//!
//! A dict with room for only a few entries has no index and is searched from its start. A removed entry stays as a
//! hole until the dict is rebuilt. Comparing keys may run Python code that changes the dict, so a search that did so
//! checks that it still holds.

use crate::heap::{Gc, GcVec, Heap, trace_fields};
use crate::object::Str;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

const FIRST_ENTRIES: usize = 4;
const UNINDEXED_ENTRIES: usize = 8;
const VACANT: u32 = u32::MAX;
const REMOVED: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct DictEntry {
    pub hash: i64,
    /// [`Value::UNDEFINED`] in a hole.
    pub key: Value,
    pub value: Value,
}
trace_fields!(DictEntry: key, value);

/// No value hashes to -1.
const HOLE: DictEntry = DictEntry { hash: -1, key: Value::UNDEFINED, value: Value::UNDEFINED };

#[repr(C)]
pub struct Dict {
    /// The number of keys, as a small int.
    pub len: Value,
    /// The last is never a hole.
    entries: GcVec<DictEntry>,
    /// Empty, or a power of two long and at most two thirds used.
    index: GcVec<u32>,
    /// The insertions that are possible before a rebuild.
    room: u32,
    /// All entries before this one are holes, so that a dict used as a queue finds its first key at once.
    first: u32,
}
trace_fields!(Dict: entries, index);

/// The slots that a hash visits, in CPython's order: neighbouring ints stay neighbours, and all bits count.
#[inline]
fn probe(hash: i64, slots: usize) -> impl FnMut() -> usize {
    let (mut slot, mut perturb) = (hash as usize, hash as usize);
    move || {
        let current = slot & (slots - 1);
        perturb >>= 5;
        slot = (current * 5 + 1).wrapping_add(perturb);
        current
    }
}

impl Dict {
    /// An empty dict as compiled code writes it. Every word is even, and so passes for a small int.
    pub const EMPTY_WORDS: [u64; size_of::<Self>() / 8] =
        [0, 0, align_of::<DictEntry>() as u64, 0, 0, align_of::<u32>() as u64, 0, 0];

    #[inline]
    pub fn new(heap: &mut Heap) -> Gc<Self> {
        heap.alloc(Self::empty())
    }

    #[inline]
    pub fn with_capacity(heap: &mut Heap, capacity: usize) -> Gc<Self> {
        let dict = Self::new(heap);
        dict.edit_plain().reserve_first(heap, capacity);
        dict
    }

    /// Makes room in a dict that has no keys.
    #[inline(always)]
    fn reserve_first(&mut self, heap: &mut Heap, capacity: usize) {
        if capacity > UNINDEXED_ENTRIES {
            return self.rebuild(heap, capacity, 0);
        }
        (self.entries, self.index, self.room) = (GcVec::with_capacity(heap, capacity), GcVec::new(), capacity as u32);
    }

    const fn empty() -> Self {
        Self { len: Value::size(0), entries: GcVec::new(), index: GcVec::new(), room: 0, first: 0 }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.len.bits() as usize / 2
    }

    /// The entries, holes included.
    #[inline]
    pub fn entries(&self) -> &[DictEntry] {
        &self.entries
    }

    /// The first entry at or after a position, which moves past it. It is safe to change the dict between calls.
    #[inline]
    pub fn next_entry(&self, position: &mut usize) -> Option<DictEntry> {
        *position = (*position).max(self.first as usize);
        loop {
            let entry = *self.entries.get(*position)?;
            *position += 1;
            if !entry.key.is_undefined() {
                return Some(entry);
            }
        }
    }

    /// Makes room for `capacity` entries, of which the first `gap` are holes.
    fn rebuild(&mut self, heap: &mut Heap, capacity: usize, gap: usize) {
        let slots = if capacity <= UNINDEXED_ENTRIES { 0 } else { (capacity * 3).div_ceil(2).next_power_of_two() };
        let capacity = if slots == 0 { capacity } else { slots * 2 / 3 };
        let mut entries = GcVec::with_capacity(heap, capacity);
        entries.resize(heap, gap, HOLE);
        if self.count() == self.entries.len() {
            entries.extend_from_slice(heap, &self.entries);
        } else {
            self.entries.iter().filter(|entry| !entry.key.is_undefined()).for_each(|&entry| entries.push(heap, entry));
        }
        let room = (capacity - entries.len()) as u32;
        *self = Self { len: self.len, entries, index: GcVec::filled(heap, slots, VACANT), room, first: gap as u32 };
        if slots != 0 {
            (gap..self.entries.len()).for_each(|position| self.relink(position, VACANT, position as u32));
        }
    }

    /// Counts and indexes an entry that has just been stored.
    #[inline(always)]
    fn adopt(&mut self, position: usize) {
        self.room -= 1;
        self.len = Value::size(self.count() + 1);
        if !self.index.is_empty() {
            self.relink(position, VACANT, position as u32);
        }
    }

    /// Finds the first slot for an entry's hash that holds `old`, and stores `new` there.
    #[inline]
    fn relink(&mut self, position: usize, old: u32, new: u32) {
        let mut next = probe(self.entries[position].hash, self.index.len());
        loop {
            let slot = &mut self.index[next()];
            if *slot == old || (old == VACANT && *slot == REMOVED) {
                *slot = new;
                return;
            }
        }
    }

    /// The position of the first entry with this hash whose key passes a test.
    #[inline(always)]
    fn search(&self, hash: i64, mut matches: impl FnMut(Value) -> bool) -> Option<usize> {
        if self.index.is_empty() {
            return self.entries.iter().position(|entry| entry.hash == hash && matches(entry.key));
        }
        let mut next = probe(hash, self.index.len());
        loop {
            let position = self.index[next()];
            match self.entries.get(position as usize) {
                Some(entry) if entry.hash == hash && matches(entry.key) => return Some(position as usize),
                None if position == VACANT => return None,
                _ => {}
            }
        }
    }
}

/// Whether two keys with one hash are equal, if that can be told without running Python code.
#[inline(always)]
pub fn plainly_equal(left: Value, right: Value) -> Option<bool> {
    if left == right || (left.bits() | right.bits()) & 1 == 0 {
        return Some(left == right);
    }
    if let (Some(left), Some(right)) = (left.cast::<Str>(), right.cast::<Str>()) {
        return Some(left.equals(right));
    }
    tuples_plainly_equal(left, right)
}

fn tuples_plainly_equal(left: Value, right: Value) -> Option<bool> {
    let (left, right) = (left.cast::<super::Tuple>()?.tail(), right.cast::<super::Tuple>()?.tail());
    let same = |(left, right): (&Value, &Value)| {
        left == right || left.cast::<Str>().zip(right.cast()).is_some_and(|(left, right)| left.equals(right))
    };
    (left.len() == right.len() && left.iter().zip(right).all(same)).then_some(true)
}

impl Gc<Dict> {
    /// The position of a key's entry.
    #[inline(always)]
    pub fn find(self, vm: &mut Vm, key: Value, hash: i64) -> PyResult<Option<usize>> {
        let mut certain = true;
        let found = self.search(hash, |other| {
            plainly_equal(other, key).unwrap_or_else(|| {
                certain = false;
                true
            })
        });
        if certain { Ok(found) } else { self.find_by_comparing(vm, key, hash) }
    }

    #[inline(never)]
    fn find_by_comparing(self, vm: &mut Vm, key: Value, hash: i64) -> PyResult<Option<usize>> {
        let mut rejected = 0;
        loop {
            let mut seen = 0;
            let candidate = self.search(hash, |_| {
                seen += 1;
                seen > rejected
            });
            let Some(position) = candidate else { return Ok(None) };
            let other = self.entries[position].key;
            let equal = other == key || crate::builtins::equal(vm, other, key)?;
            match self.entries.get(position) {
                Some(entry) if entry.key == other && equal => return Ok(Some(position)),
                Some(entry) if entry.key == other => rejected += 1,
                _ => rejected = 0,
            }
        }
    }

    /// The position of a key's entry, and the key's hash.
    #[inline(always)]
    pub fn locate(self, vm: &mut Vm, key: Value) -> PyResult<(Option<usize>, i64)> {
        let hash = vm.hash_key(key, "dict key")?;
        Ok((self.find(vm, key, hash)?, hash))
    }

    #[inline]
    pub fn lookup(self, vm: &mut Vm, key: Value) -> PyResult<Option<Value>> {
        Ok(self.locate(vm, key)?.0.map(|position| self.entries[position].value))
    }

    /// Looks among the keys that are exact strs, which runs no Python code.
    pub fn lookup_text(self, key: &str) -> Option<Value> {
        let hash = super::hash_bytes(key.as_bytes()).into();
        self.search(hash, |other| other.as_str() == Some(key)).map(|position| self.entries[position].value)
    }

    #[inline]
    pub fn insert(self, vm: &mut Vm, key: Value, value: Value) -> PyResult<()> {
        let hash = vm.hash_key(key, "dict key")?;
        self.insert_entry(vm, DictEntry { hash, key, value })
    }

    #[inline(always)]
    pub fn insert_entry(self, vm: &mut Vm, entry: DictEntry) -> PyResult<()> {
        match self.find(vm, entry.key, entry.hash)? {
            Some(position) => self.set_value_at(&mut vm.heap, position, entry.value),
            None => self.append(&mut vm.heap, entry),
        }
        Ok(())
    }

    #[inline]
    pub fn set_value_at(self, heap: &mut Heap, position: usize, value: Value) {
        self.edit(heap).entries[position].value = value;
    }

    /// Adds an entry whose key is known to be absent.
    #[inline(always)]
    pub fn append(self, heap: &mut Heap, entry: DictEntry) {
        let dict = self.edit(heap);
        if dict.room == 0 && dict.count() == 0 {
            dict.reserve_first(heap, FIRST_ENTRIES);
        } else if dict.room == 0 {
            dict.rebuild(heap, (dict.count() * 2).max(FIRST_ENTRIES), 0);
        }
        dict.entries.push(heap, entry);
        dict.adopt(dict.entries.len() - 1);
    }

    /// Adds an entry whose key is known to be absent, before all others.
    pub fn prepend(self, heap: &mut Heap, entry: DictEntry) {
        let dict = self.edit(heap);
        if dict.count() == 0 {
            return self.append(heap, entry);
        }
        if dict.first == 0 || dict.room == 0 {
            let gap = dict.count().div_ceil(2);
            dict.rebuild(heap, dict.count() + 2 * gap, gap);
        }
        dict.first -= 1;
        dict.entries[dict.first as usize] = entry;
        dict.adopt(dict.first as usize);
    }

    /// Removes a key, and gives its value.
    pub fn remove(self, vm: &mut Vm, key: Value) -> PyResult<Option<Value>> {
        Ok(self.locate(vm, key)?.0.map(|position| self.remove_at(position).value))
    }

    pub fn remove_at(self, position: usize) -> DictEntry {
        let dict = self.edit_plain();
        if !dict.index.is_empty() {
            dict.relink(position, position as u32, REMOVED);
        }
        let entry = std::mem::replace(&mut dict.entries[position], HOLE);
        dict.len = Value::size(dict.count() - 1);
        while dict.entries.last().is_some_and(|last| last.key.is_undefined()) {
            dict.entries.pop();
        }
        dict.first = dict.first.min(dict.entries.len() as u32);
        while dict.entries.get(dict.first as usize).is_some_and(|first| first.key.is_undefined()) {
            dict.first += 1;
        }
        entry
    }

    pub fn clear(self) {
        *self.edit_plain() = Dict::empty();
    }

    pub fn copy(self, heap: &mut Heap) -> Self {
        if self.entries.len().max(self.index.len() / 4) > 2 * self.count() + UNINDEXED_ENTRIES {
            // Most keys have been removed, so the room that they took is not copied.
            let copy = Dict::with_capacity(heap, self.count());
            self.entries.iter().filter(|entry| !entry.key.is_undefined()).for_each(|&entry| copy.append(heap, entry));
            return copy;
        }
        let mut entries = GcVec::with_capacity(heap, self.entries.len() + self.room as usize);
        entries.extend_from_slice(heap, &self.entries);
        let index = GcVec::from_slice(heap, &self.index);
        heap.alloc(Dict { entries, index, ..*self })
    }

    /// The keys and values. It is safe to change the dict meanwhile.
    pub fn items(self) -> impl Iterator<Item = (Value, Value)> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_entry(&mut position).map(|entry| (entry.key, entry.value)))
    }
}
