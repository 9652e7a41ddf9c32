//! Operations that a package offers to a language with schemas, whose rows are columns and not records.

use std::ops::Range;

use crate::diagnostic::{ScriptFault, Span};
use crate::host::Host;
use crate::primitive::Node;
use crate::value::Value;

/// Rows with a name for each column.
#[derive(Clone)]
pub struct Table {
    pub node: Node,
    pub names: Vec<String>,
}

/// One use of a [`TableOperation`].
pub struct Request<'a> {
    pub host: &'a dyn Host,
    pub inputs: &'a [Table],
    /// As the operation documents them.
    pub arguments: &'a [Value],
    pub span: &'a Span,
    /// The place in the script of a part of the first argument, which is a text.
    pub locate: &'a dyn Fn(Range<usize>) -> Span,
}

pub type TableOperation = fn(&Request) -> Result<Table, ScriptFault>;
