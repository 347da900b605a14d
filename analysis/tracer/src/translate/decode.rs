//! Decides how far a fragment goes, and which instructions cannot be in one.
//!
//! A fragment is adjacent code with one entry. It runs on through conditional branches and ends at any other
//! transfer, so a program that patches code and then jumps to it, as Intel's manual asks (volume 3, "Handling Self- and
//! Cross-Modifying Code"), always passes a check of the new bytes.

use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::{Program, Untranslatable};
use crate::lane::layout::PAGE;
use crate::{Path, Terminator};

const MAX_INSTRUCTION_BYTES: usize = 15;
/// Longer fragments log less often, but more of each is never reached or is also in another.
const MAX_BRANCHES: usize = 6;

pub fn instructions(address: u64, code: &[u8]) -> impl Iterator<Item = Instruction> {
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

pub fn terminator(instruction: &Instruction) -> Terminator {
    let target = instruction.near_branch64();
    match instruction.code() {
        Code::Jmp_rel8_64 | Code::Jmp_rel32_64 => Terminator::Jump { target },
        Code::Call_rel32_64 => Terminator::Call { target },
        Code::Jmp_rm64 => Terminator::IndirectJump,
        Code::Call_rm64 => Terminator::IndirectCall,
        Code::Retnq | Code::Retnq_imm16 => Terminator::Return,
        _ if instruction.flow_control() == FlowControl::ConditionalBranch => Terminator::Branch { target },
        _ => Terminator::FallThrough,
    }
}

/// The program's code for one fragment.
pub struct Source {
    pub address: u64,
    /// Whether the code can change without our hearing of it.
    pub mutable: bool,
    bytes: [u8; Path::MAX_BYTES],
    /// Never empty.
    pub instructions: Vec<Instruction>,
}

impl Source {
    pub fn read(program: &mut impl Program, address: u64) -> Result<Self, Untranslatable> {
        let mut bytes = [0; Path::MAX_BYTES];
        // Every instruction starts in the first page, which one bar then stands for.
        let in_page = (u64::from(PAGE) - address % u64::from(PAGE)) as usize;
        let wanted = bytes.len().min(in_page + MAX_INSTRUCTION_BYTES - 1);
        let fetched = program.fetch(address, &mut bytes[..wanted])?;
        let code = &bytes[..fetched.bytes];

        let mut kept = Vec::with_capacity(32);
        let mut branches = 0;
        for instruction in instructions(address, code) {
            match obstacle(&instruction, program) {
                Some(obstacle) if kept.is_empty() => return Err(obstacle),
                Some(_) => break,
                None => kept.push(instruction),
            }
            branches += usize::from(instruction.flow_control() == FlowControl::ConditionalBranch);
            let patches_itself = fetched.mutable
                && instruction.is_ip_rel_memory_operand()
                && instruction.op0_kind() == OpKind::Memory
                && instruction.ip_rel_memory_address().wrapping_sub(address) < code.len() as u64;
            let leaves_page = instruction.next_ip() - address >= in_page as u64;
            if ends_fragment(&instruction) || patches_itself || leaves_page || branches == MAX_BRANCHES {
                break;
            }
        }
        if kept.is_empty() {
            return Err(Untranslatable::Instruction);
        }
        Ok(Self { address, mutable: fetched.mutable, bytes, instructions: kept })
    }

    pub fn code(&self) -> &[u8] {
        self.code_of(&self.instructions)
    }

    /// The bytes of some adjacent instructions.
    pub fn code_of(&self, instructions: &[Instruction]) -> &[u8] {
        let (first, last) = (&instructions[0], &instructions[instructions.len() - 1]);
        &self.bytes[(first.ip() - self.address) as usize..(last.next_ip() - self.address) as usize]
    }
}

fn ends_fragment(instruction: &Instruction) -> bool {
    let goes_on = matches!(instruction.flow_control(), FlowControl::Next | FlowControl::ConditionalBranch);
    // After these, the processor sees code that another thread has patched.
    !goes_on || matches!(instruction.mnemonic(), Mnemonic::Cpuid | Mnemonic::Serialize)
}

fn obstacle(instruction: &Instruction, program: &mut impl Program) -> Option<Untranslatable> {
    if instruction.code() == Code::Sysenter || instruction.code() == Code::Int_imm8 && instruction.immediate8() == 0x80
    {
        return Some(Untranslatable::LegacyCall);
    }
    let copyable = match instruction.flow_control() {
        FlowControl::Next => true,
        // It may be a uprobe, which the kernel knows by its address.
        FlowControl::Interrupt => instruction.code() != Code::Int3,
        FlowControl::Exception => !instruction.is_invalid(),
        _ => instruction.code() == Code::Syscall || terminator(instruction) != Terminator::FallThrough,
    };
    if !copyable || instruction.memory_base() == Register::EIP {
        return Some(Untranslatable::Instruction);
    }
    let pointer = match instruction.code() {
        Code::Lea_r64_m if instruction.is_ip_rel_memory_operand() => instruction.ip_rel_memory_address(),
        Code::Mov_r32_imm32 | Code::Mov_r64_imm64 | Code::Mov_rm64_imm32 => instruction.immediate(1),
        _ => return None,
    };
    program.describes_restartable_sequence(pointer, instruction.ip()).then_some(Untranslatable::RestartableSequence)
}
