//! A plan carries the types of its inputs to its outputs.
//!
//! Types never change how a plan runs. They give an output its columns, also when no row reaches it.

mod inference;

pub use freshet_data::types::{FieldType, Fields, Observed};
pub use inference::{InputTypes, type_of_records};

pub use crate::function::{Gives, Operand};
