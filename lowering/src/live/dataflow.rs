//! A dataflow whose inputs are gates and sockets, besides files. Its first epoch reads the files.

use std::collections::HashMap;
use std::sync::Arc;

use freshet_plan::primitive::Primitive;
use freshet_plan::source::Cut;
use freshet_plan::stream::Pace;
use freshet_plan::{Batch, Column, Fault, Faults, Fingerprint, Node, Output, Row, RunError, SortKey, Value};

use super::forget;
use super::rejects::Rejected;
use crate::feed::{self, SourceFeed};
use crate::graph::{Blueprint, View};
use crate::lookups::Lookups;
use crate::output::{Gathered, Layout};
use crate::parcel::{Origin, Parcel};
use crate::settle::{Input, Means};
use crate::store::Base;
use crate::verdict;
use crate::workers::Workers;

pub struct Dataflow {
    workers: Workers,
    layouts: Vec<Layout>,
    /// Until the first epoch.
    files: Option<Vec<SourceFeed>>,
    /// The files too, until their rejects have been found.
    inputs: Vec<Input>,
    /// The rows of files that could not be read, until they are taken.
    pub rejected: Vec<Rejected>,
    /// For each socket, the nodes that list its chunks.
    chunk_lists: HashMap<Fingerprint, Vec<Node>>,
    batches: usize,
    /// Whether every other epoch is one of [`forget`], and whether the next is.
    forgets: bool,
    is_to_forget: bool,
}

/// What the roots are made of, down to the gates.
pub fn nodes_under<'a>(roots: impl IntoIterator<Item = &'a Node>) -> Vec<Node> {
    Node::all_reached(
        roots,
        |node| if let Primitive::Gate(_) = node.primitive() { &[] } else { node.inputs() },
    )
}

/// Whether the node's rows are offered to a dataflow, and not computed by it.
pub fn is_offered(node: &Node) -> bool {
    node.pace() != Pace::Fixed && matches!(node.primitive(), Primitive::Gate(_) | Primitive::Source(..))
}

impl Dataflow {
    /// It gives all columns of each output's node, in the output's order. No file may be among `written`.
    pub fn start(outputs: &[Output], written: &[Output], threads: usize) -> Result<Dataflow, RunError> {
        let whole = |output: &Output| {
            let width = output.node.width();
            let order = SortKey::completed(&SortKey::completed(&output.order, output.width), width);
            Output { width, order, ..output.clone() }
        };
        let outputs = Vec::from_iter(outputs.iter().map(whole));
        let nodes = nodes_under(outputs.iter().map(|output| &output.node));
        let (mut files, mut chunk_lists) = (Vec::new(), HashMap::new());
        let (offered, fixed): (Vec<_>, Vec<_>) =
            nodes.iter().filter(|node| node.inputs().is_empty()).cloned().partition(is_offered);
        chunk_lists
            .extend(offered.iter().map(|source| (source.fingerprint(), feed::chunk_lists(&outputs, source))));
        let notes = Default::default();
        let means = Means {
            threads,
            may_guess: false,
            wants_types: false,
            cut: Cut::ByRange,
            old: Vec::new(),
            new: &notes,
        };
        let (feeds, inputs) = SourceFeed::whole(&fixed, written, &means)?;
        for feed in feeds {
            let lists = feed::chunk_lists(&outputs, &feed.node);
            files.extend(
                lists.iter().map(|list| SourceFeed::of_chunk_list(list, View::Whole, &[], &feed.ids())),
            );
            files.push(feed);
        }
        let (layouts, writers) = (outputs.iter().map(Layout::of).collect(), vec![None; outputs.len()]);
        Ok(Dataflow {
            workers: Workers::start(
                threads,
                Blueprint { outputs, writers, state: None, lookups: Lookups::default() },
            )?,
            layouts,
            files: Some(files),
            inputs,
            rejected: Vec::new(),
            chunk_lists,
            batches: 0,
            forgets: nodes.iter().any(forget::is_forgetful),
            is_to_forget: false,
        })
    }

    /// Runs the first epoch, if that is still to do.
    pub fn load(&mut self, faults: &mut Faults) -> Result<Vec<Vec<Batch>>, RunError> {
        if self.files.is_some() { self.end_epoch(faults) } else { Ok(Vec::new()) }
    }

    /// Adds rows of a gate or socket to the current epoch. This waits while the workers are behind.
    pub fn offer(&mut self, node: Fingerprint, batch: Batch) -> Result<(), RunError> {
        self.forget()?;
        self.batches += 1;
        let origin = Origin { place: self.batches, id: Fingerprint(self.batches as u128) };
        let offer = |node, parcel| self.workers.offer(self.batches, node, parcel);
        offer(node, Parcel { origin, ..batch.into() })?;
        for list in self.chunk_lists.get(&node).into_iter().flatten() {
            let entry = [Origin::id_value(origin.id), Value::Int(origin.place as i64)];
            offer(node, Parcel { origin, ends_origin: true, ..Parcel::default() })?;
            offer(list.fingerprint(), Batch::new(entry.map(Column::constant).into(), 1).into())?;
        }
        Ok(())
    }

    /// The change of each output.
    pub fn end_epoch(&mut self, faults: &mut Faults) -> Result<Vec<Vec<Batch>>, RunError> {
        self.forget()?;
        let mut yields = self.workers.run_epoch(&Arc::new(self.files.take().unwrap_or_default()), &|_| {})?;
        self.is_to_forget = self.forgets;
        let mut tallies =
            Vec::from_iter(yields.iter_mut().flat_map(|it| it.faults.drain(..)).map(|(_, tally)| tally));
        let counts = Vec::from_iter(tallies.extract_if(.., |tally| tally.cause == Fault::REJECTED));
        if let Some(span) = counts.first().map(|tally| tally.span.clone()) {
            let rows = verdict::rejects(&mut { counts }, &std::mem::take(&mut self.inputs), &|_, _| true, 1)?;
            self.rejected.extend(rows.into_iter().map(|row| (row, span.clone())));
        }
        tallies.into_iter().for_each(|tally| faults.add(tally));
        let change = |(number, layout): (usize, &Layout)| {
            let parts = Vec::from_iter(yields.iter_mut().map(|it| std::mem::take(&mut it.gathered[number])));
            let mut batches = Vec::new();
            let rows = Gathered { layout, base: &Base::default(), parts: &parts };
            rows.for_each_batch(&(Row::default(), None), &mut |batch| {
                batches.extend(Some(batch).filter(|batch| !batch.is_empty()));
                Ok(())
            })?;
            Ok(batches)
        };
        self.layouts.iter().enumerate().map(change).collect()
    }

    /// Frees what the last epoch left in the indexes, if that is still to do.
    pub fn forget(&mut self) -> Result<(), RunError> {
        if std::mem::take(&mut self.is_to_forget) {
            self.workers.run_epoch(&Arc::default(), &|_| {})?;
        }
        Ok(())
    }
}
