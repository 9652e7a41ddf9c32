//! Each worker gathers and sorts its rows of an output. They are then read as one sorted collection.

use std::cell::RefCell;
use std::rc::Rc;

use freshet_plan::{Batch, BatchBuilder, Fingerprint, Row, RunError};
use freshet_storage::{Layer, Layout, Merge, Sorter, Updates};

use crate::operators::each_parcel;
use crate::packer::{Packer, unpack_some};
use crate::parcel::{Changes, Parcel};

/// About how much of each layer lies between two borders of ranges.
const BYTES_PER_RANGE: usize = 1 << 18;

/// Starting a range costs a seek in every layer, so with more layers than this the ranges are made longer.
const LAYERS_PER_BORDER: usize = 4;

/// From a row up to but excluding another, if any.
pub type Range = (Row, Option<Row>);

/// The result carries no rows. It shows when the epoch's rows are all in `sorter`.
pub fn gather(rows: Changes<'_>, layout: Layout, sorter: Rc<RefCell<Sorter>>) -> Changes<'_> {
    let (mut packer, mut updates) = (Packer::new(layout), Updates::default());
    let logic = move |_: &_, parcel: Parcel, _: &mut dyn FnMut(Parcel)| {
        packer.pack(&parcel, |bytes, copies| updates.push(bytes, &[], copies));
        sorter.borrow_mut().add(&mut updates);
    };
    each_parcel(rows, "Gather", Box::new(logic))
}

/// The sum of some layers of an output's rows.
#[derive(Clone, Copy)]
pub struct Gathered<'a> {
    pub layout: &'a Layout,
    /// Their keys are packed rows.
    pub layers: &'a [Layer],
}

impl Gathered<'_> {
    /// Ranges that hold all rows, in the order of the output. Rows in file order go by `chunks`.
    pub fn ranges(self, chunks: &[Fingerprint]) -> Vec<Range> {
        if self.layout.in_file_order {
            let start = |id| Row::new(&Layout::chunk_prefix(Fingerprint(id)));
            return chunks.iter().map(|id| (start(id.0), id.0.checked_add(1).map(start))).collect();
        }
        let mut starts = Vec::from_iter(self.layers.iter().flat_map(|rows| rows.keys_every(BYTES_PER_RANGE)));
        starts.push(Row::default());
        starts.sort();
        starts.dedup();
        let starts =
            Vec::from_iter(starts.into_iter().step_by((self.layers.len() / LAYERS_PER_BORDER).clamp(1, 8)));
        starts
            .iter()
            .enumerate()
            .map(|(index, start)| (start.clone(), starts.get(index + 1).cloned()))
            .collect()
    }

    pub fn for_each_batch(
        self,
        (start, end): &Range,
        visit: &mut dyn FnMut(Batch) -> Result<(), RunError>,
    ) -> Result<(), RunError> {
        let (mut rows, mut builder) =
            (Merge::starting_at(self.layers, start), BatchBuilder::new(self.layout.width));
        while let Some((batch, _, is_last)) =
            unpack_some(self.layout, &mut rows, end.as_deref(), &mut builder)
        {
            visit(batch)?;
            if is_last {
                break;
            }
        }
        Ok(())
    }
}
