//! The few instructions that we add to a program, as bytes. None of them changes the flags.
//!
//! They are encoded by hand because there are dozens for each fragment and a thread is waiting. The program's own
//! instructions go through iced-x86, which also judges these encodings in the tests.

use crate::lane::layout::{Offset, REGISTERS};

/// A general-purpose register, by its number in encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(pub u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
/// We never move `rsp` aside, so its slot holds the flags.
pub const FLAGS: Reg = Reg(4);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R10: Reg = Reg(10);
pub const R11: Reg = Reg(11);

impl Reg {
    /// Where the program's value is while we use the register.
    pub const fn slot(self) -> Offset {
        REGISTERS + 8 * self.0 as u32
    }
}

/// A memory operand.
#[derive(Clone, Copy, Debug)]
pub enum Mem {
    /// A distance from the start of the lane, reached relative to `rip`.
    Lane(i32),
    /// An address in the lowest 2 GiB.
    Absolute(i32),
    /// A register below `r8`, other than `rsp`, plus a displacement.
    Based(Reg, i32),
}

impl Mem {
    pub fn slot(offset: Offset) -> Self {
        Self::Lane(offset as i32)
    }

    pub fn plus(self, bytes: i32) -> Self {
        match self {
            Self::Lane(at) => Self::Lane(at + bytes),
            Self::Absolute(at) => Self::Absolute(at + bytes),
            Self::Based(base, at) => Self::Based(base, at + bytes),
        }
    }
}

/// Code that will be placed at `origin` in a lane.
#[derive(Default)]
pub struct Asm {
    pub origin: Offset,
    pub bytes: Vec<u8>,
}

impl Asm {
    pub fn restart(&mut self, origin: Offset) {
        self.origin = origin;
        self.bytes.clear();
    }

