//! Values, expressions, operators, primitives and rewrite rules.
//!
//! This crate is internal to freshet and makes no promise of stability.

mod batch;
pub mod bits;
mod build;
pub mod builtins;
pub mod command;
mod diagnostic;
pub mod display;
mod expr;
mod fault;
pub mod fields;
mod fingerprint;
pub mod footprint;
pub mod format;
pub mod formulas;
mod function;
mod host;
pub mod json;
pub mod limits;
mod lock;
pub mod operator;
mod package;
mod passwords;
pub mod pig_text;
mod plan;
pub mod primitive;
pub mod private;
pub mod records;
pub mod row;
pub mod rules;
pub mod sink;
pub mod source;
pub mod stream;
pub mod sum;
pub mod table;
pub mod terminal;
#[cfg(test)]
mod testing;
pub mod types;
pub mod user_code;
pub mod value;
mod variable;

pub use batch::{BATCH_ROWS, Batch, BatchBuilder, Column};
pub use build::{Clashes, Grouped};
pub use diagnostic::{RunError, Script, ScriptFault, Span, counted, nearest};
pub use expr::{ArrayOp, ColumnPath, Expr, Key, Lambda, Local, Member, Summary};
pub use fault::{Fault, Faults, Raised, Tally};
pub use fingerprint::Fingerprint;
pub use function::{Body, Cost, Equality, Function, Outcome};
pub use host::Host;
pub use lock::lock;
pub use package::{Package, Registry};
pub use passwords::without_passwords;
pub use plan::{OperatorUse, Output, Plan, Stage};
pub use primitive::{Node, SortKey};
pub use row::{Row, Text};
pub use value::Value;
pub use variable::Variable;
