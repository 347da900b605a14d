//! Runs generated programs on this CPU, against the thread's CPU clock.
#![allow(unsafe_code)]

use std::time::Duration;

use memmap2::{Advice, Mmap, MmapMut};
use nix::time::{ClockId, clock_gettime};

use super::program::{Dispatch, Program, Recipe, Work};
use crate::model::{HUGE_PAGE, LINE};
use crate::{Error, Result};

/// A full-period multiplier for a 64-bit multiplicative generator: it is 5 modulo 8.
const MULTIPLIER: u64 = 0xd134_2543_de82_ef95;
/// Bytes that [`Work::Chase`] loads from.
const RING_BYTES: usize = 4 << 20;

type Entry =
    unsafe extern "sysv64" fn(rounds: u64, random: u64, table: *const usize, chain: usize, multiplier: u64) -> usize;

/// A program in executable memory.
pub struct Loaded {
    _code: Mmap,
    /// The address of the loop, and then of each function.
    entries: Vec<usize>,
    /// One cycle of addresses of its own elements, in random order. Empty unless the program chases it.
    ring: Vec<usize>,
    chain: usize,
    calls_per_round: u32,
    rng: fastrand::Rng,
}

impl Loaded {
    /// Generates a program and maps it.
    pub fn new(recipe: &Recipe) -> Result<Self> {
        Self::map(&Program::generate(recipe))
    }

    /// Not public, since only code from [`Program::generate`] is safe to run.
    pub(super) fn map(program: &Program) -> Result<Self> {
        let (recipe, huge) = (&program.recipe, HUGE_PAGE as usize);
        let mut memory = MmapMut::map_anon(program.code.len().next_multiple_of(huge) + huge)
            .map_err(Error::system("map memory for a timing probe"))?;
        // A kernel without transparent huge pages refuses both, and the probe then shows that they gain nothing.
        let _ = memory.advise(if recipe.strategy.huge_pages { Advice::HugePage } else { Advice::NoHugePage });
        let start = memory.as_ptr().align_offset(huge);
        memory[start..][..program.code.len()].copy_from_slice(&program.code);
        let code = memory.make_exec().map_err(Error::system("make a timing probe executable"))?;
        let mut rng = fastrand::Rng::with_seed(recipe.seed);
        let ring = if matches!(recipe.work, Work::Chase(_)) { ring(&mut rng) } else { Vec::new() };
        Ok(Self {
            entries: program.entries.iter().map(|&offset| code.as_ptr() as usize + start + offset as usize).collect(),
            _code: code,
            chain: ring.first().copied().unwrap_or(1),
            ring,
            calls_per_round: if recipe.dispatch == Dispatch::Random { 1 } else { recipe.functions },
            rng,
        })
    }

    /// Makes at least `calls` calls, and returns the nanoseconds for each.
    pub fn time(&mut self, calls: u32) -> f64 {
        let rounds = calls.div_ceil(self.calls_per_round).max(1);
        // SAFETY: the address is the generated loop's, which follows this signature and the System V convention.
        let entry = unsafe { std::mem::transmute::<usize, Entry>(self.entries[0]) };
        let (random, table) = (self.rng.u64(..) | 1, self.entries[1..].as_ptr());
        // Every run is to find the ring in the same caches, whatever ran before it.
        std::hint::black_box(self.ring.iter().max());
        let start = cpu_time();
        // SAFETY: the code is mapped while `self` lives. It reads only the table, which has a row for each function,
        // and the ring, into which `chain` points if the code chases it. It writes only scratch registers and its own
        // stack, and returns after `rounds` rounds, of which there is at least one.
        self.chain = unsafe { entry(rounds.into(), random, table, self.chain, MULTIPLIER) };
        (cpu_time() - start).as_nanos() as f64 / (f64::from(rounds) * f64::from(self.calls_per_round))
    }
}

fn ring(rng: &mut fastrand::Rng) -> Vec<usize> {
    let mut ring = vec![0; RING_BYTES / size_of::<usize>()];
    let mut slots: Vec<usize> = (0..ring.len()).step_by(LINE as usize / size_of::<usize>()).collect();
    rng.shuffle(&mut slots);
    let base = ring.as_ptr() as usize;
    for (&slot, &next) in slots.iter().zip(slots.iter().cycle().skip(1)) {
        ring[slot] = base + next * size_of::<usize>();
    }
    ring
}

fn cpu_time() -> Duration {
    clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).expect("Linux has thread CPU clocks").into()
}
