//! What a run printed, in bounded memory.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read};

/// Bytes that are kept, to show where two outputs part. The rest is only hashed.
const KEPT: u64 = 64 << 10;
/// Characters of a differing line to quote.
const QUOTED: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Output {
    start: Vec<u8>,
    hash_of_rest: u64,
}

impl Output {
    pub(super) fn read(mut stream: impl Read) -> io::Result<Self> {
        let (mut start, mut chunk, mut hasher) = (Vec::new(), Vec::new(), DefaultHasher::new());
        stream.by_ref().take(KEPT).read_to_end(&mut start)?;
        while stream.by_ref().take(KEPT).read_to_end(&mut chunk)? > 0 {
            hasher.write(&chunk);
            chunk.clear();
        }
        Ok(Self { start, hash_of_rest: hasher.finish() })
    }

    /// Where this output first departs from `expected`, in words.
    pub(super) fn departure_from(&self, expected: &Self) -> String {
        if self.start == expected.start {
            return format!("after its first {} KiB", KEPT >> 10);
        }
        let agreed = self.start.iter().zip(&expected.start).take_while(|(found, expected)| found == expected).count();
        let line = self.start[..agreed].iter().filter(|&&byte| byte == b'\n').count();
        let [found, expected] = [self, expected].map(|output| {
            let text = output.start.split(|&byte| byte == b'\n').nth(line).unwrap_or_default();
            String::from_utf8_lossy(text).chars().take(QUOTED).collect::<String>()
        });
        format!("at line {}, with {found:?} in place of {expected:?}", line + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_far_into_a_long_output_is_seen() {
        let ending_in = |end: &str| Output::read(("line\n".repeat(100_000) + end).as_bytes()).unwrap();
        assert_eq!(ending_in("1"), ending_in("1"));
        assert_ne!(ending_in("1"), ending_in("2"));
        assert_eq!(ending_in("1").departure_from(&ending_in("2")), "after its first 64 KiB");
    }
}
