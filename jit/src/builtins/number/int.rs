//! Arithmetic on ints of any size.

use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, DivRem, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Int, Number, float};
use crate::bytecode::BinaryOp;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// A result with more bits raises `MemoryError`.
const MAX_BITS: usize = 1 << 33;

#[cold]
pub fn division_by_zero(vm: &mut Vm) -> Raised {
    vm.error(Exception::ZeroDivisionError, "division by zero")
}

pub fn check_bits(vm: &mut Vm, bits: usize) -> PyResult<()> {
    if bits > MAX_BITS { Err(vm.out_of_memory()) } else { Ok(()) }
}

/// The number of bits in the magnitude.
pub fn bit_length(int: &IBig) -> usize {
    let words = int.as_sign_words().1;
    words.last().map_or(0, |top| words.len() * 64 - top.leading_zeros() as usize)
}

#[inline]
pub fn binary(vm: &mut Vm, op: BinaryOp, left: Int, right: Int) -> PyResult<Option<Value>> {
    if let (Int::Small(left), Int::Small(right)) = (left, right)
        && let Some(result) = small_binary(op, left, right)
    {
        return Ok(Some(vm.int(result)));
    }
    if let (BinaryOp::And, Int::Big(int), Int::Small(mask @ 0..)) = (op, left, right) {
        let low = int.0.as_sign_words().1.first().map_or(0, |&word| word as i64);
        return Ok(Some(vm.int(if int.0 < IBig::ZERO { low.wrapping_neg() } else { low } & mask)));
    }
    general_binary(vm, op, left, right)
}

/// The result if it is an int, fits in 64 bits and involves no error.
#[inline(always)]
pub fn small_binary(op: BinaryOp, left: i64, right: i64) -> Option<i64> {
    match op {
        BinaryOp::Add => Some(left + right),
        BinaryOp::Subtract => Some(left - right),
        BinaryOp::Multiply => left.checked_mul(right),
        BinaryOp::FloorDivide => (right != 0).then(|| small_divmod(left, right).0),
        BinaryOp::Modulo => (right != 0).then(|| small_divmod(left, right).1),
        BinaryOp::Power => left.checked_pow(right.try_into().ok()?),
        BinaryOp::ShiftLeft => (0..63).contains(&right).then(|| left.checked_mul(1 << right))?,
        BinaryOp::ShiftRight => (right >= 0).then(|| left >> right.min(63)),
        BinaryOp::And => Some(left & right),
        BinaryOp::Or => Some(left | right),
        BinaryOp::Xor => Some(left ^ right),
        BinaryOp::Divide | BinaryOp::MatrixMultiply => None,
    }
}

#[inline]
fn small_divmod(left: i64, right: i64) -> (i64, i64) {
    let (quotient, remainder) = (left / right, left % right);
    if remainder != 0 && (remainder ^ right) < 0 { (quotient - 1, remainder + right) } else { (quotient, remainder) }
}

/// Division that rounds down. The divisor is not zero.
pub fn big_divmod(left: &IBig, right: &IBig) -> (IBig, IBig) {
    let (quotient, remainder) = left.div_rem(right);
    if !remainder.is_zero() && remainder.sign() != right.sign() {
        return (quotient - IBig::ONE, remainder + right);
    }
    (quotient, remainder)
}

pub fn divmod(vm: &mut Vm, left: Int, right: Int) -> PyResult<(Value, Value)> {
    match (left, right) {
        (_, Int::Small(0)) => Err(division_by_zero(vm)),
        (Int::Small(left), Int::Small(right)) => {
            let (quotient, remainder) = small_divmod(left, right);
            Ok((vm.int(quotient), vm.int(remainder)))
        }
        _ => {
            let (quotient, remainder) = big_divmod(&left.big(), &right.big());
            Ok((vm.big_int(quotient), vm.big_int(remainder)))
        }
    }
}

/// The quotient, rounded down, if the leading words settle it. That spares the remainder's cost when two long ints
/// are close in length.
fn short_quotient(left: &IBig, right: &IBig) -> Option<IBig> {
    let (bits, divisor_bits) = (bit_length(left), bit_length(right));
    if divisor_bits <= 256 || bits > divisor_bits + 32 || left.sign() != right.sign() || *left < IBig::ZERO {
        return None;
    }
    let leading = |int: &IBig| u128::try_from(int >> (divisor_bits - 90)).ok();
    let (left, right) = (leading(left)?, leading(right)?);
    let least = left / (right + 1);
    (least == (left + 1) / right).then(|| least.into())
}

