//! Solves a block of triple patterns and paths by joins.

use freshet_plan::{Host, Node, ScriptFault, Span};

use super::paths::Walker;
use super::solutions::Solutions;
use super::statistics::{Estimate, Statistics};
use super::{intersection, order, star};
use crate::graph::Graph;
use crate::pattern::{Block, PathPattern, Pattern, Slot};

/// Copies multiply in a join. With this many factors, it takes millions of repeats of each triple to overflow.
const MOST_REPEATING_FACTORS: usize = 3;

/// Joins the solutions `so_far` with those of the block. What shares a variable with them comes first, so that a cross product
/// comes last.
pub fn extend(
    host: &dyn Host,
    graph: &Graph,
    mut so_far: Option<Solutions>,
    block: &Block,
    span: &Span,
) -> Result<Solutions, ScriptFault> {
    let (mut parts, mut paths) =
        (connected_parts(host, graph, &block.patterns, span), Vec::from_iter(&block.paths));
    while parts.len() + paths.len() > 0 {
        let is_known = |name: &String| so_far.as_ref().is_some_and(|it| it.variables.contains(name));
        let part = parts.iter().position(|part| part.variables.iter().any(is_known));
        let is_anchored = |path: &&PathPattern| {
            path.ends.iter().any(|end| matches!(end, Slot::Variable(name) if is_known(name)))
        };
        let next = match (part, paths.iter().position(is_anchored)) {
            (Some(part), _) => parts.remove(part),
            (None, None) if !parts.is_empty() => parts.remove(0),
            (None, path) => Walker { triples: &graph.triples, span }
                .solve(paths.remove(path.unwrap_or(0)), so_far.as_ref())?,
        };
        so_far = Some(next.joined_to(so_far));
    }
    Ok(so_far.unwrap_or_else(Solutions::unit))
}

/// The solutions of each set of patterns that variables connect, the fewest first.
fn connected_parts(host: &dyn Host, graph: &Graph, patterns: &[Pattern], span: &Span) -> Vec<Solutions> {
    if patterns.is_empty() {
        return Vec::new();
    }
    if let Some(star) = graph.groups.as_ref().and_then(|(groups, on)| star::solve(groups, *on, patterns)) {
        let variables = star.variables.iter().filter(|name| !name.starts_with('('));
        return vec![star.keeping(&Vec::from_iter(variables.cloned()))];
    }
    let statistics = Statistics::of(host, &graph.triples, patterns);
    let joiner = Joiner { triples: &graph.triples, patterns, statistics: &statistics, span };
    order::components(&statistics.estimates).into_iter().map(|order| joiner.join(order)).collect()
}

struct Joiner<'a> {
    triples: &'a Node,
    patterns: &'a [Pattern],
    statistics: &'a Statistics,
    span: &'a Span,
}

impl Joiner<'_> {
    fn matches(&self, pattern: usize) -> Solutions {
        Solutions::of_pattern(self.triples, &self.patterns[pattern])
    }

    /// The distinct solutions of connected patterns.
    fn join(&self, mut order: Vec<usize>) -> Solutions {
        let (first, estimates) = (order.remove(0), &self.statistics.estimates);
        let (mut so_far, mut estimate) = (self.matches(first), estimates[first].clone());
        while !order.is_empty() {
            let next = order.remove(0);
            let (matches, joined) = (self.matches(next), estimate.joined(&estimates[next]));
            let closes = |other: &usize| intersection::applies(&so_far, &matches, &self.matches(*other));
            if let Some(place) = order.iter().position(closes) {
                let other = order.remove(place);
                so_far = intersection::join(&so_far.distinct(), [matches, self.matches(other)], self.span);
                estimate = joined.joined(&estimates[other]);
                continue;
            }
            if so_far.repeating_factors >= MOST_REPEATING_FACTORS {
                so_far = so_far.distinct();
            }
            so_far = match self.shrinks(&joined, [&estimate, &estimates[next]]) {
                true => so_far.join(&matches),
                false => so_far.distinct().join(&matches.distinct()),
            };
            estimate = joined;
        }
        so_far.distinct()
    }

    /// If so, repeated triples are cheaper to drop after the join than before it.
    fn shrinks(&self, joined: &Estimate, [left, right]: [&Estimate; 2]) -> bool {
        self.statistics.are_sampled && joined.rows <= left.rows + right.rows
    }
}
