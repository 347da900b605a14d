//! Changing case, and the methods that test every character.

use super::casing::{Case, is_cased, push_in_case};
use super::{Text, unicode};
use crate::builtins::native::{Table, natives};
use crate::heap::Gc;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "str.lower" => |vm: &mut Vm, text| recase(vm, text, |_| Case::Lower),
    "str.upper" => |vm: &mut Vm, text| recase(vm, text, |_| Case::Upper),
    "str.swapcase" => |vm: &mut Vm, text| recase(vm, text, |_| Case::Swapped),
    "str.capitalize" => |vm: &mut Vm, text| recase(vm, text, |before| before.map_or(Case::Title, |_| Case::Lower)),
    "str.title" => |vm: &mut Vm, text| {
        recase(vm, text, |before| if before.is_some_and(is_cased) { Case::Lower } else { Case::Title })
    },
    "str.isalpha" => |_: &mut Vm, text| Ok(each(text, unicode::is_alpha)),
    "str.isalnum" => |_: &mut Vm, text| Ok(each(text, unicode::is_alphanumeric)),
    "str.isdigit" => |vm: &mut Vm, text| each_if_known(vm, text, unicode::is_digit),
    "str.isspace" => |_: &mut Vm, text: Text| Ok(each(text, |letter| text.is_space(letter))),
    "str.isascii" => |_: &mut Vm, text: Text| Ok(if text.is_str() { text.wide.is_none() } else { text.bytes.is_ascii() }),
    "str.islower" => |_: &mut Vm, text| Ok(cased_all(text, char::is_lowercase)),
    "str.isupper" => |_: &mut Vm, text| Ok(cased_all(text, char::is_uppercase)),
    "str.istitle" => is_title,
};

pub const STR_METHODS: Table = natives! {
    "str.casefold" => |vm: &mut Vm, text| recase(vm, text, |_| Case::Folded),
    "str.isdecimal" => |_: &mut Vm, text| Ok(each(text, unicode::is_decimal)),
    "str.isnumeric" => |vm: &mut Vm, text| each_if_known(vm, text, unicode::is_numeric),
    "str.isprintable" => |_: &mut Vm, text: &str| Ok(text.chars().all(unicode::is_printable)),
    "str.isidentifier" => |_: &mut Vm, text: &str| {
        let starts = text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first));
        Ok(starts && text.chars().all(unicode_ident::is_xid_continue))
    },
};

/// Gives each character the case that `choose` picks from the one before it.
#[inline(always)]
fn recase(vm: &mut Vm, text: Text, choose: impl Fn(Option<char>) -> Case) -> PyResult {
    if let Some(wide) = text.wide {
        let recased = vm.build_string(|_, out| {
            recase_wide(wide.text(), out, choose);
            Ok(())
        });
        return recased.map(Gc::value);
    }
    text.build(vm, |_, out| {
        let mut before = None;
        out.extend(text.bytes.iter().map(|&byte| {
            recase_byte(byte, choose(before.replace(if byte.is_ascii() { byte.into() } else { super::OPAQUE })))
        }));
        Ok(())
    })
}

#[inline(always)]
fn recase_byte(byte: u8, case: Case) -> u8 {
    match case {
        Case::Lower | Case::Folded => byte.to_ascii_lowercase(),
        Case::Swapped if byte.is_ascii_uppercase() => byte.to_ascii_lowercase(),
        _ => byte.to_ascii_uppercase(),
    }
}

#[inline(always)]
fn recase_wide(text: &str, out: &mut String, choose: impl Fn(Option<char>) -> Case) {
    let mut before = None;
    for (offset, letter) in text.char_indices() {
        match (choose(before.replace(letter)), letter) {
            (case, ..'\u{80}') => out.push(char::from(recase_byte(letter as u8, case) & 0x7f)),
            (Case::Lower | Case::Swapped, 'Σ') => out.push(lower_sigma(text, offset)),
            (case, _) => push_in_case(out, letter, case),
        }
    }
}

/// A sigma has another form at the end of a word: after a letter with a case, and before none.
fn lower_sigma(text: &str, offset: usize) -> char {
    let counts = |&letter: &char| !unicode::is_case_ignorable(letter);
    let (before, after) = (text[..offset].chars().rfind(counts), text[offset..].chars().skip(1).find(counts));
    if before.is_some_and(is_cased) && !after.is_some_and(is_cased) { 'ς' } else { 'σ' }
}

#[inline]
fn each(text: Text, test: impl Fn(char) -> bool) -> bool {
    !text.bytes.is_empty() && text.letters().all(|(letter, _)| test(letter))
}

#[inline]
fn each_if_known(vm: &mut Vm, text: Text, test: impl Fn(char) -> Option<bool>) -> PyResult<bool> {
    let possible = each(text, |letter| test(letter) != Some(false));
    match text.wide.filter(|_| possible).and_then(|wide| wide.text().chars().find(|&letter| test(letter).is_none())) {
        Some(letter) => Err(vm.unsupported(&format!("the numeric type of U+{:04X}", u32::from(letter)))),
        None => Ok(possible),
    }
}

/// Whether there are characters with a case, and all pass a test.
fn cased_all(text: Text, test: impl Fn(char) -> bool) -> bool {
    let mut cased = text.letters().map(|(letter, _)| letter).filter(|&letter| is_cased(letter)).peekable();
    cased.peek().is_some() && cased.all(test)
}

fn is_title(_: &mut Vm, text: Text) -> PyResult<bool> {
    let mut in_word = false;
    let mut fits = |letter: char| {
        let was_in_word = std::mem::replace(&mut in_word, is_cased(letter));
        !in_word || letter.is_lowercase() == was_in_word
    };
    Ok(text.letters().all(|(letter, _)| fits(letter)) && text.letters().any(|(letter, _)| is_cased(letter)))
}
