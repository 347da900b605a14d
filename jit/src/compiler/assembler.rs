//! Encoding the low-level IR as machine code, by iced-x86.

use iced_x86::{Code, Encoder, IcedError, Instruction, MemoryOperand, Register};

use super::lir::{Alu, Cond, FloatOp, Lir, Mem, Reg, Src, Width};

const SET: [Code; 16] = {
    use Code::*;
    [
        Seto_rm8, Setno_rm8, Setb_rm8, Setae_rm8, Sete_rm8, Setne_rm8, Setbe_rm8, Seta_rm8, Sets_rm8, Setns_rm8,
        Setp_rm8, Setnp_rm8, Setl_rm8, Setge_rm8, Setle_rm8, Setg_rm8,
    ]
};

const MOVE_IF: [Code; 16] = {
    use Code::*;
    [
        Cmovo_r64_rm64,
        Cmovno_r64_rm64,
        Cmovb_r64_rm64,
        Cmovae_r64_rm64,
        Cmove_r64_rm64,
        Cmovne_r64_rm64,
        Cmovbe_r64_rm64,
        Cmova_r64_rm64,
        Cmovs_r64_rm64,
        Cmovns_r64_rm64,
        Cmovp_r64_rm64,
        Cmovnp_r64_rm64,
        Cmovl_r64_rm64,
        Cmovge_r64_rm64,
        Cmovle_r64_rm64,
        Cmovg_r64_rm64,
    ]
};

impl Reg {
    fn sized(self, width: Width) -> Register {
        let number = u32::from(self.0 % 16);
        match width {
            _ if self.is_float() => Register::XMM0 + number,
            Width::Byte if number < 4 => Register::AL + number,
            Width::Byte => Register::SPL + (number - 4),
            Width::Word => Register::AX + number,
            Width::Double => Register::EAX + number,
            Width::Quad => Register::RAX + number,
        }
    }

    fn full(self) -> Register {
        self.sized(Width::Quad)
    }
}

impl Mem {
    fn operand(self) -> MemoryOperand {
        let (index, scale) = self.index.map_or((Register::None, 1), |(index, scale)| (index.full(), scale.into()));
        let size = u32::from(self.offset != 0);
        MemoryOperand::with_base_index_scale_displ_size(self.base.full(), index, scale, self.offset.into(), size)
    }
}

impl Alu {
    /// The forms with a register or memory source, a byte immediate and a full immediate.
    const fn codes(self) -> [Code; 3] {
        use Code::*;
        match self {
            Self::Add => [Add_r64_rm64, Add_rm64_imm8, Add_rm64_imm32],
            Self::Sub => [Sub_r64_rm64, Sub_rm64_imm8, Sub_rm64_imm32],
            Self::And => [And_r64_rm64, And_rm64_imm8, And_rm64_imm32],
            Self::Or => [Or_r64_rm64, Or_rm64_imm8, Or_rm64_imm32],
            Self::Xor => [Xor_r64_rm64, Xor_rm64_imm8, Xor_rm64_imm32],
            Self::Cmp => [Cmp_r64_rm64, Cmp_rm64_imm8, Cmp_rm64_imm32],
        }
    }
}

/// Opcodes that are followed by a 32-bit displacement.
pub const CALL: u8 = 0xe8;
pub const JUMP: u8 = 0xe9;

/// The opcode of a conditional branch with a 32-bit displacement.
pub const fn branch_opcode(cond: Cond) -> [u8; 2] {
    [0x0f, 0x80 + cond.0]
}

/// A buffer of machine code.
#[derive(Default)]
pub struct Assembler {
    /// Made when first needed, since building its tables would slow the start of every program.
    encoder: Option<Encoder>,
    len: usize,
}

