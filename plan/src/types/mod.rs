//! The types of values: as inputs declare or show them, and as a plan carries them to its outputs.

mod field_type;
mod observed;

pub use field_type::{FieldType, Fields};
pub use observed::Observed;
