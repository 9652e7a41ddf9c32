//! Finds what changed in a source's files since they were recorded, and turns that into tasks.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::SystemTime;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use freshet_plan::source::{Cut, InputFile, Source};
use freshet_plan::{Fingerprint, RunError, Span};

use super::Reuse;
use super::cancel::{Edit, cancel};
use crate::feed::{FileChunk, Work};
use crate::logbook::{LogEntries, Logbook, name_of};
use crate::parallel;
use freshet_storage::state::{ChunkRecord, Extent, FileRecord, LogWriter, Name, SourceRecord};
use freshet_storage::{Budget, DataFolder};

/// What to read, each with the id of its chunk.
pub type Chunks = Vec<(Fingerprint, Work)>;

/// Each chunk with its id: its name, and how many equal chunks come before it.
fn with_ids(record: &SourceRecord) -> impl Iterator<Item = (Fingerprint, &ChunkRecord)> {
    let mut seen = HashMap::<Name, u64>::new();
    record.chunks().map(move |chunk| {
        let count = seen.entry(chunk.name).and_modify(|count| *count += 1).or_default();
        (Fingerprint(chunk.name).then_number(*count), chunk)
    })
}

/// The id, the file and the rows of each chunk that the other record lacks.
fn only_in<'a>(record: &'a SourceRecord, other: &SourceRecord) -> Vec<(Fingerprint, &'a str, &'a Extent)> {
    let others = HashSet::from_iter(ids(Some(other)));
    let paths =
        record.files.iter().flat_map(|file| std::iter::repeat_n(file.path.as_str(), file.chunks.len()));
    let own = with_ids(record).zip(paths).filter(|((id, _), _)| !others.contains(id));
    own.map(|((id, chunk), path)| (id, path, &chunk.extent)).collect()
}

/// Rows from the script have no record, and are one chunk.
pub fn ids(record: Option<&SourceRecord>) -> Vec<Fingerprint> {
    record.map_or(vec![Fingerprint(0)], |record| with_ids(record).map(|(id, _)| id).collect())
}

/// One source on its way from one record to the next.
pub struct SourceUpdate {
    data: Arc<DataFolder>,
    threads: usize,
    /// The chunks in `unparsed` have only their names here, until they are parsed.
    new: SourceRecord,
    /// By place among all chunks.
    unparsed: Vec<(usize, FileChunk)>,
    pub logbook: Arc<Logbook>,
    parsed: HashSet<Name>,
}

/// The files of a source, and when they were listed.
pub struct Listing<'a> {
    pub source: &'a dyn Source,
    pub span: &'a Span,
    pub files: &'a [InputFile],
    pub time: SystemTime,
}

impl SourceUpdate {
    /// Opens only the files whose stamp is not as recorded.
    pub fn find(
        listing: &Listing,
        old: &SourceRecord,
        data: &Arc<DataFolder>,
        threads: usize,
        reuse: &mut Reuse,
    ) -> Result<Self, RunError> {
        let old_files: HashMap<&str, &FileRecord> =
            old.files.iter().map(|file| (file.path.as_str(), file)).collect();
        let recorded = |file: &InputFile| old_files.get(&*file.path.to_string_lossy()).copied();
        let is_untouched = |file: &InputFile| recorded(file).is_some_and(|it| it.stamp == Some(file.stamp.0));
        let touched: Vec<_> = listing.files.iter().filter(|file| !is_untouched(file)).collect();
        let bytes = touched.iter().map(|file| u128::from(file.size)).sum::<u128>().max(1);
        let cut = |file: &InputFile| {
            let share = (threads as u128 * u128::from(file.size) + bytes / 2) / bytes;
            listing.source.cut_by_threads(file, Cut::ByContent, share.max(1) as usize)
        };
        let mut cuts = parallel::map(threads, &touched, |_, file, _| cut(file))?.into_iter();

        let known: HashMap<Name, &ChunkRecord> =
            if touched.is_empty() { HashMap::new() } else { old.chunks().map(|it| (it.name, it)).collect() };
        let mut new = SourceRecord {
            description: listing.source.describe(),
            files: Vec::new(),
            logs: old.logs.clone(),
        };
        let (mut unparsed, mut place) = (Vec::new(), 0);
        for (file_number, file) in listing.files.iter().enumerate() {
            let chunks = match recorded(file).filter(|_| is_untouched(file)) {
                Some(record) => record.chunks.clone(),
                None => (place..)
                    .zip(cuts.next().expect("each touched file was cut").into_iter().enumerate())
                    .map(|(place, (number, chunk))| {
                        let name = name_of(&*chunk);
                        known.get(&name).copied().cloned().unwrap_or_else(|| {
                            unparsed.push((place, FileChunk { file: file_number, number, chunk }));
                            ChunkRecord { name, ..ChunkRecord::default() }
                        })
                    })
                    .collect(),
            };
            place += chunks.len();
            let path = file.path.to_string_lossy().into_owned();
            let names = chunks.iter().map(|it| it.name);
            match recorded(file) {
                None => reuse.files_added.insert(path.clone()),
                Some(record) if record.chunks.iter().map(|it| it.name).eq(names) => false,
                Some(_) => reuse.files_changed.insert(path.clone()),
            };
            new.files.push(FileRecord {
                path,
                stamp: file.is_settled(listing.time).then_some(file.stamp.0),
                chunks,
            });
        }
        let paths: HashSet<&str> = new.files.iter().map(|file| file.path.as_str()).collect();
        reuse
            .files_removed
            .extend(old_files.keys().filter(|path| !paths.contains(*path)).map(|path| path.to_string()));

        let logbook = Logbook::new(data, listing.span);
        Ok(SourceUpdate { data: Arc::clone(data), parsed: HashSet::new(), threads, new, unparsed, logbook })
    }

