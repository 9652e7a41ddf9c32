//! Broadcast adds the one row of a side to each row, as constant columns. It holds rows back until the side is complete.
//!
//! It is for inputs that are read once. Where inputs can change, the plan has a join in its place.

use freshet_plan::{Column, row};
use freshet_storage::{Merge, Sorter};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::backlog::Backlog;
use super::stateless::keyed;
use super::turns::take_turn;
use crate::exchange::{Context, to_all};
use crate::parcel::{Changes, Parcel};

pub fn broadcast<'scope>(rows: Changes<'scope>, side: Changes<'scope>) -> Changes<'scope> {
    let (scope, side) = (rows.scope(), keyed(side, 0).inner);
    Changes::new(rows.inner.binary_frontier(side, Pipeline, to_all(scope), "Broadcast", |_, info| {
        let (activator, context) = (scope.activator_for(info.address), Context::of(scope));
        let (mut backlog, mut side_changes) = (Backlog::new(&context.budget), Sorter::new(&context.budget));
        let (mut columns, mut held) = (None::<Vec<Column>>, None);
        move |(rows, _), (side, side_frontier), output| {
            side.for_each(|_, updates| side_changes.add(updates));
            let is_complete = !side_frontier.less_equal(&0);
            if is_complete && columns.is_none() {
                columns = Merge::of(&side_changes.take_layers()).next_update().map(|mut it| {
                    let values =
                        std::iter::from_fn(|| (!it.value.is_empty()).then(|| row::unpack(&mut it.value)));
                    values.map(Column::constant).collect()
                });
            }
            let extended = |mut parcel: Parcel| {
                parcel.batch.columns.extend_from_slice(columns.as_ref().expect("a side has one row"));
                parcel
            };
            rows.for_each(|time, parcel| match std::mem::take(parcel) {
                parcel if parcel.batch.is_empty() => {}
                parcel if is_complete => output.session(&time).give_container(&mut extended(parcel)),
                parcel => {
                    held = held.take().or_else(|| time.retain_least(0));
                    backlog.push(parcel.batch);
                }
            });
            let Some(time) = held.as_ref().filter(|_| is_complete) else { return };
            let send = |parcel| output.session(time).give_container(&mut extended(parcel));
            if take_turn(&context, || backlog.pop(), send) { activator.activate() } else { held = None }
        }
    }))
}
