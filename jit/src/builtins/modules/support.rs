//! What the library's Python cannot say, or not fast enough.

use crate::builtins::missing_key;
use crate::builtins::native::{Table, natives};
use crate::bytecode::BinaryOp;
use crate::heap::Gc;
use crate::object::{Dict, DictEntry};
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

pub const FUNCTIONS: Table = natives! {
    "_native.unsupported" => |vm: &mut Vm, feature: &str| PyResult::<()>::Err(vm.unsupported(feature)),
    "_native.collect" => |vm: &mut Vm, _: Option<i64>| {
        vm.collect_garbage(true);
        Ok(0_usize)
    },
    "_native.define" => define,
    "_native.count" => count,
    "_native.move_to_end" => move_to_end,
    "_native.pop_first" => pop_first,
};

/// Runs generated source as a module that starts with these globals, and gives the module.
fn define(vm: &mut Vm, source: &str, globals: Gc<Dict>) -> PyResult {
    let module = vm.new_module("<generated>");
    for (name, value) in globals.items() {
        vm.define(module, name.as_str().unwrap_or_default(), value);
    }
    vm.run_module(module, source.as_bytes(), "<library>/<generated>").map(|()| module.value())
}

/// Adds one to each item's count.
fn count(vm: &mut Vm, counts: Gc<Dict>, items: Value) -> PyResult<()> {
    vm.for_each(items, |vm, key| {
        let (found, hash) = counts.locate(vm, key)?;
        let Some(position) = found else {
            counts.append(&mut vm.heap, DictEntry { hash, key, value: Value::int(1) });
            return Ok(());
        };
        let old = counts.entries()[position].value;
        match old.as_small_int().and_then(|old| Value::small_int(old + 1)) {
            Some(new) => counts.set_value_at(&mut vm.heap, position, new),
            None => vm.binary(BinaryOp::Add, old, Value::int(1)).and_then(|new| counts.insert(vm, key, new))?,
        }
        Ok(())
    })
}

/// Makes a key the last or the first of its dict.
fn move_to_end(vm: &mut Vm, dict: Gc<Dict>, key: Value, last: bool) -> PyResult<()> {
    let entry = dict.remove_at(dict.locate(vm, key)?.0.ok_or_else(|| missing_key(vm, key))?);
    if last {
        dict.append(&mut vm.heap, entry);
    } else {
        dict.prepend(&mut vm.heap, entry);
    }
    Ok(())
}

fn pop_first(vm: &mut Vm, dict: Gc<Dict>) -> PyResult<(Value, Value)> {
    let mut after = 0;
    let entry = dict.next_entry(&mut after).map(|_| dict.remove_at(after - 1));
    entry.map(|entry| (entry.key, entry.value)).ok_or_else(|| vm.error(Exception::KeyError, "dictionary is empty"))
}
