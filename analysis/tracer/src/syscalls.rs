//! The system calls that concern the tracer. All others are made from translated code, unseen.
//!
//! Those that wait are watched only so that we know when their timeouts began.

use std::ops::Range;

use libc::c_long;

use crate::Obstacle;
use crate::lane::layout::PAGE;

pub const WATCHED: [c_long; 29] = [
    libc::SYS_clone,
    libc::SYS_clone3,
    libc::SYS_fork,
    libc::SYS_vfork,
    libc::SYS_execve,
    libc::SYS_execveat,
    libc::SYS_exit,
    libc::SYS_rt_sigreturn,
    libc::SYS_mmap,
    libc::SYS_munmap,
    libc::SYS_mremap,
    libc::SYS_mprotect,
    libc::SYS_pkey_mprotect,
    libc::SYS_seccomp,
    libc::SYS_prctl,
    libc::SYS_arch_prctl,
    libc::SYS_ptrace,
    libc::SYS_setrlimit,
    libc::SYS_prlimit64,
    libc::SYS_mlockall,
    libc::SYS_open,
    libc::SYS_openat,
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_semtimedop,
    libc::SYS_io_getevents,
    libc::SYS_io_uring_enter,
];

/// What a system call means to us.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// It must be made at its own address, because it starts, replaces or ends a thread's execution.
    Control,
    /// It runs the program whose path is at this address.
    Exec {
        path: u64,
    },
    /// It changes what is mapped in a range.
    Remaps(Remap),
    /// It opens for writing the file whose path is at this address, which might be the process's own memory.
    Opens {
        path: u64,
    },
    /// It attaches to a thread, which we must let go of first.
    Attaches {
        tid: u32,
    },
    /// The process cannot be traced afterwards.
    Forbids(Obstacle),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remap {
    pub range: Range<u64>,
    /// Whether the range will be readable and executable.
    pub executable: bool,
    /// Whether it gets new contents, as opposed to new permissions or none at all.
    pub replaces: bool,
}

/// `arguments` are the first four.
pub fn effect(number: u64, arguments: [u64; 4]) -> Effect {
    const PR_SET_SYSCALL_USER_DISPATCH: i32 = 59;
    const ARCH_SHSTK_ENABLE: i32 = 0x5001;
    const RUNNABLE: i32 = libc::PROT_READ | libc::PROT_EXEC;

    let [first, second, third, fourth] = arguments;
    let remaps = |executable, replaces| {
        let end = first.saturating_add(second).saturating_add(u64::from(PAGE - 1)) & !u64::from(PAGE - 1);
        Effect::Remaps(Remap { range: first..end.max(first), executable, replaces })
    };
    let runnable = third as i32 & RUNNABLE == RUNNABLE;
    let limits_address_space = |resource: u64| resource as u32 == libc::RLIMIT_AS;
    let writes = |flags: u64| flags as i32 & libc::O_ACCMODE != libc::O_RDONLY;
    match c_long::from(number as i32) {
        libc::SYS_open if writes(second) => Effect::Opens { path: first },
        libc::SYS_openat if writes(third) => Effect::Opens { path: second },
        // A helper that hides from tracers is about to be one.
        libc::SYS_clone if first as i32 & libc::CLONE_UNTRACED != 0 => Effect::Forbids(Obstacle::UsesPtrace),
        libc::SYS_mlockall => Effect::Forbids(Obstacle::LocksMemory),
        libc::SYS_execve => Effect::Exec { path: first },
        libc::SYS_execveat => Effect::Exec { path: second },
        libc::SYS_clone | libc::SYS_clone3 | libc::SYS_fork | libc::SYS_vfork => Effect::Control,
        libc::SYS_exit | libc::SYS_rt_sigreturn => Effect::Control,
        libc::SYS_mmap if fourth as i32 & libc::MAP_FIXED != 0 => remaps(runnable, true),
        libc::SYS_mprotect | libc::SYS_pkey_mprotect => remaps(runnable, false),
        libc::SYS_munmap | libc::SYS_mremap => remaps(false, false),
        libc::SYS_seccomp if first as u32 <= libc::SECCOMP_SET_MODE_FILTER => Effect::Forbids(Obstacle::Sandboxed),
        libc::SYS_prctl if matches!(first as i32, libc::PR_SET_SECCOMP | PR_SET_SYSCALL_USER_DISPATCH) => {
            Effect::Forbids(Obstacle::Sandboxed)
        }
        libc::SYS_arch_prctl if first as i32 == ARCH_SHSTK_ENABLE => Effect::Forbids(Obstacle::ShadowStack),
        libc::SYS_setrlimit if limits_address_space(first) => Effect::Forbids(Obstacle::AddressSpaceLimited),
        libc::SYS_prlimit64 if first == 0 && limits_address_space(second) && third != 0 => {
            Effect::Forbids(Obstacle::AddressSpaceLimited)
        }
        libc::SYS_ptrace => match first as _ {
            libc::PTRACE_TRACEME => Effect::Forbids(Obstacle::UsesPtrace),
            libc::PTRACE_ATTACH | libc::PTRACE_SEIZE => Effect::Attaches { tid: second as u32 },
            _ => Effect::None,
        },
        _ => Effect::None,
    }
}
