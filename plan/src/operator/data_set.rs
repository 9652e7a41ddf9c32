//! Data sets: what operators take and give.

use crate::builtins;
use crate::expr::Expr;
use crate::primitive::{Node, SortKey};

/// A bag of records, perhaps in an order.
#[derive(Clone)]
pub struct DataSet {
    /// Column 0 is the record, which is never missing. Any others only serve the order.
    pub node: Node,
    /// Empty unless the data set is ordered.
    pub order: Vec<SortKey>,
}

impl DataSet {
    /// The unordered data set of a node with one column.
    pub fn new(node: Node) -> Self {
        assert_eq!(node.width(), 1, "a record is one column");
        DataSet { node, order: Vec::new() }
    }

    /// The unordered data set of `record` for each row of the node, less the rows where that is missing.
    pub fn from_rows(node: &Node, record: Expr) -> Self {
        DataSet::new(present(node, vec![record]))
    }

    /// The records alone, in one column.
    pub fn records(&self) -> Node {
        if self.node.width() == 1 { self.node.clone() } else { self.node.project(vec![Expr::Column(0)]) }
    }

    /// The columns that serve the order.
    pub fn hidden_columns(&self) -> Vec<Expr> {
        Expr::columns(1..self.node.width())
    }

    /// The records for which the condition on column 0 holds, in their order.
    pub fn filter(&self, condition: Expr) -> Self {
        DataSet { node: self.node.filter(condition), order: self.order.clone() }
    }

    /// An expression on column 0 for each record, unless it is missing, in the records' order.
    pub fn transform(&self, record: Expr) -> Self {
        if matches!(record, Expr::Column(0)) {
            return self.clone();
        }
        let node = present(&self.node, [vec![record], self.hidden_columns()].concat());
        DataSet { node, order: self.order.clone() }
    }
}

/// The columns, for the rows in which the first is not missing.
fn present(node: &Node, columns: Vec<Expr>) -> Node {
    let certain = columns[0].is_never_missing();
    let node = node.project(columns);
    if certain { node } else { node.filter(builtins::exists(Expr::Column(0))) }
}
