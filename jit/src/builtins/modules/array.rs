//! The `array` module. Indexing and slicing are in `collection::items`.

use std::ops::Range;

use super::scalar::{Scalar, Sort};
use crate::builtins::bytes;
use crate::builtins::comparison::holds;
use crate::builtins::native::{Table, buffer, natives};
use crate::bytecode::CompareOp;
use crate::heap::{Gc, GcVec};
use crate::object::{Array, Kind, Module};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "array.append" => append,
    "array.extend" => extend,
    "array.fromlist" => |vm: &mut Vm, array: Gc<Array>, items: Gc<crate::object::List>| {
        let added = filled(vm, array.typecode, Some(items.value()))?;
        extend(vm, array, added.value())
    },
    "array.frombytes" => from_bytes,
    "array.insert" => |vm: &mut Vm, array: Gc<Array>, index, item| {
        encode(vm, array, item).and_then(|item| bytes::insert(vm, array.value(), index, &item[..width(array)]))
    },
    "array.tolist" => |vm: &mut Vm, array: Gc<Array>| vm.collect(array.value()),
    "array.tobytes" => |vm: &mut Vm, array: Gc<Array>| Ok(vm.bytes(&array.bytes)),
    "array.byteswap" => |_: &mut Vm, array: Gc<Array>| {
        array.edit_plain().bytes.chunks_mut(width(array)).for_each(<[u8]>::reverse);
        Ok(())
    },
    "array.__copy__" => |vm: &mut Vm, array: Gc<Array>| filled(vm, array.typecode, Some(array.value())),
    "array.__deepcopy__" => |vm: &mut Vm, array: Gc<Array>, _: Value| filled(vm, array.typecode, Some(array.value())),
};

pub const GETTERS: Table = natives! {
    "array.typecode" => |vm: &mut Vm, array: Gc<Array>| Ok(vm.character(array.typecode.into())),
    "array.itemsize" => |_: &mut Vm, array| Ok(width(array)),
};

pub fn install(vm: &mut Vm, module: Gc<Module>) {
    let (class, typecodes) = (vm.class_of_kind(Kind::Array).value(), vm.string("bBuwhHiIlLqQfd"));
    for (name, value) in [("array", class), ("ArrayType", class), ("typecodes", typecodes)] {
        vm.define(module, name, value);
    }
}

pub fn new(vm: &mut Vm, typecode: &str, source: Option<Value>) -> PyResult<Gc<Array>> {
    match *typecode.as_bytes() {
        [typecode] if Scalar::of(typecode).is_some() => filled(vm, typecode, source),
        [b'u' | b'w'] => Err(vm.unsupported("arrays of characters")),
        [_] => raise!(vm, ValueError, "bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)"),
        _ => raise!(vm, TypeError, "array() argument 1 must be a unicode character, not str"),
    }
}

fn filled(vm: &mut Vm, typecode: u8, source: Option<Value>) -> PyResult<Gc<Array>> {
    let array = vm.heap.alloc(Array { bytes: GcVec::new(), typecode });
    let Some(source) = source else { return Ok(array) };
    match (vm.payload(source).cast::<Array>(), buffer(vm.payload(source))) {
        (other, Some(bytes)) if other.is_none_or(|other| other.typecode == typecode) => from_bytes(vm, array, bytes)?,
        _ if source.as_str().is_some() => {
            return raise!(
                vm,
                TypeError,
                "cannot use a str to initialize an array with typecode '{}'",
                char::from(typecode)
            );
        }
        _ => vm.for_each(source, |vm, item| append(vm, array, item))?,
    }
    Ok(array)
}

#[inline]
fn scalar(array: Gc<Array>) -> Scalar {
    Scalar::of(array.typecode).unwrap_or(Scalar { sort: Sort::Unsigned, width: 1 })
}

#[inline]
pub fn width(array: Gc<Array>) -> usize {
    scalar(array).width
}

#[inline]
pub fn length(array: Gc<Array>) -> usize {
    array.bytes.len() >> width(array).trailing_zeros()
}

