//! Changing case, and the methods that test every character.

use super::{Text, unicode};
use crate::builtins::native::{Table, natives};
use crate::heap::Gc;
use crate::object::Str;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "str.lower" => |vm: &mut Vm, text| convert(vm, text, u8::to_ascii_lowercase, str::to_lowercase),
    "str.upper" => |vm: &mut Vm, text| convert(vm, text, u8::to_ascii_uppercase, str::to_uppercase),
    "str.swapcase" => |vm: &mut Vm, text| recase(vm, text, |_, letter| Case::opposite(letter)),
    "str.capitalize" => |vm: &mut Vm, text| recase(vm, text, |before, _| before.map_or(Case::Title, |_| Case::Lower)),
    "str.title" => |vm: &mut Vm, text| {
        recase(vm, text, |before, _| if before.is_some_and(unicode::is_cased) { Case::Lower } else { Case::Title })
    },
    "str.isalpha" => |_: &mut Vm, text| Ok(each(text, unicode::is_alpha)),
    "str.isalnum" => |_: &mut Vm, text| Ok(each(text, unicode::is_alphanumeric)),
    "str.isdigit" => |vm: &mut Vm, text| each_if_known(vm, text, unicode::is_digit),
    "str.isspace" => |_: &mut Vm, text: Text| Ok(each(text, |letter| text.is_space(letter))),
    "str.isascii" => |_: &mut Vm, text: Text| Ok(text.bytes.is_ascii()),
    "str.islower" => |_: &mut Vm, text| Ok(cased_all(text, char::is_lowercase)),
    "str.isupper" => |_: &mut Vm, text| Ok(cased_all(text, char::is_uppercase)),
    "str.istitle" => is_title,
};

pub const STR_METHODS: Table = natives! {
    "str.casefold" => |vm: &mut Vm, text| recase(vm, text, |_, _| Case::Folded),
    "str.isdecimal" => |_: &mut Vm, text| Ok(each(text, unicode::is_decimal)),
    "str.isnumeric" => |vm: &mut Vm, text| each_if_known(vm, text, unicode::is_numeric),
    "str.isprintable" => |_: &mut Vm, text: &str| Ok(text.chars().all(unicode::is_printable)),
    "str.isidentifier" => |_: &mut Vm, text: &str| {
        let starts = text.starts_with(|first| first == '_' || unicode_ident::is_xid_start(first));
        Ok(starts && text.chars().all(unicode_ident::is_xid_continue))
    },
};

#[derive(Clone, Copy, PartialEq)]
enum Case {
    Lower,
    Upper,
    Title,
    Folded,
    Same,
}

impl Case {
    fn opposite(letter: char) -> Self {
        match letter {
            _ if letter.is_uppercase() => Self::Lower,
            _ if letter.is_lowercase() => Self::Upper,
            _ => Self::Same,
        }
    }
}

#[inline]
fn convert(vm: &mut Vm, text: Text, byte: impl Fn(&u8) -> u8, whole: fn(&str) -> String) -> PyResult {
    if let Some(wide) = text.wide {
        let converted = whole(wide.text());
        return vm.check_text_size(converted.len()).map(|()| vm.string(&converted));
    }
    text.build(vm, |_, out| {
        out.extend(text.bytes.iter().map(byte));
        Ok(())
    })
}

/// Gives each character the case that `choose` picks from the one before it and itself.
#[inline]
fn recase(vm: &mut Vm, text: Text, choose: impl Fn(Option<char>, char) -> Case) -> PyResult {
    text.build(vm, |vm, out| {
        // Whether a sigma ends a word takes tables that only `to_lowercase` has.
        let has_sigma = |wide: &Gc<Str>| wide.text().contains('Σ');
        let lower = text.wide.filter(has_sigma).map(|wide| wide.text().to_lowercase()).unwrap_or_default();
        let (mut before, mut sigmas) = (None, lower.chars().filter(|letter| matches!(letter, 'σ' | 'ς')));
        for (letter, bytes) in text.letters() {
            let sigma = if matches!(letter, 'Σ' | 'σ' | 'ς') { sigmas.next() } else { None };
            match (choose(before.replace(letter), letter), bytes) {
                (Case::Same, _) => out.extend(bytes),
                (Case::Lower | Case::Folded, [byte]) => out.push(byte.to_ascii_lowercase()),
                (_, [byte]) => out.push(byte.to_ascii_uppercase()),
                (case, _) => {
                    let letter = sigma.filter(|_| case == Case::Lower).unwrap_or(letter);
                    out.extend(recase_letter(vm, letter, case)?.bytes());
                }
            }
        }
        Ok(())
    })
}

fn recase_letter(vm: &mut Vm, letter: char, case: Case) -> PyResult<String> {
    let upper = letter.to_uppercase();
    // Rust has no tables for title case and folding, which differ from upper and lower case in these blocks.
    let irregular = matches!(letter, 'ı' | 'ẞ' | 'Ǆ'..='ǌ' | 'Ǳ'..='ǳ' | 'ა'..='ჿ' | 'Ꭰ'..='ᏽ' | 'ꭰ'..='ꮿ' | 'ᾀ'..='ῼ');
    match case {
        Case::Title | Case::Folded if irregular || (case == Case::Title && upper.len() > 1 && letter != 'ß') => {
            Err(vm.unsupported(&format!("title case and case folding of U+{:04X}", u32::from(letter))))
        }
        Case::Title if letter == 'ß' => Ok("Ss".into()),
        Case::Upper | Case::Title => Ok(upper.collect()),
        Case::Folded => Ok(upper.flat_map(char::to_lowercase).collect()),
        Case::Lower | Case::Same => Ok(letter.to_lowercase().collect()),
    }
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
    let mut cased = text.letters().map(|(letter, _)| letter).filter(|&letter| unicode::is_cased(letter)).peekable();
    cased.peek().is_some() && cased.all(test)
}

fn is_title(_: &mut Vm, text: Text) -> PyResult<bool> {
    let mut in_word = false;
    let mut fits = |letter: char| {
        let was_in_word = std::mem::replace(&mut in_word, unicode::is_cased(letter));
        !in_word || letter.is_lowercase() == was_in_word
    };
    Ok(cased_all(text, |_| true) && text.letters().all(|(letter, _)| fits(letter)))
}
