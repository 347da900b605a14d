//! A map from address ranges to values, in which a later range takes over whatever it covers.
//!
//! Invariant: the stored ranges are disjoint and not empty. An insertion adds at most two and may remove any number,
//! so n insertions take O(n log n) however they overlap.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct RangeMap<T> {
    /// The end and the value, by the start.
    pieces: BTreeMap<u64, (u64, T)>,
}

impl<T> Default for RangeMap<T> {
    fn default() -> Self {
        Self { pieces: BTreeMap::new() }
    }
}

impl<T: Copy> RangeMap<T> {
    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn get(&self, address: u64) -> Option<T> {
        self.pieces.range(..=address).next_back().filter(|(_, (end, _))| address < *end).map(|(_, &(_, value))| value)
    }

    pub fn insert(&mut self, range: Range<u64>, value: T) {
        self.replace(range, value, |_, _| {});
    }

    /// Inserts, and tells `covered` of each part that had another value before, from the highest down.
    pub fn replace(&mut self, range: Range<u64>, value: T, covered: impl FnMut(Range<u64>, T)) {
        if !range.is_empty() {
            self.remove(range.clone(), covered);
            self.pieces.insert(range.start, (range.end, value));
        }
    }

    /// Empties a range, and tells `removed` of each part that had a value.
    fn remove(&mut self, range: Range<u64>, mut removed: impl FnMut(Range<u64>, T)) {
        while !range.is_empty()
            && let Some((&start, piece)) = self.pieces.range_mut(..range.end).next_back()
            && let (end, value) = *piece
            && end > range.start
        {
            if start < range.start {
                piece.0 = range.start;
            } else {
                self.pieces.remove(&start);
            }
            if end > range.end {
                self.pieces.insert(range.end, (end, value));
            }
            removed(start.max(range.start)..end.min(range.end), value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_an_array() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut map, mut array) = (RangeMap::default(), [None; 80]);
        for value in 0..2000 {
            let start = random.usize(..64);
            let cells = start..start + random.usize(..16);
            let range = cells.start as u64..cells.end as u64;
            let mut reported = [None; 80];
            let report = |part: Range<u64>, old| reported[part.start as usize..part.end as usize].fill(Some(old));
            map.replace(range, value, report);
            let new = Some(value);
            for (cell, held) in array.iter_mut().enumerate() {
                let old = cells.contains(&cell).then(|| std::mem::replace(held, new)).flatten();
                assert_eq!((reported[cell], map.get(cell as u64)), (old, *held));
            }
        }
    }
}
