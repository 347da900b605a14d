//! The dict class and its views.

use super::items::missing_key;
use crate::builtins::comparison;
use crate::builtins::native::{Table, natives, split_receiver, wrong_type};
use crate::heap::{Gc, Object};
use crate::object::{Args, Dict, DictEntry, DictItems, DictKeys, DictValues, Kind, Tuple, View};
use crate::runtime::{Exception, raise};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const METHODS: Table = natives! {
    "dict.__init__" ["**"] => update,
    "dict.get" => |vm: &mut Vm, dict: Gc<Dict>, key, default: Option<Value>| {
        Ok(dict.lookup(vm, key)?.or(default).unwrap_or(Value::NONE))
    },
    "dict.setdefault" => set_default,
    "dict.pop" => |vm: &mut Vm, dict: Gc<Dict>, key, default: Option<Value>| {
        let removed = if dict.count() == 0 { None } else { dict.remove(vm, key)? };
        removed.or(default).ok_or_else(|| missing_key(vm, key))
    },
    "dict.popitem" => pop_item,
    "dict.update" ["**"] => update,
    "dict.clear" => clear,
    "dict.copy" => |vm: &mut Vm, dict: Gc<Dict>| Ok(dict.copy(&mut vm.heap)),
    "dict.keys" => view::<0>,
    "dict.values" => view::<1>,
    "dict.items" => view::<2>,
};

pub const CLASS_METHODS: Table = natives! {
    "dict.fromkeys" => from_keys,
};

pub fn new(vm: &mut Vm, args: Args<'_>) -> PyResult<Gc<Dict>> {
    let dict = Dict::new(&mut vm.heap);
    fill(vm, dict, args).map(|()| dict)
}

fn update(vm: &mut Vm, args: Args<'_>) -> PyResult<()> {
    let (dict, positional) = split_receiver(vm, args)?;
    fill(vm, dict, Args { positional, ..args })
}

fn fill(vm: &mut Vm, dict: Gc<Dict>, args: Args<'_>) -> PyResult<()> {
    match *args.positional {
        [] => {}
        [other] => vm.update_dict(dict, other)?,
        _ => return raise!(vm, TypeError, "dict expected at most 1 argument, got {}", args.positional.len()),
    }
    args.keyword_names.iter().zip(args.keyword_values).try_for_each(|(&name, &value)| {
        let key = vm.string(&vm.name_text(name));
        dict.insert(vm, key, value)
    })
}

impl Vm {
    /// `dict.update(other)`
    pub fn update_dict(&mut self, dict: Gc<Dict>, other: Value) -> PyResult<()> {
        if let Some(source) = self.as_iterated(other).cast() {
            return merge(self, dict, source);
        }
        let keys = self.names.intern("keys");
        if let Some(method) = self.find_attribute(other, keys)? {
            let keys = self.call(method, Args::new(&[]))?;
            let keys = self.collect(keys)?;
            return self.for_each(keys.value(), |vm, key| {
                vm.get_item(other, key).and_then(|value| dict.insert(vm, key, value))
            });
        }
        let mut index = 0;
        self.for_each(other, |vm, pair| {
            match *vm.items_of(pair)? {
                [key, value] => dict.insert(vm, key, value)?,
                ref items => {
                    let length = items.len();
                    return raise!(
                        vm,
                        ValueError,
                        "dictionary update sequence element #{index} has length {length}; 2 is required"
                    );
                }
            }
            index += 1;
            Ok(())
        })
    }
}

fn merge(vm: &mut Vm, dict: Gc<Dict>, source: Gc<Dict>) -> PyResult<()> {
    if dict.count() == 0 {
        let copy = source.copy(&mut vm.heap);
        std::mem::swap(dict.edit(&mut vm.heap), copy.edit_plain());
        return Ok(());
    }
    let mut position = 0;
    while let Some(entry) = source.next_entry(&mut position) {
        dict.insert_entry(vm, entry)?;
    }
    Ok(())
}

fn set_default(vm: &mut Vm, dict: Gc<Dict>, key: Value, default: Option<Value>) -> PyResult {
    let ((found, hash), value) = (dict.locate(vm, key)?, default.unwrap_or(Value::NONE));
    if found.is_none() {
        dict.append(&mut vm.heap, DictEntry { hash, key, value });
    }
    Ok(found.map_or(value, |position| dict.entries()[position].value))
}

fn pop_item(vm: &mut Vm, dict: Gc<Dict>) -> PyResult<(Value, Value)> {
    let last = dict.entries().len().checked_sub(1).map(|position| dict.remove_at(position));
    last.map(|entry| (entry.key, entry.value))
        .ok_or_else(|| vm.error(Exception::KeyError, "popitem(): dictionary is empty"))
}

fn clear(_: &mut Vm, dict: Gc<Dict>) -> PyResult<()> {
    dict.clear();
    Ok(())
}

fn from_keys(vm: &mut Vm, class: Value, keys: Value, value: Option<Value>) -> PyResult {
    let dict = vm.call(class, Args::new(&[]))?;
    vm.for_each(keys, |vm, key| vm.set_item(dict, key, value.unwrap_or(Value::NONE))).map(|()| dict)
}

pub fn equal(vm: &mut Vm, left: Gc<Dict>, right: Gc<Dict>) -> PyResult<bool> {
    vm.check_stack()?;
    let (mut position, mut equal) = (0, left.count() == right.count());
    while equal && let Some(entry) = left.next_entry(&mut position) {
        equal = match right.find(vm, entry.key, entry.hash)? {
            Some(found) => comparison::equal(vm, entry.value, right.entries()[found].value)?,
            None => false,
        };
    }
    Ok(equal)
}

fn view<const CLASS: u8>(vm: &mut Vm, dict: Gc<Dict>) -> PyResult
where
    View<CLASS>: Object,
{
    Ok(vm.heap.alloc(View::<CLASS>(dict)).into())
}

/// The dict behind a view.
#[inline]
pub fn viewed(view: Value) -> Option<Gc<Dict>> {
    let keys = view.cast::<DictKeys>().map(|view| view.0);
    keys.or_else(|| view.cast::<DictValues>().map(|view| view.0))
        .or_else(|| view.cast::<DictItems>().map(|view| view.0))
}

/// `in`, for a view of keys or of items.
pub fn view_contains(vm: &mut Vm, view: Value, item: Value) -> PyResult<bool> {
    let dict = viewed(view).ok_or_else(|| wrong_type(vm, "a view", view))?;
    if view.kind() == Some(Kind::DictKeys) {
        return Ok(dict.lookup(vm, item)?.is_some());
    }
    let Some(&[key, value]) = vm.payload(item).cast::<Tuple>().map(Gc::tail) else { return Ok(false) };
    dict.lookup(vm, key)?.map_or(Ok(false), |found| comparison::equal(vm, found, value))
}
