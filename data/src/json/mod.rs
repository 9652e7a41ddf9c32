//! Reads values from JSON text, and writes them as such.

mod parse;
mod select;
mod token;
mod write;

pub use parse::{Parser, parse, parse_verbatim};
pub use select::Selection;
pub use token::{Cause, Error, scalar_of_text, skip_blanks};
pub use write::{write, write_exactly, write_sorted, write_string};
