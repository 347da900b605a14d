//! Operators: choosing, by the operands' types, between int arithmetic, float arithmetic and a method.

use super::control::Test;
use super::invocations::Invocation;
use super::linkage::Argument;
use super::strings::STR;
use super::{Step, Stop, Translator};
use crate::bytecode::{BinaryOp, CompareOp, Op, UnaryOp};
use crate::compiler::context::{Id, Ids, Then};
use crate::compiler::helpers::Helper;
use crate::compiler::lir::{Alu, Cond, Lir, Reg, Src};
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Kind, Tuple};
use crate::value::Value;

/// `in` compares with the items of a constant tuple one by one if there are no more than this.
const MOST_ALTERNATIVES: usize = 8;

pub(super) fn is_number(ty: Type) -> bool {
    ty == Type::FLOAT || ty.is(Type::INT.join(Type::BOOL))
}

/// Whether it is a str, or a tuple of strs, that can be searched for every character in next to no time.
fn is_short_text(container: Value) -> bool {
    let are_strs = |items: &[Value]| items.len() <= 64 && items.iter().all(|item| item.kind() == Some(Kind::Str));
    container.as_str().is_some_and(|text| text.len() <= 256)
        || container.cast::<Tuple>().is_some_and(|tuple| are_strs(tuple.tail()))
}

fn is_set(ty: Type) -> bool {
    matches!(ty.shape().kind(), Some(Kind::Set | Kind::FrozenSet))
}

