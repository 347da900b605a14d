//! Replacing, padding and translating.

use super::{Text, search};
use crate::builtins::functions::code_point;
use crate::builtins::native::{Table, natives};
use crate::builtins::number::Int;
use crate::heap::Gc;
use crate::object::Dict;
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "str.replace" ["count"] => replace,
    "str.ljust" => |vm: &mut Vm, text, width, fill| pad(vm, text, width, fill, |_| 0),
    "str.rjust" => |vm: &mut Vm, text, width, fill| pad(vm, text, width, fill, |missing| missing),
    "str.center" => |vm: &mut Vm, text, width: i64, fill| {
        pad(vm, text, width, fill, |missing| missing / 2 + (missing & width as usize & 1))
    },
    "str.zfill" => zero_fill,
    "str.expandtabs" ["tabsize"] => expand_tabs,
};

pub const STR_METHODS: Table = natives! {
    "str.translate" => translate,
};

pub const STR_STATIC_METHODS: Table = natives! {
    "str.maketrans" => make_translation,
};

fn replace(vm: &mut Vm, text: Text, old: Value, new: Value, most: Option<i64>) -> PyResult {
    let (old, new) = (text.like(vm, old)?, text.like(vm, new)?);
    let most = most.and_then(|most| usize::try_from(most).ok()).unwrap_or(usize::MAX);
    if let (&[old], &[new], usize::MAX) = (old, new, most)
        && search::first(text.bytes, &[old]).is_some()
    {
        return text.build(vm, |_, out| {
            out.extend(text.bytes.iter().map(|&byte| if byte == old { new } else { byte }));
            Ok(())
        });
    }
    let next_from = |offset: usize| match old {
        [] => text.letter_at(offset).map(|(_, end)| end),
        _ => search::first(&text.bytes[offset..], old).map(|found| offset + found),
    };
    let Some(first) = (if old.is_empty() { Some(0) } else { next_from(0) }) else {
        return Ok(text.part(vm, 0..text.bytes.len()));
    };
    text.build(vm, |vm, out| {
        let mut copied = 0;
        for start in std::iter::successors(Some(first), |start| next_from(start + old.len())).take(most) {
            vm.check_text_size(out.len() + new.len())?;
            out.extend_from_slice(&text.bytes[copied..start]);
            out.extend_from_slice(new);
            copied = start + old.len();
        }
        out.extend_from_slice(&text.bytes[copied..]);
        Ok(())
    })
}

fn repeat_into(vm: &mut Vm, out: &mut Vec<u8>, fill: &[u8], count: usize) -> PyResult<()> {
    vm.check_text_size(count.saturating_mul(fill.len()).saturating_add(out.len()))?;
    match *fill {
        [byte] => out.resize(out.len() + count, byte),
        _ => out.extend(fill.repeat(count)),
    }
    Ok(())
}

fn missing_from(text: Text, width: i64) -> usize {
    usize::try_from(width).unwrap_or(0).saturating_sub(text.length())
}

/// `on_left` says how many of the missing characters go before the text.
fn pad(vm: &mut Vm, text: Text, width: i64, fill: Option<Value>, on_left: impl Fn(usize) -> usize) -> PyResult {
    let bytes = fill.map_or(Ok(&b" "[..]), |fill| text.like(vm, fill))?;
    if fill.map_or(Ok(1), |fill| vm.len(vm.payload(fill)))? != 1 {
        return raise!(vm, TypeError, "The fill character must be exactly one character long");
    }
    let missing = missing_from(text, width);
    if missing == 0 {
        return Ok(text.part(vm, 0..text.bytes.len()));
    }
    text.build(vm, |vm, out| {
        repeat_into(vm, out, bytes, on_left(missing))?;
        out.extend(text.bytes);
        repeat_into(vm, out, bytes, missing - on_left(missing))
    })
}

