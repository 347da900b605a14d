//! System calls that a thread makes natively: those that change what we may do, and those that we have interrupted.

use std::time::Instant;

use libc::user_regs_struct;

use super::stops::{Outcome, attached};
use super::{Activity, GRACE, Goal, Tracee, Tracer};
use crate::syscalls::{self, Effect};
use crate::target::interrupted::{self, Remainder};
use crate::target::program;
use crate::target::timeout::Deadline;
use crate::{Obstacle, Sink};

/// For a thread at the entry of a system call.
fn effect(r: &user_regs_struct) -> Effect {
    syscalls::effect(r.orig_rax, [r.rdi, r.rsi, r.rdx, r.r10])
}

impl<S: Sink> Tracer<'_, S> {
    /// Of the calls before `exec`, only that one is the target's.
    pub(super) fn on_held_call(&mut self, tracee: &mut Tracee, r: &user_regs_struct) -> Outcome {
        match effect(r) {
            Effect::Exec { .. } => self.on_call_entry(tracee, r),
            _ => self.run_until_call(tracee),
        }
    }

    pub(super) fn on_call_entry(&mut self, tracee: &mut Tracee, r: &user_regs_struct) -> Outcome {
        let pid = tracee.thread.pid;
        let obstacle = match effect(r) {
            Effect::Forbids(obstacle) => Some(obstacle),
            Effect::Exec { path } => {
                program::is_privileged(&program::named_at(tracee.tid(), path)).then_some(Obstacle::Privileged)
            }
            Effect::Opens { path } => {
                if let Some(space) = self.spaces.get(&pid).cloned() {
                    self.note_opening(tracee.tid(), &space, path, None);
                }
                tracee.berth.iter_mut().for_each(|berth| berth.stale = true);
                None
            }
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
                    self.list_mourners(tracee.berth.as_ref());
                }
                None
            }
            Effect::None | Effect::Control => None,
        };
        if let Some(obstacle) = obstacle {
            let needs_room = matches!(obstacle, Obstacle::AddressSpaceLimited | Obstacle::LocksMemory);
            self.refuse(pid, obstacle);
            self.vacate(tracee);
            self.serve_while(GRACE, |tracer| tracer.tracees.iter().any(|other| other.thread.pid == pid));
            if needs_room {
                // The thread makes its call again once the lanes are gone.
                tracee.tid().set_registers(&interrupted::before_call(r))?;
                tracee.goal = Goal::CleanUp;
                return attached(tracee.tid().settle(0));
            }
        }
        if self.refused.contains(&pid) || tracee.goal == Goal::Detach {
            return self.detach(tracee);
        }
        self.run_until_call(tracee)
    }

    /// Undoes what an interruption did to the system call that the thread was in, if any.
    pub(super) fn mend_call(&mut self, tracee: &mut Tracee, mut registers: user_regs_struct) -> Outcome {
        let tid = tracee.tid();
        if interrupted::restart_if_failed(&mut registers) {
            let began = tracee.last_call.take().filter(|&(number, _)| number == registers.orig_rax);
            let began = began.map_or_else(Instant::now, |(_, time)| time);
            tracee.deadline = tracee.deadline.or_else(|| Deadline::of(tracee.thread, &registers, began));
            if let Some(deadline) = tracee.deadline.take_if(|deadline| deadline.at <= Instant::now()) {
                registers.rax = deadline.result as u64;
            }
            tid.set_registers(&registers)?;
            // We have to see the call end, or we could not tell it from the next one.
            if tracee.deadline.is_some() && matches!(tracee.goal, Goal::Trace | Goal::Watch) {
                if tracee.goal == Goal::Watch && self.step_aside(tracee, &registers) {
                    return attached(tid.settle(0));
                }
                return self.run_until_call(tracee);
            }
        }
        tracee.deadline = None;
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

    pub(super) fn finish_call(
        &mut self,
        tracee: &mut Tracee,
        mut remainder: Box<Remainder>,
        r: user_regs_struct,
    ) -> Outcome {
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
}
