//! Warnings in saved state. They last until their rows are gone, and follow their calls when lines move.

use freshet_plan::{Node, Tally};

use super::manifest::SavedFault;

/// Fatal faults are never saved, since they keep their run from committing.
pub fn restore<'a>(
    node: &'a Node,
    saved: impl IntoIterator<Item = &'a SavedFault>,
) -> impl Iterator<Item = Tally> {
    let mut sites = Vec::new();
    saved.into_iter().map(move |fault| {
        if sites.is_empty() {
            node.primitive().clone().for_each_site(&mut |span| sites.push(span.clone()));
        }
        let (example, place) = (fault.example.clone(), node.is_in_file_order().then_some(0));
        Tally { count: fault.count, example, place, ..Tally::once(&sites[fault.site], fault.cause.clone()) }
    })
}

/// A count is negative if rows are taken back that were saved before their fault was one.
pub fn save(tallies: &[Tally]) -> Vec<SavedFault> {
    let saved = tallies.iter().filter(|tally| tally.count > 0).map(|tally| SavedFault {
        site: tally.span.site,
        cause: tally.cause.clone(),
        count: tally.count,
        example: tally.example.clone(),
    });
    saved.collect()
}
