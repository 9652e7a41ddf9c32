//! Keeps warnings in saved state. They last until their rows are gone, and follow their calls when lines move.

use std::collections::{BTreeMap, HashMap};

use freshet_plan::{Faults, Fingerprint, Node, Tally};
use freshet_storage::state::{JobRecord, SavedFault};

use crate::charges::{self, Charge};
use crate::loop_parts::named_nodes;

/// Fatal faults are never saved, since they keep their run from committing.
fn restore<'a>(
    node: &'a Node,
    saved: impl IntoIterator<Item = &'a SavedFault>,
) -> impl Iterator<Item = (&'a Vec<u64>, Tally)> {
    let mut sites = Vec::new();
    saved.into_iter().map(move |fault| {
        if sites.is_empty() {
            node.primitive().clone().for_each_site(&mut |span| sites.push(span.clone()));
        }
        let (example, place) = (fault.example.clone(), node.is_in_file_order().then_some(0));
        (
            &fault.round,
            Tally {
                count: fault.count,
                example,
                place,
                ..Tally::once(&sites[fault.site], fault.cause.clone())
            },
        )
    })
}

/// Outside loops, a count is negative only if rows are taken back that were saved before their fault was one.
pub fn save(round: &[u64], tally: &Tally) -> Option<SavedFault> {
    (tally.count > 0 || (tally.count < 0 && !round.is_empty())).then(|| SavedFault {
        site: tally.span.site,
        cause: tally.cause.clone(),
        count: tally.count,
        example: tally.example.clone(),
        round: round.to_vec(),
    })
}

/// Adds the epoch's faults to those in the record, and gives all that are left.
pub fn add(record: &mut JobRecord, nodes: &[Node], faults: Vec<Charge>) -> Vec<Tally> {
    let (mut raised, mut all) = (HashMap::<Fingerprint, Vec<Charge>>::new(), Vec::new());
    faults.into_iter().for_each(|charge| raised.entry(charge.part).or_default().push(charge));
    let outside = nodes.iter().filter(|node| node.loop_level() == 0);
    for (name, node) in
        outside.flat_map(|node| [(node.fingerprint(), node.clone())].into_iter().chain(named_nodes(node)))
    {
        if let Some(source) = record.sources.get(&name.0) {
            let saved = restore(&node, source.chunks().flat_map(|chunk| &chunk.faults));
            all.extend(saved.map(|(_, tally)| Charge { part: name, round: Vec::new(), tally }));
        }
        let (part, mut sums) = (record.parts.entry(name.0).or_default(), BTreeMap::<_, Faults>::new());
        let raised = raised.remove(&name).unwrap_or_default();
        for (round, mut saved) in restore(&node, &part.faults) {
            // Its row may be among those that were taken back.
            saved.example.take_if(|_| {
                raised.iter().any(|it| it.tally.has_retractions && it.tally.cause == saved.cause)
            });
            sums.entry(round.clone()).or_default().add(saved);
        }
        raised.into_iter().for_each(|charge| sums.entry(charge.round).or_default().add(charge.tally));
        part.faults.clear();
        for (round, sum) in sums {
            for tally in sum.into_tallies() {
                part.faults.extend(save(&round, &tally));
                all.push(Charge { part: name, round: round.clone(), tally });
            }
        }
    }
    charges::tallies(all)
}
