//! The process that tracing runs in.
//!
//! A tracer that dies while a thread is in translated code leaves nobody to give that thread's faults their true
//! addresses. So the tracer lives in a forked child that terminal signals and `kill -- -PGID` do not reach, and that
//! takes the end of its parent as a request to stop.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};

use nix::errno::Errno;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};
use nix::unistd::{ForkResult, Pid, fork, setpgid};
use procfs::FromRead;
use procfs::process::Stat;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Counts the guardian's signals, and is a futex to sleep on. A signal handler can reach only statics.
static SIGNALS: AtomicU32 = AtomicU32::new(0);
static STOP: AtomicBool = AtomicBool::new(false);

/// Lets the guardian of the caller's parent attach to the caller where Yama allows only ancestors to.
///
/// Call it in the target between `fork` and `exec`. It is async-signal-safe.
pub fn permit_tracing() {
    // SAFETY: no memory is involved. Without Yama the call fails, and is not needed.
    unsafe { libc::prctl(libc::PR_SET_PTRACER, libc::getppid() as libc::c_ulong, 0, 0, 0) };
}

/// The parent's end. Dropping it asks the guardian to stop.
pub struct Guardian {
    socket: UnixStream,
    pid: Pid,
}

/// The guardian's end.
pub struct Post {
    socket: UnixStream,
}

impl Guardian {
    /// Runs `work` in a new process, which has a copy of the caller's memory and none of its files but standard error
    /// and those in `keep`.
    ///
    /// Only the calling thread is copied, so `work` must take no lock that another thread might hold. It may allocate.
    pub fn spawn(keep: &[RawFd], work: impl FnOnce(&Post)) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        // SAFETY: the C library keeps its allocator usable across `fork`, and `work` is bound to the rule above. The
        // child never returns, so nothing of the parent's is dropped twice.
        match unsafe { fork() }? {
            ForkResult::Parent { child } => Ok(Self { socket, pid: child }),
            ForkResult::Child => {
                let post = Post { socket: theirs };
                let worked = post.settle_in(keep).is_ok() && catch_unwind(AssertUnwindSafe(|| work(&post))).is_ok();
                // SAFETY: ends the process without running the parent's exit handlers.
                unsafe { libc::_exit(i32::from(!worked)) }
            }
        }
    }

    /// The guardian's process id.
    pub fn pid(&self) -> u32 {
        self.pid.as_raw() as u32
    }

    /// Waits for the next thing that the guardian sends.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut length = [0; 8];
        self.socket.read_exact(&mut length)?;
        let mut message = vec![0; usize::from_le_bytes(length)];
        self.socket.read_exact(&mut message)?;
        postcard::from_bytes(&message).map_err(io::Error::other)
    }

    /// Asks the guardian to stop tracing. What it then sends can still be received.
    pub fn stop(&self) {
        let _ = self.socket.shutdown(Shutdown::Write);
    }
}

impl Drop for Guardian {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
        // It may have to see a thread through a slow system call, so we do not wait for it here.
        let pid = self.pid;
        let _ = std::thread::Builder::new().spawn(move || nix::sys::wait::waitpid(pid, None));
    }
}

impl Post {
    /// Sends a value to [`Guardian::receive`]. Fails if the parent is gone.
    pub fn send(&self, value: &impl Serialize) -> io::Result<()> {
        let message = postcard::to_vec(value).map_err(io::Error::other)?;
        (&self.socket).write_all(&message.len().to_le_bytes())?;
        (&self.socket).write_all(&message)
    }

    /// Whether the parent has asked us to stop, or has ended.
    pub fn should_stop(&self) -> bool {
        STOP.load(SeqCst)
    }

    /// A futex that changes whenever a tracee stops or [`Self::should_stop`] changes.
    pub(crate) fn signals(&self) -> &'static AtomicU32 {
        &SIGNALS
    }

    fn settle_in(&self, keep: &[RawFd]) -> io::Result<()> {
        extern "C" fn note(signal: libc::c_int) {
            STOP.fetch_or(signal != libc::SIGCHLD, SeqCst);
            SIGNALS.fetch_add(1, SeqCst);
        }
        setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        rename(c"trace-guardian")?;

        let noted = [Signal::SIGCHLD, Signal::SIGIO, Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];
        let ignored = [Signal::SIGPIPE, Signal::SIGXFSZ, Signal::SIGTTOU];
        let handlers = noted.map(|signal| (signal, SigHandler::Handler(note)));
        for (signal, handler) in handlers.into_iter().chain(ignored.map(|signal| (signal, SigHandler::SigIgn))) {
            // SAFETY: the handler only touches atomics.
            unsafe { sigaction(signal, &SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty())) }?;
        }
        SigSet::empty().thread_set_mask()?;

        // Holding the parent's pipes open would keep their readers waiting.
        let socket = self.socket.as_raw_fd();
        let names = std::fs::read_dir("/proc/self/fd")?.flatten().map(|entry| entry.file_name());
        let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
        for fd in open.into_iter().filter(|&fd| fd != socket && fd != libc::STDERR_FILENO && !keep.contains(&fd)) {
            // SAFETY: their owners are in frames that this process never returns to.
            unsafe { libc::close(fd) };
        }

        // The parent never writes, so SIGIO means that it has closed its end.
        // SAFETY: these commands take integers, and `recv` gets one valid byte.
        let already_closed = unsafe {
            Errno::result(libc::fcntl(socket, libc::F_SETOWN, libc::getpid()))?;
            Errno::result(libc::fcntl(socket, libc::F_SETFL, libc::O_ASYNC))?;
            libc::recv(socket, [0u8].as_mut_ptr().cast(), 1, libc::MSG_DONTWAIT) == 0
        };
        STOP.fetch_or(already_closed, SeqCst);
        Ok(())
    }
}

/// A name and a command line of its own keep the guardian alive when its parent is killed by name or by pattern.
fn rename(name: &CStr) -> io::Result<()> {
    nix::sys::prctl::set_name(name)?;
    if let Ok(Stat { arg_start: Some(start), arg_end: Some(end), .. }) = Stat::from_file("/proc/self/stat") {
        let mut line = name.to_bytes().to_vec();
        line.resize(end.saturating_sub(start + 1) as usize, 0);
        let _ =
            std::fs::File::options().write(true).open("/proc/self/mem").and_then(|us| us.write_all_at(&line, start));
    }
    Ok(())
}
