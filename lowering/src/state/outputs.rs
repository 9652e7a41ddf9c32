//! Outputs under saved state. Each has a base of all its rows, and is written again only if it must be.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use freshet_plan::sink::Draft;
use freshet_plan::{Fingerprint, Output, RunError};

use super::manifest::{JobRecord, Name, Part};
use super::{Folder, sources};
use crate::index::{Layer, Share};
use crate::output::{self, Gathered, Layout, Upgrade};
use crate::parallel;
use crate::store::{Base, RunWriter};

pub fn names(outputs: &[Output]) -> Vec<Fingerprint> {
    let mut seen = HashMap::<Fingerprint, u64>::new();
    let name = |output: &Output| {
        let layout = serde_json::to_vec(&Layout::of(output)).expect("a layout is JSON");
        let name = output.sink.fingerprint().then(output.node.fingerprint()).then_bytes(layout);
        // A script may dump one relation twice.
        name.then_number(*seen.entry(name).and_modify(|count| *count += 1).or_default())
    };
    outputs.iter().map(name).collect()
}

/// One output's change in one epoch.
pub struct OutputUpdate<'a> {
    pub output: &'a Output,
    pub name: Fingerprint,
    /// From each worker.
    pub parts: &'a [Layer],
    pub folder: &'a Folder,
    pub old: &'a JobRecord,
    pub threads: usize,
}

impl OutputUpdate<'_> {
    fn base_of(&self, part: &Part) -> Base {
        Base::open(&self.folder.store, &part.base)
    }

    /// The changes are those since the output was last written with this folder, perhaps by another plan. If that was an
    /// earlier release, they go to `upgrade`.
    pub fn list_changes(&self, list: &mut dyn Draft, upgrade: &mut Upgrade) -> Result<(), RunError> {
        let (sink, resumed) = (&*self.output.sink, self.old.parts.get(&self.name.0));
        let (label, mut writers) = (output::label(sink), Vec::new());
        for job in &self.folder.manifest.jobs {
            for (name, part) in &job.parts {
                let Some(written) = part.output.as_ref().filter(|it| it.label == label) else { continue };
                // Standard output can take many relations, so there only the same one counts, as far as it is known.
                let is_same =
                    if written.is_carried_over { job.name == self.old.name } else { *name == self.name.0 };
                if sink.path().is_some() || is_same {
                    writers.push((self.base_of(part), written, Some(part) == resumed));
                }
            }
            if !writers.is_empty() {
                break;
            }
        }
        let last = writers.first().filter(|(.., is_resumed)| !is_resumed);
        let base = resumed.filter(|_| last.is_some()).map(|part| self.base_of(part)).unwrap_or_default();
        let gained = Gathered { layout: &Layout::of(self.output), base: &base, parts: self.parts };
        let mut lost =
            writers.iter().map(|(base, written, _)| Gathered { layout: &written.layout, base, parts: &[] });
        match last {
            Some((_, written, _)) if written.is_carried_over => upgrade.add(sink, gained, lost),
            _ => output::list_changes(sink, gained, last.and(lost.next()), list),
        }
    }

    /// Adds the change to the base in `new`. Gives the finished draft, unless what was last written still holds.
    pub fn apply(
        &self,
        draft: Box<dyn Draft>,
        new: &mut JobRecord,
        is_first_epoch: bool,
    ) -> Result<Option<Box<dyn Draft>>, RunError> {
        let (layout, old) = (&Layout::of(self.output), self.old.parts.get(&self.name.0));
        let source = new
            .sources
            .get(&self.output.node.source_in_order().fingerprint().0)
            .filter(|_| layout.in_file_order);
        let chunks = sources::ids(source);
        let part = new.parts.entry(self.name.0).or_default();

        let has_changes = !Gathered { layout, base: &Base::default(), parts: self.parts }.is_empty();
        let still_holds = old.is_some_and(|old| {
            let written = old.output.as_ref().and_then(|it| it.stamp).map(Fingerprint);
            let is_there = match output::replaced_path(&*self.output.sink) {
                Some(_) => written.is_some() && stamp_of(self.output) == written,
                None => !is_first_epoch,
            };
            let has_same_columns = old.output.as_ref().and_then(|it| it.columns) == columns_of(self.output);
            is_there
                && has_same_columns
                && !has_changes
                && !(layout.in_file_order && old.version != part.version)
        });
        if still_holds || !self.output.sink.takes_rows() {
            return Ok(None);
        }
        let rows = Gathered { layout, base: &self.base_of(part), parts: self.parts };
        let draft = output::render(&*self.output.sink, draft, rows, &chunks, self.threads)?;
        let runs = parallel::map(self.threads, if has_changes { self.parts } else { &[] }, |_, rows, _| {
            let mut writer = RunWriter::new(&self.folder.store);
            rows.updates().try_for_each(|row| writer.push(row.key, &[], row.copies))?;
            writer.finish(Share::ALL)
        })?;
        part.base.add(runs.into_iter().flatten().collect(), &self.folder.store)?;
        Ok(Some(draft))
    }
}

/// Changes with the columns of an output whose sink has been told its type.
pub fn columns_of(output: &Output) -> Option<Name> {
    output.as_written.as_ref().map(|_| output.sink.fingerprint().0)
}

pub fn stamp_of(output: &Output) -> Option<Fingerprint> {
    output.sink.path().and_then(stamp)
}

/// Changes when the file, or a file in the folder, is changed or replaced.
/// None if the path is missing, is a device, or has times too coarse to show a quick edit.
fn stamp(path: &Path) -> Option<Fingerprint> {
    let file = fs::metadata(path).ok()?;
    if file.is_dir() {
        let mut entries =
            fs::read_dir(path).ok()?.map(|entry| Some(entry.ok()?.path())).collect::<Option<Vec<_>>>()?;
        // The draft of the next version is among the hidden ones.
        entries
            .retain(|entry| entry.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b".")));
        entries.sort();
        return entries
            .iter()
            .try_fold(Fingerprint::default(), |so_far, entry| Some(so_far.then(stamp(entry)?)));
    }
    let numbers = [
        file.ino(),
        file.size(),
        file.mtime() as u64,
        file.mtime_nsec() as u64,
        file.ctime() as u64,
        file.ctime_nsec() as u64,
    ];
    (file.is_file() && file.mtime_nsec() != 0)
        .then(|| numbers.into_iter().fold(Fingerprint::default(), Fingerprint::then_number))
}
