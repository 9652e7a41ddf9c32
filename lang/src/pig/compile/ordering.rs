//! ORDER, LIMIT and RANK.

use freshet_plan::primitive::Primitive;
use freshet_plan::{Expr, Grouped, Node, SortKey, Span, Summary};

use super::Compiler;
use crate::pig::Result;
use crate::pig::relation::{Relation, sort_key};
use crate::pig::syntax::{Expression, OrderKey};
use crate::pig::types::Type;
use crate::pig::typing::{Fields, Scope, Typed};

impl Compiler<'_> {
    /// Only notes the order. Whatever needs it sorts.
    pub(super) fn order(&self, input: &Relation, keys: &[OrderKey]) -> Result<Relation> {
        let mut columns = input.columns();
        let keys = self.scope(input).order(keys)?.into_iter();
        let order = keys.map(|(key, descending)| sort_key(&mut columns, key, descending)).collect();
        let node = if columns.len() == input.width() { input.rows() } else { input.node.project(columns) };
        Ok(Relation { node, schema: input.schema.clone(), order })
    }

    pub(super) fn limit(&self, input: &Relation, count: &Expression) -> Result<Relation> {
        Ok(match Scope::new(&self.definitions, Fields::Known(Vec::new())).row_count(count)? {
            (_, Some(0)) => input.with_node(input.node.filter(Expr::constant(false))),
            (_, Some(limit)) if input.is_in_file_order() => {
                input.by_position(input.rows().first_in_file(limit))
            }
            (_, Some(limit)) => input.with_node(input.node.top(Vec::new(), &input.order, 0, limit)),
            (scalar, None) => {
                let input @ Relation { node, order, .. } = &input.with_file_order();
                let is_early =
                    self.library().call("<", vec![Expr::Column(node.width()), scalar], &count.span)?;
                input.with_node(node.numbered(order).filter(is_early).project(node.columns()))
            }
        })
    }

    pub(super) fn rank(
        &self,
        name: &str,
        input: &Relation,
        keys: &[OrderKey],
        dense: bool,
        span: &Span,
    ) -> Result<Relation> {
        let node = if !keys.is_empty() {
            first_positions(input, self.scope(input).order(keys)?, dense, span)
        } else {
            let Relation { node, order, .. } = input.with_file_order();
            node.numbered(&order)
        };
        let position = node.width() - 1;
        let rank = self.library().call("long +", vec![Expr::Column(position), Expr::constant(1)], span)?;
        let rank = Typed::new(rank, Type::Long).named(Some(format!("rank_{name}")));
        let fields =
            self.library().concatenate(vec![Fields::Known(vec![rank]), Fields::of_relation(input)], span)?;
        Ok(fields.of_each(&Relation { node, schema: None, order: vec![SortKey::ascending(position)] }))
    }
}

/// Each row, followed by the number of rows (if `dense`, of distinct keys) that come before its key.
fn first_positions(input: &Relation, keys: Vec<(Expr, bool)>, dense: bool, span: &Span) -> Node {
    let order: Vec<_> =
        keys.iter().enumerate().map(|(column, key)| SortKey { column, descending: key.1 }).collect();
    let keys: Vec<_> = keys.into_iter().map(|(key, _)| key).collect();
    let (count, only_keys) = (keys.len(), input.node.project(keys.clone()));
    let positions = if dense {
        only_keys.distinct().numbered(&order)
    } else {
        let ties = Grouped {
            node: only_keys.numbered(&order),
            keys: only_keys.columns(),
            item: Expr::Column(count),
        };
        Node::group(vec![ties])
            .project([only_keys.columns(), vec![Expr::Column(count).summarise(Summary::Min, span)]].concat())
    };
    Node::new(
        Primitive::Join { keys: count },
        vec![input.node.project([keys, input.columns()].concat()), positions],
    )
}
