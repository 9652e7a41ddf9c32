//! A whole script, as its front end hands it on.

use std::fmt;
use std::sync::Arc;

use crate::diagnostic::Span;
use crate::primitive::{Node, Primitive, SortKey};
use crate::sink::Sink;
use crate::source::Source;

#[derive(Clone, Default)]
pub struct Plan {
    /// The operator plan: what the script applied, in order.
    pub operators: Vec<OperatorUse>,
    /// The primitive plan, by its ends.
    pub outputs: Vec<Output>,
}

#[derive(Clone)]
pub struct Output {
    pub node: Node,
    /// How many of the first columns are written. Any others only serve the order.
    pub width: usize,
    /// Ties go by the written columns. With no order, rows keep file order if they have it and are else sorted.
    pub order: Vec<SortKey>,
    pub sink: Arc<dyn Sink>,
    pub span: Span,
}

impl Plan {
    pub fn sources(&self) -> Vec<Arc<dyn Source>> {
        let nodes = Node::all_under(self.outputs.iter().map(|output| &output.node));
        let source = |node: &Node| {
            if let Primitive::Source(source, _) = node.primitive() { Some(Arc::clone(source)) } else { None }
        };
        nodes.iter().filter_map(source).collect()
    }
}

/// One application of an operator.
#[derive(Clone, Debug)]
pub struct OperatorUse {
    pub name: String,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Its properties, as written.
    pub details: String,
    /// How many composite operators or script functions it lies within.
    pub depth: usize,
    pub span: Span,
}

impl fmt::Display for OperatorUse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{:<3} {}", self.span.file(), self.span.line(), "  ".repeat(self.depth))?;
        if !self.outputs.is_empty() {
            write!(f, "{} = ", self.outputs.join(", "))?;
        }
        write!(f, "{}({})", self.name, self.inputs.join(", "))?;
        self.details.split_whitespace().try_for_each(|word| write!(f, " {word}"))
    }
}
