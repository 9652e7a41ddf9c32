//! A relation: its rows, their schema and their order.

use freshet_plan::{Expr, Node, SortKey};

use super::types::Schema;

#[derive(Clone)]
pub struct Relation {
    /// A column for each field, or one column of tuples if there is no schema. Any further columns only serve
    /// the order.
    pub node: Node,
    pub schema: Option<Schema>,
    pub order: Vec<SortKey>,
}

impl Relation {
    pub fn unordered(node: Node, schema: Option<Schema>) -> Relation {
        Relation { node, schema, order: Vec::new() }
    }

    /// The same fields in the same order, for other rows.
    pub fn with_node(&self, node: Node) -> Relation {
        Relation { node, ..self.clone() }
    }

    /// How many columns hold fields.
    pub fn width(&self) -> usize {
        self.schema.as_ref().map_or(1, |fields| fields.len())
    }

    pub fn columns(&self) -> Vec<Expr> {
        Expr::columns(0..self.width())
    }

    /// The rows, without the columns that only serve the order.
    pub fn rows(&self) -> Node {
        if self.node.width() == self.width() { self.node.clone() } else { self.node.project(self.columns()) }
    }

    /// The row as one tuple.
    pub fn tuple(&self) -> Expr {
        if self.schema.is_some() { Expr::Tuple(self.columns()) } else { Expr::Column(0) }
    }

    pub fn is_in_file_order(&self) -> bool {
        self.order.is_empty() && self.node.is_in_file_order()
    }

    /// The same rows, with their file order, if they have it, as an order that outlasts any operation.
    pub fn with_file_order(&self) -> Relation {
        if self.is_in_file_order() {
            self.by_position(self.rows().with_file_position())
        } else {
            self.clone()
        }
    }

    /// These fields for rows that end in the two columns of a file position.
    pub fn by_position(&self, node: Node) -> Relation {
        let order = [self.width(), self.width() + 1].map(SortKey::ascending).to_vec();
        Relation { node, schema: self.schema.clone(), order }
    }

    /// The same rows, ordered also by each field.
    pub fn with_ties_broken(&self) -> Relation {
        let others = (0..self.width()).filter(|column| self.order.iter().all(|key| key.column != *column));
        Relation {
            order: self.order.iter().copied().chain(others.map(SortKey::ascending)).collect(),
            ..self.clone()
        }
    }

    /// Other fields for each row, in this relation's order.
    pub fn project(&self, mut columns: Vec<Expr>, schema: Option<Schema>) -> Relation {
        let order = self
            .order
            .iter()
            .map(|key| sort_key(&mut columns, Expr::Column(key.column), key.descending))
            .collect();
        Relation { node: self.node.project(columns), schema, order }
    }
}

/// Orders by the column that is `key`, which is added if there is none.
pub fn sort_key(columns: &mut Vec<Expr>, key: Expr, descending: bool) -> SortKey {
    let is_key = |column: &Expr| matches!((column, &key), (Expr::Column(a), Expr::Column(b)) if a == b);
    let column = columns.iter().position(is_key).unwrap_or(columns.len());
    if column == columns.len() {
        columns.push(key);
    }
    SortKey { column, descending }
}
