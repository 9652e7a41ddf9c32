//! File formats and atomic outputs.
//!
//! This crate is internal to freshet and makes no promise of stability.
