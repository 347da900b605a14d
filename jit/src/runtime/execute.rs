//! The meaning of every operation that neither transfers control nor touches the frame.

use super::raise;
use crate::builtins::{self, Total};
use crate::bytecode::{Code, Conversion, Op};
use crate::frontend::FREE_VARIABLE;
use crate::heap::{Gc, Object};
use crate::name::Name;
use crate::object::{Args, Cell, Dict, Function, Kind, List, Set, ShapeId, Slice, Tuple, Variable};
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// An input whose kind the front end guarantees.
#[inline]
fn known<T: Object>(input: Value) -> Gc<T> {
    input.cast().expect("the bytecode is well formed")
}

impl Vm {
    /// Operations without a result give `None`.
    pub fn execute(&mut self, op: &Op, inputs: &[Value]) -> PyResult {
        let input = |index: usize| inputs[index];
        match *op {
            Op::Jump(_) | Op::Branch { .. } | Op::ForNext { .. } | Op::Return | Op::Yield | Op::YieldFrom => {
                unreachable!("whoever runs the frame transfers control")
            }

            Op::Move => return Ok(input(0)),
            Op::CheckBound(name) if input(0).is_undefined() => return self.unbound_variable(name),
            Op::CheckBound(_) => {}
            Op::LoadGlobal { name, global, builtin } => return self.load_global(name, global, builtin),
            Op::StoreGlobal(global) => global.store(self, input(0)),
            Op::DeleteGlobal(name, global) => {
                self.load_global(name, global, global)?;
                global.store(self, Value::UNDEFINED);
            }
            Op::FindInNamespace => return self.find_in_namespace(input(0), input(1)),
            Op::DeleteInNamespace => {
                if self.delete_item(input(0), input(1)).is_err() {
                    self.catch(Exception::KeyError).ok_or(Raised)?;
                    return raise!(self, NameError, "name '{}' is not defined", input(1).as_str().unwrap_or_default());
                }
            }
            Op::MakeCell => return Ok(self.heap.alloc(Cell { value: input(0) }).into()),
            Op::LoadCell => return Ok(known::<Cell>(input(0)).value),
            Op::StoreCell => known::<Cell>(input(0)).edit(&mut self.heap).value = input(1),
            Op::Closure(index) => return Ok(known::<Function>(input(0)).tail()[usize::from(index)]),

            Op::Binary(op) => return self.binary(op, input(0), input(1)),
            Op::InPlace(op) => return self.in_place(op, input(0), input(1)),
            Op::Compare(op) => return self.compare(op, input(0), input(1)),
            Op::Unary(op) => return self.unary(op, input(0)),
            Op::Not => return Ok((!self.truth(input(0))?).into()),
            Op::Is { negated } => return Ok(((input(0) == input(1)) != negated).into()),
            Op::In { negated } => return Ok((self.contains(input(1), input(0))? != negated).into()),

            Op::GetAttribute(name) => return self.get_attribute(input(0), name),
            Op::SetAttribute(name) => self.set_attribute(input(0), name, input(1))?,
            Op::DeleteAttribute(name) => self.delete_attribute(input(0), name)?,
            Op::GetItem => return self.get_item(input(0), input(1)),
            Op::SetItem => self.set_item(input(0), input(1), input(2))?,
            Op::DeleteItem => self.delete_item(input(0), input(1))?,
            Op::GetIterator => return self.iterate(input(0)),
            Op::Call { ref keywords } => return self.call_values(inputs, keywords),
            Op::CallSpread => {
                let keywords = inputs.get(2).map(|&mapping| self.keyword_dict(mapping)).transpose()?;
                return self.call_spread(input(0), input(1), keywords);
            }
            Op::MakeFunction(code) => return Ok(self.make_function(code, inputs)),
            Op::BuildClass => return self.build_class(input(0), input(1), known(input(2)), known(input(3))),

            Op::BuildTuple => return Ok(Tuple::new(&mut self.heap, inputs).into()),
            Op::BuildList => return Ok(List::new(&mut self.heap, inputs).into()),
            Op::BuildSlice => {
                return Ok(self.heap.alloc(Slice { start: input(0), stop: input(1), step: input(2) }).into());
            }
            Op::ListAppend => known::<List>(input(0)).push(self, input(1)),
            Op::ListExtend => self.extend_display(known(input(0)), input(1))?,
            Op::Unpack(count) => return self.unpack(input(0), count.into()),
            Op::UnpackStarred { before, after } => return self.unpack_starred(input(0), before.into(), after.into()),
            Op::Item(index) => return Ok(known::<Tuple>(input(0)).tail()[usize::from(index)]),
            Op::BuildDict => {
                let dict = Dict::with_capacity(&mut self.heap, inputs.len() / 2);
                inputs.as_chunks().0.iter().try_for_each(|&[key, value]| dict.insert(self, key, value))?;
                return Ok(dict.into());
            }
            Op::DictMerge { keywords } => self.merge_mapping(known(input(0)), input(1), keywords)?,
            Op::BuildSet => {
                let set = Set::new(&mut self.heap);
                inputs.iter().try_for_each(|&item| set.insert(self, item))?;
                return Ok(set.into());
            }
            Op::SetAdd => known::<Set>(input(0)).insert(self, input(1))?,
            Op::Accumulate => return self.accumulate(inputs),

            Op::Format(conversion) => return self.format_field(conversion, inputs),
            Op::BuildString => return self.join_strings(inputs),

            Op::Import { level } => {
                return self.import_relative(known(input(0)), input(1).as_str().unwrap_or_default(), level);
            }
            Op::ImportFrom(name) => return self.import_from(input(0), name),
            Op::ImportAll => self.import_all(known(input(0)), input(1))?,

            Op::Catch => return Ok(std::mem::take(&mut self.raising)),
            Op::Raise => return self.raise_statement(inputs),
            Op::Reraise => {
                self.raising = input(0);
                return Err(Raised);
            }
            Op::EnterHandler => return self.enter_handler(input(0)),
            Op::LeaveHandler => self.handling = input(0),
            Op::Matches => return self.matches(input(0), input(1)).map(Value::bool),
            Op::ContextMethod(name) => return self.context_method(input(0), name),
            Op::ExitContext => return self.call(input(0), Args::new(&self.exception_info(input(1)))),
            Op::LeaveGenerator => return Ok(self.leave_generator(input(0))),
            Op::Unsupported => return Err(self.unsupported(input(0).as_str().unwrap_or_default())),
        }
        Ok(Value::NONE)
    }

