//! Packs rows so that their bytes sort in the order in which they are written.

use freshet_plan::{BatchBuilder, Fingerprint, Node, Output, SortKey, Value, row};
use serde::{Deserialize, Serialize};

use crate::parcel::{Parcel, RowCounter};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Whether each row starts with the id of its chunk and its number among that chunk's rows.
    pub in_file_order: bool,
    /// Each packed column, and whether it descends.
    order: Vec<(usize, bool)>,
    /// The columns that are unpacked.
    pub width: usize,
}

impl Layout {
    pub const CHUNK_PREFIX_BYTES: usize = 16;

    pub fn new(node: &Node, order: &[SortKey], width: usize) -> Self {
        Layout {
            in_file_order: order.is_empty() && node.is_in_file_order(),
            order: SortKey::completed(order, width).iter().map(|key| (key.column, key.descending)).collect(),
            width,
        }
    }

    /// The layout of rows that have no order of their own.
    pub fn by_columns(width: usize) -> Self {
        Layout { in_file_order: false, order: (0..width).map(|column| (column, false)).collect(), width }
    }

    pub fn of(output: &Output) -> Self {
        Layout::new(&output.node, &output.order, output.width)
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

pub struct Packer {
    layout: Layout,
    counter: RowCounter,
    bytes: Vec<u8>,
}

impl Packer {
    pub fn new(layout: Layout) -> Self {
        Packer { layout, counter: RowCounter::default(), bytes: Vec::new() }
    }

    #[inline]
    pub fn pack(&mut self, parcel: &Parcel, mut emit: impl FnMut(&[u8], i64)) {
        let Parcel { batch, origin, .. } = parcel;
        let first = if self.layout.in_file_order { self.counter.count(parcel) } else { 0 };
        for (index, &copies) in batch.copies.iter().enumerate() {
            self.bytes.clear();
            if self.layout.in_file_order {
                self.bytes.extend(Layout::chunk_prefix(origin.id));
                row::pack(&Value::Int(first + index as i64), &mut self.bytes);
            }
            for &(column, descending) in &self.layout.order {
                row::pack_directed(batch.columns[column].get(index), descending, &mut self.bytes);
            }
            emit(&self.bytes, copies);
        }
    }
}
