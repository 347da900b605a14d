//! The timeouts of calls that we restart. The kernel would begin each one again, so that a steady trickle of ignored
//! signals could keep a call from ever returning.
#![allow(unsafe_code)]

use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::{Duration, Instant};

use libc::{c_long, user_regs_struct};

use super::proc;
use crate::Thread;
use crate::ptrace::Tid;

/// When a call should give up, and what it then returns.
#[derive(Clone, Copy, Debug)]
pub struct Deadline {
    pub at: Instant,
    pub result: i64,
}

impl Deadline {
    /// Of the call that `thread` is in, if that has a timeout.
    pub fn of(thread: Thread, r: &user_regs_struct, began: Instant) -> Option<Self> {
        Self::of_call(thread, (r.orig_rax, [r.rdi, r.rsi, r.rdx, r.r10, r.r8, r.r9]), began)
    }

    /// Whether `thread` is blocked in a call whose timeout would start again if we stopped it.
    pub fn is_pending(thread: Thread) -> bool {
        proc::blocking_call(thread).and_then(|call| Self::of_call(thread, call, Instant::now())).is_some()
    }

    fn of_call(thread: Thread, (number, arguments): (u64, [u64; 6]), began: Instant) -> Option<Self> {
        /// `IORING_ENTER_EXT_ARG`, among the flags that change what the argument means.
        const RELATIVE_TIMEOUT: (u64, u64) = (0x08, 0x68);

        let (tid, [first, _, third, fourth, fifth, _]) = (Tid(thread.tid), arguments);
        let timespec = |at: u64| {
            let [seconds, nanoseconds] = tid.read_quads(at)?;
            Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds))
        };
        let socket = |option| socket_timeout(thread.pid, first as i32, option);
        let (timeout, error) = match number as c_long {
            libc::SYS_epoll_wait | libc::SYS_epoll_pwait => {
                (Duration::from_millis((fourth as i32).try_into().ok()?), 0)
            }
            libc::SYS_epoll_pwait2 => (timespec(fourth)?, 0),
            libc::SYS_io_getevents => (timespec(fifth)?, 0),
            libc::SYS_rt_sigtimedwait => (timespec(third)?, libc::EAGAIN),
            libc::SYS_semtimedop => (timespec(fourth)?, libc::EAGAIN),
            libc::SYS_io_uring_enter if fourth & RELATIVE_TIMEOUT.1 == RELATIVE_TIMEOUT.0 => {
                (timespec(tid.read_quads::<3>(fifth)?[2])?, libc::ETIME)
            }
            libc::SYS_accept | libc::SYS_accept4 | libc::SYS_read | libc::SYS_readv => {
                (socket(libc::SO_RCVTIMEO)?, libc::EAGAIN)
            }
            libc::SYS_recvfrom | libc::SYS_recvmsg | libc::SYS_recvmmsg => (socket(libc::SO_RCVTIMEO)?, libc::EAGAIN),
            libc::SYS_write | libc::SYS_writev | libc::SYS_sendfile => (socket(libc::SO_SNDTIMEO)?, libc::EAGAIN),
            libc::SYS_sendto | libc::SYS_sendmsg | libc::SYS_sendmmsg => (socket(libc::SO_SNDTIMEO)?, libc::EAGAIN),
            libc::SYS_connect => (socket(libc::SO_SNDTIMEO)?, libc::EINPROGRESS),
            _ => return None,
        };
        Some(Self { at: began.checked_add(timeout)?, result: -i64::from(error) })
    }
}

/// Reads a timeout option through a copy of the target's descriptor, which needs Linux 5.6.
fn socket_timeout(pid: u32, fd: i32, option: i32) -> Option<Duration> {
    let open = |number, first: i32, second: i32| {
        // SAFETY: both calls take only numbers, and return a descriptor that nobody else owns.
        unsafe {
            let fd = libc::syscall(number, first, second, 0);
            (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as i32))
        }
    };
    let process = open(libc::SYS_pidfd_open, pid as i32, 0)?;
    let socket = open(libc::SYS_pidfd_getfd, process.as_raw_fd(), fd)?;
    let (mut time, mut size) = (libc::timeval { tv_sec: 0, tv_usec: 0 }, size_of::<libc::timeval>() as u32);
    // SAFETY: the kernel writes at most `size` bytes to `time`.
    unsafe { libc::getsockopt(socket.as_raw_fd(), libc::SOL_SOCKET, option, (&raw mut time).cast(), &mut size) };
    Some(Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)).filter(|timeout| !timeout.is_zero())
}
