//! Makes a stopped thread run system calls of ours, with a `syscall` instruction that it already has.

use std::io;

use libc::{c_long, user_regs_struct};
use procfs::process::{MMPermissions, MMapPath, MemoryMap};

use super::SYSCALL;
use crate::ptrace::{Stop, Stops, Tid};

/// A thread on loan. Dropping this gives it back its registers and signal mask, and leaves it stopped.
///
/// The stop is then at the exit of a system call, so the thread must [`Tid::settle`] for the kernel to restart any
/// call that it had been in.
pub struct Injector<'a> {
    tid: Tid,
    stops: &'a mut Stops,
    instruction: u64,
    /// `None` once the thread has died or been replaced.
    saved: Option<(user_regs_struct, u64)>,
}

impl<'a> Injector<'a> {
    pub fn new(tid: Tid, stops: &'a mut Stops, maps: &[MemoryMap]) -> io::Result<Self> {
        let mut code: Vec<_> = maps.iter().filter(|map| map.perms.contains(MMPermissions::EXECUTE)).collect();
        code.sort_by_key(|map| (map.pathname != MMapPath::Vdso, map.inode == 0));
        let search = |map: &MemoryMap| {
            let mut bytes = vec![0; (map.address.1 - map.address.0).min(1 << 20) as usize];
            tid.read(map.address.0, &mut bytes);
            bytes.windows(2).position(|pair| pair == SYSCALL).map(|at| map.address.0 + at as u64)
        };
        let instruction = code.into_iter().find_map(search).ok_or(io::Error::other("it makes no system calls"))?;
        let saved = Some((tid.registers()?, tid.signal_mask()?));
        tid.set_signal_mask(u64::MAX)?;
        Ok(Self { tid, stops, instruction, saved })
    }

    pub fn call(&mut self, number: c_long, arguments: &[u64]) -> io::Result<u64> {
        let gone = || io::Error::from_raw_os_error(libc::ESRCH);
        let (mut r, _) = self.saved.ok_or_else(gone)?;
        (r.rip, r.rax, r.orig_rax) = (self.instruction, number as u64, u64::MAX);
        for (register, &value) in
            [&mut r.rdi, &mut r.rsi, &mut r.rdx, &mut r.r10, &mut r.r8, &mut r.r9].into_iter().zip(arguments)
        {
            *register = value;
        }
        self.tid.set_registers(&r)?;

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
        if let Some((registers, mask)) = self.saved {
            // These fail only if the thread has been killed.
            let _ = self.tid.set_registers(&registers);
            let _ = self.tid.set_signal_mask(mask);
        }
    }
}
