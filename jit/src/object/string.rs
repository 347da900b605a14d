//! Strings: immutable UTF-8, with the length in characters and a cached hash.
//!
//! A string's bytes are in its own tail, unless it was built by appending to a long string again and again. Then they
//! are a prefix of the tail of its `storage`, which has room to spare, so that `s += x` in a loop takes linear time.
//! A storage is a `Str` too, whose `size` is the number of bytes in use. Python code never sees one.
//!
//! Most strings are short, and loops over their bytes mispredict. So one of up to eight bytes has a tail of exactly one
//! word, padded with zeros, and is made, joined, hashed and compared as that word.
#![allow(unsafe_code)]

use std::hash::Hasher;
use std::ops::Range;

use rustc_hash::FxHasher;

use crate::heap::{Gc, Heap, Tailed, trace_fields};
use crate::value::Value;

const WORD: usize = 8;

#[repr(C)]
pub struct Str {
    /// The number of characters, as a small int.
    pub len: Value,
    /// The string whose tail holds the bytes; null for this one.
    pub storage: Option<Gc<Str>>,
    /// The number of bytes.
    size: u32,
    /// The length of the tail.
    capacity: u32,
    /// Zero until it is needed.
    hash: u32,
    pub is_ascii: bool,
    is_concatenation: bool,
}
trace_fields!(Str: storage);

impl Tailed for Str {
    type Item = u8;

    #[inline]
    fn tail_len(&self, _: u16) -> usize {
        self.capacity as usize
    }
}

impl Str {
    /// Callers whose text can be longer check it and raise `MemoryError`.
    pub const MAX_BYTES: usize = i32::MAX as usize;
    /// The size from which appending shares storage. Copying anything shorter is cheaper.
    pub const SHARED_FROM_BYTES: usize = 256;

    #[inline]
    fn head(chars: usize, size: usize) -> Self {
        assert!(size <= Self::MAX_BYTES);
        let (len, is_ascii, size) = (Value::size(chars), chars == size, size as u32);
        Self { len, storage: None, size, capacity: size, hash: 0, is_ascii, is_concatenation: false }
    }

    #[inline]
    fn short(heap: &mut Heap, word: u64, chars: usize, size: usize) -> Gc<Self> {
        heap.alloc_copied(Self { capacity: WORD as u32, ..Self::head(chars, size) }, &[&word.to_le_bytes()])
    }

    #[inline]
    pub fn new(heap: &mut Heap, text: &str) -> Gc<Self> {
        Self::ascii(heap, text.as_bytes(), 0..text.len())
            .unwrap_or_else(|| Self::counted(heap, text, count_characters(text)))
    }

    /// A string from a range of bytes that is expected to be UTF-8. Bytes after the range make it faster.
    #[inline]
    pub fn from_utf8(heap: &mut Heap, bytes: &[u8], range: Range<usize>) -> Gc<Self> {
        Self::ascii(heap, bytes, range.clone()).unwrap_or_else(|| {
            let bytes = &bytes[range];
            let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Into::into);
            Self::counted(heap, &text, count_characters(&text))
        })
    }

    #[inline(always)]
    fn ascii(heap: &mut Heap, bytes: &[u8], range: Range<usize>) -> Option<Gc<Self>> {
        let size = range.len();
        if size > WORD {
            return bytes[range.clone()]
                .is_ascii()
                .then(|| heap.alloc_copied(Self::head(size, size), &[&bytes[range]]));
        }
        let word = word_of(&bytes[range.start..], size);
        (word & u64::from_le_bytes([0x80; WORD]) == 0).then(|| Self::short(heap, word, size, size))
    }

    /// A string whose number of characters is known.
    pub fn counted(heap: &mut Heap, text: &str, chars: usize) -> Gc<Self> {
        match text.len() {
            size @ ..=WORD => Self::short(heap, word_of(text.as_bytes(), size), chars, size),
            size => heap.alloc_copied(Self::head(chars, size), &[text.as_bytes()]),
        }
    }

    #[inline]
    pub fn concatenate(heap: &mut Heap, left: Gc<Self>, right: Gc<Self>) -> Gc<Self> {
        if left.size() + right.size() <= WORD {
            let word = left.word() | right.word().unbounded_shl(left.size * 8);
            return Self::short(heap, word, left.chars() + right.chars(), left.size() + right.size());
        }
        let (start, added) = (left.size(), right.text().as_bytes());
        let size = start + added.len();
        let head = Self { is_concatenation: true, ..Self::head(left.chars() + right.chars(), size) };
        if start < Self::SHARED_FROM_BYTES || start < added.len() || !left.is_concatenation {
            return heap.alloc_copied(head, &[left.text().as_bytes(), added]);
        }
        let roomy = left.storage.filter(|storage| storage.size() == start && size <= storage.capacity as usize);
        let storage = roomy.unwrap_or_else(|| {
            // Only a string that ends its storage has shown that it keeps growing.
            let spare = if left.storage.is_some_and(|storage| storage.size() == start) { size } else { size / 8 };
            let storage = heap.alloc_tailed(Self::head(0, (size + spare).min(Self::MAX_BYTES)), 0);
            storage.edit_tail(heap)[..start].copy_from_slice(left.text().as_bytes());
            storage
        });
        storage.edit_tail(heap)[start..size].copy_from_slice(added);
        storage.edit_plain().size = size as u32;
        heap.alloc_tailed(Self { storage: Some(storage), capacity: 0, ..head }, 0)
    }

    pub fn repeated(heap: &mut Heap, text: Gc<Self>, times: usize) -> Gc<Self> {
        let (size, chars) = (text.size() * times, text.chars() * times);
        if size <= WORD {
            let starts = (0..size).step_by(text.size().max(1));
            return Self::short(heap, starts.fold(0, |word, start| word | text.word() << (start * 8)), chars, size);
        }
        let bytes = text.text().as_bytes();
        let result = heap.alloc_tailed(Self::head(chars, size), bytes[0]);
        let (tail, mut done) = (result.edit_tail(heap), bytes.len());
        tail[..done].copy_from_slice(bytes);
        while done < size && bytes.len() > 1 {
            tail.copy_within(..done.min(size - done), done);
            done *= 2;
        }
        result
    }

    /// The number of characters.
    #[inline]
    pub fn chars(&self) -> usize {
        self.len.bits() as usize / 2
    }

    /// The number of bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }
}

