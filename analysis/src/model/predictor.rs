//! Decides which branches of a trace are mispredicted.
//!
//! One tagged, geometric-history predictor (Seznec and Michaud, "A case for (partially) TAgged GEometric history
//! length branch prediction", 2006) guesses the next block after conditional and indirect branches alike, and a stack
//! guesses returns. It works on block ids, not addresses, so its verdicts hold under every layout; whether the CPU
//! knows that there is a branch at all is the BTB's business.

use super::Cpu;
use crate::trace::{Block, BlockId, Terminator};

/// Taken branches of history in each tagged table.
const HISTORIES: [usize; 5] = [2, 6, 16, 40, 100];
const RING: usize = 128;
const RETURN_STACK: usize = 32;
/// Odd, so that its powers lose no history.
const MIX: u64 = 0x9e37_79b9_7f4a_7c15;
const UNSEEN: u32 = u32::MAX;

/// One execution of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step(u32);

impl Step {
    pub fn new(block: BlockId, taken: bool, mispredicted: bool) -> Self {
        Self(block.0 << 2 | u32::from(taken) << 1 | u32::from(mispredicted))
    }

    pub fn block(self) -> usize {
        (self.0 >> 2) as usize
    }

    /// Twice the block's index, plus one if it ends in a conditional branch that was taken as recorded.
    pub fn path(self) -> usize {
        (self.0 >> 1) as usize
    }

    pub fn mispredicted(self) -> bool {
        self.0 & 1 != 0
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    FallThrough,
    Branch,
    Jump,
    Call,
    IndirectJump,
    IndirectCall,
    Return,
}

/// What the predictor needs of a block, packed closer than the trace has it.
struct Site {
    start: u32,
    end: u32,
    base: Guess,
    kind: Kind,
    /// Whether the block has had two successors. Until then it needs no history.
    varies: bool,
}

#[derive(Clone, Copy)]
struct Guess {
    next: u32,
    confidence: u8,
}

impl Guess {
    fn learn(&mut self, next: u32) {
        if self.next == next {
            self.confidence = (self.confidence + 1).min(3);
        } else if self.confidence > 0 {
            self.confidence -= 1;
        } else {
            self.next = next;
        }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    guess: Guess,
    tag: u16,
    useful: bool,
}

pub(crate) struct Predictor {
    sites: Vec<Site>,
    /// Each tagged table in turn.
    entries: Vec<Entry>,
    index_bits: u32,
    /// A polynomial hash of all history, after each of the last taken branches.
    prefixes: [u64; RING],
    taken: usize,
    returns: Vec<u32>,
}

impl Predictor {
    pub fn new(cpu: &Cpu, blocks: &[Block]) -> Self {
        // Makers do not publish the direction predictor's size; it has grown in step with the BTB.
        let index_bits = (cpu.btb.entries / 2).clamp(1 << 10, 1 << 15).ilog2();
        let base = Guess { next: UNSEEN, confidence: 0 };
        let site = |block: &Block| {
            let kind = match block.terminator {
                Terminator::FallThrough => Kind::FallThrough,
                Terminator::Branch { .. } => Kind::Branch,
                Terminator::Jump { .. } => Kind::Jump,
                Terminator::Call { .. } => Kind::Call,
                Terminator::IndirectJump => Kind::IndirectJump,
                Terminator::IndirectCall => Kind::IndirectCall,
                Terminator::Return => Kind::Return,
            };
            Site { start: block.address as u32, end: block.end() as u32, base, kind, varies: false }
        };
        Self {
            sites: blocks.iter().map(site).collect(),
            entries: vec![Entry { guess: base, tag: 0, useful: false }; HISTORIES.len() << index_bits],
            index_bits,
            prefixes: [0; RING],
            taken: 0,
            returns: Vec::new(),
        }
    }

