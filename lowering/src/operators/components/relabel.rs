//! Works out how the labels change when edges come and go, without visiting a component whose label stays.
//!
//! Where a component has lost edges, searches start from all their ends at once, and join when they meet. They stop when one is
//! left, since all that has not been found to be cut off is then in one piece. New edges unite pieces. The rest of a component
//! is known only by its label until that has to change.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use freshet_plan::{Row, Span};
use freshet_storage::{Budget, Layer, Reader, Sorter};

use super::nodes::{Id, Nodes};

/// Takes the edges as they were, their change, and the labels as they were.
pub fn change_of_labels(
    earlier: &[Layer],
    fresh: &[Layer],
    labels: &[Layer],
    budget: &Arc<Budget>,
    statement: &Span,
) -> Vec<Layer> {
    let mut graph = Graph {
        nodes: Nodes::new(budget, statement),
        edges: Reader::new(earlier, fresh),
        labels: Reader::new(labels, &[]),
        gone: HashSet::default(),
        rests: HashSet::default(),
    };
    if !earlier.is_empty() {
        for (label, ends) in graph.ends_of_lost_edges(Reader::new(earlier, fresh)) {
            graph.split(label, ends);
        }
    }
    graph.unite_by_new_edges(Reader::new(earlier, fresh));
    for label in std::mem::take(&mut graph.rests) {
        if graph.nodes.first_with(label) != label {
            graph.visit_all_of(label);
        }
    }
    let (Graph { mut nodes, gone, .. }, mut change) = (graph, Sorter::new(budget));
    for id in 0..nodes.count() {
        let (old, new) =
            (nodes.old_labels[id as usize], Some(nodes.first_with(id)).filter(|_| !gone.contains(&id)));
        for (label, copies) in [(old, -1), (new, 1)].into_iter().filter(|_| old != new) {
            label.inspect(|label| change.push(nodes.name(id), nodes.name(*label), copies));
        }
    }
    change.take_layers()
}

struct Graph<'a> {
    nodes: Nodes<'a>,
    edges: Reader,
    labels: Reader,
    /// The nodes that have lost all their edges.
    gone: HashSet<Id>,
    /// The labels that also stand for nodes which have not been visited.
    rests: HashSet<Id>,
}

