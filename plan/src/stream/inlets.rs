//! Which rows a gate can take, and which of them share a watermark.

use std::collections::BTreeSet;

use super::{Gate, Pace};
use crate::diagnostic::{ScriptFault, Span};
use crate::fingerprint::Fingerprint;
use crate::primitive::{Inputs, Node, Primitive};

impl Gate {
    /// The gate on a sequence. The parts of a union that follow different sockets become inputs of their own, so that
    /// neither makes the other late.
    pub fn over(self, rows: &Node, span: &Span) -> Result<Node, ScriptFault> {
        if !can_pass_a_gate(rows) {
            let fault =
                ScriptFault::new(span, "the input comes from a socket, and its rows can be taken back");
            return Err(fault.with_help("put the window before the grouping, ordering or outer join"));
        }
        Ok(Node::new(Primitive::Gate(self), inlets_of(rows)))
    }
}

impl Node {
    /// Whether it is made only of primitives that take no row back while sockets are read.
    pub fn only_grows(&self) -> bool {
        streams_under(self, inputs_up_to_gates).all(|node| keeps_its_rows(&node))
    }
}

/// Whether no row is ever taken back. Unlike [`Node::only_grows`] it knows an outer join with a file, as long as the
/// plan is not optimised.
fn can_pass_a_gate(rows: &Node) -> bool {
    fn inputs(node: &Node) -> &[Node] {
        match difference(node) {
            Some((whole, part)) if follows_row_by_row(part, whole) => &node.inputs()[..1],
            _ => inputs_up_to_gates(node),
        }
    }
    streams_under(rows, inputs).all(|node| keeps_its_rows(&node))
}

/// The parts of a union, of which those that follow the same sockets and patterns stay together.
fn inlets_of(rows: &Node) -> Vec<Node> {
    let mut inlets = Vec::<(BTreeSet<Fingerprint>, Vec<Node>)>::new();
    for part in summands(rows) {
        let origins = streams_under(&part, inputs_up_to_gates).filter(|it| inputs_up_to_gates(it).is_empty());
        let origins = origins.map(|origin| origin.fingerprint()).collect();
        match inlets.iter_mut().find(|(known, _)| *known == origins) {
            Some((_, parts)) => parts.push(part),
            None => inlets.push((origins, vec![part])),
        }
    }
    inlets.into_iter().map(|(_, parts)| Node::concat(parts)).collect()
}

fn summands(rows: &Node) -> Vec<Node> {
    match rows.primitive() {
        _ if rows.pace() == Pace::Fixed || difference(rows).is_some() => vec![rows.clone()],
        Primitive::Concat => rows.inputs().iter().flat_map(summands).collect(),
        Primitive::Map(_) => {
            summands(&rows.inputs()[0]).into_iter().map(|part| rows.with_inputs(vec![part])).collect()
        }
        // A union that meets a file is the union of its parts that each meet it.
        Primitive::Join { .. } | Primitive::Broadcast => match rows.inputs() {
            [live, file] if file.pace() == Pace::Fixed => {
                summands(live).into_iter().map(|part| rows.with_inputs(vec![part, file.clone()])).collect()
            }
            [file, live]
                if file.pace() == Pace::Fixed && !matches!(rows.primitive(), Primitive::Broadcast) =>
            {
                summands(live).into_iter().map(|part| rows.with_inputs(vec![file.clone(), part])).collect()
            }
            _ => vec![rows.clone()],
        },
        _ => vec![rows.clone()],
    }
}

fn inputs_up_to_gates(node: &Node) -> &[Node] {
    if let Primitive::Gate(_) = node.primitive() { &[] } else { node.inputs() }
}

fn streams_under(root: &Node, inputs: Inputs) -> impl Iterator<Item = Node> + use<> {
    Node::all_reached([root], inputs).into_iter().filter(|node| node.pace() == Pace::Stream)
}

fn keeps_its_rows(node: &Node) -> bool {
    match node.primitive() {
        Primitive::Negate | Primitive::Components | Primitive::Loop { .. } => false,
        Primitive::Reduce(reduce) => reduce.aggregates.is_empty(),
        _ => true,
    }
}

/// The operands of [`Node::without`].
fn difference(node: &Node) -> Option<(&Node, &Node)> {
    match (node.primitive(), node.inputs()) {
        (Primitive::Concat, [whole, less]) if matches!(less.primitive(), Primitive::Negate) => {
            Some((whole, &less.inputs()[0]))
        }
        _ => None,
    }
}

/// Whether each row of `part` comes of one row of `whole` and of files, and so at the same moment as that row.
fn follows_row_by_row(part: &Node, whole: &Node) -> bool {
    match (part.primitive(), part.inputs()) {
        _ if part.fingerprint() == whole.fingerprint() => true,
        (Primitive::Map(_), [rows]) => follows_row_by_row(rows, whole),
        (Primitive::Join { .. } | Primitive::Broadcast, [rows, side]) => {
            side.pace() == Pace::Fixed && follows_row_by_row(rows, whole)
        }
        _ => false,
    }
}
