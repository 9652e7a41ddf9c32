//! A log: blocks of packed rows, in the order in which chunks of the input gave them.

use freshet_plan::RunError;
use serde::{Deserialize, Serialize};

use super::{BlockWriter, Store};

/// Consecutive blocks of a log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Extent {
    pub file: u64,
    offset: u64,
    /// Their lengths.
    blocks: Vec<u64>,
}

impl Extent {
    pub fn bytes(&self) -> u64 {
        self.blocks.iter().sum()
    }

    pub fn read(
        &self,
        store: &Store,
        mut visit: impl FnMut(&[u8]) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let (reader, mut offset, mut block) = (store.open(self.file)?, self.offset, Vec::new());
        for &len in &self.blocks {
            reader.read(store, offset, len, &mut block)?;
            visit(&block)?;
            offset += len;
        }
        Ok(())
    }
}

pub struct LogWriter(BlockWriter);

impl LogWriter {
    pub fn create(store: &Store) -> Result<LogWriter, RunError> {
        store.create().map(LogWriter)
    }

    /// An empty extent at the end of the log.
    pub fn start_extent(&self) -> Extent {
        Extent { file: self.0.file, offset: self.0.bytes, blocks: Vec::new() }
    }

    /// Adds a block to the extent that was started last.
    pub fn append(&mut self, extent: &mut Extent, block: &[u8]) -> Result<(), RunError> {
        extent.blocks.push(self.0.write(block)?);
        Ok(())
    }

    /// The file's number and size.
    pub fn finish(mut self) -> Result<(u64, u64), RunError> {
        self.0.flush().map(|()| (self.0.file, self.0.bytes))
    }
}
