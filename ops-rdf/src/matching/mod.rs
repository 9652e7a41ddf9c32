//! Basic graph patterns as joins.

mod intersection;
mod order;
mod sample;
mod solutions;
mod star;
mod statistics;

use freshet_plan::{Host, Node, Span};

use crate::graph::Graph;
use crate::pattern::{GraphPattern, Pattern};
use solutions::Solutions;
use statistics::{Estimate, Statistics};

/// Copies multiply in a join. With this many factors, it takes millions of repeats of each triple to overflow.
const MOST_REPEATING_FACTORS: usize = 3;

/// A row for each solution, with a column for each variable.
pub fn solve(host: &dyn Host, graph: &Graph, wanted: &GraphPattern, span: &Span) -> Node {
    let patterns = &wanted.patterns;
    let star = graph.groups.as_ref().and_then(|(groups, on)| star::solve(groups, *on, patterns));
    let solutions = star.unwrap_or_else(|| {
        let statistics = Statistics::of(host, &graph.triples, patterns);
        let joiner = Joiner { triples: &graph.triples, patterns, statistics: &statistics, span };
        let parts = order::components(&statistics.estimates).into_iter().map(|order| joiner.join(order));
        parts.reduce(|left, right| left.join(&right)).expect("a pattern has a variable")
    });
    solutions.keeping(&wanted.variables).node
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
