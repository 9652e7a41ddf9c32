//! Finds the nodes that a loop computes round by round, and names what they keep in saved state.
//!
//! Two loops can have a node in common and still give it other rows, so each name covers the loops around the node.

use freshet_plan::primitive::Primitive;
use freshet_plan::{Fingerprint, Node};

/// The nodes whose innermost loop is this one, each after its inputs. The others of its step do not change with its rounds.
pub fn own_nodes(of_loop: &Node) -> Vec<Node> {
    fn visit(node: &Node, level: usize, seen: &mut foldhash::HashSet<Fingerprint>, own: &mut Vec<Node>) {
        if node.loop_level() >= level && seen.insert(node.fingerprint()) {
            let inputs = if let Primitive::Round { .. } = node.primitive() { &[] } else { node.inputs() };
            inputs.iter().for_each(|input| visit(input, level, seen, own));
            own.extend((node.loop_level() == level).then(|| node.clone()));
        }
    }
    let (Primitive::Loop { level, .. }, mut own) = (of_loop.primitive(), Vec::new()) else {
        return Vec::new();
    };
    visit(&of_loop.inputs()[1], *level, &mut Default::default(), &mut own);
    own
}

/// Names a node within the loop of that name. An outermost loop is named by its fingerprint.
pub fn name_within(loop_name: Fingerprint, node: &Node) -> Fingerprint {
    loop_name.then(node.fingerprint())
}

/// Names the past of one input of a node.
pub fn past_name(node_name: Fingerprint, input: usize) -> Fingerprint {
    node_name.then_number(input as u64)
}

/// All nodes within an outermost loop, with their names.
pub fn named_nodes(of_loop: &Node) -> Vec<(Fingerprint, Node)> {
    let (mut all, mut loops) = (Vec::new(), vec![(of_loop.fingerprint(), of_loop.clone())]);
    while let Some((name, of_loop)) = loops.pop() {
        let own =
            Vec::from_iter(own_nodes(&of_loop).into_iter().map(|node| (name_within(name, &node), node)));
        loops.extend(
            own.iter().filter(|(_, node)| matches!(node.primitive(), Primitive::Loop { .. })).cloned(),
        );
        all.extend(own);
    }
    all
}

/// The names of all parts that an outermost loop saves for the nodes within it.
pub fn part_names(of_loop: &Node) -> Vec<Fingerprint> {
    let of_node = |(name, node): (Fingerprint, Node)| {
        let pasts = match node.primitive() {
            Primitive::Join { .. } => 2,
            Primitive::Reduce(_) => 1,
            _ => 0,
        };
        (0..pasts).map(move |input| past_name(name, input)).chain([name])
    };
    named_nodes(of_loop).into_iter().flat_map(of_node).collect()
}
