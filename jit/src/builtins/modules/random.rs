//! The Mersenne Twister (Matsumoto and Nishimura, 1998), seeded and drawn from as CPython does.
//!
//! A generator's state is an `array('I')` of 624 words and the position of the next.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, UBig};

use crate::builtins::native::{Parameter, Table, natives, wrong_type};
use crate::builtins::number::Int;
use crate::builtins::number::int::check_bits;
use crate::heap::Gc;
use crate::object::Array;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "_native.seed" => seed,
    "_native.random" => |_: &mut Vm, mut state: Twister| {
        let (high, low) = (state.next() >> 5, state.next() >> 6);
        Ok((u64::from(high) << 26 | u64::from(low)) as f64 / (1_u64 << 53) as f64)
    },
    "_native.getrandbits" => random_bits,
};

const WORDS: usize = 624;
const SHIFT: usize = 397;

struct Twister(&'static mut [[u8; 4]; WORDS + 1]);

impl Parameter for Twister {
    #[inline]
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        let words = Gc::<Array>::convert(vm, value)?.edit_plain().bytes.as_chunks_mut().0;
        words.try_into().map(Self).map_err(|_| wrong_type(vm, "a generator's state", value))
    }
}

impl Twister {
    #[inline]
    fn word(&self, index: usize) -> u32 {
        u32::from_ne_bytes(self.0[index])
    }

    #[inline]
    fn set(&mut self, index: usize, word: u32) {
        self.0[index] = word.to_ne_bytes();
    }

    #[inline(never)]
    fn twist(&mut self) {
        let wrapped = |index| if index < WORDS { index } else { index - WORDS };
        for index in 0..WORDS {
            let mixed = self.word(index) & 1 << 31 | self.word(wrapped(index + 1)) & !(1 << 31);
            self.set(index, self.word(wrapped(index + SHIFT)) ^ mixed >> 1 ^ ((mixed & 1) * 0x9908_b0df));
        }
        self.set(WORDS, 0);
    }

    #[inline]
    fn next(&mut self) -> u32 {
        if self.word(WORDS) as usize >= WORDS {
            self.twist();
        }
        let position = self.word(WORDS);
        self.set(WORDS, position + 1);
        let mut word = self.word(position as usize);
        word ^= word >> 11;
        word ^= word << 7 & 0x9d2c_5680;
        word ^= word << 15 & 0xefc6_0000;
        word ^ word >> 18
    }

    /// The word before this one, scrambled for seeding.
    fn stirred(&self, index: usize, factor: u32) -> u32 {
        (self.word(index - 1) ^ self.word(index - 1) >> 30).wrapping_mul(factor)
    }
}

fn seed(_: &mut Vm, mut state: Twister, key: Int) -> PyResult<()> {
    let mut bytes = key.big().as_ref().unsigned_abs().to_le_bytes().into_vec();
    bytes.resize(bytes.len().max(1).next_multiple_of(4), 0);
    let key = bytes.as_chunks().0;
    state.set(0, 19_650_218);
    (1..WORDS).for_each(|index| state.set(index, state.stirred(index, 1_812_433_253).wrapping_add(index as u32)));
    let keyed_steps = key.len().max(WORDS);
    for (step, index) in (0..keyed_steps + WORDS - 1).zip((1..WORDS).cycle()) {
        let (factor, added) = match step % key.len() {
            part if step < keyed_steps => (1_664_525, u32::from_le_bytes(key[part]).wrapping_add(part as u32)),
            _ => (1_566_083_941, (index as u32).wrapping_neg()),
        };
        state.set(index, (state.word(index) ^ state.stirred(index, factor)).wrapping_add(added));
        if index == WORDS - 1 {
            state.set(0, state.word(index));
        }
    }
    state.set(0, 1 << 31);
    state.set(WORDS, WORDS as u32);
    Ok(())
}

fn random_bits(vm: &mut Vm, mut state: Twister, bits: i64) -> PyResult {
    let Ok(bits) = usize::try_from(bits) else { return raise!(vm, ValueError, "Cannot convert negative int") };
    if (1..=32).contains(&bits) {
        return Ok(Value::size((state.next() >> (32 - bits)) as usize));
    }
    check_bits(vm, bits)?;
    let words = (0..bits).step_by(32).map(|done| state.next() >> (done + 32).saturating_sub(bits));
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    Ok(vm.big_int(IBig::from(UBig::from_le_bytes(&bytes))))
}
