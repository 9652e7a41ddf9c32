//! A run: updates in ascending order, read by key.
//!
//! The file is blocks of entries, then one block that lists the length and the first entry of each. An entry is
//! the key's length plus one and the key (or 0, for the key before), the value with its length, and the copies.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use freshet_plan::{Row, RunError};
use serde::{Deserialize, Serialize};

use super::{BlockReader, BlockWriter, Store};
use crate::failure::OrUnwind;
use crate::index::{Share, head};
use crate::varint;

/// A look-up reads, checks and scans one block.
const BLOCK_BYTES: usize = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunFile {
    pub file: u64,
    pub bytes: u64,
    /// The length of the last block.
    pub contents_bytes: u64,
    pub entries: u64,
    /// The keys it can hold, so that a look-up can pass it by.
    pub share: Share,
}

pub struct RunWriter<'a> {
    store: &'a Store,
    out: Option<BlockWriter>,
    block: Vec<u8>,
    last_key: Range<usize>,
    contents: Vec<u8>,
    entries: u64,
}

impl<'a> RunWriter<'a> {
    pub fn new(store: &'a Store) -> Self {
        RunWriter { store, out: None, block: Vec::new(), last_key: 0..0, contents: Vec::new(), entries: 0 }
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8], copies: i64) -> Result<(), RunError> {
        if self.block.is_empty() {
            varint::put_bytes(key, &mut self.contents);
            varint::put_bytes(value, &mut self.contents);
        }
        if !self.block.is_empty() && self.block[self.last_key.clone()] == *key {
            self.block.push(0);
        } else {
            varint::put(key.len() as u64 + 1, &mut self.block);
            self.last_key = self.block.len()..self.block.len() + key.len();
            self.block.extend_from_slice(key);
        }
        varint::put_bytes(value, &mut self.block);
        varint::put_signed(copies, &mut self.block);
        self.entries += 1;
        if self.block.len() >= BLOCK_BYTES { self.end_block() } else { Ok(()) }
    }

    fn end_block(&mut self) -> Result<(), RunError> {
        let out = match &mut self.out {
            Some(out) => out,
            none => none.insert(self.store.create()?),
        };
        varint::put(out.write(&self.block)?, &mut self.contents);
        self.block.clear();
        Ok(())
    }

    /// There is no file if there are no entries.
    pub fn finish(mut self, share: Share) -> Result<Option<RunFile>, RunError> {
        if !self.block.is_empty() {
            self.end_block()?;
        }
        let Some(mut out) = self.out else { return Ok(None) };
        let contents_bytes = out.write(&self.contents)?;
        let (file, bytes) = out.finish()?;
        Ok(Some(RunFile { file, bytes, contents_bytes, entries: self.entries, share }))
    }
}

/// A run that is opened when it is first read.
pub struct Run {
    pub file: RunFile,
    store: Arc<Store>,
    opened: OnceLock<Opened>,
}

struct Opened {
    reader: BlockReader,
    contents: Vec<u8>,
    /// For each block, where its entry in `contents` starts, and where the block starts in the file.
    blocks: Vec<(usize, u64)>,
}

impl Opened {
    /// A block's first key and value, and its length.
    fn entry(&self, start: usize) -> ((&[u8], &[u8]), u64) {
        let mut rest = &self.contents[start..];
        ((varint::take_bytes(&mut rest), varint::take_bytes(&mut rest)), varint::take(&mut rest))
    }
}

impl Run {
    pub fn new(store: &Arc<Store>, file: RunFile) -> Self {
        Run { file, store: Arc::clone(store), opened: OnceLock::new() }
    }

    fn opened(&self) -> &Opened {
        self.opened.get_or_init(|| {
            let RunFile { file, bytes, contents_bytes, .. } = self.file;
            let (reader, mut contents) = (self.store.open(file).or_unwind(), Vec::new());
            reader.read(&self.store, bytes - contents_bytes, contents_bytes, &mut contents).or_unwind();
            let (mut blocks, mut rest, mut offset) = (Vec::new(), &contents[..], 0);
            while !rest.is_empty() {
                blocks.push((contents.len() - rest.len(), offset));
                varint::take_bytes(&mut rest);
                varint::take_bytes(&mut rest);
                offset += varint::take(&mut rest);
            }
            Opened { reader, contents, blocks }
        })
    }

    /// Keys that cut the run into parts of about `bytes` each.
    pub fn keys_every(&self, bytes: usize) -> impl Iterator<Item = Row> {
        let opened = self.opened();
        opened
            .blocks
            .iter()
            .step_by(bytes / BLOCK_BYTES)
            .skip(1)
            .map(|(start, _)| Row::new(opened.entry(*start).0.0))
    }
}

