//! The `jitscope` command line.

fn main() {}
