//! Relational operators and built-in functions.
//!
//! This crate is internal to freshet and makes no promise of stability.

pub mod meteor;
mod operators;
mod pig;
pub mod plain_form;
pub mod result_types;

pub use operators::core_package;
pub use pig::pig_package;
