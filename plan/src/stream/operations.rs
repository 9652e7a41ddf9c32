//! Pig has statements of its own for event patterns. They reach the stream package through these operations.

use super::Events;
use crate::diagnostic::ScriptFault;
use crate::primitive::Node;

/// What the stream package does for a front end that has statements of its own for it.
#[derive(Clone, Copy)]
pub struct Operations {
    /// A row for each match: the input's columns for each name that is not negated, null if it is unassigned.
    pub match_events: fn(Events) -> Result<Node, ScriptFault>,
}
