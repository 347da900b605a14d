//! Which JIT code is at each address of each process, as the replay goes on.
//!
//! A forked child copies nothing. It looks up what its parent had at the fork, which stays possible because each
//! write remembers what it covered. So memory grows with the number of loads, however many children there are.

use std::ops::Range;

use super::jit::EntryId;
use super::range_map::RangeMap;
use crate::recording::{Id, ProcessId};

/// A position in [`Loaded::writes`], and so a moment.
type WriteId = usize;

struct Write {
    /// `None` if it emptied its range.
    entry: Option<EntryId>,
    /// Positions in [`Loaded::covered`].
    covered: Range<usize>,
}

#[derive(Clone, Default)]
struct Space {
    latest: RangeMap<WriteId>,
    /// Its parent, and the first write that came after the fork.
    forked: Option<(ProcessId, WriteId)>,
}

pub(super) struct Loaded {
    spaces: Vec<Space>,
    writes: Vec<Write>,
    /// For each write, the parts of earlier ones that it took over, from the highest address down.
    covered: Vec<(Range<u64>, WriteId)>,
}

impl Loaded {
    pub fn new(processes: usize) -> Self {
        Self { spaces: vec![Space::default(); processes], writes: Vec::new(), covered: Vec::new() }
    }

    pub fn fork(&mut self, child: ProcessId, parent: ProcessId) {
        self.spaces[child.index()].forked = Some((parent, self.writes.len()));
    }

    /// Puts `entry` or nothing in a range, and tells `retired` of the process's own code that was there.
    pub fn write(
        &mut self,
        process: ProcessId,
        range: Range<u64>,
        entry: Option<EntryId>,
        mut retired: impl FnMut(EntryId),
    ) {
        let first = self.covered.len();
        self.spaces[process.index()].latest.replace(range, self.writes.len(), |part, earlier| {
            self.writes[earlier].entry.into_iter().for_each(&mut retired);
            self.covered.push((part, earlier));
        });
        self.writes.push(Write { entry, covered: first..self.covered.len() });
    }

    pub fn get(&self, mut process: ProcessId, address: u64) -> Option<EntryId> {
        let under = |&write: &WriteId| {
            let parts = &self.covered[self.writes[write].covered.clone()];
            let (part, earlier) = parts.get(parts.partition_point(|(part, _)| part.start > address))?;
            part.contains(&address).then_some(*earlier)
        };
        let mut before = WriteId::MAX;
        loop {
            let space = &self.spaces[process.index()];
            match std::iter::successors(space.latest.get(address), under).find(|&write| write < before) {
                Some(write) => return self.writes[write].entry,
                None => (process, before) = space.forked?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_arrays_that_are_copied_at_each_fork() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut loaded, mut arrays) = (Loaded::new(30), vec![[None; 80]]);
        for entry in 0..600 {
            let process = random.usize(..arrays.len());
            if entry % 25 == 0 {
                loaded.fork(ProcessId::new(arrays.len()), ProcessId::new(process));
                arrays.push(arrays[process]);
            }
            let (start, size, entry) = (random.usize(..64), random.usize(..16), (entry % 4 > 0).then_some(entry));
            loaded.write(ProcessId::new(process), start as u64..(start + size) as u64, entry, |_| {});
            arrays[process][start..start + size].fill(entry);
            for (process, array) in arrays.iter().enumerate() {
                assert_eq!(*array, std::array::from_fn(|cell| loaded.get(ProcessId::new(process), cell as u64)));
            }
        }
    }
}
