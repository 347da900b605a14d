//! Starting and resuming generators.
//!
//! A generator that is resumed while it delegates to others keeps the list of them, so that each item costs one
//! resumption of the innermost, however deep the `yield from`s go. The list is only a hint: anyone may have run those
//! generators meanwhile, but one that has not finished is still on the path.

use super::{Exception, raise};
use crate::bytecode::Code;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, Generator, GeneratorState, Kind, List};
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// Delegation takes no native stack, so it gets a limit of its own: this many levels for each of the recursion limit.
const DELEGATIONS_PER_LEVEL: usize = 2;

#[derive(Clone, Copy)]
pub(super) enum Step {
    Yielded(Value),
    Returned(Value),
}

impl Vm {
    /// A generator that has not started. `arguments` are its first slots: the function, then the bound parameters.
    #[inline]
    pub fn start_generator(&mut self, code: Gc<Code>, arguments: &[Value]) -> Value {
        let generator = Generator {
            code,
            delegate: Value::NONE,
            chain: Value::NONE,
            pc: 0,
            resume_hint: 0,
            slot_count: code.slot_count.into(),
            state: GeneratorState::Suspended,
        };
        let generator = self.heap.alloc_tailed(generator, Value::UNDEFINED);
        let slots = generator.edit_tail(&mut self.heap);
        slots.iter_mut().zip(arguments).for_each(|(slot, &argument)| *slot = argument);
        slots[arguments.len()] = generator.into();
        generator.into()
    }

    /// Runs a frame until it stops, with a value sent or the exception that is being raised. Its state says why.
    #[inline]
    fn run_frame(&mut self, generator: Gc<Generator>, input: PyResult) -> PyResult {
        generator.edit_plain().state = GeneratorState::Running;
        let result = match input {
            Ok(sent) => {
                let suspension = generator.code.instructions.get((generator.pc as usize).wrapping_sub(1));
                if let Some(slot) = suspension.and_then(|suspension| suspension.output) {
                    generator.edit_tail(&mut self.heap)[usize::from(slot.0)] = sent;
                }
                self.resume_compiled(generator).unwrap_or_else(|| self.interpret_generator(generator, false))
            }
            Err(_) => self.interpret_generator(generator, true),
        };
        if generator.state == GeneratorState::Running {
            self.finish_generator(generator, result.is_err());
        }
        result
    }

    /// Marks a generator whose frame has returned or raised.
    pub fn finish_generator(&mut self, generator: Gc<Generator>, has_raised: bool) {
        let finished = generator.edit_plain();
        (finished.state, finished.delegate, finished.chain) = (GeneratorState::Finished, Value::NONE, Value::NONE);
        if has_raised {
            self.raising = self.leave_generator(self.raising);
        }
    }

    /// A `StopIteration` that escapes a generator becomes a `RuntimeError` (PEP 479).
    pub(super) fn leave_generator(&mut self, exception: Value) -> Value {
        if !self.is_instance(exception, self.classes.exception(Exception::StopIteration)) {
            return exception;
        }
        let handling = std::mem::replace(&mut self.handling, exception);
        self.error(Exception::RuntimeError, "generator raised StopIteration");
        self.handling = handling;
        self.set_cause(self.raising, exception);
        std::mem::take(&mut self.raising)
    }

    #[inline]
    pub(super) fn send(&mut self, generator: Gc<Generator>, sent: Value) -> PyResult<Step> {
        self.check_stack()?;
        match generator.state {
            GeneratorState::Suspended => self.carry_on(generator, Ok(sent)),
            GeneratorState::Delegating => self.send_through(generator, sent),
            GeneratorState::Finished => Ok(Step::Returned(Value::NONE)),
            GeneratorState::Running => raise!(self, ValueError, "generator already executing"),
        }
    }

    /// Runs a generator's own frame, and then any delegate that it starts.
    #[inline]
    fn carry_on(&mut self, generator: Gc<Generator>, input: PyResult) -> PyResult<Step> {
        let value = self.run_frame(generator, input)?;
        match generator.state {
            GeneratorState::Suspended => Ok(Step::Yielded(value)),
            GeneratorState::Delegating => self.send_through(generator, Value::NONE),
            _ => Ok(Step::Returned(value)),
        }
    }

