//! The classes of characters, as Python defines them on Unicode's general categories.

use unicode_general_category::{GeneralCategory as Category, get_general_category as category};

#[inline]
pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\x1c'..='\x1f')
}

#[inline]
pub fn is_alpha(letter: char) -> bool {
    if letter.is_ascii() { letter.is_ascii_alphabetic() } else { category(letter).abbreviation().starts_with('L') }
}

#[inline]
pub fn is_alphanumeric(letter: char) -> bool {
    if letter.is_ascii() {
        letter.is_ascii_alphanumeric()
    } else {
        category(letter).abbreviation().starts_with(['L', 'N'])
    }
}

#[inline]
pub fn is_decimal(letter: char) -> bool {
    if letter.is_ascii() { letter.is_ascii_digit() } else { category(letter) == Category::DecimalNumber }
}

/// Unicode keeps each script's digits in a run from zero to nine.
pub fn decimal_value(letter: char) -> Option<u8> {
    let run = ('\0'..=letter).rev().take_while(|&before| is_decimal(before)).count();
    run.checked_sub(1).map(|before| (before % 10) as u8)
}

/// `None` where the answer needs Unicode's numeric types, which we lack.
pub fn is_digit(letter: char) -> Option<bool> {
    match letter {
        '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '₀'..='₉' => Some(true),
        '¼'..='¾' => Some(false),
        _ => (letter.is_ascii() || category(letter) != Category::OtherNumber).then(|| is_decimal(letter)),
    }
}

/// `None` for ideographs, of which some are numerals.
pub fn is_numeric(letter: char) -> Option<bool> {
    let ideograph = matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}');
    (!ideograph).then(|| category(letter).abbreviation().starts_with('N'))
}

#[inline]
pub fn is_title(letter: char) -> bool {
    !letter.is_ascii() && category(letter) == Category::TitlecaseLetter
}

#[inline]
pub fn is_cased(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase() || is_title(letter)
}

#[inline]
pub fn is_printable(letter: char) -> bool {
    if letter.is_ascii() {
        !letter.is_ascii_control()
    } else {
        !category(letter).abbreviation().starts_with(['C', 'Z'])
    }
}
