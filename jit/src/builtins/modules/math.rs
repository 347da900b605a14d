//! The `math` module. Like CPython's, it gets its elementary functions from the C library.
#![allow(unsafe_code)]

use std::cmp::Ordering;
use std::f64::consts;

use super::gamma;
use crate::builtins::native::{OrNone, Table, natives};
use crate::builtins::number::digits::float_repr;
use crate::builtins::number::int::bit_length;
use crate::builtins::number::methods::whole;
use crate::builtins::number::{Int, Number, float};
use crate::bytecode::BinaryOp;
use crate::heap::Gc;
use crate::object::{Args, Module};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

// SAFETY: these are pure functions of the C library, with its signatures. Rust has none, or formulas of its own.
unsafe extern "C" {
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    /// The name `cbrt` would find Rust's own, whose last digit differs.
    safe fn cbrtf64(x: f64) -> f64;
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
}

const FINITE: &str = "a finite input";
const POSITIVE: &str = "a positive input";
const UNIT_RANGE: &str = "a number in range from -1 up to 1";
/// For a function that has no pole and is defined everywhere.
const ANY: &str = "";

const FUNCTIONS: Table = natives! {
    "math.sqrt" => checked(f64::sqrt, "a nonnegative input"),
    "math.sin" => checked(f64::sin, FINITE),
    "math.cos" => checked(f64::cos, FINITE),
    "math.tan" => checked(f64::tan, FINITE),
    "math.asin" => checked(f64::asin, UNIT_RANGE),
    "math.acos" => checked(f64::acos, UNIT_RANGE),
    "math.atan" => checked(f64::atan, ANY),
    "math.sinh" => checked(f64::sinh, ANY),
    "math.cosh" => checked(f64::cosh, ANY),
    "math.tanh" => checked(f64::tanh, ANY),
    "math.asinh" => checked(|x| asinh(x), ANY),
    "math.acosh" => checked(|x| acosh(x), "argument value not less than 1"),
    "math.atanh" => checked(|x| atanh(x), "a number between -1 and 1"),
    "math.exp" => checked(f64::exp, ANY),
    "math.exp2" => checked(f64::exp2, ANY),
    "math.expm1" => checked(f64::exp_m1, ANY),
    "math.log1p" => checked(f64::ln_1p, "argument value > -1"),
    "math.cbrt" => checked(|x| cbrtf64(x), ANY),
    "math.erf" => checked(|x| erf(x), ANY),
    "math.erfc" => checked(|x| erfc(x), ANY),
    "math.fabs" => checked(f64::abs, ANY),
    "math.gamma" => |vm: &mut Vm, x| by_gamma(vm, x, gamma::gamma(x)),
    "math.lgamma" => |vm: &mut Vm, x: f64| if x.is_infinite() { Ok(x.abs()) } else { by_gamma(vm, x, gamma::log_gamma(x)) },
    "math.ulp" => |_: &mut Vm, x: f64| Ok(if x.is_finite() { scale(1.0, float::decompose(x).1) } else { x.abs() }),
    "math.nextafter" ["*", "steps"] => next_after,
    "math.fma" => fused_multiply_add,
    "math.degrees" => |_: &mut Vm, x: f64| Ok(x * (180.0 / consts::PI)),
    "math.radians" => |_: &mut Vm, x: f64| Ok(x * (consts::PI / 180.0)),
    "math.log" => log,
    "math.log2" => |vm: &mut Vm, x| logarithm(vm, x, f64::log2),
    "math.log10" => |vm: &mut Vm, x| logarithm(vm, x, f64::log10),
    "math.atan2" => |_: &mut Vm, y: f64, x: f64| Ok(y.atan2(x)),
    "math.copysign" => |_: &mut Vm, x: f64, sign: f64| Ok(x.copysign(sign)),
    "math.pow" => |vm: &mut Vm, x: f64, y: f64| checked_pair(vm, x, y, x.powf(y)),
    "math.fmod" => |vm: &mut Vm, x: f64, y: f64| checked_pair(vm, x, y, x % y),
    "math.remainder" => |vm: &mut Vm, x: f64, y: f64| checked_pair(vm, x, y, remainder(x, y)),
    "math.isnan" => |_: &mut Vm, x: f64| Ok(x.is_nan()),
    "math.isinf" => |_: &mut Vm, x: f64| Ok(x.is_infinite()),
    "math.isfinite" => |_: &mut Vm, x: f64| Ok(x.is_finite()),
    "math.isclose" ["a", "b", "*", "rel_tol", "abs_tol"] => is_close,
    "math.floor" => |vm: &mut Vm, x| rounded(vm, x, "__floor__", f64::floor),
    "math.ceil" => |vm: &mut Vm, x| rounded(vm, x, "__ceil__", f64::ceil),
    "math.trunc" => |vm: &mut Vm, x| rounded(vm, x, "__trunc__", f64::trunc),
    "math.modf" => |_: &mut Vm, x: f64| Ok((if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), x.trunc())),
    "math.frexp" => |_: &mut Vm, x| Ok(split_exponent(x)),
    "math.ldexp" => |vm: &mut Vm, x, exponent: Int| checked(|x| scale(x, exponent.clamped()), ANY)(vm, x),
    "math.hypot" => |vm: &mut Vm, args: Args<'_>| {
        args.positional.iter().map(|&x| vm.real(x)).collect::<PyResult<smallvec::SmallVec<f64, 4>>>().map(|xs| norm(&xs))
    },
    "math.dist" => distance,
    "math.fsum" => exact_sum,
    "math.prod" ["*", "start"] => |vm: &mut Vm, items, start: Option<Value>| {
        let mut product = start.unwrap_or(Value::int(1));
        vm.for_each(items, |vm, item| vm.binary(BinaryOp::Multiply, product, item).map(|next| product = next))?;
        Ok(product)
    },
};

