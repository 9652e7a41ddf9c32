//! Keeps a base of all rows of each output, so that an output is written again only if it must be, and its changes can be listed.

use freshet_plan::sink::Draft;
use freshet_plan::{Fingerprint, Output, RunError};
use freshet_storage::state::{Folder, JobRecord, Name, OutputRecord};
use freshet_storage::{Merge, Share};

use super::{OutputChange, WholeOutput, sources};
use crate::output::{self, Gathered, Upgrade};
use crate::packer::layout_of;
use crate::parallel;

/// One output's change, and what is saved of that output.
pub struct OutputUpdate<'a> {
    pub change: &'a OutputChange<'a>,
    pub name: Fingerprint,
    pub folder: &'a Folder,
    pub old: &'a JobRecord,
}

impl OutputUpdate<'_> {
    /// The changes are those since the output was last written with this folder, perhaps by another plan. If that was an
    /// earlier release, they go to `upgrade`.
    pub fn list_changes(&self, list: &mut dyn Draft, upgrade: &mut Upgrade) -> Result<(), RunError> {
        let OutputChange { output, layers, budget, .. } = *self.change;
        let (sink, resumed) = (&*output.sink, self.old.parts.get(&self.name.0));
        let (label, mut writers) = (output::label(sink), Vec::new());
        for job in &self.folder.manifest.jobs {
            for (name, part) in &job.parts {
                let Some(written) = part.output.as_ref().filter(|it| it.label == label) else { continue };
                // Standard output can take many relations, so there only the same one counts, as far as it is known.
                let is_same =
                    if written.is_carried_over { job.name == self.old.name } else { *name == self.name.0 };
                if sink.path().is_some() || is_same {
                    writers.push((part.base.layers(&self.folder.data), written, Some(part) == resumed));
                }
            }
            if !writers.is_empty() {
                break;
            }
        }
        let last = writers.first().filter(|(.., is_resumed)| !is_resumed);
        let base = resumed.filter(|_| last.is_some()).map(|part| part.base.layers(&self.folder.data));
        let gained =
            Gathered { layout: &layout_of(output), layers: &[&base.unwrap_or_default(), layers].concat() };
        let mut lost =
            writers.iter().map(|(layers, written, _)| Gathered { layout: &written.layout, layers });
        match last {
            Some((_, written, _)) if written.is_carried_over => upgrade.add(sink, gained, lost, budget),
            _ => output::list_changes(sink, gained, last.and(lost.next()), list, budget),
        }
    }

    /// Adds the change to the base in `new`. Gives all rows, unless what was last written still holds.
    pub fn apply(&self, new: &mut JobRecord, is_first_epoch: bool) -> Result<Option<WholeOutput>, RunError> {
        let (OutputChange { output, layers, threads, .. }, data) = (*self.change, &self.folder.data);
        let (in_file_order, old) = (layout_of(output).in_file_order, self.old.parts.get(&self.name.0));
        let source = new.sources.get(&output.node.source_in_order().fingerprint().0);
        let chunks = sources::ids(source.filter(|_| in_file_order));
        let part = new.parts.entry(self.name.0).or_default();

        let has_changes = Merge::of(layers).next_update().is_some();
        let still_holds = old.is_some_and(|old| {
            let written = old.output.as_ref().and_then(|it| it.stamp).map(Fingerprint);
            let is_there = match output::replaced_path(&*output.sink) {
                Some(_) => written.is_some() && output::stamp_of(output) == written,
                None => !is_first_epoch,
            };
            let has_same_columns = old.output.as_ref().and_then(|it| it.columns) == columns_of(output);
            is_there && has_same_columns && !has_changes && !(in_file_order && old.version != part.version)
        });
        if still_holds || !output.sink.takes_rows() {
            return Ok(None);
        }
        let whole = WholeOutput { layers: [&part.base.layers(data), layers].concat(), chunks };
        if has_changes {
            // There is one file for each thread, however often the rows were spilled.
            let shares = Vec::from_iter(layers.chunks(layers.len().div_ceil(threads)));
            let runs =
                parallel::map(threads, &shares, |_, layers, _| Merge::of(layers).save(data, Share::ALL))?;
            part.base.add(runs.into_iter().flatten().collect(), data)?;
        }
        Ok(Some(whole))
    }
}

/// What is saved of an output that has been written, and now has this stamp.
pub fn record_of(output: &Output, stamp: Option<Fingerprint>) -> OutputRecord {
    OutputRecord {
        label: output::label(&*output.sink),
        layout: layout_of(output),
        stamp: stamp.map(|stamp| stamp.0),
        is_carried_over: false,
        columns: columns_of(output),
    }
}

/// Changes with the columns of an output whose sink has been told its type.
fn columns_of(output: &Output) -> Option<Name> {
    output.as_written.as_ref().map(|_| output.sink.fingerprint().0)
}