    pub fn ids(&self) -> Vec<Fingerprint> {
        ids(Some(&self.new))
    }

    /// All chunks of a source that has no record. They are parsed as the dataflow takes them.
    pub fn first_reading(&mut self) -> Chunks {
        let ids = self.ids();
        self.unparsed.drain(..).map(|(place, chunk)| (ids[place], Work::Parse(chunk))).collect()
    }

    /// The change since the record. Unless `whole_chunks` are needed, rows that only moved are left out.
    pub fn change(
        &mut self,
        old: &SourceRecord,
        whole_chunks: bool,
        budget: &Budget,
    ) -> Result<Chunks, RunError> {
        parallel::map(self.threads, &self.unparsed, |_, (_, chunk), _| {
            self.logbook.parse(&*chunk.chunk, None)
        })?;
        self.fill_in_parsed()?;
        let (vanished, came) = (only_in(old, &self.new), only_in(&self.new, old));
        if whole_chunks || vanished.is_empty() || came.is_empty() {
            let logged =
                |copies| move |(id, _, extent): (_, _, &Extent)| (id, Work::Logged(extent.clone(), copies));
            return Ok(vanished.into_iter().map(logged(-1)).chain(came.into_iter().map(logged(1))).collect());
        }
        let mut edits = BTreeMap::<&str, Edit>::new();
        for (side, chunks) in [vanished, came].into_iter().enumerate() {
            chunks
                .into_iter()
                .for_each(|(_, path, extent)| edits.entry(path).or_default()[side].push(extent));
        }
        let left = cancel(&self.data, edits.into_values().collect(), self.threads, budget)?;
        Ok(left.into_iter().map(|rows| (Fingerprint::default(), rows)).collect())
    }

    /// After [`SourceUpdate::change`], all present rows, without parsing any.
    pub fn everything(&self) -> Chunks {
        with_ids(&self.new).map(|(id, chunk)| (id, Work::Logged(chunk.extent.clone(), 1))).collect()
    }

    fn fill_in_parsed(&mut self) -> Result<(), RunError> {
        let LogEntries { chunks: parsed, logs } = self.logbook.take()?;
        self.new.logs.extend(logs);
        self.parsed.extend(parsed.keys());
        for chunk in self.new.files.iter_mut().flat_map(|file| &mut file.chunks) {
            if let Some(record) = parsed.get(&chunk.name) {
                chunk.clone_from(record);
            }
        }
        Ok(())
    }

    /// The new record, once the epoch is over.
    pub fn finish(mut self, reuse: &mut Reuse) -> Result<SourceRecord, RunError> {
        self.fill_in_parsed()?;
        for chunk in self.new.chunks() {
            *if self.parsed.contains(&chunk.name) {
                &mut reuse.rows_parsed
            } else {
                &mut reuse.rows_reused
            } += chunk.rows;
        }
        compact_logs(&mut self.new, &self.data)?;
        Ok(self.new)
    }
}

/// Moves the chunks out of logs that are mostly dead, and out of small logs once there are many.
fn compact_logs(record: &mut SourceRecord, data: &DataFolder) -> Result<(), RunError> {
    const SMALL_BYTES: u64 = 4 << 20;
    const MOST_SMALL_LOGS: usize = 16;
    let distinct: HashMap<_, _> = record.chunks().map(|chunk| (chunk.name, &chunk.extent)).collect();
    let mut live = HashMap::<u64, u64>::new();
    distinct.values().for_each(|extent| *live.entry(extent.file).or_default() += extent.bytes());
    record.logs.retain(|file, _| live.contains_key(file));
    let crowded = record.logs.values().filter(|bytes| **bytes < SMALL_BYTES).count() > MOST_SMALL_LOGS;
    let is_wasteful =
        |file: &u64, bytes: &mut u64| 2 * live[file] < *bytes || (crowded && *bytes < SMALL_BYTES);
    let emptied: HashSet<u64> = record.logs.extract_if(.., is_wasteful).map(|(file, _)| file).collect();
    if emptied.is_empty() {
        return Ok(());
    }
    let (mut log, mut moved) = (LogWriter::create(data)?, HashMap::new());
    for chunk in record
        .files
        .iter_mut()
        .flat_map(|file| &mut file.chunks)
        .filter(|it| emptied.contains(&it.extent.file))
    {
        if let Entry::Vacant(entry) = moved.entry(chunk.name) {
            let mut extent = log.start_extent();
            chunk.extent.read(data, |block| log.append(&mut extent, block))?;
            entry.insert(extent);
        }
        chunk.extent = moved[&chunk.name].clone();
    }
    record.logs.extend([log.finish()?]);
    Ok(())
}
