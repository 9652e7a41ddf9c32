//! Pig has statements of its own for sockets and patterns. They reach the stream package through these operations.

use std::sync::Arc;

use super::Events;
use crate::diagnostic::ScriptFault;
use crate::format::{ReadFormat, WriteFormat};
use crate::function::Function;
use crate::host::Host;
use crate::primitive::Node;
use crate::sink::Sink;
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transport {
    Tcp,
    Zmq,
}

/// A socket as a script names it.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub address: &'a str,
    pub transport: Transport,
}

/// What the stream package does for a front end that has statements of its own for it. An error in words is the
/// message of a script fault.
#[derive(Clone, Copy)]
#[expect(clippy::type_complexity, reason = "these are plain signatures")]
pub struct Operations {
    /// The function, if any, makes the row of each line. Its null stands for no row, and its fault for a malformed line.
    pub source: fn(&dyn Host, Endpoint, ReadFormat, Option<Function>) -> Result<Arc<dyn Source>, String>,
    pub sink: fn(&dyn Host, Endpoint, WriteFormat) -> Result<Arc<dyn Sink>, String>,
    /// A row for each match: the input's columns for each name that is not negated, null if it is unassigned.
    pub match_events: fn(Events) -> Result<Node, ScriptFault>,
}
