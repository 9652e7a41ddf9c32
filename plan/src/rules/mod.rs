//! Rewrites of the primitive plan. None changes an output.

use std::collections::HashMap;

use crate::build::spread_cross_join;
use crate::plan::Output;
use crate::primitive::{Node, Primitive};

/// Makes the plan ready to run.
pub fn prepare(outputs: &mut [Output]) {
    rewrite(outputs, |node| match (node.primitive(), node.inputs()) {
        (Primitive::Join { keys: 0 }, [left, right]) => spread_cross_join(left, right),
        _ => node,
    });
}

/// Applies `rule` to each distinct node, after its inputs.
fn rewrite(outputs: &mut [Output], mut rule: impl FnMut(Node) -> Node) {
    let mut rewritten: HashMap<_, Node> = HashMap::new();
    for node in Node::all_under(outputs.iter().map(|output| &output.node)) {
        let inputs = node.inputs().iter().map(|input| rewritten[&input.fingerprint()].clone()).collect();
        rewritten.insert(node.fingerprint(), rule(node.with_inputs(inputs)));
    }
    outputs.iter_mut().for_each(|output| output.node = rewritten[&output.node.fingerprint()].clone());
}
