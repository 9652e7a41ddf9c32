//! The file formats that a script can ask its [`crate::Host`] for.

use std::fmt;
use std::sync::Arc;

use crate::records::RecordFormat;
use crate::source::FieldType;
use crate::value::Text;

/// The ending of a file's name in lower case, less any for its compression.
pub fn ending_of(path: &str) -> Option<String> {
    let path = path.to_ascii_lowercase();
    let plain = [".gz", ".zst", ".bz2", ".deflate"]
        .iter()
        .find_map(|packed| path.strip_suffix(packed))
        .unwrap_or(&path);
    plain.rsplit_once('.').map(|(_, ending)| ending.to_owned())
}

#[derive(Clone, Debug)]
pub enum ReadFormat {
    /// One column: the elements of a file that is one array, else its top-level values.
    Json,
    /// One column: a value for each line that is not blank.
    JsonLines,
    /// One column: an object for each row, with one type for each of its fields.
    Csv(CsvOptions),
    /// One column: the text of each line.
    Lines,
    /// Lines cut at a byte that nothing can quote. Fields are bytes, or null if empty. With a `width` they are
    /// that many columns, padded with nulls or cut short; without, one column of tuples.
    Delimited { delimiter: u8, width: Option<usize> },
    /// As `Delimited` at tabs, but a line that has none is cut at commas.
    TabsOrCommas { width: usize },
    /// One column: a tuple of bytes for each record of CSV. With `multiline`, quotes can hold line ends.
    Quoted { delimiter: u8, multiline: bool, skips_header: bool },
    /// The columns of another format, after one with the name or the URL of their file, as bytes.
    Tagged { format: Box<ReadFormat>, whole_path: bool },
    /// One column: an object for each row.
    Parquet,
    /// One column: an object for each row of a sheet, by default the first. The options of CSV's syntax do not count.
    Workbook { sheet: Option<String>, options: CsvOptions },
    /// Another format, with a WHATWG label for its text, or with null for the columns that a file lacks.
    With { format: Box<ReadFormat>, encoding: Option<String>, is_union: bool },
    /// As `Parquet`. A column of nanoseconds is cut to microseconds if it is declared a date, and keeps all its digits if
    /// it is declared text.
    ParquetAs(Vec<(Text, Declared)>),
    /// The columns of a format that a package supplies.
    Supplied(Arc<dyn RecordFormat>),
}

impl ReadFormat {
    /// Parquet, with these columns declared.
    pub fn parquet(types: Vec<(Text, Declared)>) -> ReadFormat {
        if types.is_empty() { ReadFormat::Parquet } else { ReadFormat::ParquetAs(types) }
    }

    /// The format itself, unless either of the two says more.
    pub fn with(self, encoding: Option<String>, is_union: bool) -> ReadFormat {
        if encoding.is_none() && !is_union {
            self
        } else {
            ReadFormat::With { format: Box::new(self), encoding, is_union }
        }
    }
}

/// The type that a script gives a column.
#[derive(Clone, Debug, PartialEq)]
pub enum Declared {
    Int,
    Double,
    Decimal,
    Text,
    Bool,
    /// Perhaps with the pattern of its spelling.
    Date(Option<String>),
}

/// As `types` spells it.
impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Declared::Int => "int",
            Declared::Double => "double",
            Declared::Decimal => "decimal",
            Declared::Text => "string",
            Declared::Bool => "bool",
            Declared::Date(None) => "date",
            Declared::Date(Some(pattern)) => return write!(f, "date('{pattern}')"),
        })
    }
}

#[derive(Clone, Debug)]
pub enum WriteFormat {
    /// One column, as one array.
    Json,
    /// One column, a value a line.
    JsonLines,
    /// With `columns`, a column for each. Without, one column of objects under all their field names, sorted.
    Csv(CsvOptions),
    /// One column of strings, one a line.
    Lines,
    /// Any columns, printed as Pig prints them and parted by a byte: a folder with `part-*` and `_SUCCESS`.
    Delimited { delimiter: u8 },
    /// Any columns, printed as one Pig tuple a line.
    Tuples,
    /// As `Delimited`, with more in the folder.
    Parts(Parts),
    /// One column of objects, as one file.
    Parquet,
    /// A column for each of these fields, as a folder with one part.
    ParquetParts(Vec<(Text, FieldType)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parts {
    pub delimiter: u8,
    /// What stands before the first row.
    pub header: String,
    /// The names and texts of further files.
    pub companions: Vec<(String, String)>,
    /// Whether the folder is replaced whoever wrote it.
    pub overwrite: bool,
    /// If set, a row is a tuple of keys and a line, which goes to a file named by the keys and this ending.
    pub split_with_ending: Option<String>,
}

#[derive(Clone, Debug)]
pub struct CsvOptions {
    /// When reading, only the first guess, unless it is given.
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
    /// When reading, the columns whose types the script gives.
    pub types: Vec<(Text, Declared)>,
    /// Whether fields stay text for Pig's casts, with numbers in their plain spelling.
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
    /// When writing, whether all text that starts with a sign is guarded, and not only what could run.
    pub excel: bool,
    /// Whether text that a spreadsheet could run is left as it is. See [`crate::formulas`].
    pub formulas: bool,
}

impl CsvOptions {
    /// With quotes and a header.
    pub fn usual(delimiter: u8) -> Self {
        CsvOptions {
            delimiter,
            is_delimiter_given: false,
            quote: true,
            encoding: None,
            columns: None,
            header: true,
            is_quote_given: false,
            is_header_given: false,
            types: Vec::new(),
            nulls: None,
            footer: None,
            totals: None,
            is_untyped: false,
            skip: None,
            decimal: None,
            excel: false,
            formulas: false,
        }
    }

    /// The type that the script gives this column.
    pub fn declared(&self, name: &str) -> Option<&Declared> {
        self.types.iter().find(|(column, _)| column.as_str() == name).map(|(_, declared)| declared)
    }

    /// For a message: how the script says that a property has this value.
    pub fn words(&self, property: &str, value: &str) -> String {
        if self.is_untyped {
            format!("`-{property} {}`", value.replace("[...]", "a,b").replace(['\'', '[', ']'], ""))
        } else {
            format!("`{property} {value}`")
        }
    }
}
