//! The lazy basic-block-versioning compiler (Chevalier-Boisvert and Feeley, ECOOP 2015).
//!
//! Code is compiled when it is first reached, for the [`context`] of what is known there. A way not yet taken is a stub
//! that calls the compiler and is then patched. A type test refines the context of what follows, so the test is not
//! made again, and where paths meet a block gets one version for each context, up to a cap.
//!
//! [`handover`] decides when the interpreter stops. [`translate`] turns bytecode into chunks of blocks, [`chunk`] emits
//! those with counters, and [`relayout`] emits everything again without them.

mod assembler;
mod blocks;
mod census;
mod chunk;
mod codec;
mod context;
mod dependents;
mod entry;
mod flow;
mod frames;
mod handover;
mod helpers;
mod invalidate;
mod lir;
mod memory;
mod profile;
mod prune;
mod relayout;
mod shims;
mod store;
mod symbols;
mod translate;
mod traps;
mod unit;

use std::io;
use std::ops::Range;

use rustc_hash::FxHashMap;

pub use invalidate::Assumption;
pub use unit::CodeState;

use crate::bytecode::Code;
use crate::heap::{Gc, Trace, Tracer};
use crate::name::Name;
use crate::options::Options;
use crate::stats::Stats;
use crate::value::Value;
use assembler::Assembler;
use blocks::{Block, Blocks};
use context::Context;
use dependents::Dependents;
use entry::Entry;
use frames::NativeFrame;
use memory::{Address, CodeMemory};
use shims::Shims;
use symbols::Symbols;
use unit::{Unit, UnitId};

pub struct Compiler {
    /// Compiled code reads and writes the first five fields.
    exit_frame: usize,
    fuel: i64,
    type_tests_executed: u64,
    /// What to add to a double, before rotating it, to see a tag of zero if it can be self-tagged.
    boxing_bias: u64,
    unboxing_bias: u64,

    options: Options,
    memory: CodeMemory,
    /// The part of the region that holds live code other than the shims. New code goes at its end.
    in_use: Range<Address>,
    assembler: Assembler,
    shims: Shims,
    symbols: Symbols,
    blocks: Blocks,
    units: Vec<Unit>,
    entries: Vec<Entry>,
    /// The functions that have been compiled or inlined.
    seen: Vec<Gc<Code>>,
    admitted: u32,
    dependents: Dependents,
    attribute_breaks: FxHashMap<Name, u32>,
    /// A cache, until the code next moves: where a call with this return address goes on when it raises.
    landing_addresses: FxHashMap<Address, usize>,
    /// The frames of dead units, and where each goes on.
    orphans: FxHashMap<NativeFrame, Context>,
    /// The objects that code has come to refer to since the last collection.
    young_objects: Vec<Value>,
    stats: Stats,
    steady_from_seconds: Option<f64>,
}

impl Compiler {
    pub fn new(options: &Options) -> io::Result<Self> {
        let supported = is_x86_feature_detected!("avx") && is_x86_feature_detected!("bmi2");
        if !supported && !options.interpret {
            return Err(io::Error::other("the compiler needs a CPU with AVX and BMI2; run with --interpret"));
        }
        if !options.align.is_power_of_two() || options.align > memory::PAGE || options.code_offset > memory::HUGE_PAGE {
            return Err(io::Error::other(
                "the alignment must be a power of two up to 4096, and the code offset at most 2 MiB",
            ));
        }
        let symbols = Symbols::open(options)?;
        let mut compiler = Self {
            exit_frame: 0,
            fuel: 0,
            type_tests_executed: 0,
            boxing_bias: Value::FLOAT_BIAS - Value::FLOAT_TAG.rotate_right(Value::FLOAT_ROTATION),
            unboxing_bias: Value::FLOAT_BIAS,
            options: options.clone(),
            memory: CodeMemory::new(!options.interpret)?,
            in_use: 0..0,
            assembler: Assembler::default(),
            shims: Shims::default(),
            symbols,
            blocks: Blocks::default(),
            units: Vec::new(),
            entries: Vec::new(),
            seen: Vec::new(),
            admitted: 0,
            dependents: Dependents::default(),
            attribute_breaks: FxHashMap::default(),
            landing_addresses: FxHashMap::default(),
            orphans: FxHashMap::default(),
            young_objects: Vec::new(),
            stats: Stats::default(),
            steady_from_seconds: None,
        };
        compiler.refuel();
        Ok(compiler)
    }

    pub fn trace(&mut self, tracer: &mut Tracer) {
        if tracer.is_full() {
            self.units.iter().for_each(|unit| unit.contexts.objects.trace(tracer));
        } else {
            self.young_objects.trace(tracer);
        }
        self.young_objects.clear();
        self.orphans.values().for_each(|context| context.trace(tracer));
    }

    fn unit(&self, id: UnitId) -> &Unit {
        &self.units[id.0 as usize]
    }

    fn unit_mut(&mut self, id: UnitId) -> &mut Unit {
        &mut self.units[id.0 as usize]
    }

    /// The function's live unit, which is new if it has none.
    fn unit_for(&mut self, code: Gc<Code>) -> UnitId {
        code.compiled.unit.get().unwrap_or_else(|| {
            let id = UnitId(self.units.len() as u32);
            if self.units.len() == Block::MOST_UNITS {
                self.memory.exhausted();
            }
            self.units.push(Unit::new(code));
            code.compiled.unit.set(Some(id));
            id
        })
    }
}
