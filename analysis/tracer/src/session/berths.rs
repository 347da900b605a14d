//! Puts threads into lanes, and takes lanes back.

use std::cell::RefCell;
use std::rc::Rc;

use libc::user_regs_struct;

use super::stops::{Outcome, attached};
use super::{Activity, Berth, Errand, Goal, Scope, Tracee, Tracer};
use crate::lane::layout::TARGET;
use crate::ptrace::Tid;
use crate::target::proc::Status;
use crate::target::{Space, interrupted, rseq};
use crate::translate::routines::routines;
use crate::{Gap, Obstacle, Sink, Thread, syscalls};

const USER_CODE_SEGMENT_64: u64 = 0x33;
const TRAP_FLAG: u64 = 1 << 8;

/// Whether a stopped thread can make system calls for us without harm.
fn can_be_borrowed(tid: Tid, registers: &user_regs_struct) -> bool {
    let is_plain = registers.eflags & TRAP_FLAG == 0 && !rseq::is_imminent(tid, registers);
    is_plain && Status::of(tid).is_ok_and(|status| !status.is_sandboxed())
}

impl<S: Sink> Tracer<'_, S> {
    pub(super) fn berths(&self) -> impl Iterator<Item = &Berth> {
        self.tracees.iter().filter_map(|tracee| tracee.berth.as_ref())
    }

    /// Frees the translations of all lanes, so that no path will run again before it is defined again. Does nothing,
    /// and returns false, while a lane is in use.
    pub fn forget_translations(&mut self) -> bool {
        let idle = self.berths().next().is_none();
        if idle {
            self.spaces.values().for_each(|space| space.borrow_mut().trim());
        }
        idle
    }

    /// Ends the thread's stream and frees its lane for the next thread.
    pub(super) fn vacate(&mut self, tracee: &mut Tracee) {
        let Some(Berth { thread, mut lane, space, stale }) = tracee.berth.take() else { return };
        lane.drain_all(thread, self.sink);
        self.sink.gap(thread, Gap::End);
        if stale {
            lane.cache.flush();
        }
        self.list_mourners(None);
        space.borrow_mut().park(lane);
    }

    /// After a burst, folds the lanes of the thread's process. Returns whether that took system calls.
    pub(super) fn fold(&mut self, thread: Thread, registers: &user_regs_struct) -> bool {
        let Some(space) = self.spaces.get(&thread.pid) else { return false };
        let (mut space, tid) = (space.borrow_mut(), Tid(thread.tid));
        let due = self.scope != Scope::Everything
            && space.idle.iter().any(|lane| !lane.folded)
            && self.tracees.iter().all(|other| other.goal != Goal::Trace)
            && space.is_seen_by(tid)
            && can_be_borrowed(tid, registers);
        if due {
            space.fold(tid, &mut self.stops);
        }
        due
    }

    /// Takes the lanes out of the thread's process, unless one is in use.
    pub(super) fn clean_up(&mut self, thread: Thread, registers: &user_regs_struct) {
        let (Some(space), tid) = (self.spaces.remove(&thread.pid), Tid(thread.tid)) else { return };
        let mut shared = space.borrow_mut();
        if !self.berths().any(|berth| Rc::ptr_eq(&berth.space, &space))
            && shared.is_seen_by(tid)
            && can_be_borrowed(tid, registers)
        {
            // Lanes that stay behind cost the process only memory.
            let _ = shared.unmap_lanes(tid, &mut self.stops);
        }
    }

    /// Forgets the address space of a process that has left it.
    pub(super) fn retire(&mut self, pid: u32) {
        // A child of `vfork` that outlives its parent still runs the parent's paths.
        if let Some(space) = self.spaces.remove(&pid).and_then(Rc::into_inner).map(RefCell::into_inner) {
            self.sink.retire(space.owner);
        }
    }

    pub(super) fn list_mourners(&self, also: Option<&Berth>) {
        self.mourners.set(self.berths().chain(also).map(|berth| berth.lane.memory()));
    }

    pub(super) fn enter_lane(&mut self, tracee: &mut Tracee, mut registers: user_regs_struct) -> Outcome {
        let (tid, pid) = (tracee.tid(), tracee.thread.pid);
        let restarting = interrupted::will_restart(&registers);
        if restarting && !tid.follows_system_call(registers.rip) {
            return self.run_errand(tracee, Errand::LegacyCall);
        }
        if restarting && syscalls::WATCHED.contains(&(registers.orig_rax as i64)) {
            return self.run_errand(tracee, Errand::SystemCall);
        }
        let steps_itself = registers.eflags & TRAP_FLAG != 0;
        if steps_itself || rseq::is_imminent(tid, &registers) {
            self.warn(pid, if steps_itself { Obstacle::Opaque } else { Obstacle::RestartableSequences });
            return self.run_errand(tracee, Errand::Stretch);
        }
        if tracee.berth.is_none() {
            match self.find_berth(tracee.thread, &registers) {
                Ok(berth) => tracee.berth = berth,
                Err(obstacle) => {
                    self.refuse(pid, obstacle);
                    tracee.goal = Goal::Detach;
                }
            }
            self.list_mourners(tracee.berth.as_ref());
        }
        // Without a berth, the thread has made system calls for us, and has to come back to this point.
        let Some(berth) = &mut tracee.berth else { return attached(tid.settle(0)) };
        if std::mem::take(&mut berth.stale) {
            berth.lane.cache.flush();
        }

        // To restart a call the kernel steps back over the instruction, which will then be the lane's.
        let (target, entry) =
            if restarting { (registers.rip - 2, routines().after_call) } else { (registers.rip, routines().dispatch) };
        let memory = berth.lane.memory();
        memory.store(TARGET, target);
        registers.rip = memory.remote(entry);
        tid.set_registers(&registers)?;
        tracee.activity = Activity::Translated;
        attached(tid.resume(0))
    }

    /// Takes an idle lane, or else maps or unfolds one for next time.
    fn find_berth(&mut self, thread: Thread, registers: &user_regs_struct) -> Result<Option<Berth>, Obstacle> {
        let tid = Tid(thread.tid);
        if registers.cs != USER_CODE_SEGMENT_64 {
            return Err(Obstacle::Not64Bit);
        }
        let status = Status::of(tid)?;
        status.check(tid)?;

        // After `vfork` a child runs in its parent's address space.
        let known = [thread.pid, status.number("PPid")].into_iter().filter_map(|pid| self.spaces.get(&pid));
        let space = known.into_iter().find(|space| space.borrow().is_seen_by(tid)).cloned();
        let space =
            space.unwrap_or_else(|| Rc::new(RefCell::new(Space::new(thread.pid, self.scope == Scope::Everything))));
        self.spaces.insert(thread.pid, Rc::clone(&space));

        let mut shared = space.borrow_mut();
        let Some(mut lane) = shared.idle.pop() else {
            shared.map_lane(tid, &mut self.stops)?;
            return Ok(None);
        };
        if lane.folded {
            let unfolded = shared.unfold(&mut lane, tid, &mut self.stops, status.has_locked_memory());
            shared.idle.push(lane);
            drop(shared);
            if unfolded.is_err() {
                self.clean_up(thread, registers);
            }
            return Ok(None);
        }
        if self.scope != Scope::Everything {
            // A lane that is lost to an error here belongs to a process that we then leave alone.
            shared.code.refresh(tid)?;
            lane.cache.bar_pages(0..u64::MAX, |page| shared.code.is_executable(page));
        }
        let thread = if self.scope == Scope::Everything { Thread { pid: shared.owner, ..thread } } else { thread };
        drop(shared);
        Ok(Some(Berth { thread, lane, space, stale: false }))
    }
}