/// A place in a run. It is nowhere until the first [`RunCursor::seek`]. A read that fails unwinds with its error.
pub struct RunCursor {
    run: Arc<Run>,
    block: Vec<u8>,
    next_block: usize,
    /// Whether there is a current entry.
    valid: bool,
    key: Range<usize>,
    head: u128,
    value: Range<usize>,
    copies: i64,
    next_entry: usize,
}

impl RunCursor {
    pub fn new(run: &Arc<Run>) -> Self {
        let run = Arc::clone(run);
        RunCursor {
            run,
            block: Vec::new(),
            next_block: 0,
            valid: false,
            key: 0..0,
            head: 0,
            value: 0..0,
            copies: 0,
            next_entry: 0,
        }
    }

    pub fn share(&self) -> Share {
        self.run.file.share
    }

    #[inline]
    pub fn entry(&self) -> Option<(&[u8], &[u8])> {
        self.valid.then(|| (&self.block[self.key.clone()], &self.block[self.value.clone()]))
    }

    /// The [`head`] of the key, if there is an entry.
    #[inline]
    pub fn head(&self) -> Option<u128> {
        self.valid.then_some(self.head)
    }

    #[inline]
    pub fn copies(&self) -> i64 {
        self.copies
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        if self.next_entry == self.block.len() {
            self.load(self.next_block);
        }
        self.valid = self.next_entry < self.block.len();
        if self.valid {
            let mut rest = &self.block[self.next_entry..];
            let take = |rest: &mut &[u8], len: u64| {
                let start = self.block.len() - rest.len();
                *rest = &rest[len as usize..];
                start..start + len as usize
            };
            if let Some(len) = varint::take(&mut rest).checked_sub(1) {
                self.head = head(rest, len as usize);
                self.key = take(&mut rest, len);
            }
            let len = varint::take(&mut rest);
            self.value = take(&mut rest, len);
            self.copies = varint::take_signed(&mut rest);
            self.next_entry = self.block.len() - rest.len();
        }
    }

    /// Moves forward to the first entry that is not below this one.
    pub fn seek(&mut self, key: &[u8], value: &[u8]) {
        let wanted = head(key, key.len());
        let is_below = |cursor: &Self| match cursor.head.cmp(&wanted) {
            Ordering::Equal => cursor.entry().is_some_and(|entry| entry < (key, value)),
            order => order.is_lt(),
        };
        if self.valid && !is_below(self) {
            return;
        }
        let opened = self.run.opened();
        let starts_early = |(start, _): &(usize, u64)| opened.entry(*start).0 <= (key, value);
        let ahead = &opened.blocks[self.next_block..];
        if ahead.first().is_some_and(starts_early) {
            self.load(self.next_block + ahead.partition_point(starts_early) - 1);
        }
        self.advance();
        while self.valid && is_below(self) {
            self.advance();
        }
    }

    /// Lets the next seek go anywhere.
    pub fn rewind(&mut self) {
        self.block.clear();
        (self.next_block, self.next_entry, self.valid) = (0, 0, false);
    }

    #[inline(never)]
    fn load(&mut self, number: usize) {
        let opened = self.run.opened();
        if let Some(&(start, offset)) = opened.blocks.get(number) {
            opened.reader.read(&self.run.store, offset, opened.entry(start).1, &mut self.block).or_unwind();
            (self.next_block, self.next_entry) = (number + 1, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(50))]

        #[test]
        fn seeks_find_the_first_entry_not_below(
            entries in prop::collection::btree_map(("[a-c]{0,3}", "[a-z]{0,300}"), any::<i64>(), 1..200),
            targets in prop::collection::btree_set(("[a-d]{0,3}", "[a-z]{0,1}"), 1..20),
        ) {
            let folder = tempfile::tempdir().unwrap();
            let store = Arc::new(Store::new(folder.path(), 0));
            let mut writer = RunWriter::new(&store);
            for ((key, value), copies) in &entries {
                writer.push(key.as_bytes(), value.as_bytes(), *copies).unwrap();
            }
            let mut cursor = RunCursor::new(&Arc::new(Run::new(&store, writer.finish(Share::ALL).unwrap().unwrap())));
            for target in targets {
                cursor.seek(target.0.as_bytes(), target.1.as_bytes());
                let want = entries.range(target..).next().map(|((key, value), copies)| ((key.as_bytes(), value.as_bytes()), *copies));
                prop_assert_eq!(cursor.entry().map(|entry| (entry, cursor.copies())), want);
            }
        }
    }
}
