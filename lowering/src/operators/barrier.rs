//! A barrier's rows in the form of an index, so that they can be saved and read back in their order.

use freshet_plan::BatchBuilder;
use timely::dataflow::Stream;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::each_parcel;
use crate::index::Updates;
use crate::output::{Layout, Packer};
use crate::parcel::{Changes, Epoch, Origin, Parcel};

/// Rows in file order are keyed by their chunk, so that one worker reads a chunk back, first row first.
pub fn pack(rows: Changes<'_>, layout: Layout) -> Stream<'_, Epoch, Updates> {
    let (key_len, mut packer) =
        (layout.in_file_order.then_some(Layout::CHUNK_PREFIX_BYTES), Packer::new(layout));
    let logic = move |parcel: Parcel, emit: &mut dyn FnMut(Updates)| {
        let mut updates = Updates::default();
        packer.pack(&parcel, |bytes, copies| {
            let (key, value) = bytes.split_at(key_len.unwrap_or(bytes.len()));
            updates.push(key, value, copies);
        });
        emit(updates);
    };
    each_parcel(rows, "Barrier", Box::new(logic))
}

pub fn unpack(updates: Stream<'_, Epoch, Updates>, layout: Layout) -> Changes<'_> {
    updates.unary(Pipeline, "Replay", |_, _| {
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
    })
}
