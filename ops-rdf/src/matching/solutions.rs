//! Collections whose columns are variables, and their natural join.

use freshet_plan::primitive::Primitive;
use freshet_plan::{Expr, Node, builtins};

use crate::pattern::{Pattern, Slot};

#[derive(Clone)]
pub struct Solutions {
    pub node: Node,
    pub variables: Vec<String>,
    /// How many of the collections joined here may repeat a row. With none, the rows are distinct.
    pub repeating_factors: usize,
}

/// What the terms of a triple must meet to fit the pattern, constants first. `bound` gives the values of variables
/// that have one already.
pub fn conditions(pattern: &Pattern, terms: &[Expr], bound: impl Fn(&str) -> Option<Expr>) -> Vec<Expr> {
    let (mut on_constants, mut on_variables) = (Vec::new(), Vec::new());
    for (place, (slot, term)) in pattern.0.iter().zip(terms.iter().cloned()).enumerate() {
        match slot {
            Slot::Term(constant) => on_constants.push(builtins::equal(term, Expr::constant(&**constant))),
            Slot::Variable(name) => {
                let earlier = pattern.0[..place].iter().position(|it| it == slot).map(|it| terms[it].clone());
                on_variables.push(match bound(name).or(earlier) {
                    Some(value) => builtins::equal(term, value),
                    None => builtins::not_null(term),
                });
            }
        }
    }
    [on_constants, on_variables].concat()
}

impl Solutions {
    /// The node does not depend on the names of the variables, so patterns that differ only in those share it.
    pub fn of_pattern(triples: &Node, pattern: &Pattern) -> Solutions {
        let (places, variables): (Vec<_>, _) =
            pattern.variables().map(|(at, name)| (at, name.clone())).unzip();
        let matches = |triples: &Node| {
            let conditions = conditions(pattern, &triples.columns(), |_| None).into_iter();
            conditions
                .fold(triples.clone(), |node, it| node.filter(it))
                .project(Expr::columns(places.clone()))
        };
        let is_union = matches!(triples.primitive(), Primitive::Concat) && triples.is_append_only();
        let parts = if is_union { triples.inputs() } else { std::slice::from_ref(triples) };
        Solutions { node: Node::concat(parts.iter().map(matches).collect()), variables, repeating_factors: 1 }
    }

    pub fn column(&self, variable: &str) -> Option<Expr> {
        self.variables.iter().position(|it| it == variable).map(Expr::Column)
    }

    pub fn columns(&self, variables: &[String]) -> Vec<Expr> {
        variables.iter().map(|it| self.column(it).expect("the variable is bound")).collect()
    }

    /// Those of its variables that `other` has too, and then the rest.
    pub fn split_by(&self, other: &Solutions) -> (Vec<String>, Vec<String>) {
        self.variables.iter().cloned().partition(|it| other.variables.contains(it))
    }

    pub fn with_node(&self, node: Node) -> Solutions {
        Solutions { node, ..self.clone() }
    }

    pub fn keeping(&self, variables: &[String]) -> Solutions {
        Solutions {
            variables: variables.to_vec(),
            ..self.with_node(self.node.project(self.columns(variables)))
        }
    }

    pub fn distinct(&self) -> Solutions {
        let node = if self.repeating_factors == 0 { self.node.clone() } else { self.node.distinct() };
        Solutions { repeating_factors: 0, ..self.with_node(node) }
    }

    pub fn join(&self, other: &Solutions) -> Solutions {
        let (keys, added) = other.split_by(self);
        let left = self.node.project([self.columns(&keys), self.node.columns()].concat());
        let right = other.node.project([other.columns(&keys), other.columns(&added)].concat());
        Solutions {
            node: Node::new(Primitive::Join { keys: keys.len() }, vec![left, right]),
            variables: [self.variables.clone(), added].concat(),
            repeating_factors: self.repeating_factors + other.repeating_factors,
        }
    }
}
