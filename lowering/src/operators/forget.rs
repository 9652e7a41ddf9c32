//! Frees the indexes of what no later row can meet: a closed window, or the rows of a socket that only meet a file.
//!
//! In a dataflow that has such an index, rows come in even epochs. In the odd epoch after, the index gets its updates
//! again, negated, and what its reader makes of those is dropped.

use freshet_plan::primitive::Primitive;
use freshet_plan::stream::Pace;
use freshet_plan::{Fingerprint, Node};
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::{Capability, Operator};

use crate::exchange::{Packed, Packet};
use crate::parcel::Changes;
use crate::time::Epoch;

/// Whether the node's index of this input is emptied after each epoch.
fn forgets(node: &Node, input: usize) -> bool {
    let pace = |input: usize| node.inputs()[input].pace();
    match node.primitive() {
        Primitive::Join { .. } => {
            pace(input) == Pace::Windows || (pace(input) == Pace::Stream && pace(1 - input) == Pace::Fixed)
        }
        Primitive::Reduce(_) | Primitive::Components => node.pace() == Pace::Windows,
        _ => false,
    }
}

pub fn is_forgetful(node: &Node) -> bool {
    (0..node.inputs().len()).any(|input| forgets(node, input))
}

/// An index that forgets is not shared with a reader that needs all rows.
pub fn index_name(node: &Node, input: usize, name: Fingerprint) -> Fingerprint {
    if forgets(node, input) { name.then_bytes("forgetful") } else { name }
}

/// The updates for the node's index of this input. If it forgets, each is taken back in the next epoch.
pub fn after_each_epoch<'scope>(node: &Node, input: usize, updates: Packed<'scope>) -> Packed<'scope> {
    if !forgets(node, input) {
        return updates;
    }
    Packed::new(updates.inner.unary_frontier(Pipeline, "Forget", |_, _| {
        let (mut next, mut held) = (None::<Capability<Epoch>>, Vec::<Packet>::new());
        move |(input, frontier), output| {
            input.for_each(|time, updates| {
                next =
                    next.take().or_else(|| time.retain_least(0).map(|time| time.delayed(&(time.time() + 1))));
                let mut negated = Packet::default();
                updates.iter().for_each(|it| negated.push(it.key, it.value, it.copies.wrapping_neg()));
                held.push(negated);
                output.session(&time).give_container(updates);
            });
            // Only once the next epoch has begun everywhere, since all updates in flight must have one time.
            if let Some(time) = next.take_if(|time| !frontier.less_equal(time.time())) {
                let mut session = output.session(&time);
                held.drain(..).for_each(|mut updates| session.give_container(&mut updates));
            }
        }
    }))
}

/// The node's changes, less those that come of forgetting.
pub fn muted<'scope>(node: &Node, changes: Changes<'scope>) -> Changes<'scope> {
    if !is_forgetful(node) {
        return changes;
    }
    Changes::new(changes.inner.unary(Pipeline, "Mute", |_, _| {
        move |input, output| {
            input.for_each(|time, parcel| {
                let mut parcel = std::mem::take(parcel);
                if time.retain_least(0).is_some_and(|time| time.time() % 2 == 0) {
                    output.session(&time).give_container(&mut parcel);
                }
            });
        }
    }))
}
