//! Makes a stopped thread run system calls of ours.
//!
//! It makes them from a *lifeline*: code in the padding after the vDSO, which goes on to give the thread back its
//! signal mask and registers. So a thread that loses its tracer half way carries on by itself. Where there is no room
//! for that, we borrow a `syscall` instruction of the program's.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use libc::{c_long, user_regs_struct};
use procfs::process::{MMPermissions, MMapPath, MemoryMap};

use super::{SYSCALL, interrupted};
use crate::ptrace::{Stop, Stops, Tid};
use crate::translate::asm::{Asm, Reg};

const LIFELINE_BYTES: usize = 160;

/// Where in an address space to make calls from.
#[derive(Clone, Copy, Debug)]
pub enum Site {
    Lifeline(u64),
    Borrowed(u64),
}

impl Site {
    pub fn find(tid: Tid, maps: &[MemoryMap]) -> io::Result<Self> {
        if let Some(end) = maps.iter().find(|map| map.pathname == MMapPath::Vdso).map(|map| map.address.1) {
            // The margin is for the zeros at the end of the image's last section header.
            let mut tail = [1; LIFELINE_BYTES + 32];
            tid.read(end - tail.len() as u64, &mut tail);
            let start = end - LIFELINE_BYTES as u64;
            if tail.iter().all(|&byte| byte == 0) && overwrite(tid, start, &[0]).is_ok() {
                return Ok(Self::Lifeline(start));
            }
        }
        let mut code: Vec<_> = maps.iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE)).collect();
        code.sort_by_key(|map| (map.pathname != MMapPath::Vdso, map.inode == 0));
        let search = |map: &MemoryMap| {
            let mut bytes = vec![0; (map.address.1 - map.address.0).min(1 << 20) as usize];
            tid.read(map.address.0, &mut bytes);
            memchr::memmem::find(&bytes, &SYSCALL).map(|at| Self::Borrowed(map.address.0 + at as u64))
        };
        code.into_iter().find_map(search).ok_or(io::Error::other("it makes no system calls"))
    }

    fn address(self) -> u64 {
        let (Self::Lifeline(address) | Self::Borrowed(address)) = self;
        address
    }
}

/// Writes to the target's memory whatever its protection, as a debugger does.
pub fn overwrite(tid: Tid, address: u64, bytes: &[u8]) -> io::Result<()> {
    File::options().write(true).open(format!("/proc/{}/mem", tid.0))?.write_all_at(bytes, address)
}

/// A system call, then the way back to the state `r` and the signal mask `mask`. Nothing in it changes the flags.
fn lifeline(start: u64, r: &user_regs_struct, mask: u64) -> Vec<u8> {
    let r = interrupted::on_return(r);
    let mut asm = Asm::default();
    let call = |asm: &mut Asm, values: &[(u8, u64)], instruction: &[u8]| {
        values.iter().for_each(|&(reg, value)| asm.set(Reg(reg), value));
        asm.raw(instruction);
    };
    let (number, how) = (libc::SYS_rt_sigprocmask as u64, libc::SIG_SETMASK as u64);
    asm.raw(&SYSCALL);
    call(&mut asm, &[(0, number), (7, how), (6, start + LIFELINE_BYTES as u64 - 8), (2, 0), (10, 8)], &SYSCALL);
    let saved =
        [(0, r.rax), (1, r.rcx), (2, r.rdx), (6, r.rsi), (7, r.rdi), (8, r.r8), (9, r.r9), (10, r.r10), (11, r.r11)];
    call(&mut asm, &saved, &[0xff, 0x25, 0, 0, 0, 0]); // jmp [rip]
    asm.raw(&r.rip.to_le_bytes());
    asm.bytes.resize(LIFELINE_BYTES - 8, 0);
    asm.raw(&mask.to_le_bytes());
    asm.bytes
}

