//! Warnings in saved state. They last until their rows are gone, and follow their calls when lines move.

use freshet_plan::primitive::{Measure, Primitive};
use freshet_plan::{ArrayOp, Expr, Node, Span, Tally};

use super::manifest::SavedFault;

/// The places where a node can raise faults, in an order that its fingerprint fixes.
fn sites(node: &Node) -> Vec<&Span> {
    let mut sites = Vec::new();
    match node.primitive() {
        Primitive::Source(_, span) => sites.push(span),
        Primitive::Map(steps) => steps.iter().flat_map(|step| step.exprs()).for_each(|expr| {
            expr.walk(&mut |part| match part {
                Expr::Call(.., span) => sites.push(span),
                Expr::Over(_, operation) if let ArrayOp::Summarise(_, span) = &**operation => {
                    sites.push(span)
                }
                _ => {}
            });
        }),
        Primitive::Reduce(reduce) => reduce.aggregates.iter().for_each(|aggregate| {
            if let Measure::Sum { span, .. } = &aggregate.measure {
                sites.push(span);
            }
        }),
        _ => {}
    }
    sites
}

/// Fatal faults are never saved, since they keep their run from committing.
pub fn restore<'a>(
    node: &'a Node,
    saved: impl IntoIterator<Item = &'a SavedFault>,
) -> impl Iterator<Item = Tally> {
    let sites = sites(node);
    saved.into_iter().map(move |fault| Tally {
        span: sites[fault.site].clone(),
        cause: fault.cause.clone(),
        fatal: false,
        count: fault.count,
        example: fault.example.clone(),
        has_retractions: false,
    })
}

pub fn save(node: &Node, tallies: &[Tally]) -> Vec<SavedFault> {
    let sites = sites(node);
    let saved = tallies.iter().filter(|tally| tally.count != 0).map(|tally| SavedFault {
        site: sites.iter().position(|site| site.starts_with(&tally.span)).expect("the node raised it"),
        cause: tally.cause.clone(),
        count: tally.count,
        example: tally.example.clone(),
    });
    saved.collect()
}