    #[inline]
    pub fn load_global(&mut self, name: Name, global: Gc<Variable>, builtin: Gc<Variable>) -> PyResult {
        global.load().or_else(|| builtin.load()).ok_or_else(|| self.undefined_name(name))
    }

    #[cold]
    fn undefined_name(&mut self, name: Name) -> Raised {
        let name = self.name_text(name);
        if super::model::is_missing("builtins", &name) {
            return self.unsupported(&format!("the builtin {name}"));
        }
        let mut modules = self.builtins.star_imported.iter().map(|&module| self.name_text(module));
        if let Some(module) = modules.find(|module| builtins::is_missing(module, &name)) {
            return self.unsupported(&format!("{module}.{name}"));
        }
        self.error(Exception::NameError, &format!("name '{name}' is not defined"))
    }

    #[cold]
    fn unbound_variable(&mut self, name: Name) -> PyResult {
        let (name, state) = (self.name_text(name), "where it is not associated with a value");
        match name.strip_prefix(FREE_VARIABLE) {
            Some(name) => raise!(self, NameError, "cannot access free variable '{name}' {state} in enclosing scope"),
            None => raise!(self, UnboundLocalError, "cannot access local variable '{name}' {state}"),
        }
    }

    fn find_in_namespace(&mut self, namespace: Value, key: Value) -> PyResult {
        let found = self.find_item(namespace, key, &[Exception::KeyError])?;
        Ok(Tuple::new(&mut self.heap, found.as_slice()).into())
    }

