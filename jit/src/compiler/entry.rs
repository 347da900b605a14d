//! Entry points: the ways into a function's code, versioned by the types of the arguments.

use super::Compiler;
use super::blocks::BlockId;
use super::lir::Reg;
use crate::bytecode::{Code, Pc};
use crate::heap::Gc;
use crate::lattice::Type;

/// The registers of a function's first slots: the function itself, then its parameters. An unboxed float goes in the
/// SSE register with its slot's number instead. Every register is the callee's to overwrite; the result is in RAX.
pub const ARGUMENT_REGISTERS: [Reg; 10] =
    [Reg::RAX, Reg::RDI, Reg::RSI, Reg::RDX, Reg::RCX, Reg::RBX, Reg::R8, Reg::R9, Reg::R10, Reg::R12];

/// The register in which an entry of the array convention gets the address of the slots.
pub const SLOTS_REGISTER: Reg = Reg::RDI;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct EntryId(pub u32);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Convention {
    /// A call from compiled code.
    Registers,
    /// The slots are in memory: a call from the runtime, or a generator that is resumed.
    Array,
    /// The same, for a loop that the interpreter was running. Even at the first instruction, any slot may be set.
    Loop,
}

/// It outlives the unit that it leads into, and is compiled again when next used.
pub struct Entry {
    pub code: Gc<Code>,
    pub pc: Pc,
    pub convention: Convention,
    /// The types of the first slots; nothing is known of the others.
    pub types: Box<[Type]>,
    pub block: Option<BlockId>,
}

impl Entry {
    pub fn type_of(&self, slot: usize) -> Type {
        self.types.get(slot).copied().unwrap_or(if self.is_call() { Type::DEFINED } else { Type::ANY })
    }

    /// Whether it starts the frame, so that only the function, the parameters and a generator are passed.
    pub fn is_call(&self) -> bool {
        self.pc == 0 && self.convention != Convention::Loop
    }

    /// The register that a slot arrives in, under the register convention.
    pub fn register_of(&self, slot: usize) -> Reg {
        if self.type_of(slot) == Type::FLOAT { Reg::xmm(slot as u8) } else { ARGUMENT_REGISTERS[slot] }
    }
}

impl Compiler {
    pub(super) fn entry(&self, id: EntryId) -> &Entry {
        &self.entries[id.0 as usize]
    }

    /// The entry for these types or, past the cap on versions, the one that loses least of them.
    pub(super) fn entry_for(&mut self, code: Gc<Code>, pc: Pc, convention: Convention, types: &[Type]) -> EntryId {
        let mut known = code.compiled.entries.borrow_mut();
        let siblings = || {
            known
                .iter()
                .map(|&id| (id, self.entry(id)))
                .filter(|(_, entry)| entry.pc == pc && entry.convention == convention)
        };
        if let Some((id, _)) = siblings().find(|(_, entry)| *entry.types == *types) {
            return id;
        }
        let mut types = types.to_vec();
        if !types.is_empty()
            && siblings().filter(|(_, entry)| !entry.types.is_empty()).count() >= self.options.max_versions as usize
        {
            // A float that is not passed unboxed may end up on the heap.
            let covers = |wide: Type, ty: Type| {
                wide == ty || if ty == Type::FLOAT { Type::DEFINED.is(wide) } else { ty.is(wide) }
            };
            let fits = |entry: &Entry| {
                entry.types.len() == types.len() && entry.types.iter().zip(&types).all(|(&wide, &ty)| covers(wide, ty))
            };
            let loss = |entry: &Entry| entry.types.iter().zip(&types).filter(|(wide, ty)| wide != ty).count();
            if let Some((id, _)) = siblings().filter(|(_, entry)| fits(entry)).min_by_key(|(_, entry)| loss(entry)) {
                return id;
            }
            // Keep what all callers so far agree on. Each such entry is wider than the last, so there are few.
            for (_, entry) in siblings() {
                for (ty, &other) in types.iter_mut().zip(&entry.types).filter(|(ty, other)| ty != other) {
                    *ty = ty.join(other).join(Type::DEFINED);
                }
            }
        }
        let id = EntryId(self.entries.len() as u32);
        self.entries.push(Entry { code, pc, convention, types: types.into(), block: None });
        known.push(id);
        id
    }
}
