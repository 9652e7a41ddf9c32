//! Encodes gathered rows, many ranges at once.

use std::collections::BTreeSet;
use std::time::Duration;

use freshet_plan::sink::{Draft, Sink};
use freshet_plan::{Fingerprint, RunError, Text, Value};

use super::gather::Range;
use super::{Gathered, OrderedWriter};
use crate::parallel;

/// Encoded rows are handed to the writer once they fill this.
const PIECE_BYTES: usize = 1 << 20;

/// Gives the draft back finished. Rows in file order go by `chunks`.
pub fn render(
    sink: &dyn Sink,
    draft: Box<dyn Draft>,
    rows: Gathered,
    chunks: &[Fingerprint],
    threads: usize,
) -> Result<Box<dyn Draft>, RunError> {
    let (ranges, mut names) = (rows.ranges(chunks), BTreeSet::new());
    if sink.needs_field_names() {
        names.extend(
            parallel::map(threads, &ranges, |_, range, _| field_names(rows, range))?.into_iter().flatten(),
        );
    }
    let writer = OrderedWriter::new(draft, sink.encoder(&names))?;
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

fn field_names(rows: Gathered, range: &Range) -> Result<BTreeSet<Text>, RunError> {
    let mut names = BTreeSet::new();
    rows.for_each_batch(range, &mut |batch| {
        for row in 0..batch.len() {
            if let Value::Object(fields) = batch.columns[0].get(row) {
                names.extend(fields.iter().map(|(name, _)| name.clone()));
            }
        }
        Ok(())
    })?;
    Ok(names)
}
