//! Temporary space on disk, for what does not fit in memory.
//!
//! The space lies in a few files that have no name, so nobody else can open them and they end with the process, however
//! that ends. It is lent out in segments, so that thousands of spills need no more open files than one.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use freshet_data::{RunError, lock, private};

use crate::blocks::{self, BlockWriter};
use freshet_data::unwind::OrUnwind;

const SEGMENT_BYTES: u64 = 1 << 18;

/// A file takes one write at a time, so threads that share one would wait for each other.
const FILES: usize = 8;

pub struct Scratch {
    folder: PathBuf,
    files: [OnceLock<File>; FILES],
    /// The segments that were given back, and the first that was never lent.
    free: Mutex<(Vec<u64>, u64)>,
    written_bytes: AtomicU64,
}

impl Scratch {
    /// It makes no file until something is written.
    pub fn new(folder: PathBuf) -> Arc<Scratch> {
        let (files, free, written_bytes) = Default::default();
        Arc::new(Scratch { folder, files, free, written_bytes })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn written_bytes(&self) -> u64 {
        self.written_bytes.load(Ordering::Relaxed)
    }

    fn lend(&self) -> u64 {
        let (returned, unused) = &mut *lock(&self.free);
        returned.pop().unwrap_or_else(|| std::mem::replace(unused, *unused + 1))
    }

    /// The file that holds a segment, and where the segment starts in it.
    fn place_of(&self, segment: u64) -> io::Result<(&File, u64)> {
        let slot = &self.files[segment as usize % FILES];
        if slot.get().is_none() {
            let _ = slot.set(private::nameless_file(&self.folder)?);
        }
        Ok((slot.wait(), segment / FILES as u64 * SEGMENT_BYTES))
    }

    fn error(&self, cause: impl std::fmt::Display) -> RunError {
        RunError::new(format!(
            "the job does not fit in memory, and cannot spill to {}: {cause}; name another folder with --temp, or raise --memory",
            self.folder.display()
        ))
    }
}

/// Segments that are read and written as one file. Dropping it gives them back.
pub struct SpillFile {
    scratch: Arc<Scratch>,
    segments: Vec<u64>,
    bytes: u64,
}

impl SpillFile {
    /// A read that fails unwinds with its error.
    pub fn read_block(&self, offset: u64, len: u64, block: &mut Vec<u8>) {
        block.resize(len as usize, 0);
        let outcome = match self.read_at(block, offset) {
            Ok(()) if blocks::verify(block, 0, offset) => Ok(()),
            Ok(()) => Err(self.scratch.error("the disk gave back other bytes than were written")),
            Err(error) => Err(self.scratch.error(error)),
        };
        outcome.or_unwind()
    }

    fn read_at(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !buffer.is_empty() {
            let (file, start) = self.scratch.place_of(self.segments[(offset / SEGMENT_BYTES) as usize])?;
            let within = offset % SEGMENT_BYTES;
            let (part, rest) = buffer.split_at_mut(buffer.len().min((SEGMENT_BYTES - within) as usize));
            file.read_exact_at(part, start + within)?;
            (offset, buffer) = (offset + part.len() as u64, rest);
        }
        Ok(())
    }
}

impl Write for SpillFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes == self.segments.len() as u64 * SEGMENT_BYTES {
            self.segments.push(self.scratch.lend());
        }
        let (file, start) = self.scratch.place_of(self.segments[self.segments.len() - 1])?;
        let within = self.bytes % SEGMENT_BYTES;
        let written =
            file.write_at(&bytes[..bytes.len().min((SEGMENT_BYTES - within) as usize)], start + within)?;
        self.bytes += written as u64;
        self.scratch.written_bytes.fetch_add(written as u64, Ordering::Relaxed);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for SpillFile {
    fn drop(&mut self) {
        lock(&self.scratch.free).0.append(&mut self.segments);
    }
}

/// Fills a [`SpillFile`] with blocks. A write that fails unwinds with its error.
pub struct SpillWriter(BlockWriter<SpillFile>, Arc<Scratch>);

impl SpillWriter {
    pub fn new(scratch: &Arc<Scratch>) -> Self {
        let file = SpillFile { scratch: Arc::clone(scratch), segments: Vec::new(), bytes: 0 };
        SpillWriter(BlockWriter::new(file, 0), Arc::clone(scratch))
    }

    /// Gives the length that the block takes in the file.
    pub fn write(&mut self, block: &[u8]) -> u64 {
        self.0.write(block).map_err(|error| self.1.error(error)).or_unwind()
    }

    pub fn finish(self) -> SpillFile {
        self.0.finish().map_err(|error| self.1.error(error)).or_unwind()
    }
}

/// A queue of blocks on disk, for rows that must wait and need no sorting.
pub struct Spool {
    writer: SpillWriter,
    lengths: VecDeque<u64>,
    offset: u64,
}

impl Spool {
    pub(crate) fn new(scratch: &Arc<Scratch>) -> Self {
        Spool { writer: SpillWriter::new(scratch), lengths: VecDeque::new(), offset: 0 }
    }

    pub fn push(&mut self, block: &[u8]) {
        self.lengths.push_back(self.writer.write(block));
    }

    /// Takes the oldest block.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        let (len, mut block, SpillWriter(blocks, scratch)) =
            (self.lengths.pop_front()?, Vec::new(), &mut self.writer);
        blocks.flushed().map_err(|error| scratch.error(error)).or_unwind().read_block(
            self.offset,
            len,
            &mut block,
        );
        self.offset += len;
        Some(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spills_share_a_few_nameless_files_and_reuse_their_space() {
        let folder = tempfile::tempdir().unwrap();
        let scratch = Scratch::new(folder.path().to_owned());
        for _ in 0..3 {
            let mut spools = Vec::from_iter((0..20).map(|_| Spool::new(&scratch)));
            let block = |spool: usize, number: usize| vec![(spool * 3 + number) as u8; 150_000 + spool];
            for number in 0..3 {
                spools.iter_mut().enumerate().for_each(|(spool, it)| it.push(&block(spool, number)));
            }
            for (spool, it) in spools.iter_mut().enumerate() {
                assert!(std::iter::from_fn(|| it.pop()).eq((0..3).map(|number| block(spool, number))));
            }
            assert_eq!(folder.path().read_dir().unwrap().count(), 0);
        }
        assert_eq!(lock(&scratch.free).1, 40);
    }
}
