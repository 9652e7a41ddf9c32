//! Sinks: rows encoded as text or Parquet, in outputs that appear whole or not at all.

mod csv;
mod draft;
mod encode;
mod parquet;
mod place;
mod split;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use freshet_plan::format::{CsvOptions, Parts, WriteFormat};
use freshet_plan::sink::{Draft, Encoder, Sink};
use freshet_plan::{Fingerprint, RunError, Text, Value};

pub use place::DRAFT_PREFIX;

use self::csv::CsvEncoder;
use crate::packing::Packing;
use crate::{location, options};

/// The sink for a path or `file://` URL; without one, for standard output. It touches no file yet.
pub fn sink(location: Option<&str>, format: WriteFormat) -> Result<Arc<dyn Sink>, String> {
    overwriting_sink(location, format, false)
}

/// With `overwrite`, a folder of parts replaces whatever has its path, and not only what freshet wrote.
pub fn overwriting_sink(
    location: Option<&str>,
    format: WriteFormat,
    overwrite: bool,
) -> Result<Arc<dyn Sink>, String> {
    let path = location.map(location::path_of).transpose()?.map(PathBuf::from);
    let path =
        path.filter(|path| !["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name)));
    path.as_deref().map(location::check_ending).transpose()?;
    path.iter().try_for_each(|path| check_name(path, &format))?;
    let mut encoding = UTF_8;
    if let WriteFormat::Csv(csv) = &format {
        encoding = options::check_csv(csv)?.unwrap_or(UTF_8);
        if let Some(columns) = &csv.columns {
            CsvEncoder::new(csv, encoding, columns.clone(), String::new()).header()?;
        }
    }
    Ok(Arc::new(Output { path, format, encoding, overwrite }))
}

/// Refuses a name that would make other programs take the output for what it is not.
fn check_name(path: &Path, format: &WriteFormat) -> Result<(), String> {
    let is_parquet = matches!(format, WriteFormat::Parquet | WriteFormat::ParquetParts(_));
    let cause = if location::ends_in(path, "xlsx") {
        "`.xlsx` files are only read; for a spreadsheet, write CSV with `excel true`"
    } else if location::ends_in(path, "parquet") && !is_parquet {
        "the name ends in `.parquet`, but the format is text; use `write parquet` or `ParquetStorer`"
    } else if is_parquet && Packing::of_name(path).is_some() {
        "Parquet compresses its columns itself, so its name takes no further ending"
    } else {
        return Ok(());
    };
    Err(format!("{}: {cause}", path.display()))
}

/// A file that takes bytes as they are, whatever its name; without a path, standard output.
pub fn verbatim(path: Option<&Path>) -> Result<Box<dyn Draft>, RunError> {
    draft::verbatim(path, blame(path))
}

/// What the errors of an output start with.
fn blame(path: Option<&Path>) -> String {
    match path {
        Some(path) => format!("cannot write `{}`", path.display()),
        None => "cannot write to standard output".to_owned(),
    }
}

struct Output {
    path: Option<PathBuf>,
    format: WriteFormat,
    encoding: &'static Encoding,
    overwrite: bool,
}

impl Sink for Output {
    fn describe(&self) -> String {
        let format = match &self.format {
            WriteFormat::Json => "json",
            WriteFormat::JsonLines => "jsonl",
            WriteFormat::Csv(csv) if csv.delimiter == b'\t' => "tsv",
            WriteFormat::Csv(_) => "csv",
            WriteFormat::Lines => "lines",
            WriteFormat::Delimited { .. } | WriteFormat::Parts(_) => "delimited",
            WriteFormat::Tuples => "tuples",
            WriteFormat::Parquet | WriteFormat::ParquetParts(_) => "parquet",
        };
        match &self.path {
            Some(path) => format!("{format} '{}'", path.display()),
            None => format!("{format} on standard output"),
        }
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(format!("{:?}", (&self.path, &self.format)))
    }

    fn path(&self) -> Option<&Path> {
        // Any number of outputs may go to these.
        let is_stream = |path: &Path| ["/dev/null", "/dev/stderr"].iter().any(|name| path == Path::new(name));
        self.path.as_deref().filter(|path| !is_stream(path))
    }

    fn needs_field_names(&self) -> bool {
        matches!(&self.format, WriteFormat::Csv(csv) if csv.columns.is_none())
    }

    fn encoder(&self, field_names: &BTreeSet<Text>) -> Box<dyn Encoder> {
        match &self.format {
            WriteFormat::Json => Box::new(encode::JsonArray),
            WriteFormat::JsonLines => Box::new(encode::JsonLines),
            WriteFormat::Csv(csv) => {
                let names = csv.columns.clone().unwrap_or_else(|| field_names.iter().cloned().collect());
                Box::new(CsvEncoder::new(csv, self.encoding, names, blame(self.path.as_deref())))
            }
            WriteFormat::Lines => Box::new(encode::Lines),
            &WriteFormat::Delimited { delimiter } => {
                Box::new(encode::Delimited { delimiter, header: String::new() })
            }
            WriteFormat::Parts(Parts { split_with_ending: Some(ending), .. }) => {
                Box::new(split::SplitEncoder { ending: ending.clone(), blame: blame(self.path.as_deref()) })
            }
            WriteFormat::Parts(parts) => {
                Box::new(encode::Delimited { delimiter: parts.delimiter, header: parts.header.clone() })
            }
            WriteFormat::Tuples => Box::new(encode::Tuples),
            WriteFormat::Parquet | WriteFormat::ParquetParts(_) => Box::new(parquet::ParquetEncoder {
                has_columns: matches!(self.format, WriteFormat::ParquetParts(_)),
                blame: blame(self.path.as_deref()),
            }),
        }
    }

    fn record(&self, mut row: Vec<Value>) -> Value {
        match &self.format {
            WriteFormat::Csv(CsvOptions { columns: Some(names), .. }) => {
                Value::object(names.iter().cloned().zip(row.into_iter().map(Value::or_null)))
            }
            WriteFormat::Delimited { .. }
            | WriteFormat::Parts(_)
            | WriteFormat::Tuples
            | WriteFormat::ParquetParts(_) => Value::array(row),
            _ => row.pop().unwrap_or_default(),
        }
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        let (path, blame) = (self.path.as_deref(), blame(self.path.as_deref()));
        let parts = match &self.format {
            WriteFormat::Delimited { .. } => Parts { overwrite: self.overwrite, ..Parts::default() },
            WriteFormat::Parts(parts) => {
                Parts { overwrite: self.overwrite || parts.overwrite, ..parts.clone() }
            }
            WriteFormat::Parquet => return Ok(parquet::create(verbatim(path)?, &[], blame)),
            WriteFormat::ParquetParts(fields) => {
                return Ok(parquet::create(
                    parquet::part::create(path, self.overwrite, blame.clone())?,
                    fields,
                    blame,
                ));
            }
            _ => return draft::create(path, None, blame),
        };
        if parts.split_with_ending.is_some() {
            return split::create(path.unwrap_or(Path::new("/dev/stdout")), parts.overwrite, blame);
        }
        draft::create(path, Some(&parts), blame)
    }
}
