//! Displays of tuples, lists, sets and dicts, and string literals.
//!
//! A long display is built piece by piece, so that no instruction has very many inputs and a table of any size fits.

use ruff_python_ast::{self as ast, ConversionFlag, Expr, InterpolatedStringElement};
use ruff_text_size::Ranged;

use super::Translator;
use super::expressions::Destination;
use crate::bytecode::{Conversion, Op, Operand};
use crate::object::{AnySet, Kind, Tuple};
use crate::value::Value;

const MAX_INPUTS: usize = 32;

/// The items of a display: still separate, or gathered in a list.
enum Items {
    Separate(Vec<Operand>),
    List(Operand),
}

fn constants(operands: &[Operand]) -> Option<Vec<Value>> {
    let constant = |operand: &Operand| if let Operand::Constant(value) = *operand { Some(value) } else { None };
    operands.iter().map(constant).collect()
}

impl Translator<'_> {
    fn items<'e>(&mut self, elements: impl IntoIterator<Item = &'e Expr>) -> Items {
        let (mut pending, mut list, mut all_constant) = (Vec::new(), None, true);
        let mut free = self.frame.free;
        for element in elements {
            if !element.is_starred_expr() {
                pending.push(self.value(element));
                all_constant &= matches!(pending.last(), Some(Operand::Constant(_)));
                if all_constant || pending.len() < MAX_INPUTS {
                    continue;
                }
            }
            let list = *list.insert(self.append_all(list, &mut pending, &mut free));
            all_constant = true;
            if let Expr::Starred(starred) = element {
                let iterable = self.value(&starred.value);
                self.effect(Op::ListExtend, &[list, iterable]);
                self.frame.free = free;
            }
        }
        if list.is_some() {
            Items::List(self.append_all(list, &mut pending, &mut free))
        } else {
            Items::Separate(pending)
        }
    }

    /// Moves the pending items to the list, which it makes if need be, and frees their temporaries.
    fn append_all(&mut self, list: Option<Operand>, pending: &mut Vec<Operand>, free: &mut u16) -> Operand {
        let list = list.unwrap_or_else(|| {
            let list = self.compute(Op::BuildList, &[]);
            *free = self.frame.free;
            list
        });
        match constants(pending).filter(|values| values.len() > 1) {
            Some(values) => {
                let tuple = self.constant_tuple(&values);
                self.effect(Op::ListExtend, &[list, tuple]);
            }
            None => pending.iter().for_each(|&item| self.effect(Op::ListAppend, &[list, item])),
        }
        pending.clear();
        self.frame.free = *free;
        list
    }

    pub(super) fn constant_tuple(&mut self, values: &[Value]) -> Operand {
        let tuple = Tuple::new(&mut self.vm.heap, values);
        self.constant(tuple)
    }

    /// Calls the builtin class of a kind.
    pub(super) fn convert(&mut self, kind: Kind, value: Operand, destination: Destination) -> Operand {
        let class = Operand::Constant(self.vm.class_of_kind(kind).into());
        self.finish(destination, Op::positional_call(), &[class, value])
    }

    pub(super) fn tuple<'e>(
        &mut self,
        elements: impl IntoIterator<Item = &'e Expr>,
        destination: Destination,
    ) -> Operand {
        match self.items(elements) {
            Items::Separate(items) if let Some(values) = constants(&items) => self.constant_tuple(&values),
            Items::Separate(items) => self.finish(destination, Op::BuildTuple, &items),
            Items::List(list) => self.convert(Kind::Tuple, list, destination),
        }
    }

    pub(super) fn list(&mut self, elements: &[Expr], destination: Destination) -> Operand {
        match self.items(elements) {
            Items::Separate(items) if items.len() <= MAX_INPUTS => self.finish(destination, Op::BuildList, &items),
            Items::Separate(mut items) => self.append_all(None, &mut items, &mut self.frame.free.clone()),
            Items::List(list) => list,
        }
    }

    fn frozen(&mut self, items: &[Operand]) -> Option<Operand> {
        let (values, set) = (constants(items)?, AnySet::new(&mut self.vm.heap, true));
        let constant = self.constant(set.value());
        values.into_iter().all(|value| set.insert(self.vm, value).is_ok()).then_some(constant)
    }

    /// Like CPython, it copies three or more constants from a frozen set, which decides their order.
    pub(super) fn set(&mut self, elements: &[Expr], destination: Destination) -> Operand {
        match self.items(elements) {
            Items::Separate(items)
                if items.len() > 2
                    && let Some(frozen) = self.frozen(&items) =>
            {
                self.convert(Kind::Set, frozen, destination)
            }
            Items::Separate(items) => self.finish(destination, Op::BuildSet, &items),
            Items::List(list) => self.convert(Kind::Set, list, destination),
        }
    }

    /// What a loop iterates over. As in CPython, a set of constants stays frozen, which decides its order.
    pub(super) fn iterated(&mut self, iterable: &Expr) -> Operand {
        if let Expr::Set(set) = iterable { self.searched_set(&set.elts) } else { self.value(iterable) }
    }

    /// A set display after `in`.
    pub(super) fn searched_set(&mut self, elements: &[Expr]) -> Operand {
        match self.items(elements) {
            Items::Separate(items) => self.frozen(&items).unwrap_or_else(|| self.compute(Op::BuildSet, &items)),
            Items::List(list) => self.convert(Kind::Set, list, self.anywhere()),
        }
    }

    pub(super) fn dict(&mut self, items: &[ast::DictItem], destination: Destination) -> Operand {
        let direct = items.iter().take(MAX_INPUTS / 2).take_while(|item| item.key.is_some()).count();
        let (first, rest) = items.split_at(direct);
        let destination = if rest.is_empty() { destination } else { self.anywhere() };
        let parts = first.iter().flat_map(|item| item.key.iter().chain([&item.value]));
        let inputs: Vec<Operand> = parts.map(|part| self.value(part)).collect();
        let dict = self.finish(destination, Op::BuildDict, &inputs);
        for item in rest {
            self.scoped(|this| match (item.key.as_ref().map(|key| this.value(key)), this.value(&item.value)) {
                (Some(key), value) => this.effect(Op::SetItem, &[dict, key, value]),
                (None, mapping) => this.effect(Op::DictMerge { keywords: false }, &[dict, mapping]),
            });
        }
        dict
    }

    /// A string literal. The parser turns an escaped surrogate into U+FFFD, which must not pass for it.
    pub(super) fn text(&mut self, text: &str, literal: &impl Ranged) -> Operand {
        let source = &self.source[literal.range()];
        if text.contains('\u{fffd}') && source.to_ascii_lowercase().replace("\\u0000", "\\u").contains("\\ud") {
            return self.refuse("a surrogate in a string");
        }
        self.string(text)
    }

    pub(super) fn formatted_string(&mut self, string: &ast::ExprFString) -> Operand {
        let (destination, mut pieces) = (self.anywhere(), Vec::new());
        for part in &string.value {
            match part {
                ast::FStringPartRef::Literal(literal) => pieces.push(self.text(&literal.value, literal)),
                ast::FStringPartRef::FString(part) => self.interpolate(&part.elements, &mut pieces),
            }
        }
        self.join(&pieces, destination)
    }

    fn join(&mut self, pieces: &[Operand], destination: Destination) -> Operand {
        match *pieces {
            [] => self.string(""),
            [piece] => piece,
            _ => self.finish(destination, Op::BuildString, pieces),
        }
    }

    fn interpolate(&mut self, elements: &[InterpolatedStringElement], pieces: &mut Vec<Operand>) {
        for element in elements {
            let field = match element {
                InterpolatedStringElement::Literal(literal) => {
                    pieces.push(self.text(&literal.value, literal));
                    continue;
                }
                InterpolatedStringElement::Interpolation(field) => field,
            };
            if let Some(debug) = &field.debug_text {
                pieces.push(self.string(debug.as_str()));
            }
            let conversion = match field.conversion {
                ConversionFlag::None if field.debug_text.is_some() && field.format_spec.is_none() => Conversion::Repr,
                ConversionFlag::None => Conversion::None,
                ConversionFlag::Str => Conversion::Str,
                ConversionFlag::Repr => Conversion::Repr,
                ConversionFlag::Ascii => Conversion::Ascii,
            };
            let destination = self.anywhere();
            let mut inputs = vec![self.value(&field.expression)];
            if let Some(specification) = &field.format_spec {
                let (destination, mut pieces) = (self.anywhere(), Vec::new());
                self.interpolate(&specification.elements, &mut pieces);
                inputs.push(self.join(&pieces, destination));
            }
            pieces.push(self.finish(destination, Op::Format(conversion), &inputs));
        }
    }
}
