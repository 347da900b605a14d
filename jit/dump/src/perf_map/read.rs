//! Reads perf maps as runtimes write them and as people save them.
//!
//! Accepted: `0x` on either number, either letter case, tabs, CRLF or CR, a byte order mark, blank lines and a last line
//! with no newline. Entries come in file order, which is the order of writing; they may overlap and repeat.

use memchr::{memchr2, memchr2_iter};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// V8's tags for names that end in `SCRIPT:LINE:COLUMN`. It does not escape a newline in the script's name.
const V8_SCRIPT_TAGS: [&[u8]; 5] = [b"JS:", b"Script:", b"Eval:", b"LazyCompile:", b"Function:"];

/// The most lines over which such a name is put together again.
const MOST_NAME_LINES: usize = 4;

/// One named range of code. `address + size` does not overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry<'a> {
    /// The first byte.
    pub address: u64,
    /// The length in bytes, which may be 0.
    pub size: u64,
    /// The name: usually UTF-8, never empty, and possibly with control characters.
    pub name: &'a [u8],
}

/// A line that is no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} (byte {offset}) {reason}")]
pub struct SkippedLine {
    /// Counted from 1.
    pub line: usize,
    /// Where the line starts in the file.
    pub offset: usize,
    /// What is wrong with it.
    pub reason: SkipReason,
}

/// Why a line is no entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SkipReason {
    /// The first field is not a 64-bit hexadecimal number.
    #[error("does not start with a hexadecimal address")]
    Address,
    /// The second is not, or the range passes the end of the address space.
    #[error("has no valid hexadecimal size")]
    Size,
    /// Nothing follows the size.
    #[error("has no name")]
    Name,
}

/// The entries of a perf map, and the lines that were skipped among them.
///
/// ```
/// let entry = jitscope_dump::perf_map::entries(b"0x7f00 0x2a int Main.run()\n").next().unwrap().unwrap();
/// assert_eq!((entry.address, entry.size, entry.name), (0x7f00, 42, &b"int Main.run()"[..]));
/// ```
pub fn entries(map: &[u8]) -> Entries<'_> {
    Entries { map, offset: if map.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }, lines_read: 0 }
}

/// Whether a file that starts with these bytes looks like a perf map: text with an entry among its first lines.
pub fn is_perf_map(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(4096)];
    let first_line = start.split(|&byte| byte == b'\n').next().unwrap_or_default();
    !first_line.contains(&0) && entries(start).take(8).any(|entry| entry.is_ok())
}

/// The iterator of [`entries`].
#[derive(Clone, Debug)]
pub struct Entries<'a> {
    map: &'a [u8],
    offset: usize,
    lines_read: usize,
}

impl<'a> Entries<'a> {
    /// The next line, without its newline.
    fn next_line(&mut self) -> Option<&'a [u8]> {
        let rest = self.map.get(self.offset..).filter(|rest| !rest.is_empty())?;
        let line = &rest[..memchr2_iter(b'\n', b'\r', rest).find(|&at| ends_line(&rest[at..])).unwrap_or(rest.len())];
        self.offset += line.len() + 1;
        self.lines_read += 1;
        Some(line)
    }

    /// Takes the following lines if they finish a V8 name, and gives the entry that began at `start` with them.
    fn rejoin(&mut self, start: usize) -> Option<Entry<'a>> {
        let mut ahead = self.clone();
        for _ in 1..MOST_NAME_LINES {
            let line = ahead.next_line().filter(|line| parse_line(line).is_err())?;
            if ends_in_position(line.trim_ascii_end()) {
                *self = ahead;
                return parse_line(&self.map[start..self.offset - 1]).ok();
            }
        }
        None
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Result<Entry<'a>, SkippedLine>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let offset = self.offset;
            let line = self.next_line()?;
            if line.trim_ascii_start().is_empty() {
                continue;
            }
            return Some(match parse_line(line) {
                Ok(entry) if is_unfinished(entry.name) => Ok(self.rejoin(offset).unwrap_or(entry)),
                Ok(entry) => Ok(entry),
                Err(reason) => Err(SkippedLine { line: self.lines_read, offset, reason }),
            });
        }
    }
}

/// Whether the LF or CR at the start of `text` ends a line. A name can hold a CR, so one does only before an entry or a
/// blank line.
fn ends_line(text: &[u8]) -> bool {
    match text {
        [b'\r', b'\n', ..] => false,
        [b'\r', rest @ ..] => {
            let next = &rest[..memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
            next.trim_ascii().is_empty() || parse_line(next).is_ok()
        }
        _ => true,
    }
}

fn is_unfinished(name: &[u8]) -> bool {
    !ends_in_position(name) && V8_SCRIPT_TAGS.iter().any(|tag| name.starts_with(tag))
}

/// Whether `text` ends in a colon and a number.
fn ends_in_position(text: &[u8]) -> bool {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    digits > 0 && text[..text.len() - digits].ends_with(b":")
}

fn parse_line(line: &[u8]) -> Result<Entry<'_>, SkipReason> {
    let (address, rest) = hexadecimal(line).ok_or(SkipReason::Address)?;
    let (size, rest) = hexadecimal(rest).ok_or(SkipReason::Size)?;
    address.checked_add(size).ok_or(SkipReason::Size)?;
    match rest.trim_ascii() {
        [] => Err(SkipReason::Name),
        name => Ok(Entry { address, size, name }),
    }
}

/// The first blank-separated field as a number, and what follows it.
fn hexadecimal(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let (field, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace).unwrap_or(text.len()));
    let ([b'0', b'x' | b'X', digits @ ..] | digits) = field;
    Some((u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()?, rest))
}
