//! Handlers and context managers. Once an exception's class is known, choosing its `except` clause takes no code.

use std::mem::offset_of;

use super::control::Test;
use super::{Step, Stop, Translator};
use crate::compiler::context::Id;
use crate::compiler::lir::{Lir, Mem};
use crate::heap::Gc;
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Class, Kind, Storage};
use crate::value::Value;
use crate::vm::Vm;

const RAISING: Mem = Mem::vm(offset_of!(Vm, raising));
const HANDLING: Mem = Mem::vm(offset_of!(Vm, handling));

impl Translator<'_> {
    /// Puts a value in a field of the VM, and gives what was there.
    fn exchange(&mut self, place: Mem, value: Id) -> Step<Id> {
        let (value, register) = (self.tagged(value)?, self.temporary());
        self.emit(Lir::Load(register, place));
        self.store(place, value);
        Ok(self.define(register, Type::DEFINED))
    }

    pub(super) fn catch(&mut self) -> Step<Id> {
        let nothing = self.constant(Value::UNDEFINED);
        self.exchange(RAISING, nothing)
    }

    fn class_of_exception(&mut self, exception: Id) -> Step<Gc<Class>> {
        let ty = self.classify(exception)?;
        self.class_of(ty)
    }

    pub(super) fn enter_handler(&mut self, exception: Id) -> Step<Id> {
        if self.class_of_exception(exception)? == self.vm.classes.unsupported {
            return Err(Stop::Generic);
        }
        self.exchange(HANDLING, exception)
    }

    pub(super) fn leave_handler(&mut self, previous: Id) -> Step<Id> {
        let previous = self.tagged(previous)?;
        self.store(HANDLING, previous);
        Ok(self.none())
    }

    pub(super) fn matches(&mut self, exception: Id, classes: Id) -> Step<Id> {
        let candidates = self.alternatives(classes);
        let (class, mut found) = (self.class_of_exception(exception)?, false);
        for candidate in candidates {
            let candidate = self.cx[candidate].constant().and_then(Value::cast::<Class>);
            found |= class.is_subclass(candidate.filter(|it| it.storage == Storage::Exception).ok_or(Stop::Generic)?);
        }
        self.deliver(Test::Known(found))
    }

    /// A manager's bound `__enter__` or `__exit__`, if that is written in Python.
    pub(super) fn context_method(&mut self, manager: Id, name: Name) -> Step<Id> {
        let method = self.instance_method(manager, name)?.ok_or(Stop::Generic)?;
        self.record(Kind::BoundMethod, &[method, manager])
    }
}
