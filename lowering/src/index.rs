//! An index is a collection of packed keys and values, arranged by key.
//!
//! Differential's spine holds and merges the [`Layer`] of each epoch, wherever that lies. What the index held at the last
//! commit is its base, which is layers too.

use std::sync::Arc;

use differential_dataflow::batcher::{Batcher, Extract};
use differential_dataflow::operators::arrange::arrangement::arrange_core;
use differential_dataflow::operators::arrange::{Arranged, TraceAgent};
use differential_dataflow::trace::implementations::spine_fueled::{Merger, Spine, SpineBatch};
use freshet_storage::{Budget, DataFolder, Layer, LayerBuilder, Merge, OrUnwind, RunFile, Share, Sorter};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::progress::Antichain;
use timely::progress::frontier::AntichainRef;

use crate::exchange::{Context, Packed, Packet, to_holder};
use crate::parcel::{Changes, Parcel};
use crate::time::Epoch;

/// A collection as the sum of a base and the changes since, which alone are in the arrangement.
#[derive(Clone)]
pub struct Index<'scope> {
    pub arranged: Arranged<'scope, TraceAgent<Spine<Arrival>>>,
    pub base: Vec<Layer>,
    share: Share,
}

impl<'scope> Index<'scope> {
    pub fn new(updates: Packed<'scope>, base: &[Layer]) -> Self {
        let holders = updates.scope().peers();
        Index::on_first_workers(updates, base, holders)
    }

    /// Makes one of which only so many workers hold a share.
    pub fn on_first_workers(updates: Packed<'scope>, base: &[Layer], holders: usize) -> Self {
        let scope = updates.scope();
        let share = Share { index: scope.index(), of: holders };
        let budget = Arc::clone(&Context::of(scope).budget);
        let batcher =
            |_, _| EpochBatcher { sorter: Sorter::new(&budget), budget, nothing_held: Antichain::new() };
        let base = base.iter().filter(|layer| layer.share().overlaps(share)).cloned().collect();
        Index {
            arranged: arrange_core(updates.inner, to_holder(scope, holders), "Index", batcher),
            base,
            share,
        }
    }

    /// Writes each epoch's change to the state folder. The result carries no rows; it shows when that is done.
    pub fn save(&self, data: Arc<DataFolder>, mut saved: impl FnMut(RunFile) + 'static) -> Changes<'scope> {
        let spans = self.arranged.stream.clone();
        let share = self.share;
        let write = move |it: Arrival| Merge::of(&[it.layer]).save(&data, share).or_unwind();
        Changes::new(spans.unary::<CapacityContainerBuilder<Parcel>, _, _, _>(Pipeline, "Save", |_, _| {
            move |input, _| {
                input.for_each(|_, spans| {
                    spans.drain(..).filter_map(|span| write(span.inner?)).for_each(&mut saved)
                })
            }
        }))
    }
}

/// A layer as a batch of the spine, with the budget that a merge of it draws on.
#[derive(Clone)]
pub struct Arrival {
    pub layer: Layer,
    budget: Arc<Budget>,
}

pub fn layers_of(arrivals: impl IntoIterator<Item = Arrival>) -> Vec<Layer> {
    arrivals.into_iter().map(|it| it.layer).collect()
}

impl SpineBatch for Arrival {
    type Time = Epoch;
    type Merger = LayerMerger;

    fn len(&self) -> usize {
        self.layer.count()
    }
}

pub struct LayerMerger {
    sum: Merge,
    merged: LayerBuilder,
    budget: Arc<Budget>,
}

impl Merger<Arrival> for LayerMerger {
    fn new(older: &Arrival, newer: &Arrival, _: AntichainRef<Epoch>) -> Self {
        let (sum, budget) =
            (Merge::of(&[older.layer.clone(), newer.layer.clone()]), Arc::clone(&older.budget));
        LayerMerger { sum, merged: LayerBuilder::new(&budget), budget }
    }

    fn work(&mut self, _: &Arrival, _: &Arrival, fuel: &mut isize) {
        while *fuel > 0
            && let Some(update) = self.sum.next_update()
        {
            self.merged.push(update);
            *fuel -= 1;
        }
    }

    fn done(self) -> Option<Arrival> {
        Some(Arrival { layer: self.merged.done()?, budget: self.budget })
    }
}

/// Differential's own batcher merges as updates arrive, since they may be of many times. Here they are of one
/// epoch, so one sort at its end does.
struct EpochBatcher {
    sorter: Sorter,
    budget: Arc<Budget>,
    nothing_held: Antichain<Epoch>,
}

impl Batcher<Packet> for EpochBatcher {
    fn insert(&mut self, updates: &mut Packet) {
        self.sorter.add(updates);
    }
}

impl Extract for EpochBatcher {
    type Time = Epoch;
    type Output = Arrival;

    fn extract(&mut self, _: AntichainRef<'_, Epoch>) -> (Option<Arrival>, AntichainRef<'_, Epoch>) {
        let arrival =
            self.sorter.take_layer().map(|layer| Arrival { layer, budget: Arc::clone(&self.budget) });
        (arrival, self.nothing_held.borrow())
    }
}
