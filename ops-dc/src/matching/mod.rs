//! Forms the pairs of records that are worth comparing.
//!
//! Each record becomes an item ([`items`]), and passes form candidate pairs of items ([`candidates`]).

pub mod blocks;
mod bounds;
pub mod candidates;
pub mod items;
mod keys;
pub mod pair_scope;
pub mod records;
mod screen;
mod signatures;

use freshet_plan::{Expr, Node, Span, Value};

pub use blocks::Pairing;

use crate::steps::{call, step};

/// The rows of [`crate::graph::Graph::edges`] for pairs of ids, with repeats.
pub fn edges(pairs: &Node, [left, right]: [Expr; 2], pairing: Pairing, span: &Span) -> Node {
    if pairing == Pairing::Across {
        return pairs.project(vec![left, right]);
    }
    pairs.project(in_order(left, right, span).into())
}

/// The smaller of two values and the other.
pub fn in_order(a: Expr, b: Expr, span: &Span) -> [Expr; 2] {
    [(&a, &b), (&b, &a)]
        .map(|(x, y)| Expr::choose(is_in_order(a.clone(), b.clone(), span), x.clone(), y.clone()))
}

pub fn is_in_order(a: Expr, b: Expr, span: &Span) -> Expr {
    call(step("in_order", |it| Ok(Value::cmp_spelled(it[0], it[1]).is_le().into())), [a, b], span)
}
