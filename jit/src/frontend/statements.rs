//! Simple statements, and the dispatch to the others.

use ruff_python_ast::{self as ast, Expr, Stmt};
use ruff_text_size::Ranged;

use super::Translator;
use super::expressions::binary_op;
use super::scopes::Scopes;
use super::variables::elements;
use crate::bytecode::{Op, Operand};
use crate::runtime::Exception;

/// A longer `a, b = c, d` goes through a tuple.
const MAX_PARALLEL_ASSIGNMENTS: usize = 32;

impl<'a> Translator<'a> {
    pub(super) fn statements(&mut self, body: &'a [Stmt]) {
        for statement in body {
            if self.mistake.is_none() {
                self.scoped(|this| this.at(statement, |this| this.statement(statement)));
            }
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(statement) if statement.value.is_string_literal_expr() => {}
            Stmt::Expr(statement) => _ = self.value(&statement.value),
            Stmt::Assign(assignment) => self.assignment(&assignment.targets, &assignment.value),
            Stmt::AnnAssign(assignment) => match (&assignment.value, &*assignment.target) {
                (Some(value), target) => self.assignment(std::slice::from_ref(target), value),
                (None, Expr::Attribute(attribute)) => _ = self.value(&attribute.value),
                (None, Expr::Subscript(item)) => _ = [self.value(&item.value), self.value(&item.slice)],
                (None, _) => {}
            },
            Stmt::AugAssign(assignment) => self.augmented_assignment(assignment),
            Stmt::Delete(delete) => delete.targets.iter().for_each(|target| self.delete(target)),
            Stmt::FunctionDef(function) => self.function_definition(function),
            Stmt::ClassDef(class) => self.class_definition(class),
            Stmt::If(choice) => self.if_statement(choice),
            Stmt::While(repetition) => self.while_loop(repetition),
            Stmt::For(repetition) if repetition.is_async => _ = self.refuse("async for"),
            Stmt::For(repetition) => self.for_loop(repetition),
            Stmt::Break(_) => self.leave_iteration(true),
            Stmt::Continue(_) => self.leave_iteration(false),
            Stmt::Return(result) => self.return_statement(result.value.as_deref()),
            Stmt::Try(attempt) if attempt.is_star => _ = self.refuse("except*"),
            Stmt::Try(attempt) => self.try_statement(attempt),
            Stmt::With(with) if with.is_async => _ = self.refuse("async with"),
            Stmt::With(with) => self.with_statement(&with.items, &with.body),
            Stmt::Match(choice) => self.match_statement(choice),
            Stmt::Raise(raise) => {
                let inputs: Vec<Operand> = raise.exc.iter().chain(&raise.cause).map(|part| self.value(part)).collect();
                self.effect(Op::Raise, &inputs);
            }
            Stmt::Assert(assertion) => {
                let holds = self.label();
                self.branch(&assertion.test, true, holds);
                let mut exception = Operand::Constant(self.vm.classes.exception(Exception::AssertionError).into());
                if let Some(message) = &assertion.msg {
                    let message = self.value(message);
                    exception = self.call_with(&[exception, message]);
                }
                self.effect(Op::Raise, &[exception]);
                self.place(holds);
            }
            Stmt::Import(import) => import.names.iter().for_each(|alias| self.import(alias)),
            Stmt::ImportFrom(import) => self.import_from(import),
            Stmt::Nonlocal(_) | Stmt::Global(_) | Stmt::Pass(_) => {}
            Stmt::TypeAlias(alias) => {
                let inputs =
                    [self.model_function("_model", "TypeAliasType"), self.string(&self.source[alias.name.range()])];
                self.assign_result(&alias.name, Op::positional_call(), &inputs);
            }
            Stmt::IpyEscapeCommand(_) => self.complain("invalid syntax"),
        }
    }

    fn assignment(&mut self, targets: &[Expr], value: &Expr) {
        let plain = |expression| elements(expression).filter(|parts| !parts.iter().any(Expr::is_starred_expr));
        let [target] = targets else {
            let value = self.snapshot(value);
            return targets.iter().for_each(|target| self.assign(target, value));
        };
        if let Some(slot) = self.plain_slot(target) {
            self.value_into(value, slot);
        } else if let (Some(targets), Some(values)) = (plain(target), plain(value))
            && targets.len() == values.len()
            && targets.len() <= MAX_PARALLEL_ASSIGNMENTS
        {
            let values: Vec<Operand> = values.iter().map(|value| self.snapshot(value)).collect();
            targets.iter().zip(values).for_each(|(target, value)| self.assign(target, value));
        } else {
            let value = self.value(value);
            self.assign(target, value);
        }
    }

    fn augmented_assignment(&mut self, assignment: &ast::StmtAugAssign) {
        let op = Op::InPlace(binary_op(assignment.op));
        let (mut place, get, set) = match &*assignment.target {
            Expr::Attribute(attribute) => {
                let name = self.name(&attribute.attr);
                (vec![self.value(&attribute.value)], Op::GetAttribute(name), Op::SetAttribute(name))
            }
            Expr::Subscript(item) => (vec![self.value(&item.value), self.value(&item.slice)], Op::GetItem, Op::SetItem),
            name => {
                let inputs = [self.value(name), self.value(&assignment.value)];
                return self.assign_result(name, op, &inputs);
            }
        };
        let inputs = [self.compute(get, &place), self.value(&assignment.value)];
        place.push(self.compute(op, &inputs));
        self.effect(set, &place);
    }

    fn import_module(&mut self, name: &str, level: u32) -> Operand {
        let inputs = [Operand::Constant(self.module.into()), self.string(name)];
        self.compute(Op::Import { level }, &inputs)
    }

    /// A function of one of the library modules that serve the language itself.
    pub(super) fn model_function(&mut self, module: &str, function: &str) -> Operand {
        let (module, name) = (self.import_module(module, 0), self.name(function));
        self.compute(Op::GetAttribute(name), &[module])
    }

    fn import(&mut self, alias: &ast::Alias) {
        let module = self.import_module(&alias.name, 0);
        match (&alias.asname, alias.name.split_once('.')) {
            (Some(name), _) => self.store_identifier(name, module),
            (None, None) => self.store_identifier(&alias.name, module),
            (None, Some((package, _))) => {
                let module = self.import_module(package, 0);
                self.store_identifier(package, module);
            }
        }
    }

    fn import_from(&mut self, import: &ast::StmtImportFrom) {
        let name = import.module.as_deref().unwrap_or_default();
        if name == "__future__" {
            return;
        }
        let module = self.import_module(name, import.level);
        for alias in &import.names {
            self.scoped(|this| match alias.name.as_str() {
                "*" if this.frame.scope != Scopes::MODULE => this.complain("import * only allowed at module level"),
                "*" => this.effect(Op::ImportAll, &[Operand::Constant(this.module.into()), module]),
                name => {
                    let name = this.name(name);
                    let value = this.compute(Op::ImportFrom(name), &[module]);
                    this.store_identifier(alias.asname.as_ref().unwrap_or(&alias.name), value);
                }
            });
        }
    }
}
