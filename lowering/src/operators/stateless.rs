//! Operators that treat each parcel by itself. They run where their input is, and keep its order.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_plan::primitive::{Step, run_steps};
use freshet_plan::{Batch, Column, Faults, Value, row};
use timely::Container;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use crate::index::Updates;
use crate::parcel::{Changes, Epoch, Origin, Parcel, RowCounter};
use crate::state::MemoUser;

/// Boxed, so that timely's operator is compiled once for each type of output.
type Logic<C> = Box<dyn FnMut(Parcel, &mut dyn FnMut(C))>;

pub fn each_parcel<'scope, C: Container>(
    input: Changes<'scope>,
    name: &str,
    mut logic: Logic<C>,
) -> Stream<'scope, Epoch, C> {
    input.unary(Pipeline, name, |_, _| {
        move |input, output| {
            input.for_each(|time, parcel| {
                let mut session = output.session(&time);
                logic(std::mem::take(parcel), &mut |mut result| session.give_container(&mut result));
            });
        }
    })
}

pub fn map(
    input: Changes<'_>,
    steps: Vec<Step>,
    memos: MemoUser,
    faults: Rc<RefCell<Faults>>,
    is_in_file_order: bool,
) -> Changes<'_> {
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

pub fn negate(input: Changes<'_>) -> Changes<'_> {
    let logic: Logic<Parcel> = Box::new(|mut parcel, emit| {
        parcel.batch.copies.iter_mut().for_each(|copies| *copies = -*copies);
        emit(parcel);
    });
    each_parcel(input, "Negate", logic)
}

pub fn position(input: Changes<'_>) -> Changes<'_> {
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
pub fn keyed(input: Changes<'_>, keys: usize) -> Stream<'_, Epoch, Updates> {
    let logic: Logic<Updates> = Box::new(move |Parcel { batch, .. }, emit| {
        let mut updates = Updates::with_room(batch.len());
        for (index, &copies) in batch.copies.iter().enumerate() {
            updates.push_with(
                |out| batch.columns[..keys].iter().for_each(|column| row::pack_key(column.get(index), out)),
                |out| batch.columns[keys..].iter().for_each(|column| row::pack(column.get(index), out)),
                copies,
            );
        }
        emit(updates);
    });
    each_parcel(input, "Pack", logic)
}
