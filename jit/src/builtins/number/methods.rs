//! The methods of `int` and `float`, and the builtin functions on numbers.

use dashu_int::ops::{Abs, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Int, Number, digits, float, int, parse};
use crate::builtins::bytes::collect_bytes;
use crate::builtins::native::{OrNone, Output, Parameter, Table, natives, wrong_type};
use crate::bytecode::BinaryOp;
use crate::name::Name;
use crate::object::Args;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The methods that ints and floats share.
pub const NUMBER_METHODS: Table = natives! {
    "number.__abs__" => absolute,
    "number.__int__" => truncated,
    "number.__trunc__" => truncated,
    "number.__floor__" => |vm: &mut Vm, number| whole(vm, number, f64::floor),
    "number.__ceil__" => |vm: &mut Vm, number| whole(vm, number, f64::ceil),
    "number.__float__" => |vm: &mut Vm, number: Number| number.to_float(vm),
    "number.__round__" => round_number,
    "number.__divmod__" => |vm: &mut Vm, left, right| divmod_method(vm, left, right, false),
    "number.__rdivmod__" => |vm: &mut Vm, right, left| divmod_method(vm, right, left, true),
    "number.conjugate" => real_part,
    "number.is_integer" => |_: &mut Vm, number| Ok(!matches!(number, Number::Float(float) if float.fract() != 0.0)),
    "number.as_integer_ratio" => as_integer_ratio,
};

pub const NUMBER_GETTERS: Table = natives! {
    "number.real" => real_part,
    "number.imag" => |vm: &mut Vm, number| Ok(if let Number::Float(_) = number { vm.float(0.0) } else { Value::int(0) }),
};

pub const INT_METHODS: Table = natives! {
    "int.__index__" => |_: &mut Vm, int: OwnInt| Ok(int.0),
    "int.bit_length" => |_: &mut Vm, int: OwnInt| Ok(int::bit_length(&int.0.big())),
    "int.bit_count" => |_: &mut Vm, int: OwnInt| Ok(int.0.big().as_ref().unsigned_abs().count_ones()),
    "int.to_bytes" ["length", "byteorder", "*", "signed"] => to_bytes,
};

pub const INT_GETTERS: Table = natives! {
    "int.numerator" => |_: &mut Vm, int: OwnInt| Ok(int.0),
    "int.denominator" => |_: &mut Vm, _: OwnInt| Ok(1_i64),
};

pub const INT_CLASS_METHODS: Table = natives! {
    "int.from_bytes" ["bytes", "byteorder", "*", "signed"] => from_bytes,
};

pub const FLOAT_METHODS: Table = natives! {
    "float.hex" => float_hex,
};

pub const FUNCTIONS: Table = natives! {
    "abs" => abs,
    "divmod" => divmod,
    "pow" ["base", "exp", "mod"] => pow,
    "round" ["number", "ndigits"] => round,
    "bin" => |vm: &mut Vm, int: Int| vm.format(int.value(), "#b"),
    "oct" => |vm: &mut Vm, int: Int| vm.format(int.value(), "#o"),
    "hex" => |vm: &mut Vm, int: Int| vm.format(int.value(), "#x"),
};

impl Parameter for Number {
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Self::of(vm.payload(value)).ok_or_else(|| wrong_type(vm, "a number", value))
    }
}

/// A receiver that is an int itself, not by `__index__`.
struct OwnInt(Int);

impl Parameter for OwnInt {
    fn convert(vm: &mut Vm, value: Value) -> PyResult<Self> {
        Int::of(vm.payload(value)).map(Self).ok_or_else(|| wrong_type(vm, "int", value))
    }
}

fn real_part(vm: &mut Vm, number: Number) -> PyResult {
    Ok(match number {
        Number::Int(int) => int.value(),
        Number::Float(float) => vm.float(float),
    })
}

/// The int that a way of rounding gives.
#[inline]
pub fn whole(vm: &mut Vm, number: Number, rounding: impl FnOnce(f64) -> f64) -> PyResult {
    match number {
        Number::Int(int) => Ok(int.value()),
        Number::Float(float) => float::to_int(vm, rounding(float)),
    }
}

