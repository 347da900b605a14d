//! A jitdump, alone and as the names of a perf.data.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for function in jitscope_dump::JitDump::parse(bytes).into_iter().flat_map(|dump| dump.events().functions()) {
        function.lines().for_each(drop);
    }
    jitscope_fuzz::report_side_file(bytes, "jit-5000000.dump");
});
