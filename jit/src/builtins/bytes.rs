//! What bytes and byte arrays have beyond the methods that they share with strs.

use super::collection::{items, list, sequence, slice::Span};
use super::native::{OrNone, Table, buffer, natives};
use super::text::{Flavor, codec};
use crate::heap::{Gc, GcVec};
use crate::name::Name;
use crate::object::{Args, ByteArray, Bytes, Kind};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "bytes.decode" ["encoding", "errors"] => codec::decode,
    "bytes.hex" ["sep", "bytes_per_sep"] => hex,
    "bytes.translate" ["delete"] => translate,
};

pub const CLASS_METHODS: Table = natives! {
    "bytes.fromhex" => from_hex,
};

pub const STATIC_METHODS: Table = natives! {
    "bytes.maketrans" => make_translation,
};

pub const BYTE_ARRAY_METHODS: Table = natives! {
    "bytearray.__init__" ["source", "encoding", "errors"] => initialise,
    "bytearray.append" => |vm: &mut Vm, array: Gc<ByteArray>, item| {
        byte(vm, item).and_then(|byte| append(vm, array.value(), &[byte]))
    },
    "bytearray.extend" => |vm: &mut Vm, array: Gc<ByteArray>, items| {
        collect_bytes(vm, items).and_then(|bytes| append(vm, array.value(), &bytes))
    },
    "bytearray.insert" => |vm: &mut Vm, array: Gc<ByteArray>, index, item| {
        byte(vm, item).and_then(|byte| insert(vm, array.value(), index, &[byte]))
    },
    "bytearray.copy" => |vm: &mut Vm, array: Gc<ByteArray>| Ok(Flavor::ByteArray.make(vm, &array.bytes)),
};

/// The methods of byte arrays and typed arrays.
pub const RESIZABLE_METHODS: Table = natives! {
    "bytearray.pop" => pop,
    "bytearray.remove" => |vm: &mut Vm, array, item| {
        let position = match vm.payload(array).cast::<ByteArray>() {
            Some(array) => memchr::memchr(byte(vm, item)?, &array.bytes)
                .ok_or_else(|| vm.error(Exception::ValueError, "value not found in bytearray"))?,
            None => sequence::position_for(vm, "remove", array, item, 0..usize::MAX)?,
        };
        pop(vm, array, Some(position as i64)).map(drop)
    },
    "bytearray.clear" => |vm: &mut Vm, array| storage(vm, array).map(|(bytes, _)| bytes.truncate(0)),
    "bytearray.reverse" => |vm: &mut Vm, array| {
        let (bytes, width) = storage(vm, array)?;
        bytes.reverse();
        if width > 1 {
            bytes.chunks_mut(width).for_each(<[u8]>::reverse);
        }
        Ok(())
    },
};

#[inline]
pub fn byte(vm: &mut Vm, value: Value) -> PyResult<u8> {
    u8::try_from(vm.any_index(value)?.clamped()).or_else(|_| raise!(vm, ValueError, "byte must be in range(0, 256)"))
}

/// The contents of a bytes-like object, or of an iterable of ints.
pub fn collect_bytes(vm: &mut Vm, source: Value) -> PyResult<Vec<u8>> {
    if let Some(bytes) = buffer(vm.payload(source)) {
        return Ok(bytes.to_vec());
    }
    if vm.payload(source).as_str().is_some() || super::number::Number::of(source).is_some() {
        return raise!(vm, TypeError, "cannot convert '{}' object to bytes", vm.class_name(source));
    }
    let mut bytes = Vec::new();
    vm.for_each(source, |vm, item| byte(vm, item).map(|byte| bytes.push(byte)))?;
    Ok(bytes)
}

pub fn bytes_by_method(vm: &mut Vm, value: Value) -> PyResult<Option<&'static [u8]>> {
    let method = vm.names.intern("__bytes__");
    vm.call_conversion(value, method, "bytes", |result| result.cast::<Bytes>().map(Gc::tail))
}

fn construct(
    vm: &mut Vm,
    flavor: Flavor,
    source: Option<Value>,
    encoding: Option<&str>,
    errors: Option<&str>,
) -> PyResult {
    let bytes = match (source, source.and_then(|source| vm.payload(source).as_str()), encoding.or(errors)) {
        (_, Some(text), _) if encoding.is_some() => codec::Codec::named(vm, encoding, errors)?.encode(vm, text)?,
        (_, Some(_), _) => return raise!(vm, TypeError, "string argument without an encoding"),
        (.., Some(_)) => return raise!(vm, TypeError, "encoding without a string argument"),
        (None, ..) => Vec::new().into(),
        (Some(source), ..) if flavor == Flavor::Bytes && source.kind() == Some(Kind::Bytes) => return Ok(source),
        (Some(source), ..) => {
            if let Some(bytes) = if flavor == Flavor::Bytes { bytes_by_method(vm, source)? } else { None } {
                bytes.into()
            } else if vm.lookup(vm.class_of(source), Name::INDEX).is_some() {
                let Ok(size) = usize::try_from(vm.index(source)?) else {
                    return raise!(vm, ValueError, "negative count");
                };
                vm.check_size(size, 1)?;
                if flavor == Flavor::Bytes {
                    return Ok(Bytes::zeros(&mut vm.heap, size).into());
                }
                let bytes = GcVec::filled(&mut vm.heap, size, 0);
                return Ok(vm.heap.alloc(ByteArray { bytes }).into());
            } else if let Some(bytes) = buffer(vm.payload(source)) {
                bytes.into()
            } else {
                collect_bytes(vm, source)?.into()
            }
        }
    };
    Ok(flavor.make(vm, &bytes))
}

pub fn new_bytes(vm: &mut Vm, source: Option<Value>, encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    construct(vm, Flavor::Bytes, source, encoding, errors)
}

