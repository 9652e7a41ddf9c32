//! Writes the rows of chunks to a log as they are parsed.

mod block;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use freshet_plan::source::{Chunk, Receiver};
use freshet_plan::{Batch, Fault, Faults, RunError, Span, lock};
use serde::{Deserialize, Serialize};

use self::block::Block;
use crate::saved_faults;
use freshet_storage::DataFolder;
use freshet_storage::state::{ChunkRecord, LogWriter, Name};

/// A log's block ends with the first batch that takes it past this.
pub const BLOCK_BYTES: usize = 1 << 18;

/// Logs the chunks of one source that are parsed in one epoch.
pub struct Logbook {
    data: Arc<DataFolder>,
    span: Span,
    /// The logs that no thread is writing, each with the room for a block.
    idle: Mutex<Vec<(LogWriter, Block)>>,
    entries: Mutex<LogEntries>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct LogEntries {
    pub chunks: HashMap<Name, ChunkRecord>,
    /// The number and size of each finished log.
    pub logs: Vec<(u64, u64)>,
}

impl Logbook {
    pub fn new(data: &Arc<DataFolder>, span: &Span) -> Arc<Logbook> {
        let (data, span) = (Arc::clone(data), span.clone());
        Arc::new(Logbook { data, span, idle: Mutex::default(), entries: Mutex::default() })
    }

    /// Parses the chunk into a log, and into `onward` if there is one.
    pub fn parse(&self, chunk: &dyn Chunk, onward: Option<&mut dyn Receiver>) -> Result<(), RunError> {
        let idle = lock(&self.idle).pop();
        let create = || LogWriter::create(&self.data).map(|log| (log, Block::with_capacity(BLOCK_BYTES)));
        let (log, mut block) = idle.map_or_else(create, Ok)?;
        block.clear();
        let record =
            ChunkRecord { name: name_of(chunk), extent: log.start_extent(), ..ChunkRecord::default() };
        let mut tee = Tee { log, record, block, faults: Faults::default(), span: &self.span, onward };
        tee.faults.place = Some(0);
        chunk.read(&mut tee)?;
        let Tee { mut log, mut record, block, faults, .. } = tee;
        log.append(&mut record.extent, block.rows())?;
        record.faults = faults.into_tallies().filter_map(|tally| saved_faults::save(&[], &tally)).collect();
        lock(&self.entries).chunks.insert(record.name, record);
        lock(&self.idle).push((log, block));
        Ok(())
    }

    /// Adds what another process logged.
    pub fn add(&self, more: LogEntries) {
        let mut entries = lock(&self.entries);
        entries.chunks.extend(more.chunks);
        entries.logs.extend(more.logs);
    }

    /// Finishes the logs, and gives all that is new since the last call.
    pub fn take(&self) -> Result<LogEntries, RunError> {
        let logs = lock(&self.idle).drain(..).map(|(log, _)| log.finish()).collect::<Result<_, _>>()?;
        self.add(LogEntries { logs, ..LogEntries::default() });
        Ok(std::mem::take(&mut *lock(&self.entries)))
    }
}

pub fn name_of(chunk: &dyn Chunk) -> Name {
    chunk.name().expect("chunks cut by content have names").0
}

struct Tee<'a, 'b> {
    log: LogWriter,
    record: ChunkRecord,
    block: Block,
    faults: Faults,
    span: &'a Span,
    onward: Option<&'b mut dyn Receiver>,
}

impl Receiver for Tee<'_, '_> {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        if self.block.rows().len() >= BLOCK_BYTES {
            self.log.append(&mut self.record.extent, self.block.rows())?;
            self.block.clear();
        }
        self.block.add(&batch);
        self.record.rows += batch.len() as u64;
        self.onward.as_mut().map_or(Ok(()), |onward| onward.rows(batch))
    }

    fn warn(&mut self, fault: Fault) {
        self.faults.raise(self.span, fault, 1);
    }
}
