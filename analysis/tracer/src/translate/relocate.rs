//! Instructions that address memory relative to `rip`, rewritten for their place in a lane.

use iced_x86::{Code, Encoder, Instruction, InstructionInfoFactory, OpKind, Register};

use super::asm::{Mem, RAX, RBX, RCX, RDI, RDX, RSI, Reg};
use super::cache::Cache;
use super::recover::{Spilled, State};
use crate::lane::layout::SIZE;

pub struct Relocator {
    encoder: Encoder,
    info: InstructionInfoFactory,
}

impl Relocator {
    pub fn new() -> Self {
        Self { encoder: Encoder::new(64), info: InstructionInfoFactory::new() }
    }

    /// A register that `instruction` does not use, and that needs no REX prefix.
    fn free_register(&mut self, instruction: &Instruction) -> Reg {
        let used = self.info.info(instruction).used_registers();
        let is_free = |reg: &Reg| used.iter().all(|used| used.register().full_register() != register(*reg));
        [RSI, RDI, RBX, RDX, RCX, RAX].into_iter().find(is_free).expect("no instruction uses six registers and rip")
    }
}

fn register(reg: Reg) -> Register {
    Register::RAX + u32::from(reg.0)
}

fn rebased(mut instruction: Instruction, base: Register, displacement: u64) -> Instruction {
    instruction.set_memory_base(base);
    instruction.set_memory_displacement64(displacement);
    instruction.set_memory_displ_size(if base == Register::None { 8 } else { 0 });
    instruction
}

impl Cache {
    /// An operand for a fragment's worth of bytes at `address` that needs no register, if there is one.
    pub(super) fn reach(&self, address: u64) -> Option<Mem> {
        const LIMIT: i64 = i32::MAX as i64 - SIZE as i64;
        let distance = address.wrapping_sub(self.memory.remote(0)) as i64;
        if (-LIMIT..LIMIT).contains(&distance) {
            Some(Mem::Lane(distance as i32))
        } else {
            (address < LIMIT as u64).then_some(Mem::Absolute(address as i32))
        }
    }

    pub(super) fn emit_relocated(&mut self, instruction: &Instruction, before: State, after: State) {
        let address = instruction.ip_rel_memory_address();
        self.mark(before);
        if instruction.code() == Code::Lea_r64_m {
            self.asm.set(Reg(instruction.op0_register().number() as u8), address);
        } else if !self.emit_in_reach(instruction) {
            let base = self.relocator.free_register(instruction);
            let spilled = Spilled::NONE.and(base);
            self.asm.spill(base);
            self.mark(State { spilled, ..before });
            self.emit_based(instruction, base);
            self.mark(State { spilled, ..after });
            self.asm.restore(base);
        }
    }

    /// Loads the target of a return or an indirect branch into `rcx`.
    pub(super) fn emit_load_of_target(&mut self, branch: &Instruction) {
        if matches!(branch.code(), Code::Retnq | Code::Retnq_imm16) {
            return self.asm.raw(&[0x48, 0x8b, 0x0c, 0x24]); // mov rcx, [rsp]
        }
        let mut load = *branch;
        load.set_code(Code::Mov_r64_rm64);
        load.set_has_repne_prefix(false); // `bnd`
        load.set_has_repe_prefix(false);
        load.set_op1_kind(branch.op0_kind());
        load.set_op1_register(branch.op0_register());
        load.set_op0_kind(OpKind::Register);
        load.set_op0_register(Register::RCX);
        if !load.is_ip_rel_memory_operand() {
            self.encode(&load);
        } else if !self.emit_in_reach(&load) {
            self.emit_based(&load, RCX);
        }
    }

    /// Emits `instruction` if its operand can be reached without a register.
    fn emit_in_reach(&mut self, instruction: &Instruction) -> bool {
        let address = instruction.ip_rel_memory_address();
        match self.reach(address) {
            Some(Mem::Absolute(_)) => self.encode(&rebased(*instruction, Register::None, address)),
            Some(_) => self.encode(instruction),
            None => return false,
        }
        true
    }

    fn emit_based(&mut self, instruction: &Instruction, base: Reg) {
        self.asm.set(base, instruction.ip_rel_memory_address());
        self.encode(&rebased(*instruction, register(base), 0));
    }

    fn encode(&mut self, instruction: &Instruction) {
        let address = self.memory.remote(self.asm.here());
        let encoder = &mut self.relocator.encoder;
        encoder.set_buffer(std::mem::take(&mut self.asm.bytes));
        let result = encoder.encode(instruction, address);
        self.asm.bytes = encoder.take_buffer();
        result.expect("an instruction that was decoded can be encoded");
    }
}
