//! The readers and writers, judged by each other, by linux-perf-data's reader and by real runtimes' files.

mod corpus;
mod jitdump;
mod mutation;
mod perf_map;
mod writers;
