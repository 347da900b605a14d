//! What happens at each ptrace stop: the thread leaves its lane, does what it stopped for, and goes on to its goal.
//!
//! A thread enters a lane only on its way back to user mode, with no signal about to be delivered. So every signal
//! frame holds the program's own state, and a new thread or process always starts in the program's own code.

use std::io;

use libc::user_regs_struct;

use super::{Activity, Errand, Goal, Scope, Tracee, Tracer};
use crate::ptrace::{Stop, Tid};
use crate::target::proc::Status;
use crate::target::{interrupted, program};
use crate::{Gap, Obstacle, Path, Sink, Thread};

/// A program that cannot bear a tracer, such as a debugger's child, shows it within this many calls.
const VIGIL_AFTER_EXEC: u32 = 100;
/// `posix_spawn` makes two calls for each signal before it gets to `exec`.
const VIGIL_AFTER_FORK: u32 = 400;
const ALIGNMENT_CHECK_FLAG: u64 = 1 << 18;

/// Whether a thread is still ours after a stop.
#[derive(PartialEq, Eq)]
pub(super) enum After {
    Attached,
    Detached,
}

pub(super) type Outcome = io::Result<After>;

pub(super) fn attached(result: io::Result<()>) -> Outcome {
    result.map(|()| After::Attached)
}

