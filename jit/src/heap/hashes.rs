//! The hashes of immutable objects that are costly to hash, such as long tuples.
//!
//! They are kept in a table, so that the many short ones need no field. An entry does not keep its object alive.

use std::ptr::NonNull;

use rustc_hash::FxHashMap;

use super::Header;
use super::space::Space;
use crate::value::Value;

#[derive(Default)]
pub struct Hashes {
    known: FxHashMap<NonNull<Header>, i64>,
    /// The entries made since the last collection. No others can die in a young one.
    recent: Vec<NonNull<Header>>,
}

impl Hashes {
    #[inline]
    pub fn get(&self, object: Value) -> Option<i64> {
        self.known.get(&object.cell()?).copied()
    }

    #[cold]
    pub fn insert(&mut self, object: Value, hash: i64) {
        self.known.extend(object.cell().map(|cell| (cell, hash)));
        self.recent.extend(object.cell());
    }

    pub(super) fn forget_unmarked(&mut self, space: &Space, full: bool) {
        for cell in self.recent.drain(..).filter(|&cell| !space.is_marked(cell)) {
            self.known.remove(&cell);
        }
        if full {
            self.known.retain(|&cell, _| space.is_marked(cell));
        }
    }
}
