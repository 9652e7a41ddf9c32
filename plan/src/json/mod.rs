//! JSON text of values.

mod write;

pub use write::{write, write_double, write_sorted, write_string};
