//! Says how the rows of an output are packed, so that their bytes sort in the order in which they are written.

use freshet_data::{BatchBuilder, Fingerprint, row};
use serde::{Deserialize, Serialize};

#[derive(Clone, Hash, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Whether each row starts with the id of its chunk and its number among that chunk's rows.
    pub in_file_order: bool,
    /// Each packed column, and whether it descends.
    pub order: Vec<(usize, bool)>,
    /// The columns that are unpacked.
    pub width: usize,
}

impl Layout {
    pub const CHUNK_PREFIX_BYTES: usize = 16;

    /// The layout of rows that have no order of their own.
    pub fn by_columns(width: usize) -> Self {
        Layout { in_file_order: false, order: (0..width).map(|column| (column, false)).collect(), width }
    }

    /// What the rows from a chunk start with.
    pub fn chunk_prefix(id: Fingerprint) -> [u8; Layout::CHUNK_PREFIX_BYTES] {
        id.0.to_be_bytes()
    }

    pub fn chunk_of(&self, bytes: &[u8]) -> Fingerprint {
        Fingerprint(
            bytes.first_chunk().filter(|_| self.in_file_order).map_or(0, |id| u128::from_be_bytes(*id)),
        )
    }

    #[inline]
    pub fn unpack(&self, mut bytes: &[u8], copies: i64, builder: &mut BatchBuilder) {
        if self.in_file_order {
            bytes = &bytes[Layout::CHUNK_PREFIX_BYTES..];
            row::unpack(&mut bytes);
        }
        for &(column, descending) in &self.order {
            match (column < self.width, descending) {
                (true, false) => builder.set_packed(column, &mut bytes),
                (true, true) => builder.set(column, row::unpack_directed(&mut bytes, true)),
                (false, _) => drop(row::unpack_directed(&mut bytes, descending)),
            }
        }
        builder.end_row(copies);
    }
}
