//! What a trace does show of the backend: chains of instructions that wait on each other's registers, loads that
//! can miss, and stores.
//!
//! Samples of a stretch run on a core with a perfect frontend, unlimited ports and every load a hit. Dependencies
//! through memory are unknown and left out.

use iced_x86::{Decoder, DecoderOptions, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};
use rustc_hash::FxHashMap;

use super::Step;
use crate::calibration::Costs;
use crate::trace::Block;

/// Instructions that the scheduler can choose among, and cycles for a load: round figures for the cores of the table.
const WINDOW: usize = 88;
const LOAD_CYCLES: f32 = 4.0;
/// Most of a managed program's stores to the heap fill new objects, eight to a line. Its loads, and the prefetches
/// that they set off, are taken to bring in three times as many lines again.
const STORES_PER_LINE: f64 = 2.0;
/// A stretch is sampled in this many slices of this many steps.
const SLICES: usize = 12;
const SLICE_STEPS: usize = 1000;
/// A shorter chain of loads in a slice is a path through a few objects, not a walk.
const FEWEST_CHASED: usize = 8;
/// Registers are numbered: the general ones, the vector ones, and then the flags.
const FLAGS: usize = 48;

/// One instruction. The sets of registers are masks.
#[derive(Clone, Copy)]
struct Op {
    /// What the address of its load is made of.
    addresses: u64,
    reads: u64,
    writes: u64,
    cycles: f32,
    stores_to_heap: bool,
}

/// A stretch's use of the backend, for each instruction.
#[derive(Clone, Copy, Default)]
pub(crate) struct Demand {
    /// The nanoseconds that chains add to the peak rate.
    pub chained: f64,
    /// The loads in a chain that never breaks, each of which gives the next its address.
    pub chased: f64,
    /// The other loads whose addresses change, and which can therefore miss.
    pub roaming: f64,
    pub mispredicts: f64,
    /// The lines of data that enter L2, and push code out.
    pub data_lines: f64,
}

pub(super) struct Dataflow<'a> {
    blocks: &'a [Block],
    costs: &'a Costs,
    decoded: FxHashMap<usize, Vec<Op>>,
    info: InstructionInfoFactory,
}

impl<'a> Dataflow<'a> {
    pub fn new(blocks: &'a [Block], costs: &'a Costs) -> Self {
        Self { blocks, costs, decoded: FxHashMap::default(), info: InstructionInfoFactory::new() }
    }

    pub fn demand(&mut self, steps: &[Step]) -> Demand {
        let mut added = 0.0;
        let (mut instructions, mut stores, mut chased, mut roaming, mut mispredicts) = (0, 0, 0, 0, 0);
        for slice in steps.chunks(SLICE_STEPS).step_by(steps.len().div_ceil(SLICE_STEPS * SLICES).max(1)) {
            for step in slice {
                let block = &self.blocks[step.block()];
                let ops = self.decoded.entry(step.block()).or_insert_with(|| decode(block, &mut self.info));
                instructions += ops.len();
                stores += ops.iter().filter(|op| op.stores_to_heap).count();
            }
            // A chain that a mispredicted branch does not wait for runs on while the pipeline refills.
            added += self.added_cycles(slice, false).min(self.added_cycles(slice, true));
            let (chain, others) = self.loads(slice);
            (chased, roaming) = (chased + chain, roaming + others);
            mispredicts += slice.iter().filter(|step| step.mispredicted()).count();
        }
        let instructions = instructions.max(1) as f64;
        Demand {
            chained: f64::from(added) * self.costs.cycle / instructions,
            chased: chased as f64 / instructions,
            roaming: roaming as f64 / instructions,
            mispredicts: mispredicts as f64 / instructions,
            data_lines: stores as f64 / STORES_PER_LINE / instructions,
        }
    }

