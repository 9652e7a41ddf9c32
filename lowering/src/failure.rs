//! How threads agree that a run has failed, and why.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use freshet_plan::RunError;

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
    /// Stops all tasks.
    pub fn record(&self, error: RunError) {
        self.record_for(0, error);
    }

    /// Stops this task and the later ones. Earlier ones go on, since they may still find an earlier error.
    pub fn record_for(&self, task: usize, error: RunError) {
        let mut first = self.error.lock().unwrap_or_else(PoisonError::into_inner);
        if task < self.task.fetch_min(task, Ordering::Relaxed) {
            *first = Some(error);
        }
    }

    pub fn check_for(&self, task: usize) -> Result<(), RunError> {
        if self.task.load(Ordering::Relaxed) > task {
            return Ok(());
        }
        self.error.lock().unwrap_or_else(PoisonError::into_inner).clone().map_or(Ok(()), Err)
    }

    pub fn check(&self) -> Result<(), RunError> {
        self.check_for(usize::MAX - 1)
    }
}

/// Turns a panic into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(RunError::new(format!("internal error: {}", text.unwrap_or("unknown cause"))))
    })
}
