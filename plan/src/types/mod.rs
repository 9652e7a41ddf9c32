//! The types of values: as inputs declare or show them, and as a plan carries them to its outputs.
//!
//! Types never change how a plan runs. They give an output its columns, also when no row reaches it.

mod expressions;
mod field_type;
mod gives;
mod inference;
mod observed;

pub use field_type::{FieldType, Fields};
pub use gives::{Gives, Operand};
pub use inference::{InputTypes, type_of_records};
pub use observed::Observed;
