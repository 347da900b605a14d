//! The low-level IR: x86-64 operations on physical registers.
//!
//! Nothing here depends on its address. Branches and direct calls are not part of it: they belong to blocks and call
//! sites, which can be encoded again for any placement.

/// A general register (0 to 15) or an SSE register (16 to 31), by its hardware number.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Reg(pub u8);

impl Reg {
    pub const RAX: Self = Self(0);
    pub const RCX: Self = Self(1);
    pub const RDX: Self = Self(2);
    pub const RBX: Self = Self(3);
    pub const RSP: Self = Self(4);
    pub const RBP: Self = Self(5);
    pub const RSI: Self = Self(6);
    pub const RDI: Self = Self(7);
    pub const R8: Self = Self(8);
    pub const R9: Self = Self(9);
    pub const R10: Self = Self(10);
    /// Never holds a value from one step of an operation to the next.
    pub const SCRATCH: Self = Self(11);
    pub const R12: Self = Self(12);
    pub const R13: Self = Self(13);
    pub const R14: Self = Self(14);
    /// Always holds the address of the VM.
    pub const VM: Self = Self(15);
    pub const FLOAT_SCRATCH: Self = Self::xmm(15);

    pub const fn xmm(number: u8) -> Self {
        Self(16 + number)
    }

    pub const fn is_float(self) -> bool {
        self.0 >= 16
    }

    pub const fn bit(self) -> u32 {
        1 << self.0
    }

    /// The registers of a set given as bits.
    pub fn each(set: u32) -> impl Iterator<Item = Self> {
        (0..32).map(Self).filter(move |reg| set & reg.bit() != 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Width {
    Byte,
    Word,
    Double,
    Quad,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Mem {
    pub base: Reg,
    pub index: Option<(Reg, u8)>,
    pub offset: i32,
}

impl Mem {
    pub const fn at(base: Reg, offset: i32) -> Self {
        Self { base, index: None, offset }
    }

    pub const fn indexed(base: Reg, index: Reg, scale: u8, offset: i32) -> Self {
        Self { base, index: Some((index, scale)), offset }
    }

    /// A field of the VM.
    pub const fn vm(offset: usize) -> Self {
        Self::at(Reg::VM, offset as i32)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Src {
    Reg(Reg),
    Mem(Mem),
    Imm(i32),
}

/// A condition, by its number in the encoding of `jcc`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Cond(pub u8);

impl Cond {
    pub const OVERFLOW: Self = Self(0);
    pub const BELOW: Self = Self(2);
    pub const ABOVE_EQUAL: Self = Self(3);
    pub const EQUAL: Self = Self(4);
    pub const NOT_EQUAL: Self = Self(5);
    pub const BELOW_EQUAL: Self = Self(6);
    pub const ABOVE: Self = Self(7);
    pub const SIGN: Self = Self(8);
    pub const PARITY: Self = Self(10);
    pub const LESS: Self = Self(12);
    pub const GREATER_EQUAL: Self = Self(13);
    pub const LESS_EQUAL: Self = Self(14);
    pub const GREATER: Self = Self(15);

    pub const fn negated(self) -> Self {
        Self(self.0 ^ 1)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Alu {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Cmp,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Shift {
    Left,
    Right,
    RotateLeft,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FloatOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of the second source.
    SquareRoot,
    /// The first source if it is strictly the greater or lesser, else the second.
    Maximum,
    Minimum,
    And,
    Xor,
}

/// The destination comes first. Moves, loads and stores take registers of either class and leave the flags alone.
#[derive(Clone, Copy, Debug)]
pub enum Lir {
    Move(Reg, Reg),
    Constant(Reg, u64),
    Load(Reg, Mem),
    LoadNarrow {
        to: Reg,
        from: Mem,
        width: Width,
        signed: bool,
    },
    Store(Mem, Reg),
    StoreNarrow(Width, Mem, Reg),
    StoreImm(Width, Mem, i32),
    Lea(Reg, Mem),
    Alu(Alu, Reg, Src),
    /// Compares a byte, double word or quad word in memory with an immediate.
    CompareMem(Width, Mem, i32),
    Test(Reg, Reg),
    TestLowByte(Reg, u8),
    TestByte(Mem, u8),
    /// Adds to a quad word in memory.
    AddMem(Mem, i8),
    Multiply(Reg, Reg),
    MultiplyImm(Reg, Reg, i32),
    /// Multiplies by RAX, unsigned; the high half goes to RDX and the low half to RAX.
    MultiplyWide(Reg),
    /// Divides RAX, sign-extended; the quotient goes to RAX and the remainder to RDX.
    Divide(Reg),
    /// Right shifts are arithmetic.
    Shift(Shift, Reg, u8),
    ShiftLeftBy(Reg, Reg, Reg),
    ShiftRightBy(Reg, Reg, Reg),
    RotateRight(Reg, Reg, u8),
    /// Sets the whole register to 0 or 1.
    Set(Cond, Reg),
    MoveIf(Cond, Reg, Reg),
    Float(FloatOp, Reg, Reg, Reg),
    /// Sets the flags as an unsigned comparison does, or all of zero, parity and carry for NaN.
    FloatCompare(Reg, Reg),
    /// All ones if they are equal, else zero.
    FloatEqual(Reg, Reg, Reg),
    FloatFromInt(Reg, Reg),
    FloatFloor(Reg, Reg),
    Truncate(Reg, Reg),
    Push(Reg),
    PushMem(Mem),
    Pop(Reg),
    PopMem(Mem),
    Leave,
    Return,
    CallReg(Reg),
    CallMem(Mem),
    JumpReg(Reg),
}
