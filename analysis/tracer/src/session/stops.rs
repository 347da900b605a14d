//! What happens at each ptrace stop: the thread leaves its lane, does what it stopped for, and goes on to its goal.
//!
//! A thread enters a lane only on its way back to user mode, with no signal about to be delivered. So every signal
//! frame holds the program's own state, and a new thread or process always starts in the program's own code.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;

use libc::user_regs_struct;

use super::{Activity, Berth, Errand, GRACE, Goal, Scope, Tracee, Tracer};
use crate::lane::layout::TARGET;
use crate::ptrace::{Stop, Tid};
use crate::syscalls::{self, Effect};
use crate::target::interrupted::{self, Remainder};
use crate::target::proc::{self, Status};
use crate::target::{Space, rseq};
use crate::translate::routines::routines;
use crate::{Gap, Obstacle, Path, Sink, Thread};

/// Between bursts, a lane with more code than this starts again, which bounds memory in long runs.
const MAX_KEPT_CODE: u32 = 48 << 20;
/// A program that cannot bear a tracer, such as a debugger's child, shows it within this many calls of `fork` or `exec`.
const VIGIL: u32 = 100;
const USER_CODE_SEGMENT_64: u64 = 0x33;
const TRAP_FLAG: u64 = 1 << 8;
const ALIGNMENT_CHECK_FLAG: u64 = 1 << 18;

/// Whether a thread is still ours after a stop.
#[derive(PartialEq, Eq)]
enum After {
    Attached,
    Detached,
}

type Outcome = io::Result<After>;

fn attached(result: io::Result<()>) -> Outcome {
    result.map(|()| After::Attached)
}

/// For a thread at the entry of a system call.
fn effect(r: &user_regs_struct) -> Effect {
    syscalls::effect(r.orig_rax, [r.rdi, r.rsi, r.rdx, r.r10])
}

