//! Names for kernel addresses, from the running kernel's `/proc/kallsyms` if it is the one that was recorded.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Capture;
use super::table::{Binding, SymbolTable};

/// perf's name for the kernel's text. The name of a symbol follows, and the mapping's offset is its address.
const TEXT: &str = "[kernel.kallsyms]";

/// kallsyms gives no sizes. No function is longer than this, so an address further on is in something unlisted.
const LONGEST_FUNCTION: u64 = 1 << 17;

/// What a capture says about its kernel.
#[derive(Clone)]
pub(super) struct Recorded {
    release: Option<String>,
    build_id: Option<Vec<u8>>,
    /// A symbol, and the address that it had.
    anchor: Option<(Vec<u8>, u64)>,
}

impl Recorded {
    pub fn of(capture: &Capture) -> Self {
        let anchor = capture.kernel_regions.iter().find_map(|region| {
            let symbol = region.file.path.as_os_str().as_bytes().strip_prefix(TEXT.as_bytes())?;
            (region.offset != 0).then(|| (symbol.to_vec(), region.offset))
        });
        let build_id = capture.build_ids.get(Path::new(TEXT)).cloned();
        Self { release: capture.recording.machine.kernel.clone(), build_id, anchor }
    }

    /// Whether the running kernel is the same build.
    pub fn is_running(&self) -> bool {
        let same_build = match (&self.build_id, fs::read("/sys/kernel/notes")) {
            (Some(id), Ok(notes)) => memchr::memmem::find(&notes, id).is_some(),
            _ => true,
        };
        same_build && self.release == running_release()
    }

    /// Whether the recording is known to come from another system.
    pub fn is_foreign(&self) -> bool {
        self.release.is_some() && !self.is_running()
    }

    /// The symbols at the addresses that they had, or why there are none.
    pub fn symbols(&self) -> Result<SymbolTable, &'static str> {
        let elsewhere = "this is not known to be the kernel that was recorded; make the report on that machine";
        if self.is_foreign() {
            return Err(elsewhere);
        }
        let hidden = "/proc/kallsyms hides its addresses; run as root, or set kernel.kptr_restrict to 0";
        let text = fs::read("/proc/kallsyms").map_err(|_| hidden)?;
        let symbols = text.split(|&byte| byte == b'\n').filter_map(parse_line);
        // The kernel is placed at random on each boot, and its modules apart from it.
        let shift = self.anchor.as_ref().and_then(|(anchor, then)| {
            symbols.clone().find(|symbol| symbol.name == anchor).map(|symbol| then.wrapping_sub(symbol.address))
        });
        // A cut file has lost its description of the kernel, but an unmoved anchor shows that this is the same boot.
        if self.release.is_none() && shift != Some(0) {
            return Err(elsewhere);
        }
        let shift = shift.unwrap_or(0);
        let mut table = SymbolTable::default();
        for symbol in symbols.filter(|symbol| shift == 0 || !symbol.in_module) {
            let start = symbol.address.wrapping_add(shift);
            table.add(start..start.saturating_add(LONGEST_FUNCTION), false, symbol.binding, symbol.name);
        }
        if table.is_empty() { Err(hidden) } else { Ok(table.finish()) }
    }
}

/// As `uname -r` prints it.
pub(crate) fn running_release() -> Option<String> {
    fs::read_to_string("/proc/sys/kernel/osrelease").ok().map(|release| release.trim().to_owned())
}

struct Line<'a> {
    address: u64,
    binding: Binding,
    name: &'a [u8],
    in_module: bool,
}

/// Reads `ADDRESS TYPE name`, with a tab and `[module]` after some, if it names code at a known address.
fn parse_line(line: &[u8]) -> Option<Line<'_>> {
    let (address, [b' ', kind, b' ', rest @ ..]) = line.split_at_checked(16)? else { return None };
    let binding = match kind {
        b'T' => Binding::Global,
        b't' => Binding::Local,
        b'W' | b'w' => Binding::Weak,
        _ => return None,
    };
    let address = u64::from_str_radix(str::from_utf8(address).ok()?, 16).ok().filter(|&address| address != 0)?;
    let name = rest.split(|&byte| byte == b'\t').next()?;
    Some(Line { address, binding, name, in_module: name.len() < rest.len() })
}
