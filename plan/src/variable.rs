//! The names that a script gives to its results, for the tools that look at a script step by step.

use std::collections::HashSet;
use std::sync::Arc;

use crate::diagnostic::Span;
use crate::output::Output;
use crate::primitive::{Node, Primitive, SortKey};
use crate::sink::Sink;
use crate::user_code::Dialect;

/// One assignment of a Meteor variable or a Pig alias.
#[derive(Clone)]
pub struct Variable {
    /// As it is written, so with a `$` in Meteor.
    pub name: String,
    pub span: Span,
    pub dialect: Dialect,
    /// Before any optimising.
    pub node: Node,
    pub order: Vec<SortKey>,
    /// The names of the first columns, for a relation with a schema. Else the first column holds a whole row.
    pub columns: Option<Vec<String>>,
}

impl Variable {
    /// How many columns are not there for the order alone.
    pub fn width(&self) -> usize {
        self.columns.as_ref().map_or(1, Vec::len)
    }

    pub fn output(&self, sink: Arc<dyn Sink>) -> Output {
        let Variable { node, order, span, .. } = self.clone();
        Output::new(node, self.width(), order, sink, span)
    }

    fn loads(&self, at: &Span) -> bool {
        let is_it = |node: &Node| matches!(node.primitive(), Primitive::Source(_, span) if span.is_same_site(at) && Arc::ptr_eq(span.script(), at.script()));
        Node::all_under([&self.node]).iter().any(is_it)
    }

    /// The places of those variables that `node` is made from directly.
    pub fn read_by(node: &Node, variables: &[Variable]) -> Vec<usize> {
        let (mut found, mut seen, mut waiting) = (Vec::new(), HashSet::new(), vec![node]);
        while let Some(node) = waiting.pop() {
            if seen.insert(node.fingerprint()) {
                match variables.iter().rposition(|it| it.node.fingerprint() == node.fingerprint()) {
                    Some(place) => found.push(place),
                    // That a step asks for the order of the files makes them none of its inputs.
                    None if matches!(node.primitive(), Primitive::Chunks) => {}
                    None if let Primitive::Source(_, span) = node.primitive() => {
                        // An operator may look through its input, to the files that it was loaded from.
                        found.extend(variables.iter().position(|variable| variable.loads(span)));
                    }
                    None => waiting.extend(node.inputs()),
                }
            }
        }
        found.sort_unstable();
        found.dedup();
        found
    }
}
