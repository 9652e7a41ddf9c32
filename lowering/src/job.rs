//! Runs a plan once, from nothing: reads, computes, judges the faults, and replaces the outputs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use freshet_plan::sink::Draft;
use freshet_plan::source::{CHANGED, Cut, Reject, WRONG_GUESS};
use freshet_plan::{Faults, Node, Output, RunError, Tally};

use crate::culprits::Reading;
use crate::feed::{self, SourceFeed};
use crate::graph::{Blueprint, View};
use crate::lookups::Lookups;
use crate::output::{self, Gathered, Layout, OrderedWriter};
use crate::pool::{Placement, Pool};
use crate::settle::Means;
use crate::state::Reuse;
use crate::store::Base;
use crate::{parallel, verdict};

#[derive(Debug, Default)]
pub struct Report {
    pub warnings: Vec<Tally>,
    pub rejects: BTreeSet<Reject>,
    /// With saved state.
    pub reuse: Option<Reuse>,
}

/// How an output's rows get into its draft.
enum Destination {
    Streamed(Streamed),
    Gathered(Box<dyn Draft>),
}

struct Streamed(Arc<OrderedWriter>);

impl Drop for Streamed {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Destination {
    fn open(output: &Output, may_stream: bool) -> Result<Destination, RunError> {
        let draft = output.sink.create()?;
        if !may_stream || !Layout::of(output).in_file_order || output.sink.needs_field_names() {
            return Ok(Destination::Gathered(draft));
        }
        let writer = OrderedWriter::new(draft, output.sink.encoder())?;
        Ok(Destination::Streamed(Streamed(Arc::new(writer))))
    }

    fn writer(&self) -> Option<Arc<OrderedWriter>> {
        if let Destination::Streamed(Streamed(writer)) = self { Some(Arc::clone(writer)) } else { None }
    }
}

/// Lists every row as gained in `changes`, if given. If this fails, the outputs are as they were.
pub fn run(
    outputs: &[Output],
    placement: &Placement,
    mut changes: Option<Box<dyn Draft>>,
) -> Result<Report, RunError> {
    let (threads, notes) = (placement.local_threads(), Default::default());
    let mut means = Means {
        threads,
        may_guess: true,
        wants_types: false,
        cut: Cut::ByRange,
        old: Vec::new(),
        new: &notes,
    };
    loop {
        match attempt(outputs, placement, &means, &mut changes) {
            Err(error) if means.may_guess && error.message.contains(WRONG_GUESS) => means.may_guess = false,
            // Chunks that are cut by content have hashes, which tell a file that only grows from one that is rewritten.
            Err(error) if means.cut == Cut::ByRange && error.message.contains(CHANGED) => {
                means.cut = Cut::ByContent
            }
            outcome => return outcome,
        }
    }
}

fn attempt(
    outputs: &[Output],
    placement: &Placement,
    means: &Means,
    changes: &mut Option<Box<dyn Draft>>,
) -> Result<Report, RunError> {
    let workers = means.threads;
    let (mut feeds, inputs) = SourceFeed::whole(&feed::sources(outputs), outputs, means)?;
    // The other processes build their plan from the script alone, and it must be this one.
    let as_planned = outputs.to_vec();
    let outputs = &output::with_columns(outputs, &inputs, means)?[..];
    let lookups = Lookups::plan(outputs, &mut feeds);
    let open = |output: &Output| {
        Destination::open(output, changes.is_none() && placement.cluster.is_none())
            .map_err(|error| error.at(&output.span))
    };
    let destinations = outputs.iter().map(open).collect::<Result<Vec<_>, _>>()?;
    let writers: Vec<_> = destinations.iter().map(Destination::writer).collect();
    let leads_to = |feed: &SourceFeed, output: &Output| {
        feed.node.fingerprint() == output.node.source_in_order().fingerprint()
    };
    for feed in &mut feeds {
        let own = outputs.iter().zip(&writers).filter(|(output, _)| leads_to(feed, output));
        feed.writers = own.filter_map(|(_, writer)| writer.clone()).collect();
    }

    let lists_of = |feed: &SourceFeed| {
        let list = |node: Node| SourceFeed::of_chunk_list(&node, View::Whole, &[], &feed.ids());
        Vec::from_iter(feed::chunk_lists(outputs, &feed.node).into_iter().map(list))
    };
    let lists: Vec<_> = feeds.iter().flat_map(lists_of).collect();
    let feeds = Arc::new(Vec::from_iter(feeds.into_iter().chain(lists)));
    let pool = Pool::start(placement, Blueprint { outputs: as_planned, writers, state: None, lookups })?;
    let mut yields = pool.run_epoch(&feeds, &BTreeMap::new())?;
    drop(pool);
    let reading = Reading { outputs, inputs: &inputs };
    let mut warnings =
        judge(yields.iter_mut().flat_map(|it| it.faults.drain(..)).map(|(_, tally)| tally), &reading)?;
    let mut rejects = verdict::rejects(&mut warnings, &inputs, &|_, _| true, workers)?;
    rejects.extend(reading.rejects(&mut warnings));
    warnings.extend(verdict::absent_fields(&inputs, &mut |source, file| source.survey(file))?);
    if placement.is_strict {
        verdict::refuse_warnings(&warnings)?;
    }

    let mut drafts = Vec::new();
    for (number, (output, destination)) in outputs.iter().zip(destinations).enumerate() {
        let parts: Vec<_> = yields.iter_mut().map(|it| std::mem::take(&mut it.gathered[number])).collect();
        let rows = Gathered { layout: &Layout::of(output), base: &Base::default(), parts: &parts };
        let finished = match destination {
            Destination::Streamed(streamed) => streamed.0.finish(),
            Destination::Gathered(draft) => {
                let chunks =
                    feeds.iter().find(|feed| leads_to(feed, output)).map(SourceFeed::ids).unwrap_or_default();
                output::render(&*output.sink, draft, rows, &chunks, workers)
            }
        };
        drafts.push((finished.map_err(|error| error.at(&output.span))?, output));
        changes
            .iter_mut()
            .try_for_each(|list| output::list_changes(&*output.sink, rows, None, &mut **list))?;
        parallel::drop_in_background(parts);
    }
    commit(drafts, changes.take())?;
    Ok(Report { warnings, rejects, reuse: None })
}

/// The warnings, unless a fatal fault remains once all tallies are added up.
pub(crate) fn judge(tallies: impl Iterator<Item = Tally>, reading: &Reading) -> Result<Vec<Tally>, RunError> {
    let mut faults = Faults::default();
    tallies.for_each(|tally| faults.add(tally));
    let remaining: Vec<Tally> = faults.into_tallies().filter(|tally| tally.count > 0).collect();
    match remaining.iter().find(|tally| tally.fatal) {
        Some(fatal) => Err(reading.failure(fatal)),
        None => Ok(remaining),
    }
}

/// Puts finished drafts in place, and then the list of changes.
pub(crate) fn commit(
    mut drafts: Vec<(Box<dyn Draft>, &Output)>,
    mut changes: Option<Box<dyn Draft>>,
) -> Result<(), RunError> {
    changes.iter_mut().try_for_each(|list| list.finish())?;
    // Writing to a stream can still fail, so it comes before the first rename.
    drafts.sort_by_key(|(_, output)| output::replaced_path(&*output.sink).is_some());
    drafts
        .into_iter()
        .try_for_each(|(draft, output)| draft.commit().map_err(|error| error.at(&output.span)))?;
    changes.map_or(Ok(()), Draft::commit)
}
