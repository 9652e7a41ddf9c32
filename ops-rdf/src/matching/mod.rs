//! Solves graph patterns by joins and loops.

mod blocks;
mod groups;
mod intersection;
mod order;
mod paths;
mod sample;
mod solutions;
mod star;
mod statistics;

use freshet_plan::{Host, Node, ScriptFault, Span};

use self::groups::Solver;
use crate::graph::Graph;
use crate::pattern::GraphPattern;

/// A row for each solution, with a column for each variable.
pub fn solve(
    host: &dyn Host,
    graph: &Graph,
    wanted: &GraphPattern,
    span: &Span,
) -> Result<Node, ScriptFault> {
    Ok(Solver { host, graph, span }.group(&wanted.group, None)?.keeping(&wanted.variables).node)
}
