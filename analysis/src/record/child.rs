//! Starts the command in two steps, so that samplers and the tracer can be in place before its first instruction.
//!
//! `std::process::Command` cannot do this: it returns only after `exec`.

use std::ffi::{CString, OsStr, OsString};
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{ForkResult, Pid, fork};

use super::Launch;
use super::command::Invocation;
use crate::recording::Exit;
use crate::{Error, Result, trace};

pub(super) struct Child {
    pid: Pid,
    program: PathBuf,
    /// A byte from us lets the child go on. It answers with an error number, or closes its end by `exec`.
    socket: UnixStream,
    released: bool,
}

impl Child {
    /// Forks a child that waits to be released.
    pub fn hold(command: &Invocation, launch: &Launch) -> Result<Self> {
        let program = PathBuf::from(&command.words[0]);
        Self::fork(command, launch).map_err(|cause| Error::Launch { program, cause })
    }

    fn fork(command: &Invocation, launch: &Launch) -> io::Result<Self> {
        let c_string = |text: &OsStr| CString::new(text.as_bytes());
        let pointers = |strings: &[CString]| -> Vec<_> {
            strings.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect()
        };
        let assignment = |(name, value): (&OsString, &OsString)| c_string(&[&**name, &**value].join("=".as_ref()));
        let path = c_string(command.find(&command.words[0])?.as_os_str())?;
        let words = command.words.iter().map(|word| c_string(word)).collect::<Result<Vec<_>, _>>()?;
        let variables = command.environment.iter().map(assignment).collect::<Result<Vec<_>, _>>()?;
        let folder = launch.folder.as_ref().map(|folder| c_string(folder.as_os_str())).transpose()?;
        let (argv, envp) = (pointers(&words), pointers(&variables));
        let (socket, mut theirs) = UnixStream::pair()?;

        // SAFETY: the child allocates nothing and takes no lock: it makes system calls on what was prepared above.
        if let ForkResult::Parent { child } = unsafe { fork() }? {
            return Ok(Self { pid: child, program: command.words[0].clone().into(), socket, released: false });
        }
        drop(socket);
        trace::permit_tracing();
        // SAFETY: the strings and the null-terminated lists of them are alive, and the child never returns.
        unsafe {
            // Rust ignores this signal, which a program must not inherit.
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
            let mut streams = [&launch.stdin, &launch.stdout, &launch.stderr].into_iter().zip(0..);
            let ready = streams
                .all(|(file, fd)| file.as_ref().is_none_or(|file| libc::dup2(file.as_raw_fd(), fd) == fd))
                && folder.as_ref().is_none_or(|folder| libc::chdir(folder.as_ptr()) == 0);
            let mut error = Errno::last_raw();
            if theirs.read_exact(&mut [0]).is_ok() {
                if ready {
                    libc::execvpe(path.as_ptr(), argv.as_ptr(), envp.as_ptr());
                    error = Errno::last_raw();
                }
                _ = theirs.write_all(&error.to_ne_bytes());
            }
            libc::_exit(127)
        }
    }

    pub fn pid(&self) -> u32 {
        self.pid.as_raw() as u32
    }

    /// Lets the child call `exec`.
    pub fn release(&mut self) {
        // If this fails the child has been killed, which `exit` will report.
        self.released = self.socket.write_all(&[1]).is_ok();
    }

    pub fn signal(&self, signal: Signal) {
        _ = kill(self.pid, signal);
    }

    /// How the child ended, once it has. It is an error if it could not `exec`.
    pub fn exit(&mut self) -> Result<Option<Exit>> {
        // SAFETY: all zeros is a valid `siginfo_t`, which `waitid` fills in as for SIGCHLD.
        let (code, status) = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            Errno::result(libc::waitid(libc::P_PID, self.pid(), &mut info, libc::WEXITED | libc::WNOHANG))
                .map_err(Error::system("wait for the command"))?;
            (info.si_code, info.si_status())
        };
        let exit = match code {
            libc::CLD_EXITED => Exit::Code(status),
            libc::CLD_KILLED | libc::CLD_DUMPED => Exit::Signal(status),
            _ => return Ok(None),
        };
        self.released = true;
        let mut error = [0; 4];
        match self.socket.set_nonblocking(true).and_then(|()| self.socket.read_exact(&mut error)) {
            Ok(()) => Err(Error::Launch {
                program: self.program.clone(),
                cause: io::Error::from_raw_os_error(i32::from_ne_bytes(error)),
            }),
            Err(_) => Ok(Some(exit)),
        }
    }
}

impl Drop for Child {
    /// A child that was never released has run nothing of the user's.
    fn drop(&mut self) {
        if !self.released {
            self.signal(Signal::SIGKILL);
            _ = nix::sys::wait::waitpid(self.pid, None);
        }
    }
}
