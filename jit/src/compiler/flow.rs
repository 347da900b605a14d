//! What the compiler needs to know of a function's control flow: live slots, where paths meet, and loops.

use rustc_hash::FxHashMap;

use crate::bytecode::{Code, Instruction, Op, Operand, Pc, Slot};

/// A set of slots, borrowed from a [`Flow`].
#[derive(Clone, Copy)]
pub struct Slots<'flow>(&'flow [u64]);

impl Slots<'_> {
    pub fn contains(self, slot: usize) -> bool {
        self.0[slot / 64] >> (slot % 64) & 1 != 0
    }
}

/// An instruction that can be reached from more than one other.
pub struct Merge {
    /// The slots whose value may depend on the path taken to get here.
    assigned: Box<[u64]>,
    /// For a loop head, the slots that the loop reads, the most often read first.
    pub loop_reads: Option<Box<[Slot]>>,
}

impl Merge {
    pub fn assigned(&self) -> Slots<'_> {
        Slots(&self.assigned)
    }
}

pub struct Flow {
    words: usize,
    live: Box<[u64]>,
    assigned: Box<[u64]>,
    merges: FxHashMap<Pc, Merge>,
    pub has_loop: bool,
}

fn slots_read(instruction: &Instruction) -> impl Iterator<Item = usize> {
    instruction.inputs.iter().filter_map(|input| match input {
        Operand::Slot(slot) => Some(usize::from(slot.0)),
        Operand::Constant(_) => None,
    })
}

fn successors(pc: usize, instruction: &Instruction) -> impl Iterator<Item = usize> {
    let next = instruction.op.falls_through().then_some(pc as Pc + 1);
    [next, instruction.op.target(), instruction.handler].into_iter().flatten().map(|pc| pc as usize)
}

impl Flow {
    pub fn of(code: &Code) -> Self {
        let words = usize::from(code.slot_count).div_ceil(64).max(1);
        let merges = find_merges(&code.instructions, words);
        Self {
            words,
            live: find_live(&code.instructions, words),
            assigned: assigned_in(&code.instructions, words),
            has_loop: merges.values().any(|merge| merge.loop_reads.is_some()),
            merges,
        }
    }

    /// The slots that may be read from this instruction on.
    pub fn live(&self, pc: Pc) -> Slots<'_> {
        Slots(&self.live[pc as usize * self.words..][..self.words])
    }

    /// Whether the value that a slot has before an instruction may be read after it.
    pub fn survives(&self, pc: Pc, instruction: &Instruction, slot: usize) -> bool {
        let overwritten = instruction.output.is_some_and(|output| usize::from(output.0) == slot);
        (instruction.op.falls_through() && !overwritten && self.live(pc + 1).contains(slot))
            || [instruction.op.target(), instruction.handler]
                .into_iter()
                .flatten()
                .any(|pc| self.live(pc).contains(slot))
    }

    /// Whether any instruction writes the slot.
    pub fn assigns(&self, slot: usize) -> bool {
        Slots(&self.assigned).contains(slot)
    }

    pub fn merge(&self, pc: Pc) -> Option<&Merge> {
        self.merges.get(&pc)
    }

    pub fn bytes(&self) -> usize {
        let merge_bytes =
            |merge: &Merge| size_of::<Merge>() + self.words * 8 + merge.loop_reads.as_deref().map_or(0, size_of_val);
        size_of_val(&*self.live) + self.merges.values().map(merge_bytes).sum::<usize>()
    }
}

/// Backward data flow to a fixed point; there is one more row than there are instructions.
fn find_live(instructions: &[Instruction], words: usize) -> Box<[u64]> {
    let mut live = vec![0_u64; (instructions.len() + 1) * words].into_boxed_slice();
    let mut row = vec![0; words];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (pc, instruction) in instructions.iter().enumerate().rev() {
            row.fill(0);
            if instruction.op.falls_through() {
                row.copy_from_slice(&live[(pc + 1) * words..][..words]);
            }
            if let Some(Slot(output)) = instruction.output {
                row[usize::from(output) / 64] &= !(1 << (output % 64));
            }
            for other in [instruction.op.target(), instruction.handler].into_iter().flatten() {
                row.iter_mut().zip(&live[other as usize * words..]).for_each(|(word, more)| *word |= more);
            }
            slots_read(instruction).for_each(|slot| row[slot / 64] |= 1 << (slot % 64));
            changed |= row != live[pc * words..][..words];
            live[pc * words..][..words].copy_from_slice(&row);
        }
    }
    live
}

/// In structured code, every path to a merge lies between its dominator and its last predecessor.
fn find_merges(instructions: &[Instruction], words: usize) -> FxHashMap<Pc, Merge> {
    let count = instructions.len();
    let mut dominator: Vec<Option<usize>> = vec![None; count + 1];
    let mut predecessors = vec![0_u32; count + 1];
    let mut loop_end = vec![None; count + 1];
    (dominator[0], predecessors[0]) = (Some(0), 1);
    for (pc, instruction) in instructions.iter().enumerate() {
        if dominator[pc].is_none() {
            continue;
        }
        for successor in successors(pc, instruction) {
            predecessors[successor] += 1;
            if successor <= pc {
                loop_end[successor] = Some(pc + 1);
                continue;
            }
            let (mut a, mut b) = (pc, dominator[successor].unwrap_or(pc));
            while a != b {
                let later = if a > b { &mut a } else { &mut b };
                *later = dominator[*later].unwrap_or(0);
            }
            dominator[successor] = Some(a);
        }
    }
    let merge_at = |pc: usize| {
        let first = if predecessors[pc] == 2 && loop_end[pc].is_some() { pc } else { dominator[pc].unwrap_or(0) };
        let assigned = assigned_in(&instructions[first..loop_end[pc].unwrap_or(pc)], words);
        Merge { assigned, loop_reads: loop_end[pc].map(|end| most_read(&instructions[pc..end])) }
    };
    (0..count).filter(|&pc| predecessors[pc] > 1).map(|pc| (pc as Pc, merge_at(pc))).collect()
}

fn most_read(body: &[Instruction]) -> Box<[Slot]> {
    let mut reads = FxHashMap::<usize, u32>::default();
    for instruction in body {
        // An iterator is read once, but on every turn.
        let weight = if matches!(instruction.op, Op::ForNext { .. }) { 8 } else { 1 };
        slots_read(instruction).for_each(|slot| *reads.entry(slot).or_default() += weight);
    }
    let mut reads: Vec<_> = reads.into_iter().collect();
    reads.sort_unstable_by_key(|&(slot, count)| (std::cmp::Reverse(count), slot));
    reads.into_iter().map(|(slot, _)| Slot(slot as u16)).collect()
}

fn assigned_in(instructions: &[Instruction], words: usize) -> Box<[u64]> {
    let mut assigned = vec![0_u64; words].into_boxed_slice();
    for Slot(slot) in instructions.iter().filter_map(|instruction| instruction.output) {
        assigned[usize::from(slot) / 64] |= 1 << (slot % 64);
    }
    assigned
}
