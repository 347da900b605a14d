//! Opens, runs and reads counters. This module alone talks to `perf_event_open` for counting.

use std::os::fd::{AsRawFd, RawFd};
use std::{fs, io};

use perf_event::events::Software;
use perf_event::{Builder, Counter, ReadFormat};

use super::plan::{GroupPlan, Request};
use super::{CoreReadings, GroupReading, Pmu, Readings, Signal, Unavailable};

/// When counting begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    Now,
    /// When the thread, which must be waiting, calls `exec`.
    OnExec,
}

/// Counters on a set of threads, and on every thread and process that those start.
pub struct Counters {
    pmus: Vec<OpenPmu>,
    unavailable: Option<Unavailable>,
}

struct OpenPmu {
    pmu: Pmu,
    groups: Vec<OpenGroup>,
    refused: Vec<String>,
}

/// The leader comes first.
struct OpenGroup(Vec<(Signal, Counter)>);

impl Counters {
    /// Counts whatever this machine can. If that is nothing, the [`Readings`] say why.
    pub fn open(threads: &[u32], start: Start) -> Self {
        Self::open_plans(Pmu::discover().into_iter().map(|pmu| (pmu.groups(), pmu)).collect(), threads, start)
    }

    fn open_plans(plans: Vec<(Vec<GroupPlan>, Pmu)>, threads: &[u32], start: Start) -> Self {
        let opened = plans.into_iter().map(|(groups, pmu)| OpenPmu::open(pmu, &groups, threads, start));
        match opened.collect::<io::Result<Vec<_>>>() {
            Ok(pmus) => Self { unavailable: pmus.is_empty().then_some(Unavailable::NoPmu), pmus },
            Err(error) => Self { pmus: Vec::new(), unavailable: Some(error.into()) },
        }
    }

    /// Whether any counter opened.
    pub fn is_counting(&self) -> bool {
        self.unavailable.is_none()
    }

    /// The groups' leaders, open for as long as `self` lives. Disabling them pauses all counting, inherited copies
    /// included, so that time under the tracer can be left out.
    pub fn leaders(&self) -> Vec<RawFd> {
        self.pmus.iter().flat_map(|pmu| &pmu.groups).map(|group| group.0[0].1.as_raw_fd()).collect()
    }

    /// The counts so far. They stay readable after the target has exited.
    pub fn read(&mut self) -> Readings {
        let cores: Vec<_> = self.pmus.iter_mut().map(OpenPmu::read).filter(|core| core.cycles().is_some()).collect();
        let unavailable = cores.is_empty().then(|| self.unavailable.clone().unwrap_or(Unavailable::Silent));
        Readings { cores, unavailable }
    }
}

impl OpenPmu {
    fn open(pmu: Pmu, plans: &[GroupPlan], threads: &[u32], start: Start) -> io::Result<Self> {
        let mut open = Self { pmu, groups: Vec::new(), refused: Vec::new() };
        for &thread in threads {
            match plans.iter().try_for_each(|plan| open.add(plan, thread, start)) {
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                result => result?,
            }
        }
        open.refused.sort();
        open.refused.dedup();
        Ok(open)
    }

