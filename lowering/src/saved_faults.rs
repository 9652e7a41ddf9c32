//! Keeps warnings in saved state. They last until their rows are gone, and follow their calls when lines move.

use std::collections::HashMap;

use freshet_plan::{Faults, Fingerprint, Node, Tally};
use freshet_storage::state::{JobRecord, SavedFault};

/// Fatal faults are never saved, since they keep their run from committing.
fn restore<'a>(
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

/// Adds the epoch's faults to those in the record, and gives all that are left.
pub fn add(record: &mut JobRecord, nodes: &[Node], faults: Vec<(Fingerprint, Tally)>) -> Vec<Tally> {
    let mut raised = HashMap::<Fingerprint, Vec<Tally>>::new();
    faults.into_iter().for_each(|(node, tally)| raised.entry(node).or_default().push(tally));
    let mut all = Vec::new();
    for node in nodes {
        let name = node.fingerprint();
        if let Some(source) = record.sources.get(&name.0) {
            all.extend(restore(node, source.chunks().flat_map(|chunk| &chunk.faults)));
        }
        let (part, mut sum) = (record.parts.entry(name.0).or_default(), Faults::default());
        let raised = raised.remove(&name).unwrap_or_default();
        for mut saved in restore(node, &part.faults) {
            // Its row may be among those that were taken back.
            saved.example.take_if(|_| raised.iter().any(|it| it.has_retractions && it.cause == saved.cause));
            sum.add(saved);
        }
        raised.into_iter().for_each(|tally| sum.add(tally));
        let tallies = Vec::from_iter(sum.into_tallies());
        part.faults = save(&tallies);
        all.extend(tallies);
    }
    all
}
