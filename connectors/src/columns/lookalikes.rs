//! Finds keys that a person would take for the same, although they are grouped apart.

use std::collections::HashMap;

use freshet_plan::fields::{Expected, FieldPath};
use freshet_plan::{Batch, ColumnPath, Key, RunError, Text, Value};
use unicode_normalization::UnicodeNormalization;

/// Only so many records of a file are looked at.
const FIRST_RECORDS: usize = 1000;

pub struct Lookalikes {
    keys: Vec<Watched>,
    records: usize,
}

struct Watched {
    path: FieldPath,
    /// The first spelling of each plain form.
    spellings: HashMap<String, Text>,
    found: Option<[Text; 2]>,
}

/// Without letter case, surrounding spaces, a final period, and the choice among Unicode's forms of a letter.
fn plain(text: &str) -> String {
    let text = text.trim().trim_end_matches('.');
    if text.is_ascii() { text.to_ascii_lowercase() } else { String::from_iter(text.nfkc()).to_lowercase() }
}

impl Lookalikes {
    /// For the fields that the script groups by.
    pub fn of(expected: Option<&Expected>) -> Self {
        let paths = expected.into_iter().flat_map(Expected::key_paths).cloned();
        let keys = paths.map(|path| Watched { path, spellings: HashMap::new(), found: None });
        Lookalikes { keys: keys.collect(), records: 0 }
    }

    pub fn wants_more(&self) -> bool {
        self.records < FIRST_RECORDS && self.keys.iter().any(|key| key.found.is_none())
    }

    /// A column for each key.
    pub fn columns(&self) -> Vec<ColumnPath> {
        self.keys.iter().map(|key| column_of(&key.path)).collect()
    }

    /// Takes rows of [`Lookalikes::columns`]. It stops the reading once it has seen enough.
    pub fn add_rows(&mut self, batch: &Batch) -> Result<(), RunError> {
        (0..batch.len()).for_each(|row| self.add(|number, _| batch.columns[number].get(row)));
        if self.wants_more() { Ok(()) } else { Err(RunError::new("enough records")) }
    }

    /// `value` gives the record's value for a key, by its number and its path.
    pub fn add<'a>(&mut self, value: impl Fn(usize, &FieldPath) -> &'a Value) {
        if !self.wants_more() {
            return;
        }
        self.records += 1;
        for (number, key) in self.keys.iter_mut().enumerate().filter(|(_, key)| key.found.is_none()) {
            let Value::Text(text) = value(number, &key.path) else { continue };
            let first = key.spellings.entry(plain(text)).or_insert_with(|| text.clone());
            key.found = (first != text).then(|| [first.clone(), text.clone()]);
        }
    }

    /// A pair for each key that has one.
    pub fn found(self) -> Vec<(FieldPath, [Text; 2])> {
        self.keys.into_iter().filter_map(|key| Some((key.path, key.found?))).collect()
    }
}

/// The column that holds this field of a record.
pub fn column_of(path: &FieldPath) -> ColumnPath {
    ColumnPath { column: 0, keys: path.iter().cloned().map(Key::Field).collect() }
}