    /// Opens one planned group. A guest may have fewer counters than its core, and the kernel refuses a member that
    /// does not fit; that member gets a new group, and only if it fails there too is it given up.
    fn add(&mut self, plan: &GroupPlan, thread: u32, start: Start) -> io::Result<()> {
        let builder = |request: &Request| builder(request, thread);
        let lead = |request: &Request| -> io::Result<OpenGroup> {
            let on_exec = start == Start::OnExec;
            let leader = builder(request).enable_on_exec(on_exec).pinned(plan.pinned).build()?;
            Ok(OpenGroup(vec![(request.signal, leader)]))
        };
        let join = |group: &mut OpenGroup, request: &Request| -> io::Result<()> {
            let member = builder(request).enabled(true).build_with_group(&mut group.0[0].1)?;
            group.0.push((request.signal, member));
            Ok(())
        };

        let [leader, members @ ..] = &plan.requests[..] else { return Ok(()) };
        let mut groups = match lead(leader) {
            Err(error) if leader.signal != Signal::Cycles && is_refusal(&error) => {
                self.refused.extend(plan.requests.iter().filter(|r| r.signal != Signal::Cycles).map(|r| r.name.into()));
                return Ok(());
            }
            group => vec![group?],
        };
        for request in members {
            if groups.iter_mut().any(|group| join(group, request).is_ok()) {
                continue;
            }
            match lead(leader).and_then(|mut group| join(&mut group, request).map(|()| group)) {
                Ok(group) => groups.push(group),
                Err(error) if is_refusal(&error) => self.refused.push(request.name.into()),
                Err(error) => return Err(error),
            }
        }
        if start == Start::Now {
            groups.iter_mut().try_for_each(|group| group.0[0].1.enable())?;
        }
        self.groups.extend(groups);
        Ok(())
    }

    fn read(&mut self) -> CoreReadings {
        let groups = self.groups.iter_mut().filter_map(OpenGroup::read).collect();
        let Pmu { core, smt, .. } = self.pmu;
        CoreReadings { core, smt, hybrid: self.pmu.is_hybrid(), groups, refused: self.refused.clone() }
    }
}

impl OpenGroup {
    /// `None` for a pinned group that lost its counters.
    fn read(&mut self) -> Option<GroupReading> {
        let data = self.0[0].1.read_group().ok()?;
        let counts = self.0.iter().filter_map(|(signal, counter)| Some((*signal, data.get(counter)?.value())));
        let (enabled, running) = (data.time_enabled()?.as_nanos() as u64, data.time_running()?.as_nanos() as u64);
        Some(GroupReading { enabled, running, counts: counts.collect() })
    }
}

/// User mode only, which is all that `perf_event_paranoid` 2 allows.
fn builder(request: &Request, thread: u32) -> Builder<'static> {
    let mut builder = Builder::new(Software::DUMMY);
    builder.event(perf_event::events::Raw::new(request.encoding.config).config1(request.encoding.config1));
    builder.attrs_mut().type_ = request.kind;
    let format = ReadFormat::GROUP | ReadFormat::ID | ReadFormat::TOTAL_TIME_ENABLED | ReadFormat::TOTAL_TIME_RUNNING;
    builder.observe_pid(thread as libc::pid_t).inherit(true).read_format(format);
    builder
}

/// Whether the kernel rejected this one event, and not counting as such.
fn is_refusal(error: &io::Error) -> bool {
    matches!(error.raw_os_error(), Some(libc::EINVAL | libc::ENOENT | libc::EOPNOTSUPP | libc::ENOSPC | libc::ENODEV))
}

/// The value of `kernel.perf_event_paranoid`.
pub(crate) fn paranoia() -> Option<i32> {
    fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").ok()?.trim().parse().ok()
}

impl From<io::Error> for Unavailable {
    fn from(error: io::Error) -> Self {
        match (error.raw_os_error(), paranoia()) {
            (Some(libc::EACCES | libc::EPERM), Some(level @ 3..)) => Self::Paranoid(level),
            (Some(libc::EACCES | libc::EPERM | libc::ENOSYS), _) => Self::Policy,
            (Some(libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP), _) => Self::NoPmu,
            _ => Self::Failed(error.to_string()),
        }
    }
}

/// An ability that `doctor` tries on the calling thread.
#[derive(Clone, Copy)]
pub(crate) enum Probe {
    UserSamples,
    KernelSamples,
    Breakpoint,
}

impl Probe {
    pub(crate) fn run(self) -> Result<(), Unavailable> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        match self {
            Self::UserSamples => builder.sample_frequency(99),
            Self::KernelSamples => builder.sample_frequency(99).include_kernel(),
            Self::Breakpoint => builder.event(perf_event::events::Breakpoint::execute(paranoia as *const () as u64)),
        };
        Ok(builder.build().map(drop)?)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::process::{Command, Stdio};