impl Graph<'_> {
    fn old_label_of(&mut self, node: &[u8]) -> Option<Row> {
        self.labels.rewind();
        self.labels.seek(node);
        let next = || self.labels.next_value(|label, _, copies| (copies > 0).then(|| Row::new(label)));
        std::iter::from_fn(next).flatten().next()
    }

    /// The number of a node that was the first of its component.
    fn label_id(&mut self, label: &[u8]) -> Id {
        self.nodes.find(label).unwrap_or_else(|| self.nodes.add(label, Some(self.nodes.count())))
    }

    /// The node's neighbours by edges that were there and still are.
    fn lasting_neighbours(&mut self, id: Id) -> Vec<Row> {
        self.edges.rewind();
        self.edges.seek(self.nodes.name(id));
        let lasting = |other: &[u8], before, after| (before > 0 && after > 0).then(|| Row::new(other));
        std::iter::from_fn(|| self.edges.next_value(lasting)).flatten().collect()
    }

    /// Gives them by their label.
    fn ends_of_lost_edges(&mut self, mut changed: Reader) -> BTreeMap<Id, Vec<Id>> {
        let mut ends = BTreeMap::<Id, Vec<Id>>::new();
        while changed.next_changed_key().is_some() {
            let (mut has_lost, mut has_any) = (false, false);
            while let Some((before, after)) = changed.next_value(|_, before, after| (before, after)) {
                has_lost |= before > 0 && after <= 0;
                has_any |= after > 0;
            }
            if has_lost {
                let label = self.old_label_of(changed.key()).expect("the end of an edge has a label");
                let label = self.label_id(&label);
                let id = self
                    .nodes
                    .find(changed.key())
                    .unwrap_or_else(|| self.nodes.add(changed.key(), Some(label)));
                let ends = ends.entry(label).or_default();
                if has_any { ends.push(id) } else { _ = self.gone.insert(id) }
            }
        }
        ends
    }

    /// Makes a set of each piece that a component has fallen into.
    fn split(&mut self, label: Id, ends: Vec<Id>) {
        // Each search that goes on has the nodes whose edges it has not followed yet.
        let mut searches = HashMap::from_iter(ends.iter().map(|end| (*end, VecDeque::from([*end]))));
        let (mut has_met_label, mut turns) =
            (self.gone.contains(&label) || ends.contains(&label), VecDeque::from(ends));
        while let Some(search) = turns.pop_front() {
            let Some(mut waiting) = searches.remove(&search) else { continue };
            // The last piece keeps the label, unless that node is in another. Then its first node must be found.
            if searches.is_empty() && (!has_met_label || self.nodes.set_of(label) == search) {
                self.nodes.unite(search, label);
                self.rests.insert(label);
                return;
            }
            let Some(next) = waiting.pop_front() else { continue };
            for name in self.lasting_neighbours(next) {
                let known = self.nodes.find(&name);
                let id = known.unwrap_or_else(|| self.nodes.add(&name, Some(label)));
                if known.is_none() || (id == label && !std::mem::replace(&mut has_met_label, true)) {
                    waiting.push_back(id);
                } else if let Some(mut theirs) = searches.remove(&self.nodes.set_of(id)) {
                    if theirs.len() > waiting.len() {
                        std::mem::swap(&mut theirs, &mut waiting);
                    }
                    waiting.append(&mut theirs);
                }
                self.nodes.unite(search, id);
            }
            searches.insert(search, waiting);
            turns.push_back(search);
        }
    }

    /// The number of a node. One that no search has visited is new, or else in the rest of its component.
    #[inline]
    fn placed(&mut self, name: &[u8]) -> Id {
        if let Some(id) = self.nodes.find(name) {
            return id;
        }
        let Some(label) = self.old_label_of(name) else { return self.nodes.add(name, None) };
        let label = self.label_id(&label);
        let id = self.nodes.find(name).unwrap_or_else(|| self.nodes.add(name, Some(label)));
        self.rests.insert(label);
        self.nodes.unite(label, id);
        id
    }

    fn unite_by_new_edges(&mut self, mut changed: Reader) {
        let mut name = Vec::new();
        while let Some(key) = changed.next_changed_key() {
            key.clone_into(&mut name);
            let mut own = None;
            // Each edge is there in both directions, and one will do.
            changed.skip_to(&name);
            let mut follow = |other: &[u8], before, after| {
                if before <= 0 && after > 0 {
                    let (own, other) = (*own.get_or_insert_with(|| self.placed(&name)), self.placed(other));
                    self.nodes.unite(own, other);
                }
            };
            while changed.next_value(&mut follow).is_some() {}
        }
    }

    /// Adds the nodes that the label has stood for to its set.
    fn visit_all_of(&mut self, label: Id) {
        let (mut seen, mut waiting) = (HashSet::from_iter([label]), vec![label]);
        while let Some(next) = waiting.pop() {
            for name in self.lasting_neighbours(next) {
                let id = self.nodes.find(&name).unwrap_or_else(|| self.nodes.add(&name, Some(label)));
                self.nodes.unite(label, id);
                waiting.extend(seen.insert(id).then_some(id));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use freshet_storage::Merge;
    use proptest::prelude::*;

    use super::*;

    type Edges = BTreeSet<(u16, u16)>;

    fn layers(old: &Edges, new: &Edges, budget: &Arc<Budget>) -> Vec<Layer> {
        let mut sorter = Sorter::new(budget);
        for (edges, copies) in [(old, -1), (new, 1)] {
            for [a, b] in edges.iter().flat_map(|&(a, b)| [[a, b], [b, a]]) {
                sorter.push(&a.to_be_bytes(), &b.to_be_bytes(), copies);
            }
        }
        sorter.take_layers()
    }

    fn plain_labels(edges: &Edges) -> Vec<(u16, u16, i64)> {
        let mut labels = BTreeMap::from_iter(edges.iter().flat_map(|&(a, b)| [(a, a), (b, b)]));
        while let Some((a, b)) = edges.iter().find(|(a, b)| labels[a] != labels[b]) {
            let least = labels[a].min(labels[b]);
            labels.extend([(*a, least), (*b, least)]);
        }
        labels.into_iter().map(|(node, label)| (node, label, 1)).collect()
    }

    proptest! {
        #![proptest_config(crate::seeded(400))]

        #[test]
        fn labels_follow_any_history_of_edges(
            steps in prop::collection::vec((prop::collection::vec((0..24_u16, 0..24_u16), 0..14), 0..6_usize), 1..8),
        ) {
            let (budget, span) = (Budget::new(Some(1 << 30), None), Span::nowhere());
            let (mut edges, mut earlier, mut labels) = (Edges::new(), Vec::new(), Vec::new());
            for (added, dropped) in steps {
                let kept = edges.iter().enumerate().filter(|(place, _)| dropped == 0 || place % (dropped * dropped) != 0);
                let new = Edges::from_iter(kept.map(|(_, edge)| *edge).chain(added));
                let fresh = layers(&edges, &new, &budget);
                labels.extend(change_of_labels(&earlier, &fresh, &labels, &budget, &span));
                (edges, earlier) = (new, [earlier, fresh].concat());
                let (mut sum, number) = (Merge::of(&labels), |bytes: &[u8]| u16::from_be_bytes(bytes.try_into().unwrap()));
                let got = std::iter::from_fn(|| sum.next_update().map(|it| (number(it.key), number(it.value), it.copies)));
                prop_assert_eq!(Vec::from_iter(got), plain_labels(&edges));
            }
        }
    }

    #[test]
    fn an_edge_less_in_a_giant_component_visits_few_nodes() {
        let (budget, span) = (Budget::new(Some(1 << 30), None), Span::nowhere());
        let old = Edges::from_iter(
            (0..20_000_u32)
                .flat_map(|it| [1, 7919].map(|step| (it as u16, ((it * step + 1) % 20_000) as u16))),
        );
        let new = Edges::from_iter(old.iter().copied().filter(|edge| *edge != (9000, 9001)));
        let (earlier, fresh) = (layers(&Edges::new(), &old, &budget), layers(&old, &new, &budget));
        let labels = change_of_labels(&[], &earlier, &[], &budget, &span);
        let (edges, labels, (gone, rests)) =
            (Reader::new(&earlier, &fresh), Reader::new(&labels, &[]), Default::default());
        let mut graph = Graph { nodes: Nodes::new(&budget, &span), edges, labels, gone, rests };
        for (label, ends) in graph.ends_of_lost_edges(Reader::new(&earlier, &fresh)) {
            graph.split(label, ends);
        }
        assert!(graph.nodes.count() < 2000 && graph.rests.len() == 1, "{}", graph.nodes.count());
    }
}
