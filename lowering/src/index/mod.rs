//! Indexes: collections of packed keys and values, held in differential arrangements.

mod directory;
mod layer;
mod reader;
mod route;
mod sorter;
mod updates;
mod wire;

use std::sync::Arc;

use differential_dataflow::batcher::{Batcher, Extract};
use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, TraceAgent};
use differential_dataflow::trace::implementations::spine_fueled::Spine;
pub use directory::Directory;
pub use layer::{Layer, LayerBuilder, LayerCursor};
pub use reader::Reader;
pub use route::{Share, by_key, to_all};
pub use sorter::Sorter;
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::dataflow::{Scope, Stream};
use timely::progress::Antichain;
use timely::progress::frontier::AntichainRef;
pub use updates::{Update, Updates, head};

use crate::failure::OrUnwind;
use crate::parcel::{Changes, Epoch, Parcel};
use crate::store::{Base, RunFile, RunWriter, Store};

pub type Trace = TraceAgent<Spine<Layer>>;

/// A collection as the sum of a base on disk and the changes since, which alone are in the arrangement.
#[derive(Clone)]
pub struct Index<'scope> {
    pub arranged: Arranged<'scope, Trace>,
    pub base: Base,
}

impl<'scope> Index<'scope> {
    pub fn new(updates: Stream<'scope, Epoch, Updates>, base: &Base) -> Self {
        let base = base.for_share(own_share(updates.scope()));
        Index { arranged: arrange_core(updates, by_key(), "Index", |_, _| EpochBatcher::default()), base }
    }

    /// Writes each epoch's change as a run. The result carries no rows; it shows when that is done.
    pub fn save(&self, store: Arc<Store>, mut saved: impl FnMut(RunFile) + 'static) -> Changes<'scope> {
        let share = own_share(self.arranged.stream.scope());
        let write = move |layer: Layer| {
            let mut writer = RunWriter::new(&store);
            layer.updates().for_each(|it| writer.push(it.key, it.value, it.copies).or_unwind());
            writer.finish(share).or_unwind()
        };
        self.arranged.stream.clone().unary::<CapacityContainerBuilder<Parcel>, _, _, _>(
            Pipeline,
            "Save",
            |_, _| {
                move |input, _| {
                    input.for_each(|_, spans| {
                        spans.drain(..).filter_map(|span| write(span.inner?)).for_each(&mut saved)
                    })
                }
            },
        )
    }
}

/// The keys that this worker holds.
pub fn own_share(scope: Scope<'_, Epoch>) -> Share {
    Share { index: scope.index(), of: scope.peers() }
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
    type Output = Layer;

    fn extract(&mut self, _: AntichainRef<'_, Epoch>) -> (Option<Layer>, AntichainRef<'_, Epoch>) {
        (self.sorter.take_layer(), self.nothing_held.borrow())
    }
}
