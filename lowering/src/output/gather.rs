//! Packs an output's rows so that their bytes sort in the order in which they are written.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_plan::{BatchBuilder, Fingerprint, Output, Row, SortKey, Value, row};

use crate::index::{Sorter, Updates};
use crate::operators::each_parcel;
use crate::parcel::{Changes, Origin, Parcel};

/// Distinct packed rows in ascending order, with their copies.
pub type SortedRows = Vec<(Row, i64)>;

#[derive(Clone)]
pub struct Layout {
    /// Whether each row starts with the id of its chunk and its number among that chunk's rows.
    pub in_file_order: bool,
    order: Vec<SortKey>,
    pub width: usize,
}

impl Layout {
    pub fn of(output: &Output) -> Self {
        Layout {
            in_file_order: output.order.is_empty() && output.node.is_in_file_order(),
            order: SortKey::completed(&output.order, output.width),
            width: output.width,
        }
    }

    /// What the rows from a chunk start with.
    pub fn chunk_prefix(id: Fingerprint) -> [u8; 16] {
        id.0.to_be_bytes()
    }

    #[inline]
    pub fn unpack(&self, mut bytes: &[u8], copies: i64, builder: &mut BatchBuilder) {
        if self.in_file_order {
            bytes = &bytes[size_of::<Fingerprint>()..];
            row::unpack(&mut bytes);
        }
        for key in &self.order {
            let value = row::unpack_directed(&mut bytes, key.descending);
            if key.column < self.width {
                builder.set(key.column, value);
            }
        }
        builder.end_row(copies);
    }
}

/// The result carries no rows. It shows when the epoch's rows are all in `sorter`.
pub fn gather(rows: Changes<'_>, layout: Layout, sorter: Rc<RefCell<Sorter>>) -> Changes<'_> {
    let (mut bytes, mut updates, mut number) = (Vec::new(), Updates::default(), 0);
    let logic = move |Parcel { batch, origin: Origin { id, .. }, ends_origin }, _: &mut dyn FnMut(Parcel)| {
        for (index, &copies) in batch.copies.iter().enumerate() {
            bytes.clear();
            if layout.in_file_order {
                bytes.extend(Layout::chunk_prefix(id));
                row::pack(&Value::Int(number), &mut bytes);
                number += 1;
            }
            for key in &layout.order {
                row::pack_directed(batch.columns[key.column].get(index), key.descending, &mut bytes);
            }
            updates.push(Row::new(&bytes), Row::default(), copies);
        }
        sorter.borrow_mut().add(&mut updates);
        if ends_origin {
            number = 0;
        }
    };
    each_parcel(rows, "Gather", Box::new(logic))
}
