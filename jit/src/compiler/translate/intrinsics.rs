//! Builtin functions and classes whose common cases are compiled in line, with no frame.

use super::floats::MathFunction;
use super::operators::is_number;
use super::strings::STR;
use super::{Step, Stop, Translator, of_kind};
use crate::bytecode::BinaryOp;
use crate::compiler::context::Id;
use crate::compiler::helpers::Helper;
use crate::compiler::lir::{Alu, Cond, FloatOp, Lir, Src};
use crate::heap::Gc;
use crate::lattice::Type;
use crate::name::Name;
use crate::object::{Args, Builtin, Class, Kind};
use crate::value::Value;

macro_rules! math {
    ($name:expr, $($text:literal => $method:ident),*) => {
        match $name {
            $($text => {
                extern "C" fn function(x: f64, _: f64) -> f64 {
                    x.$method()
                }
                Some(function as MathFunction)
            })*
            _ => None,
        }
    };
}

fn math_function(name: &str) -> Option<MathFunction> {
    math!(name, "math.sin" => sin, "math.cos" => cos, "math.tan" => tan, "math.exp" => exp, "math.log" => ln, "math.atan" => atan)
}

/// The type of whatever a builtin returns, given the kind of its first argument if that is known.
///
/// Bytes and byte arrays share the methods of strs, names included.
pub(super) fn result_of(name: &str, receiver: Option<Kind>) -> Type {
    match name {
        "ord" | "str.find" | "str.count" => Type::INT,
        "isinstance" | "hasattr" | "str.startswith" | "str.endswith" => Type::BOOL,
        _ if name.starts_with("str.is") => Type::BOOL,
        "chr" => STR,
        "str.join" | "str.lower" | "str.upper" if receiver == Some(Kind::Str) => STR,
        "sorted" | "str.split" => of_kind(Kind::List),
        _ => Type::DEFINED,
    }
}

/// The type of what a builtin class makes, if calling it is no more than calling its constructor.
pub(super) fn made_by(class: &str) -> Option<Type> {
    match class {
        "list" => Some(of_kind(Kind::List)),
        "tuple" => Some(of_kind(Kind::Tuple)),
        "set" => Some(of_kind(Kind::Set)),
        "str" | "int" | "float" | "dict" | "frozenset" | "range" | "enumerate" | "reversed" => Some(Type::DEFINED),
        _ => None,
    }
}

