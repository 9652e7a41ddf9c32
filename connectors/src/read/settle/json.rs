//! JSON has no header and types each value by itself, so it is looked through only when a question needs that.

use std::sync::Arc;

use freshet_plan::source::{Chunk, InputFile, Receiver};
use freshet_plan::types::{FieldType, Observed};
use freshet_plan::{Batch, ColumnPath, Fault, Key, RunError, Text, Value};

use super::Settling;
use crate::read::chunk::FileChunk;
use crate::read::columns::dates::Written;
use crate::read::sweep::{self, Finding};

impl Settling<'_> {
    /// The type of all records of JSON, with the fields that their folders add.
    pub(super) fn observe_json(
        &self,
        files: &[InputFile],
        folders: &FieldType,
    ) -> Result<FieldType, RunError> {
        let whole = Arc::new(self.reading.with_paths(vec![ColumnPath::whole(0)]));
        let settling = Settling { reading: &whole, ..*self };
        let look = |chunk: &FileChunk| {
            let mut observer = Observer(Observed::default());
            chunk.read(&mut observer).map(|()| observer.0)
        };
        let each = sweep::by_file(&whole, files, self.inquiry, |files| {
            sweep::sweep(
                &sweep::map(self.inquiry, files, |file| settling.layout(file, None))?,
                self.inquiry,
                look,
            )
        })?;
        let mut all = Observed::default();
        each.iter().for_each(|file| all.merge(file));
        let add = |record: FieldType, (name, ty): &(Text, FieldType)| {
            record.with_field(name, record.field(name).or(ty))
        };
        Ok(folders.fields().iter().fold(all.field_type(), add))
    }

    /// Fails if the script orders by a field whose values are all dates in a spelling that does not sort as dates do.
    /// The search ends with the first value that is anything else, which is nearly always the first of all.
    pub(super) fn refuse_ordering_of_spelled_dates(&self, files: &[InputFile]) -> Result<(), RunError> {
        'fields: for (name, span) in self.reading.expected.iter().flat_map(|expected| &expected.ordered) {
            let field = Arc::new(
                self.reading.with_paths(vec![ColumnPath { column: 0, keys: vec![Key::Field(name.clone())] }]),
            );
            let (settling, mut first) = (Settling { reading: &field, ..*self }, None);
            for file in files {
                let (layout, mut dates) = (settling.layout(file, None)?, SpelledDates(None));
                // A flaw is met again when the records are read.
                if layout.read_all(layout.records()?, &mut dates, |_, _| {}).is_err() {
                    continue 'fields;
                }
                first = first.or(dates.0.map(|date| (file, date)));
            }
            if let Some((file, date)) = first {
                let (path, name, date) = (file.path.display(), name.as_str(), date.excerpt());
                let message = format!(
                    "{path}: `{name}` holds dates such as {date} as text, and would be ordered as such; read them as dates \
                     with `types {{{name}: date}}`, or with their spelling, as in `date('%d/%m/%Y')`"
                );
                return Err(RunError::new(message).at(span));
            }
        }
        Ok(())
    }
}

impl Finding for Observed {
    fn merge(&mut self, later: &Observed) {
        Observed::merge(self, later);
    }
}

struct Observer(Observed);

impl Receiver for Observer {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        (0..batch.len()).for_each(|row| self.0.add(batch.columns[0].get(row)));
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}

/// Keeps the first value, and stops the reading at one that is neither null nor a date that does not start with its year.
struct SpelledDates(Option<Value>);

impl Receiver for SpelledDates {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        let sorts_rightly = |text: &str| {
            matches!(text.as_bytes(), [_, _, _, _, b'-' | b'/', _, _, b'-' | b'/', _, b'0'..=b'9', ..])
        };
        let is_spelled = |text: &str| !sorts_rightly(text) && Written::of(text).is_some();
        for value in (0..batch.len()).map(|row| batch.columns[0].get(row)) {
            match value.as_str() {
                Some(text) if is_spelled(text) => _ = self.0.get_or_insert_with(|| value.clone()),
                Some("") => {}
                None if value.is_null() => {}
                _ => return Err(RunError::new("the field holds other values")),
            }
        }
        Ok(())
    }

    fn warn(&mut self, _: Fault) {}
}
