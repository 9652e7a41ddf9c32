//! The one type that crosses between workers: packed updates.

use freshet_plan::Row;
use serde::{Deserialize, Serialize};
use timely::Accountable;
use timely::communication::Push;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::{DistributorPact, ParallelizationContract};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::progress::{Stamp, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Update {
    /// No key of a collection is a prefix of another.
    pub key: Row,
    pub value: Row,
    pub copies: i64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Updates(pub Vec<Update>);

impl Updates {
    #[inline]
    pub fn push(&mut self, key: Row, value: Row, copies: i64) {
        self.0.push(Update { key, value, copies });
    }
}

impl Accountable for Updates {
    fn record_count(&self) -> i64 {
        self.0.len() as i64
    }
}

/// One of several parts into which keys are divided by their hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: usize,
    pub of: usize,
}

impl Share {
    pub const ALL: Share = Share { index: 0, of: 1 };

    /// Whether some key is in both. Each share is a stretch of the range of hashes.
    pub fn overlaps(self, other: Share) -> bool {
        self.index * other.of < (other.index + 1) * self.of
            && other.index * self.of < (self.index + 1) * other.of
    }

    #[inline]
    pub fn index_for(key: &Row, of: usize) -> usize {
        ((u128::from(key.stable_hash()) * of as u128) >> 64) as usize
    }

    #[inline]
    pub fn holds(self, key: &Row) -> bool {
        self.of == 1 || Share::index_for(key, self.of) == self.index
    }
}

/// Sends each update to the worker whose share holds its key.
pub fn by_key<T: Timestamp>() -> impl ParallelizationContract<T, Updates> {
    DistributorPact(|_| Route::ByKey)
}

pub fn to_all<T: Timestamp>() -> impl ParallelizationContract<T, Updates> {
    DistributorPact(|_| Route::ToAll)
}

enum Route {
    ByKey,
    ToAll,
}

impl Distributor<Updates> for Route {
    fn partition<T: Clone, P: Push<Message<T, Updates>>>(
        &mut self,
        updates: &mut Updates,
        stamp: &Stamp<T>,
        to: &mut [P],
    ) {
        let parts = match self {
            Route::ToAll => vec![std::mem::take(updates); to.len()],
            Route::ByKey => {
                let room = updates.0.len() * 9 / 8 / to.len();
                let mut parts: Vec<_> = to.iter().map(|_| Updates(Vec::with_capacity(room))).collect();
                updates
                    .0
                    .drain(..)
                    .for_each(|update| parts[Share::index_for(&update.key, to.len())].0.push(update));
                parts
            }
        };
        for (mut part, pusher) in parts.into_iter().zip(to).filter(|(part, _)| !part.is_empty()) {
            Message::push_at(&mut part, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Updates>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}
