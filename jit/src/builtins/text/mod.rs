//! Strs, and the methods that bytes and byte arrays share with them.
//!
//! No UTF-8 sequence occurs inside another, so searching, splitting and replacing work on bytes for all three classes.

pub mod case;
mod casing;
pub mod codec;
pub mod edit;
pub mod offsets;
pub mod percent;
pub mod search;
pub mod spec;
pub mod split;
pub mod template;
pub mod unicode;

use super::collection::sequence::concatenate;
use super::native::{Parameter, buffer, wrong_type};
use crate::heap::{Gc, GcVec};
use crate::object::{ByteArray, Bytes, Kind, Str, count_characters};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// Larger scratch buffers are not kept.
const SCRATCH_BYTES: usize = 1 << 20;
/// The characters below this one each have a str that is kept once it is made.
const KEPT_CHARACTERS: usize = 1 << 16;
/// Stands for a byte outside ASCII. It has no case, and is no letter, digit or space.
const OPAQUE: char = char::REPLACEMENT_CHARACTER;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Str,
    Bytes,
    ByteArray,
}

impl Flavor {
    #[inline]
    pub fn of(value: Value) -> Self {
        match value.kind() {
            Some(Kind::Str) => Self::Str,
            Some(Kind::ByteArray) => Self::ByteArray,
            _ => Self::Bytes,
        }
    }

    pub fn make(self, vm: &mut Vm, bytes: &[u8]) -> Value {
        self.make_part(vm, bytes, 0..bytes.len())
    }

    #[inline(always)]
    pub fn make_part(self, vm: &mut Vm, bytes: &[u8], range: std::ops::Range<usize>) -> Value {
        match (self, &bytes[range.clone()]) {
            (Self::Str, &[byte]) => vm.character(byte.into()),
            (Self::Str, _) => Str::from_utf8(&mut vm.heap, bytes, range).into(),
            (Self::Bytes, bytes) => vm.bytes(bytes),
            (Self::ByteArray, bytes) => {
                let bytes = GcVec::from_slice(&mut vm.heap, bytes);
                vm.heap.alloc(ByteArray { bytes }).into()
            }
        }
    }

    /// A value from the bytes that `fill` appends to a buffer that is kept for reuse.
    ///
    /// For a str, `fill` must append only whole characters. Checking that would take forty times as long as copying.
    #[inline]
    #[allow(unsafe_code)]
    fn build(self, vm: &mut Vm, fill: impl FnOnce(&mut Vm, &mut Vec<u8>) -> PyResult<()>) -> PyResult {
        let mut out = vm.take_scratch().into_bytes();
        fill(vm, &mut out)?;
        vm.check_text_size(out.len())?;
        let value = if self == Self::Str {
            debug_assert!(str::from_utf8(&out).is_ok());
            // SAFETY: the callers, all in this module, append ASCII and parts of strs cut between characters.
            vm.string(unsafe { str::from_utf8_unchecked(&out) })
        } else {
            self.make(vm, &out)
        };
        out.clear();
        vm.return_scratch(String::from_utf8(out).unwrap_or_default());
        Ok(value)
    }
}

/// The receiver of a method: a str, a bytes or a byte array.
#[derive(Clone, Copy)]
pub struct Text {
    value: Value,
    bytes: &'static [u8],
    flavor: Flavor,
    /// The str, if some of its characters take several bytes.
    wide: Option<Gc<Str>>,
}

impl Parameter for Text {
    #[inline(always)]
    fn convert(vm: &mut Vm, receiver: Value) -> PyResult<Self> {
        let value = vm.payload(receiver);
        if let Some(text) = value.cast::<Str>() {
            return Ok(Self {
                value,
                bytes: text.text().as_bytes(),
                flavor: Flavor::Str,
                wide: (!text.is_ascii).then_some(text),
            });
        }
        let bytes = buffer(value).ok_or_else(|| wrong_type(vm, "str", receiver))?;
        Ok(Self { value, bytes, flavor: Flavor::of(value), wide: None })
    }
}

impl Text {
    #[inline]
    fn is_str(self) -> bool {
        self.flavor == Flavor::Str
    }

