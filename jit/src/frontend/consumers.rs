//! Generator expressions that a builtin consumes at once, as in `sum(x for x in items)`.
//!
//! Each becomes a loop with the same effects in the same order. The module binds no such name itself; should another
//! module replace the builtin, the call is refused.

use ruff_python_ast::{self as ast, Expr};

use super::Translator;
use super::emitter::{Label, NONE};
use crate::bytecode::{BinaryOp, CompareOp, Op, Operand, Slot};
use crate::value::Value;

impl Translator<'_> {
    /// The loop of an inlined generator expression. `consume` runs outside the generator, as far as exceptions go.
    fn each_item(&mut self, generator: &ast::ExprGenerator, consume: &mut dyn FnMut(&mut Self, Operand)) {
        let iterator = self.iterator_over(&generator.generators[0].iter);
        let (escaping, done) = (self.handler_label(), self.label());
        let outer = self.frame.handler.replace(escaping);
        let outer_slots = std::mem::replace(&mut self.frame.first_own_slot, self.frame.free);
        self.inline_loops(generator, &generator.generators, iterator, &mut |this| {
            let item = this.value(&generator.elt);
            this.frame.handler = outer;
            consume(this, item);
            this.frame.handler = Some(escaping);
        });
        (self.frame.handler, self.frame.first_own_slot) = (outer, outer_slots);
        self.jump(done);
        self.place(escaping);
        let exception = self.compute(Op::Catch, &[]);
        let exception = self.compute(Op::LeaveGenerator, &[exception]);
        self.effect(Op::Reraise, &[exception]);
        self.place(done);
    }

    /// The real builtin, after checking that its name still means it.
    fn checked_builtin(&mut self, consumer: &str, callee: &Expr) -> Operand {
        let name = self.vm.names.intern(consumer);
        let (builtin, intact) = (Operand::Constant(self.vm.original_builtin(name)), self.label());
        self.scoped(|this| {
            let found = this.value(callee);
            this.jump_on(Op::Is { negated: false }, &[found, builtin], true, intact);
            this.refuse(&format!("replacing the builtin {consumer} from outside a module that calls it"));
        });
        self.place(intact);
        builtin
    }

    pub(super) fn consume_inline(&mut self, consumer: &str, callee: &Expr, generator: &ast::ExprGenerator) -> Operand {
        let (slot, done) = (self.temporary(), self.label());
        let result = Operand::Slot(slot);
        self.scoped(|this| {
            let callee = if consumer == "join" { this.value(callee) } else { this.checked_builtin(consumer, callee) };
            match consumer {
                "any" | "all" => this.quantify(generator, consumer == "any", slot, done),
                "min" => this.extreme(generator, CompareOp::Less, callee, slot, done),
                "max" => this.extreme(generator, CompareOp::Greater, callee, slot, done),
                "sum" => this.sum(generator, slot, done),
                "set" => {
                    this.emit(Op::BuildSet, Some(slot), &[]);
                    this.each_item(generator, &mut |this, item| this.effect(Op::SetAdd, &[result, item]));
                }
                _ => {
                    this.emit(Op::BuildList, Some(slot), &[]);
                    this.each_item(generator, &mut |this, item| this.effect(Op::ListAppend, &[result, item]));
                    if consumer != "list" {
                        this.emit(Op::positional_call(), Some(slot), &[callee, result]);
                    }
                }
            }
        });
        self.place(done);
        result
    }

    fn quantify(&mut self, generator: &ast::ExprGenerator, decisive: bool, result: Slot, done: Label) {
        self.copy(result, Operand::Constant(decisive.into()));
        self.each_item(generator, &mut |this, item| this.jump_if(item, decisive, done));
        self.copy(result, Operand::Constant((!decisive).into()));
    }

    fn extreme(
        &mut self,
        generator: &ast::ExprGenerator,
        better: CompareOp,
        builtin: Operand,
        best: Slot,
        done: Label,
    ) {
        let found = self.temporary();
        self.copy(found, Operand::Constant(Value::FALSE));
        self.copy(best, NONE);
        self.each_item(generator, &mut |this, item| {
            let (take, next) = (this.label(), this.label());
            this.jump_if(Operand::Slot(found), false, take);
            this.jump_on(Op::Compare(better), &[item, Operand::Slot(best)], false, next);
            this.place(take);
            this.copy(best, item);
            this.copy(found, Operand::Constant(Value::TRUE));
            this.place(next);
        });
        self.jump_if(Operand::Slot(found), true, done);
        let nothing = self.constant_tuple(&[]);
        self.call_with(&[builtin, nothing]);
    }

    /// Adds ints in line. From the first other item on, the runtime does the adding, which compensates for rounding.
    fn sum(&mut self, generator: &ast::ExprGenerator, total: Slot, done: Label) {
        let state = self.temporary();
        let [type_, int] = [self.vm.classes.type_, self.vm.classes.int].map(|class| Operand::Constant(class.into()));
        self.copy(total, Operand::Constant(Value::int(0)));
        self.copy(state, NONE);
        self.each_item(generator, &mut |this, item| {
            let (general, next) = (this.label(), this.label());
            this.jump_on(Op::Is { negated: false }, &[Operand::Slot(state), NONE], false, general);
            let class = this.call_with(&[type_, item]);
            this.jump_on(Op::Is { negated: false }, &[class, int], false, general);
            this.emit(Op::Binary(BinaryOp::Add), Some(total), &[Operand::Slot(total), item]);
            this.jump(next);
            this.place(general);
            this.emit(Op::Accumulate, Some(state), &[Operand::Slot(state), Operand::Slot(total), item]);
            this.place(next);
        });
        self.jump_on(Op::Is { negated: false }, &[Operand::Slot(state), NONE], true, done);
        self.emit(Op::Accumulate, Some(total), &[Operand::Slot(state)]);
    }
}