impl<S: Sink> Tracer<'_, S> {
    pub(super) fn on_stop(&mut self, tid: Tid, stop: Stop) {
        let known = self.take(tid);
        if stop == Stop::Ended {
            if let Some(mut tracee) = known {
                self.vacate(&mut tracee);
            }
            self.retire(tid.0);
            self.refused.remove(&tid.0);
            return;
        }
        let mut tracee = known.unwrap_or_else(|| {
            let pid = Status::of(tid).map_or(tid.0, |status| status.number("Tgid"));
            let goal = if self.refused.contains(&pid) { Goal::Detach } else { self.default_goal };
            Tracee {
                vigil: if pid == tid.0 { VIGIL_AFTER_FORK } else { 0 },
                ..Tracee::new(Thread { pid, tid: tid.0 }, goal, Activity::Native)
            }
        });
        let after = self.handle(&mut tracee, stop).unwrap_or_else(|error| self.give_up(&mut tracee, stop, error));
        if after == After::Attached {
            self.tracees.push(tracee);
        }
    }

    fn give_up(&mut self, tracee: &mut Tracee, stop: Stop, error: io::Error) -> After {
        tracee.activity = Activity::Native;
        let obstacle = Obstacle::from(error);
        // The thread has been killed, and its end is the next stop.
        if obstacle == Obstacle::Gone {
            return After::Attached;
        }
        self.refuse(tracee.thread.pid, obstacle);
        if let Some(berth) = tracee.berth.take() {
            // It may still be in its lane, which therefore has to stay.
            berth.lane.abandon();
            berth.space.borrow_mut().disown_lanes();
            self.sink.gap(berth.thread, Gap::End);
            self.list_mourners(None);
        }
        tracee.tid().detach(stop.signal()).map_or(After::Attached, |()| After::Detached)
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
        // A trap or fault that is on its way makes sense only in the state that caused it, so we see that through.
        if matches!(stop, Stop::Interrupted | Stop::Group) {
            let stepping = matches!(tracee.activity, Activity::Stepping);
            if stepping || tracee.is_in_lane() && tid.has_pending_fault()? {
                return attached(match stop {
                    Stop::Group => tid.listen(),
                    _ if stepping => tid.step(),
                    _ => tid.resume(0),
                });
            }
        }
        let mut registers = tid.registers()?;
        if std::mem::take(&mut tracee.peeking) {
            self.sink.peeked(tracee.thread, registers.rip);
        }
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
            Activity::Demoted => {
                // If this fails the program runs without its privileges, which the warning says.
                let _ = program::start_again(tid, &registers);
                return tid.detach(stop.signal()).map(|()| After::Detached);
            }
            Activity::Stepping if stop == Stop::Signal(libc::SIGTRAP) => {
                let info = tid.signal_info()?;
                // After a uprobe, the kernel has the thread send itself the trap that ends the step.
                let probed = info.code == libc::SI_USER && Status::of(tid)?.own_pid() == info.address as u32;
                let stepped = probed || matches!(info.code, libc::TRAP_TRACE | libc::TRAP_BRKPT);
                if stepped || info.code == libc::SI_KERNEL {
                    self.sink.gap(tracee.name(), Gap::Instruction);
                }
                if stepped {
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
        let thread = berth.thread;
        berth.lane.drain_all(thread, self.sink);
        let Some(recovered) = berth.lane.cache.recover(registers) else { return false };
        if let Some((address, code)) = recovered.unlogged {
            let path =
                self.sink.define(Path::new(thread.pid, address, code), berth.space.borrow().code.segment(address));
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
        self.retire(tid.0);
        (tracee.vigil, tracee.deadline) = (VIGIL_AFTER_EXEC, None);
        if !matches!(std::mem::replace(&mut tracee.activity, Activity::Native), Activity::Held) {
            self.end_burst(tracee);
        }
        let file = program::running(tid);
        if program::is_privileged(&file) {
            self.refuse(tid.0, Obstacle::Privileged);
            tracee.activity = Activity::Demoted;
        } else if self.scope == Scope::BurstsAttached && program::checks_for_leaks(&file) {
            // We would not see the call by which it starts its check.
            self.refuse(tid.0, Obstacle::UsesPtrace);
            tracee.goal = Goal::Detach;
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

    pub(super) fn run_until_call(&mut self, tracee: &mut Tracee) -> Outcome {
        tracee.activity = Activity::UntilCall;
        attached(tracee.tid().run_to_system_call(0))
    }

    pub(super) fn run_errand(&mut self, tracee: &mut Tracee, errand: Errand) -> Outcome {
        match errand {
            Errand::Step if !Status::of(tracee.tid())?.can_be_stepped() => {
                self.warn(tracee.thread.pid, Obstacle::Opaque);
                return self.run_errand(tracee, Errand::Stretch);
            }
            Errand::Step => {
                tracee.activity = Activity::Stepping;
                return attached(tracee.tid().step());
            }
            Errand::Stretch if self.scope != Scope::Everything => {
                self.end_burst(tracee);
                return self.proceed(tracee, tracee.tid().registers()?);
            }
            Errand::Stretch => self.sink.gap(tracee.name(), Gap::Stretch),
            Errand::LegacyCall => self.sink.gap(tracee.name(), Gap::Instruction),
            Errand::SystemCall | Errand::None => {}
        }
        self.run_until_call(tracee)
    }

    fn end_burst(&self, tracee: &mut Tracee) {
        if tracee.goal == Goal::Trace {
            tracee.goal = self.default_goal;
        }
    }

    /// Sends a thread that is about to return to user mode on to its goal.
    pub(super) fn proceed(&mut self, tracee: &mut Tracee, registers: user_regs_struct) -> Outcome {
        let tid = tracee.tid();
        (tracee.deadline, tracee.last_call) = (None, None);
        if matches!(tracee.goal, Goal::Watch | Goal::Detach) && self.step_aside(tracee, &registers) {
            return attached(tid.settle(0));
        }
        match tracee.goal {
            Goal::Trace => self.enter_lane(tracee, registers),
            Goal::Watch => {
                tracee.vigil = tracee.vigil.saturating_sub(1);
                if tracee.vigil > 0 { self.run_until_call(tracee) } else { attached(tid.resume(0)) }
            }
            Goal::Detach => self.detach(tracee),
            Goal::CleanUp => {
                self.clean_up(tracee.thread, &registers);
                tracee.goal = Goal::Detach;
                attached(tid.settle(0))
            }
        }
    }

    /// Gives up the thread's lane. Returns whether it made system calls for that, and has to settle again.
    pub(super) fn step_aside(&mut self, tracee: &mut Tracee, registers: &user_regs_struct) -> bool {
        self.vacate(tracee);
        self.fold(tracee.thread, registers)
    }

    pub(super) fn detach(&mut self, tracee: &mut Tracee) -> Outcome {
        self.vacate(tracee);
        tracee.tid().detach(0).map(|()| After::Detached)
    }
}
