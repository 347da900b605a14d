//! Expressions and conditions.
//!
//! A local is used as an operand where it stands, without a copy. That is safe because only `:=` changes a local in
//! the middle of an expression, and its targets are copied.

use dashu_int::IBig;
use ruff_python_ast::{self as ast, BoolOp, CmpOp, Expr, Operator};

use super::Translator;
use super::emitter::{Label, NONE};
use crate::builtins;
use crate::bytecode::{BinaryOp, CompareOp, Op, Operand, Slot, UnaryOp};
use crate::value::Value;

/// Where an expression's last instruction may put its result.
#[derive(Clone, Copy)]
pub(super) struct Destination {
    /// The slot that the value is wanted in. Nothing but the last instruction writes it.
    slot: Option<Slot>,
    /// The first temporary that the expression uses.
    free: u16,
}

impl Translator<'_> {
    pub(super) fn anywhere(&self) -> Destination {
        Destination { slot: None, free: self.frame.free }
    }

    /// Emits an expression's last instruction, and frees the temporaries before it.
    pub(super) fn finish(&mut self, destination: Destination, op: Op, inputs: &[Operand]) -> Operand {
        self.frame.free = destination.free;
        let output = destination.slot.unwrap_or_else(|| self.temporary());
        self.emit(op, Some(output), inputs);
        Operand::Slot(output)
    }

    pub(super) fn value(&mut self, expression: &Expr) -> Operand {
        self.at(expression, |this| this.expression(expression, this.anywhere()))
    }

    pub(super) fn optional_value(&mut self, expression: Option<&Expr>) -> Operand {
        expression.map_or(NONE, |expression| self.value(expression))
    }

    pub(super) fn value_into(&mut self, expression: &Expr, slot: Slot) {
        self.scoped(|this| {
            let destination = Destination { slot: Some(slot), free: this.frame.free };
            let value = this.at(expression, |this| this.expression(expression, destination));
            this.copy(slot, value);
        });
    }

    /// A value that stays as it is when variables change.
    pub(super) fn snapshot(&mut self, expression: &Expr) -> Operand {
        let free = self.frame.free;
        match self.value(expression) {
            variable @ Operand::Slot(slot) if slot.0 < free => self.compute(Op::Move, &[variable]),
            value => value,
        }
    }

    fn expression(&mut self, expression: &Expr, destination: Destination) -> Operand {
        match expression {
            Expr::NoneLiteral(_) => NONE,
            Expr::BooleanLiteral(literal) => self.constant(literal.value),
            Expr::EllipsisLiteral(_) => self.constant(self.vm.classes.ellipsis),
            Expr::NumberLiteral(literal) => self.number(&literal.value),
            Expr::StringLiteral(literal) => self.text(literal.value.to_str(), literal),
            Expr::BytesLiteral(literal) => {
                let bytes = self.vm.bytes(&literal.value.bytes().collect::<Vec<u8>>());
                self.constant(bytes)
            }
            Expr::FString(string) => self.formatted_string(string),
            Expr::Name(name) => {
                let name = self.name(&name.id);
                self.load(name, destination)
            }
            Expr::Named(named) => {
                let value = self.snapshot(&named.value);
                self.assign(&named.target, value);
                value
            }
            Expr::Attribute(attribute) => {
                let (object, name) = (self.value(&attribute.value), self.name(&attribute.attr));
                self.at(&attribute.attr, |this| this.finish(destination, Op::GetAttribute(name), &[object]))
            }
            Expr::Subscript(item) => {
                let inputs = [self.value(&item.value), self.value(&item.slice)];
                self.finish(destination, Op::GetItem, &inputs)
            }
            Expr::Slice(slice) => {
                let inputs = [&slice.lower, &slice.upper, &slice.step].map(|part| self.optional_value(part.as_deref()));
                self.finish(destination, Op::BuildSlice, &inputs)
            }
            Expr::BinOp(binary) => {
                let (op, inputs) = (binary_op(binary.op), [self.value(&binary.left), self.value(&binary.right)]);
                self.fold(op, inputs).unwrap_or_else(|| self.finish(destination, Op::Binary(op), &inputs))
            }
            Expr::UnaryOp(unary) => self.unary(unary, destination),
            Expr::BoolOp(chain) => self.short_circuit(chain),
            Expr::Compare(compare) => self.comparison(compare, destination),
            Expr::If(choice) => {
                let (result, otherwise, done) =
                    (destination.slot.unwrap_or_else(|| self.temporary()), self.label(), self.label());
                self.branch(&choice.test, false, otherwise);
                self.value_into(&choice.body, result);
                self.jump(done);
                self.place(otherwise);
                self.value_into(&choice.orelse, result);
                self.place(done);
                Operand::Slot(result)
            }
            Expr::Call(call) => self.call(call, destination),
            Expr::Lambda(lambda) => self.lambda(lambda, destination),
            Expr::Tuple(tuple) => self.tuple(&tuple.elts, destination),
            Expr::List(list) => self.list(&list.elts, destination),
            Expr::Set(set) => self.set(&set.elts, destination),
            Expr::Dict(dict) => self.dict(&dict.items, destination),
            Expr::ListComp(list) => self.collect(list, &list.generators, Op::BuildList, Op::ListAppend, &[&list.elt]),
            Expr::SetComp(set) => self.collect(set, &set.generators, Op::BuildSet, Op::SetAdd, &[&set.elt]),
            Expr::DictComp(dict) => match &dict.key {
                Some(key) => self.collect(dict, &dict.generators, Op::BuildDict, Op::SetItem, &[key, &dict.value]),
                None => self.refuse("unpacking in a comprehension"),
            },
            Expr::Generator(generator) => self.generator_expression(generator, destination),
            Expr::Yield(item) => {
                let value = self.optional_value(item.value.as_deref());
                self.suspend(Op::Yield, value)
            }
            Expr::YieldFrom(delegation) => {
                let iterable = self.value(&delegation.value);
                let iterator = self.compute(Op::GetIterator, &[iterable]);
                self.suspend(Op::YieldFrom, iterator)
            }
            Expr::Await(_) => self.refuse("await"),
            Expr::TString(_) => self.refuse("a template string"),
            Expr::Starred(_) | Expr::IpyEscapeCommand(_) => {
                self.complain("can't use starred expression here");
                NONE
            }
        }
    }

    fn number(&mut self, number: &ast::Number) -> Operand {
        let value = match number {
            ast::Number::Float(float) => self.vm.float(*float),
            ast::Number::Complex { .. } => return self.refuse("a complex number"),
            ast::Number::Int(int) => match int.as_i64() {
                Some(int) => self.vm.int(int),
                None => {
                    let digits = int.to_string().to_ascii_lowercase().replace('_', "");
                    self.vm.big_int(IBig::from_str_with_radix_prefix(&digits).unwrap_or_default().0)
                }
            },
        };
        self.constant(value)
    }

    /// Arithmetic on two constant numbers, if it succeeds and cannot be large.
    fn fold(&mut self, op: BinaryOp, inputs: [Operand; 2]) -> Option<Operand> {
        let [Operand::Constant(left), Operand::Constant(right)] = inputs else { return None };
        let grows = matches!(op, BinaryOp::Power | BinaryOp::ShiftLeft);
        let is_modest = left.as_small_int().is_some() && right.as_small_int().is_some_and(|int| int <= 128);
        if !is_number(left) || !is_number(right) || grows && !is_modest {
            return None;
        }
        let result = builtins::binary(self.vm, op, left, right);
        self.vm.raising = Value::UNDEFINED;
        result.ok().flatten().map(|result| self.constant(result))
    }

    fn unary(&mut self, unary: &ast::ExprUnaryOp, destination: Destination) -> Operand {
        let operand = self.value(&unary.operand);
        let op = match unary.op {
            ast::UnaryOp::Not => return self.finish(destination, Op::Not, &[operand]),
            ast::UnaryOp::Invert => UnaryOp::Invert,
            ast::UnaryOp::UAdd => UnaryOp::Plus,
            ast::UnaryOp::USub => UnaryOp::Negate,
        };
        if let Operand::Constant(number) = operand
            && is_number(number)
            && let Ok(Some(result)) = builtins::unary(self.vm, op, number)
        {
            return self.constant(result);
        }
        self.finish(destination, Op::Unary(op), &[operand])
    }

    fn short_circuit(&mut self, chain: &ast::ExprBoolOp) -> Operand {
        let (result, done) = (self.temporary(), self.label());
        for (index, operand) in chain.values.iter().enumerate() {
            if index > 0 {
                self.jump_if(Operand::Slot(result), chain.op == BoolOp::Or, done);
            }
            self.value_into(operand, result);
        }
        self.place(done);
        Operand::Slot(result)
    }

    /// The right operand of a comparison. A display that is only searched can be a constant.
    fn comparand(&mut self, op: CmpOp, right: &Expr, is_last: bool) -> Operand {
        match right {
            Expr::List(list) if is_last && matches!(op, CmpOp::In | CmpOp::NotIn) => {
                self.tuple(&list.elts, self.anywhere())
            }
            Expr::Set(set) if is_last && matches!(op, CmpOp::In | CmpOp::NotIn) => self.searched_set(&set.elts),
            _ => self.value(right),
        }
    }

    /// Emits all links of a chain but the last, which it gives.
    fn links(
        &mut self,
        compare: &ast::ExprCompare,
        mut link: impl FnMut(&mut Self, Op, &[Operand]),
    ) -> (Op, [Operand; 2]) {
        let mut inputs = [NONE, self.value(compare.first_operand())];
        for (index, (&op, right)) in compare.ops.iter().zip(compare.comparators()).enumerate() {
            if index > 0 {
                link(self, compare_op(compare.ops[index - 1]), &inputs);
            }
            inputs = [inputs[1], self.comparand(op, right, index + 1 == compare.ops.len())];
        }
        (compare_op(compare.ops[compare.ops.len() - 1]), inputs)
    }

    fn comparison(&mut self, compare: &ast::ExprCompare, destination: Destination) -> Operand {
        if compare.ops.len() == 1 {
            let (op, inputs) = self.links(compare, |_, _, _| {});
            return self.finish(destination, op, &inputs);
        }
        let (result, done) = (self.temporary(), self.label());
        let (op, inputs) = self.links(compare, |this, op, inputs| {
            this.emit(op, Some(result), inputs);
            this.jump_if(Operand::Slot(result), false, done);
        });
        self.emit(op, Some(result), &inputs);
        self.place(done);
        Operand::Slot(result)
    }

    /// Jumps if the condition's truth is `when`.
    pub(super) fn branch(&mut self, condition: &Expr, when: bool, target: Label) {
        let (free, past) = (self.frame.free, self.label());
        self.at(condition, |this| match condition {
            Expr::UnaryOp(not) if not.op == ast::UnaryOp::Not => this.branch(&not.operand, !when, target),
            Expr::BoolOp(chain) if let Some((last, others)) = chain.values.split_last() => {
                let decisive = chain.op == BoolOp::Or;
                for operand in others {
                    this.branch(operand, decisive, if decisive == when { target } else { past });
                }
                this.branch(last, when, target);
            }
            Expr::Compare(compare) => {
                let failed = if when { past } else { target };
                let (op, inputs) = this.links(compare, |this, op, inputs| this.jump_on(op, inputs, false, failed));
                this.jump_on(op, &inputs, when, target);
            }
            _ => {
                let value = this.value(condition);
                this.jump_if(value, when, target);
            }
        });
        self.place(past);
        self.frame.free = free;
    }
}