fn zero_fill(vm: &mut Vm, text: Text, width: i64) -> PyResult {
    let (sign, digits) = text.bytes.split_at(usize::from(matches!(text.bytes, [b'+' | b'-', ..])));
    text.build(vm, |vm, out| {
        out.extend(sign);
        repeat_into(vm, out, b"0", missing_from(text, width)).map(|()| out.extend(digits))
    })
}

fn expand_tabs(vm: &mut Vm, text: Text, size: Option<i64>) -> PyResult {
    let size = usize::try_from(size.unwrap_or(8)).unwrap_or(0);
    text.build(vm, |vm, out| {
        let mut copied = 0;
        for tab in search::occurrences(text.bytes, b"\t") {
            let line = memchr::memrchr2(b'\n', b'\r', &text.bytes[copied..tab]).map(|end| copied + end + 1);
            let column = search::characters_in(text, line.unwrap_or(copied)..tab);
            out.extend(&text.bytes[copied..tab]);
            repeat_into(vm, out, b" ", column.checked_rem(size).map_or(0, |used| size - used))?;
            copied = tab + 1;
        }
        out.extend(&text.bytes[copied..]);
        Ok(())
    })
}

fn translate(vm: &mut Vm, text: &str, table: Value) -> PyResult {
    const UNKNOWN: u8 = 0xff;
    const DELETED: u8 = 0xfe;
    let translated = vm.build_string(|vm, out| {
        // What a dict has made of each ASCII character, if that was one such character or none.
        let mut known = [UNKNOWN; 128];
        for letter in text.chars() {
            match known.get(letter as usize) {
                Some(&byte @ ..0x80) => out.push(byte.into()),
                Some(&DELETED) => {}
                _ => {
                    let start = out.len();
                    translate_letter(vm, letter, table, out)?;
                    if letter.is_ascii() && table.cast::<Dict>().is_some() && out.len() <= start + 1 {
                        known[letter as usize] = out.as_bytes().get(start).copied().unwrap_or(DELETED);
                    }
                }
            }
        }
        Ok(())
    });
    translated.map(Gc::value)
}

fn translate_letter(vm: &mut Vm, letter: char, table: Value, out: &mut String) -> PyResult<()> {
    let found = vm.find_item(table, Value::size(letter as usize), &[Exception::LookupError])?;
    match found.map(|found| vm.payload(found)) {
        None => out.push(letter),
        Some(Value::NONE) => {}
        Some(found) => match (found.as_str(), Int::of(found)) {
            (Some(text), _) => out.push_str(text),
            (_, Some(int)) => out.push(code_point(vm, int)?),
            _ => return raise!(vm, TypeError, "character mapping must return integer, None or str"),
        },
    }
    vm.check_text_size(out.len())
}

fn make_translation(vm: &mut Vm, first: Value, to: Option<&str>, deleted: Option<&str>) -> PyResult<Gc<Dict>> {
    let (table, ordinal) = (Dict::new(&mut vm.heap), |letter: char| Value::size(letter as usize));
    match (first.cast::<Dict>(), first.as_str(), to) {
        (Some(given), _, None) => given.items().try_for_each(|(key, value)| match key.as_str().map(str::parse) {
            Some(Ok(letter)) => table.insert(vm, ordinal(letter), value),
            Some(Err(_)) => raise!(vm, ValueError, "string keys in translate table must be of length 1"),
            None if Int::of(key).is_some() => table.insert(vm, key, value),
            None => raise!(vm, TypeError, "keys in translate table must be strings or integers"),
        })?,
        (_, Some(from), Some(to)) if from.chars().count() == to.chars().count() => {
            from.chars().zip(to.chars()).try_for_each(|(from, to)| table.insert(vm, ordinal(from), ordinal(to)))?;
        }
        (_, Some(_), Some(_)) => {
            return raise!(vm, ValueError, "the first two maketrans arguments must have equal length");
        }
        _ => return raise!(vm, TypeError, "maketrans takes a dict, or two or three strings"),
    }
    deleted.unwrap_or("").chars().try_for_each(|letter| table.insert(vm, ordinal(letter), Value::NONE))?;
    Ok(table)
}
