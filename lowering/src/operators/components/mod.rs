//! Components labels each node of a graph with the first node that it is connected to.
//!
//! One worker does it, with the edges and the labels as its indexes. That takes time in step with the edges, where labels that
//! spread in a loop would take a round for each step of a chain. Only the nodes that an epoch visits are in memory.

mod nodes;
mod relabel;

use std::sync::Arc;

use freshet_plan::{BatchBuilder, Span, row};
use freshet_storage::{Layer, Merge, Stack, Updates};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::stateless::each_parcel;
use super::turns::take_turn;
use crate::exchange::{Context, Packed, Packet};
use crate::index::{Index, layers_of};
use crate::parcel::{Changes, PARCEL_BYTES, Parcel};
use crate::time::retain;

/// Each edge as a key for either end, with the other end as its value.
pub fn both_directions(edges: Changes<'_>) -> Packed<'_> {
    let logic = |_: &_, Parcel { batch, .. }, emit: &mut dyn FnMut(Packet)| {
        let (mut updates, mut ends) = (Updates::with_room(2 * batch.len()), [Vec::new(), Vec::new()]);
        for (index, &copies) in batch.copies.iter().enumerate() {
            for (column, bytes) in batch.columns.iter().zip(&mut ends) {
                bytes.clear();
                row::pack(column.get(index), bytes);
                // Without an end mark, a value would be a prefix of its other spellings.
                bytes.push(0);
            }
            updates.push(&ends[0], &ends[1], copies);
            updates.push(&ends[1], &ends[0], copies);
        }
        emit(Packet(updates));
    };
    each_parcel(edges, "Edges", Box::new(logic))
}

/// Unpacks labels that were saved.
pub fn saved_labels(labels: Packed<'_>) -> Changes<'_> {
    Changes::new(labels.inner.unary(Pipeline, "Labels", |_, _| {
        move |input, output| {
            input.for_each(|time, labels| {
                let mut builder = BatchBuilder::new(2);
                std::mem::take(labels)
                    .iter()
                    .for_each(|it| push_label(it.key, it.value, it.copies, &mut builder));
                output.session(&time).give_container(&mut Parcel::from(builder.take()));
            })
        }
    }))
}

fn push_label(node: &[u8], label: &[u8], copies: i64, builder: &mut BatchBuilder) {
    builder.push([node, label].map(|mut packed| row::unpack(&mut packed)), copies);
}

/// All `edges` must be on one worker. `base` has the labels of the last commit, and `save` takes each change of them.
/// `statement` is blamed if the nodes do not fit in memory.
pub fn components<'scope>(
    edges: Index<'scope>,
    base: Vec<Layer>,
    save: impl Fn(&[Layer]) + 'static,
    statement: Span,
) -> Changes<'scope> {
    let (scope, edge_base) = (edges.arranged.stream.scope(), edges.base);
    Changes::new(edges.arranged.stream.unary(Pipeline, "Components", |_, info| {
        let (activator, context) = (scope.activator_for(info.address), Context::of(scope));
        let (budget, mut builder, mut work) = (Arc::clone(&context.budget), BatchBuilder::new(2), None);
        let (mut later_edges, mut later_labels) = (Stack::default(), Stack::default());
        move |input, output| {
            input.for_each(|time, spans| {
                let fresh = layers_of(spans.drain(..).filter_map(|span| span.inner));
                let (earlier, labels) =
                    ([&edge_base, later_edges.layers()].concat(), [&base, later_labels.layers()].concat());
                let change = relabel::change_of_labels(&earlier, &fresh, &labels, &budget, &statement);
                save(&change);
                work = Some((retain(&time), Merge::of(&change)));
                later_edges.extend(fresh, &budget);
                later_labels.extend(change, &budget);
            });
            let Some((time, change)) = &mut work else { return };
            let next = || {
                let mut bytes = 0;
                while !builder.is_full()
                    && bytes <= PARCEL_BYTES
                    && let Some(it) = change.next_update()
                {
                    push_label(it.key, it.value, it.copies, &mut builder);
                    bytes += it.key.len() + it.value.len();
                }
                (bytes > 0).then(|| Parcel::of_packed(builder.take(), bytes))
            };
            let send = |mut parcel| output.session(&*time).give_container(&mut parcel);
            if take_turn(&context, next, send) { activator.activate() } else { work = None }
        }
    }))
}
