//! Python's object model: each rule written once, for the interpreter and for compiled code.

mod classes;
mod pending;

pub use classes::{Classes, Exception};

/// Gives `Err(Raised)` with a new exception of a builtin class: `raise!(vm, TypeError, "format", arguments...)`.
macro_rules! raise {
    ($vm:expr, $class:ident, $($message:tt)+) => {{
        let message = format!($($message)+);
        Err($vm.error($crate::runtime::Exception::$class, &message))
    }};
}
pub(crate) use raise;

pub struct Runtime {}
