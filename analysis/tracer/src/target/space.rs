//! One address space of the target, and the lanes that we have mapped into it.
//!
//! The lanes are parts of one memfd, which has no name in any file system. The target holds a descriptor for it only
//! while the first is mapped; later ones are made by `mremap` from the end of the one before, so that starting a
//! thread cannot change which descriptor numbers the program gets. Children do not inherit lanes.
//!
//! Between bursts a lane is *folded*: the target keeps only its first page, from which it can grow again. A whole one
//! would count against a limit on address space or locked memory that the program sets while we are not looking.

use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, IoSlice};
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;

use nix::fcntl::{FcntlArg, SealFlag, fcntl};
use nix::sys::uio::{RemoteIoVec, process_vm_writev};
use nix::unistd::Pid;

use super::inject::{Injector, Site};
use super::maps::{self, CodeMap};
use crate::lane::layout::{COOKIE, LONG_LOG, PAGE, SHORT_LOG, SIZE, STUBS};
use crate::lane::{Lane, Memory};
use crate::ptrace::{Stops, Tid};

const LANE: u64 = SIZE as u64;
/// Each lane starts on the last page of the one before.
const STRIDE: u64 = LANE - PAGE as u64;
/// Where Linux puts position-independent programs. Nothing else lands below one unless it asks to, and lanes there
/// are in reach of its data.
const PROGRAMS: Range<u64> = 0x5555_0000_0000..0x5700_0000_0000;

/// How many idle lanes keep their translations for threads to come.
const WARM_LANES: usize = 16;
/// How many lanes get a long log. A crowd of threads would take too much memory that way.
const ROOMY_LANES: usize = 12;

const WRITABLE: u64 = (libc::PROT_READ | libc::PROT_WRITE) as u64;
const RUNNABLE: u64 = (libc::PROT_READ | libc::PROT_EXEC) as u64;

pub struct Space {
    /// The process that we first saw in it.
    pub owner: u32,
    pub code: CodeMap,
    /// Lanes that no thread is using.
    pub idle: Vec<Lane>,
    file: Option<File>,
    site: Option<Site>,
    /// The address of each lane.
    mapped: Vec<u64>,
    cookie: u64,
}

impl Space {
    /// `watched` says that every thread will tell us before it changes a mapping.
    pub fn new(owner: u32, watched: bool) -> Self {
        Self {
            owner,
            code: CodeMap::new(watched),
            idle: Vec::new(),
            file: None,
            site: None,
            mapped: Vec::new(),
            cookie: fastrand::u64(1..),
        }
    }

    /// Whether `tid` runs in this address space. It does not after `exec`, or if its id has been reused.
    pub fn is_seen_by(&self, tid: Tid) -> bool {
        self.mapped.last().is_some_and(|&lane| self.is_lane(tid, lane))
    }

    fn is_lane(&self, tid: Tid, address: u64) -> bool {
        tid.read_quads(address + u64::from(COOKIE)) == Some([self.cookie])
    }

    pub fn has_lane_in(&self, range: &Range<u64>) -> bool {
        self.mapped.iter().any(|&lane| maps::overlap(range, &(lane..lane + LANE)))
    }

    /// Gives up any claim to the lanes' addresses.
    pub fn disown_lanes(&mut self) {
        self.mapped.clear();
    }

    /// Takes back a lane that a thread is done with.
    pub fn park(&mut self, lane: Lane) {
        self.idle.push(lane);
        if let Some(lane) = self.idle.iter_mut().nth_back(WARM_LANES) {
            lane.trim();
        }
    }

    /// Frees nearly all the memory of the idle lanes.
    pub fn trim(&mut self) {
        self.idle.iter_mut().for_each(Lane::trim);
    }

