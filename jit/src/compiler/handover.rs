//! When a function or a loop is warm enough to be compiled, and handing it over from the interpreter.

use super::entry::{ARGUMENT_REGISTERS, Convention, EntryId};
use super::memory::Address;
use super::shims::Shim;
use super::traps::Trap;
use super::unit::Admission;
use super::{Compiler, translate};
use crate::bytecode::{Code, Pc};
use crate::heap::Gc;
use crate::object::Generator;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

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

impl Compiler {
    /// Whether the function may be compiled or inlined. The answer never changes.
    pub(super) fn admit(&mut self, code: Gc<Code>) -> bool {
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
    pub(super) fn entry_address(&mut self, entry: EntryId, slot: impl Fn(usize) -> Value) -> Address {
        let block = self.compiler.entry(entry).block.unwrap_or_else(|| translate::translate_entry(self, entry, &slot));
        self.compiler.blocks[block].address
    }
}
