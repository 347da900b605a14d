//! Taking a text apart, and joining parts.

use std::ops::Range;

use super::{Flavor, Text, search};
use crate::builtins::native::{OrNone, Table, buffer, natives};
use crate::heap::{Gc, GcVec};
use crate::object::{List, Str, Tuple};
use crate::runtime::raise;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "str.split" ["sep", "maxsplit"] => |vm: &mut Vm, text, separator, most| split(vm, text, separator, most, End::Left),
    "str.rsplit" ["sep", "maxsplit"] => |vm: &mut Vm, text, separator, most| split(vm, text, separator, most, End::Right),
    "str.splitlines" ["keepends"] => split_lines,
    "str.partition" => |vm: &mut Vm, text, separator| partition(vm, text, separator, End::Left),
    "str.rpartition" => |vm: &mut Vm, text, separator| partition(vm, text, separator, End::Right),
    "str.strip" => |vm: &mut Vm, text, letters| strip(vm, text, letters, &[End::Left, End::Right]),
    "str.lstrip" => |vm: &mut Vm, text, letters| strip(vm, text, letters, &[End::Left]),
    "str.rstrip" => |vm: &mut Vm, text, letters| strip(vm, text, letters, &[End::Right]),
    "str.removeprefix" => |vm: &mut Vm, text: Text, prefix| {
        let kept = text.bytes.strip_prefix(text.like(vm, prefix)?).unwrap_or(text.bytes);
        Ok(text.part(vm, text.bytes.len() - kept.len()..text.bytes.len()))
    },
    "str.removesuffix" => |vm: &mut Vm, text: Text, suffix| {
        let kept = text.bytes.strip_suffix(text.like(vm, suffix)?).unwrap_or(text.bytes);
        Ok(text.part(vm, 0..kept.len()))
    },
    "str.join" => join,
};

/// The end of a text from which a method works.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Left,
    Right,
}

impl End {
    /// Takes from this end of a range the characters that pass a test, which also gets their bytes.
    #[inline(always)]
    fn take(self, text: Text, rest: &mut Range<usize>, test: impl Fn(char, &[u8]) -> bool) -> Range<usize> {
        let whole = rest.clone();
        while rest.start < rest.end {
            match if self == Self::Left { text.letter_at(rest.start) } else { text.letter_before(rest.end) } {
                Some((letter, end)) if self == Self::Left && test(letter, &text.bytes[rest.start..end]) => {
                    rest.start = end
                }
                Some((letter, start)) if self == Self::Right && test(letter, &text.bytes[start..rest.end]) => {
                    rest.end = start
                }
                _ => break,
            }
        }
        if self == Self::Left { whole.start..rest.start } else { rest.end..whole.end }
    }

    /// Takes from this end of a range all before a separator, and drops the separator.
    #[inline(always)]
    fn take_until(self, text: Text, rest: &mut Range<usize>, separator: &[u8]) -> Option<Range<usize>> {
        let bytes = &text.bytes[rest.clone()];
        let at = rest.start
            + if self == Self::Left { search::first(bytes, separator) } else { search::last(bytes, separator) }?;
        let (before, after) = (rest.start..at, at + separator.len()..rest.end);
        let (taken, left) = if self == Self::Left { (before, after) } else { (after, before) };
        *rest = left;
        Some(taken)
    }
}

fn separator_of(vm: &mut Vm, text: Text, separator: Value) -> PyResult<&'static [u8]> {
    match text.like(vm, separator)? {
        [] => raise!(vm, ValueError, "empty separator"),
        separator => Ok(separator),
    }
}

#[inline(always)]
fn split(
    vm: &mut Vm,
    text: Text,
    OrNone(separator): OrNone<Value>,
    most: Option<i64>,
    from: End,
) -> PyResult<Gc<List>> {
    let separator = separator.map(|separator| separator_of(vm, text, separator)).transpose()?;
    let most = most.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
    let (mut parts, mut rest) = (GcVec::with_capacity(&mut vm.heap, 7), 0..text.bytes.len());
    loop {
        if separator.is_none() {
            from.take(text, &mut rest, |letter, _| text.is_space(letter));
            if rest.is_empty() {
                break;
            }
        }
        let taken = match separator {
            _ if parts.len() == most => None,
            Some(separator) => from.take_until(text, &mut rest, separator),
            None if from == End::Left => {
                let start = rest.start;
                rest.start += plain_run(&text.bytes[rest.clone()], b'!');
                Some(start..from.take(text, &mut rest, |letter, _| !text.is_space(letter)).end)
            }
            None => Some(from.take(text, &mut rest, |letter, _| !text.is_space(letter))),
        };
        let part = text.part(vm, taken.clone().unwrap_or(rest.clone()));
        parts.push(&mut vm.heap, part);
        if taken.is_none() {
            break;
        }
    }
    if from == End::Right {
        parts.reverse();
    }
    Ok(List::from_vec(&mut vm.heap, parts))
}

