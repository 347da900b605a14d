//! Statements that transfer control, and the blocks that `break`, `continue` and `return` must leave in order.
//!
//! There is no block stack at run time. Whatever leaves a block runs a copy of its clean-up, and each instruction
//! names its handler.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::Translator;
use super::emitter::{Label, NONE};
use super::scopes::ScopeKind;
use crate::bytecode::{Op, Operand, Slot};
use crate::name::Name;

#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    kind: BlockKind<'a>,
    /// The handler around the block, under which its clean-up runs.
    outer_handler: Option<Label>,
}

#[derive(Clone, Copy)]
enum BlockKind<'a> {
    Loop {
        head: Label,
        end: Label,
    },
    Try,
    Finally(&'a [Stmt]),
    With {
        exit: Operand,
    },
    /// An exception is being handled, and `previous` was before.
    Handling {
        exception: Slot,
        previous: Slot,
    },
    /// The name of `except ... as name` is bound.
    Named(Name),
}

impl<'a> Translator<'a> {
    fn block(&mut self, kind: BlockKind<'a>, handler: Option<Label>, body: impl FnOnce(&mut Self)) {
        let outer_handler = self.frame.handler;
        self.frame.blocks.push(Block { kind, outer_handler });
        self.frame.handler = handler.or(outer_handler);
        body(self);
        self.frame.blocks.pop();
        self.frame.handler = outer_handler;
    }

    fn clean_up(&mut self, kind: BlockKind<'a>) {
        self.scoped(|this| match kind {
            BlockKind::Loop { .. } | BlockKind::Try => {}
            BlockKind::Finally(body) => this.statements(body),
            BlockKind::With { exit } => _ = this.call_with(&[exit, NONE, NONE, NONE]),
            BlockKind::Handling { previous, .. } => this.effect(Op::LeaveHandler, &[Operand::Slot(previous)]),
            BlockKind::Named(name) => {
                this.store(name, NONE);
                this.delete_name(name);
            }
        });
    }

    /// A block and its clean-up. If it raises, `on_exception` runs instead; control goes on after that if it can.
    fn guarded(
        &mut self,
        kind: BlockKind<'a>,
        body: impl FnOnce(&mut Self),
        on_exception: impl FnOnce(&mut Self, Slot),
    ) {
        let (handler, done) = (self.handler_label(), self.label());
        self.block(kind, Some(handler), body);
        self.clean_up(kind);
        self.jump(done);
        self.place(handler);
        self.scoped(|this| {
            let exception = this.temporary();
            this.emit(Op::Catch, Some(exception), &[]);
            on_exception(this, exception);
        });
        self.place(done);
    }

    /// A block whose clean-up is the same however it is left.
    fn protected(&mut self, kind: BlockKind<'a>, body: impl FnOnce(&mut Self)) {
        self.guarded(kind, body, |this, exception| {
            this.clean_up(kind);
            this.effect(Op::Reraise, &[Operand::Slot(exception)]);
        });
    }

    fn handling(&mut self, exception: Slot, body: impl FnOnce(&mut Self)) {
        let previous = self.temporary();
        self.emit(Op::EnterHandler, Some(previous), &[Operand::Slot(exception)]);
        self.protected(BlockKind::Handling { exception, previous }, body);
    }

    /// Leaves all blocks but the outermost `depth`, then goes wherever `depart` says.
    fn unwind(&mut self, depth: usize, depart: impl FnOnce(&mut Self)) {
        let (left, handler) = (self.frame.blocks[depth..].to_vec(), self.frame.handler);
        for block in left.iter().rev() {
            self.frame.blocks.pop();
            self.frame.handler = block.outer_handler;
            self.clean_up(block.kind);
        }
        depart(self);
        self.frame.blocks.extend(left);
        self.frame.handler = handler;
    }

    pub(super) fn if_statement(&mut self, choice: &'a ast::StmtIf) {
        let done = self.label();
        let others = choice.elif_else_clauses.iter().map(|clause| (clause.test.as_ref(), &clause.body[..]));
        let mut clauses = [(Some(&*choice.test), &choice.body[..])].into_iter().chain(others).peekable();
        while let Some((test, body)) = clauses.next() {
            let otherwise = self.label();
            test.into_iter().for_each(|test| self.branch(test, false, otherwise));
            self.statements(body);
            if clauses.peek().is_some() {
                self.jump(done);
            }
            self.place(otherwise);
        }
        self.place(done);
    }

    /// A loop whose `test` jumps to the label that it is given when the loop is over.
    fn repeat(&mut self, body: &'a [Stmt], otherwise: &'a [Stmt], test: impl FnOnce(&mut Self, Label)) {
        let (over, end, head) = (self.label(), self.label(), self.loop_head());
        test(self, over);
        self.block(BlockKind::Loop { head, end }, None, |this| this.statements(body));
        self.jump(head);
        self.place(over);
        self.statements(otherwise);
        self.place(end);
    }

    pub(super) fn while_loop(&mut self, repetition: &'a ast::StmtWhile) {
        self.repeat(&repetition.body, &repetition.orelse, |this, over| this.branch(&repetition.test, false, over));
    }

