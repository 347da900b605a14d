//! Truth, items, membership, iteration and unpacking, for any object.

use super::generators::Step;
use super::operators::has_methods;
use super::{Exception, raise};
use crate::builtins;
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{Args, CallIterator, Class, Dict, Generator, Kind, List, SequenceIterator, Tuple};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

impl Vm {
    #[inline]
    pub fn truth(&mut self, value: Value) -> PyResult<bool> {
        match value.as_bool() {
            Some(truth) => Ok(truth),
            None if has_methods(value) => self.truth_by_methods(value),
            None => Ok(builtins::truth(value)),
        }
    }

    fn truth_by_methods(&mut self, value: Value) -> PyResult<bool> {
        match self.call_special(value, Name::BOOL, &[])? {
            Some(Value::TRUE) => Ok(true),
            Some(Value::FALSE) => Ok(false),
            Some(other) => raise!(self, TypeError, "__bool__ should return bool, returned {}", self.class_name(other)),
            None if self.lookup(self.class_of(value), Name::LEN).is_some() => Ok(self.len(value)? != 0),
            None => Ok(true),
        }
    }

    #[inline]
    pub fn get_item(&mut self, container: Value, key: Value) -> PyResult {
        let item = if has_methods(container) {
            self.call_special(container, Name::GETITEM, &[key])?
        } else {
            builtins::get_item(self, container, key)?
        };
        item.map_or_else(|| self.get_class_item(container, key), Ok)
    }

    /// An item, or `None` if asking for it raises an exception of one of these classes.
    pub fn find_item(&mut self, container: Value, key: Value, absent: &[Exception]) -> PyResult<Option<Value>> {
        match container.cast::<Dict>() {
            Some(dict) => dict.lookup(self, key),
            None => {
                let item = self.get_item(container, key);
                self.unless(absent, item)
            }
        }
    }

    /// The item of an instance of a subclass of `dict`, which may have a `__missing__`.
    #[inline]
    pub fn dict_subclass_item(&mut self, instance: Value, dict: Gc<Dict>, key: Value) -> PyResult {
        let found = match dict.lookup(self, key)? {
            None => self.call_special(instance, Name::MISSING, &[key])?,
            found => found,
        };
        found.ok_or_else(|| builtins::missing_key(self, key))
    }

    #[cold]
    fn get_class_item(&mut self, container: Value, key: Value) -> PyResult {
        let Some(class) = container.cast::<Class>() else {
            return raise!(self, TypeError, "'{}' object is not subscriptable", self.class_name(container));
        };
        let is_generic = |class: &Gc<Class>| {
            class.is_builtin
                && matches!(&*class.qualified_name, "list" | "tuple" | "dict" | "set" | "frozenset" | "type")
        };
        match self.lookup(class, Name::CLASS_GETITEM) {
            Some(_) => self.call_method(container, Name::CLASS_GETITEM, &[key]),
            None if class.mro.iter().any(is_generic) => self.call_library("GenericAlias", &[container, key]),
            None => raise!(self, TypeError, "type '{}' is not subscriptable", self.name_text(class.name)),
        }
    }

    #[inline]
    pub fn set_item(&mut self, container: Value, key: Value, value: Value) -> PyResult<()> {
        let done = if has_methods(container) {
            self.call_special(container, Name::SETITEM, &[key, value])?.map(drop)
        } else {
            builtins::set_item(self, container, key, value)?
        };
        done.map_or_else(
            || raise!(self, TypeError, "'{}' object does not support item assignment", self.class_name(container)),
            Ok,
        )
    }

    pub fn delete_item(&mut self, container: Value, key: Value) -> PyResult<()> {
        let done = if has_methods(container) {
            self.call_special(container, Name::DELITEM, &[key])?.map(drop)
        } else {
            builtins::delete_item(self, container, key)?
        };
        done.map_or_else(
            || raise!(self, TypeError, "'{}' object doesn't support item deletion", self.class_name(container)),
            Ok,
        )
    }

