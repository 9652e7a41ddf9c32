//! What passes between the operators of one worker.

use std::collections::HashMap;

use freshet_plan::{Batch, Fingerprint, Row, Value};
use timely::Accountable;
use timely::dataflow::Stream;

/// An epoch: one round of changes to the inputs. Epochs run in lock step, each finished everywhere before the
/// next begins, so every update in flight has the same time.
pub type Epoch = u64;

/// A collection, as the stream of its changes.
pub type Changes<'scope> = Stream<'scope, Epoch, Parcel>;

#[derive(Clone, Default)]
pub struct Parcel {
    pub batch: Batch,
    /// Where the rows were read. It only means something on an edge that is in file order.
    pub origin: Origin,
    /// Marks an empty parcel that follows the last rows of its origin.
    pub ends_origin: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Origin {
    /// The chunk's place among those that its source reads in this epoch.
    pub place: usize,
    /// The chunk's identity, for as long as it is part of the input.
    pub id: Fingerprint,
}

impl Origin {
    /// A chunk's id as a column. Thirteen of its bytes make a key that needs no allocation.
    pub fn id_value(id: Fingerprint) -> Value {
        Value::Bytes(Row::new(&id.0.to_le_bytes()[..13]))
    }
}

/// Numbers the rows of each chunk as they pass. Taking a chunk back numbers them the same way again.
#[derive(Default)]
pub struct RowCounter(HashMap<Origin, i64>);

impl RowCounter {
    /// The number of the parcel's first row.
    pub fn count(&mut self, parcel: &Parcel) -> i64 {
        let first = self.0.remove(&parcel.origin).unwrap_or(0);
        if !parcel.ends_origin {
            self.0.insert(parcel.origin, first + parcel.batch.len() as i64);
        }
        first
    }
}

impl From<Batch> for Parcel {
    fn from(batch: Batch) -> Self {
        Parcel { batch, ..Parcel::default() }
    }
}

impl Accountable for Parcel {
    /// Progress tracking only needs sender and receiver to agree. Differential's join yields after a million
    /// records, so this weight makes it hand on a few parcels at a time, while they are still in cache.
    fn record_count(&self) -> i64 {
        if self.batch.is_empty() && !self.ends_origin { 0 } else { 1 << 17 }
    }
}
