//! Records a process: samples, counters and traces, and the names of its code.
//!
//! The recorder wakes a hundred times a second to empty the kernel's rings and to follow new processes. Names are
//! looked up once, at the end. Nothing here needs the `perf` program or any privilege.

#[allow(unsafe_code)]
mod child;
mod command;
mod hotspot;
#[allow(unsafe_code)]
mod interrupts;
mod runtimes;
#[allow(unsafe_code)]
mod sampler;
mod session;
mod snapshot;
mod unpack;
mod watch;

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::time::ClockId;
use procfs::ProcError;
use procfs::process::Process;

pub use interrupts::Interrupts;

use self::child::Child;
use self::command::Invocation;
use self::session::Session;
use self::watch::Watch;
use crate::calibration::Calibration;
use crate::counters::Start;
use crate::recording::{Doubt, Source};
use crate::{Error, Recording, Result, trace};

/// The pause between looks at the target. It starts short, so that a brief program's files are caught too.
const SHORTEST_TICK: Duration = Duration::from_millis(1);
const LONGEST_TICK: Duration = Duration::from_millis(10);

/// A signal sent to our whole group has reached the target too. It gets this long to end before it is sent another.
const FORWARDING_DELAY: Duration = Duration::from_millis(250);

/// Two interrupts this close together end the recording, and leave the target running.
const INSISTENT: Duration = Duration::from_secs(2);

/// What to record.
#[derive(Debug)]
pub enum Target {
    /// Start a command, and record it and its children until it exits.
    Launch(Launch),
    /// Record a running process until it exits, the time is up, or we are interrupted.
    Attach { pid: u32, duration: Option<Duration> },
}

/// A command to start.
#[derive(Debug, Default)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Variables to set, beyond our own environment.
    pub environment: Vec<(OsString, OsString)>,
    /// The folder to run it in, if not ours.
    pub folder: Option<PathBuf>,
    /// Its standard input, if not ours.
    pub stdin: Option<File>,
    /// Its standard output, if not ours.
    pub stdout: Option<File>,
    /// Its standard error, if not ours.
    pub stderr: Option<File>,
}

/// How much to trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracing {
    Off,
    /// Short stretches at random moments.
    Bursts,
    /// Every user-mode instruction. There are then no samples, since they would time the tracer.
    Exact,
}

/// How to record.
#[derive(Clone, Debug)]
pub struct Options {
    pub tracing: Tracing,
    /// Samples per second of CPU time, for each thread.
    pub frequency: u32,
    /// Whether to make a launched runtime name its code.
    pub runtime_flags: bool,
    /// The shape of the bursts. Its `exact`, `paused_counters` and `timer` are set by the recorder.
    pub trace: trace::Options,
}

impl Default for Options {
    fn default() -> Self {
        Self { tracing: Tracing::Bursts, frequency: 599, runtime_flags: true, trace: trace::Options::default() }
    }
}

/// Records `target`. `notify` gets lines for the user, such as the flags that were added.
///
/// A launched command's exit is in [`Recording::source`]. Ctrl-C, or a crash of the target, still gives a recording.
pub fn record(target: Target, options: &Options, notify: &mut dyn FnMut(&str)) -> Result<Recording> {
    match target {
        Target::Launch(launch) => record_launch(launch, options, notify),
        Target::Attach { pid, duration } => record_running(pid, duration, options, notify),
    }
}

