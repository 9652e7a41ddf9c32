//! Lists the rows that an output gained and lost, as JSON Lines.

use freshet_plan::sink::{Draft, Sink};
use freshet_plan::{Row, RunError, Value, json, row};

use super::gather::Gathered;
use freshet_storage::{Budget, Merge, Sorter};
use std::sync::Arc;

/// What a list of changes calls the output.
pub fn label(sink: &dyn Sink) -> String {
    sink.path().map_or("-".to_owned(), |path| path.display().to_string())
}

/// Writes what remains of `gained` less `lost`. A row that only moved is no change.
pub fn list_changes(
    sink: &dyn Sink,
    gained: Gathered,
    lost: Option<Gathered>,
    list: &mut dyn Draft,
    budget: &Arc<Budget>,
) -> Result<(), RunError> {
    let (mut sorter, mut bytes) = (Sorter::new(budget), Vec::new());
    for (rows, sign) in [(gained, 1)].into_iter().chain(lost.map(|lost| (lost, -1))) {
        rows.for_each_batch(&(Row::default(), None), &mut |batch| {
            for (index, copies) in batch.copies.iter().enumerate() {
                bytes.clear();
                batch.row(index).for_each(|value| row::pack(value, &mut bytes));
                sorter.push(&bytes, &[], sign * copies);
            }
            Ok(())
        })?;
    }
    let (label, mut left) = (Value::from(label(sink)), Merge::of(&sorter.take_layers()));
    while let Some(update) = left.next_update() {
        let mut rest = update.key;
        let columns = std::iter::from_fn(|| (!rest.is_empty()).then(|| row::unpack(&mut rest)));
        bytes.clear();
        write_change(&label, update.copies, sink.record(columns.collect()), &mut bytes);
        list.write(&bytes)?;
    }
    Ok(())
}

/// Appends one line of the list.
pub(super) fn write_change(label: &Value, copies: i64, record: Value, out: &mut Vec<u8>) {
    let fields = [("output", label.clone()), ("change", copies.into()), ("row", record.or_null())];
    json::write(&Value::object(fields.map(|(name, value)| (name.into(), value))), out);
    out.push(b'\n');
}
