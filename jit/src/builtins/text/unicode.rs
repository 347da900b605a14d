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

pub fn is_assigned(letter: char) -> bool {
    category(letter) != Category::Unassigned
}

/// Marks, modifiers and the punctuation that may stand inside a word.
pub fn is_case_ignorable(letter: char) -> bool {
    use Category::{EnclosingMark, Format, ModifierLetter, ModifierSymbol, NonspacingMark};
    match category(letter) {
        NonspacingMark | EnclosingMark | Format | ModifierLetter | ModifierSymbol => true,
        Category::UppercaseLetter | Category::LowercaseLetter => false,
        _ => "'.:\u{b7}\u{387}\u{55f}\u{5f4}‘’\u{2024}\u{2027}\u{fe13}\u{fe52}\u{fe55}＇．：".contains(letter),
    }
}

#[inline]
pub fn is_printable(letter: char) -> bool {
    if letter.is_ascii() {
        !letter.is_ascii_control()
    } else {
        !category(letter).abbreviation().starts_with(['C', 'Z'])
    }
}
