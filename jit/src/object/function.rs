//! Python functions and builtins.

use crate::bytecode::Code;
use crate::heap::{Gc, Tailed, trace_fields};
use crate::name::Name;
use crate::value::Value;
use crate::vm::{PyResult, Vm};

/// The tail holds the closure's cells, then one default for each entry of the code's `defaults`; the header's `slots`
/// is their number. Neither the code nor the tail ever changes. Compiled code builds functions word by word.
#[repr(C)]
pub struct Function {
    pub code: Gc<Code>,
    /// A dict of attributes that the program set (`__name__` and `__doc__` too), or `None`.
    pub attributes: Value,
}
trace_fields!(Function: code, attributes);

impl Tailed for Function {
    type Item = Value;

    #[inline]
    fn tail_len(&self, slots: u16) -> usize {
        slots.into()
    }
}

/// The arguments of a call. The caller keeps them alive.
#[derive(Clone, Copy)]
pub struct Args<'call> {
    pub positional: &'call [Value],
    pub keyword_names: &'call [Name],
    pub keyword_values: &'call [Value],
}

impl<'call> Args<'call> {
    #[inline]
    pub const fn new(positional: &'call [Value]) -> Self {
        Self { positional, keyword_names: &[], keyword_values: &[] }
    }

    /// Splits values whose last ones belong to the keywords.
    #[inline]
    pub const fn with_keywords(values: &'call [Value], keyword_names: &'call [Name]) -> Self {
        let (positional, keyword_values) = values.split_at(values.len() - keyword_names.len());
        Self { positional, keyword_names, keyword_values }
    }
}

pub type NativeFunction = fn(&mut Vm, Args<'_>) -> PyResult;

pub struct Builtin {
    /// As in `len`, `list.append` or `math.sqrt`. The compiler finds its inline versions by this name.
    pub qualified_name: &'static str,
    pub function: NativeFunction,
    /// Whether it binds to a receiver, which it then gets, unchecked, as its first argument.
    pub is_method: bool,
}
trace_fields!(Builtin);
