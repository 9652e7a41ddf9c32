//! What a source reads, and how.

use std::collections::BTreeSet;
use std::sync::Arc;

use encoding_rs::Encoding;
use freshet_plan::fields::Expected;
use freshet_plan::format::{CsvOptions, Declared, ReadFormat};
use freshet_plan::json::Selection;
use freshet_plan::limits::max_nesting;
use freshet_plan::{ColumnPath, Fingerprint, Key, Text};

use super::Sizes;

#[derive(Clone)]
pub struct Reading {
    pub location: String,
    pub format: ReadFormat,
    pub encoding: Option<&'static Encoding>,
    /// The parts of the format's rows that are this source's columns.
    pub paths: Vec<ColumnPath>,
    /// The same, as the JSON parser takes them.
    pub selection: Selection,
    pub sizes: Sizes,
    /// Whether a bad row is rejected, and does not fail the run.
    pub is_lenient: bool,
    pub expected: Option<Arc<Expected>>,
    /// Whether a column that a file lacks is null there.
    pub is_union: bool,
    /// The types that the script gives columns of Parquet.
    pub declared: Vec<(Text, Declared)>,
}

impl Reading {
    pub fn with_paths(&self, paths: Vec<ColumnPath>) -> Reading {
        let selection = Selection::new(paths.iter().map(|path| &path.keys[..]));
        Reading { paths, selection, ..self.clone() }
    }

    /// The options of a format whose columns are typed from text.
    pub fn table(&self) -> Option<&CsvOptions> {
        match &self.format {
            ReadFormat::Csv(options) | ReadFormat::Workbook { options, .. } => Some(options),
            _ => None,
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self.format, ReadFormat::Json | ReadFormat::JsonLines)
    }

    /// Whether any column holds this field of a record, or a part of it.
    pub fn reads(&self, name: &Text) -> bool {
        let is_it = |key: &Key| matches!(key, Key::Field(field) if field == name);
        self.paths.iter().any(|path| path.keys.first().is_none_or(is_it))
    }

    /// The names that the script has for the columns of a header.
    pub fn expected_names(&self) -> BTreeSet<Text> {
        let read = self.expected.iter().flat_map(|it| it.paths()).filter_map(|path| path.first());
        read.chain(self.table().into_iter().flat_map(|options| options.types.iter().map(|it| &it.0)))
            .cloned()
            .collect()
    }

    /// Whether the script copies whole records to an output.
    pub fn is_copied(&self) -> bool {
        self.expected.as_ref().is_some_and(|expected| expected.is_copied)
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let encoding = self.encoding.map(Encoding::name);
        Fingerprint::of(format!(
            "{:?}",
            (&self.location, &self.format, encoding, self.is_union, &self.declared, &self.paths)
        ))
    }

    /// All that the rows of a file depend on besides its bytes, its terms and the fingerprint.
    pub fn manner(&self) -> Fingerprint {
        let names = (self.table().is_some() || matches!(self.format, ReadFormat::Parquet))
            .then(|| self.expected_names());
        Fingerprint::of(format!("{:?}", (names, self.is_lenient, self.sizes.max_record, max_nesting())))
    }
}
