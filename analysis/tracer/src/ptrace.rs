//! The parts of ptrace(2) that we use. nix has no names for real-time signals, which must pass through unchanged.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::io;
use std::mem::MaybeUninit;

use libc::user_regs_struct;
use nix::errno::Errno;

/// A thread that we are attached to, or mean to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tid(pub u32);

/// Why a thread has stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Ended,
    /// A signal is about to be delivered.
    Signal(i32),
    /// We interrupted it, it is new, or its process was continued. It is on its way back to user mode.
    Interrupted,
    /// Its process was stopped by job control.
    Group,
    /// At the entry or exit of a system call.
    SystemCall,
    /// In `clone`, `fork` or `vfork`.
    Spawned,
    Exec,
}

impl Stop {
    /// The signal to pass on when the thread is let go, or zero.
    pub fn signal(self) -> i32 {
        if let Self::Signal(signal) = self { signal } else { 0 }
    }
}

/// A `siginfo_t`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SignalInfo {
    number: i32,
    errno: i32,
    /// Positive if the kernel raised the signal.
    pub code: i32,
    /// For faults. For a signal from a process, the low half is its id.
    pub address: u64,
    rest: [u64; 13],
}

impl SignalInfo {
    /// Whether the thread's own last instruction raised it.
    pub fn is_fault(&self) -> bool {
        self.code > 0
            && matches!(self.number, libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGTRAP)
    }
}

impl Tid {
    /// For requests whose arguments are plain numbers.
    fn request(self, request: libc::c_uint, data: usize) -> io::Result<()> {
        // SAFETY: callers pass only requests that take no pointer.
        Errno::result(unsafe { libc::ptrace(request as _, self.0, 0usize, data) })?;
        Ok(())
    }

    /// For requests that fill at most a `T`, which must be made of integers. Some of them want its size.
    fn get<T>(self, request: libc::c_uint) -> io::Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the kernel writes within `value`, and any bits are a valid `T`.
        unsafe {
            Errno::result(libc::ptrace(request as _, self.0, size_of::<T>(), value.as_mut_ptr()))?;
            Ok(value.assume_init())
        }
    }

    /// For requests that read a `T`.
    fn set<T>(self, request: libc::c_uint, value: &T) -> io::Result<()> {
        // SAFETY: the kernel reads within `value`.
        Errno::result(unsafe { libc::ptrace(request as _, self.0, size_of::<T>(), std::ptr::from_ref(value)) })?;
        Ok(())
    }

    /// Attaches without stopping the thread. With `follow`, its new threads and children are attached from birth.
    pub fn seize(self, follow: bool) -> io::Result<()> {
        let spawns = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK;
        let options = libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_TRACEEXEC | if follow { spawns } else { 0 };
        self.request(libc::PTRACE_SEIZE as _, options as usize)
    }

    /// Asks for a stop. Any kind of stop satisfies the request.
    pub fn interrupt(self) -> io::Result<()> {
        self.request(libc::PTRACE_INTERRUPT as _, 0)
    }

    pub fn resume(self, signal: i32) -> io::Result<()> {
        self.request(libc::PTRACE_CONT as _, signal as usize)
    }

    /// Delivers `signal`, if not zero, and stops again before the next instruction: the handler's first, if any.
    pub fn settle(self, signal: i32) -> io::Result<()> {
        self.interrupt()?;
        self.resume(signal)
    }

    pub fn run_to_system_call(self, signal: i32) -> io::Result<()> {
        self.request(libc::PTRACE_SYSCALL as _, signal as usize)
    }

    pub fn step(self) -> io::Result<()> {
        self.request(libc::PTRACE_SINGLESTEP as _, 0)
    }

    /// Leaves the thread stopped until its process is continued.
    pub fn listen(self) -> io::Result<()> {
        self.request(libc::PTRACE_LISTEN as _, 0)
    }

    pub fn detach(self, signal: i32) -> io::Result<()> {
        self.request(libc::PTRACE_DETACH as _, signal as usize)
    }

    pub fn registers(self) -> io::Result<user_regs_struct> {
        self.get(libc::PTRACE_GETREGS as _)
    }

    pub fn set_registers(self, registers: &user_regs_struct) -> io::Result<()> {
        self.set(libc::PTRACE_SETREGS as _, registers)
    }

    pub fn signal_info(self) -> io::Result<SignalInfo> {
        self.get(libc::PTRACE_GETSIGINFO as _)
    }

    /// Whether a fault waits to be delivered. The kernel reports an interruption first.
    pub fn has_pending_fault(self) -> io::Result<bool> {
        let mut queue = [SignalInfo { number: 0, errno: 0, code: 0, address: 0, rest: [0; 13] }; 32];
        let range = libc::ptrace_peeksiginfo_args { off: 0, flags: 0, nr: queue.len() as i32 };
        // SAFETY: the kernel reads `range`, and writes at most that many entries of `queue`.
        let count = unsafe { libc::ptrace(libc::PTRACE_PEEKSIGINFO as _, self.0, &range, queue.as_mut_ptr()) };
        let Some(fault) = queue[..Errno::result(count)? as usize].iter().rfind(|info| info.is_fault()) else {
            return Ok(false);
        };
        // A true fault is never blocked, but a program can queue a forged one for itself.
        Ok(self.signal_mask()? >> (fault.number - 1) & 1 == 0)
    }

    pub fn set_signal_info(self, info: &SignalInfo) -> io::Result<()> {
        self.set(libc::PTRACE_SETSIGINFO as _, info)
    }

    pub fn signal_mask(self) -> io::Result<u64> {
        self.get(libc::PTRACE_GETSIGMASK as _)
    }

    pub fn set_signal_mask(self, mask: u64) -> io::Result<()> {
        self.set(libc::PTRACE_SETSIGMASK as _, &mask)
    }

    /// At a [`Stop::Exec`], the id that the thread had before.
    pub fn former(self) -> io::Result<Tid> {
        self.get::<u64>(libc::PTRACE_GETEVENTMSG as _).map(|tid| Tid(tid as u32))
    }

    /// At a [`Stop::SystemCall`], whether the call has yet to run.
    pub fn is_entering_call(self) -> io::Result<bool> {
        self.get::<u8>(libc::PTRACE_GET_SYSCALL_INFO as _).map(|op| op == libc::PTRACE_SYSCALL_INFO_ENTRY)
    }

    /// The address of the thread's `struct rseq`, if it has one and the kernel (5.13 or later) will say.
    pub fn rseq_area(self) -> Option<u64> {
        self.get::<u64>(libc::PTRACE_GET_RSEQ_CONFIGURATION as _).ok().filter(|&address| address != 0)
    }
}

