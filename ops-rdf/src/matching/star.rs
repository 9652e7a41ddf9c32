//! Patterns that all have the key of a grouped graph in its place. Each group holds its own solutions.

use freshet_plan::{Expr, Node};

use super::solutions::{Solutions, conditions};
use crate::graph::triple_of;
use crate::pattern::{Pattern, Slot};

/// None unless the patterns are such a star.
pub fn solve(groups: &Node, on: usize, patterns: &[Pattern]) -> Option<Solutions> {
    let centre = &patterns[0].0[on];
    if patterns.iter().any(|pattern| pattern.0[on] != *centre) {
        return None;
    }
    let key = if let Slot::Variable(name) = centre { name.as_str() } else { "(key)" };
    let variables = vec![key.to_owned(), "(pairs)".to_owned()];
    let mut so_far =
        Solutions { node: groups.clone(), variables, optional: Default::default(), repeating_factors: 0 };
    let mut waiting = Vec::from_iter(patterns);
    while !waiting.is_empty() {
        // Those that add fewest variables drop groups soonest.
        let added = |it: &Pattern| it.variables().filter(|(_, name)| so_far.column(name).is_none()).count();
        let next = (0..waiting.len()).min_by_key(|&place| added(waiting[place]))?;
        so_far = extended(&so_far, waiting.remove(next), on);
    }
    Some(so_far)
}

fn extended(so_far: &Solutions, pattern: &Pattern, on: usize) -> Solutions {
    let fitting = Expr::Column(1).keep(|pair| {
        let all = conditions(pattern, &triple_of(Expr::Column(0), &pair, on), |name| so_far.column(name));
        all.into_iter().fold(Expr::TRUE, Expr::and)
    });
    let last = so_far.node.width();
    let terms = triple_of(Expr::Column(0), &Expr::Column(last), on);
    let (mut columns, mut variables) = (so_far.node.columns(), so_far.variables.clone());
    for (place, name) in pattern.variables().filter(|(_, name)| so_far.column(name).is_none()) {
        columns.push(terms[place].clone());
        variables.push(name.clone());
    }
    let node = so_far.node.extend(vec![fitting]).unnest(last, false).project(columns);
    Solutions { node, variables, optional: Default::default(), repeating_factors: 0 }
}
