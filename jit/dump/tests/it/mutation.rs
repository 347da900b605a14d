//! Seeded mutation fuzzing of both readers. `JITSCOPE_FUZZ_ROUNDS` lengthens a run.

use fastrand::Rng;
use jitscope_dump::jitdump::Event;
use jitscope_dump::{JitDump, perf_map};

fn mutants(original: Vec<u8>) -> impl Iterator<Item = Vec<u8>> {
    let rounds = std::env::var("JITSCOPE_FUZZ_ROUNDS").map_or(20_000, |rounds| rounds.parse().unwrap());
    (0..rounds).map(move |seed| {
        let mut rng = Rng::with_seed(seed);
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..6) {
            let start = rng.usize(..bytes.len());
            let end = bytes.len().min(start + rng.usize(1..=8));
            match rng.u8(..5) {
                0 => bytes[start] ^= 1 << rng.u8(..8),
                1 => bytes[start..end].fill(rng.choice([0, 0xff, b'\n', b'f']).unwrap()),
                2 => rng.fill(&mut bytes[start..end]),
                3 => _ = bytes.drain(start..end),
                _ => bytes.extend_from_within(start..),
            }
        }
        bytes
    })
}

#[test]
fn a_mutated_dump_keeps_the_readers_promises() {
    for bytes in mutants(crate::jitdump::sample()) {
        let Ok(dump) = JitDump::parse(&bytes) else { continue };
        assert!(dump.records().count() <= bytes.len() / 16);
        assert!(dump.unwind_overlaps().iter().all(|overlap| overlap.owner.end() <= overlap.neighbour.address));
        for event in dump.events() {
            match event {
                Ok(Event::Load(function)) => {
                    assert!(function.load.end() >= function.load.address);
                    assert!(function.lines().all(|line| (line.offset as usize) < function.load.code.len()));
                }
                Ok(Event::Move(moved)) => assert!(moved.new_address.checked_add(moved.size).is_some()),
                Err(damage) => assert!(damage.offset < bytes.len()),
            }
        }
    }
}

#[test]
fn a_mutated_map_keeps_the_readers_promises() {
    let map = "\u{feff}0xffffffffffffff00 0x20 a b\r\n7f00 8 JS:*f /x\ny.js:1:2\n\n7f10\t4\tJS:~größe :1";
    for bytes in mutants(map.into()) {
        for entry in perf_map::entries(&bytes) {
            match entry {
                Ok(entry) => assert!(entry.address.checked_add(entry.size).is_some() && !entry.name.is_empty()),
                Err(skipped) => {
                    let count = |byte| bytes[..skipped.offset].iter().filter(|&&b| b == byte).count();
                    assert!((count(b'\n')..=count(b'\n') + count(b'\r')).contains(&(skipped.line - 1)));
                }
            }
        }
    }
}