    fn send_through(&mut self, root: Gc<Generator>, mut sent: Value) -> PyResult<Step> {
        let chain = root.chain.cast::<List>().unwrap_or_else(|| List::new(&mut self.heap, &[root.into()]));
        root.edit(&mut self.heap).chain = chain.into();
        let innermost = || chain.items().last().and_then(|last| last.cast::<Generator>()).unwrap_or(root);
        loop {
            let mut current = innermost();
            let mut input = match current.state {
                GeneratorState::Suspended => Ok(sent),
                GeneratorState::Running => return raise!(self, ValueError, "generator already executing"),
                GeneratorState::Finished if current == root => return Ok(Step::Returned(Value::NONE)),
                GeneratorState::Finished => {
                    chain.rearrange().pop();
                    continue;
                }
                GeneratorState::Delegating => match current.delegate.cast::<Generator>().map(|inner| inner.state) {
                    _ if chain.items().len() > self.runtime.recursion_limit * DELEGATIONS_PER_LEVEL => {
                        Err(self.recursion_error())
                    }
                    Some(GeneratorState::Delegating) if current.delegate == root.value() => {
                        raise!(self, ValueError, "generator already executing")
                    }
                    Some(GeneratorState::Suspended | GeneratorState::Delegating) => {
                        chain.push(self, current.delegate);
                        continue;
                    }
                    _ => match self.while_running(current, |vm| vm.send_to_iterator(current.delegate, sent)) {
                        Ok(Step::Returned(result)) => Ok(result),
                        Err(raised) => Err(raised),
                        yielded => return yielded,
                    },
                },
            };
            // Each frame that finishes hands its result to the one that delegated to it.
            loop {
                let result = self.run_frame(current, input);
                match current.state {
                    GeneratorState::Suspended => return result.map(Step::Yielded),
                    GeneratorState::Delegating => break,
                    _ if current == root => return result.map(Step::Returned),
                    _ => chain.rearrange().pop(),
                };
                (current, input) = (innermost(), result);
                if current.state != GeneratorState::Delegating {
                    input?;
                    break;
                }
            }
            sent = Value::NONE;
        }
    }

    /// Does something with a generator's delegate, during which the generator cannot be resumed.
    fn while_running<T>(&mut self, generator: Gc<Generator>, action: impl FnOnce(&mut Self) -> T) -> T {
        generator.edit_plain().state = GeneratorState::Running;
        let result = action(self);
        generator.edit_plain().state = GeneratorState::Delegating;
        result
    }

    fn send_to_iterator(&mut self, iterator: Value, sent: Value) -> PyResult<Step> {
        let result = if !sent.is_none() {
            self.call_method(iterator, Name::SEND, &[sent])
        } else if iterator.kind() == Some(Kind::Instance) {
            self.call_method(iterator, Name::NEXT, &[])
        } else {
            self.runtime.last_stop = Value::NONE;
            match self.next(iterator)? {
                Some(item) => return Ok(Step::Yielded(item)),
                None if self.runtime.last_stop.is_none() => return Ok(Step::Returned(Value::NONE)),
                None => Err(self.throw(self.runtime.last_stop)),
            }
        };
        self.step_of(result)
    }

    /// Reads the result of an iterator's method.
    fn step_of(&mut self, result: PyResult) -> PyResult<Step> {
        result.map(Step::Yielded).or_else(|raised| {
            let stop = self.catch(Exception::StopIteration).ok_or(raised)?;
            self.get_attribute(stop, Name::VALUE).map(Step::Returned)
        })
    }

    /// What an iterator's method gives for a step.
    pub(super) fn item_of(&mut self, step: Step) -> PyResult {
        match step {
            Step::Yielded(item) => Ok(item),
            Step::Returned(Value::NONE) => Err(self.error_with(Exception::StopIteration, &[])),
            Step::Returned(result) => Err(self.error_with(Exception::StopIteration, &[result])),
        }
    }

    /// Raises an exception or its class where a generator is suspended, after offering it to the delegate.
    pub(super) fn throw_into(&mut self, generator: Gc<Generator>, exception: Value) -> PyResult<Step> {
        self.check_stack()?;
        let offered = match generator.state {
            GeneratorState::Running => return raise!(self, ValueError, "generator already executing"),
            GeneratorState::Delegating => self.while_running(generator, |vm| vm.offer(generator.delegate, exception)),
            _ => Ok(None),
        };
        let input = match offered {
            Ok(Some(yielded @ Step::Yielded(_))) => return Ok(yielded),
            Ok(Some(Step::Returned(result))) => Ok(result),
            Err(raised) => Err(raised),
            Ok(None) => {
                self.raising = self.normalise(exception, "exceptions")?;
                Err(Raised)
            }
        };
        generator.edit_plain().chain = Value::NONE;
        if generator.state == GeneratorState::Finished { Err(Raised) } else { self.carry_on(generator, input) }
    }

    /// Passes an exception to a delegate; `None` if it is the delegator's to raise.
    fn offer(&mut self, delegate: Value, exception: Value) -> PyResult<Option<Step>> {
        let class = exception.cast().unwrap_or(self.class_of(exception));
        let is_closing = class.is_subclass(self.classes.exception(Exception::GeneratorExit));
        match self.find_attribute(delegate, if is_closing { Name::CLOSE } else { Name::THROW })? {
            Some(close) if is_closing => self.call(close, Args::new(&[])).map(|_| None),
            Some(throw) => {
                let result = self.call(throw, Args::new(&[exception]));
                self.step_of(result).map(Some)
            }
            None => Ok(None),
        }
    }

    pub(super) fn close_generator(&mut self, generator: Gc<Generator>) -> PyResult {
        let exit = self.new_exception(self.classes.exception(Exception::GeneratorExit), &[]);
        match self.throw_into(generator, exit) {
            Ok(Step::Yielded(_)) => raise!(self, RuntimeError, "generator ignored GeneratorExit"),
            Ok(Step::Returned(result)) => Ok(result),
            Err(raised) => self.catch(Exception::GeneratorExit).map(|_| Value::NONE).ok_or(raised),
        }
    }
}
