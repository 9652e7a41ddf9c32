//! Chunks that write their rows to a log as they are parsed, and chunks that read them back.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use freshet_plan::source::{Chunk, Receiver};
use freshet_plan::{Batch, BatchBuilder, Fault, Faults, Fingerprint, Node, RunError, Span, row};

use super::faults;
use super::manifest::{ChunkRecord, Name};
use crate::failure::lock;
use crate::store::{Extent, LogWriter, Store};
use crate::varint;

/// A log's block ends with the first batch that takes it past this.
const BLOCK_BYTES: usize = 1 << 18;

/// Logs the chunks of one source that are parsed in one epoch.
pub struct Logbook {
    store: Arc<Store>,
    node: Node,
    span: Span,
    /// The logs that no thread is writing.
    idle: Mutex<Vec<LogWriter>>,
    pub records: Mutex<HashMap<Name, ChunkRecord>>,
}

impl Logbook {
    pub fn new(store: &Arc<Store>, node: &Node, span: &Span) -> Arc<Logbook> {
        let (store, node, span) = (Arc::clone(store), node.clone(), span.clone());
        Arc::new(Logbook { store, node, span, idle: Mutex::default(), records: Mutex::default() })
    }

    /// Parses the chunk into a log, and into `onward` if there is one.
    pub fn parse(&self, chunk: &dyn Chunk, onward: Option<&mut dyn Receiver>) -> Result<(), RunError> {
        let idle = lock(&self.idle).pop();
        let log = idle.map_or_else(|| LogWriter::create(&self.store), Ok)?;
        let record =
            ChunkRecord { name: name_of(chunk), extent: log.start_extent(), ..ChunkRecord::default() };
        let mut tee =
            Tee { log, record, block: Vec::new(), faults: Faults::default(), span: &self.span, onward };
        chunk.read(&mut tee)?;
        let Tee { mut log, mut record, block, faults, .. } = tee;
        log.append(&mut record.extent, &block)?;
        record.faults = faults::save(&self.node, &Vec::from_iter(faults.into_tallies()));
        lock(&self.records).insert(record.name, record);
        lock(&self.idle).push(log);
        Ok(())
    }

    /// The number and size of each log written so far.
    pub fn finish_logs(&self) -> Result<Vec<(u64, u64)>, RunError> {
        lock(&self.idle).drain(..).map(LogWriter::finish).collect()
    }
}

pub fn name_of(chunk: &dyn Chunk) -> Name {
    chunk.name().expect("chunks cut by content have names").0
}

struct Tee<'a, 'b> {
    log: LogWriter,
    record: ChunkRecord,
    block: Vec<u8>,
    faults: Faults,
    span: &'a Span,
    onward: Option<&'b mut dyn Receiver>,
}

impl Receiver for Tee<'_, '_> {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        if self.block.len() >= BLOCK_BYTES {
            self.log.append(&mut self.record.extent, &self.block)?;
            self.block.clear();
        }
        for index in 0..batch.len() {
            varint::put_with_length(&mut self.block, |out| {
                batch.row(index).for_each(|value| row::pack(value, out))
            });
        }
        self.record.rows += batch.len() as u64;
        self.onward.as_mut().map_or(Ok(()), |onward| onward.rows(batch))
    }

    fn warn(&mut self, fault: Fault) {
        self.faults.raise(self.span, fault, 1);
    }
}

/// A chunk of a file, logged as it is read.
pub struct Logged(pub Box<dyn Chunk>, pub Arc<Logbook>);

impl Chunk for Logged {
    fn name(&self) -> Option<Fingerprint> {
        self.0.name()
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        self.1.parse(&*self.0, Some(receiver))
    }
}

/// The packed rows in a block of a log.
pub fn rows_in(mut block: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || (!block.is_empty()).then(|| varint::take_bytes(&mut block)))
}

/// Rows that were parsed before.
pub struct Replay {
    pub width: usize,
    pub rows: Replayed,
}

pub enum Replayed {
    /// Each row with these copies.
    Logged(Arc<Store>, Extent, i64),
    /// A block, and the copies of each of its rows.
    Counted(Vec<u8>, Vec<i64>),
}

impl Chunk for Replay {
    fn name(&self) -> Option<Fingerprint> {
        None
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let mut builder = BatchBuilder::new(self.width);
        let mut give = |mut bytes: &[u8], copies: i64| {
            (0..self.width).for_each(|column| builder.set(column, row::unpack(&mut bytes)));
            builder.end_row(copies);
            if builder.is_full() { receiver.rows(builder.take()) } else { Ok(()) }
        };
        match &self.rows {
            Replayed::Logged(store, extent, copies) => {
                extent.read(store, |block| rows_in(block).try_for_each(|row| give(row, *copies)))?;
            }
            Replayed::Counted(block, copies) => {
                rows_in(block).zip(copies).try_for_each(|(row, copies)| give(row, *copies))?
            }
        }
        receiver.rows(builder.take())
    }
}
