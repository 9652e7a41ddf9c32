//! Time in a plan: windows, event patterns, and sources whose rows come as the run goes on.
//!
//! Front ends and packages build on a windowed relation as on any other. [`expand`] then makes each primitive below
//! a [`Primitive::Window`] work per window.

mod expand;
mod inbox;
mod inlets;
mod live;
mod pattern;
mod tables;
mod time;
mod window;

use std::sync::Arc;

pub use expand::{check_pairing, expand};
pub use inbox::{Inbox, Transcript};
pub use live::{Endpoint, Feed, Gate, Matcher, Matching, Operations, Pace, Stop, Transport};
pub use pattern::{Events, Mode, Pattern};
pub use tables::table_per_window;
pub use time::{Clock, EventTime, MICROS_PER_SECOND, MOST_MICROS, NO_TIME, Notation, Sequence};
pub use window::{Bound, Extent, Window};

use crate::primitive::{Node, Primitive};

/// How a node stands to time.
#[derive(Clone, Default)]
pub(crate) struct Timing {
    pub pace: Pace,
    /// The first of the windows that it lies below.
    pub window: Option<Arc<Window>>,
    /// Whether each row stems from one row of a window, and so has a place in its sequence. A distinct row has that
    /// of its first copy.
    pub has_sequence: bool,
}

impl Timing {
    pub fn of(primitive: &Primitive, inputs: &[Node]) -> Timing {
        let mut windowed = inputs.iter().filter(|input| input.window().is_some());
        let has_sequence = match primitive {
            Primitive::Window(_) => true,
            Primitive::Map(_) | Primitive::Barrier | Primitive::Negate | Primitive::Broadcast => {
                inputs[0].has_sequence()
            }
            Primitive::Concat => inputs.iter().all(Node::has_sequence),
            Primitive::Join { .. } => windowed.clone().count() == 1 && inputs.iter().any(Node::has_sequence),
            Primitive::Reduce(reduce) => {
                reduce.aggregates.is_empty()
                    && !reduce.always
                    && matches!(inputs, [only] if only.has_sequence())
            }
            _ => false,
        };
        let pace = match primitive {
            Primitive::Source(source, _) if source.feed().is_some_and(|feed| feed.is_live()) => Pace::Stream,
            Primitive::Gate(Gate::Windows(_)) => Pace::Windows,
            Primitive::Gate(Gate::Matches(_)) => Pace::Stream,
            _ => inputs.iter().map(Node::pace).max().unwrap_or_default(),
        };
        let window = match primitive {
            Primitive::Window(window) => Some(window),
            _ => windowed.next().and_then(Node::window),
        };
        Timing { pace, window: window.cloned(), has_sequence }
    }
}
