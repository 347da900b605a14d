//! The tracer: one thread of ours that serves every traced thread of the target.
//!
//! Its loop takes ptrace stops ([`stops`]), answers threads that are paused in their lanes ([`requests`]) and passes
//! their logs to the sink, in that order of urgency. It polls while the target is busy and sleeps when it is not.
//!
//! Invariant: whenever a thread is in a ptrace stop and we have seen that stop, its registers are the program's own.

mod berths;
mod calls;
mod requests;
mod stops;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::futex::{self, Mourners};
use crate::lane::layout::{BELL, CURSOR, TRACER_ASLEEP};
use crate::lane::{Lane, Patience};
use crate::ptrace::{Stop, Stops, Tid};
use crate::target::interrupted::Remainder;
use crate::target::timeout::Deadline;
use crate::target::{Space, proc};
use crate::{Obstacle, Post, Sink, Thread, Warning};

/// The longest sleep before we look for tracees that have vanished.
const NAP: Duration = Duration::from_millis(100);
const ROUNDS_PER_CLOCK_READ: u32 = 8;
/// A burst ends when its thread is blocked, and has in this long logged too little to have done more than poll a lock.
const STALL: Duration = Duration::from_millis(10);
const IDLE_LOG_BYTES: u64 = 1024;
/// How long to wait for a thread that does not stop, such as one in an uninterruptible sleep.
const GRACE: Duration = Duration::from_secs(1);

/// The process to trace. Its threads and descendants are traced too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A child that has called [`crate::permit_tracing`] and waits to call `exec`. Tracing starts at that `exec`.
    Held(u32),
    /// A process that is already running.
    Running(u32),
}

impl Target {
    /// Its process id.
    pub fn pid(self) -> u32 {
        let (Self::Held(pid) | Self::Running(pid)) = self;
        pid
    }
}

/// How much to trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Every thread, all the time.
    Everything,
    /// Only what [`Tracer::burst`] asks for. Between bursts the tracer is detached.
    Bursts,
    /// The same, but the tracer stays attached. Yama makes that the only way to reach the target's children.
    BurstsAttached,
}

impl Scope {
    /// The least intrusive scope in which bursts can reach all of `target`.
    pub fn bursts(target: Target) -> Self {
        match target {
            Target::Held(_) if proc::only_ancestors_may_attach() => Self::BurstsAttached,
            _ => Self::Bursts,
        }
    }

    /// The goal of a thread that no burst has chosen.
    fn goal(self) -> Goal {
        match self {
            Self::Everything => Goal::Trace,
            Self::Bursts => Goal::Detach,
            Self::BurstsAttached => Goal::Watch,
        }
    }
}

/// What a thread should do after its next stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    Trace,
    /// Run natively, attached.
    Watch,
    Detach,
    /// Take the lanes out of its process, then detach.
    CleanUp,
}

/// What a thread is doing.
enum Activity {
    /// Running our parent's code, before the `exec` that we wait for.
    Held,
    Translated,
    /// Still in its lane, but interrupted.
    Recalled(Errand),
    Native,
    /// Natively, until the next system call returns.
    UntilCall,
    /// At the start of a program that we must not be attached to, and which has to be started again.
    Demoted,
    /// One instruction, natively.
    Stepping,
    Finishing(Box<Remainder>),
    /// Nothing: job control has stopped it.
    Stopped,
}

/// Why a thread was called out of its lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Errand {
    /// Its goal has changed, or its lane needs flushing.
    None,
    Step,
    /// To make a system call that is already in the log.
    SystemCall,
    /// To make one that is not.
    LegacyCall,
    /// To run until the next system call.
    Stretch,
}

/// A lane in use, and the address space that it is in.
struct Berth {
    /// What the sink knows the thread as.
    thread: Thread,
    lane: Lane,
    space: Rc<RefCell<Space>>,
    /// Whether it must be flushed before the thread enters it again.
    stale: bool,
}

struct Tracee {
    thread: Thread,
    goal: Goal,
    activity: Activity,
    berth: Option<Berth>,
    /// How many more of its system calls to look at while it is only watched.
    vigil: u32,
    /// The number of the last watched call that it made from its lane, and when.
    last_call: Option<(u64, Instant)>,
    /// Of the call that it is in, if we have restarted that.
    deadline: Option<Deadline>,
    /// Whether the sink wants to know where it stops next.
    peeking: bool,
}

impl Tracee {
    fn new(thread: Thread, goal: Goal, activity: Activity) -> Self {
        Self { thread, goal, activity, berth: None, vigil: 0, last_call: None, deadline: None, peeking: false }
    }

    fn tid(&self) -> Tid {
        Tid(self.thread.tid)
    }

    fn name(&self) -> Thread {
        self.berth.as_ref().map_or(self.thread, |berth| berth.thread)
    }

