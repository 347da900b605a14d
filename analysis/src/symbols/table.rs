//! A sorted table of native symbols, and their demangling.

use std::cmp::Reverse;
use std::ops::Range;

use cpp_demangle::DemangleOptions;

/// How widely a symbol is seen. Of several names for one address, the first in this order is taken, as perf does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Global,
    Local,
    Weak,
}

struct Symbol {
    start: u64,
    end: u64,
    /// Whether `end` is its own, or only a limit such as the end of its section.
    sized: bool,
    binding: Binding,
    name: Range<usize>,
}

/// Symbols by address. Call [`SymbolTable::finish`] between adding and finding.
#[derive(Default)]
pub(super) struct SymbolTable {
    symbols: Vec<Symbol>,
    names: Vec<u8>,
}

impl SymbolTable {
    /// Adds a symbol. One that is not `sized` ends at the next symbol, or at the end of `range` if that is sooner.
    pub fn add(&mut self, range: Range<u64>, sized: bool, binding: Binding, name: &[u8]) {
        let at = self.names.len();
        self.names.extend_from_slice(name);
        self.symbols.push(Symbol { start: range.start, end: range.end, sized, binding, name: at..self.names.len() });
    }

    pub fn finish(mut self) -> Self {
        let names = &self.names;
        let rank = |symbol: &Symbol| {
            let name = &names[symbol.name.clone()];
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            (!symbol.sized, symbol.binding, underscores, Reverse(name.len()), name)
        };
        self.symbols.sort_unstable_by(|a, b| a.start.cmp(&b.start).then_with(|| rank(a).cmp(&rank(b))));
        // Drop aliases, and labels or inner entry points that would hide the rest of the function around them.
        self.symbols.dedup_by(|next, kept| {
            let inside = kept.sized && next.start < kept.end && (!next.sized || next.end < kept.end);
            let hidden = inside || next.start == kept.start;
            if !hidden {
                kept.end = kept.end.min(next.start);
            }
            hidden
        });
        self
    }

    pub fn is_empty(&self) -> bool {
        self.symbols.is_empty()
    }

    /// The range and the mangled name of the symbol at `address`.
    pub fn find(&self, address: u64) -> Option<(Range<u64>, &[u8])> {
        let symbol = self.symbols[..self.symbols.partition_point(|symbol| symbol.start <= address)].last()?;
        (address < symbol.end).then(|| (symbol.start..symbol.end, &self.names[symbol.name.clone()]))
    }
}

/// A Rust or C++ name as its source spells it, without parameters or hashes. Any name loses its symbol version.
pub(super) fn demangle(name: &[u8]) -> String {
    let name = String::from_utf8_lossy(name);
    let (symbol, suffix) = name.split_at(name.find('@').unwrap_or(name.len()));
    let is_version =
        suffix.trim_start_matches('@').starts_with(|c: char| c.is_ascii_uppercase()) && !suffix.contains([' ', ':']);
    let suffix = if is_version { "" } else { suffix };
    let rust = || rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    let cpp = || {
        let options = DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(symbol).ok()?.demangle_with_options(&options).ok()
    };
    // Without this test, a C function called `f` or `i` would be read as a C++ type.
    let is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    is_mangled.then(|| rust().or_else(cpp)).flatten().unwrap_or_else(|| symbol.into()) + suffix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_demangled() {
        for (mangled, readable) in [
            ("_ZN2v88internal4Heap8ScavengeEv", "v8::internal::Heap::Scavenge"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("_RNvCs1234_7mycrate3foo", "mycrate::foo"),
            ("_Znwm@plt", "operator new@plt"),
            ("f", "f"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
        ] {
            assert_eq!(demangle(mangled.as_bytes()), readable);
        }
    }

    #[test]
    fn aliases_labels_and_unsized_symbols() {
        let mut table = SymbolTable::default();
        table.add(0x10..0x30, true, Binding::Global, b"__libc_malloc");
        table.add(0x10..0x30, true, Binding::Global, b"malloc");
        table.add(0x18..0x100, false, Binding::Local, b"retry");
        table.add(0x40..0x100, false, Binding::Local, b"assembly");
        table.add(0x60..0x70, true, Binding::Local, b"last");
        let table = table.finish();
        let found = [0x2f, 0x30, 0x5f, 0x70].map(|address| table.find(address));
        assert_eq!(found, [Some((0x10..0x30, &b"malloc"[..])), None, Some((0x40..0x60, b"assembly")), None]);
    }
}
