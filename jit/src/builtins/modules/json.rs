pub const FUNCTIONS: crate::builtins::native::Table = &[];
