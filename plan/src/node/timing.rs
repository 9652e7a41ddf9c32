//! Each node knows how it stands to time: when its rows come, and which window it lies below.

use std::sync::Arc;

use super::Node;
use super::primitive::Primitive;
use crate::stream::{Gate, Window};

/// When a node's rows come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pace {
    /// All are there when the run starts.
    #[default]
    Fixed,
    /// As a socket brings them.
    Stream,
    /// A socket's windows, each whole within one epoch, after which it can be forgotten.
    Windows,
}

/// How a node stands to time.
#[derive(Clone, Default)]
pub(super) struct Timing {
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
