//! Disassembles the code in a recording, and puts samples and trace counts beside each instruction.
//!
//! The result is plain data. It needs nothing but the recording.

use iced_x86::{Decoder, DecoderOptions, Formatter, IntelFormatter, OpKind};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::recording::{Code, CodeId, FileId, FunctionId, Id, Kind, Source};
use crate::symbols::without_tier;
use crate::trace::Block;
use crate::{Error, Recording, Result};

/// The size of a cache line on every x86-64 CPU.
pub const CACHE_LINE: u64 = 64;

/// The disassembly of one version of a function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Listing {
    pub code: CodeId,
    /// Samples of the main event in this version: of time, if that was sampled.
    pub samples: u64,
    pub instructions: Vec<Instruction>,
}

/// One line of a [`Listing`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instruction {
    pub address: u64,
    pub length: u8,
    /// In Intel syntax, with the target of a jump or call by name. `(bad)` for bytes that are no instruction.
    pub text: String,
    /// The name, such as `.L3`, by which other instructions of this listing jump here.
    pub label: Option<String>,
    /// The file and line, where known.
    pub source: Option<(FileId, u32)>,
    /// It is the first instruction to start in its cache line.
    pub starts_cache_line: bool,
    /// It runs over into the next cache line.
    pub splits_cache_line: bool,
    /// Samples of the main event.
    pub samples: u64,
    /// What the trace says, if there is one and it reached this instruction.
    pub traced: Option<Traced>,
}

/// Simulated figures for one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Traced {
    pub executions: u64,
    pub l1i_misses: u64,
    pub itlb_misses: u64,
    pub btb_misses: u64,
}

/// Simulated figures for a run of instructions: each ran `executions` times, and the misses go to the first.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TracedBlock {
    pub code: CodeId,
    pub address: u64,
    pub size: u64,
    pub counts: Traced,
}

/// Makes listings from one recording. Building it reads every sample once; each listing is then cheap.
pub struct Annotator<'a> {
    recording: &'a Recording,
    /// The address and the count of each sampled frame.
    samples: FxHashMap<CodeId, Vec<(u64, u64)>>,
    blocks: FxHashMap<CodeId, Vec<TracedBlock>>,
    /// The traced blocks of each version that has no bytes of its own, as a perf map's has not.
    pieces: FxHashMap<CodeId, Vec<&'a Block>>,
    versions: Vec<Vec<CodeId>>,
}

impl<'a> Annotator<'a> {
    /// `blocks` may overlap and repeat; their figures add up.
    pub fn new(recording: &'a Recording, blocks: impl IntoIterator<Item = TracedBlock>) -> Self {
        let mut counts = vec![0; recording.frames.len()];
        let main_event = recording.main_event();
        for sample in recording.samples.iter().filter(|sample| Some(sample.event) == main_event) {
            counts[recording.stacks[sample.stack].frame.index()] += 1;
        }
        let mut annotator = Self {
            recording,
            samples: FxHashMap::default(),
            blocks: FxHashMap::default(),
            pieces: FxHashMap::default(),
            versions: vec![Vec::new(); recording.functions.len()],
        };
        let shown = shown_versions(recording);
        let relocate = |code: CodeId, address: u64| {
            let offset = address.wrapping_sub(recording.code[code].start);
            (shown[code.index()], recording.code[shown[code.index()]].start.wrapping_add(offset))
        };
        for (frame, count) in recording.frames.iter().zip(counts) {
            if let (Some(code), 1..) = (frame.code, count) {
                let (code, address) = relocate(code, frame.address);
                annotator.samples.entry(code).or_default().push((address, count));
            }
        }
        for block in blocks {
            let (code, address) = relocate(block.code, block.address);
            annotator.blocks.entry(code).or_default().push(TracedBlock { code, address, ..block });
        }
        for (block, &frame) in recording.trace.iter().flat_map(|trace| trace.blocks.iter()).zip(&recording.block_frames)
        {
            if let Some(code) = recording.frames[frame].code.filter(|&code| recording.code[code].bytes.is_empty()) {
                annotator.pieces.entry(code).or_default().push(block);
            }
        }
        for (id, code) in recording.code.entries().filter(|&(id, _)| shown[id.index()] == id) {
            annotator.versions[code.function.index()].push(id);
        }
        annotator
    }

