//! Samples through `perf_event_open`. This module alone talks to it for sampling.
//!
//! Events are inherited by new threads and children, which the kernel allows only with a ring for each CPU. So each
//! event is opened for each CPU and each starting thread, and all those of one CPU write to one ring.

use std::io;
use std::os::fd::AsRawFd;

use nix::errno::Errno;
use perf_event::events::Software;
use perf_event::{Builder, Clock, Counter, SampleFlag, SampleSkid};

use crate::counters::{self, MissEvent, Pmu, Start};
use crate::import::perf::{Attribute, Decoder, Fields, sample_field as field};
use crate::recording::{Doubt, Event, EventId, Unit};

/// What an ordinary user may lock for each CPU by default. It holds half a second of the deepest stacks.
const RING_BYTES: usize = 512 << 10;
const SMALLEST_RING_BYTES: usize = 32 << 10;

const SAMPLE_TYPE: u64 = field::IDENTIFIER | field::IP | field::TID | field::TIME | field::PERIOD | field::CALLCHAIN;
const PERF_EVENT_IOC_SET_OUTPUT: libc::Ioctl = 0x2405;

/// What to sample.
#[derive(Clone, Copy, Debug)]
pub(super) enum Clockwork {
    /// Cycles if they can be counted and the CPU clock if not, so many times a second; and any miss events.
    Samples(u32),
    /// Nothing: only mappings, names and forks are wanted.
    Silent,
}

/// One event, with the encodings to try on each CPU. A hybrid CPU has one for each kind of core.
struct Request {
    encodings: Vec<(u32, u64)>,
    miss: Option<MissEvent>,
    event: EventId,
}

pub(super) struct Sampler {
    /// By CPU.
    rings: Vec<(usize, perf_event::Sampler)>,
    ring_bytes: usize,
    /// The other events, which write to those rings.
    others: Vec<Counter>,
    requests: Vec<Request>,
    frequency: Option<u32>,
    with_kernel: bool,
    /// Whether the kernel can tell a binary by its build id, as it can from 5.12 on.
    with_build_ids: bool,
    start: Start,
}

impl Sampler {
    /// Starts to sample `threads`, and describes the events to `decoder`.
    pub fn open(threads: &[u32], start: Start, clockwork: Clockwork, decoder: &mut Decoder) -> io::Result<Self> {
        let frequency = match clockwork {
            Clockwork::Samples(frequency) => Some(frequency.min(kernel_limit("sample_rate").unwrap_or(u32::MAX))),
            Clockwork::Silent => None,
        };
        let mut pmus = if frequency.is_some() && cycles_count() { Pmu::discover() } else { Vec::new() };
        let mut ring_bytes = RING_BYTES;
        loop {
            match Self::open_with(threads, start, frequency, &pmus, ring_bytes, decoder) {
                // Another recording may have taken the user's share of locked memory.
                Err(error) if error.kind() == io::ErrorKind::QuotaExceeded && ring_bytes > SMALLEST_RING_BYTES => {
                    ring_bytes /= 2;
                }
                // Some core cannot sample cycles, and every core has the CPU clock.
                Err(_) if !pmus.is_empty() => pmus.clear(),
                opened => return opened,
            }
            decoder.forget_events();
        }
    }

    fn open_with(
        threads: &[u32],
        start: Start,
        frequency: Option<u32>,
        pmus: &[Pmu],
        ring_bytes: usize,
        decoder: &mut Decoder,
    ) -> io::Result<Self> {
        let with_kernel = frequency.is_some() && Builder::new(Software::CPU_CLOCK).include_kernel().build().is_ok();
        let with_build_ids = Builder::new(Software::DUMMY).build_id(true).build().is_ok();
        let (rings, others, requests) = Default::default();
        let mut sampler = Self { rings, ring_bytes, others, requests, frequency, with_kernel, with_build_ids, start };

        let cycles = pmus.iter().map(|pmu| (0, if pmu.is_hybrid() { u64::from(pmu.kind) << 32 } else { 0 }));
        let encodings = match frequency {
            None => vec![(1, 9)],
            Some(_) if pmus.is_empty() => vec![(1, 0)],
            Some(_) => cycles.collect(),
        };
        let attribute = |(kind, config)| Attribute {
            kind,
            config,
            sample_type: SAMPLE_TYPE,
            sample_id_all: true,
            monotonic: true,
            most_frames: kernel_limit("stack").and_then(|frames| frames.try_into().ok()).unwrap_or(0),
            ..Attribute::default()
        };
        let main = attribute(encodings[0]);
        sampler.requests.push(Request { encodings, miss: None, event: decoder.add_event(main, main.event()) });
        for miss in counters::miss_events().into_iter().filter(|_| !pmus.is_empty()) {
            let encoding = (miss.kind, miss.config);
            let event =
                decoder.add_event(attribute(encoding), Event { name: miss.name.clone(), unit: Unit::Count, lost: 0 });
            sampler.requests.push(Request { encodings: vec![encoding], miss: Some(miss), event });
        }

        threads.iter().try_for_each(|&thread| sampler.add_thread(thread, decoder))?;
        if sampler.rings.is_empty() {
            return Err(Errno::ESRCH.into());
        }
        if let (Some(_), false, Some(paranoid)) = (frequency, with_kernel, counters::paranoia()) {
            decoder.capture.recording.doubts.push(Doubt::KernelExcluded { paranoid });
        }
        Ok(sampler)
    }

