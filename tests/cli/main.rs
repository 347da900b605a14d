//! End-to-end tests of the `jitscope` binary, one module for each topic.

mod counters;
mod diff;
mod experiment;
mod exports;
mod files;
mod findings;
mod outside_programs;
mod perf;
mod python;
mod readme;
mod record;
mod reports;
mod runtimes;
mod support;
mod synthetic;
mod usage;
