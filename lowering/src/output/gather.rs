//! An output's rows: gathered by each worker, then read as one sorted collection.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_plan::{Batch, BatchBuilder, Fingerprint, Row, RunError};

use super::{Layout, Packer};
use crate::index::{Layer, Sorter, Updates};
use crate::operators::each_parcel;
use crate::parcel::{Changes, Parcel};
use crate::store::{Base, Merge, Strand};

/// About how much of a worker's rows, and of a saved run, lies in one range.
const BYTES_PER_RANGE: usize = 1 << 18;

/// From a row up to but excluding another, if any.
pub type Range = (Row, Option<Row>);

/// The result carries no rows. It shows when the epoch's rows are all in `sorter`.
pub fn gather(rows: Changes<'_>, layout: Layout, sorter: Rc<RefCell<Sorter>>) -> Changes<'_> {
    let (mut packer, mut updates) = (Packer::new(layout), Updates::default());
    let logic = move |parcel: Parcel, _: &mut dyn FnMut(Parcel)| {
        packer.pack(&parcel, |bytes, copies| updates.push(bytes, &[], copies));
        sorter.borrow_mut().add(&mut updates);
    };
    each_parcel(rows, "Gather", Box::new(logic))
}

/// The sum of saved rows and of those from the workers.
#[derive(Clone, Copy)]
pub struct Gathered<'a> {
    pub layout: &'a Layout,
    pub base: &'a Base,
    /// Their keys are packed rows.
    pub parts: &'a [Layer],
}

impl Gathered<'_> {
    /// Ranges that hold all rows, in the order of the output. Rows in file order go by `chunks`.
    pub fn ranges(self, chunks: &[Fingerprint]) -> Vec<Range> {
        if self.layout.in_file_order {
            let start = |id| Row::new(&Layout::chunk_prefix(Fingerprint(id)));
            return chunks.iter().map(|id| (start(id.0), id.0.checked_add(1).map(start))).collect();
        }
        let samples = self.parts.iter().flat_map(|rows| rows.keys_every(BYTES_PER_RANGE));
        let mut starts = Vec::from_iter(samples.chain(self.base.keys_every(BYTES_PER_RANGE)));
        starts.push(Row::default());
        starts.sort();
        starts.dedup();
        starts
            .iter()
            .enumerate()
            .map(|(index, start)| (start.clone(), starts.get(index + 1).cloned()))
            .collect()
    }

    pub fn is_empty(self) -> bool {
        self.rows_from(&[]).next().is_none()
    }

    fn rows_from(self, start: &[u8]) -> Merge {
        let parts = self.parts.iter().map(|rows| {
            let mut cursor = rows.cursor();
            cursor.seek(start, &[]);
            Strand::Layer(cursor)
        });
        Merge::new(self.base.strands_from(start).chain(parts))
    }

    pub fn for_each_batch(
        self,
        (start, end): &Range,
        visit: &mut dyn FnMut(Batch) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let mut rows = self.rows_from(start);
        let mut builder = BatchBuilder::new(self.layout.width);
        while let Some((row, _, copies)) =
            rows.next().filter(|(row, ..)| end.as_ref().is_none_or(|end| **row < **end))
        {
            self.layout.unpack(row, copies, &mut builder);
            if builder.is_full() {
                visit(builder.take())?;
            }
        }
        visit(builder.take())
    }
}
