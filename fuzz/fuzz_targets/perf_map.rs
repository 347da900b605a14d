//! A perf map, alone and as the names of a perf.data.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    jitscope_fuzz::report_side_file(bytes, "perf-5000000.map");
});