    /// The function that a user means by `query`: the one of that name, or else the only one that has it as a word,
    /// or else the only one that contains it. Functions that were seen running are preferred, and of names that
    /// differ only in their runtime's mark for the tier, the hottest.
    pub fn find(&self, query: &str) -> Result<FunctionId> {
        let is_word_part = |c: char| c.is_alphanumeric() || c == '_';
        let has_word = |name: &str| {
            name.match_indices(query).any(|(at, _)| {
                !name[..at].ends_with(is_word_part) && !name[at + query.len()..].starts_with(is_word_part)
            })
        };
        let tests: [&dyn Fn(&str) -> bool; 3] = [&|name| name == query, &has_word, &|name| name.contains(query)];
        let functions = &self.recording.functions;
        let unmarked = |id: FunctionId| without_tier(&functions[id].name);
        for test in tests {
            let mut found: Vec<_> = functions.entries().filter(|(_, f)| test(&f.name)).map(|(id, _)| id).collect();
            found.sort_by_cached_key(|&id| std::cmp::Reverse(self.heat(&self.versions[id.index()])));
            let ran = found.partition_point(|id| self.heat(&self.versions[id.index()]) > (0, 0));
            match found[..if ran > 0 { ran } else { found.len() }] {
                [] => {}

                [hottest, ref others @ ..] if others.iter().all(|&other| unmarked(other) == unmarked(hottest)) => {
                    return Ok(hottest);
                }
                ref several => {
                    let names: Vec<_> =
                        several.iter().take(10).map(|&id| format!("{:?}", functions[id].name)).collect();
                    return Err(Error::Refused(format!(
                        "{} functions match {query:?}; give one in full. The hottest: {}",
                        several.len(),
                        names.join(", ")
                    )));
                }
            }
        }
        Err(Error::Refused(format!("no function matches {query:?}; `jitscope report --json` lists them all")))
    }

    /// A listing of each version whose bytes the recording holds, hottest first.
    pub fn function(&self, function: FunctionId) -> Result<Vec<Listing>> {
        let recording = self.recording;
        let name = &recording.functions[function].name;
        if !recording.machine.is_x86_64() {
            let architecture = recording.machine.architecture.as_deref().unwrap_or_default();
            return Err(Error::Refused(format!("{name:?} is {architecture:?} code, and jitscope disassembles x86-64")));
        }
        let mut versions = self.versions[function.index()].clone();
        let ran = self.heat(&versions) > (0, 0);
        versions.retain(|code| !recording.code[*code].bytes.is_empty() || self.pieces.contains_key(code));
        if versions.is_empty() {
            let reason = if ran || recording.source == Source::PerfMap {
                "a perf map or a symbol table gave its name alone; have the runtime write a jitdump"
            } else {
                "code is kept only for functions that were seen running"
            };
            return Err(Error::Refused(format!("the recording holds no code for {name:?}: {reason}")));
        }
        versions.sort_by_cached_key(|&code| std::cmp::Reverse(self.heat(&[code])));
        Ok(versions.into_iter().map(|code| self.listing(code)).collect())
    }

    /// The listing of one version. If the recording lacks its bytes, it has only the instructions that were traced.
    pub fn listing(&self, id: CodeId) -> Listing {
        let code = &self.recording.code[id];
        let traced = self.pieces.get(&id).into_iter().flatten().flat_map(|block| decode(&block.code, block.address));
        let mut decoded: Vec<_> = decode(&code.bytes, code.start).chain(traced).collect();
        // Blocks overlap, and of code that was patched the latest is shown.
        decoded.reverse();
        decoded.sort_by_key(iced_x86::Instruction::ip);
        decoded.dedup_by_key(|instruction| instruction.ip());
        let mut instructions = describe(&decoded, code);
        let mut samples = 0;
        for &(address, count) in self.samples.get(&id).into_iter().flatten() {
            samples += count;
            let after = instructions.partition_point(|instruction| instruction.address <= address);
            if let Some(instruction) =
                instructions[..after].last_mut().filter(|at| address - at.address < at.length.into())
            {
                instruction.samples += count;
            }
        }
        for block in self.blocks.get(&id).into_iter().flatten() {
            let first = instructions.partition_point(|instruction| instruction.address < block.address);
            let covered = instructions[first..].iter_mut().take_while(|at| at.address - block.address < block.size);
            let mut counts = block.counts;
            for traced in covered.map(|instruction| instruction.traced.get_or_insert_default()) {
                traced.executions += counts.executions;
                traced.l1i_misses += std::mem::take(&mut counts.l1i_misses);
                traced.itlb_misses += std::mem::take(&mut counts.itlb_misses);
                traced.btb_misses += std::mem::take(&mut counts.btb_misses);
            }
        }
        Listing { code: id, samples, instructions }
    }

