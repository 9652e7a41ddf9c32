//! Takes a lock even if a thread has panicked while holding it.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A thread that panicked has failed the run already, so what it left behind is only read on the way out.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
