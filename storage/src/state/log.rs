//! A log is blocks of packed rows, in the order in which chunks of the input gave them.

use freshet_data::RunError;
use serde::{Deserialize, Serialize};

use crate::data_folder::{DataFolder, DataWriter};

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
        data: &DataFolder,
        mut visit: impl FnMut(&[u8]) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let (mut blocks, mut block) = (self.blocks(data), Vec::new());
        while blocks.read_next(&mut block)? {
            visit(&block)?;
        }
        Ok(())
    }

    pub fn blocks<'a>(&'a self, data: &'a DataFolder) -> Blocks<'a> {
        Blocks { data, file: self.file, offset: self.offset, lengths: self.blocks.iter() }
    }
}

/// The blocks of an extent that are still to be read.
pub struct Blocks<'a> {
    data: &'a DataFolder,
    file: u64,
    offset: u64,
    lengths: std::slice::Iter<'a, u64>,
}

impl Blocks<'_> {
    /// False if there is none.
    pub fn read_next(&mut self, block: &mut Vec<u8>) -> Result<bool, RunError> {
        let Some(&len) = self.lengths.next() else { return Ok(false) };
        self.data.read_block(self.file, self.offset, len, block)?;
        self.offset += len;
        Ok(true)
    }
}

pub struct LogWriter(DataWriter);

impl LogWriter {
    pub fn create(data: &DataFolder) -> Result<LogWriter, RunError> {
        data.create().map(LogWriter)
    }

    /// An empty extent at the end of the log.
    pub fn start_extent(&self) -> Extent {
        Extent { file: self.0.blocks.file, offset: self.0.blocks.bytes, blocks: Vec::new() }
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
