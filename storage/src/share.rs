//! Divides keys among workers by their hash.

use freshet_data::Row;
use serde::{Deserialize, Serialize};

/// One of several parts into which keys are divided by their hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub index: usize,
    pub of: usize,
}

impl Share {
    pub const ALL: Share = Share { index: 0, of: 1 };

    /// Whether some key is in both. Each share is a stretch of the range of hashes.
    pub fn overlaps(self, other: Share) -> bool {
        self.index * other.of < (other.index + 1) * self.of
            && other.index * self.of < (self.index + 1) * other.of
    }

    /// `hash` is the key's [`Row::stable_hash`].
    #[inline]
    pub fn index_for(hash: u64, of: usize) -> usize {
        ((u128::from(hash) * of as u128) >> 64) as usize
    }

    #[inline]
    pub fn holds(self, key: &[u8]) -> bool {
        self.of == 1 || Share::index_for(Row::stable_hash_of(key), self.of) == self.index
    }
}
