//! A plan with saved state: each update brings the outputs up to date with the inputs, and commits.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::SystemTime;

use freshet_plan::footprint::Findings;
use freshet_plan::primitive::Primitive;
use freshet_plan::sink::Draft;
use freshet_plan::source::Cut;
use freshet_plan::{Fault, Faults, Fingerprint, Node, Output, RunError, Tally};

use super::manifest::{JobRecord, Name, OutputRecord, SourceRecord};
use super::memo::{costly_functions, unrepeatable, user_functions};
use super::outputs::{self, OutputUpdate};
use super::resume::{self, Resumption};
use super::sources::{self, Listing, SourceUpdate};
use super::surveys::Surveys;
use super::{Folder, faults};
use crate::culprits::Reading;
use crate::failure::guarded;
use crate::feed::{self, SourceFeed};
use crate::graph::{Blueprint, View};
use crate::job::{Report, commit, judge};
use crate::output::{self, Layout, Upgrade};
use crate::parallel;
use crate::pool::{Placement, Pool};
use crate::settle::{Input, Means};
use crate::verdict;
use crate::workers::Yield;

/// A dataflow holds every change since it started. After so many epochs or rows it is built anew on the last commit.
const MOST_EPOCHS: usize = 256;
const MOST_ROWS: u64 = 1 << 20;

/// What an update took from saved state, and what it found changed.
#[derive(Debug, Default)]
pub struct Reuse {
    /// What was wrong with state that had to be rebuilt.
    pub damage: Option<String>,
    pub files_added: BTreeSet<String>,
    pub files_changed: BTreeSet<String>,
    pub files_removed: BTreeSet<String>,
    pub rows_parsed: u64,
    pub rows_reused: u64,
    pub steps: usize,
    pub steps_resumed: usize,
    pub outputs_written: usize,
}

pub struct SavedJob {
    folder: Folder,
    name: String,
    outputs: Vec<Output>,
    placement: Placement,
    /// The dataflow of the last update, if that succeeded.
    running: Option<Running>,
    /// The stamp of each output after the last update.
    written: Vec<Option<Fingerprint>>,
    /// Whether an update has been tried since the plan was built, and with it the user code started.
    has_run: bool,
}

struct Running {
    pool: Pool,
    start: Arc<Resumption>,
    /// The data files of its bases, which must outlast any merging.
    files: HashSet<u64>,
    /// As last committed.
    record: JobRecord,
    epochs: usize,
    rows: u64,
}

impl SavedJob {
    /// `name` tells this job from others in the folder. The outputs must be prepared for changing inputs.
    pub fn new(folder: Folder, name: String, outputs: Vec<Output>, placement: Placement) -> Self {
        SavedJob { folder, name, outputs, placement, running: None, written: Vec::new(), has_run: false }
    }

    /// For a script that was edited.
    pub fn replace_outputs(&mut self, outputs: Vec<Output>, placement: Placement) {
        (self.outputs, self.placement, self.running, self.has_run) = (outputs, placement, None, false);
    }

    /// The files of user code that the last update rests on, if it succeeded.
    pub fn findings(&self) -> impl Iterator<Item = Findings> {
        self.running.iter().flat_map(|running| running.record.findings.values().cloned())
    }

    /// Whether an update has got as far as to put its outputs and its list of changes in place.
    pub fn has_written(&self) -> bool {
        !self.written.is_empty()
    }

    /// False if an output has been deleted or edited since the last update.
    pub fn are_outputs_as_written(&self) -> bool {
        self.outputs.iter().map(outputs::stamp_of).eq(self.written.iter().copied())
    }

    /// An error if one of the job's processes is gone, which no change of a file can mend.
    pub fn check_processes(&self) -> Result<(), RunError> {
        self.placement.cluster.as_ref().and_then(|cluster| cluster.loss()).map_or(Ok(()), Err)
    }

