//! Carries an error out of code that has no way to return one, such as a cursor or an operator.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::RunError;

pub trait OrUnwind<T> {
    /// On an error, leaves for the nearest [`guarded`].
    fn or_unwind(self) -> T;
}

impl<T> OrUnwind<T> for Result<T, RunError> {
    fn or_unwind(self) -> T {
        self.unwrap_or_else(|error| resume_unwind(Box::new(error)))
    }
}

/// Turns a panic into an error.
pub fn guarded<T>(work: impl FnOnce() -> Result<T, RunError>) -> Result<T, RunError> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let internal = || RunError::new(format!("internal error: {}", text.unwrap_or("unknown cause")));
        Err(panic.downcast_ref::<RunError>().cloned().unwrap_or_else(internal))
    })
}