    pub(super) fn make_function(&mut self, code: Gc<Code>, tail: &[Value]) -> Value {
        let function = Function { code, attributes: Value::NONE };
        let function = self.heap.alloc_slots(function, ShapeId::of(Kind::Function), tail.len() as u16, Value::NONE);
        function.edit_tail(&mut self.heap).copy_from_slice(tail);
        function.into()
    }

    fn extend_display(&mut self, list: Gc<List>, iterable: Value) -> PyResult<()> {
        if !self.is_iterable(iterable) {
            return raise!(self, TypeError, "Value after * must be an iterable, not {}", self.class_name(iterable));
        }
        let items = self.items_of(iterable)?;
        list.extend(self, items);
        Ok(())
    }

    fn keyword_dict(&mut self, mapping: Value) -> PyResult<Gc<Dict>> {
        mapping.cast().map_or_else(
            || {
                let dict = Dict::new(&mut self.heap);
                self.merge_mapping(dict, mapping, true).map(|()| dict)
            },
            Ok,
        )
    }

    fn merge_mapping(&mut self, dict: Gc<Dict>, mapping: Value, as_keywords: bool) -> PyResult<()> {
        if mapping.kind() != Some(Kind::Dict) && self.find_attribute(mapping, Name::KEYS)?.is_none() {
            return raise!(self, TypeError, "'{}' object is not a mapping", self.class_name(mapping));
        }
        if !as_keywords || dict.count() == 0 {
            return self.update_dict(dict, mapping);
        }
        let added = Dict::new(&mut self.heap);
        self.update_dict(added, mapping)?;
        for (key, value) in added.items() {
            if dict.lookup(self, key)?.is_some() {
                return raise!(self, TypeError, "got multiple values for keyword argument '{}'", self.str(key)?.text());
            }
            dict.insert(self, key, value)?;
        }
        Ok(())
    }

    fn accumulate(&mut self, inputs: &[Value]) -> PyResult {
        let &[state, start, item] = inputs else { return Ok(Total::value(*known(inputs[0]), self)) };
        let state = state.cast::<Total>().unwrap_or_else(|| self.heap.alloc(Total::starting_at(start)));
        let sum = state.add(self, item)?;
        *state.edit(&mut self.heap) = sum;
        Ok(state.into())
    }

    fn format_field(&mut self, conversion: Conversion, inputs: &[Value]) -> PyResult {
        let value = match conversion {
            Conversion::None => inputs[0],
            Conversion::Str => self.str(inputs[0])?.into(),
            Conversion::Repr => self.repr(inputs[0])?.into(),
            Conversion::Ascii => self.ascii(inputs[0])?.into(),
        };
        match inputs.get(1).and_then(|specification| specification.as_str()) {
            None if value.kind() == Some(Kind::Str) => Ok(value),
            specification => Ok(self.format(value, specification.unwrap_or_default())?.into()),
        }
    }

    fn raise_statement(&mut self, inputs: &[Value]) -> PyResult {
        match *inputs {
            [exception, cause] => self.raise_from(exception, cause),
            [exception] => Err(self.raise(exception)),
            _ if self.handling.is_none() => raise!(self, RuntimeError, "No active exception to reraise"),
            _ => Err(self.throw(self.handling)),
        }
    }

    fn context_method(&mut self, manager: Value, name: Name) -> PyResult {
        let class = self.class_of(manager);
        let Some(method) = self.lookup(class, name) else {
            let (class, name) = (self.class_name(manager), self.name_text(name));
            return raise!(
                self,
                TypeError,
                "'{class}' object does not support the context manager protocol (missed {name} method)"
            );
        };
        self.bind(method, Some(manager), class)
    }
}
