//! Lets threads agree that a run has failed, and why.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use freshet_plan::{RunError, lock};

/// Keeps the error of the earliest task, so that the message does not depend on which thread was faster.
pub struct Failure {
    task: AtomicUsize,
    error: Mutex<Option<RunError>>,
}

impl Default for Failure {
    fn default() -> Self {
        Failure { task: AtomicUsize::new(usize::MAX), error: Mutex::new(None) }
    }
}

impl Failure {
    /// Stops this task and the later ones. Earlier ones go on, since they may still find an earlier error.
    pub fn record_for(&self, task: usize, error: RunError) {
        let mut first = lock(&self.error);
        if task < self.task.fetch_min(task, Ordering::Relaxed) {
            *first = Some(error);
        }
    }

    /// Stops all tasks, unless this only passes on what was recorded before.
    pub fn record_outside_tasks(&self, error: RunError) {
        if self.check().is_ok() {
            self.record_for(0, error);
        }
    }

    pub fn check_for(&self, task: usize) -> Result<(), RunError> {
        if self.task.load(Ordering::Relaxed) > task {
            return Ok(());
        }
        lock(&self.error).clone().map_or(Ok(()), Err)
    }

    pub fn check(&self) -> Result<(), RunError> {
        self.check_for(usize::MAX - 1)
    }
}
