//! Any text is a Meteor script or has a fault that can be worded.
#![no_main]

use freshet_plan::user_code::Dialect;

libfuzzer_sys::fuzz_target!(|text: &str| freshet_fuzz::compile(Dialect::Meteor, text));
