//! The functions of `math` on ints: divisors, roots, and numbers of arrangements.

use dashu_int::ops::{Gcd, SquareRoot, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::builtins::native::{OrNone, Table, natives};
use crate::builtins::number::Int;
use crate::builtins::number::int::{bit_length, check_bits};
use crate::object::Args;
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "math.gcd" => |vm: &mut Vm, args: Args<'_>| match *args.positional {
        [a, b] if let (Some(a @ 1..), Some(b)) = (a.as_small_int(), b.as_small_int()) => {
            Ok(Value::size(a.unsigned_abs().gcd(b.unsigned_abs()) as usize))
        }
        _ => fold_ints(vm, args, UBig::ZERO, gcd).map(|divisor| vm.big_int(divisor)),
    },
    "math.lcm" => |vm: &mut Vm, args: Args<'_>| fold_ints(vm, args, UBig::ONE, |a, b| a / gcd(a, b).max(UBig::ONE) * b),
    "math.isqrt" => |vm: &mut Vm, n| natural(vm, n, "isqrt() argument must be nonnegative").map(|n| IBig::from(n.sqrt())),
    "math.factorial" => factorial,
    "math.perm" => |vm: &mut Vm, n, OrNone(k)| match k {
        Some(k) => choose(vm, n, k, true),
        None => factorial(vm, n),
    },
    "math.comb" => |vm: &mut Vm, n, k| choose(vm, n, k, false),
};

fn gcd(a: &UBig, b: &UBig) -> UBig {
    if a.is_zero() { b.clone() } else { a.gcd(b) }
}

fn fold_ints(vm: &mut Vm, args: Args<'_>, start: UBig, combine: fn(&UBig, &UBig) -> UBig) -> PyResult<IBig> {
    let mut ints = args.positional.iter().map(|&int| Ok(vm.any_index(int)?.big().as_ref().unsigned_abs()));
    ints.try_fold(start, |result, int: PyResult<UBig>| Ok(combine(&result, &int?))).map(IBig::from)
}

fn natural(vm: &mut Vm, int: Int, complaint: &str) -> PyResult<UBig> {
    UBig::try_from(int.big().into_owned()).or_else(|_| raise!(vm, ValueError, "{complaint}"))
}

/// The product of `count` ints from `top` downwards, by halves so that the factors stay alike in size.
fn falling(top: &UBig, count: usize) -> UBig {
    match count {
        ..8 => (0..count).map(|below| top - below).product(),
        _ => falling(top, count / 2) * falling(&(top - count / 2), count - count / 2),
    }
}

fn factorial(vm: &mut Vm, n: Int) -> PyResult<IBig> {
    natural(vm, n, "factorial() not defined for negative values")?;
    choose(vm, n, n, true)
}

/// The same as [`choose`], while every step fits a machine word. Each quotient is a binomial, and so is exact.
fn choose_small(n: Int, k: Int, ordered: bool) -> Option<u64> {
    let (n, k) = (u64::try_from(n.to_i64()?).ok()?, u64::try_from(k.to_i64()?).ok()?);
    let count = n.checked_sub(k).map(|rest| if ordered { k } else { k.min(rest) })?;
    (0..count).try_fold(1, |ways: u64, taken| Some(ways.checked_mul(n - taken)? / if ordered { 1 } else { taken + 1 }))
}

fn choose(vm: &mut Vm, n: Int, k: Int, ordered: bool) -> PyResult<IBig> {
    if let Some(ways) = choose_small(n, k, ordered) {
        return Ok(ways.into());
    }
    let (bits, n) = (bit_length(&n.big()), natural(vm, n, "n must be a non-negative integer")?);
    let k = natural(vm, k, "k must be a non-negative integer")?;
    if k > n {
        return Ok(IBig::ZERO);
    }
    let count = vm.big_int(if ordered { k } else { (&n - &k).min(k) }.into());
    let count = vm.index(count)? as usize;
    check_bits(vm, count.saturating_mul(bits))?;
    Ok(if ordered { falling(&n, count) } else { falling(&n, count) / falling(&count.into(), count) }.into())
}
