//! Gives the trace of a generated program by reading its code, with random choices of the same odds as the CPU's.

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic, Register};
use rustc_hash::FxHashMap;

use super::program::{Dispatch, Program};
use crate::recording::{Code, Frame, Function, Id, Kind, Table, Tier};
use crate::trace::{Block, BlockId, Burst, Sequence, Terminator, Trace};
use crate::{Recording, recording};

/// Where the code is taken to lie.
pub(super) const BASE: u64 = 1 << 32;

/// Where a block leads.
#[derive(Clone, Copy)]
enum Successor {
    Fixed(u64),
    CoinFlip(u64),
    AnyFunction,
    Caller,
}

/// An endless trace of one program.
pub(super) struct Walk<'a> {
    program: &'a Program,
    pub blocks: Table<BlockId, Block>,
    successors: Vec<Successor>,
    known: FxHashMap<u64, BlockId>,
    address: u64,
    caller: u64,
    rng: fastrand::Rng,
}

impl<'a> Walk<'a> {
    pub fn new(program: &'a Program) -> Self {
        let (blocks, successors, known) = Default::default();
        let (address, rng) = (BASE + u64::from(program.entries[0]), fastrand::Rng::with_seed(program.recipe.seed));
        Self { program, blocks, successors, known, address, caller: 0, rng }
    }

    /// The blocks of the next `calls` calls, up to the return from the last.
    pub fn calls(&mut self, calls: u32) -> Vec<BlockId> {
        let mut sequence = Vec::new();
        let mut returned = 0;
        while returned < calls {
            let id = self.known.get(&self.address).copied().unwrap_or_else(|| self.decode());
            let block = &self.blocks[id];
            sequence.push(id);
            if matches!(block.terminator, Terminator::Call { .. } | Terminator::IndirectCall) {
                self.caller = block.end();
            }
            self.address = match self.successors[id.index()] {
                Successor::Fixed(target) => target,
                Successor::CoinFlip(target) if self.rng.bool() => target,
                Successor::CoinFlip(_) => block.end(),
                Successor::AnyFunction => {
                    BASE + u64::from(self.program.entries[self.rng.usize(1..self.program.entries.len())])
                }
                Successor::Caller => {
                    returned += 1;
                    self.caller
                }
            };
        }
        sequence
    }

    fn decode(&mut self) -> BlockId {
        let code = &self.program.code[(self.address - BASE) as usize..];
        let mut decoder = Decoder::with_ip(64, code, self.address, DecoderOptions::NONE);
        let (mut last, mut instructions, mut loaded) = (decoder.decode(), 1, 0);
        while last.flow_control() == FlowControl::Next {
            if last.memory_base() == Register::RIP {
                loaded = last.ip_rel_memory_address();
            }
            last = decoder.decode();
            instructions += 1;
        }
        let target = last.near_branch_target();
        let (terminator, successor) = match last.mnemonic() {
            Mnemonic::Jmp => (Terminator::Jump { target }, Successor::Fixed(target)),
            Mnemonic::Jne => (Terminator::Branch { target }, Successor::Fixed(target)),
            Mnemonic::Je => (Terminator::Branch { target }, Successor::Fixed(last.next_ip())),
            Mnemonic::Js | Mnemonic::Jns => (Terminator::Branch { target }, Successor::CoinFlip(target)),
            Mnemonic::Call => match self.program.recipe.dispatch {
                Dispatch::Direct => (Terminator::Call { target }, Successor::Fixed(target)),
                Dispatch::Indirect => (Terminator::IndirectCall, Successor::Fixed(loaded)),
                Dispatch::Random => (Terminator::IndirectCall, Successor::AnyFunction),
            },
            Mnemonic::Ret => (Terminator::Return, Successor::Caller),
            other => unreachable!("generated code does not run {other:?}"),
        };
        let (address, code, branch_bytes) = (self.address, code[..decoder.position()].into(), last.len() as u8);
        let id =
            self.blocks.push(Block { pid: 0, address, code, instructions, terminator, branch_bytes, first_seen: 0 });
        self.successors.push(successor);
        self.known.insert(address, id);
        id
    }
}

impl Program {
    /// A recording such as tracing the program would give, in bursts of `calls` calls after as many of warm-up.
    /// It has neither a calibration nor a native speed.
    pub fn recording(&self, bursts: u32, calls: u32) -> Recording {
        let mut walk = Walk::new(self);
        let burst = |index| {
            let (warm_up, counted) = (walk.calls(calls), walk.calls(calls));
            Burst {
                pid: 0,
                tid: 0,
                time: u64::from(index)..u64::from(index) + 1,
                warm_up: warm_up.len() as u32,
                instructions: counted.iter().map(|&id| u64::from(walk.blocks[id].instructions)).sum(),
                blocks: Sequence::encode(&[warm_up, counted].concat()),
                weight: 1.0,
            }
        };
        let bursts = (0..bursts).map(burst).collect();

        let mut recording = Recording::default();
        let function = |index| Function { name: format!("f{index}"), kind: Kind::Jit };
        recording.functions = (0..self.entries.len()).map(function).collect();
        let ends = self.owners.iter().skip(1).map(|&(start, _)| start).chain([self.code.len() as u32]);
        let version = |(&(start, owner), end): (&(u32, u32), u32)| Code {
            function: recording::FunctionId(owner),
            tier: Tier::Optimized,
            process: None,
            mapping: None,
            start: BASE + u64::from(start),
            size: (end - start).into(),
            loaded: None,
            replaced: None,
            bytes: Vec::new(),
            lines: Vec::new(),
            labels: Vec::new(),
        };
        recording.code = self.owners.iter().zip(ends).map(version).collect();
        for &Block { address, .. } in walk.blocks.iter() {
            let code = recording::CodeId::new(recording.code.partition_point(|code| code.start <= address) - 1);
            let function = recording.code[code].function;
            let frame =
                Frame { address, function, code: Some(code), mapping: None, ambiguous: false, source: Vec::new() };
            recording.block_frames.push(recording.frames.push(frame));
        }
        Recording { trace: Some(Trace { blocks: walk.blocks, bursts, ..Trace::default() }), ..recording }
    }
}