impl Assembler {
    fn encoder(&mut self) -> &mut Encoder {
        self.encoder.get_or_insert_with(|| Encoder::new(64))
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.encoder().write_u8(byte));
        self.len += bytes.len();
    }

    /// Takes the code so far and starts again.
    pub fn take(&mut self) -> Vec<u8> {
        self.len = 0;
        let code = self.encoder().take_buffer();
        self.encoder().set_buffer(Vec::with_capacity(512));
        code
    }

    pub fn emit(&mut self, lir: Lir) {
        match lir {
            Lir::Move(to, from) if to == from => {}
            Lir::Divide(divisor) => {
                self.encode(Ok(Instruction::with(Code::Cqo)));
                self.encode(Instruction::with1(Code::Idiv_rm64, divisor.full()));
            }
            Lir::Set(cond, to) => {
                self.encode(Instruction::with1(SET[usize::from(cond.0)], to.sized(Width::Byte)));
                self.encode(Instruction::with2(Code::Movzx_r32_rm8, to.sized(Width::Double), to.sized(Width::Byte)));
            }
            // The conversion merges into its destination, so clear that or wait for whatever last wrote it.
            Lir::FloatFromInt(to, from) => {
                self.emit(Lir::Float(FloatOp::Xor, to, to, to));
                self.encode(Instruction::with3(Code::VEX_Vcvtsi2sd_xmm_xmm_rm64, to.full(), to.full(), from.full()));
            }
            _ => self.encode(lower(lir)),
        }
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        let encoded = instruction.and_then(|instruction| self.encoder().encode(&instruction, 0));
        self.len += encoded.expect("the compiler emits only operands that can be encoded");
    }
}

fn is_byte(value: i32) -> bool {
    i8::try_from(value).is_ok()
}

