//! A log: blocks of packed rows, in the order in which chunks of the input gave them.

use freshet_plan::RunError;
use serde::{Deserialize, Serialize};

use super::{BlockReader, BlockWriter, Store};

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
        let (mut blocks, mut block) = (self.blocks(store)?, Vec::new());
        while blocks.read_next(&mut block)? {
            visit(&block)?;
        }
        Ok(())
    }

    pub fn blocks<'a>(&'a self, store: &'a Store) -> Result<Blocks<'a>, RunError> {
        Ok(Blocks { store, reader: store.open(self.file)?, offset: self.offset, lengths: self.blocks.iter() })
    }
}

/// The blocks of an extent that are still to be read.
pub struct Blocks<'a> {
    store: &'a Store,
    reader: BlockReader,
    offset: u64,
    lengths: std::slice::Iter<'a, u64>,
}

impl Blocks<'_> {
    /// False if there is none.
    pub fn read_next(&mut self, block: &mut Vec<u8>) -> Result<bool, RunError> {
        let Some(&len) = self.lengths.next() else { return Ok(false) };
        self.reader.read(self.store, self.offset, len, block)?;
        self.offset += len;
        Ok(true)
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
    pub fn finish(self) -> Result<(u64, u64), RunError> {
        self.0.finish()
    }
}
