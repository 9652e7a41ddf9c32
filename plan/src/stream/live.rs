//! What a run needs of the parts of a plan that follow a socket.

use std::fmt;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::{Clock, Events, Inbox, Window, inlets};
use crate::diagnostic::{RunError, ScriptFault, Span};
use crate::fault::Faults;
use crate::fingerprint::Fingerprint;
use crate::format::{ReadFormat, WriteFormat};
use crate::function::Function;
use crate::host::Host;
use crate::primitive::{Node, Primitive};
use crate::sink::Sink;
use crate::source::Source;
use crate::value::Value;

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

/// Rows that are read as they come.
pub trait Feed: Send + Sync {
    /// If not, the source can be read as a file too, and gives the same rows.
    fn is_live(&self) -> bool;

    /// Gives rows until they end, the inbox fails or the stop is triggered. It holds none back while it waits.
    fn read(&self, inbox: &mut dyn Inbox, stop: &Stop) -> Result<(), RunError>;
}

/// A request to end, which any thread can make. Clones share it.
#[derive(Clone, Default)]
pub struct Stop(Arc<(Mutex<Request>, Condvar)>);

#[derive(Default)]
struct Request {
    is_made: bool,
    hooks: Vec<Box<dyn FnOnce() + Send>>,
}

impl Stop {
    fn request(&self) -> MutexGuard<'_, Request> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn trigger(&self) {
        let earlier = std::mem::replace(&mut *self.request(), Request { is_made: true, hooks: Vec::new() });
        self.0.1.notify_all();
        earlier.hooks.into_iter().for_each(|hook| hook());
    }

    pub fn is_triggered(&self) -> bool {
        self.request().is_made
    }

    pub fn comes_within(&self, time: Duration) -> bool {
        let waited = self.0.1.wait_timeout_while(self.request(), time, |request| !request.is_made);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_made
    }

    /// Has the hook called once this is triggered, to wake whoever waits for something else.
    pub fn then(&self, hook: impl FnOnce() + Send + 'static) {
        let mut request = self.request();
        if !request.is_made {
            return request.hooks.push(Box::new(hook));
        }
        drop(request);
        hook();
    }
}

impl fmt::Debug for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Stop").field(&self.is_triggered()).finish()
    }
}

/// Holds the rows of sockets until their time has come. Each input is a [`super::Sequence`] with a watermark of its
/// own.
#[derive(Clone)]
pub enum Gate {
    /// Each row once for each of its windows, after that window's number.
    Windows(Arc<Window>),
    Matches(Arc<dyn Matching>),
}

/// An event pattern, ready to be looked for.
pub trait Matching: fmt::Display + Send + Sync {
    fn fingerprint(&self) -> Fingerprint;

    /// How many columns a match has.
    fn width(&self) -> usize;

    fn clock(&self) -> Clock;

    fn span(&self) -> &Span;

    fn start(self: Arc<Self>) -> Box<dyn Matcher>;
}

/// Looks for a pattern in one sequence.
pub trait Matcher {
    /// Takes the next row, as a tuple.
    fn push(&mut self, row: &Value, faults: &mut Faults);

    /// Gives the matches that are certain, now that all rows before this time are in. `i64::MAX` is the end.
    fn settle(&mut self, time: i64, faults: &mut Faults, emit: &mut dyn FnMut(Vec<Value>));

    /// After settling at this time: the earliest time of a row in a later match, as far as `WITHIN` tells.
    fn horizon(&self, time: i64) -> i64;

    /// The time that must pass for more to become certain without a further row.
    fn deadline(&self) -> Option<i64>;
}

impl Gate {
    /// The gate on a sequence. The parts of a union that follow different sockets become inputs of their own, so that
    /// neither makes the other late.
    pub fn over(self, rows: &Node, span: &Span) -> Result<Node, ScriptFault> {
        if !inlets::can_pass_a_gate(rows) {
            let fault =
                ScriptFault::new(span, "the input comes from a socket, and its rows can be taken back");
            return Err(fault.with_help("put the window before the grouping, ordering or outer join"));
        }
        Ok(Node::new(Primitive::Gate(self), inlets::of(rows)))
    }

    pub(crate) fn width(&self, inputs: &[Node]) -> usize {
        match self {
            Gate::Windows(_) => 1 + inputs[0].width(),
            Gate::Matches(matching) => matching.width(),
        }
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of("gate").then(match self {
            Gate::Windows(window) => window.fingerprint(),
            Gate::Matches(matching) => matching.fingerprint(),
        })
    }
}

impl fmt::Display for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Gate::Windows(window) => write!(f, "Gate for windows, {window},"),
            Gate::Matches(matching) => write!(f, "Gate for {matching},"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
