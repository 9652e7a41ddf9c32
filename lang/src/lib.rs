//! The Meteor and Pig Latin front ends.
//!
//! This crate is internal to freshet and makes no promise of stability.

pub mod meteor;
pub mod pig;
mod session;

pub use session::Session;