/// `r`, about to make a system call at `site`.
fn calling(mut r: user_regs_struct, site: Site, number: c_long, arguments: &[u64]) -> user_regs_struct {
    (r.rip, r.rax, r.orig_rax) = (site.address(), number as u64, u64::MAX);
    let registers = [&mut r.rdi, &mut r.rsi, &mut r.rdx, &mut r.r10, &mut r.r8, &mut r.r9];
    registers.into_iter().zip(arguments).for_each(|(register, &value)| *register = value);
    r
}

/// Has a stopped thread make one call when it next runs, with no more help from us.
pub fn leave_to_call(tid: Tid, site: Site, number: c_long, arguments: &[u64]) -> io::Result<()> {
    let Site::Lifeline(start) = site else { return Err(io::ErrorKind::Unsupported.into()) };
    let registers = tid.registers()?;
    overwrite(tid, start, &lifeline(start, &registers, tid.signal_mask()?))?;
    tid.set_registers(&calling(registers, site, number, arguments))
}

/// A thread on loan. Dropping this gives it back its registers and signal mask, and leaves it stopped.
///
/// The stop is then at the exit of a system call, so the thread must [`Tid::settle`] for the kernel to restart any
/// call that it had been in.
pub struct Injector<'a> {
    tid: Tid,
    stops: &'a mut Stops,
    site: Site,
    /// `None` once the thread has died or been replaced.
    saved: Option<(user_regs_struct, u64)>,
}

impl<'a> Injector<'a> {
    pub fn new(tid: Tid, stops: &'a mut Stops, site: Site) -> io::Result<Self> {
        let (registers, mask) = (tid.registers()?, tid.signal_mask()?);
        let injector = Self { tid, stops, site, saved: Some((registers, mask)) };
        if let Site::Lifeline(start) = site {
            overwrite(tid, start, &lifeline(start, &registers, mask))?;
            tid.set_registers(&calling(registers, site, libc::SYS_getpid, &[]))?;
        }
        tid.set_signal_mask(u64::MAX)?;
        Ok(injector)
    }

    pub fn call(&mut self, number: c_long, arguments: &[u64]) -> io::Result<u64> {
        let gone = || io::Error::from_raw_os_error(libc::ESRCH);
        let (registers, _) = self.saved.ok_or_else(gone)?;
        self.tid.set_registers(&calling(registers, self.site, number, arguments))?;

        let (mut signal, mut call_stops) = (0, 0);
        while call_stops < 2 {
            self.tid.run_to_system_call(std::mem::take(&mut signal))?;
            match self.stops.next_of(self.tid)? {
                Stop::SystemCall => call_stops += 1,
                // It cannot be blocked. The thread joins the others in their stop when it next settles.
                Stop::Signal(libc::SIGSTOP) => signal = libc::SIGSTOP,
                Stop::Signal(_) => return Err(io::Error::other("a system call of ours faulted")),
                Stop::Interrupted | Stop::Group | Stop::Spawned => {}
                stop @ (Stop::Ended | Stop::Exec) => {
                    self.saved = None;
                    self.stops.put_back(self.tid, stop);
                    return Err(gone());
                }
            }
        }
        match self.tid.registers()?.rax as i64 {
            error @ -4095..0 => {
                let cause = io::Error::from_raw_os_error(-error as i32);
                Err(io::Error::other(format!("system call {number}, which we made in it, failed: {cause}")))
            }
            result => Ok(result as u64),
        }
    }
}

impl Drop for Injector<'_> {
    fn drop(&mut self) {
        // These fail only if the thread has been killed. It is safe to lose us between any two.
        if let Some((registers, mask)) = self.saved {
            let _ = self.tid.set_signal_mask(mask);
            let _ = self.tid.set_registers(&registers);
            if let Site::Lifeline(start) = self.site {
                let _ = overwrite(self.tid, start, &[0; LIFELINE_BYTES]);
            }
        }
    }
}