    /// Samples a second, after the kernel's limit.
    pub fn frequency(&self) -> Option<u32> {
        self.frequency
    }

    /// Samples one more thread, unless it has ended.
    pub fn add_thread(&mut self, thread: u32, decoder: &mut Decoder) -> io::Result<()> {
        for cpu in online_cpus() {
            for index in 0..self.requests.len() {
                let request = &self.requests[index];
                let (event, is_main) = (request.event, request.miss.is_none());
                match self.open_on(cpu, thread, index) {
                    Ok(id) => decoder.add_id(id, event),
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return Ok(()),
                    Err(error) if is_main => return Err(error),
                    // A miss event belongs to one kind of core.
                    Err(_) => {}
                }
            }
        }
        Ok(())
    }

    /// Opens one event, and gives its id.
    fn open_on(&mut self, cpu: usize, thread: u32, request: usize) -> io::Result<u64> {
        let counter = self.counter(cpu, thread, request)?;
        let id = counter.id();
        if let Some((_, ring)) = self.rings.iter().find(|(ring_cpu, _)| *ring_cpu == cpu) {
            // SAFETY: this request takes a descriptor, and both are open.
            Errno::result(unsafe { libc::ioctl(counter.as_raw_fd(), PERF_EVENT_IOC_SET_OUTPUT, ring.as_raw_fd()) })?;
            self.others.push(counter);
            return Ok(id);
        }
        let advice = "no memory can be locked for samples; raise kernel.perf_event_mlock_kb or `ulimit -l`";
        let ring =
            counter.sampled(self.ring_bytes).map_err(|_| io::Error::new(io::ErrorKind::QuotaExceeded, advice))?;
        self.rings.push((cpu, ring));
        Ok(id)
    }

    fn counter(&self, cpu: usize, thread: u32, request: usize) -> io::Result<Counter> {
        let Request { encodings, miss, .. } = &self.requests[request];
        let mut builder = Builder::new(Software::DUMMY);
        builder.observe_pid(thread as libc::pid_t).one_cpu(cpu).inherit(true).exclude_kernel(!self.with_kernel);
        // Newer kernels refuse an ordinary user who does not rule out kernel callers as well.
        builder.exclude_callchain_kernel(!self.with_kernel);
        builder.enabled(self.start == Start::Now).enable_on_exec(self.start == Start::OnExec);
        builder.sample(SampleFlag::from_bits_retain(SAMPLE_TYPE)).sample_id_all(true).clockid(Clock::MONOTONIC);
        if let Some(miss) = miss {
            builder.sample_period(miss.period);
            builder.precise_ip(if miss.precise { SampleSkid::RequestZero } else { SampleSkid::Arbitrary });
            builder.attrs_mut().__bindgen_anon_3.config1 = miss.config1;
        } else {
            // Pinned, so that the counters' rotating groups never push it out.
            builder.pinned(true).mmap(true).mmap2(true).comm(true).comm_exec(true).task(true);
            builder.build_id(self.with_build_ids);
            match self.frequency {
                Some(frequency) => builder.sample_frequency(frequency.into()),
                None => builder.sample_period(1),
            };
        }
        let mut opened = Err(Errno::ENOENT.into());
        for &(kind, config) in encodings {
            (builder.attrs_mut().type_, builder.attrs_mut().config) = (kind, config);
            opened = opened.or_else(|_| builder.build());
        }
        opened
    }

    /// Moves what is in the rings to `decoder`.
    pub fn drain(&mut self, decoder: &mut Decoder) {
        for (_, ring) in &mut self.rings {
            while let Some(record) = ring.next_record() {
                decoder.record(record.ty(), record.misc(), Fields::native(&record.to_contiguous()));
            }
        }
    }
}

/// Whether cycles can be sampled, and count. Some hypervisors offer counters that never run.
fn cycles_count() -> bool {
    Pmu::discover().iter().any(|pmu| {
        let mut builder = Builder::new(perf_event::events::Hardware::CPU_CYCLES);
        builder.attrs_mut().config = if pmu.is_hybrid() { u64::from(pmu.kind) << 32 } else { 0 };
        builder
            .enabled(true)
            .sample_period(1 << 30)
            .build()
            .and_then(|mut counter| counter.read())
            .is_ok_and(|cycles| cycles > 0)
    })
}

fn kernel_limit(name: &str) -> Option<u32> {
    std::fs::read_to_string(format!("/proc/sys/kernel/perf_event_max_{name}")).ok()?.trim().parse().ok()
}

/// From a list such as `0-3,8`.
fn online_cpus() -> Vec<usize> {
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    match std::fs::read_to_string("/sys/devices/system/cpu/online") {
        Ok(list) => list.trim().split(',').filter_map(range).flatten().collect(),
        Err(_) => (0..std::thread::available_parallelism().map_or(1, usize::from)).collect(),
    }
}
