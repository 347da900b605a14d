//! Finds unwind tables that collide with neighbouring code.
//!
//! perf maps a function's tables straight after its code. If another function lies there, whichever was loaded later
//! hides the other, and DWARF call graphs silently lose or repeat frames.

use std::collections::BTreeMap;

use super::{JitDump, Load};

/// Two loads that perf cannot keep apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct UnwindOverlap<'a> {
    /// The code whose tables need the room.
    pub owner: Load<'a>,
    /// The code that lies in that room.
    pub neighbour: Load<'a>,
}

/// Code that no later load has replaced.
#[derive(Clone, Copy)]
struct Live<'a> {
    load: Load<'a>,
    tables_end: u64,
}

impl<'a> JitDump<'a> {
    /// Each function whose unwind tables reach into the next live function. A sound writer leaves none.
    pub fn unwind_overlaps(&self) -> Vec<UnwindOverlap<'a>> {
        let mut live = BTreeMap::<u64, Live>::new();
        let mut overlaps = Vec::new();
        for function in self.events().functions().filter(|function| !function.load.code.is_empty()) {
            let load = function.load;
            while let Some((&address, _)) =
                live.range(..load.end()).next_back().filter(|(_, earlier)| earlier.load.end() > load.address)
            {
                live.remove(&address);
            }
            let tables_end = match function.unwinding.map_or(0, |tables| tables.mapped_size) {
                0 => load.end(),
                mapped => {
                    load.address.saturating_add(load.code.len().next_multiple_of(8) as u64).saturating_add(mapped)
                }
            };
            let new = Live { load, tables_end };
            let below = live.range(..load.address).next_back().map(|(_, &below)| (below, new));
            let above = live.range(load.address..).next().map(|(_, &above)| (new, above));
            for (lower, upper) in below.into_iter().chain(above) {
                if lower.tables_end > upper.load.address {
                    overlaps.push(UnwindOverlap { owner: lower.load, neighbour: upper.load });
                }
            }
            live.insert(load.address, new);
        }
        overlaps
    }
}
