//! Helpers: the runtime's operations, as compiled code calls them. They hold no Python rule of their own.
//!
//! A helper gets the VM, three words in RSI, RDX and RCX, and the address of the words at the caller's stack pointer.
#![allow(unsafe_code)]

use crate::builtins::{self, Span};
use crate::bytecode::{BinaryOp, Code, CompareOp, Instruction};
use crate::heap::Gc;
use crate::name::Name;
use crate::object::{AnySet, Args, Dict, List, NativeFunction, Set};
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// What a helper or a compiled function gives the runtime in place of a value when it raises.
pub const RAISED: u64 = 0x25;

/// The words at the caller's stack pointer.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Pushed(*const Value);

impl Pushed {
    fn first<'call>(self, count: usize) -> &'call [Value] {
        // SAFETY: the call site stored this many values there, and its frame outlives the call.
        unsafe { std::slice::from_raw_parts(self.0, count) }
    }
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $name:ident($vm:ident, $a:tt: $A:ty, $b:tt: $B:ty, $c:tt: $C:ty, $pushed:tt) $body:block)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Helper { $($(#[$doc])* $name,)* }

        impl Helper {
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            pub fn address(self) -> usize {
                match self {
                    $(Self::$name => {
                        #[allow(improper_ctypes_definitions, reason = "a Rust function's address is passed through")]
                        extern "C" fn helper($vm: &mut Vm, $a: $A, $b: $B, $c: $C, $pushed: Pushed) -> u64 {
                            $vm.safepoint();
                            let result: PyResult = $body;
                            result.map_or(RAISED, Value::bits)
                        }
                        helper as *const () as usize
                    })*
                }
            }
        }
    };
}

helpers! {
    /// Any instruction that does not transfer control.
    Execute(vm, instruction: &Instruction, _: usize, _: usize, inputs) {
        vm.execute(&instruction.op, inputs.first(instruction.inputs.len()))
    }
    CallBuiltin(vm, function: NativeFunction, count: usize, _: usize, arguments) {
        function(vm, Args::new(arguments.first(count)))
    }
    StartGenerator(vm, code: Gc<Code>, count: usize, _: usize, arguments) {
        Ok(vm.start_generator(code, arguments.first(count)))
    }
    GetItem(vm, container: Value, key: Value, _: usize, _) {
        vm.get_item(container, key)
    }
    SetItem(vm, container: Value, key: Value, value: Value, _) {
        vm.set_item(container, key, value).map(|()| Value::NONE)
    }
    /// The slice's parts are small ints or `None`, and its step is not zero.
    SliceList(vm, list: Gc<List>, _: usize, _: usize, parts) {
        let items = Span::of_small(parts.first(3), list.items().len()).select(&mut vm.heap, list.items(), 1);
        Ok(list.derive(&mut vm.heap, items).into())
    }
    /// The same, for a list whose shape covers the new items.
    SetListSlice(vm, list: Gc<List>, new: Gc<List>, _: usize, parts) {
        let new = if new == list { vm.collect(new.into()).unwrap_or(new) } else { new };
        let items = list.admit(vm, &[]);
        Span::of_small(parts.first(3), items.len()).assign(vm, items, 1, new.items()).map(|()| Value::NONE)
    }
    DictItem(vm, dict: Gc<Dict>, key: Value, _: usize, _) {
        dict.lookup(vm, key).and_then(|found| found.ok_or_else(|| builtins::missing_key(vm, key)))
    }
    DictSubclassItem(vm, dict: Gc<Dict>, key: Value, instance: Value, _) {
        vm.dict_subclass_item(instance, dict, key)
    }
    DictGet(vm, dict: Gc<Dict>, key: Value, default: Value, _) {
        dict.lookup(vm, key).map(|found| found.unwrap_or(default))
    }
    SetDictItem(vm, dict: Gc<Dict>, key: Value, value: Value, _) {
        dict.insert(vm, key, value).map(|()| Value::NONE)
    }
    SetAdd(vm, set: Gc<Set>, item: Value, _: usize, _) {
        AnySet::Mutable(set).insert(vm, item).map(|()| Value::NONE)
    }
    Contains(vm, item: Value, container: Value, negated: bool, _) {
        vm.contains(container, item).map(|found| Value::bool(found != negated))
    }
    Binary(vm, left: Value, right: Value, op: BinaryOp, _) {
        vm.binary(op, left, right)
    }
    InPlace(vm, left: Value, right: Value, op: BinaryOp, _) {
        vm.in_place(op, left, right)
    }
    Compare(vm, left: Value, right: Value, op: CompareOp, _) {
        vm.compare(op, left, right)
    }
    GetAttribute(vm, object: Value, name: Name, _: usize, _) {
        vm.get_attribute(object, name)
    }
    /// Of two strs, two lists or two tuples.
    Concatenate(vm, left: Value, right: Value, _: usize, _) {
        builtins::concatenate(vm, left, right).map(Option::unwrap_or_default)
    }
    Truth(vm, value: Value, _: usize, _: usize, _) {
        vm.truth(value).map(Value::bool)
    }
    /// Gives [`Value::UNDEFINED`] at the end.
    Next(vm, iterator: Value, _: usize, _: usize, _) {
        vm.next(iterator).map(Option::unwrap_or_default)
    }
    CheckInit(vm, result: Value, _: usize, _: usize, _) {
        vm.check_init_result(result).map(|()| Value::NONE)
    }
    /// Takes what an operator method returned, and goes on with the dispatch if it declined.
    AfterOperator(vm, instruction: &Instruction, result: Value, _: usize, operands) {
        let operands = operands.first(2);
        if result == vm.not_implemented() { vm.binary_after_not_implemented(&instruction.op, operands[0], operands[1]) } else { Ok(result) }
    }
    Traceback(vm, code: Gc<Code>, line: u32, _: usize, _) {
        vm.add_traceback(code, line);
        Ok(Value::NONE)
    }
}
