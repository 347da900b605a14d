//! Code and its names: a frame is an address in one version of a function.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{CodeId, FileId, FunctionId, MappingId, ProcessId};

/// An address with its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Frame {
    /// The run-time address. For a caller it is the return address less one, so that it lies in the call.
    pub address: u64,
    /// Always present: code with no name belongs to a stand-in such as `[unnamed in libc.so.6]`.
    pub function: FunctionId,
    /// The version that held the address at the time. `None` means that the address is unnamed.
    pub code: Option<CodeId>,
    pub mapping: Option<MappingId>,
    /// The address had several names and no times to choose by; the last was taken.
    pub ambiguous: bool,
    /// Innermost first: functions inlined here, then `function` itself. Empty without debug information, and in a frame
    /// that is on no stack.
    pub source: Vec<SourceFrame>,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFrame {
    /// The name of the inlined function, or `None` for the frame's own.
    pub inlined: Option<String>,
    pub file: Option<FileId>,
    pub line: Option<u32>,
}

/// All the code that goes by one name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// As the runtime gave it, such as `JS:*render app.js:3:9`. Native names are demangled.
    pub name: String,
    pub kind: Kind,
}

/// Who made a function's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Jit,
    Native,
    Kernel,
    /// Unnamed code outside any file, which is most often a JIT's.
    Unknown,
}

impl Kind {
    /// Whether a JIT made it, as far as is known.
    pub fn is_generated(self) -> bool {
        matches!(self, Self::Jit | Self::Unknown)
    }
}

/// One version of a function: a range of addresses for a stretch of time.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Code {
    pub function: FunctionId,
    pub tier: Tier,
    /// The process that made or mapped it. `None` for the kernel.
    pub process: Option<ProcessId>,
    pub mapping: Option<MappingId>,
    /// The run-time address.
    pub start: u64,
    pub size: u64,
    /// When the JIT announced it. `None` for native code and entries of perf maps.
    pub loaded: Option<u64>,
    /// When it moved or other code took any of its bytes. `None` if it lasted, as far as is known.
    pub replaced: Option<u64>,
    /// The machine code: all `size` bytes, or none. Kept for code that was seen running, and for a dump alone.
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Ascending; each entry holds up to the next. Kept with `bytes`.
    pub lines: Vec<Line>,
    /// Names of the places outside this code that it jumps to or calls, ascending. Kept with `bytes`.
    pub labels: Vec<Label>,
}

impl Code {
    /// The run-time addresses.
    pub fn range(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.size)
    }

    /// The source line of the instruction at a run-time address.
    pub fn line_at(&self, address: u64) -> Option<Line> {
        let offset = address.checked_sub(self.start)?;
        let after = self.lines.partition_point(|line| u64::from(line.offset) <= offset);
        self.lines[..after].last().copied().filter(|line| line.line != 0)
    }
}

/// How hard a JIT worked on some code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// A generated interpreter, its handlers, or a trampoline into one.
    Interpreter,
    /// Compiled quickly: Sparkplug, C1, Liftoff, .NET's tier 0.
    Baseline,
    /// Compiled well: Maglev, TurboFan, C2, .NET's tier 1, a trace.
    Optimized,
    /// Stubs, adapters, builtins and inline caches.
    Stub,
    /// A compiled regular expression.
    Regex,
    /// No machine code at all: V8 lists its bytecode in its perf map.
    Bytecode,
    /// Not JIT code, or its runtime does not say.
    Unknown,
}

/// An entry of a line table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    /// From the start of the code.
    pub offset: u32,
    pub file: FileId,
    /// Zero for code that has no line.
    pub line: u32,
}

/// The name of a branch target, or of the function whose address a slot holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    pub address: u64,
    pub name: String,
}

/// A file or a kind of anonymous memory that code ran from. One row serves every process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mapping {
    /// A path, or a name such as `[anonymous]`, `[vdso]` or `[kernel]`.
    pub path: String,
    /// Empty if unknown.
    pub build_id: Vec<u8>,
}

impl Mapping {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}
