//! Merges the sorted rows of all workers and encodes them, many ranges at once.

use std::collections::BTreeSet;
use std::time::Duration;

use freshet_plan::sink::{Draft, Sink};
use freshet_plan::{Batch, BatchBuilder, Fingerprint, Row, RunError, Text, Value};

use super::{Layout, OrderedWriter, SortedRows};
use crate::failure::Failure;
use crate::parallel;

const ROWS_PER_RANGE: usize = 1 << 13;
/// Encoded rows are handed to the writer once they fill this.
const PIECE_BYTES: usize = 1 << 20;

/// From a row up to but excluding another, if any.
type Range = (Row, Option<Row>);

/// Writes the sum of `parts` into `draft`. Rows in file order go by `chunks`.
pub fn render(
    sink: &dyn Sink,
    draft: Box<dyn Draft>,
    layout: &Layout,
    parts: &[SortedRows],
    chunks: &[Fingerprint],
    threads: usize,
) -> Result<Box<dyn Draft>, RunError> {
    let ranges =
        if layout.in_file_order { chunks.iter().map(chunk_range).collect() } else { even_ranges(parts) };
    let mut names = BTreeSet::new();
    if sink.needs_field_names() {
        names.extend(
            parallel::map(threads, &ranges, |_, range, _| field_names(layout, parts, range))?
                .into_iter()
                .flatten(),
        );
    }
    let writer = OrderedWriter::new(draft, sink.encoder(&names))?;
    parallel::map(threads, &ranges, |part, range, failure| {
        let mut bytes = Vec::new();
        for_each_batch(layout, parts, range, &mut |batch| {
            for (row, &copies) in batch.copies.iter().enumerate() {
                for _ in 0..copies {
                    writer.encoder.encode(&batch, row, &mut bytes)?;
                    if bytes.len() >= PIECE_BYTES {
                        append_in_turn(&writer, part, std::mem::take(&mut bytes), false, failure)?;
                    }
                }
            }
            Ok(())
        })?;
        append_in_turn(&writer, part, bytes, true, failure)
    })?;
    writer.finish()
}

fn append_in_turn(
    writer: &OrderedWriter,
    part: usize,
    bytes: Vec<u8>,
    last: bool,
    failure: &Failure,
) -> Result<(), RunError> {
    while writer.is_too_far_ahead(part) {
        failure.check()?;
        std::thread::sleep(Duration::from_millis(1));
    }
    writer.append(part, bytes, last)
}

fn chunk_range(id: &Fingerprint) -> Range {
    let start = |id| Row::new(&Layout::chunk_prefix(Fingerprint(id)));
    (start(id.0), id.0.checked_add(1).map(start))
}

fn even_ranges(parts: &[SortedRows]) -> Vec<Range> {
    let samples = parts.iter().flat_map(|rows| rows.iter().step_by(ROWS_PER_RANGE).skip(1));
    let mut starts: Vec<Row> = samples.map(|(row, _)| row.clone()).chain([Row::default()]).collect();
    starts.sort();
    starts.dedup();
    starts.iter().enumerate().map(|(index, start)| (start.clone(), starts.get(index + 1).cloned())).collect()
}

fn field_names(layout: &Layout, parts: &[SortedRows], range: &Range) -> Result<BTreeSet<Text>, RunError> {
    let mut names = BTreeSet::new();
    for_each_batch(layout, parts, range, &mut |batch| {
        for row in 0..batch.len() {
            if let Value::Object(fields) = batch.columns[0].get(row) {
                names.extend(fields.iter().map(|(name, _)| name.clone()));
            }
        }
        Ok(())
    })?;
    Ok(names)
}

fn for_each_batch(
    layout: &Layout,
    parts: &[SortedRows],
    (start, end): &Range,
    visit: &mut dyn FnMut(Batch) -> Result<(), RunError>,
) -> Result<(), RunError> {
    let place = |rows: &SortedRows, bound: &Row| rows.partition_point(|(row, _)| row < bound);
    let within = parts
        .iter()
        .map(|rows| &rows[place(rows, start)..end.as_ref().map_or(rows.len(), |end| place(rows, end))]);
    let mut rows: Vec<&(Row, i64)> = within.flatten().collect();
    // The stable sort finds the sorted stretches and merges them.
    rows.sort_by(|a, b| a.0.cmp(&b.0));
    let mut builder = BatchBuilder::new(layout.width);
    for equal in rows.chunk_by(|a, b| a.0 == b.0) {
        let copies = equal.iter().map(|(_, copies)| copies).sum();
        if copies != 0 {
            layout.unpack(&equal[0].0, copies, &mut builder);
        }
        if builder.is_full() {
            visit(builder.take())?;
        }
    }
    visit(builder.take())
}
