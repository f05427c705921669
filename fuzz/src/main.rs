//! Gives libFuzzer's inputs to the target that `FUZZ_TARGET` names.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    redress_fuzz::check(&std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target"), input);
});
