//! Follows property paths. A path is followed only from the terms that are known for one of its ends, if there are any.

use freshet_plan::build::Loop;
use freshet_plan::primitive::{Primitive, Rounds};
use freshet_plan::{Expr, Node, ScriptFault, Span, builtins};

use super::solutions::Solutions;
use crate::pattern::{Path, PathPattern, Pattern, Slot};

/// A collection of walks has two columns: the term that each began at, and the one that it has reached.
type Walks = Result<Node, ScriptFault>;

pub struct Walker<'a> {
    pub triples: &'a Node,
    pub span: &'a Span,
}

/// The triples that have all their terms.
fn whole(triples: &Node) -> Node {
    triples.columns().into_iter().fold(triples.clone(), |rows, term| rows.filter(builtins::not_null(term)))
}

fn standing(terms: &Node) -> Node {
    terms.project(Expr::columns([0, 0]))
}

/// Each walk, followed by each of the steps that start at its end.
fn extended(walks: &Node, steps: &Node) -> Node {
    Node::new(Primitive::Join { keys: 1 }, vec![walks.project(Expr::columns([1, 0])), steps.clone()])
}

impl Walker<'_> {
    /// The solutions of the pattern, or at least those that can join the ones `so_far`.
    pub fn solve(
        &self,
        PathPattern { ends, path }: &PathPattern,
        so_far: Option<&Solutions>,
    ) -> Result<Solutions, ScriptFault> {
        let constant = |end: usize| match &ends[end] {
            Slot::Term(term) => Some((end, Node::rows(1, vec![vec![term.as_str().into()]]))),
            Slot::Variable(_) => None,
        };
        let bound = |end: usize| {
            let (Slot::Variable(name), Some(known)) = (&ends[end], so_far) else { return None };
            let terms = known
                .node
                .project(vec![known.column(name).filter(|_| !known.optional.contains(name))?])
                .distinct();
            // A variable stands only for the subjects and objects of the graph, even where the path takes no step.
            let in_graph =
                || extended(&standing(&terms), &standing(&self.all_terms())).project(Expr::columns([0]));
            Some((end, if path.may_be_empty() { in_graph() } else { terms.clone() }))
        };
        let start = (0..2).find_map(constant).or_else(|| (0..2).find_map(bound));
        let first = start.as_ref().map_or(0, |(end, _)| *end);
        let walks = self.follow(start.map(|(_, terms)| standing(&terms)).as_ref(), path, first == 1)?;
        let (link, columns) = ("(path)", Expr::columns([first, 1 - first]));
        let triples = walks.project(vec![columns[0].clone(), Expr::constant(link), columns[1].clone()]);
        let pattern = Pattern([ends[0].clone(), Slot::Term(link.to_owned()), ends[1].clone()]);
        Ok(Solutions::of_pattern(&triples, &pattern))
    }

    fn all_terms(&self) -> Node {
        Node::concat([0, 2].map(|place| whole(self.triples).project(Expr::columns([place]))).into())
            .distinct()
    }

    /// Goes on from the `walks`, or else from every term.
    fn follow(&self, walks: Option<&Node>, path: &Path, is_backward: bool) -> Walks {
        let ends = Expr::columns(if is_backward { [2, 0] } else { [0, 2] });
        let is_predicate =
            |predicate: &String| builtins::equal(Expr::Column(1), Expr::constant(&**predicate));
        let steps = match path {
            Path::Link(predicate) => {
                whole(&self.triples.filter(is_predicate(predicate))).project(ends).distinct()
            }
            Path::Except(predicates) => {
                let is_other =
                    |predicate| Expr::choose(is_predicate(predicate), Expr::constant(false), Expr::TRUE);
                let others =
                    predicates.iter().fold(whole(self.triples), |rows, it| rows.filter(is_other(it)));
                others.project(ends).distinct()
            }
            Path::Inverse(path) => return self.follow(walks, path, !is_backward),
            Path::Either(paths) => {
                return paths
                    .iter()
                    .map(|it| self.follow(walks, it, is_backward))
                    .collect::<Result<_, _>>()
                    .map(Node::concat);
            }
            Path::Sequence(paths) => {
                let (mut walks, mut paths) = (walks.cloned(), Vec::from_iter(paths));
                if is_backward {
                    paths.reverse();
                }
                for path in paths {
                    walks = Some(self.follow(walks.as_ref(), path, is_backward)?);
                }
                return Ok(walks.expect("a sequence has parts"));
            }
            Path::Repeated { path, may_skip, may_go_on } => {
                let starts = walks.map(|walks| standing(&walks.project(Expr::columns([1])).distinct()));
                let skipped = may_skip.then(|| starts.clone().unwrap_or_else(|| standing(&self.all_terms())));
                let once = self.follow(starts.as_ref(), path, is_backward)?;
                let reached = if *may_go_on { self.closure(&once, path, is_backward)? } else { once };
                Node::concat(skipped.into_iter().chain([reached]).collect()).distinct()
            }
        };
        Ok(walks.map_or(steps.clone(), |walks| extended(walks, &steps)))
    }

    /// All walks that begin with one of these, and take the path any number of times more.
    fn closure(&self, first: &Node, path: &Path, is_backward: bool) -> Walks {
        let steps = self.follow(None, path, is_backward)?.distinct();
        let repeated = Loop::begin(&first.distinct(), std::slice::from_ref(&steps), 0, self.span)?;
        let next =
            Node::concat(vec![repeated.current.clone(), extended(&repeated.current, &steps)]).distinct();
        // A graph has only so many pairs of terms, so this loop always settles.
        repeated.end(next, Rounds::AtMost(u64::MAX))
    }
}
