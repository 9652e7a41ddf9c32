//! From the end of the dataflow to the bytes of an output.
//!
//! Rows in file order can be *streamed*: encoded as they come and written chunk after chunk. All others are
//! *gathered*: each worker sorts its own, and once the epoch is over they are merged and encoded range by range.

mod gather;
mod render;
mod stream;
mod writer;

pub use gather::{Layout, SortedRows, gather};
pub use render::render;
pub use stream::stream;
pub use writer::OrderedWriter;