pub fn install(vm: &mut Vm, module: Gc<Module>) {
    vm.define_functions(module, FUNCTIONS);
    vm.define_functions(module, super::counting::FUNCTIONS);
    for (name, float) in
        [("pi", consts::PI), ("e", consts::E), ("tau", consts::TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)]
    {
        let value = vm.float(float);
        vm.define(module, name, value);
    }
}

/// A function that raises where it would turn a number into NaN, or a finite one into an infinity.
#[inline]
fn checked(function: impl Fn(f64) -> f64, domain: &'static str) -> impl Fn(&mut Vm, f64) -> PyResult<f64> {
    move |vm, x| match function(x) {
        result if result.is_finite() || x.is_nan() || (result.is_infinite() && x.is_infinite()) => Ok(result),
        _ if domain == ANY => raise!(vm, OverflowError, "math range error"),
        _ => raise!(vm, ValueError, "expected {domain}, got {}", float_repr(x)),
    }
}

fn checked_pair(vm: &mut Vm, x: f64, y: f64, result: f64) -> PyResult<f64> {
    if (result.is_nan() && !x.is_nan() && !y.is_nan()) || (result.is_infinite() && x == 0.0 && y.is_finite()) {
        return raise!(vm, ValueError, "math domain error");
    }
    if result.is_infinite() && x.is_finite() && y.is_finite() {
        raise!(vm, OverflowError, "math range error")
    } else {
        Ok(result)
    }
}

fn by_gamma(vm: &mut Vm, x: f64, result: f64) -> PyResult<f64> {
    if x <= 0.0 && x == x.floor() {
        return raise!(vm, ValueError, "expected a noninteger or positive integer, got {}", float_repr(x));
    }
    checked(|_| result, ANY)(vm, x)
}

fn next_after(vm: &mut Vm, x: f64, towards: f64, OrNone(steps): OrNone<Value>) -> PyResult<f64> {
    match x.partial_cmp(&towards) {
        _ if steps.is_some() => Err(vm.unsupported("math.nextafter with steps")),
        Some(Ordering::Less) => Ok(x.next_up()),
        Some(Ordering::Greater) => Ok(x.next_down()),
        Some(Ordering::Equal) => Ok(towards),
        None => Ok(f64::NAN),
    }
}

fn fused_multiply_add(vm: &mut Vm, x: f64, y: f64, z: f64) -> PyResult<f64> {
    match x.mul_add(y, z) {
        result if result.is_nan() && ![x, y, z].iter().any(|part| part.is_nan()) => {
            raise!(vm, ValueError, "invalid operation in fma")
        }
        result if result.is_infinite() && [x, y, z].iter().all(|part| part.is_finite()) => {
            raise!(vm, OverflowError, "overflow in fma")
        }
        result => Ok(result),
    }
}

#[inline]
fn logarithm(vm: &mut Vm, x: Value, function: fn(f64) -> f64) -> PyResult<f64> {
    match Int::of(vm.payload(x)) {
        Some(int) if int.clamped() <= 0 => raise!(vm, ValueError, "expected {POSITIVE}"),
        Some(Int::Big(int)) if int.0.to_f64().value().is_infinite() => {
            let dropped = bit_length(&int.0) - 64;
            let (fraction, exponent) = split_exponent((&int.0 >> dropped).to_f64().value());
            Ok(function(fraction) + function(2.0) * (exponent + dropped as i64) as f64)
        }
        _ => vm.real(x).and_then(|x| checked(function, POSITIVE)(vm, x)),
    }
}

fn log(vm: &mut Vm, x: Value, base: Option<Value>) -> PyResult<f64> {
    let natural = logarithm(vm, x, f64::ln)?;
    match base.map_or(Ok(1.0), |base| logarithm(vm, base, f64::ln))? {
        0.0 => Err(crate::builtins::number::int::division_by_zero(vm)),
        divisor => Ok(natural / divisor),
    }
}

fn is_close(vm: &mut Vm, a: f64, b: f64, relative: Option<f64>, absolute: Option<f64>) -> PyResult<bool> {
    let (relative, absolute) = (relative.unwrap_or(1e-9), absolute.unwrap_or(0.0));
    if relative < 0.0 || absolute < 0.0 {
        return raise!(vm, ValueError, "tolerances must be non-negative");
    }
    Ok(a == b || (a.is_finite() && b.is_finite() && (a - b).abs() <= absolute.max(relative * a.abs().max(b.abs()))))
}

