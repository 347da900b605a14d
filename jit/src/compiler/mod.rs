//! The lazy basic-block-versioning compiler (Chevalier-Boisvert and Feeley, ECOOP 2015).
//!
//! Code is compiled when it is first reached, for the [`context`] of what is known there. A way not yet taken is a stub
//! that calls the compiler and is then patched. A type test refines the context of what follows, so the test is not
//! made again, and where paths meet a block gets one version for each context, up to a cap.
//!
//! This file decides when the interpreter hands over. [`translate`] turns bytecode into chunks of blocks, [`chunk`]
//! emits those with counters, and [`relayout`] emits everything again without them.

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

use crate::bytecode::{Code, Pc};
use crate::heap::{Gc, Trace, Tracer};
use crate::name::Name;
use crate::object::Generator;
use crate::options::Options;
use crate::stats::Stats;
use crate::value::Value;
use crate::vm::{PyResult, Vm};
use assembler::Assembler;
use blocks::{Block, Blocks};
use context::Context;
use dependents::Dependents;
use entry::{ARGUMENT_REGISTERS, Convention, Entry, EntryId};
use frames::NativeFrame;
use memory::{Address, CodeMemory};
use shims::{Shim, Shims};
use symbols::Symbols;
use traps::Trap;
use unit::{Admission, Unit, UnitId};

/// The warmth at which a function is compiled. Until then the interpreter lets shapes and types settle.
const WARM: u32 = 96;
const STRESS_WARM: u32 = 1;
/// The warmth of a call; that of a turn of a loop is one.
const CALL_WARMTH: u32 = 8;
/// All that follows a loop gets compiled too, though it may run only once. So a loop must first take about that long.
const TURNS_PER_INSTRUCTION: u32 = 4;
/// A function whose table of live slots would have more bits than this stays in the interpreter.
const LARGEST_FUNCTION: usize = 1 << 27;
const MOST_SLOTS: u16 = 2048;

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

    /// Whether the function may be compiled or inlined. The answer never changes.
    fn admit(&mut self, code: Gc<Code>) -> bool {
        let state = &code.compiled;
        if state.admission.get() == Admission::Undecided {
            let fits = code.slot_count <= MOST_SLOTS
                && code.instructions.len() * usize::from(code.slot_count) <= LARGEST_FUNCTION;
            if self.options.interpret || !fits || self.options.max_functions.is_some_and(|most| self.admitted >= most) {
                state.admission.set(Admission::Refused);
                return false;
            }
            if self.shims.is_empty() {
                self.install_shims();
            }
            self.admitted += 1;
            self.seen.push(code);
            state.admission.set(Admission::Admitted);
            state.number.set(self.admitted);
            state.entry.set(self.memory.absolute(self.shims.address(Shim::Trap(Trap::LinkAny))));
            let parameters = code.signature.slots();
            if !code.is_generator
                && parameters == usize::from(code.signature.positional)
                && parameters < ARGUMENT_REGISTERS.len()
            {
                state.arity.set(parameters as i32);
            }
        }
        state.admission.get() == Admission::Admitted
    }

    /// Adds to a function's warmth, and says whether it should now run compiled.
    #[inline]
    fn heat(&mut self, code: Gc<Code>, warmth: u32, needed: u32) -> bool {
        match code.compiled.admission.get() {
            Admission::Admitted => true,
            Admission::Refused => false,
            Admission::Undecided => {
                let before = code.compiled.warmth.replace(code.compiled.warmth.get() + warmth);
                before >= if self.options.stress { STRESS_WARM } else { needed } && self.admit(code)
            }
        }
    }
}

impl Vm {
    /// Runs a call in compiled code if the function is warm. `arguments` are its first slots: the function, then the
    /// bound parameters. Not for generators.
    #[inline]
    pub fn call_compiled(&mut self, code: Gc<Code>, arguments: &[Value]) -> Option<PyResult> {
        let entry = match code.compiled.runtime_entry.get() {
            Some(entry) => entry,
            None if self.compiler.heat(code, CALL_WARMTH, WARM) => {
                let entry = self.compiler.entry_for(code, 0, Convention::Array, &[]);
                code.compiled.runtime_entry.set(Some(entry));
                entry
            }
            None => return None,
        };
        Some(self.run_from(entry, arguments))
    }

    /// Runs the rest of an interpreted frame in compiled code, from a loop head, if the loop is warm. The result is
    /// the frame's: it has returned, yielded, or raised with its handlers tried and its traceback entry added.
    #[inline]
    pub fn continue_compiled(&mut self, code: Gc<Code>, head: Pc, slots: &[Value]) -> Option<PyResult> {
        let needed = WARM + code.instructions.len() as u32 * TURNS_PER_INSTRUCTION;
        self.compiler.heat(code, 1, needed).then(|| {
            let entry = self.compiler.entry_for(code, head, Convention::Loop, &[]);
            self.run_from(entry, slots)
        })
    }

    /// Runs a generator's frame in compiled code if it is warm; the result is as for `continue_compiled`.
    #[inline]
    pub fn resume_compiled(&mut self, generator: Gc<Generator>) -> Option<PyResult> {
        let entry = match generator.resume_hint.checked_sub(1) {
            Some(hint) => EntryId(hint),
            None if self.compiler.heat(generator.code, CALL_WARMTH, WARM) => {
                self.compiler.entry_for(generator.code, generator.pc, Convention::Array, &[])
            }
            None => return None,
        };
        Some(self.run_from(entry, generator.tail()))
    }

    #[inline]
    fn run_from(&mut self, entry: EntryId, slots: &[Value]) -> PyResult {
        let address = self.entry_address(entry, |slot| slots[slot]);
        self.enter(address, slots)
    }

    /// The entry's code, compiled now if it has none. `slot` gives the values that are about to enter.
    #[inline]
    fn entry_address(&mut self, entry: EntryId, slot: impl Fn(usize) -> Value) -> Address {
        let block = self.compiler.entry(entry).block.unwrap_or_else(|| translate::translate_entry(self, entry, &slot));
        self.compiler.blocks[block].address
    }
}
