//! A segment is a part of a stream's plan that runs as one dataflow. Its inputs are gates and sockets, besides the files
//! that its first epoch reads.

use freshet_plan::{Batch, Fault, Faults, Fingerprint, Output, Row, RunError, SortKey};

use super::rejects::Rejected;
use crate::epoch::{Dataflow, Outcome, Settlement};
use crate::feed::nodes_under;
use crate::history::Blank;
use crate::operators::forget;
use crate::output::Gathered;
use crate::packer::layout_of;
use crate::pool::Placement;
use crate::verdict;

pub struct Segment {
    pub dataflow: Dataflow,
    /// Until the first epoch.
    files: Option<Settlement>,
    /// The rows of files that could not be read, until they are taken.
    pub rejected: Vec<Rejected>,
    /// Whether every other epoch is one of [`forget`], and whether the next is.
    forgets: bool,
    is_to_forget: bool,
}

impl Segment {
    /// It gives all columns of each output's node, in the output's order.
    pub fn new(outputs: &[Output], placement: &Placement) -> Segment {
        let whole = |output: &Output| {
            let width = output.node.width();
            let order = SortKey::completed(&SortKey::completed(&output.order, output.width), width);
            Output { width, order, ..output.clone() }
        };
        let forgets = nodes_under(outputs.iter().map(|output| &output.node)).iter().any(forget::is_forgetful);
        let dataflow =
            Dataflow::new(outputs.iter().map(whole).collect(), placement.clone(), Box::new(Blank::certain()));
        Segment { dataflow, files: None, rejected: Vec::new(), forgets, is_to_forget: false }
    }

    /// Finds the files, none of which may be among `written`.
    pub fn open(&mut self, written: &[Output]) -> Result<(), RunError> {
        self.dataflow.settle(written, &[]).map(|files| self.files = Some(files))
    }

    /// Runs the first epoch, if that is still to do.
    pub fn load(&mut self, faults: &mut Faults) -> Result<Vec<Vec<Batch>>, RunError> {
        if self.files.is_some() { self.end_epoch(faults) } else { Ok(Vec::new()) }
    }

    /// Adds rows of a gate or socket to the current epoch. This waits while the workers are behind.
    pub fn offer(&mut self, node: Fingerprint, batch: Batch) -> Result<(), RunError> {
        self.forget()?;
        self.dataflow.offer(node, batch)
    }

    /// The change of each output.
    pub fn end_epoch(&mut self, faults: &mut Faults) -> Result<Vec<Vec<Batch>>, RunError> {
        self.forget()?;
        let files = self.files.take();
        let Outcome { changes, mut tallies } = self.dataflow.run_epoch(files.as_ref(), &[])?;
        self.is_to_forget = self.forgets;
        let counts = Vec::from_iter(tallies.extract_if(.., |tally| tally.cause == Fault::REJECTED));
        if let Some((span, files)) = counts.first().map(|tally| tally.span.clone()).zip(files) {
            let rows = verdict::rejects(&mut { counts }, &files.inputs, &|_, _| true, 1)?;
            self.rejected.extend(rows.into_iter().map(|row| (row, span.clone())));
        }
        tallies.into_iter().for_each(|tally| faults.add(tally));
        let change = |(output, layers): (&Output, Vec<_>)| {
            let mut batches = Vec::new();
            let rows = Gathered { layout: &layout_of(output), layers: &layers };
            rows.for_each_batch(&(Row::default(), None), &mut |batch| {
                batches.push(batch);
                Ok(())
            })?;
            Ok(batches)
        };
        self.dataflow.outputs.iter().zip(changes).map(change).collect()
    }

    /// Frees what the last epoch left in the indexes, if that is still to do.
    pub fn forget(&mut self) -> Result<(), RunError> {
        if std::mem::take(&mut self.is_to_forget) {
            self.dataflow.run_epoch(None, &[])?;
        }
        Ok(())
    }
}
