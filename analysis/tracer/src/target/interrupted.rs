//! Hides our interruptions of system calls from the program.
//!
//! A ptrace stop wakes a blocked thread as a signal would, and so does an ignored signal once the thread is traced.
//! The kernel restarts most calls by itself. The rest fail with `EINTR` (signal(7), "Interruption of system calls and
//! library functions by stop signals") or return a short count, though no handler ran. We restart the first kind and
//! finish the second.

use std::ops::RangeInclusive;
use std::os::unix::fs::{FileTypeExt, MetadataExt};

use libc::{c_long, user_regs_struct};

use super::program;
use crate::ptrace::Tid;

/// From the kernel's `include/linux/errno.h`. Only a tracer ever sees them.
const RESTART_CODES: RangeInclusive<i64> = 512..=516;
const ERESTARTNOHAND: i64 = 514;
const ERESTART_RESTARTBLOCK: i64 = 516;

/// Calls that have done nothing when they fail with `EINTR`.
const REPEATABLE: [c_long; 24] = [
    libc::SYS_getrandom,
    libc::SYS_epoll_wait,
    libc::SYS_epoll_pwait,
    libc::SYS_epoll_pwait2,
    libc::SYS_rt_sigtimedwait,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_io_getevents,
    libc::SYS_io_uring_enter,
    libc::SYS_accept,
    libc::SYS_accept4,
    libc::SYS_connect,
    libc::SYS_read,
    libc::SYS_readv,
    libc::SYS_recvfrom,
    libc::SYS_recvmsg,
    libc::SYS_recvmmsg,
    libc::SYS_write,
    libc::SYS_writev,
    libc::SYS_sendto,
    libc::SYS_sendmsg,
    libc::SYS_sendmmsg,
    libc::SYS_sendfile,
    libc::SYS_splice,
];

/// Whether the kernel will run the thread's system call again, unless a signal handler comes first.
pub fn will_restart(r: &user_regs_struct) -> bool {
    r.orig_rax as i64 >= 0 && RESTART_CODES.contains(&(r.rax as i64).wrapping_neg())
}

/// The registers with which the thread will get back to user mode, if no signal handler comes first.
pub fn on_return(r: &user_regs_struct) -> user_regs_struct {
    match will_restart(r) {
        true if r.rax as i64 == -ERESTART_RESTARTBLOCK => {
            user_regs_struct { rax: libc::SYS_restart_syscall as u64, ..before_call(r) }
        }
        true => before_call(r),
        false => *r,
    }
}

/// The registers from just before the call that the thread is in.
pub fn before_call(r: &user_regs_struct) -> user_regs_struct {
    user_regs_struct { rip: r.rip - 2, rax: r.orig_rax, orig_rax: u64::MAX, ..*r }
}

/// Whether the call that the thread is returning from is one that an interruption can spoil.
pub fn may_be_cut(r: &user_regs_struct) -> bool {
    REPEATABLE.contains(&(r.orig_rax as c_long))
}

/// Turns an `EINTR` into a restart, which a signal handler would turn back. Returns whether the call is now
/// such a restart.
pub fn restart_if_failed(r: &mut user_regs_struct) -> bool {
    let failed = [-i64::from(libc::EINTR), -ERESTARTNOHAND].contains(&(r.rax as i64)) && may_be_cut(r);
    if failed {
        r.rax = -ERESTARTNOHAND as u64;
    }
    failed
}

/// The rest of a transfer that stopped short. If it would have stopped short anyway, asking again moves more bytes
/// or none, and the total is still a result that the call could have had.
pub struct Remainder {
    /// The thread as it should be afterwards, with the total so far in `rax`.
    result: user_regs_struct,
    call: c_long,
    /// The fourth argument of that call.
    flags: u64,
    /// The address and length of each buffer still to do.
    buffers: Vec<[u64; 2]>,
}