pub fn new_byte_array(vm: &mut Vm, source: Option<Value>, encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    construct(vm, Flavor::ByteArray, source, encoding, errors)
}

fn initialise(
    vm: &mut Vm,
    array: Gc<ByteArray>,
    source: Option<Value>,
    encoding: Option<&str>,
    errors: Option<&str>,
) -> PyResult<()> {
    array.edit_plain().bytes.truncate(0);
    let contents = new_byte_array(vm, source, encoding, errors)?;
    append(vm, array.value(), buffer(contents).unwrap_or_default())
}

fn storage(vm: &mut Vm, receiver: Value) -> PyResult<(&'static mut GcVec<u8>, usize)> {
    let array = vm.payload(receiver);
    sequence::resizable_bytes(vm, array).ok_or_else(|| super::native::wrong_type(vm, "bytearray", receiver))
}

/// Appends to a byte array or a typed array.
#[inline]
pub fn append(vm: &mut Vm, array: Value, new: &[u8]) -> PyResult<()> {
    let (bytes, _) = storage(vm, array)?;
    vm.check_size(bytes.len() + new.len(), 2)?;
    bytes.extend_from_slice(&mut vm.heap, new);
    Ok(())
}

/// Inserts one item into a byte array or a typed array.
pub fn insert(vm: &mut Vm, array: Value, index: i64, item: &[u8]) -> PyResult<()> {
    let (bytes, width) = storage(vm, array)?;
    Span { start: list::insertion_point(index, bytes.len() / width), step: 1, count: 0 }.assign(vm, bytes, width, item)
}

pub fn add_in_place(vm: &mut Vm, array: Value, other: Value) -> Option<PyResult<()>> {
    buffer(vm.payload(other)).map(|bytes| append(vm, array, bytes))
}

fn pop(vm: &mut Vm, receiver: Value, index: Option<i64>) -> PyResult {
    let (array, (bytes, width)) = (vm.payload(receiver), storage(vm, receiver)?);
    match items::position(index.unwrap_or(-1), bytes.len() / width) {
        None if bytes.is_empty() => raise!(vm, IndexError, "pop from empty {}", vm.class_name(array)),
        None => raise!(vm, IndexError, "pop index out of range"),
        Some(position) => {
            let item = vm.get_item(array, Value::size(position))?;
            vm.delete_item(array, Value::size(position)).map(|()| item)
        }
    }
}

fn hex(vm: &mut Vm, bytes: &[u8], separator: Option<Value>, group: Option<i64>) -> PyResult {
    let separator = match separator.map(|given| given.as_str().map(str::as_bytes).or(buffer(given))) {
        None => None,
        Some(Some(&[byte @ ..0x80])) => Some(byte),
        Some(Some(_)) => return raise!(vm, ValueError, "sep must be length 1."),
        Some(None) => return raise!(vm, TypeError, "sep must be str or bytes."),
    };
    vm.check_text_size(bytes.len() * 3)?;
    let (group, mut text) = (group.unwrap_or(1), Vec::with_capacity(bytes.len() * 2));
    for (index, byte) in bytes.iter().enumerate() {
        if let Some(separator) = separator.filter(|_| index > 0) {
            let counted = if group < 0 { index } else { bytes.len() - index };
            text.extend(counted.is_multiple_of(group.unsigned_abs() as usize).then_some(separator));
        }
        text.extend_from_slice(&[byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
    }
    Ok(Flavor::Str.make(vm, &text))
}

fn from_hex(vm: &mut Vm, class: Value, text: &str) -> PyResult {
    let mut digits = text.chars().enumerate();
    let mut bytes = Vec::new();
    while let Some(high) = digits.find(|(_, letter)| !matches!(letter, ' ' | '\t'..='\r')) {
        let mut byte = 0;
        for digit in [Some(high), digits.next()] {
            byte = match digit.map(|(index, letter)| (index, letter.to_digit(16))) {
                Some((_, Some(digit))) => byte << 4 | digit as u8,
                Some((index, None)) => {
                    return raise!(vm, ValueError, "non-hexadecimal number found in fromhex() arg at position {index}");
                }
                None => {
                    return raise!(vm, ValueError, "fromhex() arg must contain an even number of hexadecimal digits");
                }
            };
        }
        bytes.push(byte);
    }
    let bytes = vm.bytes(&bytes);
    if class == vm.class_of_kind(Kind::Bytes).value() { Ok(bytes) } else { vm.call(class, Args::new(&[bytes])) }
}

fn make_translation(vm: &mut Vm, from: &[u8], to: &[u8]) -> PyResult<Vec<u8>> {
    if from.len() != to.len() {
        return raise!(vm, ValueError, "maketrans arguments must have same length");
    }
    let mut table: Vec<u8> = (0..=255).collect();
    from.iter().zip(to).for_each(|(&from, &to)| table[usize::from(from)] = to);
    Ok(table)
}

fn translate(vm: &mut Vm, receiver: Value, OrNone(table): OrNone<&[u8]>, deleted: Option<&[u8]>) -> PyResult {
    if table.is_some_and(|table| table.len() != 256) {
        return raise!(vm, ValueError, "translation table must be 256 characters long");
    }
    let mut bytes = collect_bytes(vm, receiver)?;
    if let Some(deleted) = deleted {
        let mut kept = [true; 256];
        deleted.iter().for_each(|&byte| kept[usize::from(byte)] = false);
        bytes.retain(|&byte| kept[usize::from(byte)]);
    }
    bytes.iter_mut().for_each(|byte| *byte = table.map_or(*byte, |table| table[usize::from(*byte)]));
    Ok(Flavor::of(vm.payload(receiver)).make(vm, &bytes))
}
