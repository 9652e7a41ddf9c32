//! Drives an operator that needs all updates of a round at once. It sorts them, and hands them over when the round is complete.

use std::collections::BTreeMap;
use std::sync::Arc;

use differential_dataflow::trace::Span;
use freshet_storage::{Layer, Sorter};
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Capability;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;

use crate::exchange::{Context, Packed, by_key};
use crate::index::{Arrival, layers_of};
use crate::operators::take_turn;
use crate::parcel::{Changes, Parcel};
use crate::time::{Epoch, LoopTime, loop_time, retain, rounds_of, time_of};

/// The round of each loop around an operator, outermost first.
pub type Round = Vec<u64>;

pub type Parcels = Box<dyn Iterator<Item = Parcel>>;

pub trait Stage: 'static {
    /// Takes the updates that each input has in this round, and gives the result's. It adds the later rounds of this epoch in
    /// which it has work even without updates to `wanted`. No loop may have an earlier round in those.
    fn step(
        &mut self,
        time: &LoopTime,
        round: &Round,
        fresh: Vec<Option<Layer>>,
        wanted: &mut Vec<Round>,
    ) -> Parcels;
}

pub enum Inlet<'scope> {
    Updates(Packed<'scope, LoopTime>),
    /// The changes of an index outside the loops, which come in the first round.
    Arranged(Stream<'scope, LoopTime, Vec<Span<Epoch, Arrival>>>),
}

/// The rounds in which there is work, with the right to send in each.
type Due = BTreeMap<Round, Capability<LoopTime>>;

/// Takes in the messages of an input. Given a round that is over, it then gives the sum of that round's.
type Intake = Box<dyn FnMut(&mut Due, Option<&Round>) -> Option<Layer>>;

/// `depth` is the number of loops around the operator.
pub fn by_rounds(inlets: Vec<Inlet<'_>>, depth: usize, mut stage: impl Stage) -> Changes<'_, LoopTime> {
    let Some(Inlet::Updates(first)) = inlets.first() else {
        unreachable!("the first input changes with the rounds")
    };
    let (scope, context) = (first.scope(), Context::of(first.scope()));
    let mut builder = OperatorBuilder::new("Round".to_owned(), scope);
    let activator = scope.activator_for(builder.operator_info().address);
    let note = move |due: &mut Due, time: Capability<LoopTime>| {
        _ = due.entry(rounds_of(time.time(), depth)).or_insert(time)
    };
    let intake = |inlet| -> Intake {
        match inlet {
            Inlet::Updates(updates) => {
                let (mut input, budget) =
                    (builder.new_input(updates.inner, by_key(scope)), Arc::clone(&context.budget));
                // At the end of a loop's step, another worker's rows for the next round can come before this one is taken.
                let mut sorters = BTreeMap::new();
                Box::new(move |due, over| {
                    input.for_each(|time, updates| {
                        let round = rounds_of(time_of(&time), depth);
                        sorters.entry(round).or_insert_with(|| Sorter::new(&budget)).add(updates);
                        note(due, retain(&time));
                    });
                    sorters.remove(over?)?.take_layer()
                })
            }
            Inlet::Arranged(spans) => {
                let (mut input, mut layers) = (builder.new_input(spans, Pipeline), Vec::new());
                Box::new(move |due, over| {
                    input.for_each(|time, spans| {
                        note(due, retain(&time));
                        layers.extend(layers_of(spans.drain(..).filter_map(|span| span.inner)));
                    });
                    layers.pop_if(|_| over.is_some())
                })
            }
        }
    };
    let mut intakes = Vec::from_iter(inlets.into_iter().map(intake));
    let (output, stream) = builder.new_output::<Parcel>();
    let (mut output, mut due, mut work) = (OutputBuilder::from(output), Due::new(), None);
    builder.build(move |_| {
        move |frontiers| {
            intakes.iter_mut().for_each(|intake| _ = intake(&mut due, None));
            let is_over =
                |time: &Capability<LoopTime>| !frontiers.iter().any(|it| it.less_equal(time.time()));
            if work.is_none()
                && let Some(first) = due.first_entry().filter(|first| is_over(first.get()))
            {
                let ((round, time), mut wanted) = (first.remove_entry(), Vec::new());
                let fresh = intakes.iter_mut().map(|intake| intake(&mut due, Some(&round))).collect();
                let parcels = stage.step(time.time(), &round, fresh, &mut wanted);
                for later in wanted.into_iter().filter(|later| *later != round) {
                    due.entry(later)
                        .or_insert_with_key(|later| time.delayed(&loop_time(time.time().outer, later)));
                }
                work = Some((time, parcels));
            }
            let (Some((time, parcels)), mut output) = (&mut work, output.activate()) else { return };
            let send = |mut parcel| output.session(&*time).give_container(&mut parcel);
            if take_turn(&context, || parcels.next(), send) { activator.activate() } else { work = None }
        }
    });
    Changes::new(stream)
}
