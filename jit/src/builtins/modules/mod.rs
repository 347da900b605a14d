//! The library: modules written in Rust, the sources of those written in Python, and what they lack.

pub mod array;
mod counting;
mod gamma;
mod json;
mod math;
mod packing;
mod random;
mod scalar;
pub mod selections;
mod support;
mod system;

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::heap::Gc;
use crate::object::Module;
use crate::vm::Vm;

/// Rows of `"module" => "file in jit/lib"`. A package's file is its `__init__.py`.
macro_rules! sources {
    ($($name:literal => $file:literal,)*) => {
        /// The source of an embedded module, and whether it is a package.
        pub fn source(name: &str) -> Option<(&'static str, bool)> {
            match name {
                $($name => Some((include_str!(concat!("../../../lib/", $file)), $file.ends_with("__init__.py"))),)*
                _ => None,
            }
        }
    };
}

sources! {
    "_model" => "_model.py",
    "_patterns" => "_patterns.py",
    "_refusal" => "_refusal.py",
    "abc" => "abc.py",
    "bisect" => "bisect.py",
    "collections" => "collections/__init__.py",
    "collections._deque" => "collections/_deque.py",
    "collections._wrappers" => "collections/_wrappers.py",
    "collections.abc" => "collections/abc.py",
    "contextlib" => "contextlib.py",
    "copy" => "copy.py",
    "dataclasses" => "dataclasses.py",
    "enum" => "enum.py",
    "functools" => "functools.py",
    "gc" => "gc.py",
    "heapq" => "heapq.py",
    "io" => "io.py",
    "itertools" => "itertools.py",
    "json" => "json.py",
    "operator" => "operator.py",
    "os" => "os/__init__.py",
    "os.path" => "os/path.py",
    "random" => "random.py",
    "string" => "string.py",
    "struct" => "struct.py",
    "types" => "types.py",
    "typing" => "typing.py",
}

/// What fills in the module of this name, if it is written in Rust.
pub fn native_module(name: &str) -> Option<fn(&mut Vm, Gc<Module>)> {
    Some(match name {
        "array" => array::install,
        "math" => math::install,
        "time" => |vm, module| vm.define_functions(module, system::TIME_FUNCTIONS),
        // What the modules written in Python build on. `jit/stubs/_native.pyi` describes it.
        "_native" => |vm, module| {
            for table in [
                json::FUNCTIONS,
                packing::FUNCTIONS,
                random::FUNCTIONS,
                selections::FUNCTIONS,
                support::FUNCTIONS,
                system::FUNCTIONS,
            ] {
                vm.define_functions(module, table);
            }
            vm.define_functions(module, crate::runtime::NATIVE_FUNCTIONS);
        },
        _ => return None,
    })
}

/// Whether CPython's class or module of this name has an attribute, which ours has been found to lack.
pub fn is_missing(owner: &str, attribute: &str) -> bool {
    static KNOWN: LazyLock<FxHashSet<(&str, &str)>> = LazyLock::new(|| {
        let rows = include_str!("../../../lib/cpython-attributes.txt").lines().filter_map(|row| row.split_once(": "));
        rows.flat_map(|(owner, names)| names.split(' ').map(move |name| (owner, name))).collect()
    });
    KNOWN.contains(&(owner, attribute))
}
