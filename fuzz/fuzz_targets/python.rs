//! Python source, as far as bytecode. None of it runs.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    jitscope_jit::syntax_error_in(bytes).unwrap();
});
