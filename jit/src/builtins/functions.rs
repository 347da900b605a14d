//! The builtin functions that work on containers and text.

use super::collection::sort;
use super::comparison::holds;
use super::native::{Signature, Table, buffer, natives};
use super::number::Int;
use crate::bytecode::CompareOp;
use crate::object::{AnySet, Args, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "len" => Vm::len,
    "hash" => Vm::hash,
    "repr" => Vm::repr,
    "ascii" => Vm::ascii,
    "format" => |vm: &mut Vm, value, spec: Option<&str>| vm.format(value, spec.unwrap_or("")),
    "chr" => |vm: &mut Vm, int| code_point(vm, int).map(|letter| vm.character(letter)),
    "ord" => ord,
    "any" => |vm: &mut Vm, items| has_item_of_truth(vm, items, true),
    "all" => |vm: &mut Vm, items| Ok(!has_item_of_truth(vm, items, false)?),
    "min" ["**"] => |vm: &mut Vm, args: Args<'_>| extreme(vm, args, "min", CompareOp::Less),
    "max" ["**"] => |vm: &mut Vm, args: Args<'_>| extreme(vm, args, "max", CompareOp::Greater),
    "sum" ["start"] => super::sum::sum,
    "sorted" ["*", "key", "reverse"] => sort::sorted,
};

pub fn code_point(vm: &mut Vm, int: Int) -> PyResult<char> {
    match int.clamped() {
        code @ 0..0x11_0000 => char::from_u32(code as u32).ok_or_else(|| vm.unsupported("surrogate characters")),
        _ => raise!(vm, ValueError, "chr() arg not in range(0x110000)"),
    }
}

fn ord(vm: &mut Vm, value: Value) -> PyResult<usize> {
    let text = vm.payload(value);
    match (text.as_str().map(str::parse::<char>), buffer(text)) {
        (Some(Ok(letter)), _) => Ok(letter as usize),
        (_, Some(&[byte])) => Ok(byte.into()),
        (None, None) => raise!(vm, TypeError, "ord() expected string of length 1, but {} found", vm.class_name(value)),
        _ => raise!(vm, TypeError, "ord() expected a character, but string of length {} found", vm.len(text)?),
    }
}

fn has_item_of_truth(vm: &mut Vm, items: Value, wanted: bool) -> PyResult<bool> {
    Ok(vm.find_in(items, |vm, item| Ok((vm.truth(item)? == wanted).then_some(())))?.is_some())
}

/// The first item that no other beats.
#[inline(always)]
fn extreme(vm: &mut Vm, args: Args<'_>, name: &'static str, beats: CompareOp) -> PyResult {
    let [key, default] = Signature::new(name, &["key", "default"]).keywords_of(vm, args)?;
    let key = key.filter(|key| !key.is_none());
    let items = match *args.positional {
        [] => return raise!(vm, TypeError, "{name} expected at least 1 argument, got 0"),
        [items] => items,
        _ if default.is_some() => {
            return raise!(vm, TypeError, "Cannot specify a default for {name}() with multiple positional arguments");
        }
        [first, second] if key.is_none() => return Ok(if holds(vm, beats, second, first)? { second } else { first }),
        _ => Tuple::new(&mut vm.heap, args.positional).value(),
    };
    if let Some(bits @ 1..) = AnySet::of(items).and_then(AnySet::as_bits).filter(|_| key.is_none()) {
        return Ok(Value::size(if beats == CompareOp::Less { bits.trailing_zeros() } else { bits.ilog2() } as usize));
    }
    let mut best: Option<(Value, Value)> = None;
    vm.for_each(items, |vm, item| {
        let rank = key.map_or(Ok(item), |key| vm.call(key, Args::new(&[item])))?;
        if best.map_or(Ok(true), |(best, _)| holds(vm, beats, rank, best))? {
            best = Some((rank, item));
        }
        Ok(())
    })?;
    best.map(|(_, item)| item)
        .or(default)
        .map_or_else(|| raise!(vm, ValueError, "{name}() iterable argument is empty"), Ok)
}
