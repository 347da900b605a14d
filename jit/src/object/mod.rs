//! How each kind of object is laid out in the heap. Compiled code reads these layouts directly.

mod binary;
mod class;
mod cursor;
mod dict;
mod exception;
mod file;
mod function;
mod generator;
mod instance;
mod iterator;
mod kind;
mod list;
mod records;
mod set;
mod shape;
mod string;
mod variable;

pub use binary::*;
pub use class::*;
pub use cursor::*;
pub use dict::*;
pub use exception::*;
pub use file::*;
pub use function::*;
pub use generator::*;
pub use instance::*;
pub use iterator::*;
pub use kind::*;
pub use list::*;
pub use records::*;
pub use set::*;
pub use shape::*;
pub use string::*;
pub use variable::*;
