//! Arithmetic on floats, and exact conversions between floats and ints.

use dashu_int::IBig;

use super::Number;
use super::int::{division_by_zero, round_to_tens};
use crate::bytecode::BinaryOp;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

#[inline]
pub fn binary(vm: &mut Vm, op: BinaryOp, left: Number, right: Number) -> PyResult<Option<Value>> {
    use BinaryOp::{And, MatrixMultiply, Or, ShiftLeft, ShiftRight, Xor};
    if matches!(op, MatrixMultiply | ShiftLeft | ShiftRight | And | Or | Xor) {
        return Ok(None);
    }
    let (left, right) = (left.to_float(vm)?, right.to_float(vm)?);
    let result = match op {
        BinaryOp::Add => left + right,
        BinaryOp::Subtract => left - right,
        BinaryOp::Multiply => left * right,
        BinaryOp::Divide if right == 0.0 => return Err(division_by_zero(vm)),
        BinaryOp::Divide => left / right,
        BinaryOp::FloorDivide => divmod(vm, left, right)?.0,
        BinaryOp::Modulo => divmod(vm, left, right)?.1,
        _ => power(vm, left, right)?,
    };
    Ok(Some(vm.float(result)))
}

pub fn divmod(vm: &mut Vm, left: f64, right: f64) -> PyResult<(f64, f64)> {
    if right == 0.0 {
        return Err(division_by_zero(vm));
    }
    let mut remainder = left % right;
    let mut quotient = (left - remainder) / right;
    if remainder == 0.0 {
        remainder = 0.0_f64.copysign(right);
    } else if (right < 0.0) != (remainder < 0.0) {
        (quotient, remainder) = (quotient - 1.0, remainder + right);
    }
    let floor = if quotient == 0.0 { 0.0_f64.copysign(left / right) } else { quotient.floor() };
    Ok((if quotient - floor > 0.5 { floor + 1.0 } else { floor }, remainder))
}

fn power(vm: &mut Vm, base: f64, exponent: f64) -> PyResult<f64> {
    let result = base.powf(exponent);
    if base < 0.0 && base.is_finite() && exponent.is_finite() && exponent.fract() != 0.0 {
        return Err(vm.unsupported("complex numbers"));
    }
    if result.is_finite() || !base.is_finite() || !exponent.is_finite() {
        return Ok(result);
    }
    if base == 0.0 {
        return raise!(vm, ZeroDivisionError, "zero to a negative power");
    }
    let arguments = [Value::int(libc::ERANGE), vm.string("Numerical result out of range")];
    Err(vm.error_with(Exception::OverflowError, &arguments))
}

/// A finite float's magnitude as `mantissa * 2^exponent`.
pub fn decompose(float: f64) -> (u64, i64) {
    let (fraction, biased) = (float.to_bits() & ((1 << 52) - 1), (float.to_bits() >> 52 & 0x7ff) as i64);
    if biased == 0 { (fraction, -1074) } else { (fraction | 1 << 52, biased - 1075) }
}

/// The float nearest to `mantissa * 2^exponent`, rounded once.
pub fn compose(mantissa: u64, exponent: i64) -> f64 {
    let exponent = exponent.clamp(-1200, 1200);
    let unit = (exponent + 64 - i64::from(mantissa.leading_zeros()) - 53).max(-1074);
    let dropped = (unit - exponent).clamp(-63, 66);
    let wide = u128::from(mantissa) << (-dropped).max(0);
    let (kept, rest) = (wide >> dropped.max(0), (wide & ((1 << dropped.max(0)) - 1)) * 2);
    let kept = kept as u64 + u64::from(rest + (kept & 1) > 1 << dropped.max(0));
    // The leading bit of a normal number, and a carry out of it, add to the exponent field.
    let bits = if kept == 0 { 0 } else { ((unit + 1074) as u64) * (1 << 52) + kept };
    f64::from_bits(bits.min(f64::INFINITY.to_bits()))
}

/// The whole part of a finite float.
pub fn truncate(float: f64) -> IBig {
    let (mantissa, exponent) = decompose(float);
    let magnitude = IBig::from(mantissa >> (-exponent).clamp(0, 63)) << exponent.max(0) as usize;
    if float < 0.0 { -magnitude } else { magnitude }
}

/// `int(float)`
#[inline]
pub fn to_int(vm: &mut Vm, float: f64) -> PyResult {
    match float {
        _ if float.abs() < 9e18 => Ok(vm.int(float as i64)),
        _ if float.is_nan() => raise!(vm, ValueError, "cannot convert float NaN to integer"),
        _ if float.is_infinite() => raise!(vm, OverflowError, "cannot convert float infinity to integer"),
        _ => Ok(vm.big_int(truncate(float))),
    }
}

/// `round(float, digits)`, which goes by the exact decimal expansion.
pub fn round(vm: &mut Vm, float: f64, digits: i64) -> PyResult<f64> {
    if !float.is_finite() || digits > 323 {
        return Ok(float);
    }
    if let Some(scaled) = super::digits::scaled(float.abs(), digits as usize).filter(|&scaled| scaled < 1 << 53) {
        return Ok((scaled as f64 / 10_u64.pow(digits as u32) as f64).copysign(float));
    }
    let rounded = match usize::try_from(digits) {
        Ok(digits) => format!("{float:.digits$}").parse().unwrap_or(float),
        Err(_) => {
            round_to_tens(&truncate(float.abs()), float.fract() != 0.0, digits.unsigned_abs() as usize).to_f64().value()
        }
    };
    if rounded.is_infinite() {
        return raise!(vm, OverflowError, "rounded value too large to represent");
    }
    Ok(rounded.copysign(float))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn composing_rounds_as_the_hardware_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let float = f64::from_bits(random.u64(..f64::INFINITY.to_bits()) >> random.u32(..12));
            let (mantissa, exponent) = decompose(float);
            assert_eq!(compose(mantissa, exponent), float);
            let shift = random.i32(-60..60);
            assert_eq!(compose(mantissa, exponent + i64::from(shift)), float * 2.0_f64.powi(shift));
            let wide = random.u64(..) >> random.u32(..16);
            assert_eq!(compose(wide, 0), wide as f64);
        }
    }
}