    /// Leaves the outputs as a run from nothing would. If it fails, the state on disk is as it was.
    /// `changes` starts the list of rows gained and lost, if one is wanted.
    pub fn update(
        &mut self,
        changes: &dyn Fn() -> Result<Option<Box<dyn Draft>>, RunError>,
    ) -> Result<Report, RunError> {
        let nodes = Node::all_under(self.outputs.iter().map(|output| &output.node));
        let user_code = Vec::from_iter(nodes.iter().flat_map(user_functions));
        if std::mem::replace(&mut self.has_run, true) {
            user_code.iter().flat_map(|it| &it.traits().footprint).for_each(|it| it.restart_if_stale());
        }
        self.running.take_if(|running| !running.record.findings.values().all(Findings::still_hold));
        let (mut distrusted, mut rebuilds) = (BTreeSet::new(), 0);
        let outcome = loop {
            let outcome = guarded(|| self.attempt(changes()?, &distrusted));
            let Err(error) = &outcome else { break outcome };
            let known = distrusted.len();
            let culprits = user_code.iter().filter(|it| unrepeatable(it).message == error.message);
            distrusted.extend(culprits.map(|function| function.fingerprint().0));
            if distrusted.len() == known {
                // Damage that is found a second time is in the rows of the outputs, and then nothing is left.
                if rebuilds == 2 || !self.folder.drop_if_damaged() {
                    break outcome;
                }
                rebuilds += 1;
            }
        };
        self.running.take_if(|running| running.epochs >= MOST_EPOCHS || running.rows >= MOST_ROWS);
        self.folder.sweep(&self.running.as_ref().map(|running| running.files.clone()).unwrap_or_default());
        outcome
    }

    fn start(&self, distrusted: &BTreeSet<Name>) -> Result<Running, RunError> {
        let record = resume::adopt(&self.folder.manifest, &self.name, &self.outputs, distrusted);
        let start = Arc::new(Resumption::new(&self.folder.store, &record, &self.outputs));
        let (outputs, writers) = (self.outputs.clone(), vec![None; self.outputs.len()]);
        let pool = Pool::start(
            &self.placement,
            Blueprint { outputs, writers, state: Some(Arc::clone(&start)), lookups: Default::default() },
        )?;
        Ok(Running {
            pool,
            start,
            files: record.files().map(|(file, _)| file).collect(),
            record,
            epochs: 0,
            rows: 0,
        })
    }

