//! The target as the kernel shows it: its processes, its memory, and system calls made or mended on its behalf.

mod inject;
pub mod interrupted;
pub mod maps;
pub mod proc;
pub mod program;
pub mod rseq;
mod space;
pub mod timeout;

use std::io::IoSliceMut;

use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
pub use space::Space;

use crate::lane::layout::PAGE;
use crate::ptrace::Tid;

impl Tid {
    /// Reads as much as is readable from the start of `buffer`, and says how much that was.
    pub fn read(self, address: u64, buffer: &mut [u8]) -> usize {
        // The kernel promises partial results only between the parts of a request.
        let first = buffer.len().min((u64::from(PAGE) - address % u64::from(PAGE)) as usize);
        let base = address as usize;
        let parts = [
            RemoteIoVec { base, len: first },
            RemoteIoVec { base: base.wrapping_add(first), len: buffer.len() - first },
        ];
        process_vm_readv(Pid::from_raw(self.0 as i32), &mut [IoSliceMut::new(buffer)], &parts).unwrap_or(0)
    }

    pub fn read_quads<const N: usize>(self, address: u64) -> Option<[u64; N]> {
        let mut quads = [[0; 8]; N];
        (self.read(address, quads.as_flattened_mut()) == N * 8).then(|| quads.map(u64::from_le_bytes))
    }

    /// Whether the two bytes before `address` are a `syscall` instruction.
    pub fn follows_system_call(self, address: u64) -> bool {
        let mut bytes = [0; 2];
        self.read(address.wrapping_sub(2), &mut bytes) == 2 && bytes == SYSCALL
    }
}

const SYSCALL: [u8; 2] = [0x0f, 0x05];
