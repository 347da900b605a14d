//! Which units rely on which assumptions.

use std::collections::BTreeSet;

use super::invalidate::Assumption;
use super::unit::UnitId;
use crate::value::Value;

/// An assumption's kind in the top three bits, and what it is about in the rest. Two assumptions about objects that lie
/// a multiple of 4 GiB apart share a key, which at worst drops code needlessly.
type Key = u32;

fn key(assumption: Assumption) -> Key {
    let address = |object: Value| (object.bits() >> 3) as u32;
    let (kind, subject) = match assumption {
        Assumption::Variable(variable) => (0, address(variable.into())),
        Assumption::ClassAttribute(name) => (1, name.0),
        Assumption::RootShape(class) => (2, address(class.into())),
        Assumption::StableShape(shape) => (3, shape.0),
        Assumption::FieldType(shape) => (4, shape.0),
        Assumption::ReturnType(code) => (5, address(code.into())),
    };
    kind << 29 | subject & ((1 << 29) - 1)
}

/// Pairs of a key and a unit's number. Those of dead units stay until the next `settle`.
#[derive(Default)]
pub struct Dependents {
    recent: BTreeSet<(Key, u32)>,
    /// The settled pairs: the keys in order, each with the end of its run of `units`.
    keys: Vec<(Key, u32)>,
    units: Vec<UnitId>,
    /// The pairs added last, by hash: most are added again and again.
    just_added: Vec<Option<(Key, u32)>>,
}

impl Dependents {
    const JUST_ADDED: usize = 61;

    pub fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.keys.is_empty()
    }

    pub fn add(&mut self, assumption: Assumption, unit: UnitId) {
        let pair = (key(assumption), unit.0);
        self.just_added.resize(Self::JUST_ADDED, None);
        if self.just_added[pair.0 as usize % Self::JUST_ADDED].replace(pair) != Some(pair) {
            self.recent.insert(pair);
        }
    }

    /// The units that have relied on the assumption, dead ones too.
    pub fn of(&self, assumption: Assumption) -> Vec<UnitId> {
        let key = key(assumption);
        let settled = self.keys.binary_search_by_key(&key, |&(key, _)| key).map_or(&[][..], |index| self.run(index));
        settled
            .iter()
            .copied()
            .chain(self.recent.range((key, 0)..=(key, u32::MAX)).map(|&(_, unit)| UnitId(unit)))
            .collect()
    }

    fn run(&self, index: usize) -> &[UnitId] {
        let start = index.checked_sub(1).map_or(0, |before| self.keys[before].1);
        &self.units[start as usize..self.keys[index].1 as usize]
    }

    /// Packs the pairs of live units.
    pub fn settle(&mut self, is_alive: impl Fn(UnitId) -> bool) {
        let settled = self
            .keys
            .iter()
            .enumerate()
            .flat_map(|(index, &(key, _))| self.run(index).iter().map(move |unit| (key, unit.0)));
        let mut pairs: Vec<_> =
            settled.chain(self.recent.iter().copied()).filter(|&(_, unit)| is_alive(UnitId(unit))).collect();
        pairs.sort();
        pairs.dedup();
        *self = Self { units: pairs.iter().map(|&(_, unit)| UnitId(unit)).collect(), ..Self::default() };
        let mut end = 0;
        for run in pairs.chunk_by(|a, b| a.0 == b.0) {
            end += run.len() as u32;
            self.keys.push((run[0].0, end));
        }
        self.keys.shrink_to_fit();
    }

    /// A B-tree's nodes are taken to be half full, which is the worst case.
    pub fn bytes(&self) -> usize {
        let packed = size_of_val(&self.keys[..]) + size_of_val(&self.units[..]);
        packed + self.recent.len() * 2 * size_of::<(Key, u32)>() + size_of_val(&self.just_added[..])
    }
}