    /// Its lane, while it is running there.
    fn busy_lane(&self) -> Option<&Lane> {
        self.berth.as_ref().filter(|_| matches!(self.activity, Activity::Translated)).map(|berth| &berth.lane)
    }

    fn is_in_lane(&self) -> bool {
        matches!(self.activity, Activity::Translated | Activity::Recalled(_))
    }

    /// Whether its registers are not the program's, so that we must not leave it.
    fn depends_on_us(&self) -> bool {
        self.is_in_lane() || matches!(self.activity, Activity::Stepping | Activity::Finishing(_))
    }

    /// Makes sure that a stop is coming.
    fn recall(&mut self, errand: Errand) {
        match self.activity {
            Activity::Translated => self.activity = Activity::Recalled(errand),
            Activity::Native | Activity::UntilCall | Activity::Stopped => {}
            _ => return,
        }
        // If this fails the thread is dying, which is a stop too.
        let _ = self.tid().interrupt();
    }

    fn aim(&mut self, goal: Goal) {
        if std::mem::replace(&mut self.goal, goal) != goal {
            self.recall(Errand::None);
        }
    }
}

/// Traces a process. It lives in a [`crate::Guardian`], and dropping it lets the process go.
pub struct Tracer<'a, S: Sink> {
    sink: &'a mut S,
    post: &'a Post,
    root: u32,
    scope: Scope,
    /// The goal of threads that we have no other use for.
    default_goal: Goal,
    tracees: Vec<Tracee>,
    spaces: FxHashMap<u32, Rc<RefCell<Space>>>,
    stops: Stops,
    mourners: Mourners,
    patience: Patience,
    /// The count of signals when we last looked for stops, or `None` to look again anyway.
    signals_seen: Option<u32>,
    /// The tracee whose log we are reading.
    draining: usize,
    /// Processes that we leave alone.
    refused: FxHashSet<u32>,
    obstacles: BTreeMap<Obstacle, BTreeSet<u32>>,
}

impl<'a, S: Sink> Tracer<'a, S> {
    /// Attaches to `target`, or for bursts of a running one, checks that it can.
    pub fn attach(post: &'a Post, target: Target, scope: Scope, sink: &'a mut S) -> Result<Self, Obstacle> {
        let root = Thread { pid: target.pid(), tid: target.pid() };
        let mut tracer = Self {
            sink,
            post,
            root: root.pid,
            scope,
            default_goal: scope.goal(),
            tracees: Vec::new(),
            spaces: FxHashMap::default(),
            stops: Stops::default(),
            mourners: Mourners::register(),
            patience: Patience::new(),
            signals_seen: None,
            draining: 0,
            refused: FxHashSet::default(),
            obstacles: BTreeMap::new(),
        };
        match target {
            Target::Held(_) => {
                tracer.seize(root, Activity::Held)?;
                Tid(root.tid).interrupt()?;
            }
            Target::Running(_) if scope == Scope::Bursts => proc::check_access(Tid(root.tid))?,
            Target::Running(_) => tracer.seize_family(root)?,
        }
        Ok(tracer)
    }

    fn seize(&mut self, thread: Thread, activity: Activity) -> Result<(), Obstacle> {
        let tid = Tid(thread.tid);
        tid.seize(self.scope != Scope::Bursts).map_err(|error| proc::explain_refusal(tid, error))?;
        self.tracees.push(Tracee::new(thread, self.default_goal, activity));
        Ok(())
    }

    /// Threads that start meanwhile are attached by the kernel if their creator is, and otherwise in the next round.
    fn seize_family(&mut self, root: Thread) -> Result<(), Obstacle> {
        self.seize(root, Activity::Native)?;
        let mut tried = FxHashSet::from_iter([root]);
        loop {
            let fresh: Vec<Thread> =
                proc::family(root.pid).into_iter().filter(|&thread| tried.insert(thread)).collect();
            if fresh.is_empty() {
                break;
            }
            for thread in fresh {
                match self.seize(thread, Activity::Native) {
                    Err(Obstacle::Debugged(us)) if us == std::process::id() => {}
                    Err(obstacle) => self.refuse(thread.pid, obstacle),
                    Ok(()) => {}
                }
            }
        }
        self.tracees
            .iter_mut()
            .filter(|tracee| tracee.goal == Goal::Trace)
            .for_each(|tracee| tracee.recall(Errand::None));
        Ok(())
    }

    /// The sink, between calls that feed it.
    pub fn sink(&mut self) -> &mut S {
        self.sink
    }

    /// Serves the target for `duration`. Returns false, perhaps early, if the guardian should stop.
    pub fn run_for(&mut self, duration: Duration) -> bool {
        let post = self.post;
        self.serve_while(duration, |_| !post.should_stop());
        !post.should_stop()
    }

