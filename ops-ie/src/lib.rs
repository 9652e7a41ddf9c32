//! The information-extraction package.
//!
//! This crate is internal to freshet and makes no promise of stability.
