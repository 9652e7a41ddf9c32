//! Solves a group of a pattern by SPARQL's algebra, from left to right. A variable without a value is null.

use freshet_plan::primitive::Primitive;
use freshet_plan::{Expr, Host, Node, ScriptFault, Span, builtins};

use super::blocks;
use super::solutions::Solutions;
use crate::graph::Graph;
use crate::pattern::{Element, Group};

type Solved = Result<Solutions, ScriptFault>;

pub struct Solver<'a> {
    pub host: &'a dyn Host,
    pub graph: &'a Graph,
    pub span: &'a Span,
}

impl Solver<'_> {
    /// Within `EXISTS`, `outer` has the values that are put in for the variables, and each solution extends one of its rows.
    pub fn group(&self, group: &Group, outer: Option<&Solutions>) -> Solved {
        self.tested(self.elements(group, outer)?, group)
    }

    fn elements(&self, group: &Group, outer: Option<&Solutions>) -> Solved {
        let mut so_far = outer.cloned();
        for element in &group.elements {
            let left = so_far.clone().unwrap_or_else(Solutions::unit);
            so_far = Some(match element {
                Element::Block(block) => blocks::extend(self.host, self.graph, so_far, block, self.span)?,
                Element::Union(branches) => {
                    let branches =
                        branches.iter().map(|it| self.group(it, outer)).collect::<Result<Vec<_>, _>>()?;
                    Solutions::union(&branches).joined_to(so_far)
                }
                Element::Optional(optional) => {
                    // The tests of an optional group see the variables of both sides.
                    let (marked, marks) = marked(&left, &left.variables);
                    let matched = self.tested(marked.join(&self.elements(optional, outer)?), optional)?;
                    let unmatched = kept(&left, &left.variables, &matched, &marks, false);
                    let shown =
                        Vec::from_iter(matched.variables.iter().filter(|it| !marks.contains(it)).cloned());
                    Solutions::union(&[matched.keeping(&shown), unmatched])
                }
                Element::Minus(less) => minus(&left, &self.group(less, None)?),
            });
        }
        Ok(so_far.unwrap_or_else(Solutions::unit))
    }

    fn tested(&self, mut solutions: Solutions, group: &Group) -> Solved {
        for (must_exist, test) in &group.tests {
            let shared = Vec::from_iter(solutions.variables.iter().filter(|it| test.mentions(it)).cloned());
            let (outer, marks) = marked(&solutions.keeping(&shared).as_set(), &shared);
            solutions = kept(&solutions, &shared, &self.group(test, Some(&outer))?, &marks, *must_exist);
        }
        Ok(solutions)
    }
}

/// Adds a copy of each of the variables, which stays as it is when the variable gets a value. Gives the names of the copies too.
fn marked(solutions: &Solutions, variables: &[String]) -> (Solutions, Vec<String>) {
    let node = solutions.node.extend(solutions.columns(variables));
    let marks = Vec::from_iter((0..variables.len()).map(|place| format!("({} {place})", node.fingerprint())));
    (Solutions { node, variables: [&solutions.variables[..], &marks].concat(), ..solutions.clone() }, marks)
}

/// The solutions whose `variables` are, or are not, the `marks` of some witness.
fn kept(
    solutions: &Solutions,
    variables: &[String],
    witnesses: &Solutions,
    marks: &[String],
    is_wanted: bool,
) -> Solutions {
    let keyed = solutions.node.project([solutions.columns(variables), solutions.node.columns()].concat());
    let found =
        Node::new(Primitive::Join { keys: marks.len() }, vec![keyed, witnesses.keeping(marks).as_set().node]);
    solutions.with_node(if is_wanted { found } else { solutions.node.without(&found) })
}

/// Drops each solution that agrees with one of `less`, and shares a value with it.
fn minus(left: &Solutions, less: &Solutions) -> Solutions {
    let (shared, _) = left.split_by(less);
    if shared.is_empty() {
        return left.clone();
    }
    let [(own, own_marks), (other, other_marks)] =
        [left, less].map(|side| marked(&side.keeping(&shared).as_set(), &shared));
    let pairs = own.join(&other);
    let both = pairs.columns(&own_marks).into_iter().zip(pairs.columns(&other_marks));
    let share = both.fold(Expr::constant(false), |any, (own, other)| {
        Expr::choose(builtins::not_null(own).and(builtins::not_null(other)), Expr::TRUE, any)
    });
    kept(left, &shared, &pairs.with_node(pairs.node.filter(share)), &own_marks, false)
}