/// The stops of all our tracees, in order.
#[derive(Default)]
pub struct Stops {
    /// Those that came while we waited for one thread.
    deferred: VecDeque<(Tid, Stop)>,
}

impl Stops {
    /// Fails if we have no tracees.
    pub fn poll(&mut self) -> io::Result<Option<(Tid, Stop)>> {
        self.deferred.pop_front().map_or_else(|| wait(libc::WNOHANG), |stop| Ok(Some(stop)))
    }

    /// Waits for `tid`. Waiting for it alone could hang: a dead leader is reported only after its other threads.
    pub fn next_of(&mut self, tid: Tid) -> io::Result<Stop> {
        loop {
            match wait(0)? {
                Some((stopped, stop)) if stopped == tid => return Ok(stop),
                other => self.deferred.extend(other),
            }
        }
    }

    pub fn put_back(&mut self, tid: Tid, stop: Stop) {
        self.deferred.push_back((tid, stop));
    }
}

fn wait(flags: i32) -> io::Result<Option<(Tid, Stop)>> {
    let mut status = 0;
    // SAFETY: `status` is a valid place for the result.
    let tid = Errno::result(unsafe { libc::waitpid(-1, &mut status, flags | libc::__WALL) })?;
    let stop = match (libc::WSTOPSIG(status), status >> 16) {
        _ if !libc::WIFSTOPPED(status) => Stop::Ended,
        (signal, 0) if signal == libc::SIGTRAP | 0x80 => Stop::SystemCall,
        (signal, 0) => Stop::Signal(signal),
        (libc::SIGTRAP, libc::PTRACE_EVENT_STOP) => Stop::Interrupted,
        (_, libc::PTRACE_EVENT_STOP) => Stop::Group,
        (_, libc::PTRACE_EVENT_EXEC) => Stop::Exec,
        _ => Stop::Spawned,
    };
    Ok((tid != 0).then_some((Tid(tid as u32), stop)))
}
