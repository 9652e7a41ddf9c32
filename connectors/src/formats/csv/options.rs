//! Checks the properties of CSV, as a script gives them for reading or for writing.

use std::collections::HashSet;

use freshet_plan::Text;
use freshet_plan::format::{Declared, FormatSpec};

use crate::request::words;

/// The properties, each with its default filled in.
#[derive(Clone)]
pub struct CsvOptions {
    /// When reading, it is only the first guess, unless it is given.
    pub delimiter: u8,
    pub is_delimiter_given: bool,
    /// Whether quotes group text, or are text.
    pub quote: bool,
    pub is_quote_given: bool,
    /// A WHATWG label, such as `iso-8859-1`.
    pub encoding: Option<String>,
    pub columns: Option<Vec<Text>>,
    pub header: bool,
    pub is_header_given: bool,
    /// The columns whose types the script gives.
    types: Vec<(Text, Declared)>,
    /// See [`crate::request::ReadRequest::is_untyped`].
    pub is_untyped: bool,
    /// The marks for null, in place of the usual ones.
    pub nulls: Option<Vec<String>>,
    /// How many lines at the end are no records.
    pub footer: Option<usize>,
    /// Whether rows that are called totals are left out, or are records.
    pub totals: Option<bool>,
    /// How many lines stand above the header.
    pub skip: Option<usize>,
    /// The decimal point.
    pub decimal: Option<u8>,
    /// Whether all text that starts with a sign is guarded, and not only what could run.
    pub excel: bool,
    /// Whether text that a spreadsheet could run is left as it is.
    pub formulas: bool,
}

impl CsvOptions {
    /// The delimiter and `header` are the defaults. It fails if the properties make no sense.
    pub fn of(spec: &FormatSpec, delimiter: u8, header: bool) -> Result<Self, String> {
        let options = CsvOptions {
            delimiter: spec.byte("delimiter").unwrap_or(delimiter),
            is_delimiter_given: spec.has("delimiter"),
            quote: spec.flag("quote").unwrap_or(true),
            is_quote_given: spec.has("quote"),
            encoding: spec.text("encoding").map(String::from),
            columns: spec.texts("columns"),
            header: spec.flag("header").unwrap_or(header),
            is_header_given: spec.has("header"),
            types: spec.types.clone(),
            is_untyped: spec.flag("untyped") == Some(true),
            nulls: spec.texts("nulls"),
            footer: spec.count("footer"),
            totals: spec.flag("totals"),
            skip: spec.count("skip"),
            decimal: spec.byte("decimal"),
            excel: spec.flag("excel") == Some(true),
            formulas: spec.flag("formulas") == Some(true),
        };
        let (delimiter, mut seen) = (options.delimiter, HashSet::new());
        if !delimiter.is_ascii() || matches!(delimiter, b'\n' | b'\r') || (options.quote && delimiter == b'"')
        {
            return Err(format!("`{}` cannot be the `delimiter`", delimiter.escape_ascii()));
        }
        if let Some(name) = options.columns.iter().flatten().find(|name| !seen.insert(*name)) {
            return Err(format!("`columns` names `{name}` twice"));
        }
        if options.excel && options.formulas {
            return Err(
                "`formulas true` leaves as it is what `excel true` guards; keep one of the two".into()
            );
        }
        Ok(options)
    }

    /// The type that the script gives this column.
    pub fn declared(&self, name: &str) -> Option<&Declared> {
        self.types.iter().find(|(column, _)| column.as_str() == name).map(|(_, declared)| declared)
    }

    /// For a message: how the script says that a property has this value.
    pub fn words(&self, property: &str, value: &str) -> String {
        words(self.is_untyped, property, value)
    }
}
