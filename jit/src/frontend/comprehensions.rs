//! Comprehensions and generator expressions.

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::Translator;
use super::expressions::Destination;
use crate::bytecode::{Op, Operand, Slot};
use crate::value::Value;

type Body<'body, 'a> = &'body mut dyn FnMut(&mut Translator<'a>);

impl<'a> Translator<'a> {
    pub(super) fn iterator_over(&mut self, iterable: &Expr) -> Operand {
        let destination = self.anywhere();
        let iterable = self.iterated(iterable);
        self.finish(destination, Op::GetIterator, &[iterable])
    }

    /// The nested loops of some clauses, of which the first runs over `iterator`.
    fn loops(&mut self, clauses: &[ast::Comprehension], iterator: Operand, body: Body<'_, 'a>) {
        let (clause, inner) = (&clauses[0], &clauses[1..]);
        if clause.is_async {
            self.refuse("async for");
        }
        let (exhausted, head) = (self.label(), self.loop_head());
        self.assign_result(&clause.target, Op::ForNext { exhausted: exhausted.0 }, &[iterator]);
        let next = self.label();
        clause.ifs.iter().for_each(|condition| self.branch(condition, false, next));
        self.scoped(|this| {
            if inner.is_empty() {
                return body(this);
            }
            let iterator = this.iterator_over(&inner[0].iter);
            this.loops(inner, iterator, body);
        });
        self.place(next);
        self.jump(head);
        self.place(exhausted);
    }

    pub(super) fn inline_loops(
        &mut self,
        node: &impl Ranged,
        clauses: &[ast::Comprehension],
        iterator: Operand,
        body: Body<'_, 'a>,
    ) {
        let outer = std::mem::replace(&mut self.frame.scope, self.scopes.opened_by(node));
        self.scoped(|this| {
            this.allocate_variables(0);
            this.loops(clauses, iterator, body);
        });
        self.frame.scope = outer;
    }

    /// A comprehension: `create` makes the collection, and `add` is given it and the parts of each item.
    pub(super) fn collect(
        &mut self,
        node: &impl Ranged,
        clauses: &[ast::Comprehension],
        create: Op,
        add: Op,
        parts: &[&Expr],
    ) -> Operand {
        let collection = self.temporary();
        self.scoped(|this| {
            let iterator = this.iterator_over(&clauses[0].iter);
            this.emit(create, Some(collection), &[]);
            this.inline_loops(node, clauses, iterator, &mut |this| {
                let mut inputs = vec![Operand::Slot(collection)];
                inputs.extend(parts.iter().map(|part| this.value(part)));
                this.effect(add.clone(), &inputs);
            });
        });
        Operand::Slot(collection)
    }

    pub(super) fn generator_expression(&mut self, generator: &ast::ExprGenerator, destination: Destination) -> Operand {
        let (scope, signature) = (self.scopes.opened_by(generator), self.hidden_parameter(".0"));
        let code = self.nested_code(scope, "<genexpr>", signature, Value::NONE, |this| {
            this.allocate_variables(0);
            this.loops(&generator.generators, Operand::Slot(Slot(1)), &mut |this| {
                let item = this.value(&generator.elt);
                this.suspend(Op::Yield, item);
            });
        });
        let iterator = self.iterator_over(&generator.generators[0].iter);
        let function = self.make_function(code, scope, &[], self.anywhere());
        self.finish(destination, Op::positional_call(), &[function, iterator])
    }
}
