//! End-to-end tests of the `jitscope` binary, one module for each topic.

mod support;
mod usage;