impl Remainder {
    pub fn of(tid: Tid, r: &user_regs_struct) -> Option<Self> {
        if r.rax as i64 <= 0 {
            return None;
        }
        let path = |fd: u64| format!("/proc/{}/fd/{}", tid.0, fd as i32);
        let file = || std::fs::metadata(path(r.rdi)).ok();
        let is_pipe = |fd| std::fs::metadata(path(fd)).is_ok_and(|file| file.file_type().is_fifo());
        let can_block = || file().is_some_and(|file| !file.is_file());
        // `/dev/zero`, `/dev/random` and `/dev/urandom`, whose readers count on whole results.
        let is_endless = || {
            file().is_some_and(|file| file.file_type().is_char_device() && matches!(file.rdev(), 0x105 | 0x108 | 0x109))
        };
        let waits_for_all = |flags: u64| {
            flags as i32 & (libc::MSG_WAITALL | libc::MSG_PEEK) == libc::MSG_WAITALL && is_stream(path(r.rdi))
        };
        let vector = |at: u64, count: u64| -> Option<Vec<[u64; 2]>> {
            (0..count.min(1024)).map(|index| tid.read_quads(at + index * 16)).collect()
        };
        let short = r.rax < r.rdx;

        let single = vec![[r.rsi, r.rdx]];
        let (call, flags, mut buffers) = match r.orig_rax as c_long {
            call @ libc::SYS_write if short && can_block() => (call, 0, single),
            call @ libc::SYS_read if short && is_endless() => (call, 0, single),
            call @ libc::SYS_sendto if short => (call, r.r10, single),
            call @ libc::SYS_recvfrom if short && waits_for_all(r.r10) => (call, r.r10, single),
            call @ libc::SYS_getrandom => (call, 0, vec![[r.rdi, r.rsi]]),
            libc::SYS_writev if can_block() => (libc::SYS_write, 0, vector(r.rsi, r.rdx)?),
            libc::SYS_sendmsg => {
                let [at, count] = tid.read_quads(r.rsi + 16)?;
                (libc::SYS_sendto, r.rdx, vector(at, count)?)
            }
            libc::SYS_recvmsg if waits_for_all(r.rdx) => {
                // Ancillary data may end such a call early, and asking again without room for it would drop it. TCP
                // gives some with every call or with none.
                let [at, count, room, received] = tid.read_quads(r.rsi + 16)?;
                if room != 0 && (received != 0 || !protocol(path(r.rdi)).starts_with(b"TCP")) {
                    return None;
                }
                (libc::SYS_recvfrom, r.rdx, vector(at, count)?)
            }
            // Filling a pipe ends these calls without us too, and asking again would block.
            call @ libc::SYS_sendfile if !is_pipe(r.rdi) => (call, 0, vec![[0, r.r10]]),
            call @ libc::SYS_splice if !is_pipe(r.rdx) => (call, 0, vec![[0, r.r8]]),
            _ => return None,
        };

        skip(&mut buffers, r.rax);
        (!buffers.is_empty() && tid.follows_system_call(r.rip)).then_some(Self { result: *r, call, flags, buffers })
    }

    /// Registers that make the next call, at the program's own `syscall` instruction.
    pub fn next_call(&self) -> user_regs_struct {
        let [address, length] = self.buffers[0];
        let r = user_regs_struct { rax: self.call as u64, ..before_call(&self.result) };
        match self.call {
            libc::SYS_getrandom => user_regs_struct { rdi: address, rsi: length, ..r },
            libc::SYS_sendfile => user_regs_struct { r10: length, ..r },
            // It takes only what is in the pipe already.
            libc::SYS_splice => user_regs_struct { r8: length, r9: r.r9 | u64::from(libc::SPLICE_F_NONBLOCK), ..r },
            _ => user_regs_struct { rsi: address, rdx: length, r10: self.flags, r8: 0, r9: 0, ..r },
        }
    }

    /// Takes the result of that call, and says whether to make another.
    pub fn advance(&mut self, returned: i64) -> bool {
        let Ok(moved @ 1..) = u64::try_from(returned) else {
            // If a handler is due, the thread will stop for that before it gets to the call.
            return returned == -i64::from(libc::EINTR) || RESTART_CODES.contains(&-returned);
        };
        self.result.rax += moved;
        skip(&mut self.buffers, moved);
        !self.buffers.is_empty()
    }

    /// The program's registers, with all that has been transferred so far.
    pub fn result(&self) -> user_regs_struct {
        self.result
    }
}

/// Takes the first `bytes` off a list of buffers.
fn skip(buffers: &mut Vec<[u64; 2]>, mut bytes: u64) {
    buffers.retain_mut(|[address, length]| {
        let skipped = bytes.min(*length);
        (*address, *length, bytes) = (address.wrapping_add(skipped), *length - skipped, bytes - skipped);
        *length > 0
    });
}

/// Whether the socket at `path` is a byte stream, so that two reads are the same as one.
fn is_stream(path: String) -> bool {
    let name = protocol(path);
    name.starts_with(b"TCP") || name.starts_with(b"UNIX-STREAM")
}

fn protocol(socket: String) -> [u8; 32] {
    let mut name = [0; 32];
    program::attribute(socket.as_ref(), c"system.sockprotoname", &mut name);
    name
}