    /// The bytes of an argument, which must be of the receiver's sort.
    #[inline(always)]
    fn like(self, vm: &mut Vm, value: Value) -> PyResult<&'static [u8]> {
        if self.is_str() { <&str>::convert(vm, value).map(str::as_bytes) } else { Parameter::convert(vm, value) }
    }

    /// A value of the receiver's class for a part of its bytes.
    #[inline(always)]
    fn part(self, vm: &mut Vm, range: std::ops::Range<usize>) -> Value {
        if range.len() == self.bytes.len() && self.flavor != Flavor::ByteArray {
            return self.value;
        }
        match self.value.cast::<Str>() {
            Some(text) if text.is_ascii => vm.substring(text, range),
            Some(wide) if range.len() > wide.size() / 4 * 3 => {
                let dropped =
                    count_characters(&wide.text()[..range.start]) + count_characters(&wide.text()[range.end..]);
                Str::counted(&mut vm.heap, &wide.text()[range], wide.chars() - dropped).into()
            }
            Some(wide) => vm.string(&wide.text()[range]),
            None => self.flavor.make_part(vm, self.bytes, range),
        }
    }

    /// A value of the receiver's class from the bytes that `fill` appends.
    #[inline]
    fn build(self, vm: &mut Vm, fill: impl FnOnce(&mut Vm, &mut Vec<u8>) -> PyResult<()>) -> PyResult {
        self.flavor.build(vm, fill)
    }

    /// The number of characters.
    #[inline]
    fn length(self) -> usize {
        self.wide.map_or(self.bytes.len(), |text| text.chars())
    }

    /// The character that starts at an offset, and the offset after it.
    #[inline(always)]
    fn letter_at(self, offset: usize) -> Option<(char, usize)> {
        match (*self.bytes.get(offset)?, self.wide) {
            (byte @ ..0x80, _) => Some((byte.into(), offset + 1)),
            (_, Some(text)) => wide_letter_at(text, offset),
            (_, None) => Some((OPAQUE, offset + 1)),
        }
    }

    /// The character that ends at an offset, and the offset of its start.
    #[inline]
    fn letter_before(self, offset: usize) -> Option<(char, usize)> {
        let last = offset.checked_sub(1)?;
        let start = self.wide.map_or(last, |text| text.text().floor_char_boundary(last));
        self.letter_at(start).map(|(letter, _)| (letter, start))
    }

    /// Each character with its bytes.
    #[inline]
    fn letters(self) -> impl Iterator<Item = (char, &'static [u8])> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let (letter, end) = self.letter_at(offset)?;
            Some((letter, &self.bytes[std::mem::replace(&mut offset, end)..end]))
        })
    }

    #[inline(always)]
    fn is_space(self, letter: char) -> bool {
        unicode::is_space(letter) && (self.is_str() || !matches!(letter, '\x1c'..='\x1f'))
    }
}

#[inline(never)]
fn wide_letter_at(text: Gc<Str>, offset: usize) -> Option<(char, usize)> {
    text.text()[offset..].chars().next().map(|letter| (letter, offset + letter.len_utf8()))
}

impl Vm {
    #[inline]
    pub fn string(&mut self, text: &str) -> Value {
        match *text.as_bytes() {
            [byte] => self.character(byte.into()),
            _ => Str::new(&mut self.heap, text).into(),
        }
    }

    #[inline(always)]
    pub fn character(&mut self, letter: char) -> Value {
        match self.builtins.ascii.get(letter as usize).and_then(|cached| cached.defined()) {
            Some(cached) => cached,
            None => self.wide_character(letter),
        }
    }

    fn wide_character(&mut self, letter: char) -> Value {
        let (code, kept) = (letter as usize, &mut self.builtins.characters);
        if let Some(&Some(text)) = kept.get(code) {
            return text.into();
        }
        let text = Str::counted(&mut self.heap, letter.encode_utf8(&mut [0; 4]), 1);
        if code < KEPT_CHARACTERS {
            kept.resize(kept.len().max(code + 1), None);
            kept[code] = Some(text);
            self.heap.pin(text);
        }
        text.into()
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &[u8]) -> Value {
        Bytes::new(&mut self.heap, bytes).into()
    }

    #[inline]
    fn take_scratch(&mut self) -> String {
        self.builtins.scratch.pop().unwrap_or_default()
    }

    #[inline]
    fn return_scratch(&mut self, mut scratch: String) {
        if scratch.capacity() <= SCRATCH_BYTES {
            scratch.clear();
            self.builtins.scratch.push(scratch);
        }
    }

    /// A str of what `write` appends to a buffer that is kept for reuse.
    #[inline]
    pub fn build_string(&mut self, write: impl FnOnce(&mut Self, &mut String) -> PyResult<()>) -> PyResult<Gc<Str>> {
        let mut out = self.take_scratch();
        write(self, &mut out)?;
        self.check_text_size(out.len())?;
        let text = Str::new(&mut self.heap, &out);
        self.return_scratch(out);
        Ok(text)
    }

    /// Joins exact strs, as at the end of an f-string.
    pub fn join_strings(&mut self, parts: &[Value]) -> PyResult {
        // A long start is appended to, so that `s = f"{s}..."` in a loop takes linear time.
        if let [first, rest @ ..] = parts
            && first.cast::<Str>().is_some_and(|first| first.size() >= Str::SHARED_FROM_BYTES)
        {
            let rest = self.join_copies(rest)?;
            return Ok(concatenate(self, *first, rest)?.unwrap_or_default());
        }
        self.join_copies(parts)
    }

    #[inline]
    fn join_copies(&mut self, parts: &[Value]) -> PyResult {
        Flavor::Str.build(self, |vm, out| {
            parts
                .iter()
                .filter_map(|part| part.cast::<Str>())
                .try_for_each(|text| vm.check_text_size(out.len() + text.size()).map(|()| text.append_to(out)))
        })
    }
}
