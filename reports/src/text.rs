//! Keeps names from a user's program as plain text, and fits text to a number of columns.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Spells out each character that a terminal would obey or that reorders the text around it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_command) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if is_command(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    Cow::Owned(safe)
}

/// Control characters, line and paragraph separators, and the bidirectional overrides and isolates.
fn is_command(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Cuts the middle out of `text` until it fits. Both ends of a function's name tell it from others.
pub(crate) fn fit(text: &str, columns: usize) -> Cow<'_, str> {
    if text.width() <= columns {
        return Cow::Borrowed(text);
    }
    let room = columns.saturating_sub(1);
    let tail = room / 3;
    let head_end = bytes_within(text.chars(), room - tail);
    let tail_start = text.len() - bytes_within(text.chars().rev(), tail);
    Cow::Owned(format!("{}…{}", &text[..head_end], &text[tail_start..]))
}

fn bytes_within(chars: impl Iterator<Item = char>, columns: usize) -> usize {
    let mut used = 0;
    chars
        .take_while(|c| {
            used += c.width().unwrap_or(0);
            used <= columns
        })
        .map(char::len_utf8)
        .sum()
}

/// Breaks `text` at spaces. A longer word, such as a path, stays whole so that it can be copied.
pub(crate) fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        match lines.last_mut() {
            Some(line) if line.width() + 1 + word.width() <= columns => {
                line.push(' ');
                line.push_str(word);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_overrides_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\nb\u{202e}é\u{9b}"), r"a\u{1b}[2J\nb\u{202e}é\u{9b}");
    }

    #[test]
    fn wide_characters_are_fitted_by_columns() {
        for columns in 1..30 {
            assert!(fit("関数の名前がとても長い function.js:12", columns).width() <= columns);
        }
        assert_eq!(fit("render_template views.py:120", 16), "render_tem…y:120");
    }

    #[test]
    fn long_words_stay_whole() {
        assert_eq!(wrap("pass /a/very/long/path to it", 8), ["pass", "/a/very/long/path", "to it"]);
    }
}
