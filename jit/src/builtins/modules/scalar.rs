//! Numbers as C types, in little-endian bytes: the items of arrays and the fields of structs.

use crate::value::Value;
use crate::vm::{PyResult, Vm};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy)]
pub struct Scalar {
    pub sort: Sort,
    pub width: usize,
}

impl Scalar {
    /// The type that a letter names on this machine.
    #[inline]
    pub fn of(code: u8) -> Option<Self> {
        let sort = if code.is_ascii_uppercase() { Sort::Unsigned } else { Sort::Signed };
        Some(match code {
            b'b' | b'B' => Self { sort, width: 1 },
            b'h' | b'H' => Self { sort, width: 2 },
            b'i' | b'I' => Self { sort, width: 4 },
            b'l' | b'L' | b'q' | b'Q' => Self { sort, width: 8 },
            b'f' => Self { sort: Sort::Float, width: 4 },
            b'd' => Self { sort: Sort::Float, width: 8 },
            _ => return None,
        })
    }

    /// The least and the greatest int.
    #[inline]
    pub fn limits(self) -> (i128, i128) {
        let count = 1 << (self.width * 8);
        if self.sort == Sort::Signed { (-count / 2, count / 2 - 1) } else { (0, count - 1) }
    }

    /// A value's bytes, of which the first `width` count; `None` for an int that is out of range.
    #[inline]
    pub fn encode(self, vm: &mut Vm, value: Value) -> PyResult<Option<[u8; 8]>> {
        let bits = match self {
            Self { sort: Sort::Float, width: 4 } => Some((vm.real(value)? as f32).to_bits().into()),
            Self { sort: Sort::Float, .. } => Some(vm.real(value)?.to_bits()),
            _ => {
                let (int, (least, greatest)) = (vm.any_index(value)?, self.limits());
                let int = int.to_i64().map(i128::from).or_else(|| i128::try_from(&*int.big()).ok());
                int.filter(|int| (least..=greatest).contains(int)).map(|int| int as u64)
            }
        };
        Ok(bits.map(u64::to_le_bytes))
    }

    /// The value of the bytes, given from the most significant to the least.
    #[inline]
    pub fn decode<'bytes>(self, vm: &mut Vm, bytes: impl Iterator<Item = &'bytes u8>) -> Value {
        self.decode_bits(vm, bytes.fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn decode_bits(self, vm: &mut Vm, bits: u64) -> Value {
        let unused = 64 - self.width * 8;
        match self.sort {
            Sort::Float if self.width == 4 => vm.float(f32::from_bits(bits as u32).into()),
            Sort::Float => vm.float(f64::from_bits(bits)),
            Sort::Signed => vm.int((bits << unused) as i64 >> unused),
            Sort::Unsigned => match i64::try_from(bits) {
                Ok(int) => vm.int(int),
                Err(_) => vm.big_int(bits.into()),
            },
        }
    }
}
