//! The contents of a recording. They are packed here, since the checksum would refuse every change to a whole file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let format = jitscope_analysis::recording::FORMAT.to_le_bytes();
    jitscope_fuzz::report(&[&b"JITSCOPE"[..], &format, &zstd::bulk::compress(bytes, 1).unwrap()].concat());
});
