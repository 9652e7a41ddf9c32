//! Operations on rows in an order: scans, quantiles, and joins on inequalities.
//!
//! They share one idea. A row becomes an **item**, bytes that sort as the rows should. The items of a large key are cut
//! into **ranges**, and a small key is a single range. Each range is one bag of a Reduce, which one function works
//! through, and only the summaries of the ranges are gathered. So no key is too large for a worker, and a change costs
//! only the ranges that it touches.

mod cuts;
mod items;
mod pairs;
mod quantiles;
mod scan;
mod tables;

use std::hash::Hash;

pub use pairs::Compared;
pub use quantiles::{around_in_array, around_quantile, quantile_in};
pub use scan::{Base, Frame, Look, Scan, Taken};

use crate::builtins::call;
use crate::expr::Expr;
use crate::function::Function;
use crate::primitive::{Aggregate, Measure, Node, Primitive, Reduce};
use crate::value::Value;

/// How keys are cut into ranges. It alters the cost, never the result.
#[derive(Clone, Copy, Debug)]
pub struct Cutting {
    /// One of so many rows is sampled. A range has about ten times as many.
    pub rows_per_sample: u64,
    /// Whether the inputs can change after they were first read, as with saved state.
    pub incremental: bool,
}

impl Cutting {
    /// Ranges of about ten thousand rows.
    pub fn new(incremental: bool) -> Self {
        Cutting { rows_per_sample: 1024, incremental }
    }
}

/// A call of a function that raises no fault. `settings` must hold all that the body has captured.
fn step(
    name: &str,
    settings: impl Hash,
    arguments: Vec<Expr>,
    body: impl Fn(&[&Value]) -> Value + Send + Sync + 'static,
) -> Expr {
    let function = Function::new(name, .., "A step of an operation in order", move |it| Ok(body(it)));
    call(&function.depending_on(("ordered", settings)), arguments)
}

/// The first `keys` columns, and the sorted bag of the next one.
fn bags(rows: Node, keys: usize) -> Node {
    reduced(rows, keys, Measure::Bag(keys))
}

fn reduced(rows: Node, keys: usize, measure: Measure) -> Node {
    let aggregates = vec![Aggregate { input: 0, measure }];
    Node::new(Primitive::Reduce(Reduce { keys, aggregates, always: false }), vec![rows])
}

/// The first elements of the tuple in a column.
fn parts(column: usize, count: usize) -> Vec<Expr> {
    (0..count as i64).map(|at| Expr::Column(column).index(at)).collect()
}

fn int(value: &Value) -> i64 {
    if let Value::Int(int) = value { *int } else { 0 }
}

#[inline]
fn bytes(value: &Value) -> &[u8] {
    if let Value::Bytes(bytes) = value { bytes } else { &[] }
}
