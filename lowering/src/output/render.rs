//! Encodes gathered rows, many ranges at once.

use std::time::Duration;

use freshet_plan::sink::{Draft, Sink};
use freshet_plan::types::{FieldType, Observed};
use freshet_plan::{Fingerprint, RunError, Value};

use super::gather::{Gathered, Range};
use super::writer::OrderedWriter;
use crate::parallel;
use freshet_storage::Budget;

/// Encoded rows are handed to the writer once they fill this.
const PIECE_BYTES: usize = 1 << 20;

/// Gives the draft back finished. Rows in file order go by `chunks`.
pub fn render(
    sink: &dyn Sink,
    draft: Box<dyn Draft>,
    rows: Gathered,
    chunks: &[Fingerprint],
    threads: usize,
    budget: &Budget,
) -> Result<Box<dyn Draft>, RunError> {
    let ranges = rows.ranges(chunks);
    let named = match sink.needs_field_names() {
        true => sink.typed(&type_of_objects(rows, &ranges, threads)?),
        false => None,
    };
    let writer = OrderedWriter::new(draft, named.as_deref().unwrap_or(sink).encoder(), budget)?;
    parallel::map(threads, &ranges, |part, range, failure| {
        let append = |bytes: Vec<u8>, completes_part: bool| {
            while writer.is_too_far_ahead(part) {
                failure.check()?;
                std::thread::sleep(Duration::from_millis(1));
            }
            writer.append(part, bytes, completes_part)
        };
        let mut bytes = Vec::with_capacity(PIECE_BYTES / 2);
        rows.for_each_batch(range, &mut |batch| {
            for (row, &copies) in batch.copies.iter().enumerate() {
                for _ in 0..copies {
                    writer.encoder.encode(&batch, row, &mut bytes)?;
                    if bytes.len() >= PIECE_BYTES {
                        append(std::mem::take(&mut bytes), false)?;
                    }
                }
            }
            Ok(())
        })?;
        append(bytes, true)
    })?;
    writer.finish()
}

/// The type that the rows show, for a sink whose columns the script does not tell.
fn type_of_objects(rows: Gathered, ranges: &[Range], threads: usize) -> Result<FieldType, RunError> {
    let parts = parallel::map(threads, ranges, |_, range, _| {
        let mut observed = Observed::default();
        rows.for_each_batch(range, &mut |batch| {
            let records = (0..batch.len()).map(|row| batch.columns[0].get(row));
            records
                .filter(|record| matches!(record, Value::Object(_)))
                .for_each(|record| observed.add(record));
            Ok(())
        })?;
        Ok(observed)
    })?;
    let mut all = Observed::default();
    parts.iter().for_each(|part| all.merge(part));
    match all.field_type() {
        FieldType::Map(_) => Err(RunError::new(
            "the records have too many different names to make a column of each; list the `columns`, or write JSON",
        )),
        ty => Ok(ty),
    }
}
