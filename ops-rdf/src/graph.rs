//! Graphs as plans: plain triples, and triples grouped on one of their places.

use freshet_plan::primitive::{Primitive, Step};
use freshet_plan::{ArrayOp, Cost, Expr, Grouped, Node};

pub const PLACES: [&str; 3] = ["subject", "predicate", "object"];

/// How far down a plan is searched for where its triples come from. Unions can double its paths at each level.
pub const SEARCH_DEPTH: usize = 10;

pub struct Graph {
    /// Three columns. A triple may be there many times.
    pub triples: Node,
    /// The same graph as [`tuplify`] gives it, and the place of its key, if it came that way.
    pub groups: Option<(Node, usize)>,
}

/// The places other than `on`, in order.
pub fn other_places(on: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][on]
}

/// Each term at the place, with the sorted distinct pairs of the terms beside it.
pub fn tuplify(triples: &Node, on: usize) -> Node {
    let item = Expr::Tuple(Expr::columns(other_places(on)));
    Node::group(vec![Grouped { node: triples.clone(), keys: Expr::columns([on]), item }])
        .project(vec![Expr::Column(0), Expr::Column(1).over(ArrayOp::Distinct)])
}

/// The three terms of a key and one of its pairs.
pub fn triple_of(key: Expr, pair: &Expr, on: usize) -> Vec<Expr> {
    let mut terms = vec![pair.clone().index(0), pair.clone().index(1)];
    terms.insert(on, key);
    terms
}

/// Whether the steps call no user code or other costly function.
pub fn are_cheap(steps: &[Step]) -> bool {
    let is_costly = |expr: &Expr| matches!(expr, Expr::Call(it, ..) if it.traits().cost != Cost::Cheap);
    !steps.iter().flat_map(Step::exprs).any(|expr| expr.contains(is_costly))
}

impl Graph {
    pub fn of_triples(triples: &Node) -> Graph {
        Graph { triples: with_repeats(triples, SEARCH_DEPTH), groups: None }
    }

    /// From keys and their bags of pairs. Only [`tuplify`] is trusted to give each key and each pair once.
    pub fn of_groups(groups: &Node, on: usize) -> Graph {
        let mut unfiltered = groups;
        while let Primitive::Map(steps) = unfiltered.primitive()
            && steps.iter().all(|step| matches!(step, Step::Filter(_)))
        {
            unfiltered = &unfiltered.inputs()[0];
        }
        let grouped = std::iter::successors(Some(unfiltered), |node| node.inputs().first()).nth(3);
        let grouped =
            grouped.filter(|triples| tuplify(triples, on).fingerprint() == unfiltered.fingerprint());
        let triples = match grouped {
            Some(triples) if unfiltered.fingerprint() == groups.fingerprint() => triples.clone(),
            _ => groups.unnest(1, false).project(triple_of(Expr::Column(0), &Expr::Column(1), on)),
        };
        Graph { triples, groups: grouped.map(|_| (groups.clone(), on)) }
    }
}

/// The same set of rows, without the index that makes a whole file's triples distinct.
fn with_repeats(node: &Node, depth: usize) -> Node {
    let inputs = || node.inputs().iter().map(|input| with_repeats(input, depth - 1)).collect();
    match (node.primitive(), node.inputs()) {
        _ if depth == 0 => node.clone(),
        (Primitive::Map(steps), _) if are_cheap(steps) => node.with_inputs(inputs()),
        (Primitive::Concat, _) if node.is_append_only() => node.with_inputs(inputs()),
        (Primitive::Reduce(_), [source])
            if source.inputs().is_empty()
                && source.width() == 3
                && source.distinct().fingerprint() == node.fingerprint() =>
        {
            source.clone()
        }
        _ => node.clone(),
    }
}
