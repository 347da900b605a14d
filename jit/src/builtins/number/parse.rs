//! The constructors of `int`, `float` and `bool`, and reading numbers from text.

use std::borrow::Cow;

use dashu_int::{IBig, UBig};

use super::{Int, float};
use crate::builtins::native::buffer;
use crate::builtins::text::unicode;
use crate::name::Name;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The text of a str or a bytes-like value, trimmed, with the digits of any script turned into ASCII.
fn numeral(value: Value) -> Option<Cow<'static, str>> {
    let ascii_space = |letter| matches!(letter, ' ' | '\t'..='\r');
    let Some(text) = value.as_str() else {
        return Some(String::from_utf8_lossy(buffer(value)?).trim_matches(ascii_space).to_owned().into());
    };
    if text.is_ascii() {
        return Some(text.trim_matches(ascii_space).into());
    }
    let letters = text.trim_matches(unicode::is_space).chars();
    Some(letters.map(|letter| unicode::decimal_value(letter).map_or(letter, |digit| (b'0' + digit).into())).collect())
}

/// The text without its underscores, if each stands between two digits.
fn without_underscores(text: &str, radix: u32) -> Option<Cow<'_, str>> {
    if !text.contains('_') {
        return Some(text.into());
    }
    let is_digit = |letter: char| letter.is_digit(radix);
    let placed = |(at, _)| text[..at].ends_with(is_digit) && text[at + 1..].starts_with(is_digit);
    text.match_indices('_').all(placed).then(|| text.replace('_', "").into())
}

/// A numeral's sign, digits and radix, if it is well formed.
fn split_int(text: &str, base: u32) -> Option<(bool, Cow<'_, str>, u32)> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let prefixed = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => Some(16),
        [b'0', b'o' | b'O', ..] => Some(8),
        [b'0', b'b' | b'B', ..] => Some(2),
        _ => None,
    };
    let (digits, radix) = match prefixed.filter(|&radix| base == 0 || base == radix) {
        Some(radix) => (unsigned[2..].strip_prefix('_').unwrap_or(&unsigned[2..]), radix),
        None if base == 0 && unsigned.starts_with('0') && unsigned.contains(|letter| !"0_".contains(letter)) => {
            return None;
        }
        None => (unsigned, if base == 0 { 10 } else { base }),
    };
    let digits = without_underscores(digits, radix)?;
    let valid = !digits.is_empty() && digits.chars().all(|letter| letter.is_digit(radix));
    valid.then_some((text.starts_with('-'), digits, radix))
}

fn parse_int(vm: &mut Vm, source: Value, text: &str, base: u32) -> PyResult {
    let Some((negative, digits, radix)) = split_int(text, base) else {
        let shown: String = vm.repr(source)?.text().chars().take(200).collect();
        return raise!(vm, ValueError, "invalid literal for int() with base {base}: {shown}");
    };
    if let Ok(int) = i64::from_str_radix(&digits, radix) {
        return Ok(vm.int(if negative { -int } else { int }));
    }
    let (limit, count) = (vm.builtins.max_str_digits, digits.len());
    if limit != 0 && count > limit && !radix.is_power_of_two() {
        let advice = format!("value has {count} digits; use sys.set_int_max_str_digits() to increase the limit");
        return raise!(vm, ValueError, "Exceeds the limit ({limit} digits) for integer string conversion: {advice}");
    }
    let magnitude = IBig::from(UBig::from_str_radix(&digits, radix).unwrap_or_default());
    Ok(vm.big_int(if negative { -magnitude } else { magnitude }))
}

pub fn new_int(vm: &mut Vm, value: Option<Value>, base: Option<Int>) -> PyResult {
    match (value, base.map(Int::clamped)) {
        (None, None) => Ok(Value::int(0)),
        (Some(value), None) => convert_to_int(vm, value),
        (None, Some(_)) => raise!(vm, TypeError, "int() missing string argument"),
        (Some(value), Some(base @ (0 | 2..=36))) => match numeral(vm.payload(value)) {
            Some(text) => parse_int(vm, value, &text, base as u32),
            None => raise!(vm, TypeError, "int() can't convert non-string with explicit base"),
        },
        _ => raise!(vm, ValueError, "int() base must be >= 2 and <= 36, or 0"),
    }
}

pub fn convert_to_int(vm: &mut Vm, value: Value) -> PyResult {
    if let Some(int) = value.as_str().filter(|text| text.len() < 20).and_then(|text| text.parse().ok()) {
        return Ok(vm.int(int));
    }
    if let Some(float) = value.as_float() {
        return float::to_int(vm, float);
    }
    let mut int = Int::of(value);
    if int.is_none() && value.as_str().is_none() {
        int = vm.int_by_method(value, Name::INT)?.map_or_else(|| vm.try_index(value), |int| Ok(Some(int)))?;
    }
    if let Some(int) = int {
        return Ok(int.value());
    }
    let Some(text) = numeral(vm.payload(value)) else {
        let class = vm.class_name(value);
        return raise!(
            vm,
            TypeError,
            "int() argument must be a string, a bytes-like object or a real number, not '{class}'"
        );
    };
    parse_int(vm, value, &text, 10)
}

pub fn new_float(vm: &mut Vm, value: Option<Value>) -> PyResult<f64> {
    let Some(value) = value else { return Ok(0.0) };
    if value.as_str().is_none()
        && let Some(float) = vm.try_real(value)?
    {
        return Ok(float);
    }
    let Some(text) = numeral(vm.payload(value)) else {
        return raise!(
            vm,
            TypeError,
            "float() argument must be a string or a real number, not '{}'",
            vm.class_name(value)
        );
    };
    match without_underscores(&text, 10).and_then(|text| text.parse().ok()) {
        Some(float) => Ok(float),
        None => raise!(vm, ValueError, "could not convert string to float: {}", vm.repr(value)?.text()),
    }
}

pub fn new_bool(_: &mut Vm, truth: Option<bool>) -> PyResult<bool> {
    Ok(truth == Some(true))
}