    /// The threads that are on a processor or waiting for one.
    pub fn running_threads(&self) -> Vec<Thread> {
        let mut threads = proc::family(self.root);
        threads.retain(|&thread| proc::is_running(thread));
        threads
    }

    /// Whether no obstacle to tracing `thread` is known.
    pub fn can_trace(&self, thread: Thread) -> bool {
        !self.refused.contains(&thread.pid)
    }

    /// Stops a thread that runs natively for just long enough to tell the sink where it is. That happens once the
    /// target is served again, and works on most processes that cannot be traced, too.
    pub fn peek(&mut self, thread: Thread) {
        let has = |obstacle| self.obstacles.get(&obstacle).is_some_and(|pids| pids.contains(&thread.pid));
        if has(Obstacle::UsesPtrace) || has(Obstacle::Privileged) {
            return;
        }
        if self.find(thread.tid).is_none() && Tid(thread.tid).seize(false).is_ok() {
            self.tracees.push(Tracee::new(thread, Goal::Detach, Activity::Native));
        }
        let tracee = self.tracees.iter_mut().find(|tracee| tracee.thread == thread);
        if let Some(tracee) = tracee.filter(|tracee| matches!(tracee.activity, Activity::Native | Activity::UntilCall))
        {
            tracee.peeking = true;
            tracee.recall(Errand::None);
        }
    }

    /// Traces `thread` until the sink has enough, the thread blocks or `limit` has passed. A held target is traced
    /// from its first instruction.
    pub fn burst(&mut self, thread: Thread, limit: Duration) {
        if !self.can_trace(thread) {
            return;
        }
        self.spaces.retain(|&pid, _| proc::exists(pid));
        if self.find(thread.tid).is_none()
            && let Err(obstacle) = self.seize(thread, Activity::Native)
        {
            return self.refuse(thread.pid, obstacle);
        }
        self.aim(thread.tid, Goal::Trace);
        let is_held = |tracer: &Self| tracer.find(thread.tid).is_some_and(|t| matches!(t.activity, Activity::Held));
        self.serve_while(Duration::MAX, |tracer| is_held(tracer) && !tracer.post.should_stop());

        let wanted = |tracer: &Self| {
            let traced = tracer.find(thread.tid).is_some_and(|tracee| tracee.goal == Goal::Trace);
            traced && !tracer.sink.has_enough() && !tracer.post.should_stop()
        };
        let progress = |tracer: &Self| Some(tracer.find(thread.tid)?.berth.as_ref()?.lane.memory().load(CURSOR));
        let started = Instant::now();
        while wanted(self) && started.elapsed() < limit {
            let before = progress(self);
            self.serve_while(STALL, wanted);
            let logged = progress(self).unwrap_or(0).abs_diff(before.unwrap_or(0));
            if logged < IDLE_LOG_BYTES && proc::is_blocked(thread) {
                break;
            }
        }
        if self.find(thread.tid).is_some_and(|tracee| tracee.goal == Goal::Trace) {
            self.aim(thread.tid, self.default_goal);
        }
        self.serve_while(GRACE, |tracer| tracer.find(thread.tid).is_some_and(Tracee::is_in_lane));
    }

    /// Lets every thread go, takes our memory out of the processes that live on, and says what was not traced.
    ///
    /// A thread that is finishing a slow system call is let go when the tracer is dropped.
    pub fn release(&mut self) -> Vec<Warning> {
        self.default_goal = Goal::Detach;
        self.tracees.iter_mut().for_each(|tracee| tracee.aim(Goal::Detach));
        let pending = |tracee: &Tracee| !matches!(tracee.activity, Activity::Held | Activity::Finishing(_));
        self.serve_while(GRACE, |tracer| tracer.tracees.iter().any(pending));

        if self.tracees.iter().all(|tracee| tracee.berth.is_none()) {
            for (pid, space) in self.spaces.clone() {
                // Stopping a thread in a timed wait would make it late. If all are in one, a page of each lane stays.
                let is_usable =
                    |&thread: &Thread| !Deadline::is_pending(thread) && space.borrow().is_seen_by(Tid(thread.tid));
                let thread = proc::threads_of(pid).find(is_usable);
                if thread.is_none() {
                    space.borrow_mut().trim();
                }
                if let Some(thread) = thread.filter(|_| !self.refused.contains(&pid))
                    && self.seize(thread, Activity::Native).is_ok()
                {
                    self.aim(thread.tid, Goal::CleanUp);
                }
            }
            self.serve_while(GRACE, |tracer| tracer.tracees.iter().any(pending));
        }
        let warning = |(obstacle, pids)| Warning { obstacle, pids: Vec::from_iter(pids) };
        std::mem::take(&mut self.obstacles).into_iter().map(warning).collect()
    }