fn general_binary(vm: &mut Vm, op: BinaryOp, left_int: Int, right_int: Int) -> PyResult<Option<Value>> {
    let (left, right) = (&*left_int.big(), &*right_int.big());
    let count = right_int.clamped();
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => {
            check_bits(vm, bit_length(left) + bit_length(right))?;
            left * right
        }
        BinaryOp::Divide | BinaryOp::FloorDivide | BinaryOp::Modulo if count == 0 => return Err(division_by_zero(vm)),
        BinaryOp::Divide => return true_divide(vm, left_int, right_int).map(|quotient| Some(vm.float(quotient))),
        BinaryOp::FloorDivide => short_quotient(left, right).unwrap_or_else(|| big_divmod(left, right).0),
        BinaryOp::Modulo if left.sign() == right.sign() => left % right,
        BinaryOp::Modulo => big_divmod(left, right).1,
        BinaryOp::Power if count < 0 => return float::binary(vm, op, Number::Int(left_int), Number::Int(right_int)),
        BinaryOp::Power if bit_length(left) <= 1 && count > 0 => left.pow(2 - usize::from(right.bit(0))),
        BinaryOp::Power => {
            check_bits(vm, bit_length(left).saturating_mul(count as usize))?;
            left.pow(count as usize)
        }
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if count < 0 => {
            return raise!(vm, ValueError, "negative shift count");
        }
        BinaryOp::ShiftLeft if left.is_zero() => IBig::ZERO,
        BinaryOp::ShiftLeft if bit_length(right) > 66 => {
            return raise!(vm, OverflowError, "too many digits in integer");
        }
        BinaryOp::ShiftLeft => {
            check_bits(vm, bit_length(left) + count as usize)?;
            left << count as usize
        }
        BinaryOp::ShiftRight => left >> (count as usize).min(bit_length(left)),
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::MatrixMultiply => return Ok(None),
    };
    Ok(Some(vm.big_int(result)))
}

/// The float nearest to the exact quotient.
fn true_divide(vm: &mut Vm, left: Int, right: Int) -> PyResult<f64> {
    if left.clamped().unsigned_abs().max(right.clamped().unsigned_abs()) <= 1 << 53 {
        return Ok(left.clamped() as f64 / right.clamped() as f64);
    }
    let (left, right) = (&*left.big(), &*right.big());
    // Keep 55 bits or more of the quotient, and let the lowest say whether anything was dropped.
    let shift = bit_length(left) as i64 - bit_length(right) as i64 - 56;
    let (quotient, remainder) =
        (left.unsigned_abs() << (-shift).max(0) as usize).div_rem(right.unsigned_abs() << shift.max(0) as usize);
    let magnitude = float::compose(u64::try_from(quotient).unwrap_or(0) | u64::from(!remainder.is_zero()), shift);
    if magnitude.is_infinite() {
        return raise!(vm, OverflowError, "integer division result too large for a float");
    }
    Ok(if left.sign() == right.sign() { magnitude } else { -magnitude })
}

/// `pow` with three arguments.
pub fn modular_power(vm: &mut Vm, base: Int, exponent: Int, modulus: Int) -> PyResult<IBig> {
    let (exponent, modulus) = (&*exponent.big(), &*modulus.big());
    if modulus.is_zero() {
        return raise!(vm, ValueError, "pow() 3rd argument cannot be 0");
    }
    if bit_length(modulus) == 1 {
        return Ok(IBig::ZERO);
    }
    let ring = ConstDivisor::new(modulus.unsigned_abs());
    let base = ring.reduce(base.big().into_owned());
    let Some(base) = (if *exponent < IBig::ZERO { base.inv() } else { Some(base) }) else {
        return raise!(vm, ValueError, "base is not invertible for the given modulus");
    };
    let result = IBig::from(base.pow(&exponent.unsigned_abs()).residue());
    Ok(if *modulus < IBig::ZERO && !result.is_zero() { result + modulus } else { result })
}

/// The nearest multiple of a power of ten, the even one on a tie. `above` says that the number is a little more than
/// `int`.
pub fn round_to_tens(int: &IBig, above: bool, zeros: usize) -> IBig {
    if zeros > bit_length(int) {
        return IBig::ZERO;
    }
    let unit = IBig::from(UBig::from(10_u8).pow(zeros));
    let (quotient, remainder) = big_divmod(int, &unit);
    let up = (remainder * 2_u8).cmp(&unit).then((above || quotient.bit(0)).cmp(&false)).is_gt();
    (quotient + u8::from(up)) * unit
}
