//! Finding and counting parts of a text.

use std::ops::Range;

use memchr::memmem;

use super::Text;
use crate::builtins::bytes::byte;
use crate::builtins::collection::slice::bound;
use crate::builtins::native::{Parameter, Table, buffer, natives};
use crate::builtins::number::Int;
use crate::object::{Tuple, count_characters};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

type Bound = Option<Value>;

pub const METHODS: Table = natives! {
    "str.find" => |vm: &mut Vm, text, part, start, end| find(vm, text, part, [start, end], first),
    "str.rfind" => |vm: &mut Vm, text, part, start, end| find(vm, text, part, [start, end], last),
    "str.index" => |vm: &mut Vm, text, part, start, end| index(vm, text, part, [start, end], first),
    "str.rindex" => |vm: &mut Vm, text, part, start, end| index(vm, text, part, [start, end], last),
    "str.count" => count,
    "str.startswith" => |vm: &mut Vm, text, part, start, end| has_end(vm, text, part, [start, end], |text, part| text.get(..part.len())),
    "str.endswith" => |vm: &mut Vm, text, part, start, end| has_end(vm, text, part, [start, end], |text, part| text.get(text.len().checked_sub(part.len())?..)),
};

/// Most searches end within a few bytes, sooner than a call could start.
#[inline]
fn position(byte: u8, bytes: &[u8]) -> Option<usize> {
    let Some((head, rest)) = bytes.split_first_chunk::<8>() else {
        return bytes.iter().position(|&other| other == byte);
    };
    // The lowest byte that was zero is the lowest whose top bit the subtraction sets anew.
    let (ones, word) = (u64::from_le_bytes([1; 8]), u64::from_le_bytes(*head) ^ u64::from_le_bytes([byte; 8]));
    match word.wrapping_sub(ones) & !word & ones << 7 {
        0 => memchr::memchr(byte, rest).map(|offset| offset + head.len()),
        zeros => Some(zeros.trailing_zeros() as usize / 8),
    }
}

#[inline]
pub fn first(bytes: &[u8], part: &[u8]) -> Option<usize> {
    match *part {
        [] => Some(0),
        [byte] => position(byte, bytes),
        [.., byte] => {
            // Preparing a searcher pays only once looking for one byte has failed a few times. The last is best, since
            // the letters of a script share their first.
            let mut from = 0;
            for _ in 0..8 {
                from += position(byte, bytes.get(from + part.len() - 1..)?)? + 1;
                let candidate = &bytes[from - 1..][..part.len()];
                if candidate[..2] == part[..2] && (part.len() <= 3 || candidate == part) {
                    return Some(from - 1);
                }
            }
            memmem::find(&bytes[from..], part).map(|offset| from + offset)
        }
    }
}

#[inline]
pub fn last(bytes: &[u8], part: &[u8]) -> Option<usize> {
    if let [byte] = *part { memchr::memrchr(byte, bytes) } else { memmem::rfind(bytes, part) }
}

/// The starts of the occurrences of a part that is not empty, none overlapping another.
#[inline]
pub fn occurrences(bytes: &[u8], part: &[u8]) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        from += first(&bytes[from..], part)? + part.len();
        Some(from - part.len())
    })
}

/// The offsets of the bytes between two indices, and those indices; `None` if the start is after the end.
#[inline(always)]
fn window(vm: &mut Vm, text: Text, bounds: [Bound; 2]) -> PyResult<Option<(Range<usize>, Range<usize>)>> {
    if bounds == [None, None] {
        return Ok(Some((0..text.bytes.len(), 0..text.length())));
    }
    let length = text.length();
    let mut place = |given: Bound, default| {
        Ok(match bound(vm, given.unwrap_or(Value::NONE))?.map(Int::clamped) {
            Some(index @ ..0) => length.saturating_add_signed(index as isize),
            index => index.map_or(default, |index| index as usize),
        })
    };
    let (start, end) = (place(bounds[0], 0)?, place(bounds[1], length)?.min(length));
    let mut offset = |index| text.wide.map_or(index, |wide| vm.byte_offset(wide, index));
    Ok((start <= end).then(|| (offset(start)..offset(end), start..end)))
}

/// What to look for. In bytes, that may be given as an int.
#[inline(always)]
fn needle<'part>(vm: &mut Vm, text: Text, part: Value, place: &'part mut [u8; 1]) -> PyResult<&'part [u8]> {
    if text.is_str() || buffer(vm.payload(part)).is_some() || vm.try_index(part)?.is_none() {
        return text.like(vm, part);
    }
    place[0] = byte(vm, part)?;
    Ok(place)
}

#[inline]
pub fn characters_in(text: Text, range: Range<usize>) -> usize {
    text.wide.map_or(range.len(), |wide| count_characters(&wide.text()[range]))
}

type Search = fn(&[u8], &[u8]) -> Option<usize>;

#[inline(always)]
fn find(vm: &mut Vm, text: Text, part: Value, bounds: [Bound; 2], search: Search) -> PyResult<i64> {
    let mut place = [0];
    let part = needle(vm, text, part, &mut place)?;
    let found = window(vm, text, bounds)?.and_then(|(range, indices)| {
        let at = range.start + search(&text.bytes[range.clone()], part)?;
        // Characters are counted from the nearer end.
        Some(if text.wide.is_none() || at - range.start <= range.end - at {
            indices.start + characters_in(text, range.start..at)
        } else {
            indices.end - characters_in(text, at..range.end)
        })
    });
    Ok(found.map_or(-1, |index| index as i64))
}

fn index(vm: &mut Vm, text: Text, part: Value, bounds: [Bound; 2], search: Search) -> PyResult<i64> {
    match find(vm, text, part, bounds, search)? {
        -1 => raise!(vm, ValueError, "{} not found", if text.is_str() { "substring" } else { "subsection" }),
        index => Ok(index),
    }
}

fn count(vm: &mut Vm, text: Text, part: Value, start: Bound, end: Bound) -> PyResult<usize> {
    let mut place = [0];
    let part = needle(vm, text, part, &mut place)?;
    Ok(window(vm, text, [start, end])?.map_or(0, |(range, indices)| match *part {
        [] => indices.len() + 1,
        [byte] => memchr::memchr_iter(byte, &text.bytes[range]).count(),
        _ => occurrences(&text.bytes[range], part).count(),
    }))
}

#[inline(always)]
fn has_end(
    vm: &mut Vm,
    text: Text,
    parts: Value,
    bounds: [Bound; 2],
    end: impl for<'text> Fn(&'text [u8], &[u8]) -> Option<&'text [u8]>,
) -> PyResult<bool> {
    let window = window(vm, text, bounds)?;
    for &part in vm.payload(parts).cast::<Tuple>().map_or(&[parts][..], |tuple| tuple.tail()) {
        let part = text.like(vm, part)?;
        let candidate = window.clone().and_then(|(range, _)| end(&text.bytes[range], part));
        if candidate.is_some_and(|candidate| candidate.first() == part.first() && candidate == part) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn contains(vm: &mut Vm, container: Value, item: Value) -> PyResult<bool> {
    let text = Text::convert(vm, container)?;
    if text.is_str() && vm.payload(item).as_str().is_none() {
        return raise!(vm, TypeError, "'in <string>' requires string as left operand, not {}", vm.class_name(item));
    }
    Ok(first(text.bytes, needle(vm, text, item, &mut [0])?).is_some())
}