    pub fn here(&self) -> Offset {
        self.origin + self.bytes.len() as u32
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// `opcode`, the operand bytes for `reg` and `mem`, then `immediate`.
    #[inline]
    fn with_memory(&mut self, opcode: &[u8], reg: Reg, mem: Mem, immediate: &[u8]) {
        self.raw(opcode);
        let reg = reg.0 << 3;
        match mem {
            Mem::Lane(at) => {
                let end = self.here() as usize + 5 + immediate.len();
                self.raw(&[reg | 5]);
                self.raw(&(at - end as i32).to_le_bytes());
            }
            Mem::Absolute(at) => {
                self.raw(&[reg | 4, 0x25]);
                self.raw(&at.to_le_bytes());
            }
            Mem::Based(base, 0) => self.raw(&[reg | base.0]),
            Mem::Based(base, at @ -128..=127) => self.raw(&[0x40 | reg | base.0, at as u8]),
            Mem::Based(base, at) => {
                self.raw(&[0x80 | reg | base.0]);
                self.raw(&at.to_le_bytes());
            }
        }
        self.raw(immediate);
    }

    pub fn load(&mut self, reg: Reg, mem: Mem) {
        self.with_memory(&[0x48, 0x8b], reg, mem, &[]);
    }

    pub fn load_byte(&mut self, reg: Reg, mem: Mem) {
        self.with_memory(&[0x0f, 0xb6], reg, mem, &[]);
    }

    pub fn store(&mut self, mem: Mem, reg: Reg) {
        self.with_memory(&[0x48, 0x89], reg, mem, &[]);
    }

    pub fn store_word(&mut self, mem: Mem, value: u32) {
        self.with_memory(&[0xc7], Reg(0), mem, &value.to_le_bytes());
    }

    pub fn spill(&mut self, reg: Reg) {
        self.store(Mem::slot(reg.slot()), reg);
    }

    pub fn restore(&mut self, reg: Reg) {
        self.load(reg, Mem::slot(reg.slot()));
    }

    pub fn lea(&mut self, reg: Reg, mem: Mem) {
        self.with_memory(&[0x48, 0x8d], reg, mem, &[]);
    }

    pub fn lea_word(&mut self, reg: Reg, mem: Mem) {
        self.with_memory(&[0x8d], reg, mem, &[]);
    }

    /// Sets any of the sixteen registers.
    pub fn set(&mut self, reg: Reg, value: u64) {
        let (extension, opcode) = (reg.0 >> 3, 0xb8 | (reg.0 & 7));
        match u32::try_from(value) {
            Ok(value) => {
                self.raw(&[0x41, opcode][usize::from(1 - extension)..]);
                self.raw(&value.to_le_bytes());
            }
            Err(_) => {
                self.raw(&[0x48 | extension, opcode]);
                self.raw(&value.to_le_bytes());
            }
        }
    }

    /// Adds `bytes` (1, 2, 4 or 8) of memory to the CRC in `ecx`.
    pub fn crc(&mut self, mem: Mem, bytes: usize) {
        let opcode: &[u8] = match bytes {
            1 => &[0xf2, 0x0f, 0x38, 0xf0],
            2 => &[0x66, 0xf2, 0x0f, 0x38, 0xf1],
            4 => &[0xf2, 0x0f, 0x38, 0xf1],
            _ => &[0xf2, 0x48, 0x0f, 0x38, 0xf1],
        };
        self.with_memory(opcode, RCX, mem, &[]);
    }

    pub fn keep_low_16_bits_of_rcx(&mut self) {
        self.raw(&[0x0f, 0xb7, 0xc9]);
    }

    pub fn add_rax_to_rcx(&mut self) {
        self.raw(&[0x48, 0x8d, 0x0c, 0x01]);
    }

    /// `prefetchw`, which never faults.
    pub fn prefetch_for_writing(&mut self, mem: Mem) {
        self.with_memory(&[0x0f, 0x0d], Reg(1), mem, &[]);
    }

    pub fn add_to_rsp(&mut self, bytes: u32) {
        self.raw(&[0x48, 0x8d, 0xa4, 0x24]);
        self.raw(&bytes.to_le_bytes());
    }

    pub fn push_value(&mut self, value: i32) {
        self.raw(&[0x68]);
        self.raw(&value.to_le_bytes());
    }

    /// Pushes a quadword whose place is given later, with [`Self::aim`]. Returns the end of the instruction.
    pub fn push_literal(&mut self) -> Offset {
        self.with_memory(&[0xff], Reg(6), Mem::Lane(0), &[]);
        self.here()
    }

    /// Jumps to `base` plus the 32-bit entry `rcx` of `table`, using `rax`.
    pub fn jump_through(&mut self, table: Offset, base: Offset) {
        self.lea(RAX, Mem::slot(table));
        self.raw(&[0x8b, 0x0c, 0x88, 0x48, 0x8d, 0x84, 0x08]);
        self.raw(&(base - table).to_le_bytes());
        self.raw(&[0xff, 0xe0]);
    }

    pub const JUMP_BYTES: u32 = 5;

    pub fn jump(&mut self, to: Offset) {
        self.raw(&[0xe9]);
        self.raw(&to.wrapping_sub(self.here() + 4).to_le_bytes());
    }

    /// Jumps on `condition`, the low four bits of a `jcc` opcode.
    pub fn jump_if(&mut self, condition: u8, to: Offset) {
        self.raw(&[0x0f, 0x80 | condition]);
        self.raw(&to.wrapping_sub(self.here() + 4).to_le_bytes());
    }

    /// A `jrcxz` to be aimed with [`Self::aim_short`]. Returns the end of the instruction.
    pub fn jump_if_rcx_zero(&mut self) -> Offset {
        self.raw(&[0xe3, 0]);
        self.here()
    }

    /// Changes `rcx`. If it was one no branch is taken, which is what a processor assumes of code that is new to it.
    ///
    /// `loop` has only a short form, so it goes to a long jump that hides in the operand bytes of a `nop`.
    pub fn jump_unless_rcx_one(&mut self, to: Offset) {
        const NOP_BEFORE_SIB: [u8; 3] = [0x0f, 0x1f, 0x84];
        self.raw(&[0xe2, NOP_BEFORE_SIB.len() as u8]);
        self.raw(&NOP_BEFORE_SIB);
        self.jump(to);
    }

    /// Sets the 8-bit displacement that ends at `end`.
    pub fn aim_short(&mut self, end: Offset, to: Offset) {
        let distance = i8::try_from(to.wrapping_sub(end) as i32).expect("short jumps stay within one exit");
        self.bytes[(end - self.origin) as usize - 1] = distance as u8;
    }

    /// Sets the 32-bit displacement that ends at `end`.
    pub fn aim(&mut self, end: Offset, to: Offset) {
        self.bytes[(end - self.origin) as usize - 4..][..4].copy_from_slice(&to.wrapping_sub(end).to_le_bytes());
    }
}

/// What the `crc32` instruction makes of `bytes`, starting from `crc`.
pub fn crc(crc: u32, bytes: &[u8]) -> u32 {
    /// CRC-32C, bit-reversed, for each value of a byte.
    const TABLE: [u32; 256] = {
        let mut table = [0; 256];
        let mut step = 0;
        while step < 256 * 8 {
            let value = if step % 8 == 0 { step as u32 / 8 } else { table[step / 8] };
            table[step / 8] = (value >> 1) ^ (0x82f6_3b78 * (value & 1));
            step += 1;
        }
        table
    };
    bytes.iter().fold(crc, |crc, &byte| (crc >> 8) ^ TABLE[usize::from(crc as u8 ^ byte)])
}

#[cfg(test)]
mod tests {
    use iced_x86::{Formatter, IntelFormatter, Mnemonic};

