//! Gives each source of a dataflow the rows by which its files differ from their record.

use std::collections::HashSet;
use std::sync::Arc;

use freshet_plan::primitive::Primitive;
use freshet_plan::{Fingerprint, Node, RunError};
use freshet_storage::DataFolder;
use freshet_storage::state::{JobRecord, SourceRecord};

use super::sources::{self, Listing, SourceUpdate};
use super::{Reuse, Situation};
use crate::feed::{self, SourceFeed, View};
use crate::packer::layout_of;

/// Each source on its way to its next record.
pub type SourceUpdates = Vec<(Node, SourceUpdate)>;

pub fn changes_since(
    record: &JobRecord,
    situation: &Situation,
    data: &Arc<DataFolder>,
    reuse: &mut Reuse,
) -> Result<(Vec<SourceFeed>, SourceUpdates), RunError> {
    let (numbered, no_record) = (sources_in_order(situation), SourceRecord::default());
    let (mut feeds, mut updates) = (Vec::new(), Vec::new());
    for node in feed::sources(situation.outputs) {
        let Primitive::Source(source, span) = node.primitive() else {
            let ids = sources::ids(None);
            feeds.extend(chunk_lists(situation, &node, &ids, &ids));
            feeds.extend(situation.is_first.then(|| SourceFeed::of_rows(&node)));
            continue;
        };
        let old = record.sources.get(&node.fingerprint().0);
        let mut find = || {
            let listing =
                Listing { source: &**source, span, files: situation.files_of(&node), time: situation.time };
            let mut update =
                SourceUpdate::find(&listing, old.unwrap_or(&no_record), data, situation.threads, reuse)?;
            let Some(old) = old else {
                let feed = SourceFeed::new(&node, &[View::Whole], update.first_reading());
                feeds.push(feed.with_files(listing.files.to_vec(), Some(Arc::clone(&update.logbook))));
                return Ok(update);
            };
            let change = update.change(old, numbered.contains(&node.fingerprint()), situation.budget)?;
            if situation.is_first {
                feeds.push(SourceFeed::new(&node, &[View::Change], change));
                feeds.push(SourceFeed::new(&node, &[View::Whole], update.everything()));
            } else {
                feeds.push(SourceFeed::new(&node, &[View::Change, View::Whole], change));
            }
            Ok(update)
        };
        let update = find().map_err(|error: RunError| error.at(span))?;
        feeds.extend(chunk_lists(
            situation,
            &node,
            &sources::ids(Some(old.unwrap_or(&no_record))),
            &update.ids(),
        ));
        updates.push((node.clone(), update));
    }
    Ok((feeds, updates))
}

/// The sources whose rows are numbered within their chunks, and so come and go by whole chunks.
fn sources_in_order(situation: &Situation) -> HashSet<Fingerprint> {
    let nodes = situation.nodes();
    let within = nodes.iter().filter(|node| {
        matches!(node.primitive(), Primitive::Barrier | Primitive::Position)
            && node.inputs()[0].is_in_file_order()
    });
    let written = situation.outputs.iter().filter(|output| layout_of(output).in_file_order);
    written
        .map(|output| &output.node)
        .chain(within)
        .map(|node| node.source_in_order().fingerprint())
        .collect()
}

fn chunk_lists(
    situation: &Situation,
    source: &Node,
    old: &[Fingerprint],
    new: &[Fingerprint],
) -> Vec<SourceFeed> {
    let feeds = |node: Node| {
        let whole =
            SourceFeed::of_chunk_list(&node, View::Whole, if situation.is_first { &[] } else { old }, new);
        [SourceFeed::of_chunk_list(&node, View::Change, old, new), whole]
    };
    feed::chunk_lists(situation.outputs, source).into_iter().flat_map(feeds).collect()
}
