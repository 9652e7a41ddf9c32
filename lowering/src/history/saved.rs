//! The history that a state folder keeps. Each update makes the next record of the job from the last, and commits it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use freshet_plan::fields::Survey;
use freshet_plan::footprint::Findings;
use freshet_plan::sink::Draft;
use freshet_plan::source::{Cut, InputFile, Source};
use freshet_plan::{Fault, Fingerprint, Node, Output, RunError, Tally};
use freshet_storage::RunFile;
use freshet_storage::state::{Folder, JobRecord, Name};

use super::outputs::{self, OutputUpdate};
use super::supply::{SourceUpdates, changes_since};
use super::surveys::Surveys;
use super::{History, OutputChange, Reuse, Situation, Supply, WholeOutput};
use crate::charges::Charge;
use crate::memo::{costly_functions, unrepeatable, user_functions};
use crate::output::Upgrade;
use crate::resume::{self, Resumption};
use crate::settle::{Means, Notes};
use crate::{parallel, saved_faults};

/// A dataflow holds every change since it started. After so many epochs or rows it is built anew on the last commit.
const MOST_EPOCHS: usize = 256;
const MOST_ROWS: u64 = 1 << 20;

pub struct Saved {
    folder: Folder,
    name: String,
    /// As last committed, or as adopted from the manifest.
    record: JobRecord,
    running: Running,
    revision: Revision,
    /// The functions that have not answered the same twice in this update.
    distrusted: BTreeSet<Name>,
    /// How often damaged state has been dropped in this update.
    rebuilds: usize,
    /// Whether an update has been tried since the plan was built, and with it the user code started.
    has_run: bool,
}

/// What is known of the dataflow.
#[derive(Default)]
struct Running {
    start: Option<Arc<Resumption>>,
    /// The data files of its bases, which must outlast any merging.
    files: HashSet<u64>,
    epochs: usize,
    rows: u64,
}

/// What an epoch has made so far.
#[derive(Default)]
struct Revision {
    record: JobRecord,
    sources: SourceUpdates,
    reuse: Reuse,
    upgrade: Upgrade,
    time: Option<SystemTime>,
}

impl Saved {
    /// `name` tells this job from others in the folder.
    pub fn new(folder: Folder, name: String) -> Saved {
        let (record, running, revision, distrusted) = Default::default();
        Saved { folder, name, record, running, revision, distrusted, rebuilds: 0, has_run: false }
    }

    fn is_resumed(&self, node: &Node) -> bool {
        self.record.parts.contains_key(&node.fingerprint().0)
    }

    fn start(&self) -> Arc<Resumption> {
        self.running.start.clone().expect("an epoch has begun")
    }

    fn save_indexes(&mut self, runs: Vec<(Fingerprint, RunFile)>, threads: usize) -> Result<(), RunError> {
        let (mut by_index, parts) = (HashMap::<Fingerprint, Vec<_>>::new(), &mut self.revision.record.parts);
        runs.into_iter().for_each(|(index, run)| by_index.entry(index).or_default().push(run));
        let merged = parallel::map(threads, &Vec::from_iter(by_index), |_, (index, runs), _| {
            let mut base = parts[&index.0].base.clone();
            base.add(runs.clone(), &self.folder.data).map(|()| (*index, base))
        })?;
        merged.into_iter().for_each(|(index, base)| parts.entry(index.0).or_default().base = base);
        Ok(())
    }
}

fn user_code(outputs: &[Output]) -> Vec<freshet_plan::Function> {
    Node::all_under(outputs.iter().map(|output| &output.node)).iter().flat_map(user_functions).collect()
}

impl History for Saved {
    fn folder(&self) -> Option<&Path> {
        Some(self.folder.path())
    }

    fn expect_new_plan(&mut self) {
        (self.has_run, self.record) = Default::default();
    }

    fn begin_update(&mut self, outputs: &[Output]) -> bool {
        if std::mem::replace(&mut self.has_run, true) {
            user_code(outputs)
                .iter()
                .flat_map(|it| &it.traits().footprint)
                .for_each(|it| it.restart_if_stale());
        }
        (self.distrusted, self.rebuilds) = Default::default();
        self.record.findings.values().all(Findings::still_hold)
    }

    fn can_list_changes(&self) -> Result<(), RunError> {
        let Some(damage) = self.folder.damage().filter(|_| self.folder.has_lost_outputs) else {
            return Ok(());
        };
        Err(RunError::new(format!(
            "the changes cannot be listed, since the saved state has lost the rows that were last written \
             ({damage}); run once without --changes, or list every row as gained after `freshet state clean {}`",
            self.folder.path().display()
        )))
    }

    fn means<'a>(&'a self, threads: usize, new: &'a Mutex<Notes>) -> Means<'a> {
        let old = self.folder.manifest.jobs.iter().map(|job| &job.notes).collect();
        Means { threads, may_guess: false, wants_types: false, cut: Cut::ByContent, old, new }
    }

    fn take_notes(&mut self, notes: Notes) {
        self.revision.record.notes = notes;
    }