    pub fn contains(&mut self, container: Value, item: Value) -> PyResult<bool> {
        if !has_methods(container) {
            if let Some(found) = builtins::contains(self, container, item)? {
                return Ok(found);
            }
        } else if let Some(found) = self.call_special(container, Name::CONTAINS, &[item])? {
            return self.truth(found);
        }
        if !self.is_iterable(container) {
            return raise!(
                self,
                TypeError,
                "argument of type '{}' is not a container or iterable",
                self.class_name(container)
            );
        }
        let iterator = self.iterate(container)?;
        while let Some(candidate) = self.next(iterator)? {
            if builtins::equal(self, candidate, item)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn is_iterable(&mut self, value: Value) -> bool {
        let class = self.class_of(value);
        self.lookup(class, Name::ITER)
            .or_else(|| self.lookup(class, Name::GETITEM))
            .is_some_and(|method| !method.is_none())
    }

    #[inline]
    pub fn iterate(&mut self, iterable: Value) -> PyResult {
        match iterable.kind() {
            Some(Kind::Generator) => Ok(iterable),
            Some(Kind::Instance | Kind::Class) => self.iterate_by_methods(iterable),
            _ => builtins::iterate(self, iterable)?.map_or_else(|| self.iterate_by_methods(iterable), Ok),
        }
    }

    fn iterate_by_methods(&mut self, iterable: Value) -> PyResult {
        if !self.is_iterable(iterable) {
            return raise!(self, TypeError, "'{}' object is not iterable", self.class_name(iterable));
        }
        match self.call_special(iterable, Name::ITER, &[])? {
            Some(iterator) if self.lookup(self.class_of(iterator), Name::NEXT).is_some() => Ok(iterator),
            Some(other) => raise!(self, TypeError, "iter() returned non-iterator of type '{}'", self.class_name(other)),
            None => Ok(self.heap.alloc(SequenceIterator { sequence: iterable, index: 0 }).into()),
        }
    }

    /// An iterator's next item; `None` once it is exhausted.
    #[inline]
    pub fn next(&mut self, iterator: Value) -> PyResult<Option<Value>> {
        self.safepoint();
        if let Some(generator) = iterator.cast::<Generator>() {
            return Ok(if let Step::Yielded(item) = self.send(generator, Value::NONE)? { Some(item) } else { None });
        }
        if iterator.kind().is_some_and(builtins::is_iterator) {
            builtins::next(self, iterator)
        } else {
            self.next_by_calling(iterator)
        }
    }

    fn next_by_calling(&mut self, iterator: Value) -> PyResult<Option<Value>> {
        let item = if let Some(indexer) = iterator.cast::<SequenceIterator>() {
            self.next_by_index(indexer)
        } else if let Some(caller) = iterator.cast::<CallIterator>() {
            self.next_until_sentinel(caller)
        } else {
            self.call_next(iterator).map(Some)
        };
        self.unless(&[Exception::StopIteration], item).map(Option::flatten)
    }

    /// Calls `__next__`, which ends by raising `StopIteration`.
    pub(super) fn call_next(&mut self, iterator: Value) -> PyResult {
        let item = self.call_special(iterator, Name::NEXT, &[])?;
        item.map_or_else(|| raise!(self, TypeError, "'{}' object is not an iterator", self.class_name(iterator)), Ok)
    }

    fn next_by_index(&mut self, iterator: Gc<SequenceIterator>) -> PyResult<Option<Value>> {
        let Some(sequence) = iterator.sequence.defined() else { return Ok(None) };
        let item = self.find_item(sequence, Value::size(iterator.index), Exception::PAST_THE_END)?;
        match item {
            Some(_) => iterator.edit_plain().index += 1,
            None => iterator.edit_plain().sequence = Value::UNDEFINED,
        }
        Ok(item)
    }

    fn next_until_sentinel(&mut self, iterator: Gc<CallIterator>) -> PyResult<Option<Value>> {
        let Some(function) = iterator.function.defined() else { return Ok(None) };
        match self.call(function, Args::new(&[])) {
            Ok(item) if !builtins::equal(self, iterator.sentinel, item)? => return Ok(Some(item)),
            Err(raised) if self.catch(Exception::StopIteration).is_none() => return Err(raised),
            _ => iterator.edit_plain().function = Value::UNDEFINED,
        }
        Ok(None)
    }

    fn check_unpackable(&mut self, iterable: Value) -> PyResult<()> {
        if self.is_iterable(iterable) {
            return Ok(());
        }
        raise!(self, TypeError, "cannot unpack non-iterable {} object", self.class_name(iterable))
    }

    /// A tuple of exactly `count` items.
    #[inline]
    pub(super) fn unpack(&mut self, iterable: Value, count: usize) -> PyResult {
        match (iterable.cast::<Tuple>(), iterable.cast::<List>()) {
            (Some(tuple), _) if tuple.tail().len() == count => Ok(iterable),
            (_, Some(list)) if list.items().len() == count => Ok(Tuple::new(&mut self.heap, list.items()).into()),
            _ => self.unpack_by_iterating(iterable, count),
        }
    }

    fn unpack_by_iterating(&mut self, iterable: Value, count: usize) -> PyResult {
        self.check_unpackable(iterable)?;
        let (iterator, items) = (self.iterate(iterable)?, Tuple::filled(&mut self.heap, count, Value::NONE));
        for index in 0..count {
            let Some(item) = self.next(iterator)? else {
                return raise!(self, ValueError, "not enough values to unpack (expected {count}, got {index})");
            };
            items.edit_tail(&mut self.heap)[index] = item;
        }
        match (self.next(iterator)?, iterable.kind()) {
            (None, _) => Ok(items.into()),
            (_, Some(Kind::List | Kind::Tuple | Kind::Dict)) => {
                raise!(self, ValueError, "too many values to unpack (expected {count}, got {})", self.len(iterable)?)
            }
            _ => raise!(self, ValueError, "too many values to unpack (expected {count})"),
        }
    }

    pub(super) fn unpack_starred(&mut self, iterable: Value, before: usize, after: usize) -> PyResult {
        self.check_unpackable(iterable)?;
        let items = self.items_of(iterable)?;
        let Some(end) = items.len().checked_sub(after).filter(|&end| end >= before) else {
            let (least, got) = (before + after, items.len());
            return raise!(self, ValueError, "not enough values to unpack (expected at least {least}, got {got})");
        };
        let middle = List::new(&mut self.heap, &items[before..end]).into();
        Ok(Tuple::joined(&mut self.heap, &[&items[..before], &[middle], &items[end..]]).into())
    }
}