    fn find(&self, tid: u32) -> Option<&Tracee> {
        self.tracees.iter().find(|tracee| tracee.thread.tid == tid)
    }

    fn aim(&mut self, tid: u32, goal: Goal) {
        self.tracees.iter_mut().filter(|tracee| tracee.thread.tid == tid).for_each(|tracee| tracee.aim(goal));
    }

    fn warn(&mut self, pid: u32, obstacle: Obstacle) {
        self.obstacles.entry(obstacle).or_default().insert(pid);
    }

    /// Stops tracing a process for good. It takes all its threads: the others rely on hearing of each one's mappings.
    fn refuse(&mut self, pid: u32, obstacle: Obstacle) {
        if obstacle != Obstacle::Gone {
            self.warn(pid, obstacle);
            self.refused.insert(pid);
            self.tracees.iter_mut().filter(|tracee| tracee.thread.pid == pid).for_each(|t| t.aim(Goal::Detach));
        }
    }

    fn serve_while(&mut self, limit: Duration, wanted: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        for round in (0..ROUNDS_PER_CLOCK_READ).cycle() {
            if !wanted(self) {
                break;
            }
            let busy = self.take_stops() | self.answer_requests() | self.drain();
            if round == 0 {
                let now = Instant::now();
                let Some(left) = limit.checked_sub(now - started) else { break };
                let nap = self.ring_alarms(now);
                if !busy && !self.patience.should_poll(now) {
                    self.sleep(left.min(nap));
                }
            }
        }
    }

    /// Interrupts the calls whose deadlines have passed, and says how long we may sleep.
    fn ring_alarms(&mut self, now: Instant) -> Duration {
        let mut nap = NAP;
        for tracee in &mut self.tracees {
            match tracee.deadline.map(|deadline| deadline.at.checked_duration_since(now)) {
                Some(Some(left)) => nap = nap.min(left),
                Some(None) if matches!(tracee.activity, Activity::UntilCall) => tracee.recall(Errand::None),
                _ => {}
            }
        }
        nap
    }

    fn take_stops(&mut self) -> bool {
        let signals = self.post.signals().load(SeqCst);
        if self.signals_seen.replace(signals) == Some(signals) {
            return false;
        }
        // A thread in a storm of signals must not keep us from the others, or from our deadline.
        for _ in 0..64 {
            match self.stops.poll() {
                Ok(Some((tid, stop))) => self.on_stop(tid, stop),
                Ok(None) => return true,
                // A leader vanishes without a word when a thread that we are not attached to calls `exec`.
                Err(_) => match self.tracees.last() {
                    Some(tracee) => self.on_stop(tracee.tid(), Stop::Ended),
                    None => return true,
                },
            }
        }
        self.signals_seen = None;
        true
    }

    /// Reads a little of one log. It stays with a thread until that has had its turn, or has no backlog.
    fn drain(&mut self) -> bool {
        for _ in 0..self.tracees.len() {
            self.draining %= self.tracees.len();
            let berth = &mut self.tracees[self.draining].berth;
            if let Some(berth) = berth.as_mut().filter(|berth| berth.lane.backlog() > 0) {
                self.draining += usize::from(berth.lane.drain_slice(berth.thread, self.sink));
                return true;
            }
            self.draining += 1;
        }
        false
    }

    fn sleep(&mut self, limit: Duration) {
        let Some(signals_seen) = self.signals_seen else { return };
        let lanes = || self.tracees.iter().filter_map(Tracee::busy_lane);
        let mut words = vec![(self.post.signals(), signals_seen)];
        for lane in lanes() {
            lane.memory().word(TRACER_ASLEEP).store(1, SeqCst);
            let bell = lane.memory().word(BELL);
            words.push((bell, bell.load(SeqCst)));
        }
        let has_work = lanes().any(|lane| lane.is_asking() || lane.backlog() > 0);
        let woken = has_work || futex::wait_for_any(&words, limit);
        lanes().for_each(|lane| lane.memory().word(TRACER_ASLEEP).store(0, Relaxed));
        self.signals_seen = self.signals_seen.filter(|_| woken);
    }
}

impl<S: Sink> Drop for Tracer<'_, S> {
    fn drop(&mut self) {
        // After a panic our tables cannot be trusted. Threads then find their own way out when we exit.
        if !std::thread::panicking() {
            self.default_goal = Goal::Detach;
            self.tracees.iter_mut().for_each(|tracee| tracee.aim(Goal::Detach));
            self.serve_while(Duration::MAX, |tracer| tracer.tracees.iter().any(Tracee::depends_on_us));
        }
        // The kernel can mark only lanes that are still mapped when we exit.
        std::mem::forget(std::mem::take(&mut self.tracees));
    }
}
