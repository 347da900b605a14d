//! From the index of a character to the offset of its bytes, in constant time.
//!
//! A long str with other characters than ASCII is indexed through *landmarks*: the offsets of every so many characters.
//! Strs that share a storage share their landmarks, so appending to one loses none.

use std::ops::Range;

use super::Flavor;
use crate::heap::{Gc, Heap};
use crate::object::Str;
use crate::value::Value;
use crate::vm::Vm;

/// Characters from one landmark to the next.
const SPACING: usize = 16;
/// This near its start or end, a str needs no landmarks.
const NEAR: usize = 32;

#[inline]
fn wide_offset(heap: &mut Heap, string: Gc<Str>, index: usize) -> usize {
    let (text, owner) = (string.text(), string.storage.unwrap_or(string).value());
    match heap.landmarks.get(owner).and_then(|offsets| offsets.get(index / SPACING)) {
        Some(&landmark) => skip_characters(text, landmark as usize, index % SPACING),
        None => match string.chars() - index {
            0 => text.len(),
            _ if index <= NEAR => skip_characters(text, 0, index),
            rest @ ..=NEAR => text.char_indices().nth_back(rest - 1).map_or(0, |(offset, _)| offset),
            _ => survey(heap.landmarks.entry(owner), text, index),
        },
    }
}

/// Finds an offset beyond the landmarks so far, and adds those on the way.
fn survey(offsets: &mut Vec<u32>, text: &str, index: usize) -> usize {
    while offsets.len() <= index / SPACING {
        offsets.push(offsets.last().map_or(0, |&last| skip_characters(text, last as usize, SPACING) as u32));
    }
    skip_characters(text, offsets[index / SPACING] as usize, index % SPACING)
}

impl Vm {
    /// Where a character starts, or the end.
    #[inline]
    pub fn byte_offset(&mut self, text: Gc<Str>, index: usize) -> usize {
        if text.is_ascii { index } else { wide_offset(&mut self.heap, text, index) }
    }

    /// The character at an index that the str has.
    #[inline]
    pub fn character_at(&mut self, text: Gc<Str>, index: usize) -> Value {
        let offset = self.byte_offset(text, index);
        self.character(text.text()[offset..].chars().next().unwrap_or_default())
    }

    /// The characters in a range that lies inside the str.
    #[inline(always)]
    pub fn substring(&mut self, text: Gc<Str>, range: Range<usize>) -> Value {
        if text.is_ascii && range.len() <= SPACING {
            return Flavor::Str.make_part(self, text.padded(), range);
        }
        self.counted_substring(text, range)
    }

    fn counted_substring(&mut self, text: Gc<Str>, range: Range<usize>) -> Value {
        let start = self.byte_offset(text, range.start);
        let end = match range.len() {
            count @ ..=SPACING => skip_characters(text.text(), start, count),
            _ => self.byte_offset(text, range.end),
        };
        Str::counted(&mut self.heap, &text.text()[start..end], range.len()).into()
    }
}

/// The offset that lies `count` characters after `offset`, or the end. It goes a word at a time.
#[inline]
fn skip_characters(text: &str, mut offset: usize, mut count: usize) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(word) = text.as_bytes()[offset..].first_chunk().copied().map(u64::from_le_bytes) {
        // In each byte, how many characters start there or earlier in the word.
        let started = ((!word >> 7 | word >> 6) & ONES).wrapping_mul(ONES);
        let Some(rest) = count.checked_sub((started >> 56) as usize) else {
            let beyond = (started + (0x7f - count as u64) * ONES) & ONES << 7;
            return offset + beyond.trailing_zeros() as usize / 8;
        };
        (offset, count) = (offset + 8, rest);
    }
    (offset..text.len()).filter(|&offset| text.is_char_boundary(offset)).nth(count).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn skipping_by_words_agrees_with_decoding() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..300 {
            let text: String = (0..random.usize(..40)).map(|_| ['a', 'ö', '語', '🦀'][random.usize(..4)]).collect();
            for (start, count) in text.char_indices().map(|(start, _)| (start, random.usize(..45))) {
                let expected = text[start..].char_indices().nth(count).map_or(text.len(), |(offset, _)| start + offset);
                assert_eq!(skip_characters(&text, start, count), expected, "{text} {start} {count}");
            }
        }
    }
}
