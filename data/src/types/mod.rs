//! The types of columns and fields, as an input declares them or as its values show them.

mod field_type;
mod observed;

pub use field_type::{FieldType, Fields};
pub use observed::Observed;
