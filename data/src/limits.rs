//! These limits on what is read keep a bad input from taking all memory or stack.

use std::sync::atomic::{AtomicUsize, Ordering};

/// The bytes of one record, unless a job says otherwise.
pub const MAX_RECORD: usize = 64 << 20;

/// The bytes of a script with its includes and macros, unless a job says otherwise.
pub const MAX_SCRIPT: usize = 16 << 20;

/// The deepest nesting that the stacks of the threads have room for.
pub const MOST_NESTING: usize = 1024;

/// It guards the stacks, and so holds for the whole process.
static NESTING: AtomicUsize = AtomicUsize::new(crate::value::MAX_NESTING);

/// How deep arrays and objects may nest in data, and expressions in a script.
#[inline]
pub fn max_nesting() -> usize {
    NESTING.load(Ordering::Relaxed)
}

pub fn set_max_nesting(depth: usize) {
    NESTING.store(depth.min(MOST_NESTING), Ordering::Relaxed);
}

/// A limit as its flag takes it.
pub fn size_text(bytes: usize) -> String {
    let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
    match units.into_iter().find(|(shift, _)| bytes > 0 && bytes.trailing_zeros() >= *shift) {
        Some((shift, unit)) => format!("{} {unit}", bytes >> shift),
        None => crate::counted(bytes, "byte"),
    }
}

/// The message for a script that passes its limit.
pub fn script_too_long(limit: usize) -> String {
    format!(
        "with its includes and macros, the script is longer than {}; --max-script raises the limit",
        size_text(limit)
    )
}
