//! Outputs and the best rows of a key are both ordered by a list of sort keys.

use std::collections::HashSet;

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
