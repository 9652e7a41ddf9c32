//! Columns and fields have types, which an input either declares or shows by its values.

mod field_type;
mod observed;

pub use field_type::{FieldType, Fields};
pub use observed::Observed;
