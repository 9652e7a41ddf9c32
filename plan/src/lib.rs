//! Expressions, operators, primitives and rewrite rules.
//!
//! A package depends on this crate alone, so it passes on the items of `freshet-data` too.
//! This crate is internal to freshet and makes no promise of stability.

mod build;
pub mod builtins;
pub mod command;
pub mod display;
mod expr;
pub mod fields;
pub mod footprint;
pub mod format;
pub mod formulas;
mod function;
mod host;
pub mod operator;
mod package;
mod plan;
pub mod primitive;
pub mod records;
pub mod rules;
pub mod sink;
pub mod source;
pub mod stream;
pub mod table;
pub mod terminal;
pub mod types;
pub mod user_code;
mod variable;

pub use build::{Clashes, Grouped};
pub use expr::{ArrayOp, ColumnPath, Expr, Lambda, Local, Member};
pub use freshet_data::{
    BATCH_ROWS, Batch, BatchBuilder, Column, Fault, Faults, Fingerprint, Key, Outcome, Raised, Row, RunError,
    Script, ScriptFault, Span, Spelled, Summary, Tally, Text, Value, bits, counted, json, limits, lock,
    nearest, pig_text, private, row, sum, value, without_passwords,
};
use freshet_data::{batch, diagnostic, fault, fingerprint};
pub use function::{Body, Cost, Equality, Function};
pub use host::Host;
pub use package::{Package, Registry};
pub use plan::{OperatorUse, Output, Plan, Stage};
pub use primitive::{Node, SortKey};
pub use variable::Variable;
