//! Strings: immutable UTF-8, with the length in characters and a cached hash.
//!
//! A string's bytes are in its own tail, unless it was built by appending to a long string again and again. Then they
//! are a prefix of the tail of its `storage`, which has room to spare, so that `s += x` in a loop takes linear time.
//! A storage is a `Str` too, whose `size` is the number of bytes in use. Python code never sees one.
#![allow(unsafe_code)]

use std::hash::Hasher;

use rustc_hash::FxHasher;

use crate::heap::{Gc, Heap, Tailed, trace_fields};
use crate::value::Value;

/// The size from which appending shares storage. Copying anything shorter is cheaper.
const SHARED_FROM_BYTES: usize = 256;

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

    #[inline]
    fn head(chars: usize, size: usize) -> Self {
        assert!(size <= Self::MAX_BYTES);
        let (len, is_ascii, size) = (Value::size(chars), chars == size, size as u32);
        Self { len, storage: None, size, capacity: size, hash: 0, is_ascii, is_concatenation: false }
    }

    #[inline]
    pub fn new(heap: &mut Heap, text: &str) -> Gc<Self> {
        Self::counted(heap, text, if text.is_ascii() { text.len() } else { text.chars().count() })
    }

    /// A string from bytes that are expected to be UTF-8.
    #[inline]
    pub fn from_utf8(heap: &mut Heap, bytes: &[u8]) -> Gc<Self> {
        if bytes.is_ascii() {
            return heap.alloc_copied(Self::head(bytes.len(), bytes.len()), &[bytes]);
        }
        Self::new(heap, &String::from_utf8_lossy(bytes))
    }

    /// A string whose number of characters is known.
    #[inline]
    pub fn counted(heap: &mut Heap, text: &str, chars: usize) -> Gc<Self> {
        heap.alloc_copied(Self::head(chars, text.len()), &[text.as_bytes()])
    }

    #[inline]
    pub fn concatenate(heap: &mut Heap, left: Gc<Self>, right: Gc<Self>) -> Gc<Self> {
        let (start, added) = (left.size(), right.text().as_bytes());
        let size = start + added.len();
        let head = Self { is_concatenation: true, ..Self::head(left.chars() + right.chars(), size) };
        if start < SHARED_FROM_BYTES || start < added.len() || !left.is_concatenation {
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

    /// The parts in a row, with a separator between each two.
    #[inline]
    pub fn joined(
        heap: &mut Heap,
        parts: impl Iterator<Item = Gc<Self>> + Clone,
        separator: Option<Gc<Self>>,
    ) -> Gc<Self> {
        let (between, between_chars) = separator.map_or(("", 0), |separator| (separator.text(), separator.chars()));
        let add =
            |(size, chars), part: Gc<Self>| (size + part.size() + between.len(), chars + part.chars() + between_chars);
        let (size, chars): (usize, usize) = parts.clone().fold((0, 0), add);
        let head = Self::head(chars.saturating_sub(between_chars), size.saturating_sub(between.len()));
        let joined = heap.alloc_tailed(head, 0);
        let mut rest = joined.edit_tail(heap);
        for part in parts {
            for piece in [part.text(), between] {
                if let Some(place) = rest.split_off_mut(..piece.len()).filter(|place| !place.is_empty()) {
                    place.copy_from_slice(piece.as_bytes());
                }
            }
        }
        joined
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
        let bytes = self.storage.unwrap_or(self).tail();
        // SAFETY: the first `size` bytes of the storage were copied from whole `str`s and never change.
        unsafe { str::from_utf8_unchecked(bytes.get_unchecked(..self.size())) }
    }

    #[inline]
    pub fn hash_code(self) -> i64 {
        if self.hash == 0 {
            self.edit_plain().hash = hash_bytes(self.text().as_bytes());
        }
        self.hash.into()
    }

    #[inline]
    pub fn equals(self, other: Self) -> bool {
        self == other || self.text() == other.text()
    }
}

/// The hash of a str or a bytes. As in CPython, it is zero if that is empty.
pub fn hash_bytes(bytes: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    if bytes.is_empty() { 0 } else { (hasher.finish() as u32).max(1) }
}

impl Value {
    /// The text of an exact `str`.
    #[inline]
    pub fn as_str<'text>(self) -> Option<&'text str> {
        self.cast::<Str>().map(Gc::text)
    }
}
