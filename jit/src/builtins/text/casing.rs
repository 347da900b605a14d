//! What each character becomes in another case.
//!
//! Rust has tables for lower and upper case, and searches them. Title case and folding are derived from those, and the
//! answers are remembered a page of characters at a time.

use std::sync::OnceLock;

use super::unicode;

const PAGE: usize = 128;
/// No later character has a case.
const CASED_BELOW: usize = 0x1f200;

#[derive(Clone, Copy, PartialEq)]
pub enum Case {
    Lower,
    Upper,
    Title,
    Folded,
    /// Upper for a letter in lower case, and the reverse.
    Swapped,
}

struct Casing {
    /// The character in each [`Case`], where that is one character too.
    simple: [Option<char>; 5],
    is_cased: bool,
}

impl Casing {
    #[inline(always)]
    fn of(letter: char) -> Option<&'static Self> {
        static PAGES: [OnceLock<Box<[Casing; PAGE]>>; CASED_BELOW / PAGE] = [const { OnceLock::new() }; _];
        let code = letter as usize;
        let first = code - code % PAGE;
        let work_out = |index| Self::work_out(char::from_u32((first + index) as u32).unwrap_or_default());
        Some(&PAGES.get(code / PAGE)?.get_or_init(|| Box::new(std::array::from_fn(work_out)))[code % PAGE])
    }

    fn work_out(letter: char) -> Self {
        let cases = [Case::Lower, Case::Upper, Case::Title, Case::Folded, Case::Swapped];
        // Rust's tables may be of a later Unicode than Python's.
        let is_known = unicode::is_assigned(letter);
        let known = |other| if is_known && unicode::is_assigned(other) { other } else { letter };
        let simple = cases.map(|case| spell(letter, case).parse().ok().map(known));
        Self {
            simple,
            is_cased: is_known && (letter.is_lowercase() || letter.is_uppercase() || unicode::is_title(letter)),
        }
    }
}

#[inline]
pub fn is_cased(letter: char) -> bool {
    if letter.is_ascii() {
        letter.is_ascii_alphabetic()
    } else {
        Casing::of(letter).is_some_and(|known| known.is_cased)
    }
}

#[inline(always)]
pub fn push_in_case(out: &mut String, letter: char, case: Case) {
    match Casing::of(letter).map_or(Some(letter), |known| known.simple[case as usize]) {
        Some(simple) => out.push(simple),
        None if letter == 'ß' && case != Case::Title => out.push_str(if case == Case::Folded { "ss" } else { "SS" }),
        None => out.push_str(&spell(letter, case)),
    }
}

fn spell(letter: char, case: Case) -> String {
    match (case, letter) {
        (Case::Lower, _) => letter.to_lowercase().collect(),
        (Case::Upper, _) => letter.to_uppercase().collect(),
        (Case::Swapped, _) if letter.is_uppercase() => spell(letter, Case::Lower),
        (Case::Swapped, _) if letter.is_lowercase() => spell(letter, Case::Upper),
        (Case::Swapped, _) | (Case::Folded, 'ı') => letter.into(),
        // Cherokee had only capitals when its folding was fixed.
        (Case::Folded, 'Ꭰ'..='ᏽ' | 'ꭰ'..='ꮿ') => spell(letter, Case::Upper),
        (Case::Folded, _) => letter.to_lowercase().flat_map(char::to_uppercase).flat_map(char::to_lowercase).collect(),
        (Case::Title, _) => title(letter),
    }
}

fn title(letter: char) -> String {
    // Digraphs and some Greek vowels have a character of their own for titles, a few places from their lower case.
    let near = || char::from_u32(u32::from(letter).saturating_sub(2)).unwrap_or(letter)..;
    let is_own_title = |&other: &char| unicode::is_title(other) && other.to_lowercase().eq(letter.to_lowercase());
    let upper = spell(letter, Case::Upper);
    match letter {
        'Ǆ'..='ǳ' | 'ᾀ'..='ῼ' if let Some(own) = near().take(12).find(is_own_title) => own.into(),
        // In the others an iota stays below its vowel.
        'ᾲ'..='ῷ' if let Some(vowel) = upper.strip_suffix('Ι').filter(|vowel| !vowel.is_empty()) => {
            format!("{vowel}\u{345}")
        }
        // Georgian has capitals, but starts no word with one.
        'ა'..='ჿ' => letter.into(),
        'ŉ' => upper,
        _ => upper.chars().take(1).chain(upper.chars().skip(1).flat_map(char::to_lowercase)).collect(),
    }
}
