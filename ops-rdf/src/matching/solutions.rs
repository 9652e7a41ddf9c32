//! Collections whose columns are variables, and their natural join.

use std::collections::BTreeSet;

use freshet_plan::primitive::Primitive;
use freshet_plan::{Expr, Node, builtins};

use crate::pattern::{Pattern, Slot};

#[derive(Clone)]
pub struct Solutions {
    pub node: Node,
    pub variables: Vec<String>,
    /// The variables that some rows have no value for.
    pub optional: BTreeSet<String>,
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
        Solutions {
            node: Node::concat(parts.iter().map(matches).collect()),
            variables,
            optional: BTreeSet::new(),
            repeating_factors: 1,
        }
    }

    /// The one solution that has no variable.
    pub fn unit() -> Solutions {
        Solutions {
            node: Node::rows(0, vec![Vec::new()]),
            variables: Vec::new(),
            optional: BTreeSet::new(),
            repeating_factors: 0,
        }
    }

    /// All solutions of all the parts.
    pub fn union(parts: &[Solutions]) -> Solutions {
        let mut variables = Vec::new();
        parts.iter().for_each(|part| {
            variables
                .extend(Vec::from_iter(part.variables.iter().filter(|it| !variables.contains(*it)).cloned()))
        });
        let may_lack = |name: &&String| {
            parts.iter().any(|part| part.column(name).is_none() || part.optional.contains(*name))
        };
        let padded = |part: &Solutions| {
            part.node.project(variables.iter().map(|it| part.column(it).unwrap_or(Expr::NULL)).collect())
        };
        let (node, optional) = (
            Node::concat(parts.iter().map(padded).collect()),
            variables.iter().filter(may_lack).cloned().collect(),
        );
        Solutions { node, variables, optional, repeating_factors: 1 }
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

    /// The distinct rows, whatever is known of them.
    pub fn as_set(&self) -> Solutions {
        Solutions { repeating_factors: 0, ..self.with_node(self.node.distinct()) }
    }

    pub fn joined_to(self, earlier: Option<Solutions>) -> Solutions {
        earlier.map_or(self.clone(), |earlier| earlier.join(&self))
    }

    /// Two solutions join if they agree on each variable that both have a value for.
    pub fn join(&self, other: &Solutions) -> Solutions {
        let (shared, added) = other.split_by(self);
        let is_optional = |name: &String| self.optional.contains(name) || other.optional.contains(name);
        let (loose, keys): (Vec<_>, Vec<_>) = shared.into_iter().partition(is_optional);
        let left = self.node.project([self.columns(&keys), self.node.columns()].concat());
        let right = other.node.project([&keys, &added, &loose].map(|names| other.columns(names)).concat());
        let variables = [self.variables.clone(), added].concat();
        let mut node = Node::new(Primitive::Join { keys: keys.len() }, vec![left, right]);
        let mut columns = Expr::columns(0..variables.len());
        for (name, theirs) in loose.iter().zip(Expr::columns(variables.len()..node.width())) {
            let own =
                &mut columns[variables.iter().position(|it| it == name).expect("the variable is shared")];
            let are_both_bound = builtins::not_null(own.clone()).and(builtins::not_null(theirs.clone()));
            node = node.filter(Expr::choose(
                are_both_bound,
                builtins::equal(own.clone(), theirs.clone()),
                Expr::TRUE,
            ));
            *own = Expr::choose(builtins::is_null(own.clone()), theirs, own.clone());
        }
        let is_certain = |name: &&String| {
            [self, other].iter().any(|it| it.column(name).is_some() && !it.optional.contains(*name))
        };
        Solutions {
            node: if loose.is_empty() { node } else { node.project(columns) },
            optional: variables.iter().filter(|name| !is_certain(name)).cloned().collect(),
            variables,
            repeating_factors: self.repeating_factors + other.repeating_factors,
        }
    }
}
