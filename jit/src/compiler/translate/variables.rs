//! Globals, class attributes, cells and the library's private modules.

use super::{Step, Stop, Translator, of_kind};
use crate::compiler::context::{Form, Id};
use crate::compiler::invalidate::Assumption;
use crate::compiler::lir::Cond;
use crate::heap::Gc;
use crate::lattice::Type;
use crate::object::{Kind, Variable};
use crate::value::Value;

impl Translator<'_> {
    pub(super) fn check_bound(&mut self, value: Id) -> Step<Id> {
        if self.cx[value].ty.overlaps(Type::UNDEFINED) {
            if self.cx[value].form != Form::Tagged {
                return Err(Stop::Generic);
            }
            self.compare_with(value, Value::UNDEFINED);
            self.bail_if(Cond::EQUAL);
            self.refine(value, Type::DEFINED);
        }
        Ok(value)
    }

    pub(super) fn load_global(&mut self, global: Gc<Variable>, builtin: Gc<Variable>) -> Step<Id> {
        if global.load().is_none() && global.varying_type().is_none() {
            self.assume(Assumption::Variable(global));
            return self.load_variable(builtin);
        }
        self.load_variable(global)
    }

    /// A constant until the variable first changes; after that a load, of a known type.
    pub(super) fn load_variable(&mut self, variable: Gc<Variable>) -> Step<Id> {
        self.assume(Assumption::Variable(variable));
        let Some(held) = variable.varying_type() else {
            return variable.load().map(|value| self.constant(value)).ok_or(Stop::Generic);
        };
        let (object, ty) = (self.constant(variable.into()), self.trust(held));
        let value = self.word(object, 0, ty);
        self.derive_sample(value, object, |_| variable.load());
        self.check_bound(value)
    }

    /// A store that changes what is assumed of the variable goes to the runtime, which then drops this code.
    pub(super) fn store_variable(&mut self, variable: Gc<Variable>, value: Id) -> Step<Id> {
        self.assume(Assumption::Variable(variable));
        let Some(held) = variable.varying_type() else {
            self.instructions_left = 0;
            return Err(Stop::Generic);
        };
        self.classify_for(value, held)?;
        if self.vm.shapes.widened(held, self.cx[value].ty).is_some() {
            return Err(Stop::Generic);
        }
        let object = self.constant(variable.into());
        let value = self.tagged_for(value, held)?;
        self.set_word(object, 0, value);
        Ok(self.none())
    }

    pub(super) fn load_cell(&mut self, cell: Id) -> Id {
        self.refine(cell, of_kind(Kind::Cell));
        self.word(cell, 0, Type::ANY)
    }

    pub(super) fn store_cell(&mut self, cell: Id, value: Id) -> Step<Id> {
        let value = self.prepare_store(cell, value, Type::DEFINED)?;
        self.set_word(cell, 0, value);
        Ok(self.none())
    }

    /// A module that the front end calls for parts of the language. No program replaces one once it is loaded.
    pub(super) fn private_module(&mut self, name: Id) -> Step<Id> {
        let module = self.text_constant(name).and_then(|name| self.vm.loaded_private_module(name));
        module.map(|module| self.constant(module)).ok_or(Stop::Generic)
    }
}
