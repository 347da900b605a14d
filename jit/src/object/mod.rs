//! How each kind of object is laid out in the heap. Compiled code reads these layouts directly.

mod class;
mod function;
mod generator;
mod instance;
mod kind;
mod list;
mod records;
mod shape;
mod variable;

pub use class::*;
pub use function::*;
pub use generator::*;
pub use instance::*;
pub use kind::*;
pub use list::*;
pub use records::*;
pub use shape::*;
pub use variable::*;
