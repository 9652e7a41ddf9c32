//! Holds an epoch's changes back until it is over, and passes on those that do not cancel.
//!
//! A join can give a row and take it back in one epoch. User code must not see such a pair, since it may not answer the
//! same twice, and then one of its two results would stay.

use freshet_plan::BatchBuilder;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;

use super::barrier;
use crate::index::Index;
use crate::output::Layout;
use crate::parcel::{Changes, Parcel};

pub fn consolidate(rows: Changes<'_>, width: usize) -> Changes<'_> {
    let layout = Layout::by_columns(width);
    // Nobody reads the index's trace, so it keeps no epoch's rows.
    let index = Index::new(barrier::pack(rows, layout.clone()), &Default::default());
    index.arranged.stream.unary(Pipeline, "Consolidate", |_, _| {
        move |input, output| {
            input.for_each(|time, spans| {
                let (mut session, mut builder) = (output.session(&time), BatchBuilder::new(width));
                for layer in spans.drain(..).filter_map(|span| span.inner) {
                    for update in layer.updates() {
                        layout.unpack(update.key, update.copies, &mut builder);
                        if builder.is_full() {
                            session.give_container(&mut Parcel::from(builder.take()));
                        }
                    }
                }
                session.give_container(&mut Parcel::from(builder.take()));
            });
        }
    })
}
