//! File formats and atomic outputs.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod commands;
mod listing;
mod location;
mod options;
mod packing;
mod read;
#[cfg(test)]
mod tests;
mod write;

use freshet_plan::formulas;

pub use commands::{perform, shell};
pub use read::{Sources, read_text, source};
pub use write::disk::survive_size_limit;
pub use write::{append, overwriting_sink, sink};
