//! What has been worked out about a few immutable objects, so that the many others need no field for it.

use std::ptr::NonNull;

use rustc_hash::FxHashMap;

use super::Header;
use super::space::Space;
use crate::value::Value;

/// An entry does not keep its object alive, and goes when that does.
#[derive(Default)]
pub struct SideTable<T> {
    known: FxHashMap<NonNull<Header>, T>,
    /// The entries made since the last collection. No others can die in a young one.
    recent: Vec<NonNull<Header>>,
}

impl<T: Default> SideTable<T> {
    #[inline]
    pub fn get(&self, object: Value) -> Option<&T> {
        self.known.get(&object.cell()?)
    }

    /// The object's entry, which starts as the default.
    pub fn entry(&mut self, object: Value) -> &mut T {
        let cell = object.cell().expect("only objects have entries");
        self.known.entry(cell).or_insert_with(|| {
            self.recent.push(cell);
            T::default()
        })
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
