//! What a sampler or a perf.data file gives before anything has a name: addresses, and what changed when.
//!
//! Items may be added in any order. Addresses and stacks are interned as they come, so memory grows with the variety
//! of a run more than with its length.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jitscope_dump::jitdump;
use rustc_hash::FxHashMap;

use crate::recording::EventId;
use crate::{Error, Recording, Result};

/// The most samples, distinct stacks or branches in one input. A perf.data of 4 GB cannot have more.
const MAX_ITEMS: usize = 1 << 29;

/// Whose address it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Space {
    User,
    Kernel,
    /// A virtual machine or its hypervisor.
    Guest,
}

/// An address in some address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Site {
    pub space: Space,
    /// Zero outside user space.
    pub pid: u32,
    pub address: u64,
}

impl Site {
    pub fn new(space: Space, pid: u32, address: u64) -> Self {
        Self { space, pid: if space == Space::User { pid } else { 0 }, address }
    }
}

/// A position in [`Capture::sites`].
pub(super) type SiteId = u32;

/// A position in [`Capture::nodes`].
pub(crate) type NodeId = u32;

/// The caller of a stack's oldest frame.
pub(super) const ROOT: NodeId = NodeId::MAX;

/// A stack of addresses, as a node in a tree of callers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub site: SiteId,
    pub caller: NodeId,
}

/// What tells one file from another at the same path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    Unknown,
    Inode { device: u64, inode: u64 },
    BuildId(Vec<u8>),
}

/// What a mapping shows, by the kernel's name for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct MappedFile {
    pub path: PathBuf,
    pub identity: Identity,
}

impl MappedFile {
    /// The path without the mark that the kernel adds once a file is unlinked.
    pub fn live_path(&self) -> &Path {
        let bytes = self.path.as_os_str().as_bytes();
        Path::new(std::ffi::OsStr::from_bytes(bytes.strip_suffix(b" (deleted)").unwrap_or(bytes)))
    }

    /// The pid in its name, if this is the mapping by which a runtime points to its jitdump.
    pub fn dump_pid(&self) -> Option<u32> {
        jitdump::pid_in_file_name(self.live_path().file_name()?.to_str()?)
    }

    pub fn is_dump(&self) -> bool {
        self.dump_pid().is_some()
    }

    /// Whether this is memory that no file on disk backs, where only generated code can be.
    pub fn is_anonymous(&self) -> bool {
        const PREFIXES: [&str; 5] = ["//anon", "/dev/zero", "/anon_hugepage", "/memfd:", "/SYSV"];
        let path = self.path.as_os_str().as_bytes();
        match path {
            b"[vdso]" | b"[vsyscall]" => false,
            [] | [b'[', ..] => true,
            _ => PREFIXES.iter().any(|prefix| path.starts_with(prefix.as_bytes())),
        }
    }
}

/// An executable mapping.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    pub range: Range<u64>,
    /// Where in the file the range starts.
    pub offset: u64,
    pub file: MappedFile,
}

/// Something that happened to a process.
pub(crate) struct Change {
    pub time: u64,
    pub pid: u32,
    pub kind: ChangeKind,
}

pub(crate) enum ChangeKind {
    /// A new thread, or a new process if `parent` is another.
    Fork {
        tid: u32,
        parent: u32,
        parent_tid: u32,
    },
    /// A thread got a name, perhaps because it ran a new program.
    Name {
        tid: u32,
        name: String,
        exec: bool,
    },
    Map(Region),
}

pub(crate) struct RawSample {
    pub time: u64,
    pub period: u64,
    pub event: EventId,
    pub pid: u32,
    pub tid: u32,
    pub(super) stack: NodeId,
}

/// Addresses other than those of samples that need names at some moment.
pub(super) enum Query {
    /// A branch stack, as positions in [`Capture::taken`].
    Branches(Range<usize>),
    /// A block of the trace, with its position in [`Recording::block_frames`].
    Block { index: usize, site: SiteId },
}

/// One entry of a branch stack.
pub(super) struct Taken {
    pub from: SiteId,
    pub to: SiteId,
    pub mispredicted: bool,
}