    /// Judges an unbroken stretch of execution. What is learnt carries over to the next stretch.
    pub fn run(&mut self, blocks: &[BlockId]) -> Vec<Step> {
        self.returns.clear();
        let mut steps = Vec::with_capacity(blocks.len());
        steps.extend(blocks.array_windows().map(|&[block, next]| self.step(block, next)));
        steps.extend(blocks.last().map(|&last| Step::new(last, false, false)));
        steps
    }

    fn step(&mut self, block: BlockId, next: BlockId) -> Step {
        let Site { end, kind, .. } = self.sites[block.0 as usize];
        let arrival = self.sites[next.0 as usize].start;
        let mispredicted = match kind {
            Kind::FallThrough | Kind::Jump | Kind::Call => false,
            Kind::Return => self.returns.pop().is_some_and(|expected| expected != arrival),
            Kind::Branch | Kind::IndirectJump | Kind::IndirectCall => self.misses(block, arrival),
        };
        if matches!(kind, Kind::Call | Kind::IndirectCall) {
            if self.returns.len() == 2 * RETURN_STACK {
                self.returns.drain(..RETURN_STACK);
            }
            self.returns.push(end);
        }
        if arrival != end {
            let edge = u64::from(block.0) << 32 | u64::from(next.0);
            let prefix = self.prefixes[self.taken % RING].wrapping_mul(MIX).wrapping_add(edge ^ edge >> 29);
            self.taken += 1;
            self.prefixes[self.taken % RING] = prefix;
        }
        Step::new(block, kind == Kind::Branch && arrival != end, mispredicted)
    }

    /// Guesses where `block` leads, learns that it led to `next`, and says whether the guess was wrong.
    fn misses(&mut self, block: BlockId, next: u32) -> bool {
        let site = &mut self.sites[block.0 as usize];
        if site.base.next == UNSEEN {
            // A first sighting is the trace's ignorance, not the CPU's.
            site.base.next = next;
        }
        site.varies |= site.base.next != next;
        if !site.varies {
            site.base.confidence = 3;
            return false;
        }

        let slots = self.slots(block);
        let mut hits = (0..slots.len()).rev().filter(|&table| self.entries[slots[table].0].tag == slots[table].1);
        let (provider, second) = (hits.next(), hits.next());
        let base = &mut self.sites[block.0 as usize].base;
        let fallback = second.map_or(base.next, |table| self.entries[slots[table].0].guess.next);
        let mut guess = fallback;
        if let Some(table) = provider {
            let entry = &mut self.entries[slots[table].0];
            if entry.guess.confidence > 0 {
                guess = entry.guess.next;
            }
            if entry.guess.next != fallback {
                entry.useful = entry.guess.next == next;
            }
            entry.guess.learn(next);
        }
        if second.is_none() {
            base.learn(next);
        }
        if guess != next {
            for &(slot, tag) in &slots[provider.map_or(0, |table| table + 1)..] {
                if !std::mem::take(&mut self.entries[slot].useful) {
                    self.entries[slot] = Entry { guess: Guess { next, confidence: 0 }, tag, useful: false };
                    break;
                }
            }
        }
        guess != next
    }

    /// The block's place and tag in each table, given the history so far.
    fn slots(&self, block: BlockId) -> [(usize, u16); HISTORIES.len()] {
        std::array::from_fn(|table| {
            let length = HISTORIES[table];
            let older = self.prefixes[self.taken.wrapping_sub(length) % RING].wrapping_mul(POWERS[table]);
            let history = self.prefixes[self.taken % RING].wrapping_sub(older);
            let hash = (history ^ history >> 31).wrapping_add(block.0.into()).wrapping_mul(MIX);
            (table << self.index_bits | (hash >> (64 - self.index_bits)) as usize, (hash >> 24) as u16)
        })
    }
}

/// [`MIX`] to the power of each history length, which takes older branches out of a prefix's hash.
const POWERS: [u64; HISTORIES.len()] = {
    let mut powers = [0; HISTORIES.len()];
    let mut table = 0;
    while table < powers.len() {
        powers[table] = MIX.wrapping_pow(HISTORIES[table] as u32);
        table += 1;
    }
    powers
};
