//! Drives a Reduce whose rows are kept in [`Standings`], in an outermost loop that runs only once.

use freshet_storage::{Layout, Sorter};
use timely::dataflow::operators::Capability;
use timely::dataflow::operators::generic::OutputBuilder;
use timely::dataflow::operators::generic::builder_rc::OperatorBuilder;

use super::stage::{Parcels, Stage};
use super::stages::{Consolidating, Reducing};
use crate::exchange::{Context, Packed, as_addressed};
use crate::operators::{Standings, take_turn};
use crate::packer::Packer;
use crate::parcel::{Changes, Parcel};
use crate::time::{LoopTime, rounds_of, time_of};

/// The first output has the changes of each round.
const CHANGES: usize = 0;
/// The second has the rows that are left when the loop has ended.
const RESULT: usize = 1;

/// What is left to be sent in a round.
struct Work {
    time: Capability<LoopTime>,
    of_table: Parcels,
    of_index: Parcels,
}

/// `ordinary` takes over when the table gives way. The second output stays empty unless the width of its rows is given.
pub fn reduce_in_place(
    updates: Packed<'_, LoopTime>,
    mut table: Standings,
    mut ordinary: Reducing,
    result_width: Option<usize>,
) -> [Changes<'_, LoopTime>; 2] {
    let (scope, context) = (updates.scope(), Context::of(updates.scope()));
    let mut builder = OperatorBuilder::new("Reduce in place".to_owned(), scope);
    let activator = scope.activator_for(builder.operator_info().address);
    let mut input = builder.new_input(updates.inner, as_addressed(scope));
    let [(changes, change_stream), (result, result_stream)] =
        [(); 2].map(|()| builder.new_output::<Parcel>());
    let mut outputs = [changes, result].map(OutputBuilder::from);
    let (mut open, mut work, mut end, mut rows) = (None::<Capability<LoopTime>>, None, None, None);
    // The changes of the ordinary Reduce are added up for the result.
    let layout = Layout::by_columns(result_width.unwrap_or(0));
    let (mut packer, mut sum) = (Packer::new(layout.clone()), Sorter::new(&context.budget));
    builder.build(move |_| {
        move |frontiers| {
            let mut close = |table: &mut Standings, time: Capability<LoopTime>| {
                let (mut backlog, updates) = table.end_round();
                let of_index = match updates {
                    Some(_) => {
                        ordinary.step(time.time(), &rounds_of(time.time(), 1), vec![updates], &mut Vec::new())
                    }
                    None => Box::new(std::iter::empty()),
                };
                Work { time, of_table: Box::new(std::iter::from_fn(move || backlog.pop())), of_index }
            };
            input.for_each(|message, updates| {
                let time = time_of(&message);
                // Rows of the next round exist only once this one is complete, which another worker may see first.
                if let Some(over) = open.take_if(|open| open.time() != time) {
                    work = Some(close(&mut table, over));
                }
                open.get_or_insert_with(|| message.delayed(time, CHANGES));
                if result_width.is_some() && end.is_none() {
                    end = Some(message.delayed(time, RESULT));
                }
                table.add(&std::mem::take(updates));
            });
            if let Some(over) = open.take_if(|open| work.is_none() && !frontiers[0].less_equal(open.time())) {
                work = Some(close(&mut table, over));
            }

            let [mut changes, mut result] = outputs.each_mut().map(|output| output.activate());
            let has_more = if let Some(Work { time, of_table, of_index }) = &mut work {
                let mut of_index = of_index.inspect(|parcel| {
                    end.iter().for_each(|_| packer.pack(parcel, |row, copies| sum.push(row, &[], copies)))
                });
                let send = |mut parcel| changes.session(&*time).give_container(&mut parcel);
                if !take_turn(&context, || of_table.next().or_else(|| of_index.next()), send) {
                    work = None;
                }
                true
            } else if let Some(time) = &end
                && frontiers[0].frontier().iter().all(|it| it.outer > time.time().outer)
            {
                let rows = rows.get_or_insert_with(|| {
                    let (mut backlog, sum) = (table.rows(), vec![sum.take_layer()]);
                    let of_index =
                        Consolidating(layout.clone()).step(time.time(), &Vec::new(), sum, &mut Vec::new());
                    std::iter::from_fn(move || backlog.pop()).chain(of_index)
                });
                let send = |mut parcel| result.session(time).give_container(&mut parcel);
                take_turn(&context, || rows.next(), send)
            } else {
                return;
            };
            if has_more { activator.activate() } else { end = None }
        }
    });
    [change_stream, result_stream].map(Changes::new)
}
