//! The builtin types and functions, and the library.
//!
//! The operators' entry points take a receiver that is not an instance, and give `None` if its type has no such
//! operation. Methods check and unwrap their own receivers. No size that a program asks for is allocated unchecked.

mod adapters;
mod bytes;
mod classes;
mod collection;
mod comparison;
mod console;
mod file;
mod functions;
mod hash;
mod iterators;
mod modules;
pub mod native;
mod number;
mod operators;
mod repr;
mod sum;
mod system_calls;
mod text;

pub use classes::{install, special_methods};
pub use collection::items::missing_key;
pub use collection::items::{delete_item, get_item, set_item};
pub use collection::sequence::concatenate;
pub use collection::slice::Span;
pub use comparison::{compare, equal};
pub use console::install_streams;
pub use iterators::{is_iterator, iterate, next};
pub use modules::{is_missing, native_module, source};
pub use number::int::small_binary;
pub use number::unary;
pub use operators::{binary, contains, in_place, length, sequence_fallback, truth};
pub use sum::Total;
pub use text::codec::Codec;

use crate::heap::{Gc, MAX_OBJECT_BYTES, Trace, Tracer};
use crate::object::{Str, Variable};
use crate::runtime::Exception;
use crate::value::Value;
use crate::vm::{PyResult, Raised, Vm};

/// What the builtins keep in the VM.
pub struct State {
    /// The strs of one ASCII character. They are pinned, and never change once the builtins are installed.
    pub ascii: [Value; 128],
    /// The strs of one other character that have been needed, by its code. They are pinned.
    characters: Vec<Option<Gc<Str>>>,
    /// Empty buffers for building text.
    scratch: Vec<String>,
    /// The containers whose `repr` is being written.
    being_shown: Vec<Value>,
    max_str_digits: usize,
    /// `object.__hash__`, which need not be called.
    identity_hash: Value,
    /// The files of the standard streams, and the variables of `sys` that may name others.
    standard: [Value; 3],
    redirections: [Option<Gc<Variable>>; 3],
    /// The library modules from which all names were imported, except those that they lack.
    pub star_imported: Vec<crate::name::Name>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            ascii: [Value::UNDEFINED; 128],
            characters: Vec::new(),
            scratch: Vec::new(),
            being_shown: Vec::new(),
            max_str_digits: number::digits::DEFAULT_MAX_DIGITS,
            identity_hash: Value::UNDEFINED,
            standard: [Value::NONE; 3],
            redirections: [None; 3],
            star_imported: Vec::new(),
        }
    }
}

impl Trace for State {
    fn trace(&self, tracer: &mut Tracer) {
        self.being_shown.trace(tracer);
        self.standard.trace(tracer);
        self.redirections.trace(tracer);
    }
}

impl Vm {
    #[cold]
    fn out_of_memory(&mut self) -> Raised {
        self.error_with(Exception::MemoryError, &[])
    }

    /// Raises `MemoryError` unless one object can hold this many items.
    #[inline]
    fn check_size(&mut self, items: usize, item_bytes: usize) -> PyResult<()> {
        if items > MAX_OBJECT_BYTES / item_bytes { Err(self.out_of_memory()) } else { Ok(()) }
    }

    /// Raises `MemoryError` unless a str can hold this many bytes.
    #[inline]
    fn check_text_size(&mut self, bytes: usize) -> PyResult<()> {
        if bytes > Str::MAX_BYTES { Err(self.out_of_memory()) } else { Ok(()) }
    }

    /// Raises an exception whose class a library module defines.
    #[cold]
    fn library_error(&mut self, module: &str, class: &str, arguments: &[Value]) -> Raised {
        let class = self.names.intern(class);
        let error = self.import(module).and_then(|module| self.call_method(module, class, arguments));
        error.map_or_else(|raised| raised, |error| self.raise(error))
    }
}