/// A run whose addresses have no names yet.
#[derive(Default)]
pub(crate) struct Capture {
    /// What is already known: the source, the machine, the events and so on.
    pub recording: Recording,
    /// Whether times are on the clock that jitdumps use.
    pub monotonic: bool,
    pub changes: Vec<Change>,
    pub samples: Vec<RawSample>,
    /// The kernel's own text and its modules, as perf describes them.
    pub kernel_regions: Vec<Region>,
    /// The build ids that perf noted, by path.
    pub build_ids: FxHashMap<PathBuf, Vec<u8>>,
    pub(super) sites: Vec<Site>,
    pub(super) nodes: Vec<Node>,
    pub(super) queries: Vec<(u64, Query)>,
    pub(super) taken: Vec<Taken>,
    site_ids: FxHashMap<Site, SiteId>,
    /// Every node but those that directly follow their caller in `nodes`.
    node_ids: FxHashMap<Node, NodeId>,
}

impl Capture {
    pub fn change(&mut self, time: u64, pid: u32, kind: ChangeKind) {
        self.changes.push(Change { time, pid, kind });
    }

    /// Interns a stack, given innermost frame first. It must have a frame.
    pub fn stack(&mut self, chain: &[Site]) -> NodeId {
        chain.iter().rev().fold(ROOT, |caller, &site| {
            // A stack's new frames are added in a row, so most nodes follow their caller and need no hash entry.
            let (next, end) = (caller.wrapping_add(1), self.nodes.len() as NodeId);
            let follower = self.nodes.get(next as usize).filter(|node| node.caller == caller);
            if follower.is_some_and(|node| self.sites[node.site as usize] == site) {
                return next;
            }
            let node = Node { site: self.site(site), caller };
            let id = if next == end { end } else { *self.node_ids.entry(node).or_insert(end) };
            if id == end {
                self.nodes.push(node);
            }
            id
        })
    }

    pub fn sample(&mut self, time: u64, (pid, tid): (u32, u32), event: EventId, period: u64, stack: NodeId) {
        self.samples.push(RawSample { time, period, event, pid, tid, stack });
    }

    /// Adds a branch stack: for each branch its source, its target and whether it was mispredicted.
    pub fn branches(&mut self, time: u64, pid: u32, branches: impl Iterator<Item = (u64, u64, bool)>) {
        let site = |address: u64| Site::new(if address >> 63 == 0 { Space::User } else { Space::Kernel }, pid, address);
        let start = self.taken.len();
        for (from, to, mispredicted) in branches {
            let taken = Taken { from: self.site(site(from)), to: self.site(site(to)), mispredicted };
            self.taken.push(taken);
        }
        if self.taken.len() > start {
            self.queries.push((time, Query::Branches(start..self.taken.len())));
        }
    }

    pub fn is_full(&self) -> bool {
        self.samples.len().max(self.nodes.len()).max(self.taken.len()).max(self.changes.len()) >= MAX_ITEMS
    }

    /// Refuses an input that has grown past the limit.
    pub fn check_size(&self, path: &Path) -> Result<()> {
        if !self.is_full() {
            return Ok(());
        }
        Err(Error::Refused(format!(
            "{} has over {MAX_ITEMS} samples, stacks or branches; record for less time or less often",
            path.display()
        )))
    }

    /// Asks for the names of the trace's blocks, puts everything in order of time, and frees what only adding needs.
    pub(super) fn seal(&mut self) {
        let trace = self.recording.trace.take();
        for (index, block) in trace.iter().flat_map(|trace| trace.blocks.iter()).enumerate() {
            let site = self.site(Site::new(Space::User, block.pid, block.address));
            self.queries.push((block.first_seen, Query::Block { index, site }));
        }
        self.recording.trace = trace;
        (self.site_ids, self.node_ids) = Default::default();
        self.changes.sort_by_key(|change| change.time);
        self.samples.sort_by_key(|sample| sample.time);
        self.queries.sort_by_key(|&(time, _)| time);
        if let (true, Some(first), Some(last)) =
            (self.recording.span.is_empty(), self.samples.first(), self.samples.last())
        {
            self.recording.span = first.time..last.time;
        }
    }

    fn site(&mut self, site: Site) -> SiteId {
        *self.site_ids.entry(site).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() as SiteId - 1
        })
    }
}