    fn borrow_thread<'a>(&self, tid: Tid, stops: &'a mut Stops) -> io::Result<Injector<'a>> {
        Injector::new(tid, stops, self.site.ok_or(io::ErrorKind::NotFound)?)
    }

    /// Folds the idle lanes, by way of a stopped thread.
    pub fn fold(&mut self, tid: Tid, stops: &mut Stops) {
        let mut injector = self.borrow_thread(tid, stops);
        for lane in self.idle.iter_mut().filter(|lane| !lane.folded) {
            // If this fails then so will unfolding, and the lane is replaced.
            lane.folded = true;
            if let Ok(injector) = &mut injector {
                let _ = injector.call(libc::SYS_munmap, &[lane.memory().remote(PAGE), (SIZE - PAGE).into()]);
            }
        }
    }

    /// Fails if the program has mapped something where the lane was.
    pub fn unfold(&self, lane: &mut Lane, tid: Tid, stops: &mut Stops, locked: bool) -> io::Result<()> {
        let (mut injector, address) = (self.borrow_thread(tid, stops)?, lane.memory().remote(0));
        if locked {
            injector.call(libc::SYS_munlock, &[address, PAGE.into()])?;
        }
        injector.call(libc::SYS_mremap, &[address, PAGE.into(), LANE, 0])?;
        lane.folded = false;
        open_for_writing(&mut injector, address)
    }

    /// Adds an idle lane, by way of a stopped thread.
    pub fn map_lane(&mut self, tid: Tid, stops: &mut Stops) -> io::Result<()> {
        let maps = maps::read(tid)?;
        let lowest = maps.iter().map(|map| map.address.0).find(|start| PROGRAMS.contains(start));
        let above = self.mapped.last().copied().or(lowest).unwrap_or(PROGRAMS.start);
        let hint = (above - LANE - (1 << 21)) & !((1 << 21) - 1);

        self.site = Some(Site::find(tid, &maps)?);
        let mut injector = self.borrow_thread(tid, stops)?;
        let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE) as u64;
        let address = injector.call(libc::SYS_mmap, &[hint, LANE, 0, flags, u64::MAX, 0])?;
        let memory = self.share(tid, &mut injector, address).inspect_err(|_| {
            let _ = injector.call(libc::SYS_munmap, &[address, LANE]);
        })?;
        self.mapped.push(address);
        let log_bytes = if self.mapped.len() <= ROOMY_LANES { LONG_LOG } else { SHORT_LOG };
        self.idle.push(Lane::new(memory, self.cookie, log_bytes));
        Ok(())
    }

    /// Replaces the reservation at `address` with the next part of the file.
    fn share(&mut self, tid: Tid, injector: &mut Injector, address: u64) -> io::Result<Memory> {
        let position = self.mapped.len() as u64 * STRIDE;
        let file = match (&self.file, self.mapped.last()) {
            (Some(file), Some(previous)) => {
                let flags = (libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED) as u64;
                injector.call(libc::SYS_mremap, &[previous + STRIDE, 0, LANE, flags, address])?;
                file
            }
            _ => self.file.insert(map_new_file(tid, injector, address)?),
        };
        file.set_len(position + LANE)?;
        open_for_writing(injector, address)?;
        Memory::map(file, position, address)
    }

    /// Removes the lanes, by way of a stopped thread. No thread may be in one.
    pub fn unmap_lanes(&mut self, tid: Tid, stops: &mut Stops) -> io::Result<()> {
        let mut injector = self.borrow_thread(tid, stops)?;
        let idle = std::mem::take(&mut self.idle);
        for address in std::mem::take(&mut self.mapped) {
            if self.is_lane(tid, address) {
                let folded = idle.iter().any(|lane| lane.folded && lane.memory().remote(0) == address);
                injector.call(libc::SYS_munmap, &[address, if folded { PAGE.into() } else { LANE }])?;
            }
        }
        Ok(())
    }
}

/// The first page stays executable, since a process may be forbidden to make memory executable afterwards.
fn open_for_writing(injector: &mut Injector, lane: u64) -> io::Result<()> {
    injector.call(libc::SYS_mprotect, &[lane + u64::from(PAGE), (STUBS - PAGE).into(), WRITABLE]).map(drop)
}

fn map_new_file(tid: Tid, injector: &mut Injector, address: u64) -> io::Result<File> {
    const NAME: &[u8] = b"jitscope-lanes\0";
    injector.call(libc::SYS_mprotect, &[address, PAGE.into(), WRITABLE])?;
    let place = [RemoteIoVec { base: address as usize, len: NAME.len() }];
    process_vm_writev(Pid::from_raw(tid.0 as i32), &[IoSlice::new(NAME)], &place)?;

    let fd = injector.call(libc::SYS_memfd_create, &[address, (libc::MFD_CLOEXEC | libc::MFD_ALLOW_SEALING).into()])?;
    let file = OpenOptions::new().read(true).write(true).open(format!("/proc/{}/fd/{fd}", tid.0));
    let flags = (libc::MAP_SHARED | libc::MAP_FIXED) as u64;
    let mapped = injector.call(libc::SYS_mmap, &[address, LANE, RUNNABLE, flags, fd, 0]);
    injector.call(libc::SYS_close, &[fd])?;
    let file = mapped.and(file)?;
    for advice in [libc::MADV_DONTFORK, libc::MADV_DONTDUMP] {
        injector.call(libc::SYS_madvise, &[address, LANE, advice as u64])?;
    }
    // Only a memfd can be sealed, which proves that no other thread has put some other file at that descriptor.
    fcntl(&file, FcntlArg::F_ADD_SEALS(SealFlag::F_SEAL_SHRINK))?;
    file.set_permissions(Permissions::from_mode(0o600))?;
    Ok(file)
}