impl Translator<'_> {
    /// The result of a builtin, or `Stop::Generic` if it is to be called.
    pub(super) fn intrinsic(&mut self, builtin: Gc<Builtin>, arguments: &[Id]) -> Step<Id> {
        let name = builtin.qualified_name;
        match (name, arguments) {
            ("len", &[object]) => {
                self.classify(object)?;
                self.length(object)
            }
            ("isinstance", &[object, classes]) => self.is_instance(object, classes),
            ("abs", &[number]) => match self.classify(number)? {
                Type::FLOAT => Ok(self.float_absolute(number)),
                Type::INT => {
                    let zero = self.constant(Value::int(0));
                    let negated = self.int_binary(BinaryOp::Subtract, zero, number)?;
                    self.extreme(true, number, negated)
                }
                _ => Err(Stop::Generic),
            },
            ("min" | "max", [first, rest @ ..]) if !rest.is_empty() => rest
                .iter()
                .try_fold(*first, |best, &other| self.scoped(|this| this.extreme(name == "max", best, other))),
            ("divmod", &[dividend, divisor])
                if (self.classify(dividend)?, self.classify(divisor)?) == (Type::INT, Type::INT) =>
            {
                let (quotient, remainder) = self.divide(dividend, divisor)?;
                let pair = [self.define(quotient, Type::INT), self.define(remainder, Type::INT)];
                self.tuple(&pair)
            }
            ("ord", &[string]) if self.classify(string)? == STR => self.code_of(string),
            (_, &[string]) if name.starts_with("str.is") && self.is_character(string)? => {
                self.test_character(string, |vm, character| (builtin.function)(vm, Args::new(&[character])))
            }
            ("hasattr", &[object, attribute]) => {
                let (_, found) = self.probe_attribute(object, attribute)?;
                Ok(self.constant(found.into()))
            }
            ("getattr", &[object, attribute, ref default @ ..]) if default.len() < 2 => {
                match self.probe_attribute(object, attribute)? {
                    (name, true) => self.get_attribute(object, name),
                    (_, false) => default.first().copied().ok_or(Stop::Generic),
                }
            }
            ("dict.get", &[dict, key, ref default @ ..])
                if default.len() < 2 && self.cx[dict].ty == of_kind(Kind::Dict) =>
            {
                let default = default.first().copied().unwrap_or_else(|| self.none());
                self.call_on(Helper::DictGet, &[dict, key, default], &[], Type::DEFINED)
            }
            ("set.add", &[set, _]) if self.cx[set].ty == of_kind(Kind::Set) => {
                self.call_on(Helper::SetAdd, arguments, &[], Type::NONE)
            }
            ("slice.start" | "slice.stop" | "slice.step" | "range.start" | "range.stop" | "range.step", &[object]) => {
                let ty = match self.kind(object) {
                    Some(Kind::Slice) if name.starts_with("slice") => Type::DEFINED,
                    Some(Kind::Range) if name.starts_with("range") => Type::INT,
                    _ => return Err(Stop::Generic),
                };
                let index = ["start", "stop", "step"].iter().position(|part| name.ends_with(part)).unwrap_or(0);
                Ok(self.fixed_word(object, index, ty))
            }
            ("list.copy", &[list]) if self.kind(list) == Some(Kind::List) => {
                let whole = [self.none(); 3];
                self.call_on(Helper::SliceList, &[list], &whole, self.cx[list].ty)
            }
            ("iter", &[iterable]) => self.builtin_iterator(iterable),
            ("object.__init__", &[_]) => Ok(self.none()),
            ("list.append", &[list, item]) => {
                let list = self.list_receiver(list)?;
                self.append(list, item)
            }
            ("list.pop", &[list]) => {
                let list = self.list_receiver(list)?;
                self.pop_last(list)
            }
            (_, &[number]) if name.starts_with("math.") && is_number(self.classify(number)?) => match name {
                "math.sqrt" => Ok(self.square_root(number)),
                "math.fabs" => Ok(self.float_absolute(number)),
                "math.floor" if self.cx[number].ty == Type::FLOAT => Ok(self.float_to_int(number, true)),
                _ => math_function(name).map(|function| self.call_math(function, &[number])).ok_or(Stop::Generic),
            },
            _ => Err(Stop::Generic),
        }
    }

    fn list_receiver(&mut self, receiver: Id) -> Step<Id> {
        if self.peek(receiver)?.shape().is_list() {
            return Ok(receiver);
        }
        self.classify(receiver)?;
        let list = self.unwrapped(receiver, None)?;
        if self.kind(list) == Some(Kind::List) { Ok(list) } else { Err(Stop::Generic) }
    }

    /// The greater or the lesser of two numbers of one type; the first if neither is.
    fn extreme(&mut self, greater: bool, first: Id, second: Id) -> Step<Id> {
        match (self.classify(first)?, self.classify(second)?) {
            (Type::INT, Type::INT) => {
                let (other, result) = (self.register(second), self.scratch_copy(first));
                self.emit(Lir::Alu(Alu::Cmp, other, Src::Reg(result)));
                self.emit(Lir::MoveIf(if greater { Cond::GREATER } else { Cond::LESS }, result, other));
                Ok(self.define(result, Type::INT))
            }
            (Type::FLOAT, Type::FLOAT) => {
                let (first, second) = (self.float_register(first), self.float_register(second));
                Ok(self.float_result(if greater { FloatOp::Maximum } else { FloatOp::Minimum }, second, first))
            }
            _ => Err(Stop::Generic),
        }
    }

    fn is_instance(&mut self, object: Id, classes: Id) -> Step<Id> {
        let candidates = self.alternatives(classes);
        let ty = self.classify(object)?;
        let class = self.class_of(ty)?;
        let mut found = false;
        for candidate in candidates {
            let candidate = self.cx[candidate].constant().and_then(Value::cast::<Class>).ok_or(Stop::Generic)?;
            if let Some(metaclass) = candidate.metaclass
                && candidate != class
                && self.python_method(metaclass, Name::INSTANCECHECK)?.is_some()
            {
                return Err(Stop::Generic);
            }
            found = class.is_subclass(candidate);
            if found {
                break;
            }
        }
        Ok(self.constant(Value::bool(found)))
    }

    /// A call of a builtin class.
    pub(super) fn convert(&mut self, class: Gc<Class>, arguments: &[Id]) -> Step<Id> {
        match (&*self.vm.name_text(class.name), arguments) {
            ("range", _) => self.range(arguments),
            ("reversed", &[sequence]) => self.reversed(sequence),
            ("zip", [_, ..]) => self.zip(arguments),
            ("enumerate", &[iterable, ref start @ ..])
                if start.iter().all(|&start| self.cx[start].ty == Type::INT) && start.len() < 2 =>
            {
                let count = start.first().copied().unwrap_or_else(|| self.constant(Value::int(0)));
                let iterator = self.builtin_iterator(iterable)?;
                self.record(Kind::Enumerate, &[iterator, count])
            }
            ("int", &[number]) => match self.classify(number)? {
                Type::FLOAT => Ok(self.float_to_int(number, false)),
                ty if is_number(ty) => Ok(self.as_int(number)),
                _ => Err(Stop::Generic),
            },
            ("float", &[number]) if is_number(self.classify(number)?) => {
                if self.cx[number].ty == Type::FLOAT {
                    return Ok(number);
                }
                let register = self.float_register(number);
                Ok(self.define(register, Type::FLOAT))
            }
            ("bool", &[value]) => {
                let test = self.truth(value)?;
                self.deliver(test)
            }
            ("type", &[object]) => {
                let ty = self.classify(object)?;
                let class = self.class_of(ty)?;
                Ok(self.constant(class.into()))
            }
            ("super", &[after, receiver]) => {
                self.classify(after)?;
                let (ty, after_class) =
                    (self.classify(receiver)?, self.pin(after)?.cast::<Class>().ok_or(Stop::Generic)?);
                if self.class_of(ty)?.is_subclass(after_class) {
                    self.record(Kind::Super, arguments)
                } else {
                    Err(Stop::Generic)
                }
            }
            _ => Err(Stop::Generic),
        }
    }
}
