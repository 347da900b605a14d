//! The work of the `json` module: reading and writing text, with CPython's output and messages.

mod read;
mod write;

use crate::builtins::native::{Table, natives};

pub const FUNCTIONS: Table = natives! {
    "_native.read_json" => read::read,
    "_native.write_json" => write::write,
};

const ESCAPES: [(char, char); 7] =
    [('"', '"'), ('\\', '\\'), ('\n', 'n'), ('\r', 'r'), ('\t', 't'), ('\x08', 'b'), ('\x0c', 'f')];
