//! What `/proc` says about processes and threads (proc(5)). Any of them may vanish between two reads.

use std::fs;
use std::io;
use std::path::Path;

use procfs::FromRead;
use procfs::process::{LimitValue, Limits, Stat};

use crate::ptrace::Tid;
use crate::{Obstacle, Thread};

/// Names in these files are arbitrary bytes.
pub fn read_text(path: &str) -> io::Result<String> {
    fs::read(path).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A `status` file. We need fields that the procfs crate does not know.
pub struct Status(String);

impl Status {
    pub fn of(tid: Tid) -> io::Result<Self> {
        read_text(&format!("/proc/{}/status", tid.0)).map(Self)
    }

    fn field(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).unwrap_or("").trim()
    }

    /// Zero if the kernel is too old to have the field.
    pub fn number(&self, name: &str) -> u32 {
        self.field(name).parse().unwrap_or(0)
    }

    /// The id that the process knows itself by, which in a container is not the one that we know.
    pub fn own_pid(&self) -> u32 {
        self.field("NStgid").rsplit('\t').next().and_then(|id| id.parse().ok()).unwrap_or(self.number("Tgid"))
    }

    fn has_bit(&self, name: &str, bit: u32) -> bool {
        u64::from_str_radix(self.field(name), 16).is_ok_and(|bits| bits >> bit & 1 != 0)
    }

    /// The kernel forces the trap that ends a step on the thread, by unblocking it and resetting its action if need be.
    pub fn can_be_stepped(&self) -> bool {
        !["SigBlk", "SigIgn"].iter().any(|name| self.has_bit(name, libc::SIGTRAP as u32 - 1))
    }

    pub fn has_locked_memory(&self) -> bool {
        !self.field("VmLck").starts_with('0')
    }

    /// Whether the thread might be killed for a system call of ours.
    pub fn is_sandboxed(&self) -> bool {
        // A filter that we share, such as a container's, lets through the calls that we make ourselves.
        let is_stricter =
            |ours: Self| ["Seccomp", "Seccomp_filters"].iter().any(|&name| self.number(name) > ours.number(name));
        self.number("Seccomp") != 0 && Self::of(Tid(std::process::id())).map_or(true, is_stricter)
    }

    /// Whether the thread can safely be given a lane.
    pub fn check(&self, tid: Tid) -> Result<(), Obstacle> {
        if self.is_sandboxed() {
            return Err(Obstacle::Sandboxed);
        }
        if self.field("x86_Thread_features").contains("shstk") {
            return Err(Obstacle::ShadowStack);
        }
        let limits = Limits::from_file(format!("/proc/{}/limits", tid.0)).map_err(|_| Obstacle::Gone)?;
        match limits.max_address_space.soft_limit {
            LimitValue::Value(_) => Err(Obstacle::AddressSpaceLimited),
            LimitValue::Unlimited => Ok(()),
        }
    }
}

/// Says why `ptrace` refused to attach.
pub fn explain_refusal(tid: Tid, error: io::Error) -> Obstacle {
    match Status::of(tid) {
        Ok(status) if status.number("TracerPid") != 0 => Obstacle::Debugged(status.number("TracerPid")),
        Ok(status) if !status.field("State").starts_with(['Z', 'X']) => error.into(),
        _ => Obstacle::Gone,
    }
}

/// Whether Yama would keep us from attaching to the descendants of a process that gave us leave.
pub fn only_ancestors_may_attach() -> bool {
    let restricted = read_text("/proc/sys/kernel/yama/ptrace_scope").is_ok_and(|scope| scope.trim() != "0");
    restricted && !may_trace_anything()
}

/// Whether we have `CAP_SYS_PTRACE`. Root in a container often does not.
pub fn may_trace_anything() -> bool {
    const CAP_SYS_PTRACE: u32 = 19;
    Status::of(Tid(std::process::id())).is_ok_and(|status| status.has_bit("CapEff", CAP_SYS_PTRACE))
}

fn numbered_entries(folder: String) -> impl Iterator<Item = u32> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

pub fn threads_of(pid: u32) -> impl Iterator<Item = Thread> {
    numbered_entries(format!("/proc/{pid}/task")).map(move |tid| Thread { pid, tid })
}

fn stat(Thread { pid, tid }: Thread) -> Option<Stat> {
    Stat::from_file(format!("/proc/{pid}/task/{tid}/stat")).ok()
}

/// The threads of `root` and of its descendants.
pub fn family(root: u32) -> Vec<Thread> {
    // Without CONFIG_PROC_CHILDREN, the only way down is to ask every process for its parent.
    let parents: Option<Vec<(u32, u32)>> = (!Path::new("/proc/thread-self/children").exists()).then(|| {
        let with_parent = |pid| Some((pid, stat(Thread { pid, tid: pid })?.ppid as u32));
        numbered_entries("/proc".into()).filter_map(with_parent).collect()
    });
    let mut threads: Vec<Thread> = threads_of(root).collect();
    let mut next = 0;
    while let Some(&Thread { pid, tid }) = threads.get(next) {
        let children: Vec<u32> = match &parents {
            Some(parents) => parents.iter().filter(|(_, parent)| *parent == tid).map(|(child, _)| *child).collect(),
            None => {
                let list = read_text(&format!("/proc/{pid}/task/{tid}/children")).unwrap_or_default();
                list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
            }
        };
        // A shell that is told to record itself has us among its descendants.
        threads.extend(children.into_iter().filter(|&child| child != std::process::id()).flat_map(threads_of));
        next += 1;
    }
    threads
}

/// Whether the thread is on a processor or waiting for one.
pub fn is_running(thread: Thread) -> bool {
    stat(thread).is_some_and(|stat| stat.state == 'R')
}

/// Whether the thread waits for something other than a processor or us.
pub fn is_blocked(thread: Thread) -> bool {
    stat(thread).is_none_or(|stat| !matches!(stat.state, 'R' | 't'))
}

/// The number and arguments of the system call that the thread is blocked in, if any.
pub fn blocking_call(Thread { pid, tid }: Thread) -> Option<(u64, [u64; 6])> {
    let text = read_text(&format!("/proc/{pid}/task/{tid}/syscall")).ok()?;
    let (number, rest) = text.split_once(' ')?;
    let words = rest.split_whitespace().map_while(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    Some((number.parse().ok()?, Vec::from_iter(words.take(6)).try_into().ok()?))
}

/// Whether we could attach to the thread. Opening its memory needs the same permission, and does not disturb it.
pub fn check_access(tid: Tid) -> Result<(), Obstacle> {
    fs::File::open(format!("/proc/{}/mem", tid.0))?;
    match Status::of(tid)?.number("TracerPid") {
        0 => Ok(()),
        tracer => Err(Obstacle::Debugged(tracer)),
    }
}

pub fn exists(pid: u32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}