    pub(super) fn for_loop(&mut self, repetition: &'a ast::StmtFor) {
        let iterator = self.iterator_over(&repetition.iter);
        self.repeat(&repetition.body, &repetition.orelse, |this, over| {
            this.assign_result(&repetition.target, Op::ForNext { exhausted: over.0 }, &[iterator]);
        });
    }

    pub(super) fn leave_iteration(&mut self, is_break: bool) {
        for (depth, block) in self.frame.blocks.iter().enumerate().rev() {
            if let BlockKind::Loop { head, end } = block.kind {
                return self.unwind(depth + 1, |this| this.jump(if is_break { end } else { head }));
            }
        }
        self.complain(if is_break { "'break' outside loop" } else { "'continue' not properly in loop" });
    }

    pub(super) fn return_statement(&mut self, value: Option<&Expr>) {
        if self.scopes[self.frame.scope].kind != ScopeKind::Function {
            self.complain("'return' outside function");
        }
        let changes_variables = |block: &Block<'_>| matches!(block.kind, BlockKind::Finally(_) | BlockKind::Named(_));
        let result = match value {
            Some(value) if self.frame.blocks.iter().any(changes_variables) => self.snapshot(value),
            _ => self.optional_value(value),
        };
        self.unwind(0, |this| this.effect(Op::Return, &[result]));
    }

    pub(super) fn try_statement(&mut self, attempt: &'a ast::StmtTry) {
        if attempt.finalbody.is_empty() {
            return self.try_except(attempt);
        }
        self.guarded(
            BlockKind::Finally(&attempt.finalbody),
            |this| this.try_except(attempt),
            |this, exception| {
                this.handling(exception, |this| this.statements(&attempt.finalbody));
                this.effect(Op::Reraise, &[Operand::Slot(exception)]);
            },
        );
    }

    fn try_except(&mut self, attempt: &'a ast::StmtTry) {
        if attempt.handlers.is_empty() {
            return self.statements(&attempt.body);
        }
        let handled = self.label();
        self.guarded(
            BlockKind::Try,
            |this| this.statements(&attempt.body),
            |this, exception| {
                this.handling(exception, |this| this.except_clauses(&attempt.handlers, exception));
                this.jump(handled);
            },
        );
        self.statements(&attempt.orelse);
        self.place(handled);
    }

    fn except_clauses(&mut self, clauses: &'a [ast::ExceptHandler], exception: Slot) {
        let (exception, done) = (Operand::Slot(exception), self.label());
        for (index, ast::ExceptHandler::ExceptHandler(clause)) in clauses.iter().enumerate() {
            let next = self.label();
            match &clause.type_ {
                Some(class) => self.at(clause, |this| {
                    let class = this.value(class);
                    this.jump_on(Op::Matches, &[exception, class], false, next);
                }),
                None if index + 1 < clauses.len() => {
                    self.at(clause, |this| this.complain("default 'except:' must be last"))
                }
                None => {}
            }
            match &clause.name {
                Some(name) => {
                    let name = self.name(name);
                    self.store(name, exception);
                    self.protected(BlockKind::Named(name), |this| this.statements(&clause.body));
                }
                None => self.statements(&clause.body),
            }
            self.jump(done);
            self.place(next);
        }
        self.effect(Op::Reraise, &[exception]);
        self.place(done);
    }

    pub(super) fn with_statement(&mut self, items: &'a [ast::WithItem], body: &'a [Stmt]) {
        let Some((item, inner)) = items.split_first() else { return self.statements(body) };
        let manager = self.value(&item.context_expr);
        let exit = self.compute(Op::ContextMethod(Name::EXIT), &[manager]);
        let enter = self.compute(Op::ContextMethod(Name::ENTER), &[manager]);
        let entered = self.call_with(&[enter]);
        self.guarded(
            BlockKind::With { exit },
            |this| {
                item.optional_vars.iter().for_each(|target| this.assign(target, entered));
                this.with_statement(inner, body);
            },
            |this, exception| {
                this.handling(exception, |this| {
                    let suppressed = this.label();
                    this.jump_on(Op::ExitContext, &[exit, Operand::Slot(exception)], true, suppressed);
                    this.effect(Op::Reraise, &[Operand::Slot(exception)]);
                    this.place(suppressed);
                });
            },
        );
    }

    /// A `Yield` or `YieldFrom`. The exception that the frame is handling is not its caller's meanwhile.
    pub(super) fn suspend(&mut self, op: Op, value: Operand) -> Operand {
        let inputs = [Operand::Slot(self.frame.generator), value];
        let mut handlers = self.frame.blocks.iter().filter_map(|block| match block.kind {
            BlockKind::Handling { exception, previous } => Some((exception, previous)),
            _ => None,
        });
        let Some(outermost @ (_, previous)) = handlers.next() else { return self.compute(op, &inputs) };
        let exception = Operand::Slot(handlers.next_back().unwrap_or(outermost).0);
        let sent = self.temporary();
        self.effect(Op::LeaveHandler, &[Operand::Slot(previous)]);
        self.guarded(
            BlockKind::Try,
            |this| this.emit(op, Some(sent), &inputs),
            |this, thrown| {
                this.emit(Op::EnterHandler, Some(previous), &[exception]);
                this.effect(Op::Reraise, &[Operand::Slot(thrown)]);
            },
        );
        self.emit(Op::EnterHandler, Some(previous), &[exception]);
        Operand::Slot(sent)
    }
}