    use super::*;
    use crate::counters::plan::tests::pmu;
    use crate::counters::{Core, Encoding};

    const TASK_CLOCK: u64 = 1;
    const PAGE_FAULTS: u64 = 2;
    const NO_SUCH_EVENT: u64 = 9999;

    /// Software events stand in for the hardware's, so that any machine tests the plumbing.
    fn software_counters(thread: u32, start: Start) -> Option<Counters> {
        if let Err(reason) = Probe::UserSamples.run() {
            eprintln!("skipped: {reason}");
            return None;
        }
        let request =
            |signal, name, config| Request { signal, name, kind: 1, encoding: Encoding { config, config1: 0 } };
        let cycles = request(Signal::Cycles, "task-clock", TASK_CLOCK);
        let groups = [
            vec![cycles, request(Signal::Instructions, "faults", PAGE_FAULTS)],
            vec![
                cycles,
                request(Signal::BtbMisses, "absent", NO_SUCH_EVENT),
                request(Signal::L1iMisses, "faults", PAGE_FAULTS),
            ],
        ];
        let plans = groups.map(|requests| GroupPlan { requests, pinned: false }).to_vec();
        Some(Counters::open_plans(vec![(plans, pmu(Core::Other, false))], &[thread], start))
    }

    fn each_leader(counters: &mut Counters, action: fn(&mut Counter) -> io::Result<()>) {
        counters.pmus[0].groups.iter_mut().for_each(|group| action(&mut group.0[0].1).unwrap());
    }

    fn faults(counters: &mut Counters) -> f64 {
        counters.read().cores[0].groups[0].counts[1].1 as f64
    }

    /// Touches 1,000 pages of a fresh mapping, on a new thread.
    fn touch_pages() {
        let touch = || {
            let mut pages = memmap2::MmapMut::map_anon(1000 * 4096).unwrap();
            let _ = pages.advise(memmap2::Advice::NoHugePage);
            pages.fill(1);
        };
        std::thread::spawn(touch).join().unwrap();
    }

    #[test]
    fn new_threads_are_counted_except_while_paused() {
        let Some(mut counters) = software_counters(nix::unistd::gettid().as_raw() as u32, Start::Now) else { return };
        touch_pages();
        assert_eq!(counters.leaders().len(), 2);
        each_leader(&mut counters, Counter::disable);
        let before = faults(&mut counters);
        assert!((1000.0..2000.0).contains(&before), "{before}");
        touch_pages();
        assert_eq!(faults(&mut counters), before);
        each_leader(&mut counters, Counter::enable);
        touch_pages();
        assert!(faults(&mut counters) >= before + 1000.0);
    }

    #[test]
    fn counting_starts_at_exec_and_a_refused_event_is_unknown() {
        let script = "echo ready; read line; exec sh -c 'true & wait'";
        let mut command = Command::new("sh");
        let mut child = command.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0; 6]).unwrap();
        let counters = software_counters(child.id(), Start::OnExec);
        let early = counters.map(|mut counters| (counters.read(), counters));
        child.stdin.take().unwrap().write_all(b"go\n").unwrap();
        child.wait().unwrap();
        let Some((early, mut counters)) = early else { return };
        assert_eq!(early.unavailable, Some(Unavailable::Silent));

        let readings = counters.read();
        assert_eq!(readings.cores[0].refused, ["absent"]);
        let counts = &readings.measured()[0].counts;
        assert!(counts.instructions > Some(10) && counts.l1i_misses > Some(10), "{counts:?}");
        assert_eq!(counts.btb_misses, None);
    }

    #[test]
    fn no_pmu_is_said_and_gives_no_figures() {
        let readings = Counters::open_plans(Vec::new(), &[std::process::id()], Start::Now).read();
        assert_eq!(readings.unavailable, Some(Unavailable::NoPmu));
        assert!(readings.measured().is_empty() && readings.instructions().is_none());
    }
}