    fn attempt(
        &mut self,
        mut changes: Option<Box<dyn Draft>>,
        distrusted: &BTreeSet<Name>,
    ) -> Result<Report, RunError> {
        if let Some(damage) =
            self.folder.damage().filter(|_| self.folder.has_lost_outputs && changes.is_some())
        {
            return Err(RunError::new(format!(
                "the changes cannot be listed, since the saved state has lost the rows that were last written \
                 ({damage}); run once without --changes, or list every row as gained after `freshet state clean {}`",
                self.folder.path().display()
            )));
        }
        let mut running = self.running.take().map_or_else(|| self.start(distrusted), Ok)?;
        let nodes = Node::all_under(self.outputs.iter().map(|output| &output.node));
        let is_resumed = |node: &&Node| running.record.parts.contains_key(&node.fingerprint().0);
        let mut reuse = Reuse {
            steps: nodes.len(),
            steps_resumed: nodes.iter().filter(is_resumed).count(),
            ..Reuse::default()
        };

        let create = |output: &Output| output.sink.create().map_err(|error| error.at(&output.span));
        let (time, notes) = (SystemTime::now(), Default::default());
        let old = self.folder.manifest.jobs.iter().map(|job| &job.notes).collect();
        let threads = self.placement.local_threads();
        let means =
            Means { threads, may_guess: false, wants_types: false, cut: Cut::ByContent, old, new: &notes };
        let inputs = feed::settled_inputs(
            &feed::sources(&self.outputs),
            &self.outputs,
            Some(self.folder.path()),
            &means,
        )?;
        let typed = output::with_columns(&self.outputs, &inputs, &means)?;
        let drafts = typed.iter().map(create).collect::<Result<Vec<_>, _>>()?;
        let (mut record, mut yields) = self.run_epoch(&running, &nodes, &mut reuse, &inputs, time)?;
        record.notes = std::mem::take(&mut freshet_plan::lock(&notes));
        let reading = Reading { outputs: &self.outputs, inputs: &inputs };
        let mut warnings = judge(add_faults(&mut record, &nodes, &mut yields).into_iter(), &reading)?;
        let has_rejects = |source: &Node, file: usize| {
            let chunks = &record.sources[&source.fingerprint().0].files[file].chunks;
            chunks.iter().flat_map(|chunk| &chunk.faults).any(|fault| fault.cause == Fault::REJECTED)
        };
        let mut rejects =
            verdict::rejects(&mut warnings, &inputs, &has_rejects, self.placement.local_threads())?;
        rejects.extend(reading.rejects(&mut warnings));
        let mut surveys = Surveys { old: &self.folder.manifest, new: &mut record.surveys, time };
        warnings.extend(verdict::absent_fields(&inputs, &mut |source, file| surveys.of(source, file))?);
        if self.placement.is_strict {
            verdict::refuse_warnings(&warnings)?;
        }
        self.save_indexes(&mut record, &yields)?;
        for (function, memo) in &running.start.memos {
            let mut resumed_calls = nodes.iter().filter(is_resumed).flat_map(costly_functions);
            let saw_all_rows = !resumed_calls.any(|it| it.fingerprint() == *function);
            memo.save(&mut record, saw_all_rows, &self.folder.store)?;
        }

        let mut upgrade = Upgrade::default();
        let (mut finished, names) = (Vec::new(), &running.start.output_names);
        for (number, (output, draft)) in typed.iter().zip(drafts).enumerate() {
            let parts: Vec<_> =
                yields.iter_mut().map(|it| std::mem::take(&mut it.gathered[number])).collect();
            let update = OutputUpdate {
                output,
                name: names[number],
                parts: &parts,
                folder: &self.folder,
                old: &running.record,
                threads: self.placement.local_threads(),
            };
            changes.iter_mut().try_for_each(|list| update.list_changes(&mut **list, &mut upgrade))?;
            let is_first_epoch = running.epochs == 0;
            let draft =
                update.apply(draft, &mut record, is_first_epoch).map_err(|error| error.at(&output.span))?;
            finished.extend(draft.map(|draft| (draft, output)));
            parallel::drop_in_background(parts);
        }
        changes.iter_mut().try_for_each(|list| upgrade.list(&mut **list))?;
        reuse.outputs_written = finished.len();
        // If the run dies between these two, the next finds that the outputs are not as recorded, and writes them.
        commit(finished, changes)?;
        self.written = self.outputs.iter().map(outputs::stamp_of).collect();
        for ((output, name), stamp) in typed.iter().zip(names).zip(&self.written) {
            let (label, layout) = (output::label(&*output.sink), Layout::of(output));
            let written = OutputRecord {
                label,
                layout,
                stamp: stamp.map(|stamp| stamp.0),
                is_carried_over: false,
                columns: outputs::columns_of(output),
            };
            record.parts.entry(name.0).or_default().output = Some(written);
        }
        self.folder.commit(&record)?;

        reuse.damage = self.folder.damage.take();
        running.rows +=
            reuse.rows_parsed + if reuse.steps_resumed < reuse.steps { reuse.rows_reused } else { 0 };
        self.running = Some(Running { record, epochs: running.epochs + 1, ..running });
        Ok(Report { warnings, rejects, reuse: Some(reuse) })
    }

