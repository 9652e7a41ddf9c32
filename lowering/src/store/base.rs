//! A base: what an index held at the last commit, as the sum of a few runs.

use std::sync::Arc;

use freshet_plan::{Row, RunError};
use serde::{Deserialize, Serialize};

use super::run::Run;
use super::{Merge, RunCursor, RunFile, RunWriter, Store, Strand};
use crate::index::Share;

/// The runs of a base by age, oldest first. Those of one generation were written side by side.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Generations(Vec<Vec<RunFile>>);

impl Generations {
    pub fn runs(&self) -> impl Iterator<Item = &RunFile> {
        self.0.iter().flatten()
    }

    /// Adds a generation. The newest are then merged until each is under half the size of the one before, which
    /// bounds both their number and the space that cancelled entries take.
    pub fn add(&mut self, runs: Vec<RunFile>, store: &Arc<Store>) -> Result<(), RunError> {
        /// Below this a generation is not worth a file of its own.
        const SMALL_BYTES: u64 = 32 << 10;
        if runs.is_empty() {
            return Ok(());
        }
        let size = |runs: &[RunFile]| runs.iter().map(|run| run.bytes).sum::<u64>();
        let (mut newest, added) = (runs.clone(), runs.len());
        while let Some(older) = self.0.pop_if(|older| size(older) <= SMALL_BYTES.max(2 * size(&newest))) {
            newest.extend(older);
        }
        if newest.len() > added {
            let (mut merge, mut writer) =
                (Base::open(store, &Generations(vec![newest])).scan(), RunWriter::new(store));
            while let Some((key, value, copies)) = merge.next() {
                writer.push(key, value, copies)?;
            }
            newest = Vec::from_iter(writer.finish(Share::ALL)?);
        }
        self.0.extend(Some(newest).filter(|runs| !runs.is_empty()));
        Ok(())
    }
}

/// Cloning it is cheap, and clones share what has been read of the runs' lists of blocks.
#[derive(Clone, Default)]
pub struct Base(Vec<Arc<Run>>);

impl Base {
    pub fn open(store: &Arc<Store>, generations: &Generations) -> Base {
        Base(generations.runs().map(|file| Arc::new(Run::new(store, *file))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Without the runs that can hold no key of `share`.
    pub fn for_share(&self, share: Share) -> Base {
        Base(self.0.iter().filter(|run| run.file.share.overlaps(share)).cloned().collect())
    }

    pub fn cursors(&self) -> impl Iterator<Item = RunCursor> {
        self.0.iter().map(RunCursor::new)
    }

    pub fn strands_from(&self, key: &[u8]) -> impl Iterator<Item = Strand> {
        self.cursors().map(move |mut cursor| {
            cursor.seek(key, &[]);
            Strand::Run(cursor)
        })
    }

    pub fn scan(&self) -> Merge {
        Merge::new(self.strands_from(&[]))
    }

    /// Keys that cut each run into parts of about `bytes`.
    pub fn keys_every(&self, bytes: usize) -> impl Iterator<Item = Row> {
        self.0.iter().flat_map(move |run| run.keys_every(bytes))
    }
}