fn record_launch(launch: Launch, options: &Options, notify: &mut dyn FnMut(&str)) -> Result<Recording> {
    let mut invocation = Invocation::new(&launch)?;
    let calibration = calibrate(options, notify)?;
    let enabled =
        if options.runtime_flags { invocation.enable_names(options.tracing != Tracing::Exact) } else { Vec::new() };
    enabled.iter().filter(|enabled| !enabled.speculative).for_each(|enabled| notify(&enabled.setup.to_string()));

    // The child comes first, so that it inherits neither our signal handlers nor our limit on files.
    let mut child = Child::hold(&invocation, &launch)?;
    let command: Vec<_> = launch.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    drop(launch);
    let (mut interrupts, _files) = (Interrupts::catch(), FileLimit::raise());
    let watch = Watch::of_launch(child.pid(), &command, enabled);
    let mut session = Session::start(child.pid(), Start::OnExec, options, watch)?;
    child.release();

    let (started, mut last_interrupt, mut to_forward) = (Instant::now(), None::<Instant>, None);
    let exit = loop {
        pause(started);
        session.tick();
        if let exit @ Some(_) = child.exit()? {
            break exit;
        }
        if let Some(interrupt) = interrupts.take() {
            // `timeout` signals us and then our group, which is one request.
            let since_last = last_interrupt.replace(Instant::now()).map(|last| last.elapsed());
            if since_last.is_some_and(|since| (2 * LONGEST_TICK..INSISTENT).contains(&since)) && to_forward.is_none() {
                break None;
            }
            to_forward = (!interrupt.from_terminal).then_some(interrupt.signal);
        }
        if let Some(signal) =
            to_forward.take_if(|_| last_interrupt.is_some_and(|last| last.elapsed() > FORWARDING_DELAY))
        {
            child.signal(signal);
        }
        if session.is_full() {
            break None;
        }
    };
    let mut recording = session.finish(Source::Launched { command, exit }, calibration, notify)?;
    if exit.is_none() {
        let pid = child.pid();
        recording
            .doubts
            .push(Doubt::Other(format!("the recording ended before the command, which runs on as process {pid}")));
    }
    Ok(recording)
}

fn record_running(
    pid: u32,
    duration: Option<Duration>,
    options: &Options,
    notify: &mut dyn FnMut(&str),
) -> Result<Recording> {
    let process = open_process(pid)?;
    let (pid, command) = (process.pid as u32, watch::strings_of(process.pid as u32, "cmdline"));
    let calibration = calibrate(options, notify)?;
    let (mut interrupts, _files) = (Interrupts::catch(), FileLimit::raise());
    let mut session = Session::start(pid, Start::Now, options, Watch::of_running(&process))?;
    if duration.is_none() {
        notify(&format!("recording process {pid} until it exits; press Ctrl-C to stop"));
    }
    let started = Instant::now();
    while is_alive(&process)
        && interrupts.take().is_none()
        && !session.is_full()
        && duration.is_none_or(|limit| started.elapsed() < limit)
    {
        session.tick();
        pause(started);
    }
    session.finish(Source::Attached { pid, command }, calibration, notify)
}

/// The process that `pid` or its thread of that id belongs to, if we may observe it.
fn open_process(pid: u32) -> Result<Process> {
    let open = || {
        let process = Process::new(Process::new(pid as i32)?.status()?.tgid)?;
        // The kernel guards this file as it guards sampling.
        process.open_relative("maps")?;
        Ok(process)
    };
    match open() {
        Ok(process) if is_alive(&process) => Ok(process),
        Err(ProcError::PermissionDenied(_)) => {
            Err(Error::Refused(format!("process {pid} is not yours to observe; run jitscope as its user, or as root")))
        }
        _ => Err(Error::Refused(format!("no process {pid} is running; check the pid with `ps`"))),
    }
}

/// A leader that has exited stays a zombie while its other threads run.
fn is_alive(process: &Process) -> bool {
    process.stat().is_ok_and(|stat| stat.state != 'Z' || stat.num_threads > 1)
}

fn calibrate(options: &Options, notify: &mut dyn FnMut(&str)) -> Result<Option<Calibration>> {
    let announce = || notify("timing this CPU's frontend, which takes a few seconds and is done once");
    (options.tracing != Tracing::Off).then(|| Calibration::host(announce)).transpose()
}

fn pause(started: Instant) {
    std::thread::sleep(tick_length(started));
}

/// Ticks are close at first, so that a short run is seen too.
pub(crate) fn tick_length(started: Instant) -> Duration {
    (started.elapsed() / 50).clamp(SHORTEST_TICK, LONGEST_TICK)
}

/// Nanoseconds on the clock of samples, traces and jitdumps.
pub(crate) fn now() -> u64 {
    Duration::from(ClockId::CLOCK_MONOTONIC.now().expect("the monotonic clock exists")).as_nanos() as u64
}

/// Allows as many open files as we may have, for a while. Attaching takes one for each thread on each CPU.
struct FileLimit(Option<(u64, u64)>);

impl FileLimit {
    fn raise() -> Self {
        let limits = getrlimit(Resource::RLIMIT_NOFILE).ok();
        Self(limits.filter(|&(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard).is_ok()))
    }
}

impl Drop for FileLimit {
    fn drop(&mut self) {
        if let Some((soft, hard)) = self.0 {
            _ = setrlimit(Resource::RLIMIT_NOFILE, soft, hard);
        }
    }
}