#[inline]
fn rounded(vm: &mut Vm, x: Value, method: &str, rounding: fn(f64) -> f64) -> PyResult {
    if let Some(number) = Number::of(x) {
        return whole(vm, number, rounding);
    }
    let name = vm.names.intern(method);
    match vm.call_special(x, name, &[])? {
        Some(result) => Ok(result),
        None if method == "__trunc__" => {
            raise!(vm, TypeError, "type {} doesn't define __trunc__ method", vm.class_name(x))
        }
        None => vm.real(x).and_then(|x| float::to_int(vm, rounding(x))),
    }
}

/// `x * 2^exponent`
fn scale(x: f64, exponent: i64) -> f64 {
    let (mantissa, own) = float::decompose(x);
    if x.is_finite() { float::compose(mantissa, own + exponent).copysign(x) } else { x }
}

/// A fraction from one half to one, and the power of two that it is multiplied by.
fn split_exponent(x: f64) -> (f64, i64) {
    let (mantissa, exponent) = float::decompose(x);
    let exponent = if x == 0.0 || !x.is_finite() { 0 } else { exponent + i64::from(mantissa.ilog2()) + 1 };
    (scale(x, -exponent), exponent)
}

/// The Euclidean norm by CPython's method: scaled, summed with twice the precision, and then corrected.
fn norm(xs: &[f64]) -> f64 {
    let largest = xs.iter().fold(0.0, |largest, x| x.abs().max(largest));
    if !largest.is_infinite() && xs.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    if largest.is_infinite() || largest == 0.0 || xs.len() == 1 {
        return largest;
    }
    let exponent = split_exponent(largest).1;
    if exponent < -1023 {
        return f64::MIN_POSITIVE * norm(&xs.iter().map(|x| x / f64::MIN_POSITIVE).collect::<Vec<_>>());
    }
    let factor = scale(1.0, -exponent);
    let add_product = |[sum, product_errors, sum_errors]: [f64; 3], a: f64, b: f64| {
        let (product, total) = (a * b, sum + a * b);
        [total, product_errors + a.mul_add(b, -product), sum_errors + ((sum - total) + product)]
    };
    let value = |[sum, product_errors, sum_errors]: [f64; 3]| sum - 1.0 + (product_errors + sum_errors);
    let squares = xs.iter().fold([1.0, 0.0, 0.0], |sums, x| add_product(sums, x * factor, x * factor));
    let root = value(squares).sqrt();
    (root + value(add_product(squares, -root, root)) / (2.0 * root)) / factor
}

fn reals(vm: &mut Vm, items: Value) -> PyResult<Vec<f64>> {
    let mut floats = Vec::new();
    vm.for_each(items, |vm, item| vm.real(item).map(|float| floats.push(float))).map(|()| floats)
}

fn distance(vm: &mut Vm, from: Value, to: Value) -> PyResult<f64> {
    let (mut from, to) = (reals(vm, from)?, reals(vm, to)?);
    if from.len() != to.len() {
        return raise!(vm, ValueError, "both points must have the same number of dimensions");
    }
    from.iter_mut().zip(to).for_each(|(from, to)| *from -= to);
    Ok(norm(&from))
}

/// The correctly rounded sum, from partial sums that do not overlap (Shewchuk, 1997).
fn exact_sum(vm: &mut Vm, items: Value) -> PyResult<f64> {
    let (finite, special): (Vec<f64>, Vec<f64>) = reals(vm, items)?.into_iter().partition(|x| x.is_finite());
    if special.contains(&f64::INFINITY) && special.contains(&f64::NEG_INFINITY) {
        return raise!(vm, ValueError, "-inf + inf in fsum");
    }
    if !special.is_empty() {
        return Ok(special.iter().sum());
    }
    let mut partials: Vec<f64> = Vec::new();
    for mut x in finite {
        partials.retain_mut(|partial| {
            let (large, small) = if x.abs() < partial.abs() { (*partial, x) } else { (x, *partial) };
            x = large + small;
            *partial = small - (x - large);
            *partial != 0.0
        });
        if !x.is_finite() {
            return raise!(vm, OverflowError, "intermediate overflow in fsum");
        }
        partials.extend((x != 0.0).then_some(x));
    }
    let (mut total, mut error) = (partials.pop().unwrap_or(0.0), 0.0);
    while error == 0.0
        && let Some(partial) = partials.pop()
    {
        (total, error) = (total + partial, partial - (total + partial - total));
    }
    // An error of half a unit was rounded to even, which is wrong if what remains lies on the same side.
    let tips = partials.last().is_some_and(|rest| (*rest < 0.0) == (error < 0.0))
        && total + error * 2.0 - total == error * 2.0;
    Ok(if tips { total + error * 2.0 } else { total })
}