/// How many bytes at the start are ASCII characters from `least` up, and so need no decoding or closer look.
#[inline]
fn plain_run(bytes: &[u8], least: u8) -> usize {
    bytes.iter().position(|byte| !(least..0x80).contains(byte)).unwrap_or(bytes.len())
}

fn split_lines(vm: &mut Vm, text: Text, keep_ends: Option<bool>) -> PyResult<Gc<List>> {
    let is_break = |letter| match letter {
        '\x0b' | '\x0c' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}' => text.is_str(),
        _ => matches!(letter, '\n' | '\r'),
    };
    let (mut lines, mut rest) = (GcVec::new(), 0..text.bytes.len());
    while !rest.is_empty() {
        let start = rest.start;
        rest.start += plain_run(&text.bytes[start..], b' ');
        let line = start..End::Left.take(text, &mut rest, |letter, _| !is_break(letter)).end;
        let after = text.letter_at(line.end).map_or(line.end, |(_, after)| after);
        rest.start = after + usize::from(text.bytes[line.end..].starts_with(b"\r\n"));
        let line = text.part(vm, if keep_ends == Some(true) { line.start..rest.start } else { line });
        lines.push(&mut vm.heap, line);
    }
    Ok(List::from_vec(&mut vm.heap, lines))
}

fn partition(vm: &mut Vm, text: Text, separator: Value, from: End) -> PyResult<Gc<Tuple>> {
    let (separator, mut rest) = (separator_of(vm, text, separator)?, 0..text.bytes.len());
    let mut parts = match from.take_until(text, &mut rest, separator) {
        Some(taken) => [taken.clone(), taken.end.min(rest.end)..taken.start.max(rest.start), rest],
        None => [rest, 0..0, 0..0],
    };
    if from == End::Right {
        parts.reverse();
    }
    let parts = parts.map(|part| text.part(vm, part));
    Ok(Tuple::new(&mut vm.heap, &parts))
}

#[inline(always)]
fn strip(vm: &mut Vm, text: Text, OrNone(letters): OrNone<Value>, ends: &[End]) -> PyResult {
    let letters = letters.map(|letters| text.like(vm, letters)).transpose()?;
    let mut rest = 0..text.bytes.len();
    for end in ends {
        end.take(text, &mut rest, |letter, bytes| match letters {
            Some(letters) => search::first(letters, bytes).is_some(),
            None => text.is_space(letter),
        });
    }
    Ok(text.part(vm, rest))
}

fn join(vm: &mut Vm, text: Text, iterable: Value) -> PyResult {
    let (items, separator) = (vm.items_of(iterable)?, text.value.cast::<Str>());
    if let &[only] = items
        && only.kind() == text.value.kind()
        && text.flavor != Flavor::ByteArray
    {
        return Ok(only);
    }
    text.build(vm, |vm, out| {
        for (index, &item) in items.iter().enumerate() {
            let part = vm.payload(item);
            match (separator, part.cast::<Str>()) {
                (Some(separator), Some(part)) => {
                    if index > 0 {
                        separator.append_to(out);
                    }
                    part.append_to(out);
                }
                (None, None) if let Some(bytes) = buffer(part) => {
                    out.extend(if index == 0 { &[] } else { text.bytes });
                    out.extend(bytes);
                }
                _ => {
                    let wanted = if text.is_str() { "str instance" } else { "a bytes-like object" };
                    return raise!(
                        vm,
                        TypeError,
                        "sequence item {index}: expected {wanted}, {} found",
                        vm.class_name(item)
                    );
                }
            }
            vm.check_text_size(out.len())?;
        }
        Ok(())
    })
}
