//! A perf.data, in file or pipe form.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    jitscope_fuzz::report(bytes);
});
