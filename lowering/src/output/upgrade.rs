//! Lists the changes of outputs that an earlier release wrote last.
//!
//! That release may have held the same record in another way: `250.1` for `250.10`, text for a date, one object for a row of
//! columns. So records are compared as a reader of the list sees them, by the value of their JSON.

use std::collections::BTreeMap;

use freshet_plan::sink::{Draft, Sink};
use freshet_plan::{Row, RunError, Value, json, row};

use super::changes::{label, write_change};
use super::gather::Gathered;
use freshet_storage::{Budget, Reader, Sorter, Updates};
use std::sync::Arc;

/// The records that were lost and gained, by the label of their output. Each is keyed by what a reader sees of it.
#[derive(Default)]
pub struct Upgrade(BTreeMap<String, Sorter>);

impl Upgrade {
    /// Adds the rows of an output. `lost` is all that was written under its label, which counts only once.
    pub fn add<'a>(
        &mut self,
        sink: &dyn Sink,
        gained: Gathered,
        mut lost: impl Iterator<Item = Gathered<'a>>,
        budget: &Arc<Budget>,
    ) -> Result<(), RunError> {
        let is_first = !self.0.contains_key(&label(sink));
        let sorter = self.0.entry(label(sink)).or_insert_with(|| Sorter::new(budget));
        if is_first {
            lost.try_for_each(|rows| add_records(rows, -1, &|row| former_record(sink, row), sorter))?;
        }
        add_records(gained, 1, &|row| sink.record(row), sorter)
    }

    /// Writes the records whose copies do not cancel.
    pub fn list(&mut self, list: &mut dyn Draft) -> Result<(), RunError> {
        for (label, sorter) in &mut self.0 {
            let (label, mut records) = (Value::from(label.as_str()), Reader::new([], &sorter.take_layers()));
            while records.next_changed_key().is_some() {
                let next = || records.next_value(|record, _, copies| (row::unpack(&mut &*record), copies));
                let spellings = Vec::from_iter(std::iter::from_fn(next));
                let mut left: i64 = spellings.iter().map(|(_, copies)| copies).sum();
                for (record, copies) in spellings {
                    let copies = copies.clamp(left.min(0), left.max(0));
                    if copies != 0 {
                        let mut line = Vec::new();
                        write_change(&label, copies, record, &mut line);
                        list.write(&line)?;
                        left -= copies;
                    }
                }
            }
        }
        Ok(())
    }
}

/// A row of one object was the whole record, also where the sink now takes a column for each field.
fn former_record(sink: &dyn Sink, row: Vec<Value>) -> Value {
    match (sink.record(row.clone()), &row[..]) {
        (Value::Object(_), [whole @ Value::Object(_)]) => whole.clone(),
        (record, _) => record,
    }
}

fn add_records(
    rows: Gathered,
    sign: i64,
    record_of: &dyn Fn(Vec<Value>) -> Value,
    sorter: &mut Sorter,
) -> Result<(), RunError> {
    rows.for_each_batch(&(Row::default(), None), &mut |batch| {
        let mut updates = Updates::default();
        for (index, copies) in batch.copies.iter().enumerate() {
            let record = record_of(batch.row(index).cloned().collect());
            let key = as_read(&record);
            updates.push_with(|out| row::pack_key(&key, out), |out| row::pack(&record, out), sign * copies);
        }
        sorter.add(&mut updates);
        Ok(())
    })
}

/// The record after a trip through JSON. A field that is null counts as absent, since a table cannot tell them apart.
fn as_read(record: &Value) -> Value {
    match json::parse(&record.to_string()).unwrap_or_else(|_| record.clone()) {
        Value::Object(fields) => Value::object(fields.iter().filter(|(_, value)| !value.is_null()).cloned()),
        other => other,
    }
}
