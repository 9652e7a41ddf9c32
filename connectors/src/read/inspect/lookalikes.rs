//! Keys that a person would take for the same, although they are grouped apart.

use std::collections::HashMap;

use freshet_plan::fields::FieldPath;
use freshet_plan::source::Receiver;
use freshet_plan::{Batch, Fault, RunError, Text, Value};
use unicode_normalization::UnicodeNormalization;

/// Only so many records of a file are looked at.
const FIRST_RECORDS: usize = 1000;

pub struct Lookalikes {
    keys: Vec<Key>,
    records: usize,
}

struct Key {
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
    pub fn new(paths: impl IntoIterator<Item = FieldPath>) -> Self {
        let keys = paths.into_iter().map(|path| Key { path, spellings: HashMap::new(), found: None });
        Lookalikes { keys: keys.collect(), records: 0 }
    }

    pub fn wants_more(&self) -> bool {
        self.records < FIRST_RECORDS && self.keys.iter().any(|key| key.found.is_none())
    }

    pub fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        self.keys.iter().map(|key| &key.path)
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

/// For a column for each key. It stops the reading once it has seen enough.
impl Receiver for Lookalikes {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        (0..batch.len()).for_each(|row| self.add(|number, _| batch.columns[number].get(row)));
        if self.wants_more() { Ok(()) } else { Err(RunError::new("enough records")) }
    }

    fn warn(&mut self, _: Fault) {}
}
