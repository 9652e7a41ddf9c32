//! These operators treat each parcel by itself. They run where their input is, and keep its order.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_plan::primitive::{Step, run_steps};
use freshet_plan::{Batch, Column, Faults, Value, row};
use timely::Container;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use crate::exchange::{Packed, Packet};
use crate::memo::MemoUser;
use crate::parcel::{Changes, Origin, Parcel, RowCounter};
use differential_dataflow::Collection;
use freshet_storage::Updates;
use timely::progress::Timestamp;

/// Boxed, so that timely's operator is compiled once for each type of output.
type Logic<C> = Box<dyn FnMut(Parcel, &mut dyn FnMut(C))>;

pub fn each_parcel<'scope, T: Timestamp, C: Container>(
    input: Changes<'scope, T>,
    name: &str,
    mut logic: Logic<C>,
) -> Collection<'scope, T, C> {
    Collection::new(input.inner.unary(Pipeline, name, |_, _| {
        move |input, output| {
            input.for_each(|time, parcel| {
                let mut session = output.session(&time);
                logic(std::mem::take(parcel), &mut |mut result| session.give_container(&mut result));
            });
        }
    }))
}

pub fn map<T: Timestamp>(
    input: Changes<'_, T>,
    steps: Vec<Step>,
    memos: MemoUser,
    faults: Rc<RefCell<Faults>>,
    is_in_file_order: bool,
) -> Changes<'_, T> {
    let logic: Logic<Parcel> = Box::new(move |parcel, emit| {
        if parcel.ends_origin {
            return emit(parcel);
        }
        faults.borrow_mut().place = is_in_file_order.then_some(parcel.origin.place);
        let mut emit = |batch: Batch| emit(Parcel { origin: parcel.origin, ..batch.into() });
        memos.run(parcel.batch, |batch| run_steps(&steps, batch, &mut faults.borrow_mut(), &mut emit));
    });
    each_parcel(input, "Map", logic)
}

pub fn position<T: Timestamp>(input: Changes<'_, T>) -> Changes<'_, T> {
    let mut counter = RowCounter::default();
    let logic: Logic<Parcel> = Box::new(move |mut parcel, emit| {
        let numbers = (counter.count(&parcel)..).take(parcel.batch.len()).map(Value::Int);
        parcel
            .batch
            .columns
            .extend([Column::constant(Origin::id_value(parcel.origin.id)), numbers.collect()]);
        emit(parcel.batch.into());
    });
    each_parcel(input, "Position", logic)
}

/// Packs the first `keys` columns as the key, and the others as the value.
pub fn keyed<T: Timestamp>(input: Changes<'_, T>, keys: usize) -> Packed<'_, T> {
    let logic: Logic<Packet> = Box::new(move |Parcel { batch, .. }, emit| {
        let mut updates = Updates::with_room(batch.len());
        for (index, &copies) in batch.copies.iter().enumerate() {
            updates.push_with(
                |out| batch.columns[..keys].iter().for_each(|column| row::pack_key(column.get(index), out)),
                |out| batch.columns[keys..].iter().for_each(|column| row::pack(column.get(index), out)),
                copies,
            );
        }
        emit(Packet(updates));
    });
    each_parcel(input, "Pack", logic)
}
