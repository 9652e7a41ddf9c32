//! The data-cleansing package.
//!
//! This crate is internal to freshet and makes no promise of stability.