fn truncated(vm: &mut Vm, number: Number) -> PyResult {
    whole(vm, number, f64::trunc)
}

#[inline(always)]
fn absolute(vm: &mut Vm, number: Number) -> PyResult {
    Ok(match number {
        Number::Int(Int::Small(int)) => vm.int(int.abs()),
        Number::Int(Int::Big(int)) if int.0 > IBig::ZERO => int.into(),
        Number::Int(Int::Big(int)) => vm.big_int((&int.0).abs()),
        Number::Float(float) => vm.float(float.abs()),
    })
}

fn abs(vm: &mut Vm, value: Value) -> PyResult {
    if let Some(number) = Number::of(value) {
        return absolute(vm, number);
    }
    let result = vm.call_special(value, Name::ABS, &[])?;
    result.map_or_else(|| raise!(vm, TypeError, "bad operand type for abs(): '{}'", vm.class_name(value)), Ok)
}

fn divmod_numbers(vm: &mut Vm, left: Number, right: Number) -> PyResult {
    if let (Number::Int(left), Number::Int(right)) = (left, right) {
        return Ok(int::divmod(vm, left, right)?.into_value(vm));
    }
    let (left, right) = (left.to_float(vm)?, right.to_float(vm)?);
    Ok(float::divmod(vm, left, right)?.into_value(vm))
}

fn divmod_method(vm: &mut Vm, receiver: Number, other: Value, reflected: bool) -> PyResult {
    match (receiver, Number::of(vm.payload(other))) {
        (_, None) | (Number::Int(_), Some(Number::Float(_))) => Ok(vm.not_implemented()),
        (_, Some(other)) if reflected => divmod_numbers(vm, other, receiver),
        (_, Some(other)) => divmod_numbers(vm, receiver, other),
    }
}

fn divmod(vm: &mut Vm, left: Value, right: Value) -> PyResult {
    if let (Some(left), Some(right)) = (Number::of(left), Number::of(right)) {
        return divmod_numbers(vm, left, right);
    }
    if let Some(result) = vm.binary_by_methods(Name::DIVMOD, Name::RDIVMOD, left, right)? {
        return Ok(result);
    }
    let (left, right) = (vm.class_name(left), vm.class_name(right));
    raise!(vm, TypeError, "unsupported operand type(s) for divmod(): '{left}' and '{right}'")
}

fn pow(vm: &mut Vm, base: Value, exponent: Value, OrNone(modulus): OrNone<Value>) -> PyResult {
    let Some(modulus) = modulus else { return vm.binary(BinaryOp::Power, base, exponent) };
    let operands = [base, exponent, modulus];
    if let [Some(base), Some(exponent), Some(modulus)] = operands.map(|operand| Int::of(vm.payload(operand))) {
        return Ok(int::modular_power(vm, base, exponent, modulus)?.into_value(vm));
    }
    if operands.iter().all(|&operand| Number::of(operand).is_some()) {
        return raise!(vm, TypeError, "pow() 3rd argument not allowed unless all arguments are integers");
    }
    let by_method = if Number::of(base).is_some() { None } else { vm.call_special(base, Name::POW, &operands[1..])? };
    if let Some(result) = by_method.filter(|&result| result != vm.not_implemented()) {
        return Ok(result);
    }
    let [base, exponent, modulus] = operands.map(|operand| vm.class_name(operand));
    raise!(vm, TypeError, "unsupported operand type(s) for ** or pow(): '{base}', '{exponent}', '{modulus}'")
}

fn round_number(vm: &mut Vm, number: Number, OrNone(digits): OrNone<Int>) -> PyResult {
    match (number, digits.map(Int::clamped)) {
        (Number::Float(float), Some(digits)) => Ok(float::round(vm, float, digits)?.into_value(vm)),
        (Number::Int(int), Some(digits @ ..0)) => {
            Ok(vm.big_int(int::round_to_tens(&int.big(), false, -digits as usize)))
        }
        _ => whole(vm, number, f64::round_ties_even),
    }
}

