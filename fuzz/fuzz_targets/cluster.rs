//! Any bytes are a message between a cluster's processes or an error.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| freshet_lowering::cluster::fuzz::decode(bytes));