impl Gc<Str> {
    #[inline]
    pub fn text<'text>(self) -> &'text str {
        // SAFETY: the first `size` bytes of the storage were copied from whole `str`s and never change.
        unsafe { str::from_utf8_unchecked(self.padded().get_unchecked(..self.size())) }
    }

    /// The tail of a short string.
    #[inline]
    fn word(self) -> u64 {
        self.tail().first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    /// The bytes of the text, and perhaps some more after them.
    #[inline]
    pub fn padded<'text>(self) -> &'text [u8] {
        self.storage.unwrap_or(self).tail()
    }

    #[inline]
    pub fn append_to(self, out: &mut Vec<u8>) {
        if self.size() > WORD {
            return out.extend_from_slice(self.text().as_bytes());
        }
        let end = out.len() + self.size();
        out.extend_from_slice(&self.word().to_le_bytes());
        out.truncate(end);
    }

    #[inline]
    pub fn hash_code(self) -> i64 {
        if self.hash == 0 {
            let size = self.size();
            self.edit_plain().hash =
                if size <= WORD { hash_word(self.word(), size) } else { hash_bytes(self.text().as_bytes()) };
        }
        self.hash.into()
    }

    /// The order by code points, which is that of the bytes.
    #[inline]
    pub fn order(self, other: Self) -> std::cmp::Ordering {
        if self.size().max(other.size()) <= WORD {
            return (self.word().swap_bytes(), self.size).cmp(&(other.word().swap_bytes(), other.size));
        }
        self.text().cmp(other.text())
    }

    #[inline]
    pub fn equals(self, other: Self) -> bool {
        self.size == other.size
            && if self.size() <= WORD {
                self.word() == other.word()
            } else {
                self == other || self.text() == other.text()
            }
    }
}

/// A short text is counted sooner than the standard library's loop could start.
#[inline]
pub fn count_characters(text: &str) -> usize {
    let continuations = |bytes: &[u8]| {
        let word = word_of(bytes, bytes.len());
        let ones = u64::from_le_bytes([1; WORD]);
        ((word >> 7 & !word >> 6 & ones).wrapping_mul(ones) >> 56) as usize
    };
    match text.len() {
        size @ ..=32 => size - text.as_bytes().chunks(WORD).map(continuations).sum::<usize>(),
        _ => text.chars().count(),
    }
}

/// The first `size` bytes, at most eight, as a word padded with zeros.
#[inline(always)]
fn word_of(bytes: &[u8], size: usize) -> u64 {
    let half = |at: usize| bytes[at..].first_chunk().copied().map_or(0, u32::from_le_bytes);
    match (bytes.first_chunk(), size) {
        (Some(&word), _) => u64::from_le_bytes(word) & !u64::MAX.unbounded_shl(size as u32 * 8),
        (None, 4..) => u64::from(half(0)) | u64::from(half(size - 4)) << ((size - 4) * 8),
        (None, 1..) => [0, size / 2, size - 1].into_iter().fold(0, |word, at| word | u64::from(bytes[at]) << (at * 8)),
        (None, 0) => 0,
    }
}

/// Multiplies by 2^64 over the golden ratio, and folds the product so that every bit counts.
#[inline]
fn hash_word(word: u64, size: usize) -> u32 {
    let product = u128::from(word ^ (size as u64) << 59) * 0x9e37_79b9_7f4a_7c15;
    let folded = (product >> 64) as u64 ^ product as u64;
    (folded ^ folded >> 32) as u32
}

/// The hash of a str or a bytes. As in CPython, it is zero if that is empty.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    if bytes.len() <= WORD {
        return hash_word(word_of(bytes, bytes.len()), bytes.len());
    }
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish() as u32
}

impl Value {
    /// The text of an exact `str`.
    #[inline]
    pub fn as_str<'text>(self) -> Option<&'text str> {
        self.cast::<Str>().map(Gc::text)
    }
}
