//! Turning strs into bytes and back, in UTF-8, ASCII and Latin-1. Also the constructor of `str`.

use std::borrow::Cow;
use std::ops::Range;

use crate::builtins::native::Parameter;
use crate::heap::Gc;
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoding {
    Utf8,
    /// UTF-8 after a byte order mark.
    Utf8Signed,
    Ascii,
    Latin1,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum OnError {
    Fail,
    Ignore,
    Replace,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Codec {
    encoding: Encoding,
    on_error: OnError,
}

impl Codec {
    pub const UTF8: Self = Self { encoding: Encoding::Utf8, on_error: OnError::Fail };

    pub fn named(vm: &mut Vm, encoding: Option<&str>, errors: Option<&str>) -> PyResult<Self> {
        let encoding =
            match encoding.filter(|name| *name != "utf-8").map(|name| name.to_lowercase().replace('_', "-")).as_deref()
            {
                None | Some("utf-8" | "utf8" | "u8") => Encoding::Utf8,
                Some("utf-8-sig") => Encoding::Utf8Signed,
                Some("ascii" | "us-ascii") => Encoding::Ascii,
                Some("latin-1" | "latin1" | "iso-8859-1" | "iso8859-1") => Encoding::Latin1,
                Some(other) => return Err(vm.unsupported(&format!("the encoding {other:?}"))),
            };
        let on_error = match errors {
            None | Some("strict") => OnError::Fail,
            Some("ignore") => OnError::Ignore,
            Some("replace") => OnError::Replace,
            Some(other) => return Err(vm.unsupported(&format!("the error handler {other:?}"))),
        };
        Ok(Self { encoding, on_error })
    }

    pub fn is_utf8(self) -> bool {
        matches!(self.encoding, Encoding::Utf8 | Encoding::Utf8Signed)
    }

    /// The codec for what follows the start of a stream.
    pub fn continued(self) -> Self {
        if self.is_utf8() { Self { encoding: Encoding::Utf8, ..self } } else { self }
    }

    #[inline]
    pub fn encode<'text>(self, vm: &mut Vm, text: &'text str) -> PyResult<Cow<'text, [u8]>> {
        match self.encoding {
            Encoding::Utf8 => Ok(text.as_bytes().into()),
            Encoding::Utf8Signed => Ok(format!("\u{feff}{text}").into_bytes().into()),
            _ if text.is_ascii() => Ok(text.as_bytes().into()),
            Encoding::Ascii => self.narrow(vm, text, "ascii", 128).map(Cow::Owned),
            Encoding::Latin1 => self.narrow(vm, text, "latin-1", 256).map(Cow::Owned),
        }
    }

    fn narrow(self, vm: &mut Vm, text: &str, name: &str, limit: u32) -> PyResult<Vec<u8>> {
        let mut bytes = Vec::with_capacity(text.len());
        for (index, letter) in text.chars().enumerate() {
            match self.on_error {
                _ if u32::from(letter) < limit => bytes.push(letter as u8),
                OnError::Ignore => {}
                OnError::Replace => bytes.push(b'?'),
                OnError::Fail => {
                    let count = text.chars().skip(index).take_while(|&letter| u32::from(letter) >= limit).count();
                    let (text, reason) = (vm.string(text), format!("ordinal not in range({limit})"));
                    return Err(failure(vm, Exception::UnicodeEncodeError, name, text, index..index + count, &reason));
                }
            }
        }
        Ok(bytes)
    }

    pub fn decode<'bytes>(self, vm: &mut Vm, mut bytes: &'bytes [u8]) -> PyResult<Cow<'bytes, str>> {
        vm.check_text_size(bytes.len().saturating_mul(3))?;
        if self.encoding == Encoding::Utf8Signed {
            bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        }
        if let Some(text) = str::from_utf8(bytes).ok().filter(|text| self.is_utf8() || text.is_ascii()) {
            return Ok(text.into());
        }
        if self.encoding == Encoding::Latin1 {
            return Ok(bytes.iter().copied().map(char::from).collect());
        }
        let (mut text, mut offset) = (String::new(), 0);
        while let Some(&byte) = bytes.get(offset) {
            let (valid, invalid) = match self.is_utf8().then(|| bytes[offset..].utf8_chunks().next()).flatten() {
                Some(chunk) => {
                    text.push_str(chunk.valid());
                    (chunk.valid().len(), chunk.invalid().len())
                }
                None if byte.is_ascii() => {
                    text.push(byte.into());
                    (1, 0)
                }
                None => (0, 1),
            };
            offset += valid;
            match self.on_error {
                OnError::Fail if invalid > 0 => return self.undecodable(vm, bytes, offset..offset + invalid),
                OnError::Replace if invalid > 0 => text.push(char::REPLACEMENT_CHARACTER),
                _ => {}
            }
            offset += invalid;
        }
        Ok(text.into())
    }

    fn undecodable<T>(self, vm: &mut Vm, bytes: &[u8], range: Range<usize>) -> PyResult<T> {
        let (name, reason) = match bytes[range.start] {
            _ if !self.is_utf8() => ("ascii", "ordinal not in range(128)"),
            ..0xc2 | 0xf5.. => ("utf-8", "invalid start byte"),
            _ if range.end == bytes.len() => ("utf-8", "unexpected end of data"),
            _ => ("utf-8", "invalid continuation byte"),
        };
        let bytes = vm.bytes(bytes);
        Err(failure(vm, Exception::UnicodeDecodeError, name, bytes, range, reason))
    }
}

#[cold]
fn failure(vm: &mut Vm, class: Exception, name: &str, object: Value, at: Range<usize>, reason: &str) -> Raised {
    let arguments = [vm.string(name), object, Value::size(at.start), Value::size(at.end), vm.string(reason)];
    vm.error_with(class, &arguments)
}

pub fn encode(vm: &mut Vm, text: &str, encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    let bytes = Codec::named(vm, encoding, errors)?.encode(vm, text)?;
    Ok(vm.bytes(&bytes))
}

pub fn decode(vm: &mut Vm, bytes: &[u8], encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    let text = Codec::named(vm, encoding, errors)?.decode(vm, bytes)?;
    Ok(vm.string(&text))
}

pub fn new_str(vm: &mut Vm, object: Option<Value>, encoding: Option<&str>, errors: Option<&str>) -> PyResult {
    match object {
        None => Ok(vm.string("")),
        Some(object) if encoding.or(errors).is_none() => vm.str(object).map(Gc::value),
        Some(object) => Parameter::convert(vm, object).and_then(|bytes| decode(vm, bytes, encoding, errors)),
    }
}
