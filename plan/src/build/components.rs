//! Finds the connected components of a graph.

use std::collections::BTreeMap;

use crate::builtins::call;
use crate::expr::Expr;
use crate::function::Function;
use crate::primitive::{Node, Primitive};
use crate::row;
use crate::types::{FieldType, Gives};
use crate::value::Value;

impl Node {
    /// See [`Primitive::Components`]. That keeps no rounds, so within a loop each graph that a round has is labelled whole.
    pub fn components(&self) -> Node {
        assert_eq!(self.width(), 2, "an edge has two ends");
        if self.loop_level() == 0 {
            return Node::new(Primitive::Components, vec![self.clone()]);
        }
        let pairs = Gives::by(|it| {
            let end = it[0].ty.element().element();
            FieldType::list(FieldType::Tuple(vec![end.clone(), end]))
        });
        let label = Function::new(
            "components",
            1..=1,
            "Each end of these edges, and the first of its component",
            |it| Ok(labelled(it[0].as_array().unwrap_or_default())),
        );
        Node::group_all(vec![(self.clone(), Expr::Tuple(self.columns()))])
            .project(vec![call(&label.depending_on("plan").giving(pairs), vec![Expr::Column(0)])])
            .unnest(0, false)
            .project([0, 1].map(|end| Expr::Column(0).index(end)).into())
    }
}

fn labelled(edges: &[Value]) -> Value {
    let packed = |end: &Value| {
        let mut bytes = Vec::new();
        row::pack(end, &mut bytes);
        bytes
    };
    let ends = edges.iter().flat_map(|edge| [0, 1].map(|end| edge.element(end)));
    let (names, nodes): (Vec<_>, Vec<_>) =
        BTreeMap::from_iter(ends.map(|end| (packed(end), end))).into_iter().unzip();
    // Each node leads to an earlier one of its component, and the first to itself.
    let mut leads = Vec::from_iter(0..nodes.len());
    for edge in edges {
        let [a, b] = [0, 1].map(|end| {
            let name = packed(edge.element(end));
            first(&mut leads, names.partition_point(|other| *other < name))
        });
        leads[a.max(b)] = a.min(b);
    }
    Value::array(
        (0..nodes.len())
            .map(|node| Value::tuple([node, first(&mut leads, node)].map(|it| nodes[it].clone()))),
    )
}

fn first(leads: &mut [usize], mut node: usize) -> usize {
    while leads[node] != node {
        leads[node] = leads[leads[node]];
        node = leads[node];
    }
    node
}
