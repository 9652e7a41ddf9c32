//! An output is one end of a plan: a node, the order of its rows, and the sink that takes them.

use std::sync::Arc;

use crate::diagnostic::Span;
use crate::primitive::{Node, SortKey};
use crate::sink::Sink;

#[derive(Clone)]
pub struct Output {
    pub node: Node,
    /// How many of the first columns are written. Any others only serve the order.
    pub width: usize,
    /// Ties go by the written columns. With no order, rows keep file order if they have it and are else sorted.
    pub order: Vec<SortKey>,
    pub sink: Arc<dyn Sink>,
    pub span: Span,
    /// The node before any rule rewrote it, if the sink takes its columns from that node's type.
    pub as_written: Option<Node>,
    /// The same node with its [guesses](crate::guess), if the optimiser has made one.
    pub guessed: Option<Node>,
}

impl Output {
    /// An output of a plan that no rule has rewritten yet.
    pub fn new(node: Node, width: usize, order: Vec<SortKey>, sink: Arc<dyn Sink>, span: Span) -> Self {
        Output { node, width, order, sink, span, as_written: None, guessed: None }
    }

    /// The outputs with their guesses, if they have any.
    pub fn all_guessed(outputs: &[Output]) -> Option<Vec<Output>> {
        let guessed = |output: &Output| Some(Output { node: output.guessed.clone()?, ..output.clone() });
        outputs.iter().map(guessed).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
    }
}
