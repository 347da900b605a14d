//! Loading, storing and deleting names, and assigning to targets.

use ruff_python_ast::Expr;

use super::emitter::UNDEFINED;
use super::expressions::Destination;
use super::scopes::{Binding, ScopeKind, VariableId};
use super::{FREE_VARIABLE, Translator};
use crate::bytecode::{Op, Operand, Slot};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::Variable;

/// A class body's namespace is its only parameter.
pub(super) const NAMESPACE: Operand = Operand::Slot(Slot(1));

impl Translator<'_> {
    /// Gives each variable of the current scope that has none a slot, and a cell if it needs one.
    pub(super) fn allocate_variables(&mut self, parameters: usize) {
        let scope = &self.scopes[self.frame.scope];
        for (index, &variable) in scope.variables.iter().enumerate() {
            let is_parameter = index < parameters;
            let slot = if is_parameter { Slot(index as u16 + 1) } else { self.temporary() };
            self.frame.slots.insert(variable, slot);
            if self.scopes[variable].in_cell {
                self.emit(Op::MakeCell, Some(slot), &[if is_parameter { Operand::Slot(slot) } else { UNDEFINED }]);
            } else if scope.kind == ScopeKind::Comprehension {
                self.copy(slot, UNDEFINED);
            }
            self.frame.set_bound(slot, is_parameter);
        }
    }

    fn global(&mut self, name: Name) -> Gc<Variable> {
        self.module.edit(&mut self.vm.heap).globals.variable(&mut self.vm.heap, name)
    }

    fn is_in_namespace(&self, name: Name) -> bool {
        let scope = &self.scopes[self.frame.scope];
        scope.kind == ScopeKind::Class && matches!(scope.bindings.get(&name), None | Some(Binding::Namespace))
    }

    /// What holds a variable: its slot, or an item of the closure. Either is a cell if the variable lives in one.
    pub(super) fn holder(&mut self, variable: VariableId) -> Operand {
        if let Some(&slot) = self.frame.slots.get(&variable) {
            return Operand::Slot(slot);
        }
        let captures = &self.scopes[self.scopes[self.frame.scope].frame].captures;
        let index = captures.iter().position(|&captured| captured == variable).unwrap_or_default();
        self.compute(Op::Closure(index as u16), &[Operand::Slot(Slot(0))])
    }

    /// The slot that an assignment to this target writes, if it does nothing else.
    pub(super) fn plain_slot(&mut self, target: &Expr) -> Option<Slot> {
        let name = self.name(&target.as_name_expr()?.id);
        let variable =
            self.scopes.resolve(self.frame.scope, name).filter(|&variable| !self.scopes[variable].in_cell)?;
        self.frame.slots.get(&variable).copied()
    }

    pub(super) fn load(&mut self, name: Name, destination: Destination) -> Operand {
        if !self.is_in_namespace(name) {
            return self.load_outside_namespace(name, destination);
        }
        let (result, key, absent, done) = (self.temporary(), self.key(name), self.label(), self.label());
        self.emit(Op::FindInNamespace, Some(result), &[NAMESPACE, key]);
        self.jump_if(Operand::Slot(result), false, absent);
        self.emit(Op::Item(0), Some(result), &[Operand::Slot(result)]);
        self.jump(done);
        self.place(absent);
        self.scoped(|this| {
            let value = this.load_outside_namespace(name, this.anywhere());
            this.copy(result, value);
        });
        self.place(done);
        Operand::Slot(result)
    }

    fn load_outside_namespace(&mut self, name: Name, destination: Destination) -> Operand {
        let Some(variable) = self.scopes.resolve(self.frame.scope, name) else {
            if self.type_parameters.contains(&&**self.vm.names.text(name)) {
                return self.refuse("a type parameter outside an annotation");
            }
            let builtin = self.vm.builtins_module.edit(&mut self.vm.heap).globals.variable(&mut self.vm.heap, name);
            let op = Op::LoadGlobal { name, global: self.global(name), builtin };
            return self.finish(destination, op, &[]);
        };
        self.load_variable(variable)
    }

    pub(super) fn load_variable(&mut self, variable: VariableId) -> Operand {
        let local = &self.scopes[variable];
        if let Some(&global) = self.class_variables.get(&variable) {
            return self.compute(Op::LoadGlobal { name: local.name, global, builtin: global }, &[]);
        }
        let (own_slot, destination) = (self.frame.slots.get(&variable).copied(), self.anywhere());
        let mut value = self.holder(variable);
        if local.in_cell {
            value = self.finish(destination, Op::LoadCell, &[value]);
        }
        if own_slot.map_or(local.in_cell, |slot| local.is_deleted || !self.frame.is_bound(slot)) {
            let prefix =
                if own_slot.is_some_and(|slot| slot.0 >= self.frame.first_own_slot) { "" } else { FREE_VARIABLE };
            let name = self.vm.names.intern(&format!("{prefix}{}", self.vm.name_text(local.name)));
            self.effect(Op::CheckBound(name), &[value]);
            own_slot.into_iter().for_each(|slot| self.frame.set_bound(slot, true));
        }
        if local.is_volatile && !local.in_cell { self.compute(Op::Move, &[value]) } else { value }
    }

    /// Binds a name, or with [`UNDEFINED`], unbinds a variable.
    pub(super) fn store(&mut self, name: Name, value: Operand) {
        if self.is_in_namespace(name) {
            let key = self.key(name);
            return self.effect(Op::SetItem, &[NAMESPACE, key, value]);
        }
        let Some(variable) = self.scopes.resolve(self.frame.scope, name) else {
            let global = self.global(name);
            return self.effect(Op::StoreGlobal(global), &[value]);
        };
        match (self.holder(variable), self.frame.slots.get(&variable).copied()) {
            (_, Some(slot)) if !self.scopes[variable].in_cell => self.copy(slot, value),
            (cell, own_slot) => {
                self.effect(Op::StoreCell, &[cell, value]);
                own_slot.into_iter().for_each(|slot| self.frame.set_bound(slot, true));
            }
        }
    }

    pub(super) fn store_identifier(&mut self, identifier: &str, value: Operand) {
        let name = self.name(identifier);
        self.store(name, value);
    }

    pub(super) fn delete_name(&mut self, name: Name) {
        if self.is_in_namespace(name) {
            let key = self.key(name);
            self.effect(Op::DeleteInNamespace, &[NAMESPACE, key]);
        } else if let Some(variable) = self.scopes.resolve(self.frame.scope, name) {
            self.load_variable(variable);
            self.store(name, UNDEFINED);
        } else {
            let global = self.global(name);
            self.effect(Op::DeleteGlobal(name, global), &[]);
        }
    }

    pub(super) fn delete(&mut self, target: &Expr) {
        match target {
            Expr::Name(name) => {
                let name = self.name(&name.id);
                self.delete_name(name);
            }
            Expr::Attribute(attribute) => {
                let (object, name) = (self.value(&attribute.value), self.name(&attribute.attr));
                self.effect(Op::DeleteAttribute(name), &[object]);
            }
            Expr::Subscript(item) => {
                let inputs = [self.value(&item.value), self.value(&item.slice)];
                self.effect(Op::DeleteItem, &inputs);
            }
            _ => match elements(target) {
                Some(targets) => targets.iter().for_each(|target| self.scoped(|this| this.delete(target))),
                None => self.complain("cannot delete this expression"),
            },
        }
    }

    pub(super) fn assign(&mut self, target: &Expr, value: Operand) {
        self.scoped(|this| match target {
            Expr::Name(name) => this.store_identifier(&name.id, value),
            Expr::Attribute(attribute) => {
                let (object, name) = (this.value(&attribute.value), this.name(&attribute.attr));
                this.effect(Op::SetAttribute(name), &[object, value]);
            }
            Expr::Subscript(item) => {
                let inputs = [this.value(&item.value), this.value(&item.slice), value];
                this.effect(Op::SetItem, &inputs);
            }
            _ => match elements(target) {
                Some(targets) => this.unpack(targets, value),
                None => this.complain("starred assignment target must be in a list or tuple"),
            },
        });
    }

    /// Assigns the result of an operation, straight to the target's slot if it has one.
    pub(super) fn assign_result(&mut self, target: &Expr, op: Op, inputs: &[Operand]) {
        if let Some(slot) = self.plain_slot(target) {
            return self.emit(op, Some(slot), inputs);
        }
        self.scoped(|this| {
            let value = this.compute(op, inputs);
            this.assign(target, value);
        });
    }

    fn unpack(&mut self, targets: &[Expr], iterable: Operand) {
        let Ok(count) = u16::try_from(targets.len()) else { return self.complain("too many targets to unpack") };
        let op = match targets.iter().position(Expr::is_starred_expr) {
            Some(star) => Op::UnpackStarred { before: star as u16, after: count - star as u16 - 1 },
            None => Op::Unpack(count),
        };
        if targets.iter().filter(|target| target.is_starred_expr()).count() > 1 {
            self.complain("multiple starred expressions in assignment");
        }
        let items = self.compute(op, &[iterable]);
        for (target, index) in targets.iter().zip(0..) {
            let target = target.as_starred_expr().map_or(target, |starred| &starred.value);
            self.assign_result(target, Op::Item(index), &[items]);
        }
    }
}

/// The elements of a tuple or list display.
pub(super) fn elements(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::Tuple(tuple) => Some(&tuple.elts),
        Expr::List(list) => Some(&list.elts),
        _ => None,
    }
}