impl Translator<'_> {
    pub(super) fn binary(&mut self, op: &Op, operator: BinaryOp, left: Id, right: Id) -> Step<Id> {
        let left_type = self.classify(left)?;
        if is_set(left_type) && is_set(self.classify(right)?) {
            let helper = if matches!(op, Op::Binary(_)) { Helper::Binary } else { Helper::InPlace };
            return self.call_operator(helper, operator as u8, left, right, left_type);
        }
        if self.kind(left) == Some(Kind::Instance) {
            let plain = Op::Binary(operator);
            let name = self.vm.operator_method(op).ok_or(Stop::Generic)?;
            let has_own = self.class_attribute(self.class_of(left_type)?, name)?.is_some();
            return self.operator_method(if has_own { op } else { &plain }, left, right);
        }
        if let Some(result) = self.big_binary(operator, left, right) {
            return Ok(result);
        }
        // `+=` on a list changes it in place.
        let concatenates =
            matches!((self.kind(left), op), (Some(Kind::Str | Kind::Tuple), _) | (Some(Kind::List), Op::Binary(_)));
        if operator == BinaryOp::Add && concatenates && self.classify(right)? == left_type {
            return self.call_on(Helper::Concatenate, &[left, right], &[], left_type);
        }
        if !is_number(left_type) {
            return Err(Stop::Generic);
        }
        let right_type = self.classify(right)?;
        if !is_number(right_type) {
            return Err(Stop::Generic);
        }
        if left_type == Type::FLOAT || right_type == Type::FLOAT || operator == BinaryOp::Divide {
            return self.float_binary(operator, left, right);
        }
        // The bitwise operators on two bools give a bool.
        if left_type != Type::INT
            && right_type != Type::INT
            && matches!(operator, BinaryOp::And | BinaryOp::Or | BinaryOp::Xor)
        {
            return Err(Stop::Generic);
        }
        let (left, right) = (self.as_int(left), self.as_int(right));
        self.int_binary(operator, left, right)
    }

    fn call_operator(&mut self, helper: Helper, operator: u8, left: Id, right: Id, result: Type) -> Step<Id> {
        let arguments = [Argument::Value(left), Argument::Value(right), Argument::Word(operator.into())];
        self.call_helper(helper, &arguments, &[], Then::Store, result)
    }

    /// Calls the left operand's method, unless the right one's class might have the first say.
    fn operator_method(&mut self, op: &Op, left: Id, right: Id) -> Step<Id> {
        let (class, right_type) = (self.class_of(self.cx[left].ty)?, self.classify(right)?);
        let right_class = self.class_of(right_type)?;
        if right_class != class && right_class.is_subclass(class) {
            return Err(Stop::Generic);
        }
        let name = self.vm.operator_method(op).ok_or(Stop::Generic)?;
        let function = self.python_method(class, name)?.ok_or(Stop::Generic)?;
        self.invoke(Invocation { function, arguments: &[left, right], keywords: &[], then: Then::Operator })
    }

    pub(super) fn compare(&mut self, op: &Op, operator: CompareOp, left: Id, right: Id) -> Step<Id> {
        let (left_type, right_type) = (self.classify(left)?, self.classify(right)?);
        let test = if is_number(left_type) && is_number(right_type) {
            self.compare_numbers(operator, left, right)?
        } else if operator.is_equality() && (left_type, right_type) == (STR, STR) {
            self.strings_equal(left, right).negated_if(operator == CompareOp::NotEqual)
        } else if operator.is_equality() && self.are_equal_only_if_identical(left, right)? {
            self.identical(left, right)?.negated_if(operator == CompareOp::NotEqual)
        } else if self.kind(left) == Some(Kind::Instance) {
            return self.operator_method(op, left, right);
        } else if let Some(bound) = self.cx[right].constant().filter(|_| right_type == STR)
            && self.is_character(left)?
        {
            return self.test_character(left, |vm, character| vm.compare(operator, character, bound));
        } else if let Some(bound) = self.cx[left].constant().filter(|_| left_type == STR)
            && self.is_character(right)?
        {
            return self.test_character(right, |vm, character| vm.compare(operator, bound, character));
        } else if (left_type == STR && right_type == STR) || (is_set(left_type) && is_set(right_type)) {
            return self.call_operator(Helper::Compare, operator as u8, left, right, Type::BOOL);
        } else {
            return Err(Stop::Generic);
        };
        self.deliver(test)
    }

    pub(super) fn compare_numbers(&mut self, operator: CompareOp, left: Id, right: Id) -> Step<Test> {
        if self.cx[left].ty == Type::FLOAT || self.cx[right].ty == Type::FLOAT {
            return self.float_compare(operator, left, right);
        }
        let (left, right) = (self.as_int(left), self.as_int(right));
        Ok(self.int_compare(operator, left, right))
    }

    fn are_equal_only_if_identical(&mut self, left: Id, right: Id) -> Step<bool> {
        Ok(self.equals_only_itself(left, right)? && self.equals_only_itself(right, left)?)
    }

    /// Whether a classified datum's side of `==` with another comes down to identity.
    fn equals_only_itself(&mut self, id: Id, other: Id) -> Step<bool> {
        let ty = self.cx[id].ty;
        match self.kind(id) {
            Some(Kind::Instance) => {
                let class = self.class_of(ty)?;
                Ok(self.inherits_from_object(class, Name::EQ)? && self.inherits_from_object(class, Name::NE)?)
            }
            Some(Kind::Class) => {
                let class = self.pin(id)?;
                let metaclass = self.vm.class_of(class);
                Ok(self.inherits_from_object(metaclass, Name::EQ)? && self.inherits_from_object(metaclass, Name::NE)?)
            }
            _ => Ok(ty == Type::NONE || self.cx[other].ty == Type::NONE),
        }
    }

    pub(super) fn unary(&mut self, operator: UnaryOp, value: Id) -> Step<Id> {
        match (self.classify(value)?, operator) {
            (Type::INT | Type::FLOAT, UnaryOp::Plus) => Ok(value),
            (Type::FLOAT, UnaryOp::Negate) => Ok(self.float_negate(value)),
            (Type::INT, _) => {
                let minuend = self.constant(Value::int(if operator == UnaryOp::Negate { 0 } else { -1 }));
                self.int_binary(BinaryOp::Subtract, minuend, value)
            }
            _ => Err(Stop::Generic),
        }
    }

    fn contains_by_class(&mut self, item: Id, container: Id, negated: bool) -> Step<Id> {
        if self.peek(container)?.shape().kind() != Some(Kind::Instance) {
            return Err(Stop::Generic);
        }
        self.classify(container)?;
        let container = self.payload(container, Some(Name::CONTAINS))?;
        self.call_operator(Helper::Contains, negated.into(), item, container, Type::BOOL)
    }

    /// The items of a tuple that is virtual, or constant and short.
    pub(super) fn known_items(&mut self, tuple: Id) -> Option<Ids> {
        match self.cx[tuple].constant().and_then(Value::cast::<Tuple>) {
            Some(tuple) => (tuple.tail().len() <= MOST_ALTERNATIVES)
                .then(|| tuple.tail().iter().map(|&item| self.constant(item)).collect()),
            None => self.cx[tuple].words().get(1..).filter(|_| self.kind(tuple) == Some(Kind::Tuple)).map(Ids::from),
        }
    }

    /// The classes that `isinstance` or `except` is given, as one or as a tuple.
    pub(super) fn alternatives(&mut self, classes: Id) -> Ids {
        self.known_items(classes).unwrap_or_else(|| Ids::from([classes]))
    }

    /// A character in constant text, an int among a few ints, or an object that equals only itself among a few such.
    pub(super) fn contains(&mut self, item: Id, container: Id, negated: bool) -> Step<Id> {
        if let Some(text) = self.cx[container].constant().filter(|&container| is_short_text(container))
            && self.classify(item)? == STR
            && self.is_character(item)?
        {
            return self.test_character(item, |vm, character| Ok((vm.contains(text, character)? != negated).into()));
        }
        let Some(items) = self.known_items(container) else { return self.contains_by_class(item, container, negated) };
        let ty = self.classify(item)?;
        for &other in &items {
            let are_ints = (ty, self.classify(other)?) == (Type::INT, Type::INT);
            if !(are_ints || self.are_equal_only_if_identical(item, other)?) {
                return Err(Stop::Generic);
            }
        }
        if let Some(value) =
            self.cx[item].constant().filter(|_| items.iter().all(|&other| self.cx[other].constant().is_some()))
        {
            return self
                .deliver(Test::Known(items.iter().any(|&other| self.cx[other].constant() == Some(value)) != negated));
        }
        let items: Ids = items.into_iter().map(|other| self.tagged(other)).collect::<Step<_>>()?;
        let (wanted, found) = (self.value_register(item)?, self.temporary());
        self.emit(Lir::Constant(found, 0));
        for other in items {
            let other = self.scoped(|this| this.operand(other));
            self.emit(Lir::Alu(Alu::Cmp, wanted, other));
            self.emit(Lir::Set(Cond::EQUAL, Reg::SCRATCH));
            self.emit(Lir::Alu(Alu::Or, found, Src::Reg(Reg::SCRATCH)));
        }
        self.emit(Lir::Test(found, found));
        self.deliver(Test::flags(Cond::NOT_EQUAL).negated_if(negated))
    }
}
