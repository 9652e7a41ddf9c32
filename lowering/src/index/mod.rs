//! Indexes: collections of packed keys and values, held in differential arrangements.

mod reader;
mod sorter;
mod updates;

use std::rc::Rc;

use differential_dataflow::batcher::{Batcher, Extract};
use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, TraceAgent};
use differential_dataflow::trace::Builder;
use differential_dataflow::trace::implementations::ord_neu::OrdValBatch;
use differential_dataflow::trace::implementations::{ValBuilder, ValSpine, Vector};
use freshet_plan::Row;
pub use reader::Reader;
pub use sorter::Sorter;
use timely::dataflow::Stream;
use timely::progress::Antichain;
use timely::progress::frontier::AntichainRef;
pub use updates::{Share, Update, Updates, by_key, to_all};

use crate::parcel::Epoch;

pub type Trace = TraceAgent<ValSpine<Row, Row, Epoch, i64>>;
/// One sorted, immutable part of a trace.
pub type Layer = Rc<Sorted>;
type Sorted = OrdValBatch<Vector<((Row, Row), Epoch, i64)>>;

#[derive(Clone)]
pub struct Index<'scope> {
    pub arranged: Arranged<'scope, Trace>,
}

impl<'scope> Index<'scope> {
    pub fn new(updates: Stream<'scope, Epoch, Updates>) -> Self {
        Index { arranged: arrange_core(updates, by_key(), "Index", |_, _| EpochBatcher::default()) }
    }
}

/// Differential's own batcher merges as updates arrive, since they may be of many times. Here they are of one
/// epoch, so one sort at its end does.
#[derive(Default)]
struct EpochBatcher {
    sorter: Sorter,
    nothing_held: Antichain<Epoch>,
}

impl Batcher<Updates> for EpochBatcher {
    fn insert(&mut self, updates: &mut Updates) {
        self.sorter.add(updates);
    }
}

impl Extract for EpochBatcher {
    type Time = Epoch;
    type Output = Sorted;

    fn extract(&mut self, upper: AntichainRef<'_, Epoch>) -> (Option<Sorted>, AntichainRef<'_, Epoch>) {
        let epoch = upper.first().map_or(Epoch::MAX, |next| next - 1);
        let mut builder = ValBuilder::<Row, Row, Epoch, i64>::default();
        let mut chunk = Vec::new();
        self.sorter.drain(|update| {
            chunk.push(((update.key, update.value), epoch, update.copies));
            if chunk.len() == 256 {
                builder.push(&mut chunk);
            }
        });
        builder.push(&mut chunk);
        (builder.done(), self.nothing_held.borrow())
    }
}
