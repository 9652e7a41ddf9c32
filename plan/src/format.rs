//! The file formats that a script can ask its [`crate::Host`] for.

use std::sync::Arc;

use crate::records::RecordFormat;
use crate::value::Text;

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
    pub delimiter: u8,
    /// Whether quotes group text, or are text.
    pub quote: bool,
    /// A WHATWG label, such as `iso-8859-1`.
    pub encoding: Option<String>,
    pub columns: Option<Vec<Text>>,
    pub header: bool,
    /// When reading, the columns that stay strings (or null, if empty and unquoted), for the script to cast.
    pub text_columns: Vec<Text>,
}
