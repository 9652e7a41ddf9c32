//! The file formats that a script can ask its [`crate::Host`] for.

use std::fmt;
use std::sync::Arc;

use crate::records::RecordFormat;
use crate::source::FieldType;
use crate::value::Text;

/// The ending of a file's name in lower case, less any for its compression.
pub fn ending_of(path: &str) -> Option<String> {
    let path = path.to_ascii_lowercase();
    let plain = [".gz", ".zst", ".bz2"].iter().find_map(|packed| path.strip_suffix(packed)).unwrap_or(&path);
    plain.rsplit_once('.').map(|(_, ending)| ending.to_owned())
}

#[derive(Clone, Debug)]
pub enum ReadFormat {
    /// One column: the elements of a file that is one array, else its top-level values.
    Json,
    /// One column: a value for each line that is not blank.
    JsonLines,
    /// One column: an object for each row, each field typed on its own.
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
    /// One column: an object for each row of a sheet, by default the first. Only the options for a header count.
    Workbook { sheet: Option<String>, options: CsvOptions },
    /// The columns of a format that a package supplies.
    Supplied(Arc<dyn RecordFormat>),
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

#[derive(Clone)]
pub struct CsvOptions {
    /// When reading, only the first guess, unless it is given.
    pub delimiter: u8,
    pub is_delimiter_given: bool,
    /// Whether quotes group text, or are text.
    pub quote: bool,
    /// A WHATWG label, such as `iso-8859-1`.
    pub encoding: Option<String>,
    pub columns: Option<Vec<Text>>,
    pub header: bool,
    /// When reading, the columns that stay strings (or null, if empty and unquoted), for the script to cast.
    pub text_columns: Vec<Text>,
    /// Those of them that are cast to numbers, and so get JSON's spelling of one.
    pub number_columns: Vec<Text>,
    /// Whether all other columns are read as those are.
    pub is_untyped: bool,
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
            text_columns: Vec::new(),
            number_columns: Vec::new(),
            is_untyped: false,
            skip: None,
            decimal: None,
            excel: false,
            formulas: false,
        }
    }
}

/// Fingerprints are made of this text, so it must stay as it is for every script that the first release took.
impl fmt::Debug for CsvOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = f.debug_struct("CsvOptions");
        text.field("delimiter", &self.delimiter)
            .field("quote", &self.quote)
            .field("encoding", &self.encoding);
        text.field("columns", &self.columns)
            .field("header", &self.header)
            .field("text_columns", &self.text_columns);
        let later = (self.is_untyped, self.skip, self.decimal, self.excel);
        if later != Default::default() {
            text.field("later", &later);
        }
        if self.formulas {
            text.field("formulas", &true);
        }
        text.finish()
    }
}
