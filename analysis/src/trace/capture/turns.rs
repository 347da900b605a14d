//! Lets the tracer and the recorder's timer share a target, though a thread can have only one of them attached.
//!
//! The turn is a POSIX lock, which belongs to a process and ends with it.

use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::Arc;

use jitscope_tracer::{Scope, Target};
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};

/// The right to attach to the target's threads.
#[derive(Clone, Debug)]
pub struct Turns(Arc<OwnedFd>);

impl Turns {
    /// `None` if the tracer would have to stay attached to `target` between bursts.
    pub(crate) fn for_bursts(target: Target) -> Option<Self> {
        let lock = memfd_create("jitscope-turns", MFdFlags::MFD_CLOEXEC).ok()?;
        (Scope::bursts(target) == Scope::Bursts).then(|| Self(Arc::new(lock)))
    }

    pub(super) fn descriptor(&self) -> RawFd {
        self.0.as_raw_fd()
    }

    pub(super) fn wait(&self) {
        while fcntl(&*self.0, FcntlArg::F_SETLKW(&whole(libc::F_WRLCK))) == Err(Errno::EINTR) {}
    }

    /// Takes the turn unless the other process has it.
    pub(crate) fn try_take(&self) -> bool {
        fcntl(&*self.0, FcntlArg::F_SETLK(&whole(libc::F_WRLCK))).is_ok()
    }

    pub(crate) fn give_back(&self) {
        _ = fcntl(&*self.0, FcntlArg::F_SETLK(&whole(libc::F_UNLCK)));
    }
}

fn whole(kind: libc::c_int) -> libc::flock {
    libc::flock {
        l_type: kind as libc::c_short,
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    }
}
