//! Keeps records that were judged different out of one cluster.
//!
//! Components are found as usual. Only one that holds both ends of such a verdict is gathered and built again, edge by
//! edge, without the edges that would join what must stay apart.

use std::collections::BTreeMap;

use freshet_plan::{Expr, Fault, Grouped, Node, Outcome, Span, Value, builtins};

use super::Verdicts;
use crate::steps::{call, items, step};

impl Verdicts {
    /// As [`Node::components`], but with different labels for any two ends that were judged different.
    pub fn components(&self, edges: &Node, span: &Span) -> Node {
        let labels = edges.components();
        // Gives rows that start with an end the label of that end, after their own two columns and the end again.
        let labelled = |rows: &Node, labels: &Node| {
            Node::join(&[rows.clone(), labels.clone()], builtins::equal(Expr::Column(0), Expr::Column(2)))
        };
        let equal = |a, b| builtins::equal(Expr::Column(a), Expr::Column(b));
        let different = self.different.filter(builtins::not(equal(0, 1)));
        let broken =
            Node::join(&[labelled(&different, &labels), labels.clone()], equal(1, 4).and(equal(3, 5)));
        let doubtful = Node::semi_join(&[labels.clone(), broken.project(Expr::columns([3]))], 0, equal(1, 2));

        let by_label = |rows: &Node| Grouped {
            node: labelled(rows, &doubtful),
            keys: vec![Expr::Column(3)],
            item: Expr::Tuple(Expr::columns(0..2)),
        };
        let parts = Node::group([&self.names, &self.same, &different, edges].map(by_label).into());
        let cut = step("keep_apart", |it| keep_apart(items(it[0]), items(it[1]), items(it[2]), items(it[3])));
        let relabelled =
            parts.project(vec![call(cut.may_fail(), Expr::columns(1..5), span)]).unnest(0, false);
        let relabelled = relabelled.project([0, 1].map(|part| Expr::Column(0).index(part)).into());
        Node::concat(vec![labels.without(&doubtful), relabelled])
    }
}

/// A tuple of each end and its new label. Confirmed pairs are joined first, and then the edges in the order of their names.
fn keep_apart(names: &[Value], same: &[Value], different: &[Value], edges: &[Value]) -> Outcome {
    let mut named = Vec::from_iter(names.iter().map(|it| (it.element(1), it.element(0))));
    named.sort();
    named.dedup();
    let places: BTreeMap<&Value, usize> = named.iter().enumerate().map(|(at, (_, end))| (*end, at)).collect();
    let placed = |pairs: &[Value]| {
        let ends = |pair: &Value| Some([*places.get(pair.element(0))?, *places.get(pair.element(1))?]);
        let mut pairs = Vec::from_iter(pairs.iter().filter_map(ends).map(|[a, b]| [a.min(b), a.max(b)]));
        pairs.sort_unstable();
        pairs
    };
    let mut clusters = Clusters::new(named.len(), &placed(different));
    for pair in placed(same) {
        if let Err(apart) = clusters.join(pair) {
            let cause = "the verdicts contradict each other: two records are judged different, but also the same \
                         as records that connect them; change one of those verdicts";
            let example = Value::array(apart.map(|at| named[at].0.clone()));
            return Err(Fault::new(cause).with_example(&example).fatal());
        }
    }
    for pair in placed(edges) {
        // An edge that a verdict forbids is left out.
        let _ = clusters.join(pair);
    }
    let labelled = |at: usize| Value::tuple([at, clusters.root(at)].map(|at| named[at].1.clone()));
    Ok(Value::array((0..named.len()).map(labelled)))
}

/// Disjoint sets of numbers.
struct Clusters {
    parents: Vec<usize>,
    /// For each root, the forbidden pairs that have an end in its set.
    forbidden: Vec<Vec<[usize; 2]>>,
}

impl Clusters {
    fn new(count: usize, pairs: &[[usize; 2]]) -> Self {
        let mut forbidden = vec![Vec::new(); count];
        pairs.iter().for_each(|pair| pair.iter().for_each(|end| forbidden[*end].push(*pair)));
        Clusters { parents: (0..count).collect(), forbidden }
    }

    fn root(&mut self, mut at: usize) -> usize {
        while self.parents[at] != at {
            self.parents[at] = self.parents[self.parents[at]];
            at = self.parents[at];
        }
        at
    }

    /// Unites the sets of the two, or gives a forbidden pair that would then lie in one set.
    fn join(&mut self, ends: [usize; 2]) -> Result<(), [usize; 2]> {
        let mut roots = ends.map(|end| self.root(end));
        roots.sort_by_key(|root| self.forbidden[*root].len());
        let [fewer, more] = roots;
        if fewer == more {
            return Ok(());
        }
        for at in 0..self.forbidden[fewer].len() {
            let pair = self.forbidden[fewer][at];
            if pair.into_iter().any(|end| self.root(end) == more) {
                return Err(pair);
            }
        }
        self.parents[fewer] = more;
        let moved = std::mem::take(&mut self.forbidden[fewer]);
        self.forbidden[more].extend(moved);
        Ok(())
    }
}
