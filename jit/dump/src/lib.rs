//! Writes and reads the perf map and jitdump files through which Linux perf sees JIT code.
