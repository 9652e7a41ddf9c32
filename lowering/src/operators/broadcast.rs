//! Broadcast, for inputs that are read once: holds rows back until the side is complete, then adds its one row to
//! each as constant columns. Where inputs can change, the plan has a join in its place.

use freshet_plan::{Column, row};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::keyed;
use crate::index::{Sorter, to_all};
use crate::parcel::{Changes, Parcel};

pub fn broadcast<'scope>(rows: Changes<'scope>, side: Changes<'scope>) -> Changes<'scope> {
    rows.binary_frontier(keyed(side, 0), Pipeline, to_all(), "Broadcast", |_, _| {
        let (mut waiting, mut side_changes) = (Vec::<(_, Parcel)>::new(), Sorter::default());
        let mut columns: Option<Vec<Column>> = None;
        move |(rows, _), (side, side_frontier), output| {
            side.for_each(|_, updates| side_changes.add(updates));
            rows.for_each(|time, parcel| waiting.push((time.retain_stamp(0), std::mem::take(parcel))));
            if side_frontier.less_equal(&0) {
                return;
            }
            side_changes.drain(|update| {
                let mut bytes = update.value;
                let values = std::iter::from_fn(|| (!bytes.is_empty()).then(|| row::unpack(&mut bytes)));
                columns = Some(values.map(Column::constant).collect());
            });
            for (time, mut parcel) in waiting.drain(..) {
                parcel.batch.columns.extend_from_slice(columns.as_ref().expect("a side has one row"));
                output.session(&time).give_container(&mut parcel);
            }
        }
    })
}