    /// Feeds the dataflow what changed. Gives the record with the new sources and versions, and the old content.
    fn run_epoch(
        &self,
        running: &Running,
        nodes: &[Node],
        reuse: &mut Reuse,
        inputs: &[Input],
        time: SystemTime,
    ) -> Result<(JobRecord, Vec<Yield>), RunError> {
        let (is_first_epoch, no_record) = (running.epochs == 0, SourceRecord::default());
        let within = nodes.iter().filter(|node| {
            matches!(node.primitive(), Primitive::Barrier | Primitive::Position)
                && node.inputs()[0].is_in_file_order()
        });
        let numbered =
            self.outputs.iter().filter(|output| Layout::of(output).in_file_order).map(|output| &output.node);
        let numbered: HashSet<_> =
            numbered.chain(within).map(|node| node.source_in_order().fingerprint()).collect();

        let (mut feeds, mut updates) = (Vec::new(), Vec::new());
        for node in feed::sources(&self.outputs) {
            let Primitive::Source(source, span) = node.primitive() else {
                let ids = sources::ids(None);
                feeds.extend(self.chunk_list_feeds(&node, &ids, &ids, is_first_epoch));
                feeds.extend(is_first_epoch.then(|| SourceFeed::of_rows(&node)));
                continue;
            };
            let old = running.record.sources.get(&node.fingerprint().0);
            let mut find = || {
                let input = inputs.iter().find(|input| input.node.fingerprint() == node.fingerprint());
                let files = input.expect("each source is settled").files.clone();
                let listing = Listing { source: &**source, span, files, time };
                let mut update = SourceUpdate::find(
                    &listing,
                    old.unwrap_or(&no_record),
                    &self.folder.store,
                    self.placement.local_threads(),
                    reuse,
                )?;
                let whole_chunks = numbered.contains(&node.fingerprint());
                match old {
                    None => {
                        let feed = SourceFeed::new(&node, &[View::Whole], update.first_reading());
                        feeds.push(feed.with_files(listing.files, Some(Arc::clone(&update.logbook))));
                    }
                    Some(_) if is_first_epoch => {
                        feeds.push(SourceFeed::new(&node, &[View::Change], update.change(whole_chunks)?));
                        feeds.push(SourceFeed::new(&node, &[View::Whole], update.everything()));
                    }
                    Some(_) => feeds.push(SourceFeed::new(
                        &node,
                        &[View::Change, View::Whole],
                        update.change(whole_chunks)?,
                    )),
                }
                feeds.extend(self.chunk_list_feeds(
                    &node,
                    &sources::ids(Some(old.unwrap_or(&no_record))),
                    &update.ids(),
                    is_first_epoch,
                ));
                Ok(update)
            };
            updates.push((node.fingerprint(), find().map_err(|error: RunError| error.at(span))?));
        }
        let yields = running.pool.run_epoch(&Arc::new(feeds), &running.record.memos)?;

        let (parts, memos) = (running.record.parts.clone(), running.record.memos.clone());
        let findings = running.record.findings.clone();
        let mut record =
            JobRecord { name: self.name.clone(), parts, memos, findings, ..JobRecord::default() };
        for (source, update) in updates {
            record.sources.insert(source.0, update.finish(reuse)?);
        }
        let versions = resume::versions(&self.outputs, &record);
        for (name, node) in resume::parts_of(&self.outputs) {
            record.parts.entry(name.0).or_default().version = versions[&node.fingerprint()].0;
        }
        Ok((record, yields))
    }

    fn chunk_list_feeds(
        &self,
        source: &Node,
        old: &[Fingerprint],
        new: &[Fingerprint],
        is_first_epoch: bool,
    ) -> Vec<SourceFeed> {
        let feeds = |node: Node| {
            let whole =
                SourceFeed::of_chunk_list(&node, View::Whole, if is_first_epoch { &[] } else { old }, new);
            [SourceFeed::of_chunk_list(&node, View::Change, old, new), whole]
        };
        feed::chunk_lists(&self.outputs, source).into_iter().flat_map(feeds).collect()
    }

    fn save_indexes(&self, record: &mut JobRecord, yields: &[Yield]) -> Result<(), RunError> {
        let mut runs = HashMap::<Fingerprint, Vec<_>>::new();
        yields
            .iter()
            .flat_map(|it| &it.runs)
            .for_each(|(index, run)| runs.entry(*index).or_default().push(*run));
        let store = &self.folder.store;
        let merged =
            parallel::map(self.placement.local_threads(), &Vec::from_iter(runs), |_, (index, runs), _| {
                let mut base = record.parts[&index.0].base.clone();
                base.add(runs.clone(), store).map(|()| (*index, base))
            })?;
        merged.into_iter().for_each(|(index, base)| record.parts.entry(index.0).or_default().base = base);
        Ok(())
    }
}

/// Adds the epoch's faults to those in the record, and gives all that are left.
fn add_faults(record: &mut JobRecord, nodes: &[Node], yields: &mut [Yield]) -> Vec<Tally> {
    let mut raised = HashMap::<Fingerprint, Vec<Tally>>::new();
    yields
        .iter_mut()
        .flat_map(|it| it.faults.drain(..))
        .for_each(|(node, tally)| raised.entry(node).or_default().push(tally));
    let mut all = Vec::new();
    for node in nodes {
        let name = node.fingerprint();
        if let Some(source) = record.sources.get(&name.0) {
            all.extend(faults::restore(node, source.chunks().flat_map(|chunk| &chunk.faults)));
        }
        let (part, mut sum) = (record.parts.entry(name.0).or_default(), Faults::default());
        let raised = raised.remove(&name).unwrap_or_default();
        for mut saved in faults::restore(node, &part.faults) {
            // Its row may be among those that were taken back.
            saved.example.take_if(|_| raised.iter().any(|it| it.has_retractions && it.cause == saved.cause));
            sum.add(saved);
        }
        raised.into_iter().for_each(|tally| sum.add(tally));
        let tallies = Vec::from_iter(sum.into_tallies());
        part.faults = faults::save(&tallies);
        all.extend(tallies);
    }
    all
}