    /// Samples, then traced executions.
    fn heat(&self, versions: &[CodeId]) -> (u64, u64) {
        let samples = versions.iter().filter_map(|code| self.samples.get(code)).flatten();
        let blocks = versions.iter().filter_map(|code| self.blocks.get(code)).flatten();
        (samples.map(|&(_, count)| count).sum(), blocks.map(|block| block.counts.executions).sum())
    }
}

/// For each version, the one that is listed in its place. A native function has one for each process that ran it.
fn shown_versions(recording: &Recording) -> Vec<CodeId> {
    let mut first = FxHashMap::default();
    let shown = recording.code.entries().map(|(id, code)| match recording.functions[code.function].kind {
        Kind::Native if !code.bytes.is_empty() => {
            *first.entry((code.function, code.mapping, &code.bytes)).or_insert(id)
        }
        _ => id,
    });
    shown.collect()
}

/// The instructions in `bytes`, which ran at `start`.
pub(crate) fn decode(bytes: &[u8], start: u64) -> impl Iterator<Item = iced_x86::Instruction> {
    Decoder::with_ip(64, bytes, start, DecoderOptions::NONE).into_iter()
}

/// Where a direct jump or call goes.
pub(crate) fn branch_target(instruction: &iced_x86::Instruction) -> Option<u64> {
    (instruction.op0_kind() == OpKind::NearBranch64).then(|| instruction.near_branch64())
}

/// The fixed address from which an indirect jump or call takes its target.
pub(crate) fn branch_slot(instruction: &iced_x86::Instruction) -> Option<u64> {
    let is_indirect = instruction.is_jmp_near_indirect() || instruction.is_call_near_indirect();
    (is_indirect && instruction.is_ip_rel_memory_operand()).then(|| instruction.ip_rel_memory_address())
}

fn describe(decoded: &[iced_x86::Instruction], code: &Code) -> Vec<Instruction> {
    let targets: FxHashSet<u64> = decoded.iter().filter_map(branch_target).collect();
    let local = decoded.iter().map(|instruction| instruction.ip()).filter(|address| targets.contains(address));
    let local: FxHashMap<u64, String> = local.zip(1..).map(|(address, n)| (address, format!(".L{n}"))).collect();
    let name_of = |target: u64| {
        let outside = || code.labels.binary_search_by_key(&target, |label| label.address).ok();
        local.get(&target).or_else(|| outside().map(|index| &code.labels[index].name))
    };

    let mut formatter = IntelFormatter::new();
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_branch_leading_zeros(false);
    options.set_show_branch_size(false);
    options.set_space_after_operand_separator(true);

    let mut cache_line = None;
    let describe = |instruction: &iced_x86::Instruction| {
        let address = instruction.ip();
        let mut text = String::new();
        if let Some(name) = branch_target(instruction).and_then(name_of) {
            formatter.format_mnemonic(instruction, &mut text);
            text.push(' ');
            text.push_str(name);
        } else if let Some(name) = branch_slot(instruction).and_then(name_of) {
            formatter.format_mnemonic(instruction, &mut text);
            text.push_str(&format!(" [{name}]"));
        } else {
            formatter.format(instruction, &mut text);
        }
        Instruction {
            address,
            length: instruction.len() as u8,
            text,
            label: local.get(&address).cloned(),
            source: code.line_at(address).map(|line| (line.file, line.line)),
            starts_cache_line: cache_line.replace(address / CACHE_LINE) != Some(address / CACHE_LINE),
            splits_cache_line: address % CACHE_LINE + instruction.len() as u64 > CACHE_LINE,
            samples: 0,
            traced: None,
        }
    };
    decoded.iter().map(describe).collect()
}
