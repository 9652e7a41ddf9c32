//! Rows pass between the operators of one worker in parcels, which are the containers of differential's collections.
//!
//! A row has the time of the message that its parcel is in, so times cost nothing for each row.

use std::collections::HashMap;

use differential_dataflow::Collection;
use differential_dataflow::collection::containers::{Enter, Leave, Negate, ResultsIn};
use freshet_plan::{Batch, Fingerprint, Row, Value};
use timely::Accountable;

use crate::time::Epoch;

/// A collection of rows. Its time is the epoch, or something finer in a scope within the dataflow.
pub type Changes<'scope, T = Epoch> = Collection<'scope, T, Parcel>;

/// A parcel that is unpacked from an index ends once its rows pass so many packed bytes, however few they are.
pub const PARCEL_BYTES: usize = 1 << 18;

/// About how much memory values take that pack into so many bytes.
pub fn unpacked_bytes(packed: usize) -> usize {
    packed.saturating_mul(4)
}

#[derive(Clone, Default)]
pub struct Parcel {
    pub batch: Batch,
    /// Where the rows were read. It only means something on an edge that is in file order.
    pub origin: Origin,
    /// Marks an empty parcel that follows the last rows of its origin.
    pub ends_origin: bool,
    /// Whether the operator that made it lets the others run before it makes another.
    pub ends_turn: bool,
}

impl Parcel {
    /// Takes rows that were unpacked from so many bytes.
    pub fn of_packed(batch: Batch, bytes: usize) -> Parcel {
        Parcel { ends_turn: bytes > 2 * PARCEL_BYTES, ..batch.into() }
    }
}

/// A parcel holds no times, so it passes into, round and out of a loop as it is.
impl<Outer, Inner> Enter<Outer, Inner> for Parcel {
    type InnerContainer = Parcel;

    fn enter(self) -> Parcel {
        self
    }
}

impl<Inner, Outer> Leave<Inner, Outer> for Parcel {
    type OuterContainer = Parcel;

    fn leave(self) -> Parcel {
        self
    }
}

impl<Step> ResultsIn<Step> for Parcel {
    fn results_in(self, _: &Step) -> Parcel {
        self
    }
}

impl Negate for Parcel {
    fn negate(mut self) -> Self {
        self.batch.copies.iter_mut().for_each(|copies| *copies = -*copies);
        self
    }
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
        match self {
            Parcel { ends_turn: true, .. } => 1 << 20,
            Parcel { batch, ends_origin: false, .. } if batch.is_empty() => 0,
            _ => 1 << 17,
        }
    }
}
