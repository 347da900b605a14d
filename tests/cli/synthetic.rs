//! Made-up recordings of any size, the same for the same recipe.
//!
//! Each function is two blocks of real machine code with a cold gap between them. Functions are called at random, the
//! first ones most, and lie apart by a stride that sets how hard they are on the frontend.

use jitscope_analysis::Recording;
use jitscope_analysis::calibration::Calibration;
use jitscope_analysis::model::Cpu;
use jitscope_analysis::recording::{
    Code, CodeId, Event, Exit, Frame, FrameId, Function, Id, Kind, Line, Mapping, Process, Sample, Source, Stack,
    StackId, Thread, ThreadId, Tier, Unit,
};
use jitscope_analysis::trace::{Block, BlockId, Burst, Sequence, Terminator, Trace};

pub const PID: u32 = 4242;
const PERIOD: u64 = 1_000_000;
const ADD: [u8; 4] = [0x48, 0x83, 0xc0, 0x01];
const GAP: u8 = 100;

#[derive(Clone, Copy)]
pub struct Recipe {
    pub seed: u64,
    pub functions: usize,
    /// Bytes from one function to the next.
    pub stride: u64,
    pub samples: usize,
    pub bursts: usize,
    /// Calls in each burst.
    pub calls: usize,
    /// These replace the first names.
    pub names: &'static [&'static str],
}

impl Default for Recipe {
    fn default() -> Self {
        Self { seed: 1, functions: 600, stride: 1216, samples: 3000, bursts: 8, calls: 6000, names: &[] }
    }
}

/// Names that a page, a terminal or a format would obey if it could.
pub const AWKWARD_NAMES: &[&str] = &[
    "</script><script>window.escaped = true</script>",
    "<img src=x onerror=\"window.escaped = true\">",
    "\x1b[2J\x1b]0;title\x07cleared",
    "two\nlines; and Ljava/lang/String;",
    "関数の名前がとても長いので途中で切れる\u{202e}desrever",
];

impl Recipe {
    pub fn record(self) -> Recording {
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut recording = Recording {
            source: Source::Launched { command: vec!["vm".into(), "app.js".into()], exit: Some(Exit::Code(0)) },
            span: 0..self.samples as u64 * PERIOD,
            ..Recording::default()
        };
        let process = recording.processes.push(Process { pid: PID, name: "vm".into() });
        for (tid, name) in (PID..).zip(["vm", "worker", "worker"]) {
            recording.threads.push(Thread { process, tid, name: name.into() });
        }
        let blocks = self.add_code(&mut recording);
        self.add_samples(&mut recording, &mut random);
        if self.bursts > 0 {
            let bursts = (0..self.bursts).map(|index| self.burst(index, &blocks, &mut random)).collect();
            recording.block_frames = (0..blocks.len()).map(FrameId::new).collect();
            recording.trace = Some(Trace { blocks: blocks.into_iter().collect(), bursts, ..Trace::default() });
            recording.calibration = Some(Calibration::guessed(Cpu::from_table(0x19, 0x01)));
        }
        recording
    }

    fn pick(&self, random: &mut fastrand::Rng) -> usize {
        (random.f64().powi(3) * self.functions as f64) as usize
    }

    /// Function `n` gets blocks and frames `2n` and `2n + 1`.
    fn add_code(&self, recording: &mut Recording) -> Vec<Block> {
        let file = recording.files.push("app.js".into());
        let [generated, library] = ["[anonymous]", "/usr/lib/libvm.so"]
            .map(|path| recording.mappings.push(Mapping { path: path.into(), build_id: Vec::new() }));
        let mut blocks = Vec::new();
        for index in 0..self.functions {
            let (kind, tier, mapping, base) = match index % 5 {
                4 => (Kind::Native, Tier::Unknown, library, 0x7f00_0000_0000),
                3 => (Kind::Jit, Tier::Baseline, generated, 0x1000_0000),
                _ => (Kind::Jit, Tier::Optimized, generated, 0x1000_0000),
            };
            let scrambled = (index as u32).wrapping_mul(0x9e37_79b9);
            let made_up = || format!("handler_{index} src/{scrambled:08x}/routes.js:{}", scrambled % 900);
            let name = self.names.get(index).map_or_else(made_up, |name| (*name).to_owned());
            let function = recording.functions.push(Function { name, kind });
            let start = base + (index as u64 * 7919 % self.functions as u64) * self.stride;
            let adds = 2 + index % 7;
            let [entry, exit] = [[0x75, GAP], [0xff, 0xe0]].map(|branch| [&ADD.repeat(adds), &branch[..]].concat());
            let second = start + entry.len() as u64 + u64::from(GAP);
            let bytes = [&entry[..], &ADD.repeat(usize::from(GAP) / ADD.len()), &exit].concat();
            let (process, mapping, size) = (Some(Id::new(0)), Some(mapping), bytes.len() as u64);
            let lines =
                vec![Line { offset: 0, file, line: 10 }, Line { offset: (second - start) as u32, file, line: 12 }];
            let (loaded, replaced, labels) = (None, None, Vec::new());
            let code = Code { function, tier, process, mapping, start, size, loaded, replaced, bytes, lines, labels };
            let code: Option<CodeId> = Some(recording.code.push(code));
            for (address, bytes, terminator) in
                [(start, entry, Terminator::Branch { target: second }), (second, exit, Terminator::IndirectJump)]
            {
                recording.frames.push(Frame { address, function, code, mapping, ambiguous: false, source: Vec::new() });
                let (code, instructions) = (bytes.into(), adds as u16 + 1);
                blocks.push(Block {
                    pid: PID,
                    address,
                    code,
                    instructions,
                    terminator,
                    branch_bytes: 2,
                    first_seen: 0,
                });
            }
        }
        blocks
    }

    fn add_samples(&self, recording: &mut Recording, random: &mut fastrand::Rng) {
        let event = recording.events.push(Event { name: "cpu-clock".into(), unit: Unit::Nanoseconds, lost: 0 });
        let mut known = std::collections::HashMap::new();
        let mut path: Vec<StackId> = Vec::new();
        for index in 0..self.samples as u64 {
            path.truncate(random.usize(..=path.len().min(40)).max(path.len().saturating_sub(random.usize(..24))));
            for _ in 0..random.usize(1..6) {
                let stack = Stack { frame: FrameId::new(2 * self.pick(random)), caller: path.last().copied() };
                path.push(*known.entry(stack).or_insert_with(|| recording.stacks.push(stack)));
            }
            let (thread, stack) = (ThreadId::new(random.usize(..10).saturating_sub(7)), path[path.len() - 1]);
            recording.samples.push(Sample { time: index * PERIOD, period: PERIOD, event, thread, stack });
        }
    }

    fn burst(&self, index: usize, blocks: &[Block], random: &mut fastrand::Rng) -> Burst {
        let calls = std::iter::repeat_with(|| 2 * self.pick(random)).take(self.calls);
        let ran: Vec<_> = calls.flat_map(|entry| [entry, entry + 1]).map(BlockId::new).collect();
        let warm_up = ran.len() / 3;
        let start = (index * self.samples / self.bursts) as u64 * PERIOD;
        Burst {
            pid: PID,
            tid: PID + u32::from(index % 4 == 3),
            time: start..start + 1,
            instructions: ran[warm_up..].iter().map(|block| u64::from(blocks[block.index()].instructions)).sum(),
            blocks: Sequence::encode(&ran),
            warm_up: warm_up as u32,
            weight: 1.0,
        }
    }
}