/// The instruction for an operation that is just one.
fn lower(lir: Lir) -> Result<Instruction, IcedError> {
    use Code::*;
    use Instruction as I;
    match lir {
        Lir::Move(to, from) => {
            let code = match (to.is_float(), from.is_float()) {
                (false, false) => Mov_r64_rm64,
                (true, true) => VEX_Vmovaps_xmm_xmmm128,
                (true, false) => VEX_Vmovq_xmm_rm64,
                (false, true) => VEX_Vmovq_rm64_xmm,
            };
            I::with2(code, to.full(), from.full())
        }
        Lir::Constant(to, bits) => match (u32::try_from(bits), i32::try_from(bits as i64)) {
            (Ok(unsigned), _) => I::with2(Mov_r32_imm32, to.sized(Width::Double), unsigned),
            (_, Ok(signed)) => I::with2(Mov_rm64_imm32, to.full(), signed),
            _ => I::with2(Mov_r64_imm64, to.full(), bits),
        },
        Lir::Load(to, from) => {
            I::with2(if to.is_float() { VEX_Vmovsd_xmm_m64 } else { Mov_r64_rm64 }, to.full(), from.operand())
        }
        Lir::LoadNarrow { to, from, width, signed } => {
            let (code, size) = match (width, signed) {
                (Width::Byte, false) => (Movzx_r32_rm8, Width::Double),
                (Width::Byte, true) => (Movsx_r64_rm8, Width::Quad),
                (Width::Word, false) => (Movzx_r32_rm16, Width::Double),
                (Width::Word, true) => (Movsx_r64_rm16, Width::Quad),
                (Width::Double, false) => (Mov_r32_rm32, Width::Double),
                (Width::Double, true) => (Movsxd_r64_rm32, Width::Quad),
                (Width::Quad, _) => (Mov_r64_rm64, Width::Quad),
            };
            I::with2(code, to.sized(size), from.operand())
        }
        Lir::Store(to, from) => {
            I::with2(if from.is_float() { VEX_Vmovsd_m64_xmm } else { Mov_rm64_r64 }, to.operand(), from.full())
        }
        Lir::StoreNarrow(width, to, from) => {
            let code = [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64][width as usize];
            I::with2(code, to.operand(), from.sized(width))
        }
        Lir::StoreImm(width, to, value) => I::with2(
            [Mov_rm8_imm8, Mov_rm16_imm16, Mov_rm32_imm32, Mov_rm64_imm32][width as usize],
            to.operand(),
            value,
        ),
        Lir::Lea(to, address) => I::with2(Lea_r64_m, to.full(), address.operand()),
        Lir::Alu(op, to, Src::Reg(from)) => I::with2(op.codes()[0], to.full(), from.full()),
        Lir::Alu(op, to, Src::Mem(from)) => I::with2(op.codes()[0], to.full(), from.operand()),
        Lir::Alu(op, to, Src::Imm(value)) => I::with2(op.codes()[if is_byte(value) { 1 } else { 2 }], to.full(), value),
        Lir::CompareMem(width, left, right) => {
            let code = match (width, is_byte(right)) {
                (Width::Byte, _) => Cmp_rm8_imm8,
                (Width::Word, _) => Cmp_rm16_imm16,
                (Width::Double, true) => Cmp_rm32_imm8,
                (Width::Double, false) => Cmp_rm32_imm32,
                (Width::Quad, true) => Cmp_rm64_imm8,
                (Width::Quad, false) => Cmp_rm64_imm32,
            };
            I::with2(code, left.operand(), right)
        }
        Lir::Test(left, right) => I::with2(Test_rm64_r64, left.full(), right.full()),
        Lir::TestLowByte(left, mask) => I::with2(Test_rm8_imm8, left.sized(Width::Byte), u32::from(mask)),
        Lir::TestByte(left, mask) => I::with2(Test_rm8_imm8, left.operand(), u32::from(mask)),
        Lir::AddMem(to, amount) => I::with2(Add_rm64_imm8, to.operand(), i32::from(amount)),
        Lir::Multiply(to, by) => I::with2(Imul_r64_rm64, to.full(), by.full()),
        Lir::MultiplyImm(to, from, by) => {
            I::with3(if is_byte(by) { Imul_r64_rm64_imm8 } else { Imul_r64_rm64_imm32 }, to.full(), from.full(), by)
        }
        Lir::MultiplyWide(reg) => I::with1(Mul_rm64, reg.full()),
        Lir::Shift(shift, reg, count) => {
            I::with2([Shl_rm64_imm8, Sar_rm64_imm8, Rol_rm64_imm8][shift as usize], reg.full(), u32::from(count))
        }
        Lir::ShiftLeftBy(to, from, count) => I::with3(VEX_Shlx_r64_rm64_r64, to.full(), from.full(), count.full()),
        Lir::ShiftRightBy(to, from, count) => I::with3(VEX_Sarx_r64_rm64_r64, to.full(), from.full(), count.full()),
        Lir::RotateRight(to, from, count) => I::with3(VEX_Rorx_r64_rm64_imm8, to.full(), from.full(), u32::from(count)),
        Lir::MoveIf(cond, to, from) => I::with2(MOVE_IF[usize::from(cond.0)], to.full(), from.full()),
        Lir::Float(op, to, left, right) => {
            let code = match op {
                FloatOp::Add => VEX_Vaddsd_xmm_xmm_xmmm64,
                FloatOp::Subtract => VEX_Vsubsd_xmm_xmm_xmmm64,
                FloatOp::Multiply => VEX_Vmulsd_xmm_xmm_xmmm64,
                FloatOp::Divide => VEX_Vdivsd_xmm_xmm_xmmm64,
                FloatOp::SquareRoot => VEX_Vsqrtsd_xmm_xmm_xmmm64,
                FloatOp::Maximum => VEX_Vmaxsd_xmm_xmm_xmmm64,
                FloatOp::Minimum => VEX_Vminsd_xmm_xmm_xmmm64,
                FloatOp::And => VEX_Vandps_xmm_xmm_xmmm128,
                FloatOp::Xor => VEX_Vxorps_xmm_xmm_xmmm128,
            };
            I::with3(code, to.full(), left.full(), right.full())
        }
        Lir::FloatCompare(left, right) => I::with2(VEX_Vucomisd_xmm_xmmm64, left.full(), right.full()),
        Lir::FloatEqual(to, left, right) => {
            I::with4(VEX_Vcmpsd_xmm_xmm_xmmm64_imm8, to.full(), left.full(), right.full(), 0_u32)
        }
        // Mode 9: toward minus infinity, without signalling inexactness.
        Lir::FloatFloor(to, from) => {
            I::with4(VEX_Vroundsd_xmm_xmm_xmmm64_imm8, to.full(), from.full(), from.full(), 9_u32)
        }
        Lir::Truncate(to, from) => I::with2(VEX_Vcvttsd2si_r64_xmmm64, to.full(), from.full()),
        Lir::Push(reg) => I::with1(Push_r64, reg.full()),
        Lir::PushMem(from) => I::with1(Push_rm64, from.operand()),
        Lir::Pop(reg) => I::with1(Pop_r64, reg.full()),
        Lir::PopMem(to) => I::with1(Pop_rm64, to.operand()),
        Lir::Leave => Ok(I::with(Leaveq)),
        Lir::Return => Ok(I::with(Retnq)),
        Lir::CallReg(target) => I::with1(Call_rm64, target.full()),
        Lir::CallMem(target) => I::with1(Call_rm64, target.operand()),
        Lir::JumpReg(target) => I::with1(Jmp_rm64, target.full()),
        Lir::Divide(_) | Lir::Set(..) | Lir::FloatFromInt(..) => unreachable!("{lir:?} is two instructions"),
    }
}
