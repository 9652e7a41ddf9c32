//! Ends a job that would go on for ever.

use std::time::Duration;

use freshet_plan::stream;

/// Asks a job that follows its inputs to end. Its clones ask the same jobs.
#[derive(Clone, Debug, Default)]
pub struct Stop {
    pub(super) signal: stream::Stop,
}

impl Stop {
    /// One that has not been requested.
    pub fn new() -> Self {
        Stop::default()
    }

    /// The job finishes its current update, or closes its windows, and returns.
    pub fn request(&self) {
        self.signal.trigger();
    }

    /// Whether [`Stop::request`] has been called.
    pub fn is_requested(&self) -> bool {
        self.signal.is_triggered()
    }

    pub(super) fn comes_within(&self, time: Duration) -> bool {
        self.signal.comes_within(time)
    }
}
