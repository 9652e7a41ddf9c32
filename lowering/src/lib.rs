//! Primitives as differential collections, on timely workers.
//!
//! This crate is internal to freshet and makes no promise of stability.
