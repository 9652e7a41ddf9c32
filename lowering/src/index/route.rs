//! Which worker holds a key, and the ways of updates to the workers.

use freshet_plan::Row;
use serde::{Deserialize, Serialize};
use timely::Accountable;
use timely::communication::Push;
use timely::dataflow::channels::Message;
use timely::dataflow::channels::pact::{DistributorPact, ParallelizationContract};
use timely::dataflow::channels::pushers::exchange::Distributor;
use timely::progress::{Stamp, Timestamp};

use super::updates::{Record, Updates, append};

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

    /// `hash` is the key's [`Row::stable_hash`].
    #[inline]
    pub fn index_for(hash: u64, of: usize) -> usize {
        ((u128::from(hash) * of as u128) >> 64) as usize
    }

    #[inline]
    pub fn holds(self, key: &[u8]) -> bool {
        self.of == 1 || Share::index_for(Row::stable_hash_of(key), self.of) == self.index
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
        let updates = std::mem::take(updates);
        let parts = match self {
            Route::ByKey if to.len() > 1 => dealt(&updates.bytes, to.len()),
            _ => vec![updates; to.len()],
        };
        for (mut part, pusher) in parts.into_iter().zip(to).filter(|(part, _)| !part.is_empty()) {
            Message::push_at(&mut part, stamp.clone(), pusher);
        }
    }

    fn flush<T: Clone, P: Push<Message<T, Updates>>>(&mut self, _: &Stamp<T>, _: &mut [P]) {}
}

fn dealt(bytes: &[u8], shares: usize) -> Vec<Updates> {
    let room = bytes.len() * 5 / 4 / shares + 64;
    let mut parts =
        Vec::from_iter((0..shares).map(|_| Updates { bytes: Vec::with_capacity(room), count: 0 }));
    let mut start = 0;
    for record in Record::all_in(bytes) {
        let hash =
            Row::stable_hash_of_start(&bytes[record.key_start..], record.value_start - record.key_start);
        let part = &mut parts[Share::index_for(hash, shares)];
        append(bytes, start..record.end, &mut part.bytes);
        part.count += 1;
        start = record.end;
    }
    parts
}
