//! Interned contexts, packed into bytes.
//!
//! Every guard and call needs its context kept, so these are much of what the compiler remembers. A context is stored
//! as its position and the part in which its bytes differ from those of the one before. Neighbours mostly differ in a
//! datum or two, and the same context twice running is stored once.

use std::num::NonZeroU32;
use std::ops::Range;

use super::codec::{self, put, take};
use super::context::{Context, Phase};
use crate::bytecode::Pc;
use crate::value::Value;

/// One more than the offset of a context in its store.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub struct ContextId(pub NonZeroU32);

impl ContextId {
    fn at(offset: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(offset as u32))
    }

    fn offset(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// The old and new numbers of the contexts that a store has kept, in rising order.
pub struct Repacked(Vec<(ContextId, ContextId)>);

impl Repacked {
    pub fn renumber(&self, old: ContextId) -> ContextId {
        self.0[self.0.partition_point(|&(other, _)| other < old)].1
    }
}

/// Where the innermost frame stands in a context that is being saved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub pc: Pc,
    pub phase: Phase,
    pub attempt: u8,
}

impl Position {
    fn bits(self) -> u64 {
        (u64::from(self.pc) << 4 | u64::from(self.attempt)) * Phase::ALL.len() as u64 + self.phase as u64
    }

    fn from_bits(bits: u64) -> Self {
        let (rest, phase) = (bits / Phase::ALL.len() as u64, bits % Phase::ALL.len() as u64);
        Self { pc: (rest >> 4) as Pc, attempt: rest as u8 & 15, phase: Phase::ALL[phase as usize] }
    }
}

/// The most earlier contexts that must be read to rebuild one.
const LONGEST_CHAIN: u32 = 32;

#[derive(Default)]
pub struct ContextStore {
    bytes: Vec<u8>,
    /// Its length when it was last repacked.
    packed_len: usize,
    /// The objects that contexts and code refer to.
    pub objects: Vec<Value>,
}

/// The context that the next one will be stored against.
#[derive(Default)]
pub struct Recent {
    id: Option<(ContextId, Position)>,
    serialised: Vec<u8>,
    chain: u32,
    /// A buffer to serialise into.
    spare: Vec<u8>,
}

impl Recent {
    pub fn is_empty(&self) -> bool {
        self.id.is_none()
    }
}

impl ContextStore {
    /// Keeps an object alive for as long as the code, and gives its number.
    pub fn keep(&mut self, object: Value) -> u32 {
        // A duplicate is harmless, so look only as far as is cheap.
        let first = self.objects.len().saturating_sub(256);
        let known = self.objects[first..].iter().position(|&other| other == object);
        known.map_or_else(
            || {
                make_room(&mut self.objects, 1);
                self.objects.push(object);
                self.objects.len() - 1
            },
            |index| first + index,
        ) as u32
    }

    /// Saves the context as it would be at a position. Slots that are dead on arriving there are left out.
    pub fn save(&mut self, context: &Context, position: Position, recent: &mut Recent) -> ContextId {
        let serialised = codec::serialise(self, context, position, std::mem::take(&mut recent.spare));
        self.append(serialised, position, recent)
    }

    /// A record is the position, the distance back to the parent or zero, the lengths of what the two share at their
    /// start and at their end, and the length and bytes of what lies between.
    fn append(&mut self, new: Vec<u8>, position: Position, recent: &mut Recent) -> ContextId {
        let old = &recent.serialised;
        if let Some((id, _)) = recent.id.filter(|&(_, other)| other == position && new == *old) {
            recent.spare = new;
            return id;
        }
        let id = ContextId::at(self.bytes.len());
        let start = new.iter().zip(old).take_while(|(new, old)| new == old).count();
        let end = new[start..].iter().rev().zip(old[start..].iter().rev()).take_while(|(new, old)| new == old).count();
        let parent = recent.id.filter(|_| start + end > 3 && recent.chain < LONGEST_CHAIN);
        make_room(&mut self.bytes, new.len() + 24);
        put(&mut self.bytes, position.bits());
        put(&mut self.bytes, parent.map_or(0, |(parent, _)| id.offset() - parent.offset()) as u64);
        let mut middle = &new[..];
        if parent.is_some() {
            put(&mut self.bytes, start as u64);
            put(&mut self.bytes, end as u64);
            middle = &new[start..new.len() - end];
        }
        put(&mut self.bytes, middle.len() as u64);
        self.bytes.extend_from_slice(middle);
        recent.chain = if parent.is_some() { recent.chain + 1 } else { 0 };
        recent.id = Some((id, position));
        recent.spare = std::mem::replace(&mut recent.serialised, new);
        id
    }