    use super::*;
    use crate::translate::decode::instructions;

    #[test]
    fn encodings_disassemble_as_meant_and_leave_the_flags_alone() {
        let mut asm = Asm::default();
        asm.restart(0x9000);
        asm.spill(RSI);
        asm.store_word(Mem::slot(0x10), 7);
        asm.load(RCX, Mem::Absolute(0x400));
        asm.lea_word(RCX, Mem::Based(RCX, -300));
        asm.set(R10, 5);
        asm.set(RAX, 1 << 40);
        asm.crc(Mem::Based(RAX, 8), 2);
        asm.add_to_rsp(8);
        asm.jump_through(0x100, 0x300);
        asm.jump_if(4, 0x20);
        asm.prefetch_for_writing(Mem::Based(RCX, 8));

        let mut text = String::new();
        for instruction in instructions(0x9000, &asm.bytes) {
            assert_eq!(instruction.rflags_modified(), 0);
            IntelFormatter::new().format(&instruction, &mut text);
            text.push_str("; ");
        }
        let expected = "mov [1030h],rsi; mov dword ptr [10h],7; mov rcx,[400h]; lea ecx,[rcx-12Ch]; mov r10d,5; \
            mov rax,10000000000h; crc32 ecx,word ptr [rax+8]; lea rsp,[rsp+8]; lea rax,[100h]; mov ecx,[rax+rcx*4]; \
            lea rax,[rax+rcx+200h]; jmp rax; je 0000000000000020h; prefetchw [rcx+8]; ";
        assert_eq!(text, expected);
    }

    #[test]
    fn a_test_of_rcx_falls_through_a_nop_or_lands_on_the_jump_inside_it() {
        let mut asm = Asm::default();
        asm.jump_unless_rcx_one(0x500);
        let [test, nop] = Vec::from_iter(instructions(0, &asm.bytes))[..] else { panic!("not two instructions") };
        assert_eq!((test.mnemonic(), nop.mnemonic()), (Mnemonic::Loop, Mnemonic::Nop));
        let inside = test.near_branch64();
        let jump = instructions(inside, &asm.bytes[inside as usize..]).next().unwrap();
        assert_eq!((jump.mnemonic(), jump.near_branch64()), (Mnemonic::Jmp, 0x500));
    }
}
