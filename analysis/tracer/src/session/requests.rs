//! Answers threads that are paused in their lanes. Most answers need no system call on either side.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use super::{Errand, Goal, Tracer};
use crate::ptrace::Tid;
use crate::syscalls::{self, Effect, Remap};
use crate::target::maps::CodeMap;
use crate::target::{Space, program, rseq};
use crate::translate::asm::{R10, RAX, RDI, RDX, RSI};
use crate::translate::routines::routines;
use crate::translate::{Fetched, Program, Request, Untranslatable};
use crate::{Obstacle, Path, PathId, Sink, Thread};

/// The target and the sink, as translation sees them.
struct View<'a, S> {
    thread: Thread,
    code: &'a mut CodeMap,
    sink: &'a mut S,
}

impl<S: Sink> Program for View<'_, S> {
    fn fetch(&mut self, address: u64, buffer: &mut [u8]) -> Result<Fetched, Untranslatable> {
        self.code.fetch(Tid(self.thread.tid), address, buffer)
    }

    fn describes_restartable_sequence(&mut self, pointer: u64, address: u64) -> bool {
        rseq::starts_after(Tid(self.thread.tid), pointer, address)
    }

    fn define(&mut self, address: u64, code: &[u8]) -> PathId {
        self.sink.define(Path::new(self.thread.pid, address, code), self.code.segment(address))
    }
}

impl<S: Sink> Tracer<'_, S> {
    pub(super) fn answer_requests(&mut self) -> bool {
        let mut any = false;
        for index in 0..self.tracees.len() {
            if self.tracees[index].busy_lane().is_some_and(|lane| lane.is_asking()) {
                self.answer(index);
                any = true;
            }
        }
        any
    }

    fn answer(&mut self, index: usize) {
        let tracee = &mut self.tracees[index];
        let thread = tracee.thread;
        let Some(berth) = &mut tracee.berth else { return };
        let edge = match berth.lane.cache.request() {
            Some(Request::Code(edge)) => edge,
            Some(Request::WatchedCall) => return self.answer_call(index),
            // Waking the thread for each chunk that we finish would cost more than reading the chunk.
            Some(Request::LogSpace) if berth.lane.is_congested() => return,
            Some(Request::LogSpace) => {
                berth.lane.wake();
                return;
            }
            None => return self.refuse(thread.pid, Obstacle::Overwritten),
        };
        let mut space = berth.space.borrow_mut();
        let result =
            berth.lane.cache.extend(edge, &mut View { thread: berth.thread, code: &mut space.code, sink: self.sink });
        drop(space);
        match result {
            Ok(resume) => berth.lane.answer(resume, &mut self.patience),
            Err(Untranslatable::Instruction) => tracee.recall(Errand::Step),
            Err(Untranslatable::LegacyCall) => tracee.recall(Errand::LegacyCall),
            Err(Untranslatable::Full) => {
                berth.stale = true;
                tracee.recall(Errand::None);
            }
            Err(Untranslatable::RestartableSequence) => {
                tracee.recall(Errand::Stretch);
                self.warn(thread.pid, Obstacle::RestartableSequences);
            }
            Err(Untranslatable::Unreadable) => {
                tracee.recall(Errand::Stretch);
                self.warn(thread.pid, Obstacle::Opaque);
            }
        }
    }

    fn answer_call(&mut self, index: usize) {
        let Some(berth) = &self.tracees[index].berth else { return };
        let (pid, space) = (self.tracees[index].thread.pid, Rc::clone(&berth.space));
        let [number, arguments @ ..] = [RAX, RDI, RSI, RDX, R10].map(|reg| berth.lane.memory().load(reg.slot()));
        self.tracees[index].last_call = Some((number, Instant::now()));
        match syscalls::effect(number, arguments) {
            Effect::None => {}
            Effect::Opens { path } => self.note_opening(self.tracees[index].tid(), &space, path, Some(index)),
            Effect::Remaps(remap) => self.announce(pid, &space, &remap, Some(index)),
            Effect::Control | Effect::Attaches { .. } | Effect::Exec { .. } | Effect::Forbids(_) => {
                self.tracees[index].recall(Errand::SystemCall)
            }
        }
        if let Some(lane) = self.tracees[index].busy_lane() {
            lane.answer(routines().call, &mut self.patience);
        }
    }

    /// Prepares every lane of `space` for a change of its mappings, which the tracee at `caller` waits to make.
    pub(super) fn announce(&mut self, pid: u32, space: &Rc<RefCell<Space>>, remap: &Remap, caller: Option<usize>) {
        let mut shared = space.borrow_mut();
        if shared.has_lane_in(&remap.range) {
            shared.disown_lanes();
            return self.refuse(pid, Obstacle::Overwritten);
        }
        let flush = shared.code.announce(remap);
        let busy = self.berths().filter(|berth| Rc::ptr_eq(&berth.space, space));
        for lane in busy.map(|berth| &berth.lane).chain(&shared.idle) {
            lane.cache.bar_pages(remap.range.clone(), |_| remap.executable);
        }
        drop(shared);
        if flush {
            self.flush(space, caller);
        }
    }

    /// Through `/proc/self/mem` a program can change code that is mapped read-only.
    pub(super) fn note_opening(&mut self, tid: Tid, space: &Rc<RefCell<Space>>, path: u64, caller: Option<usize>) {
        if program::named_at(tid, path).ends_with("mem") && space.borrow_mut().code.distrust() {
            self.flush(space, caller);
        }
    }

    fn flush(&mut self, space: &Rc<RefCell<Space>>, caller: Option<usize>) {
        space.borrow_mut().idle.iter_mut().for_each(|lane| lane.cache.flush());
        for (index, tracee) in self.tracees.iter_mut().enumerate() {
            let Some(berth) = tracee.berth.as_mut().filter(|berth| Rc::ptr_eq(&berth.space, space)) else { continue };
            berth.stale = true;
            if tracee.busy_lane().is_some() && tracee.goal == Goal::Trace {
                tracee.recall(if caller == Some(index) { Errand::SystemCall } else { Errand::None });
            }
        }
    }
}
