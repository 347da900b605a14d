//! Assumptions, and what happens to code when one breaks.
//!
//! The units that relied on it die. Their entries lead back to the compiler, and each of their frames on the stack
//! becomes an *orphan*: its return address is changed to the `Resume` trap, which compiles the rest of the frame anew
//! from the context of the call. No frame ever goes back to the interpreter.

use super::Compiler;
use super::assembler::JUMP;
use super::shims::Shim;
use super::traps::Trap;
use super::unit::{Unit, UnitId};
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Class, ShapeId, Variable};
use crate::vm::Vm;

/// Something that compiled code may take for granted until the runtime calls [`Vm::invalidate`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Assumption {
    /// The variable keeps its value, or if it varies already, its type.
    Variable(Gc<Variable>),
    /// No class gains or loses an attribute of this name.
    ClassAttribute(Name),
    /// New instances of the class start with the same shape, and can be made at all.
    RootShape(Gc<Class>),
    /// No object leaves the shape.
    StableShape(ShapeId),
    /// The field that the shape added keeps its type.
    FieldType(ShapeId),
    /// The function's compiled code returns nothing outside `CodeState::returns`.
    ReturnType(Gc<Code>),
}

impl Assumption {
    fn cause(self) -> &'static str {
        match self {
            Self::Variable(_) => "variable",
            Self::ClassAttribute(_) | Self::RootShape(_) => "class",
            Self::StableShape(_) => "shape",
            Self::FieldType(_) => "field_type",
            Self::ReturnType(_) => "return_type",
        }
    }
}

/// The other assumptions can break only a few times. A class attribute is not assumed again after this many.
const MOST_BREAKS: u32 = 24;

impl Vm {
    /// Drops the code that relies on an assumption. It neither collects nor runs Python code.
    #[inline]
    pub fn invalidate(&mut self, assumption: Assumption) {
        if !self.compiler.dependents.is_empty() {
            self.compiler.invalidate(assumption);
        }
    }
}

impl Compiler {
    pub(super) fn assume(&mut self, unit: UnitId, assumption: Assumption) {
        self.dependents.add(assumption, unit);
    }

    /// Whether classes gain and lose this attribute too often for that to be worth assuming away.
    pub(super) fn is_restless(&self, name: Name) -> bool {
        self.attribute_breaks.get(&name).is_some_and(|&breaks| breaks >= MOST_BREAKS)
    }

    fn invalidate(&mut self, assumption: Assumption) {
        let mut units = self.dependents.of(assumption);
        units.retain(|unit| std::mem::take(&mut self.unit_mut(*unit).alive));
        if units.is_empty() {
            return;
        }
        if let Assumption::ClassAttribute(name) = assumption {
            *self.attribute_breaks.entry(name).or_default() += 1;
        }
        *self.stats.invalidations.entry(assumption.cause()).or_default() += units.len() as u64;
        self.orphan_frames();
        units.into_iter().for_each(|unit| self.bury(unit));
    }

    fn orphan_frames(&mut self) {
        let resume = self.memory.absolute(self.shims.address(Shim::Trap(Trap::Resume)));
        for (frame, returning) in self.frames() {
            let Some(site) = self.blocks.site_returning_to(returning).map(|id| self.blocks.site(id)) else { continue };
            let unit = self.unit(self.blocks[site.block].unit());
            if let Some(id) = site.context.filter(|_| !unit.alive) {
                let (context, _) = unit.contexts.load(id);
                self.orphans.insert(frame.caller(), context);
                frame.set_return_address(resume);
            }
        }
    }

    fn bury(&mut self, id: UnitId) {
        let code = self.unit(id).code;
        *self.unit_mut(id) = Unit { alive: false, ..Unit::new(code) };
        code.compiled.unit.set(None);
        code.compiled.entry.set(self.memory.absolute(self.shims.address(Shim::Trap(Trap::LinkAny))));
        for entry in code.compiled.entries.borrow().iter() {
            if let Some(block) = self.entries[entry.0 as usize].block.take() {
                // The prologue is shorter than a jump, but the rest of the dead unit always follows it.
                let address = self.blocks[block].address;
                self.memory.write(address, &[JUMP]);
                self.memory.link(address + 5, self.shims.address(Shim::Trap(Trap::Link)));
            }
        }
    }
}
