//! Gives a barrier's rows the form of an index, so that they can be saved and read back in their order.

use freshet_plan::BatchBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::progress::Timestamp;

use super::stateless::each_parcel;
use crate::exchange::{Packed, Packet};
use crate::packer::Packer;
use crate::parcel::{Changes, Origin, Parcel};
use freshet_storage::Layout;

/// Rows in file order are keyed by their chunk, so that one worker reads a chunk back, first row first.
pub fn pack<T: Timestamp>(rows: Changes<'_, T>, layout: Layout) -> Packed<'_, T> {
    let (key_len, mut packer) =
        (layout.in_file_order.then_some(Layout::CHUNK_PREFIX_BYTES), Packer::new(layout));
    let logic = move |_: &T, parcel: Parcel, emit: &mut dyn FnMut(Packet)| {
        let mut updates = Packet::default();
        packer.pack(&parcel, |bytes, copies| {
            let (key, value) = bytes.split_at(key_len.unwrap_or(bytes.len()));
            updates.push(key, value, copies);
        });
        emit(updates);
    };
    each_parcel(rows, "Barrier", Box::new(logic))
}

pub fn unpack(updates: Packed<'_>, layout: Layout) -> Changes<'_> {
    Changes::new(updates.inner.unary(Pipeline, "Replay", |_, _| {
        move |input, output| {
            input.for_each(|time, updates| {
                let (mut session, mut builder) = (output.session(&time), BatchBuilder::new(layout.width));
                let updates = std::mem::take(updates);
                for alike in
                    Vec::from_iter(updates.iter()).chunk_by(|a, b| !layout.in_file_order || a.key == b.key)
                {
                    alike
                        .iter()
                        .for_each(|it| layout.unpack(&[it.key, it.value].concat(), it.copies, &mut builder));
                    // No task has this place.
                    let origin = Origin { place: usize::MAX, id: layout.chunk_of(alike[0].key) };
                    session.give_container(&mut Parcel { origin, ..builder.take().into() });
                }
            });
        }
    }))
}