fn round(vm: &mut Vm, value: Value, OrNone(digits): OrNone<Value>) -> PyResult {
    if let Some(number) = Number::of(value) {
        let digits = digits.map(|digits| vm.any_index(digits)).transpose()?;
        return round_number(vm, number, OrNone(digits));
    }
    let result = vm.call_special(value, Name::ROUND, digits.as_slice())?;
    result.map_or_else(|| raise!(vm, TypeError, "type {} doesn't define __round__ method", vm.class_name(value)), Ok)
}

fn as_integer_ratio(vm: &mut Vm, number: Number) -> PyResult<(IBig, IBig)> {
    match number {
        Number::Int(int) => Ok((int.big().into_owned(), IBig::ONE)),
        Number::Float(float) if float.is_nan() => raise!(vm, ValueError, "cannot convert NaN to integer ratio"),
        Number::Float(float) if float.is_infinite() => {
            raise!(vm, OverflowError, "cannot convert Infinity to integer ratio")
        }
        Number::Float(float) => {
            let (mantissa, exponent) = float::decompose(float);
            let numerator = (IBig::from(mantissa) * float.signum() as i8) << exponent.max(0) as usize;
            let denominator = IBig::ONE << (-exponent).max(0) as usize;
            let common = IBig::from((&numerator).gcd(&denominator));
            Ok((numerator / &common, denominator / common))
        }
    }
}

fn float_hex(vm: &mut Vm, value: Value) -> PyResult<String> {
    let float = parse::new_float(vm, Some(value))?;
    let (sign, (mantissa, exponent)) = (if float.is_sign_negative() { "-" } else { "" }, float::decompose(float));
    Ok(match float {
        _ if !float.is_finite() => digits::float_repr(float),
        0.0 => format!("{sign}0x0.0p+0"),
        _ => format!("{sign}0x{}.{:013x}p{:+}", mantissa >> 52, mantissa & ((1 << 52) - 1), exponent + 52),
    })
}

fn is_big_endian(vm: &mut Vm, order: Option<&str>) -> PyResult<bool> {
    match order {
        None | Some("big") => Ok(true),
        Some("little") => Ok(false),
        _ => raise!(vm, ValueError, "byteorder must be either 'little' or 'big'"),
    }
}

fn to_bytes(
    vm: &mut Vm,
    int: OwnInt,
    length: Option<i64>,
    order: Option<&str>,
    signed: Option<bool>,
) -> PyResult<Vec<u8>> {
    let (int, big_endian, signed) = (&*int.0.big(), is_big_endian(vm, order)?, signed == Some(true));
    let Ok(length) = usize::try_from(length.unwrap_or(1)) else {
        return raise!(vm, ValueError, "length argument must be non-negative");
    };
    vm.check_text_size(length)?;
    let negative = *int < IBig::ZERO;
    if negative && !signed {
        return raise!(vm, OverflowError, "can't convert negative int to unsigned");
    }
    let ones_complement = if negative { !int } else { int.clone() };
    if int::bit_length(&ones_complement) + usize::from(signed && !int.is_zero()) > length * 8 {
        return raise!(vm, OverflowError, "int too big to convert");
    }
    let mut bytes = ones_complement.unsigned_abs().to_le_bytes().into_vec();
    bytes.resize(length, 0);
    if negative {
        bytes.iter_mut().for_each(|byte| *byte = !*byte);
    }
    if big_endian {
        bytes.reverse();
    }
    Ok(bytes)
}

fn from_bytes(vm: &mut Vm, class: Value, source: Value, order: Option<&str>, signed: Option<bool>) -> PyResult {
    let big_endian = is_big_endian(vm, order)?;
    let mut bytes = collect_bytes(vm, source)?;
    if big_endian {
        bytes.reverse();
    }
    let int = if signed == Some(true) { IBig::from_le_bytes(&bytes) } else { UBig::from_le_bytes(&bytes).into() };
    let int = vm.big_int(int);
    if class == vm.classes.int.value() { Ok(int) } else { vm.call(class, Args::new(&[int])) }
}
