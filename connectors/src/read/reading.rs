//! What a source reads, and how.

use std::collections::BTreeSet;
use std::sync::Arc;

use encoding_rs::Encoding;
use freshet_plan::fields::Expected;
use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::json::Selection;
use freshet_plan::limits::max_nesting;
use freshet_plan::value::MAX_NESTING;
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
    /// Whether its fingerprint must cover its [`Reading::variant`], since the plan has another with the same.
    pub is_told_apart: bool,
}

impl Reading {
    pub fn with_paths(&self, paths: Vec<ColumnPath>) -> Reading {
        let selection = Selection::new(paths.iter().map(|path| &path.keys[..]));
        Reading { paths, selection, ..self.clone() }
    }

    pub fn workbook(&self) -> Option<(Option<&str>, &CsvOptions)> {
        let ReadFormat::Workbook { sheet, options } = &self.format else { return None };
        Some((sheet.as_deref(), options))
    }

    /// Whether any column holds this field of a record, or a part of it.
    pub fn reads(&self, name: &Text) -> bool {
        let is_it = |key: &Key| matches!(key, Key::Field(field) if field == name);
        self.paths.iter().any(|path| path.keys.first().is_none_or(is_it))
    }

    /// The names that the script has for the columns of a header.
    pub fn expected_names(&self) -> BTreeSet<Text> {
        let read = self.expected.iter().flat_map(|it| it.paths()).filter_map(|path| path.first());
        let typed = if let ReadFormat::Csv(csv) = &self.format { &csv.text_columns[..] } else { &[] };
        read.chain(typed).cloned().collect()
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let fingerprint = Fingerprint::of(format!("{:?}", (&self.location, &self.format, &self.paths)));
        if self.is_told_apart { fingerprint.then(self.variant()) } else { fingerprint }
    }

    /// What the script says of the format that the fingerprint leaves out, as that of the first release did.
    pub fn variant(&self) -> Fingerprint {
        let ReadFormat::Csv(csv) = &self.format else { return Fingerprint::default() };
        Fingerprint::of(format!("{:?}", (csv.is_delimiter_given, &csv.number_columns)))
    }

    /// The flags that decide whether a row can be read, unless they are as usual.
    pub fn flags(&self) -> Option<Fingerprint> {
        let flags = (self.is_lenient, self.sizes.max_record, max_nesting());
        (flags != (false, Sizes::default().max_record, MAX_NESTING))
            .then(|| Fingerprint::of(format!("{flags:?}")))
    }

    /// All that the rows of a file depend on besides its bytes and the fingerprint.
    pub fn manner(&self) -> Fingerprint {
        let has_header =
            matches!(self.format, ReadFormat::Csv(_) | ReadFormat::Parquet | ReadFormat::Workbook { .. });
        let names =
            has_header.then(|| Fingerprint::of(format!("{:?}", self.expected_names())).then(self.variant()));
        names.into_iter().chain(self.flags()).fold(Fingerprint::default(), Fingerprint::then)
    }
}