    /// The context, and the means to store its successors against it.
    pub fn load(&self, id: ContextId) -> (Context, Recent) {
        let mut serialised = Vec::with_capacity(256);
        let (position, chain) = self.rebuild(id, None, &mut serialised);
        let context = codec::deserialise(&self.objects, &serialised, position);
        (context, Recent { id: Some((id, position)), serialised, chain, spare: Vec::new() })
    }

    /// Puts a context's bytes in `out`, which holds those of `known` if that is given. Also counts its ancestors.
    fn rebuild(&self, id: ContextId, known: Option<ContextId>, out: &mut Vec<u8>) -> (Position, u32) {
        let mut input = &self.bytes[id.offset()..];
        let (position, distance) = (Position::from_bits(take(&mut input)), take(&mut input) as usize);
        let (mut replaced, mut chain) = (0..out.len(), 0);
        if distance != 0 {
            let parent = ContextId::at(id.offset() - distance);
            chain = if known == Some(parent) { 1 } else { 1 + self.rebuild(parent, known, out).1 };
            replaced = take(&mut input) as usize..out.len() - take(&mut input) as usize;
        }
        let len = take(&mut input) as usize;
        let (old_len, kept) = (out.len(), out.len() - replaced.end);
        out.resize(old_len.max(replaced.start + len + kept), 0);
        out.copy_within(replaced.end..old_len, replaced.start + len);
        out[replaced.start..][..len].copy_from_slice(&input[..len]);
        out.truncate(replaced.start + len + kept);
        (position, chain)
    }

    /// Keeps only the wanted contexts, and no spare capacity.
    pub fn repack(&mut self, mut wanted: Vec<ContextId>) -> Repacked {
        wanted.sort_unstable();
        wanted.dedup();
        if self.bytes.len() == self.packed_len {
            return Repacked(wanted.into_iter().map(|id| (id, id)).collect());
        }
        let mut packed = Self { objects: std::mem::take(&mut self.objects), ..Self::default() };
        // Sorted by their bytes, contexts share the most with their neighbours, and equal ones meet.
        let (mut all, mut current, mut known) = (Vec::new(), Vec::new(), None);
        let unpack = |id| {
            let (position, _) = self.rebuild(id, known.replace(id), &mut current);
            all.extend_from_slice(&current);
            (id, position, all.len() - current.len()..all.len())
        };
        let mut unpacked: Vec<_> = wanted.into_iter().map(unpack).collect();
        unpacked.sort_unstable_by_key(|(_, position, range)| (&all[range.clone()], position.bits()));
        let mut recent = Recent::default();
        let pack = |(id, position, range): (_, _, Range<usize>)| {
            let mut serialised = std::mem::take(&mut recent.spare);
            all[range].clone_into(&mut serialised);
            (id, packed.append(serialised, position, &mut recent))
        };
        let mut numbers: Vec<_> = unpacked.into_iter().map(pack).collect();
        numbers.sort_unstable();
        packed.bytes.shrink_to_fit();
        packed.objects.shrink_to_fit();
        *self = Self { packed_len: packed.bytes.len(), ..packed };
        Repacked(numbers)
    }

    pub fn bytes(&self) -> usize {
        self.bytes.capacity() + self.objects.capacity() * 8
    }
}

/// Grows a vector by a quarter, not by doubling: each unit has several, and most are soon complete.
pub fn make_room<T>(items: &mut Vec<T>, additional: usize) {
    if items.capacity() - items.len() < additional {
        items.reserve_exact(additional.max(items.len() / 4).max(4));
    }
}
