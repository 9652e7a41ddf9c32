//! The file formats that a script can ask its [`crate::Host`] for.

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
