//! A column path says which part of a row is read. Expressions find them, and sources select by them.

use crate::Key;

/// A column, or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ColumnPath {
    pub column: usize,
    pub keys: Vec<Key>,
}

impl ColumnPath {
    pub fn whole(column: usize) -> Self {
        ColumnPath { column, keys: Vec::new() }
    }

    /// Whether `other` is this or a part of it.
    pub fn covers(&self, other: &ColumnPath) -> bool {
        self.column == other.column && other.keys.starts_with(&self.keys)
    }
}