fn is_number(value: Value) -> bool {
    value.as_small_int().is_some() || value.as_float().is_some() || value.cast::<crate::object::BigInt>().is_some()
}

pub(super) fn binary_op(op: Operator) -> BinaryOp {
    match op {
        Operator::Add => BinaryOp::Add,
        Operator::Sub => BinaryOp::Subtract,
        Operator::Mult => BinaryOp::Multiply,
        Operator::MatMult => BinaryOp::MatrixMultiply,
        Operator::Div => BinaryOp::Divide,
        Operator::Mod => BinaryOp::Modulo,
        Operator::Pow => BinaryOp::Power,
        Operator::LShift => BinaryOp::ShiftLeft,
        Operator::RShift => BinaryOp::ShiftRight,
        Operator::BitOr => BinaryOp::Or,
        Operator::BitXor => BinaryOp::Xor,
        Operator::BitAnd => BinaryOp::And,
        Operator::FloorDiv => BinaryOp::FloorDivide,
    }
}

fn compare_op(op: CmpOp) -> Op {
    match op {
        CmpOp::Eq => Op::Compare(CompareOp::Equal),
        CmpOp::NotEq => Op::Compare(CompareOp::NotEqual),
        CmpOp::Lt => Op::Compare(CompareOp::Less),
        CmpOp::LtE => Op::Compare(CompareOp::LessEqual),
        CmpOp::Gt => Op::Compare(CompareOp::Greater),
        CmpOp::GtE => Op::Compare(CompareOp::GreaterEqual),
        CmpOp::Is | CmpOp::IsNot => Op::Is { negated: op == CmpOp::IsNot },
        CmpOp::In | CmpOp::NotIn => Op::In { negated: op == CmpOp::NotIn },
    }
}
