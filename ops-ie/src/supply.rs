//! Finds the steps of a plan that need annotations which no earlier step gives, so that the user can be warned.

use std::collections::BTreeSet;

use freshet_plan::operator::effects::{Access, Effects};
use freshet_plan::{Node, Span};

/// The places where a step needs annotations that have no default and that no step before it gives, each with a
/// message. That is no fault, since the input may bring them.
pub fn unsupplied<'a>(roots: impl IntoIterator<Item = &'a Node>) -> Vec<(Span, String)> {
    let mut found = Vec::<(Span, String)>::new();
    for node in Node::all_under(roots) {
        for_each_access(&node, |access, span| {
            let (Access::Annotates(Effects { needs, .. }, _) | Access::Reads(needs)) = access else { return };
            for kind in
                needs.iter().filter(|kind| !kind.has_default && !given_up_to(&node).contains(kind.name))
            {
                let message = format!(
                    "`{}` needs `{}` annotations, and no step before it gives any; only those in the input are used",
                    span.text(),
                    kind.name
                );
                if !found.iter().any(|it| it.0.start() == span.start() && it.1 == message) {
                    found.push((span.clone(), message));
                }
            }
        });
    }
    found
}

fn given_up_to(node: &Node) -> BTreeSet<&'static str> {
    let mut given = BTreeSet::new();
    for node in Node::all_under([node]) {
        for_each_access(&node, |access, _| {
            if let Access::Annotates(effects, _) = access {
                given.extend(effects.gives.iter().map(|kind| kind.name));
            }
        });
    }
    given
}

fn for_each_access(node: &Node, mut visit: impl FnMut(&Access, &Span)) {
    node.for_each_call(|function, span| {
        function.traits().access.iter().for_each(|access| visit(access, span))
    });
}
