//! Reads the fields of perf's structures, in the byte order of the machine that wrote them.

/// Bytes still to be read. Every read gives `None` rather than pass the end.
#[derive(Clone, Copy)]
pub(crate) struct Fields<'a> {
    pub rest: &'a [u8],
    pub big_endian: bool,
}

impl<'a> Fields<'a> {
    /// Bytes from this machine's kernel.
    pub fn native(rest: &'a [u8]) -> Self {
        Self { rest, big_endian: cfg!(target_endian = "big") }
    }

    /// The next `length` bytes.
    pub fn take(&mut self, length: u64) -> Option<Self> {
        let rest = self.rest.split_off(..usize::try_from(length).ok()?)?;
        Some(Self { rest, ..*self })
    }

    /// The next `count` 64-bit words.
    pub fn words(&mut self, count: u64) -> Option<Self> {
        self.take(count.checked_mul(8)?)
    }

    /// Everything from `offset` on.
    pub fn at(mut self, offset: u64) -> Option<Self> {
        self.take(offset).map(|_| self)
    }

    fn little_endian<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (&(mut bytes), rest) = self.rest.split_first_chunk::<N>()?;
        self.rest = rest;
        if self.big_endian {
            bytes.reverse();
        }
        Some(bytes)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.little_endian().map(u64::from_le_bytes)
    }

    /// A word of one-bit fields, with the first in bit 0. Big-endian compilers fill such a word from the top.
    pub fn bits(&mut self) -> Option<u64> {
        self.u64().map(|word| if self.big_endian { word.reverse_bits() } else { word })
    }

    /// The remaining words.
    pub fn all_words(mut self) -> impl Iterator<Item = u64> + Clone {
        std::iter::from_fn(move || self.u64())
    }

    /// The bytes up to the first NUL.
    pub fn c_string(self) -> &'a [u8] {
        self.rest.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    /// The same, as text.
    pub fn text(self) -> String {
        String::from_utf8_lossy(self.c_string()).into_owned()
    }

    /// A string that follows its padded length.
    pub fn counted_text(&mut self) -> Option<String> {
        let length = self.u32()?;
        self.take(length.into()).map(Self::text)
    }
}
