//! Decodes line tables, and undoes what real writers do to them.
//!
//! - V8 and LLVM add 0x40 to every address, to suit perf before September 2022.
//! - Erlang's first entries can lie before the function.
//! - V8 sometimes writes garbage, NULs included, for a file name.
//! - A file name of the single byte 0xFF means "the same file again".

use std::ops::Range;

use super::cursor::Cursor;
use super::{DebugInfo, Function, Header, Load};

/// The size of the ELF header that old versions of perf forgot to add.
const OLD_PERF_BIAS: u64 = 0x40;
const V8_RESERVED: u32 = 0xdead_beef;
/// How far outside its function an entry may lie and still be taken for an entry, not for garbage.
const SLACK: u64 = 1 << 16;
/// The bias belongs to the writer, so this many tables settle it for the whole dump.
const TABLES_TO_JUDGE: usize = 64;

/// The source line of the instructions from `offset` up to the next entry or the end of the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    /// Bytes from the start of the code; always inside it. Of entries with equal offsets, the last holds.
    pub offset: u32,
    /// Counted from 1; 0 means none.
    pub line: u32,
    /// The format calls this the discriminator. V8 puts the column here.
    pub column: u32,
    /// Empty if the writer gave garbage.
    pub file: &'a [u8],
}

/// The iterator of [`Function::lines`], in the writer's order.
#[derive(Clone, Debug)]
pub struct Lines<'a> {
    entries: Cursor<'a>,
    remaining: u64,
    /// The code's addresses, as the table counts them.
    code: Range<u64>,
    previous_file: &'a [u8],
}

impl<'a> Lines<'a> {
    pub(super) fn new(table: Option<DebugInfo<'a>>, load: &Load, bias: u64) -> Self {
        let empty = (Cursor { rest: &[], big_endian: false }, 0);
        let (entries, remaining) = table.map_or(empty, |table| (table.entries, table.count));
        let code = load.address.saturating_add(bias)..load.end().saturating_add(bias);
        Self { entries, remaining, code, previous_file: &[] }
    }

    /// The next entry's address as written, its line, its column and its file.
    fn next_entry(&mut self) -> Option<(u64, u32, u32, &'a [u8])> {
        self.remaining = self.remaining.checked_sub(1)?;
        let (address, line, column) = (self.entries.u64()?, self.entries.u32()?, self.entries.u32()?);
        let mut file = match self.entries.string()? {
            [0xff] => self.previous_file,
            file => file,
        };
        // If no entry starts here, the NUL was part of a garbage name.
        while self.remaining > 0 && !self.is_at_entry() && self.entries.string().is_some() {
            file = &[];
        }
        if self.remaining == 0 && file != self.previous_file && self.entries.rest.iter().any(|&byte| byte != 0) {
            file = &[];
        }
        self.previous_file = file;
        Some((address, line, column, file))
    }

    fn is_at_entry(&self) -> bool {
        let plausible = self.code.start.saturating_sub(SLACK)..self.code.end.saturating_add(SLACK);
        { self.entries }.u64().is_none_or(|address| plausible.contains(&address))
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Line<'a>;

    fn next(&mut self) -> Option<Line<'a>> {
        loop {
            let (address, line, column, file) = self.next_entry()?;
            if address < self.code.end && !self.code.is_empty() {
                return Some(Line { offset: address.saturating_sub(self.code.start) as u32, line, column, file });
            }
        }
    }
}

/// What the writer added to its line addresses.
///
/// One entry in the first 0x40 bytes of its function rules the bias out. Otherwise V8's signature, an entry past the
/// end of its function, or tables that all start at exactly 0x40 prove it.
pub(super) fn detect_bias<'a>(header: &Header, functions: impl Iterator<Item = Function<'a>>) -> u64 {
    let (mut overruns, mut all_start_at_bias) = (false, true);
    for function in functions.filter(|function| function.debug_info.is_some()).take(TABLES_TO_JUDGE) {
        let mut lines = function.lines();
        let addresses = std::iter::from_fn(|| lines.next_entry()).map(|(address, ..)| address);
        for (position, address) in addresses.enumerate() {
            let offset = address.saturating_sub(function.load.address);
            if offset < OLD_PERF_BIAS {
                return 0;
            }
            overruns |= address > function.load.end();
            all_start_at_bias &= position > 0 || offset == OLD_PERF_BIAS;
        }
    }
    if header.reserved == V8_RESERVED || overruns || all_start_at_bias { OLD_PERF_BIAS } else { 0 }
}
