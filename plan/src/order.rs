//! Outputs, sorted arrays and the best rows of a key all order their rows by the same rules, which are these.

use std::cmp::Ordering;
use std::collections::HashSet;

use crate::value::Value;

/// A column to order by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SortKey {
    pub column: usize,
    pub descending: bool,
}

impl SortKey {
    pub fn ascending(column: usize) -> Self {
        SortKey { column, descending: false }
    }

    /// The order, followed by those of the first `width` columns that it leaves out, so that no ties remain.
    pub fn completed(order: &[SortKey], width: usize) -> Vec<SortKey> {
        let mut seen = HashSet::new();
        order
            .iter()
            .copied()
            .chain((0..width).map(SortKey::ascending))
            .filter(|key| seen.insert(key.column))
            .collect()
    }
}

/// How every primitive orders a column: by value in the given direction, then by spelling.
pub fn compare_directed(a: &Value, b: &Value, descending: bool) -> Ordering {
    if descending { b.cmp(a) } else { a.cmp(b) }.then_with(|| a.cmp_spelled(b))
}