#[inline]
pub fn item(vm: &mut Vm, array: Gc<Array>, position: usize) -> Value {
    let scalar = scalar(array);
    let bytes = &array.bytes[position * scalar.width..];
    match bytes.first_chunk() {
        Some(&word) => scalar.decode_bits(vm, u64::from_le_bytes(word) & u64::MAX >> (64 - scalar.width * 8)),
        None => scalar.decode(vm, bytes[..scalar.width].iter().rev()),
    }
}

#[inline]
pub fn encode(vm: &mut Vm, array: Gc<Array>, value: Value) -> PyResult<[u8; 8]> {
    if let Some(bytes) = scalar(array).encode(vm, value)? {
        return Ok(bytes);
    }
    let name = match array.typecode {
        b'b' => "signed char",
        b'B' => "unsigned byte integer",
        b'h' => "signed short integer",
        b'H' => "unsigned short",
        b'i' => "signed integer",
        b'I' => "unsigned int",
        _ => return raise!(vm, OverflowError, "int too big to convert"),
    };
    let problem = if vm.any_index(value)?.clamped() < 0 { "less than minimum" } else { "greater than maximum" };
    raise!(vm, OverflowError, "{name} is {problem}")
}

/// The first position in a range that holds an equal item.
pub fn find(vm: &mut Vm, array: Gc<Array>, wanted: Value, within: Range<usize>) -> PyResult<Option<usize>> {
    for position in within.take_while(|&position| position < length(array)) {
        let item = item(vm, array, position);
        // An array holds no objects, so a NaN is not found by being the same one.
        if holds(vm, CompareOp::Equal, item, wanted)? {
            return Ok(Some(position));
        }
    }
    Ok(None)
}

/// Compares two arrays by their first items that differ.
pub fn compare(vm: &mut Vm, op: CompareOp, left: Gc<Array>, right: Gc<Array>) -> PyResult<bool> {
    let same_ints = left.typecode == right.typecode && scalar(left).sort != Sort::Float;
    if op.is_equality() && (same_ints || length(left) != length(right)) {
        return Ok((same_ints && *left.bytes == *right.bytes) == (op == CompareOp::Equal));
    }
    for position in 0..length(left).min(length(right)) {
        let (left, right) = (item(vm, left, position), item(vm, right, position));
        if !holds(vm, CompareOp::Equal, left, right)? {
            return holds(vm, op, left, right);
        }
    }
    Ok(op.accepts(Some(length(left).cmp(&length(right)))))
}

/// Another array, which must hold the same type.
pub fn alike(vm: &mut Vm, array: Gc<Array>, other: Value) -> PyResult<Gc<Array>> {
    match vm.payload(other).cast::<Array>() {
        Some(other) if other.typecode == array.typecode => Ok(other),
        Some(_) => raise!(vm, TypeError, "bad argument type for built-in operation"),
        None => raise!(vm, TypeError, "can only append array (not \"{}\") to array", vm.class_name(other)),
    }
}

fn append(vm: &mut Vm, array: Gc<Array>, item: Value) -> PyResult<()> {
    encode(vm, array, item).and_then(|item| bytes::append(vm, array.value(), &item[..width(array)]))
}

fn from_bytes(vm: &mut Vm, array: Gc<Array>, new: &[u8]) -> PyResult<()> {
    if !new.len().is_multiple_of(width(array)) {
        return raise!(vm, ValueError, "bytes length not a multiple of item size");
    }
    bytes::append(vm, array.value(), new)
}

fn extend(vm: &mut Vm, array: Gc<Array>, items: Value) -> PyResult<()> {
    match vm.payload(items).kind() {
        Some(Kind::Array) => alike(vm, array, items).and_then(|other| from_bytes(vm, array, &other.bytes)),
        _ => vm.for_each(items, |vm, item| append(vm, array, item)),
    }
}

pub fn add_in_place(vm: &mut Vm, array: Value, other: Value) -> Option<PyResult<()>> {
    let array = array.cast()?;
    Some(alike(vm, array, other).and_then(|other| extend(vm, array, other.value())))
}
