//! Hashing. Numbers, `None`, tuples and frozen sets hash as in CPython, so that sets of them iterate in its order.

use super::number::{Int, Number, float};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{AnySet, Bytes, Kind, Slice, Str, Tuple, hash_bytes};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// A number's hash is its value modulo this prime.
const MODULUS: u64 = (1 << 61) - 1;
const INFINITY_HASH: i64 = 314_159;
const NONE_HASH: i64 = 0xfca8_6420;

/// Three of the primes of xxHash, which tuples use.
const PRIME_1: u64 = 11_400_714_785_074_694_791;
const PRIME_2: u64 = 14_029_467_366_897_019_727;
const PRIME_5: u64 = 2_870_177_450_012_600_261;

/// The hash of this many items or bytes is remembered.
const COSTLY_ITEMS: usize = 64;
const COSTLY_BYTES: usize = 1024;

/// -1 is never a hash.
#[inline]
fn valid(hash: i64) -> i64 {
    if hash == -1 { -2 } else { hash }
}

fn hash_number(number: Number) -> i64 {
    // 2^61 is 1 modulo the prime, so the digits of a number in that base can be added up.
    let reduce = |wide: u128| {
        let sum = (wide as u64 & MODULUS) + ((wide >> 61) as u64 & MODULUS) + (wide >> 122) as u64;
        let sum = (sum & MODULUS) + (sum >> 61);
        sum.min(sum.wrapping_sub(MODULUS)) as i64
    };
    valid(match number {
        Number::Int(int) => {
            let big = int.big();
            let words = big.as_sign_words().1.iter().rev();
            words.fold(0, |hash, &word| reduce((hash as u128) << 64 | u128::from(word))) * int.clamped().signum()
        }
        Number::Float(float) if float.is_nan() => 0,
        Number::Float(float) if float.is_infinite() => INFINITY_HASH * float.signum() as i64,
        Number::Float(float) => {
            let (mantissa, exponent) = float::decompose(float);
            reduce(u128::from(mantissa) << exponent.rem_euclid(61)) * float.signum() as i64
        }
    })
}

/// Adds to `work` the number of items that it visited and would have to visit again.
#[inline(always)]
fn hash_lanes(vm: &mut Vm, items: &[Value], work: &mut usize) -> PyResult<u64> {
    vm.check_stack()?;
    *work += items.len();
    items.iter().try_fold(PRIME_5, |hash, &item| {
        let lane = match item.cast() {
            Some(tuple) => hash_tuple(vm, tuple, work)?,
            None => vm.hash(item)?,
        };
        Ok(hash.wrapping_add((lane as u64).wrapping_mul(PRIME_2)).rotate_left(31).wrapping_mul(PRIME_1))
    })
}

fn hash_tuple(vm: &mut Vm, tuple: Gc<Tuple>, work: &mut usize) -> PyResult<i64> {
    if let Some(&hash) = vm.heap.hashes.get(tuple.value()) {
        return Ok(hash);
    }
    let (items, before) = (tuple.tail(), *work);
    let hash = hash_lanes(vm, items, work)?.wrapping_add(items.len() as u64 ^ PRIME_5 ^ 3_527_539) as i64;
    let hash = if hash == -1 { 1_546_275_796 } else { hash };
    if *work - before >= COSTLY_ITEMS {
        *vm.heap.hashes.entry(tuple.value()) = hash;
        *work = before;
    }
    Ok(hash)
}

pub fn hash_set(set: AnySet) -> i64 {
    let shuffle = |hash: u64| (hash ^ 89_869_747 ^ (hash << 16)).wrapping_mul(3_644_798_167);
    let mut hash = set.entries().fold(0, |hash, entry| hash ^ shuffle(entry.hash as u64));
    hash ^= (set.count() as u64 + 1).wrapping_mul(1_927_868_237);
    hash ^= (hash >> 11) ^ (hash >> 25);
    let hash = hash.wrapping_mul(69_069).wrapping_add(907_133_923) as i64;
    if hash == -1 { 590_923_713 } else { hash }
}

impl Vm {
    #[inline(always)]
    pub fn hash(&mut self, value: Value) -> PyResult<i64> {
        if let Some(int) = value.as_small_int() {
            return Ok(if int.unsigned_abs() < MODULUS {
                valid(int)
            } else {
                hash_number(Number::Int(Int::Small(int)))
            });
        }
        value.cast::<Str>().map_or_else(|| self.hash_other(value), |text| Ok(text.hash_code()))
    }

    /// The hash of a value that is to be a `role`, which an error then names.
    #[inline(always)]
    pub fn hash_key(&mut self, value: Value, role: &str) -> PyResult<i64> {
        self.hash(value).or_else(|_| self.explain_unhashable(value, role))
    }

    #[cold]
    fn explain_unhashable(&mut self, value: Value, role: &str) -> PyResult<i64> {
        let exactly = self.class_of(self.raising) == self.classes.exception(Exception::TypeError);
        let Some(error) = exactly.then(|| self.catch(Exception::TypeError)).flatten() else {
            return Err(crate::vm::Raised);
        };
        let cause = self.str(error)?.text();
        raise!(self, TypeError, "cannot use '{}' as a {role} ({cause})", self.class_name(value))
    }

    #[inline]
    fn hash_other(&mut self, value: Value) -> PyResult<i64> {
        match value.kind() {
            Some(Kind::Instance | Kind::Class) => self.hash_by_method(value),
            _ => self.hash_builtin(value),
        }
    }

    fn hash_builtin(&mut self, value: Value) -> PyResult<i64> {
        if let Some(tuple) = value.cast::<Tuple>() {
            return hash_tuple(self, tuple, &mut 0);
        }
        if let Some(number) = Number::of(value) {
            return Ok(hash_number(number));
        }
        if let Some(bytes) = value.cast::<Bytes>() {
            return Ok(self.heap.hashes.get(value).copied().unwrap_or_else(|| {
                let hash = hash_bytes(bytes.tail()).into();
                if bytes.tail().len() >= COSTLY_BYTES {
                    *self.heap.hashes.entry(value) = hash;
                }
                hash
            }));
        }
        if let Some(set @ AnySet::Frozen(_)) = AnySet::of(value) {
            if set.table().finger == 0 {
                set.table().finger = hash_set(set) as usize;
            }
            return Ok(set.table().finger as i64);
        }
        if let Some(slice) = value.cast::<Slice>() {
            return Ok(valid(hash_lanes(self, &[slice.start, slice.stop, slice.step], &mut 0)? as i64));
        }
        match value.kind() {
            None => Ok(NONE_HASH),
            Some(Kind::Range | Kind::WideRange) => {
                let identity = super::collection::range::identity(self, value);
                let identity = Tuple::new(&mut self.heap, &identity);
                hash_tuple(self, identity, &mut 0)
            }
            Some(_) => self.hash_by_method(value),
        }
    }

    fn hash_by_method(&mut self, value: Value) -> PyResult<i64> {
        let method = self.lookup(self.class_of(value), Name::HASH).unwrap_or(Value::NONE);
        if method == self.builtins.identity_hash {
            return Ok((value.bits() >> 3) as i64);
        }
        if method.is_none() {
            return raise!(self, TypeError, "unhashable type: '{}'", self.class_name(value));
        }
        let result = self.call_special(value, Name::HASH, &[])?;
        match result.and_then(|result| Int::of(self.payload(result))) {
            Some(int) => Ok(int.to_i64().map_or_else(|| hash_number(Number::Int(int)), valid)),
            None => raise!(self, TypeError, "__hash__ method should return an integer"),
        }
    }
}
