//! The types of columns in text, each decided from all its values in all files of a read.

pub mod dates;
pub mod folders;
pub mod kind;
pub mod marks;
pub mod numbers;
pub mod terms;
