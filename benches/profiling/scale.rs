//! `jitscope report` on generated inputs of two sizes, a factor of ten apart.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use jitscope_dump::Code;
use jitscope_dump::jitdump::Encoder;

use crate::measure::{Cost, cost_of};
use crate::words;

const BASE: u64 = 0x7f00_0000_0000;
const PID: u64 = 5_000_000;

/// Writes an input with so many items.
type Writer = fn(&Path, u64);

pub fn run(folder: &Path) {
    let inputs: [(&str, Writer, u64); 3] = [
        ("code loads in a jitdump", dump, 1_000_000),
        ("overlapping lines in a perf map", map, 1_000_000),
        ("samples of 200 threads in a perf.data", perf_data, 2_800_000),
    ];
    println!("| Input | MB | CPU s | MB of memory |\n|---|---|---|---|");
    for (name, write, large) in inputs {
        for count in [large / 10, large] {
            write(&folder.join("input"), count);
            let size = fs::metadata(folder.join("input")).unwrap().len() >> 20;
            let Cost { cpu, megabytes, .. } = cost_of(folder, &words("jitscope report input", &[]));
            println!("| {count} {name} | {size} | {cpu:.2} | {megabytes:.0} |");
        }
    }
}

fn dump(path: &Path, loads: u64) {
    let (mut random, mut dump) = (fastrand::Rng::with_seed(1), Encoder::new(PID as u32));
    for index in 0..loads {
        let name = format!("JS:*function{} app.js:1:1", index / 2);
        dump.load(index, &Code::new(&name, BASE + 64 * random.u64(..loads), &[0x90; 128][..random.usize(16..128)]))
            .unwrap();
    }
    fs::write(path, dump.bytes()).unwrap();
}

fn map(path: &Path, lines: u64) {
    let mut random = fastrand::Rng::with_seed(2);
    let line =
        |index| format!("{:x} {:x} function{}\n", BASE + 64 * random.u64(..lines), random.u64(16..512), index / 2);
    fs::write(path, (0..lines).map(line).collect::<String>()).unwrap();
}

/// In pipe form. Each sample keeps most of the stack before it and calls on at random, through 50,000 call sites.
fn perf_data(path: &Path, samples: u64) {
    const FUNCTIONS: u64 = 50_000;
    const ADDRESS_THREAD_TIME_CHAIN: u64 = 0b10_0111;
    let header = |kind: u64, words: usize| kind | 2 << 32 | (8 + 8 * words as u64) << 48;
    let line = |index| format!("{:x} 40 function{index}\n", BASE + 64 * index);
    fs::write(path.with_file_name(format!("perf-{PID}.map")), (0..FUNCTIONS).map(line).collect::<String>()).unwrap();

    let mut file = BufWriter::new(File::create(path).unwrap());
    let mut write = |words: &[u64]| words.iter().for_each(|word| file.write_all(&word.to_le_bytes()).unwrap());
    write(&[
        u64::from_le_bytes(*b"PERFILE2"),
        16,
        header(64, 8),
        1 | 64 << 32,
        0,
        250_000,
        ADDRESS_THREAD_TIME_CHAIN,
        0,
        0,
        0,
        0,
    ]);
    let (mut random, mut stacks) = (fastrand::Rng::with_seed(3), vec![[BASE + 8; 44]; 200]);
    for time in 0..samples {
        let thread = random.usize(..stacks.len());
        let stack = &mut stacks[thread];
        stack[..random.usize(1..16)].fill_with(|| BASE + 64 * random.u64(..FUNCTIONS) + 8);
        write(&[
            header(9, 4 + stack.len()),
            stack[0],
            PID | (PID + thread as u64) << 32,
            time * 1000,
            stack.len() as u64,
        ]);
        write(stack);
    }
}
