//! The digits of numbers, before any sign, padding or grouping is laid out.

use std::fmt::{self, Binary, Display, LowerHex, Octal, UpperHex, Write};

use dashu_int::ops::UnsignedAbs;

use super::Int;
use super::float::decompose;
use super::int::bit_length;
use crate::builtins::native::{Table, natives};
use crate::runtime::raise;
use crate::vm::{PyResult, Vm};

/// No float has a nonzero digit after this many decimal places.
const EXACT_PLACES: usize = 1100;

/// CPython's limit on the decimal digits of an int that is converted from or to text.
pub const DEFAULT_MAX_DIGITS: usize = 4300;

pub const SYS_FUNCTIONS: Table = natives! {
    "sys.get_int_max_str_digits" => |vm: &mut Vm| Ok(vm.builtins.max_str_digits),
    "sys.set_int_max_str_digits" ["maxdigits"] => set_max_digits,
};

fn set_max_digits(vm: &mut Vm, limit: i64) -> PyResult<()> {
    if limit != 0 && limit < 640 {
        return raise!(vm, ValueError, "maxdigits must be >= 640 or 0");
    }
    vm.builtins.max_str_digits = limit.min(i32::MAX.into()) as usize;
    Ok(())
}

/// Appends an int's magnitude as the format code `d`, `b`, `o`, `x` or `X` gives it.
pub fn write_magnitude(vm: &mut Vm, out: &mut String, int: Int, code: char) -> PyResult<()> {
    if let (Int::Small(int), 'd') = (int, code) {
        out.push_str(itoa::Buffer::new().format(int.unsigned_abs()));
        return Ok(());
    }
    if let Int::Small(int) = int {
        let _ = write_in_base(out, int.unsigned_abs(), code);
        return Ok(());
    }
    let (magnitude, start) = (int.big().as_ref().unsigned_abs(), out.len());
    // A decimal digit holds less than four bits, so this refuses the hopeless cases before the slow conversion.
    let (limit, bits) = (vm.builtins.max_str_digits, bit_length(&int.big()));
    vm.check_text_size(bits)?;
    let hopeless = limit != 0 && bits > limit * 4;
    if !(hopeless && code == 'd') {
        let _ = write_in_base(out, magnitude, code);
    }
    if code == 'd' && (hopeless || (limit != 0 && out.len() - start > limit)) {
        let advice = "use sys.set_int_max_str_digits() to increase the limit";
        return raise!(vm, ValueError, "Exceeds the limit ({limit} digits) for integer string conversion; {advice}");
    }
    Ok(())
}

fn write_in_base(
    out: &mut String,
    magnitude: impl Binary + Octal + LowerHex + UpperHex + Display,
    code: char,
) -> fmt::Result {
    match code {
        'b' => write!(out, "{magnitude:b}"),
        'o' => write!(out, "{magnitude:o}"),
        'x' => write!(out, "{magnitude:x}"),
        'X' => write!(out, "{magnitude:X}"),
        _ => write!(out, "{magnitude}"),
    }
}

#[inline]
pub fn write_int(vm: &mut Vm, out: &mut String, int: Int) -> PyResult<()> {
    if int.clamped() < 0 {
        out.push('-');
    }
    write_magnitude(vm, out, int, 'd')
}

/// `float * 10^places`, rounded to the nearest and ties to even, where 128 bits can compute that.
pub fn scaled(float: f64, places: usize) -> Option<u64> {
    let (mantissa, exponent) = decompose(float);
    if places > 18 || !((-120..0).contains(&exponent) || float == 0.0) {
        return None;
    }
    let (wide, shift) = (u128::from(mantissa) * u128::from(10_u64.pow(places as u32)), (-exponent).min(120));
    let (kept, rest) = (wide >> shift, (wide & ((1 << shift) - 1)) * 2);
    (kept + u128::from(rest + (kept & 1) > 1 << shift)).try_into().ok()
}

fn write_zeros(out: &mut String, count: usize) {
    out.extend(std::iter::repeat_n('0', count));
}

/// Significant digits, and the power of ten of the first.
struct Decimal {
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Reads Rust's or Ryū's text for a magnitude.
    fn read(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let digits = all.trim_start_matches('0');
        let exponent = exponent.parse().unwrap_or(0) + digits.len() as i64 - fraction.len() as i64 - 1;
        Self { digits: digits.trim_end_matches('0').into(), exponent: if digits.is_empty() { 0 } else { exponent } }
    }

    fn rounded(float: f64, digits: usize) -> Self {
        Self::read(&format!("{float:.*e}", (digits - 1).min(EXACT_PLACES)))
    }

    /// Writes at least `least` significant digits, and a point even with nothing after it if `point` is set.
    fn write(&self, out: &mut String, scientific: bool, least: usize, point: bool) {
        let first = if scientific { 0 } else { self.exponent };
        let last = (first + 1 - self.digits.len().max(least) as i64).min(0);
        for power in (last..=first.max(0)).rev() {
            let digit = usize::try_from(first - power).ok().and_then(|index| self.digits.as_bytes().get(index));
            out.push(digit.map_or('0', |&digit| digit.into()));
            if power == 0 && (last < 0 || point) {
                out.push('.');
            }
        }
        if scientific {
            let _ = write!(out, "e{:+03}", self.exponent);
        }
    }
}

/// Appends a float's magnitude as the format code `e`, `f` or `g` gives it, or as no code does.
pub fn write_unsigned_float(
    out: &mut String,
    float: f64,
    code: Option<char>,
    precision: Option<usize>,
    alternate: bool,
) {
    let (float, places) = (float.abs(), precision.unwrap_or(6));
    match code {
        _ if float.is_nan() => out.push_str("nan"),
        _ if float.is_infinite() => out.push_str("inf"),
        Some('f') => {
            if let Some(scaled) = scaled(float, places) {
                let mut buffer = itoa::Buffer::new();
                let digits = buffer.format(scaled);
                write_zeros(out, (places + 1).saturating_sub(digits.len()));
                out.push_str(digits);
                if places > 0 {
                    out.insert(out.len() - places, '.');
                }
            } else {
                let _ = write!(out, "{float:.*}", places.min(EXACT_PLACES));
                write_zeros(out, places.saturating_sub(EXACT_PLACES));
            }
            if alternate && places == 0 {
                out.push('.');
            }
        }
        Some('e') => Decimal::rounded(float, places + 1).write(out, true, places + 1, alternate),
        None if precision.is_none() => match ryu::Buffer::new().format_finite(float) {
            text if float == 0.0 || (1e-4..1e16).contains(&float) => out.push_str(text),
            text => Decimal::read(text).write(out, true, 1, alternate),
        },
        _ => {
            let (digits, needs_fraction) = (places.max(1), code.is_none());
            let decimal = Decimal::rounded(float, digits);
            let scientific = !(-4..digits as i64 - i64::from(needs_fraction)).contains(&decimal.exponent);
            let least = if needs_fraction && !scientific { (decimal.exponent + 2).max(1) as usize } else { 1 };
            decimal.write(out, scientific, if alternate { digits } else { least }, alternate);
        }
    }
}

/// Appends a float's `repr`.
pub fn write_float(out: &mut String, float: f64) {
    if float.is_sign_negative() && !float.is_nan() {
        out.push('-');
    }
    write_unsigned_float(out, float, None, None, false);
}

pub fn float_repr(float: f64) -> String {
    let mut text = String::new();
    write_float(&mut text, float);
    text
}