impl<S: Sink> Tracer<'_, S> {
    pub(super) fn on_stop(&mut self, tid: Tid, stop: Stop) {
        let known = self.take(tid);
        if stop == Stop::Ended {
            if let Some(mut tracee) = known {
                self.vacate(&mut tracee);
            }
            self.spaces.remove(&tid.0);
            self.refused.remove(&tid.0);
            return;
        }
        let mut tracee = known.unwrap_or_else(|| {
            let pid = Status::of(tid).map_or(tid.0, |status| status.number("Tgid"));
            let goal = if self.refused.contains(&pid) { Goal::Detach } else { self.default_goal };
            Tracee {
                vigil: if pid == tid.0 { VIGIL } else { 0 },
                ..Tracee::new(Thread { pid, tid: tid.0 }, goal, Activity::Native)
            }
        });
        // ptrace fails on a stopped thread only when that has been killed, and then its end is the next stop.
        let after = self.handle(&mut tracee, stop).unwrap_or_else(|_| {
            tracee.activity = Activity::Native;
            After::Attached
        });
        if after == After::Attached {
            self.tracees.push(tracee);
        }
    }

    fn take(&mut self, tid: Tid) -> Option<Tracee> {
        let index = self.tracees.iter().position(|tracee| tracee.tid() == tid)?;
        Some(self.tracees.remove(index))
    }

    fn handle(&mut self, tracee: &mut Tracee, stop: Stop) -> Outcome {
        let tid = tracee.tid();
        if stop == Stop::Exec {
            return self.on_exec(tracee);
        }
        let mut registers = tid.registers()?;
        let activity = std::mem::replace(&mut tracee.activity, Activity::Native);
        let mut was_checking = false;
        match activity {
            Activity::Held => {
                let outcome = match stop {
                    Stop::SystemCall if tid.is_entering_call()? => self.on_held_call(tracee, &registers),
                    Stop::Signal(signal) => attached(tid.run_to_system_call(signal)),
                    Stop::Group => attached(tid.listen()),
                    _ => attached(tid.run_to_system_call(0)),
                };
                tracee.activity = Activity::Held;
                return outcome;
            }
            Activity::Translated | Activity::Recalled(_) => {
                was_checking = self.leave_lane(tracee, &mut registers);
                tid.set_registers(&registers)?;
            }
            // The trap that ends the step may already be pending, so we see the step through.
            Activity::Stepping if matches!(stop, Stop::Interrupted | Stop::Group) => {
                tracee.activity = Activity::Stepping;
                return attached(if stop == Stop::Group { tid.listen() } else { tid.step() });
            }
            Activity::Stepping if stop == Stop::Signal(libc::SIGTRAP) => {
                if matches!(tid.signal_info()?.code, libc::TRAP_TRACE | libc::TRAP_BRKPT) {
                    self.sink.gap(tracee.thread, Gap::Instruction);
                    return self.proceed(tracee, registers);
                }
            }
            Activity::Finishing(remainder) if stop == Stop::SystemCall => {
                return self.finish_call(tracee, remainder, registers);
            }
            Activity::Finishing(ref remainder) => {
                registers = remainder.result();
                tid.set_registers(&registers)?;
            }
            Activity::Native | Activity::UntilCall | Activity::Stepping | Activity::Stopped => {}
        }

        match stop {
            Stop::Signal(signal) => self.on_signal(tracee, signal, registers, was_checking),
            Stop::Group if matches!(tracee.goal, Goal::Detach | Goal::CleanUp) => self.detach(tracee),
            Stop::Group => {
                tracee.activity = Activity::Stopped;
                self.end_burst(tracee);
                attached(tid.listen())
            }
            Stop::SystemCall if tid.is_entering_call()? => self.on_call_entry(tracee, &registers),
            Stop::SystemCall if tracee.goal == Goal::Trace && !interrupted::may_be_cut(&registers) => {
                self.proceed(tracee, registers)
            }
            // The kernel restarts calls only on its way to deliver signals, which is where settling stops.
            Stop::SystemCall => attached(tid.settle(0)),
            Stop::Spawned => self.run_until_call(tracee),
            _ => match activity {
                Activity::Recalled(errand) if tracee.goal == Goal::Trace && errand != Errand::None => {
                    self.run_errand(tracee, errand)
                }
                // A program that is stopped and continued sees `EINTR` without us too.
                Activity::Stopped => self.proceed(tracee, registers),
                _ => self.mend_call(tracee, registers),
            },
        }
    }

    /// Turns `registers` into the program's and passes on all that ran. Returns whether the thread was in a check.
    fn leave_lane(&mut self, tracee: &mut Tracee, registers: &mut user_regs_struct) -> bool {
        let Some(berth) = &mut tracee.berth else { return false };
        let thread = tracee.thread;
        berth.lane.drain_all(thread, self.sink);
        let Some(recovered) = berth.lane.cache.recover(registers) else { return false };
        if let Some((address, code)) = recovered.unlogged {
            let path = self.sink.define(Path::new(thread.pid, address, code));
            self.sink.executed(thread, &[path]);
        }
        recovered.was_checking
    }

    fn on_exec(&mut self, tracee: &mut Tracee) -> Outcome {
        // A thread that calls `exec` takes its leader's id, and the leader ends unreported.
        let tid = tracee.tid();
        if let Some(mut caller) = self.take(tid.former()?) {
            self.vacate(&mut caller);
        }
        self.vacate(tracee);
        self.spaces.remove(&tid.0);
        tracee.vigil = VIGIL;
        if !matches!(std::mem::replace(&mut tracee.activity, Activity::Native), Activity::Held) {
            self.end_burst(tracee);
        }
        attached(tid.settle(0))
    }

    fn on_signal(
        &mut self,
        tracee: &mut Tracee,
        signal: i32,
        registers: user_regs_struct,
        was_checking: bool,
    ) -> Outcome {
        let tid = tracee.tid();
        if let Some(berth) = &mut tracee.berth
            && matches!(signal, libc::SIGSEGV | libc::SIGBUS | libc::SIGILL | libc::SIGFPE | libc::SIGTRAP)
        {
            let mut info = tid.signal_info()?;
            if info.code > 0 && was_checking && signal != libc::SIGTRAP {
                // The fault is ours. If the code is gone, the program will get a fault of its own on fetching it.
                // Otherwise it may have turned on alignment checking, as HotSpot does to identify the processor.
                if registers.eflags & ALIGNMENT_CHECK_FLAG == 0 {
                    berth.stale = true;
                    let _ = berth.space.borrow_mut().code.refresh(tid);
                }
                if tracee.goal != Goal::Trace {
                    return self.proceed(tracee, registers);
                }
                if signal == libc::SIGBUS || tid.read(info.address, &mut [0]) == 0 {
                    return self.run_errand(tracee, Errand::Step);
                }
                self.warn(tracee.thread.pid, Obstacle::Opaque);
                return self.run_errand(tracee, Errand::Stretch);
            }
            let names_instruction = !matches!(signal, libc::SIGSEGV | libc::SIGBUS);
            if info.code > 0 && names_instruction && berth.lane.memory().offset_of(info.address).is_some() {
                info.address = registers.rip;
                tid.set_signal_info(&info)?;
            }
        }
        attached(tid.settle(signal))
    }

    /// Of the calls before `exec`, only that one is the target's.
    fn on_held_call(&mut self, tracee: &mut Tracee, r: &user_regs_struct) -> Outcome {
        match effect(r) {
            Effect::Exec { .. } => self.on_call_entry(tracee, r),
            _ => self.run_until_call(tracee),
        }
    }

    fn on_call_entry(&mut self, tracee: &mut Tracee, r: &user_regs_struct) -> Outcome {
        let pid = tracee.thread.pid;
        let obstacle = match effect(r) {
            Effect::Forbids(obstacle) => Some(obstacle),
            Effect::Exec { path } => proc::is_privileged_program(tracee.tid(), path).then_some(Obstacle::Privileged),
            Effect::Remaps(remap) => {
                if let Some(space) = self.spaces.get(&pid).cloned() {
                    self.announce(pid, &space, &remap, None);
                }
                // This thread is not in the list that `announce` goes through.
                tracee.berth.iter_mut().for_each(|berth| berth.stale = true);
                None
            }
            // A leader that ends before its threads is never heard of again.
            Effect::Control if r.orig_rax == libc::SYS_exit as u64 => return self.detach(tracee),
            Effect::Attaches { tid } => {
                if let Some(other) = self.find(tid) {
                    self.refuse(other.thread.pid, Obstacle::UsesPtrace);
                    self.serve_while(GRACE, |tracer| tracer.find(tid).is_some());
                }
                None
            }
            Effect::None | Effect::Control => None,
        };
        obstacle.into_iter().for_each(|obstacle| self.refuse(pid, obstacle));
        if self.refused.contains(&pid) || tracee.goal == Goal::Detach {
            return self.detach(tracee);
        }
        self.run_until_call(tracee)
    }

    fn run_until_call(&mut self, tracee: &mut Tracee) -> Outcome {
        tracee.activity = Activity::UntilCall;
        attached(tracee.tid().run_to_system_call(0))
    }

    fn run_errand(&mut self, tracee: &mut Tracee, errand: Errand) -> Outcome {
        match errand {
            Errand::Step => {
                tracee.activity = Activity::Stepping;
                return attached(tracee.tid().step());
            }
            Errand::Stretch if self.scope != Scope::Everything => {
                self.end_burst(tracee);
                return self.proceed(tracee, tracee.tid().registers()?);
            }
            Errand::Stretch => self.sink.gap(tracee.thread, Gap::Stretch),
            Errand::LegacyCall => self.sink.gap(tracee.thread, Gap::Instruction),
            Errand::SystemCall | Errand::None => {}
        }
        self.run_until_call(tracee)
    }

    fn end_burst(&self, tracee: &mut Tracee) {
        if tracee.goal == Goal::Trace {
            tracee.goal = self.default_goal;
        }
    }

    /// Undoes what an interruption did to the system call that the thread was in, if any.
    fn mend_call(&mut self, tracee: &mut Tracee, mut registers: user_regs_struct) -> Outcome {
        let tid = tracee.tid();
        if interrupted::restart_if_failed(&mut registers) {
            tid.set_registers(&registers)?;
        }
        match Remainder::of(tid, &registers) {
            Some(remainder) => self.continue_call(tracee, Box::new(remainder)),
            None => self.proceed(tracee, registers),
        }
    }

    fn continue_call(&mut self, tracee: &mut Tracee, remainder: Box<Remainder>) -> Outcome {
        if tracee.goal != Goal::Trace {
            self.vacate(tracee);
        }
        tracee.tid().set_registers(&remainder.next_call())?;
        tracee.activity = Activity::Finishing(remainder);
        attached(tracee.tid().run_to_system_call(0))
    }

    fn finish_call(&mut self, tracee: &mut Tracee, mut remainder: Box<Remainder>, r: user_regs_struct) -> Outcome {
        let tid = tracee.tid();
        if tid.is_entering_call()? {
            tracee.activity = Activity::Finishing(remainder);
            return attached(tid.run_to_system_call(0));
        }
        if remainder.advance(r.rax as i64) {
            return self.continue_call(tracee, remainder);
        }
        tid.set_registers(&remainder.result())?;
        self.proceed(tracee, remainder.result())
    }

    /// Sends a thread that is about to return to user mode on to its goal.
    fn proceed(&mut self, tracee: &mut Tracee, registers: user_regs_struct) -> Outcome {
        let tid = tracee.tid();
        match tracee.goal {
            Goal::Trace => self.enter_lane(tracee, registers),
            Goal::Watch => {
                self.vacate(tracee);
                tracee.vigil = tracee.vigil.saturating_sub(1);
                if tracee.vigil > 0 { self.run_until_call(tracee) } else { attached(tid.resume(0)) }
            }
            Goal::Detach => self.detach(tracee),
            Goal::CleanUp => {
                if let Some(space) = self.spaces.remove(&tracee.thread.pid)
                    && Status::of(tid)?.check(tid).is_ok()
                    && !rseq::is_imminent(tid, &registers)
                {
                    // Lanes that stay behind cost the process only memory.
                    let _ = space.borrow_mut().unmap_lanes(tid, &mut self.stops);
                }
                tracee.goal = Goal::Detach;
                attached(tid.settle(0))
            }
        }
    }

    fn detach(&mut self, tracee: &mut Tracee) -> Outcome {
        self.vacate(tracee);
        tracee.tid().detach().map(|()| After::Detached)
    }

    /// Ends the thread's stream and frees its lane for the next thread.
    fn vacate(&mut self, tracee: &mut Tracee) {
        let Some(Berth { mut lane, space, stale }) = tracee.berth.take() else { return };
        lane.drain_all(tracee.thread, self.sink);
        self.sink.gap(tracee.thread, Gap::End);
        if stale || self.scope != Scope::Everything && lane.cache.size() > MAX_KEPT_CODE {
            lane.cache.flush();
        }
        self.list_mourners(None);
        space.borrow_mut().idle.push(lane);
    }

    fn list_mourners(&self, also: Option<&Berth>) {
        let berths = self.tracees.iter().filter_map(|tracee| tracee.berth.as_ref());
        self.mourners.set(berths.chain(also).map(|berth| berth.lane.memory()));
    }

    fn enter_lane(&mut self, tracee: &mut Tracee, mut registers: user_regs_struct) -> Outcome {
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

    /// Takes an idle lane, or else maps one for next time.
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
        let space = space.unwrap_or_else(|| Rc::new(RefCell::new(Space::new(self.scope == Scope::Everything))));
        self.spaces.insert(thread.pid, Rc::clone(&space));

        let mut shared = space.borrow_mut();
        let Some(lane) = shared.idle.pop() else {
            shared.map_lane(tid, &mut self.stops)?;
            return Ok(None);
        };
        if self.scope != Scope::Everything {
            // A lane that is lost to an error here belongs to a process that we then leave alone.
            shared.code.refresh(tid)?;
            lane.cache.bar_pages(0..u64::MAX, |page| shared.code.is_executable(page));
        }
        drop(shared);
        Ok(Some(Berth { lane, space, stale: false }))
    }
}
