//! A layer is one sorted, immutable part of an index. It lies in memory or in a file, and its readers need not know which.
//!
//! A layer holds no times. All its updates have the times of the batch that it is, which differential keeps beside it.

mod builder;
mod directory;
mod pages;
mod run;

use std::sync::Arc;

pub use builder::LayerBuilder;
pub use directory::Directory;
use freshet_data::Row;
use pages::{PageCursor, Pages};
use run::{Run, RunCursor};
pub use run::{RunFile, SavedRunWriter};

use crate::data_folder::DataFolder;
use crate::share::Share;
use crate::updates::{Update, are_equal};

/// Cloning it is cheap. A read that fails unwinds with its error.
#[derive(Clone)]
pub struct Layer(Place);

#[derive(Clone)]
enum Place {
    Memory(Arc<Pages>),
    File(Arc<Run>),
}

impl Layer {
    /// A layer of saved state. Its file is opened when it is first read.
    pub fn saved(data: &Arc<DataFolder>, file: RunFile) -> Layer {
        Layer(Place::File(Arc::new(Run::saved(data, file))))
    }

    /// The number of its updates, of which it has at least one.
    pub fn count(&self) -> usize {
        match &self.0 {
            Place::Memory(pages) => pages.len,
            Place::File(run) => run.entries as usize,
        }
    }

    /// The keys that it can hold.
    pub fn share(&self) -> Share {
        if let Place::File(run) = &self.0 { run.share } else { Share::ALL }
    }

    /// Borders that cut it into parts of about `bytes` each.
    pub fn keys_every(&self, bytes: usize) -> Vec<Row> {
        match &self.0 {
            Place::Memory(pages) => pages.keys_every(bytes).collect(),
            Place::File(run) => run.keys_every(bytes).collect(),
        }
    }

    /// It is nowhere until the first [`Cursor::seek`].
    pub(crate) fn cursor(&self) -> Cursor {
        match &self.0 {
            Place::Memory(pages) => Cursor::Memory(PageCursor::new(pages)),
            Place::File(run) => Cursor::File(RunCursor::new(run)),
        }
    }
}

/// A place in a layer, or its end.
pub(crate) enum Cursor {
    Memory(PageCursor),
    File(RunCursor),
}

macro_rules! either {
    ($cursor:expr, $it:ident => $call:expr) => {
        match $cursor {
            Cursor::Memory($it) => $call,
            Cursor::File($it) => $call,
        }
    };
}

impl Cursor {
    #[inline(always)]
    pub fn update(&self) -> Option<Update<'_>> {
        either!(self, it => it.update())
    }

    /// The head of the key, which settles most comparisons.
    #[inline(always)]
    pub fn head(&self) -> Option<u128> {
        either!(self, it => it.head())
    }

    #[inline(always)]
    pub fn advance(&mut self) {
        either!(self, it => it.advance())
    }

    /// Moves forward to the first update that is not below this one.
    #[inline]
    pub fn seek(&mut self, key: &[u8], value: &[u8]) {
        either!(self, it => it.seek(key, value))
    }

    /// Moves forward to that value of the key, and tells whether the layer has the key there.
    #[inline]
    pub fn find(&mut self, key: &[u8], value: &[u8]) -> bool {
        if matches!(self, Cursor::File(cursor) if !cursor.share().holds(key)) {
            return false;
        }
        self.seek(key, value);
        self.update().is_some_and(|update| are_equal(update.key, key))
    }

    /// Moves on from a value of the key, and tells whether the key has another.
    #[inline(always)]
    pub fn step(&mut self, key: &[u8]) -> bool {
        match self {
            Cursor::Memory(cursor) => {
                cursor.advance();
                cursor.continues_key()
            }
            Cursor::File(cursor) => {
                cursor.advance();
                cursor.update().is_some_and(|update| are_equal(update.key, key))
            }
        }
    }

    /// Lets the next seek go anywhere.
    pub fn rewind(&mut self) {
        either!(self, it => it.rewind())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::budget::Budget;

    proptest! {
        #![proptest_config(crate::seeded(100))]

        /// Long values make several pages and blocks.
        #[test]
        fn seeks_find_the_first_update_not_below_wherever_the_layer_lies(
            entries in prop::collection::btree_map(
                ("[a-c]{0,3}", ("[ab]{0,3}", 0..3_usize).prop_map(|(start, long)| start + &"x".repeat(long * 3000))),
                prop::sample::select(vec![-1, 1, i64::MAX]),
                1..150,
            ),
            targets in prop::collection::btree_set(("[a-d]{0,3}", "[a-cx]{0,3}"), 1..30),
            bytes in crate::budgets(),
        ) {
            let (folder, budget) = (tempfile::tempdir().unwrap(), Budget::new(Some(bytes), None));
            let data = Arc::new(DataFolder::new(folder.path(), 0));
            let (mut builder, mut writer) = (LayerBuilder::new(&budget), SavedRunWriter::new(&data));
            for ((key, value), &copies) in &entries {
                let update = Update { key: key.as_bytes(), value: value.as_bytes(), copies };
                builder.push(update);
                writer.push(update).unwrap();
            }
            let layers = [builder.done().unwrap(), Layer::saved(&data, writer.finish(Share::ALL).unwrap().unwrap())];
            prop_assert!(bytes == 200_000 || (budget.spilled_bytes() > 0) == (bytes == 0));
            for mut cursor in layers.iter().map(Layer::cursor) {
                for target in &targets {
                    cursor.seek(target.0.as_bytes(), target.1.as_bytes());
                    let want = entries.range(target..).next();
                    let want = want.map(|((key, value), &copies)| Update { key: key.as_bytes(), value: value.as_bytes(), copies });
                    prop_assert!(cursor.update() == want);
                }
            }
        }
    }
}
