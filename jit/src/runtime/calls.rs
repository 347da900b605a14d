//! Calling functions, methods, classes and any other callable.

use smallvec::SmallVec;

use super::attributes::is_method;
use super::{Exception, raise};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, BoundMethod, Builtin, Class, Dict, Function, Instance, Kind, Storage, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// Up to this many values are gathered on the stack, and more in a tuple.
const GATHERED_ON_STACK: usize = 10;

impl Vm {
    /// Room for values that the collector sees.
    #[inline]
    fn gather<'room>(&mut self, stack: &'room mut [Value; GATHERED_ON_STACK], count: usize) -> &'room mut [Value] {
        stack
            .get_mut(..count)
            .unwrap_or_else(|| Tuple::filled(&mut self.heap, count, Value::UNDEFINED).edit_tail(&mut self.heap))
    }

    /// A `Call` instruction: the callee, then the arguments.
    #[inline]
    pub fn call_values(&mut self, values: &[Value], keywords: &[Name]) -> PyResult {
        match values[0].cast::<Function>() {
            Some(function) if keywords.is_empty() && function.code.signature.takes_exactly(values.len() - 1) => {
                self.run_function(function, values)
            }
            _ => self.call(values[0], Args::with_keywords(&values[1..], keywords)),
        }
    }

    pub fn call(&mut self, callee: Value, args: Args<'_>) -> PyResult {
        if let Some(function) = callee.cast::<Function>() {
            return self.call_function(function, &[], args);
        }
        self.check_stack()?;
        if let Some(builtin) = callee.cast::<Builtin>() {
            (builtin.function)(self, args)
        } else if let Some(method) = callee.cast::<BoundMethod>() {
            self.call_on(method.function, method.receiver, args)
        } else if let Some(class) = callee.cast::<Class>().filter(|class| class.metaclass.is_none()) {
            self.instantiate(class, args)
        } else if let Some(method) = self.lookup(self.class_of(callee), Name::CALL) {
            self.call_attribute(method, callee, args)
        } else {
            raise!(self, TypeError, "'{}' object is not callable", self.class_name(callee))
        }
    }

    /// Calls with `first` before the other arguments.
    #[inline]
    pub(super) fn call_on(&mut self, callee: Value, first: Value, args: Args<'_>) -> PyResult {
        if let Some(function) = callee.cast::<Function>() {
            return self.call_function(function, &[first], args);
        }
        let mut stack = [Value::UNDEFINED; GATHERED_ON_STACK];
        let positional = self.gather(&mut stack, args.positional.len() + 1);
        positional[0] = first;
        positional[1..].iter_mut().zip(args.positional).for_each(|(place, &value)| *place = value);
        self.call(callee, Args { positional, ..args })
    }

    #[inline(always)]
    fn call_function(&mut self, function: Gc<Function>, first: &[Value], args: Args<'_>) -> PyResult {
        let mut stack = [Value::UNDEFINED; GATHERED_ON_STACK];
        let slots = self.gather(&mut stack, function.code.signature.slots() + 1);
        slots[0] = function.into();
        if args.keyword_names.is_empty() && function.code.signature.takes_exactly(first.len() + args.positional.len()) {
            slots[1..].iter_mut().zip(first.iter().chain(args.positional)).for_each(|(slot, &value)| *slot = value);
        } else {
            self.bind_arguments(function, first, args, &mut slots[1..])?;
        }
        self.run_function(function, slots)
    }

    /// Runs a function, given itself and its bound parameters.
    #[inline]
    fn run_function(&mut self, function: Gc<Function>, slots: &[Value]) -> PyResult {
        let code = function.code;
        self.check_stack()?;
        self.safepoint();
        if code.is_generator {
            return Ok(self.start_generator(code, slots));
        }
        self.call_compiled(code, slots).unwrap_or_else(|| self.interpret_call(code, slots))
    }

    /// Calls an attribute of an object's class as a method of the object.
    #[inline]
    pub(super) fn call_attribute(&mut self, attribute: Value, object: Value, args: Args<'_>) -> PyResult {
        if is_method(attribute) {
            return self.call_on(attribute, object, args);
        }
        self.check_stack()?;
        let callee = self.bind(attribute, Some(object), self.class_of(object))?;
        self.call(callee, args)
    }

    pub fn call_method(&mut self, object: Value, name: Name, arguments: &[Value]) -> PyResult {
        let method = self.get_attribute(object, name)?;
        self.call(method, Args::new(arguments))
    }

    /// Calls a method found on the object's class; `None` if there is none. Builtin classes have their operator
    /// methods too, so the code that implements an operator must not call it for a builtin value.
    pub fn call_special(&mut self, object: Value, name: Name, arguments: &[Value]) -> PyResult<Option<Value>> {
        let method = self.lookup(self.class_of(object), name);
        method.map(|method| self.call_attribute(method, object, Args::new(arguments))).transpose()
    }

    /// Calls a special method without arguments, whose result `convert` must recognise as a `wanted`.
    pub fn call_conversion<T>(
        &mut self,
        object: Value,
        method: Name,
        wanted: &str,
        convert: impl FnOnce(Value) -> Option<T>,
    ) -> PyResult<Option<T>> {
        let Some(result) = self.call_special(object, method, &[])? else { return Ok(None) };
        if let Some(converted) = convert(self.payload(result)) {
            return Ok(Some(converted));
        }
        let owner = if method == Name::FLOAT { format!("{}.", self.class_name(object)) } else { String::new() };
        let (method, given) = (self.name_text(method), self.class_name(result));
        raise!(self, TypeError, "{owner}{method} returned non-{wanted} (type {given})")
    }

    pub fn is_callable(&mut self, value: Value) -> bool {
        self.lookup(self.class_of(value), Name::CALL).is_some()
    }

    /// Calls with arguments from an iterable and a dict, as in `callee(*positional, **keywords)`.
    pub(super) fn call_spread(&mut self, callee: Value, positional: Value, keywords: Option<Gc<Dict>>) -> PyResult {
        let positional = match positional.cast::<Tuple>() {
            Some(tuple) => tuple.tail(),
            None if self.is_iterable(positional) => self.collect(positional)?.items(),
            None => {
                let (callee, class) = (self.describe_callee(callee), self.class_name(positional));
                return raise!(self, TypeError, "{callee} argument after * must be an iterable, not {class}");
            }
        };
        let Some(keywords) = keywords.filter(|keywords| keywords.count() > 0) else {
            return self.call(callee, Args::new(positional));
        };
        let (mut names, mut stack) = (SmallVec::<Name, 8>::new(), [Value::UNDEFINED; GATHERED_ON_STACK]);
        let values = self.gather(&mut stack, keywords.count());
        for ((key, value), place) in keywords.items().zip(&mut *values) {
            let Some(name) = self.name_of(key) else {
                return raise!(self, TypeError, "keywords must be strings");
            };
            names.push(name);
            *place = value;
        }
        self.call(callee, Args { positional, keyword_names: &names, keyword_values: values })
    }

    fn describe_callee(&mut self, callee: Value) -> String {
        match callee.cast::<BoundMethod>().map_or(callee, |method| method.function).cast::<Function>() {
            Some(function) => {
                format!("{}.{}()", self.name_text(function.code.module.name), function.code.qualified_name)
            }
            None => format!("{} object", self.class_name(callee)),
        }
    }

    /// What `type.__call__` does.
    pub(super) fn instantiate(&mut self, class: Gc<Class>, args: Args<'_>) -> PyResult {
        if let Some(constructor) = class.constructor {
            return constructor(self, args);
        }
        let new = self.lookup(class, Name::NEW);
        if args.keyword_names.is_empty() && self.is_plain_exception(class, new) {
            return Ok(self.new_exception(class, args.positional));
        }
        let is_standard = new == self.lookup(self.classes.object, Name::NEW);
        let object = if is_standard && class.instantiable_inline() {
            Instance::new(self, class.root_shape).into()
        } else {
            let new = self.bind(new.unwrap_or(Value::NONE), None, class)?;
            self.call_on(new, class.into(), args)?
        };
        let made = self.class_of(object);
        let Some(init) = self.lookup(made, Name::INIT).filter(|_| made.is_subclass(class)) else { return Ok(object) };
        if is_standard
            && init.kind() == Some(Kind::Builtin)
            && Some(init) == self.lookup(self.classes.object, Name::INIT)
        {
            if args.positional.len() + args.keyword_names.len() > 0 {
                return raise!(self, TypeError, "{}() takes no arguments", self.name_text(class.name));
            }
            return Ok(object);
        }
        let result = self.call_attribute(init, object, args)?;
        self.check_init_result(result).map(|()| object)
    }

    /// Whether calling the class makes an exception of it with the arguments, and does nothing else.
    fn is_plain_exception(&mut self, class: Gc<Class>, new: Option<Value>) -> bool {
        let base = self.classes.exception(Exception::BaseException);
        class.storage == Storage::Exception
            && class != self.classes.exception(Exception::OSError)
            && new == self.lookup(base, Name::NEW)
            && self.lookup(class, Name::INIT) == self.lookup(base, Name::INIT)
    }

    pub fn check_init_result(&mut self, result: Value) -> PyResult<()> {
        if result.is_none() {
            return Ok(());
        }
        raise!(self, TypeError, "__init__() should return None, not '{}'", self.class_name(result))
    }
}
