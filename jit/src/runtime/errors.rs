//! Raising and catching exceptions.

use super::{Exception, raise};
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Class, ExceptionState, Instance, Storage, Traceback, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

impl Vm {
    pub(super) fn new_exception(&mut self, class: Gc<Class>, arguments: &[Value]) -> Value {
        let (arguments, none) = (Tuple::new(&mut self.heap, arguments).into(), Value::NONE);
        let state = ExceptionState { arguments, traceback: none, cause: none, context: none, suppress_context: false };
        let state = self.heap.alloc(state);
        self.instance_holding(class, Name::EXCEPTION_STATE, state.into())
    }

    #[inline]
    pub(super) fn exception_state(&self, exception: Value) -> Option<Gc<ExceptionState>> {
        let instance =
            exception.cast::<Instance>().filter(|_| self.class_of(exception).storage == Storage::Exception)?;
        instance.field(0).cast()
    }

    pub(super) fn exception_arguments<'tuple>(&self, exception: Value) -> &'tuple [Value] {
        self.exception_state(exception).and_then(|state| state.arguments.cast::<Tuple>()).map_or(&[], Gc::tail)
    }

    #[cold]
    pub fn error(&mut self, class: Exception, message: &str) -> Raised {
        let message = self.string(message);
        self.error_with(class, &[message])
    }

    pub fn error_with(&mut self, class: Exception, arguments: &[Value]) -> Raised {
        let exception = self.new_exception(self.classes.exception(class), arguments);
        self.throw(exception)
    }

    #[cold]
    pub fn recursion_error(&mut self) -> Raised {
        self.error(Exception::RecursionError, "maximum recursion depth exceeded")
    }

    /// The error that nothing catches. `feature` is a noun phrase.
    #[cold]
    pub fn unsupported(&mut self, feature: &str) -> Raised {
        let feature = self.string(feature);
        self.raising = self.new_exception(self.classes.unsupported, &[feature]);
        Raised
    }

    /// Raises an exception or an exception class, as `raise` does.
    pub fn raise(&mut self, exception: Value) -> Raised {
        self.normalise(exception, "exceptions").map_or_else(|raised| raised, |exception| self.throw(exception))
    }

    pub(super) fn raise_from(&mut self, exception: Value, cause: Value) -> PyResult {
        let exception = self.normalise(exception, "exceptions")?;
        let cause = if cause.is_none() { cause } else { self.normalise(cause, "exception causes")? };
        self.set_cause(exception, cause);
        Err(self.throw(exception))
    }

    pub(super) fn set_cause(&mut self, exception: Value, cause: Value) {
        if let Some(state) = self.exception_state(exception) {
            let state = state.edit(&mut self.heap);
            (state.cause, state.suppress_context) = (cause, true);
        }
    }

    /// An exception, given one or its class.
    pub(super) fn normalise(&mut self, given: Value, role: &str) -> PyResult {
        let is_class = given.cast::<Class>().is_some_and(|class| class.storage == Storage::Exception);
        let exception = if is_class { self.call(given, Args::new(&[]))? } else { given };
        match self.exception_state(exception) {
            Some(_) => Ok(exception),
            None if is_class => {
                let (class, made) = (self.repr(given)?.text(), self.class_name(exception));
                raise!(self, TypeError, "calling {class} should have returned an instance of BaseException, not {made}")
            }
            None => raise!(self, TypeError, "{role} must derive from BaseException"),
        }
    }

    /// Starts raising an exception, whose context is the one being handled.
    pub(super) fn throw(&mut self, exception: Value) -> Raised {
        if let Some(state) =
            self.exception_state(exception).filter(|_| !self.handling.is_none() && self.handling != exception)
        {
            // A link back to this exception would close a cycle. A program can make other cycles, hence the bound.
            let chain =
                std::iter::successors(self.exception_state(self.handling), |link| self.exception_state(link.context));
            if let Some(link) = chain.take(1000).find(|link| link.context == exception) {
                link.edit_plain().context = Value::NONE;
            }
            state.edit(&mut self.heap).context = self.handling;
        }
        self.raising = exception;
        Raised
    }

    /// Takes the exception being raised if it is of this class.
    #[inline]
    pub fn catch(&mut self, class: Exception) -> Option<Value> {
        let caught =
            self.is_instance(self.raising, self.classes.exception(class)).then(|| std::mem::take(&mut self.raising))?;
        if class == Exception::StopIteration {
            self.runtime.last_stop = caught;
        }
        Some(caught)
    }

    /// The result, or `None` if it raised an exception of one of these classes.
    #[inline]
    pub fn unless<T>(&mut self, classes: &[Exception], result: PyResult<T>) -> PyResult<Option<T>> {
        match result {
            Err(_) if classes.iter().any(|&class| self.catch(class).is_some()) => Ok(None),
            result => result.map(Some),
        }
    }

    /// The current frame joins the traceback of the exception being raised.
    pub fn add_traceback(&mut self, code: Gc<Code>, line: u32) {
        let Some(state) = self.exception_state(self.raising) else { return };
        let is_refused_by_handler = self.class_of(self.raising) == self.classes.unsupported
            && state.traceback.cast::<Traceback>().is_some_and(|inner| inner.code == code);
        if !is_refused_by_handler {
            let entry = self.heap.alloc(Traceback { code, line, next: state.traceback });
            state.edit(&mut self.heap).traceback = entry.into();
        }
    }

    pub(super) fn enter_handler(&mut self, exception: Value) -> PyResult {
        if self.class_of(exception) == self.classes.unsupported {
            self.raising = exception;
            return Err(Raised);
        }
        Ok(std::mem::replace(&mut self.handling, exception))
    }

    /// Whether an `except` clause for these classes takes the exception.
    pub(super) fn matches(&mut self, exception: Value, classes: Value) -> PyResult<bool> {
        let (single, mut is_match) = ([classes], false);
        for class in self.payload(classes).cast::<Tuple>().map_or(&single[..], Gc::tail) {
            match class.cast::<Class>().filter(|class| class.storage == Storage::Exception) {
                Some(class) => is_match |= self.is_instance(exception, class),
                None => {
                    return raise!(
                        self,
                        TypeError,
                        "catching classes that do not inherit from BaseException is not allowed"
                    );
                }
            }
        }
        Ok(is_match)
    }

    /// The class, the exception and its traceback, as `sys.exc_info` and `__exit__` have them.
    pub(super) fn exception_info(&self, exception: Value) -> [Value; 3] {
        let state = self.exception_state(exception);
        state.map_or([Value::NONE; 3], |state| [self.class_of(exception).into(), exception, state.traceback])
    }
}
