//! The past of an input within a loop is all its updates, each with its round. It is an index like any other: the round stands
//! before the value, in memory and on disk.

use std::sync::Arc;

use freshet_storage::{Budget, Layer, Merge, Reader, Sorter, Stack, Update, varint};

pub struct Past {
    /// As of the last commit.
    base: Vec<Layer>,
    earlier_epochs: Stack,
    this_epoch: Stack,
    /// What has come since the innermost loop began.
    latest: Sorter,
    /// If not, no later epoch can meet the rows of this one.
    outlasts_epoch: bool,
    budget: Arc<Budget>,
}

impl Past {
    pub fn new(base: Vec<Layer>, outlasts_epoch: bool, budget: &Arc<Budget>) -> Past {
        let (earlier_epochs, this_epoch) = Default::default();
        Past {
            base,
            earlier_epochs,
            this_epoch,
            latest: Sorter::new(budget),
            outlasts_epoch,
            budget: Arc::clone(budget),
        }
    }

    /// Adds the updates of a round. They are needed in this epoch only if `is_run_again`, as a loop within another is.
    pub(super) fn add(&mut self, round: &[u64], updates: &Layer, is_run_again: bool) {
        if !(is_run_again || self.outlasts_epoch) {
            return;
        }
        let (mut updates, mut value) = (Merge::of(std::slice::from_ref(updates)), Vec::new());
        round.iter().for_each(|number| varint::put(*number, &mut value));
        let start = value.len();
        while let Some(update) = updates.next_update() {
            value.truncate(start);
            value.extend_from_slice(update.value);
            self.latest.push(update.key, &value, update.copies);
        }
    }

    /// The innermost loop has ended, so readers get its updates from now on.
    pub(super) fn end_pass(&mut self) {
        self.this_epoch.extend(self.latest.take_layer(), &self.budget);
    }

    /// Gives the updates of the epoch, to be saved.
    pub fn end_epoch(&mut self) -> Vec<Layer> {
        self.end_pass();
        let layers = std::mem::take(&mut self.this_epoch).layers().to_vec();
        self.earlier_epochs.extend(layers.iter().filter(|_| self.outlasts_epoch).cloned(), &self.budget);
        layers
    }

    /// There is none if there is nothing to read.
    pub(super) fn reader(&self) -> Option<PastReader> {
        let reader =
            Reader::new(self.base.iter().chain(self.earlier_epochs.layers()), self.this_epoch.layers());
        (!reader.is_empty()).then_some(PastReader(reader))
    }
}

pub struct PastReader(Reader);

impl PastReader {
    /// Visits each update of a key above the last, with its round and whether it is of an earlier epoch.
    pub fn visit(&mut self, key: &[u8], depth: usize, mut visit: impl FnMut(&mut [u64], bool, Update)) {
        if !self.0.seek(key) {
            return;
        }
        let mut round = vec![0; depth];
        let mut take = |mut value: &[u8], before: i64, after: i64| {
            let start = value;
            for (is_earlier, copies) in [(true, before), (false, after.wrapping_sub(before))] {
                if copies != 0 {
                    value = start;
                    round.fill_with(|| varint::take(&mut value));
                    visit(&mut round, is_earlier, Update { key, value, copies });
                }
            }
        };
        while self.0.next_value(&mut take).is_some() {}
    }
}