    /// The loads in the longest chain that runs from the start of `steps` to the end, and the other roaming loads.
    fn loads(&self, steps: &[Step]) -> (usize, usize) {
        // For each register, the loads by which it descends from a value that was there at the start.
        let (mut depths, mut changed, mut roaming) = ([Some(0); FLAGS + 1], 0, 0usize);
        for op in steps.iter().flat_map(|step| &self.decoded[&step.block()]) {
            let deepest = |mask: u64| registers(mask).map(|register| depths[register]).max().flatten();
            let depth = deepest(op.reads).max(deepest(op.addresses).map(|depth| depth + 1));
            registers(op.writes).for_each(|register| depths[register] = depth);
            roaming += usize::from(op.addresses & changed != 0);
            changed |= op.writes;
        }
        let chain = depths.into_iter().flatten().max().filter(|&depth| depth >= FEWEST_CHASED).unwrap_or(0);
        (chain, roaming.saturating_sub(chain))
    }

    fn added_cycles(&self, steps: &[Step], with_mispredicts: bool) -> f32 {
        let [issue, refill] = [self.costs.op, self.costs.mispredict].map(|ns| (ns / self.costs.cycle) as f32);
        let (mut ready, mut retired) = ([0f32; FLAGS + 1], [0f32; WINDOW]);
        let (mut front, mut unchained, mut back, mut count) = (0f32, 0f32, 0f32, 0);
        for step in steps {
            let mut done = front;
            for op in &self.decoded[&step.block()] {
                front = (front + issue).max(retired[count % WINDOW]);
                unchained += issue;
                let latest = |mask: u64| registers(mask).map(|register| ready[register]).fold(front, f32::max);
                let loaded = if op.addresses == 0 { front } else { latest(op.addresses) + LOAD_CYCLES };
                done = latest(op.reads).max(loaded) + op.cycles;
                registers(op.writes).for_each(|register| ready[register] = done);
                back = back.max(done);
                retired[count % WINDOW] = back;
                count += 1;
            }
            if with_mispredicts && step.mispredicted() {
                front = done + refill;
                unchained += refill;
            }
        }
        back.max(front) - unchained
    }
}

fn registers(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let register = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        register
    })
}

/// The stack pointer is left out, since the frontend's stack engine keeps it.
fn mask(register: Register) -> u64 {
    match register.full_register() {
        Register::RSP => 0,
        general if general.is_gpr() => 1 << general.number(),
        vector if vector.is_vector_register() => 1 << (16 + vector.number()),
        _ => 0,
    }
}

fn decode(block: &Block, info: &mut InstructionInfoFactory) -> Vec<Op> {
    let reads = |access| {
        matches!(
            access,
            OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite | OpAccess::CondWrite
        )
    };
    let writes = |access| {
        matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
    };
    let summarise = |instruction: Instruction| {
        let info = info.info(&instruction);
        let used = |how: fn(OpAccess) -> bool| {
            info.used_registers()
                .iter()
                .filter(|used| how(used.access()))
                .fold(0, |all, used| all | mask(used.register()))
        };
        let loads = info.used_memory().iter().filter(|memory| reads(memory.access()));
        Op {
            addresses: loads.fold(0, |all, memory| all | mask(memory.base()) | mask(memory.index())),
            reads: used(reads) | u64::from(instruction.rflags_read() != 0) << FLAGS,
            writes: used(writes) | u64::from(instruction.rflags_modified() != 0) << FLAGS,
            cycles: cycles(&instruction),
            stores_to_heap: (info.used_memory().iter())
                .any(|memory| writes(memory.access()) && !matches!(memory.base(), Register::RSP | Register::RBP)),
        }
    };
    Decoder::new(64, &block.code, DecoderOptions::NONE).into_iter().map(summarise).collect()
}

/// The least latency among the cores of the table, in round figures and for the instructions that matter.
fn cycles(instruction: &Instruction) -> f32 {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Mov | Movzx | Movaps | Movapd | Vmovaps | Vmovapd | Movsd | Vmovsd | Pop | Push | Nop => 0.0,
        Movsx | Movsxd if instruction.op1_kind() == OpKind::Memory => 0.0,
        Addsd | Subsd | Vaddsd | Vsubsd | Movq | Vmovq => 2.0,
        Imul | Mul | Mulx | Mulsd | Vmulsd | Ucomisd | Vucomisd => 3.0,
        Cvtsi2sd | Vcvtsi2sd | Cvttsd2si | Vcvttsd2si => 4.0,
        Div | Idiv | Divsd | Vdivsd => 12.0,
        Sqrtsd | Vsqrtsd => 18.0,
        _ => 1.0,
    }
}