    fn supply(&mut self, situation: &Situation) -> Result<Supply, RunError> {
        let (data, nodes) = (&self.folder.data, situation.nodes());
        if situation.is_first {
            self.record =
                resume::adopt(&self.folder.manifest, &self.name, situation.outputs, &self.distrusted);
            let start = Resumption::new(data, &self.record, situation.outputs, situation.budget);
            let files = self.record.files().map(|(file, _)| file).collect();
            self.running = Running { start: Some(Arc::new(start)), files, epochs: 0, rows: 0 };
        }
        let steps_resumed = nodes.iter().filter(|node| self.is_resumed(node)).count();
        let mut reuse = Reuse { steps: nodes.len(), steps_resumed, ..Reuse::default() };
        let (feeds, sources) = changes_since(&self.record, situation, data, &mut reuse)?;
        let JobRecord { parts, memos, findings, .. } = &self.record;
        let record = JobRecord {
            name: self.name.clone(),
            parts: parts.clone(),
            memos: memos.clone(),
            findings: findings.clone(),
            notes: std::mem::take(&mut self.revision.record.notes),
            ..JobRecord::default()
        };
        self.revision =
            Revision { record, sources, reuse, upgrade: Upgrade::default(), time: Some(situation.time) };
        Ok(Supply { feeds, memos: memos.clone(), state: self.running.start.clone(), ..Supply::default() })
    }

    fn absorb(
        &mut self,
        situation: &Situation,
        faults: Vec<Charge>,
        runs: Vec<(Fingerprint, RunFile)>,
    ) -> Result<Vec<Tally>, RunError> {
        let (nodes, Revision { record, sources, reuse, .. }) = (situation.nodes(), &mut self.revision);
        for (source, update) in sources.drain(..) {
            record.sources.insert(source.fingerprint().0, update.finish(reuse)?);
        }
        let versions = resume::versions(situation.outputs, record);
        for (name, node) in resume::parts_of(situation.outputs) {
            record.parts.entry(name.0).or_default().version = versions[&node.fingerprint()].0;
        }
        let tallies = saved_faults::add(record, &nodes, faults);
        self.save_indexes(runs, situation.threads)?;
        for (function, memo) in &self.start().memos {
            let mut resumed_calls =
                nodes.iter().filter(|node| self.is_resumed(node)).flat_map(costly_functions);
            let saw_all_rows = !resumed_calls.any(|it| it.fingerprint() == *function);
            memo.save(&mut self.revision.record, saw_all_rows, &self.folder.data)?;
        }
        Ok(tallies)
    }

    fn may_have_rejects(&self, source: &Node, file: usize) -> bool {
        let chunks = &self.revision.record.sources[&source.fingerprint().0].files[file].chunks;
        chunks.iter().flat_map(|chunk| &chunk.faults).any(|fault| fault.cause == Fault::REJECTED)
    }

    fn survey(&mut self, source: &dyn Source, file: &InputFile) -> Result<Survey, RunError> {
        let time = self.revision.time.expect("an epoch has begun");
        Surveys { old: &self.folder.manifest, new: &mut self.revision.record.surveys, time }.of(source, file)
    }

    fn list_changes(&mut self, change: &OutputChange, list: &mut dyn Draft) -> Result<(), RunError> {
        let name = self.start().output_names[change.number];
        OutputUpdate { change, name, folder: &self.folder, old: &self.record }
            .list_changes(list, &mut self.revision.upgrade)
    }

    fn add_rows(&mut self, change: &OutputChange) -> Result<Option<WholeOutput>, RunError> {
        let name = self.start().output_names[change.number];
        let update = OutputUpdate { change, name, folder: &self.folder, old: &self.record };
        update.apply(&mut self.revision.record, self.running.epochs == 0)
    }

    fn end_list(&mut self, list: &mut dyn Draft) -> Result<(), RunError> {
        self.revision.upgrade.list(list)
    }

    fn commit(
        &mut self,
        outputs: &[Output],
        stamps: &[Option<Fingerprint>],
    ) -> Result<Option<Reuse>, RunError> {
        let Revision { mut record, mut reuse, .. } = std::mem::take(&mut self.revision);
        for ((output, name), stamp) in outputs.iter().zip(&self.start().output_names).zip(stamps) {
            record.parts.entry(name.0).or_default().output = Some(outputs::record_of(output, *stamp));
        }
        self.folder.commit(&record)?;
        (self.record, reuse.damage) = (record, self.folder.damage.take());
        self.running.rows +=
            reuse.rows_parsed + if reuse.steps_resumed < reuse.steps { reuse.rows_reused } else { 0 };
        self.running.epochs += 1;
        Ok(Some(reuse))
    }

    fn recover(&mut self, error: &RunError, outputs: &[Output]) -> bool {
        (self.record, self.revision) = Default::default();
        let (known, user_code) = (self.distrusted.len(), user_code(outputs));
        let culprits = user_code.iter().filter(|it| unrepeatable(it).message == error.message);
        self.distrusted.extend(culprits.map(|function| function.fingerprint().0));
        if self.distrusted.len() > known {
            return true;
        }
        // Damage that is found a second time is in the rows of the outputs, and then nothing is left.
        self.rebuilds += 1;
        self.rebuilds <= 2 && self.folder.drop_if_damaged()
    }

    fn end_update(&mut self, is_running: bool) -> bool {
        let goes_on = is_running && self.running.epochs < MOST_EPOCHS && self.running.rows < MOST_ROWS;
        if !goes_on {
            self.running = Running::default();
        }
        self.folder.sweep(&self.running.files);
        goes_on
    }

    fn findings(&self) -> Vec<Findings> {
        self.record.findings.values().cloned().collect()
    }
}

impl Drop for Saved {
    /// The files that only the dataflow still needed can go now.
    fn drop(&mut self) {
        if !self.running.files.is_empty() {
            self.folder.sweep(&HashSet::new());
        }
    }
}
