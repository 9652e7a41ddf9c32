//! Sinks: rows encoded as text or Parquet, in outputs that appear whole or not at all.

mod access;
mod csv;
pub mod disk;
mod draft;
mod encode;
mod kinds;
mod parquet;
mod place;
mod split;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use freshet_plan::format::{CsvOptions, Parts, WriteFormat};
use freshet_plan::sink::{Draft, Encoder, Sink};
use freshet_plan::types::FieldType;
use freshet_plan::{Fingerprint, RunError, Value};

pub use place::DRAFT_PREFIX;

use self::csv::CsvEncoder;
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
    path.iter().try_for_each(|path| kinds::check_name(path, &format))?;
    let mut encoding = UTF_8;
    if let WriteFormat::Csv(csv) = &format {
        encoding = options::check_csv(csv)?.unwrap_or(UTF_8);
        if let Some(columns) = &csv.columns {
            CsvEncoder::new(csv, encoding, columns.clone(), String::new()).header()?;
        }
    }
    Ok(Arc::new(Output { path, format, encoding, overwrite, records: FieldType::Any }))
}

/// A file that takes bytes as they are, whatever its name; without a path, standard output.
pub fn verbatim(path: Option<&Path>) -> Result<Box<dyn Draft>, RunError> {
    draft::verbatim(path, blame(path))
}

/// Adds bytes to the end of a file, and waits until they are on disk.
pub fn append(path: &Path, bytes: &[u8]) -> Result<(), RunError> {
    disk::append(path, bytes).map_err(|error| draft::failure(&blame(Some(path)), &error))
}

/// What the errors of an output start with.
fn blame(path: Option<&Path>) -> String {
    match path {
        Some(path) => format!("cannot write `{}`", path.display()),
        None => "cannot write to standard output".to_owned(),
    }
}

#[derive(Clone)]
struct Output {
    path: Option<PathBuf>,
    format: WriteFormat,
    encoding: &'static Encoding,
    overwrite: bool,
    /// What is known of the type of the records, if the columns follow from it.
    records: FieldType,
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
        let options = Fingerprint::of(format!("{:?}", (&self.path, &self.format)));
        match &self.records {
            FieldType::Any => options,
            records => options.then_bytes(format!("{records:?}")),
        }
    }

    fn path(&self) -> Option<&Path> {
        // Any number of outputs may go to these.
        let is_stream = |path: &Path| ["/dev/null", "/dev/stderr"].iter().any(|name| path == Path::new(name));
        self.path.as_deref().filter(|path| !is_stream(path))
    }

    fn lacks_types(&self) -> bool {
        self.needs_field_names() || (matches!(self.format, WriteFormat::Parquet) && !self.records.is_known())
    }

    fn typed(&self, records: &FieldType) -> Option<Arc<dyn Sink>> {
        let records = match self.records.completed_by(records) {
            _ if !self.lacks_types() => return None,
            // Which names these have, and whether they are objects at all, is for the rows to tell.
            FieldType::Mixed | FieldType::Map(_) => FieldType::Any,
            records => records,
        };
        Some(Arc::new(Output { records, ..self.clone() }))
    }

    fn needs_field_names(&self) -> bool {
        matches!(&self.format, WriteFormat::Csv(csv) if csv.columns.is_none())
            && matches!(self.records, FieldType::Any | FieldType::Open(_))
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        let blame = blame(self.path.as_deref());
        match &self.format {
            WriteFormat::Json => Box::new(encode::JsonArray { blame }),
            WriteFormat::JsonLines => Box::new(encode::JsonLines { blame }),
            WriteFormat::Csv(csv) => {
                let names = csv
                    .columns
                    .clone()
                    .unwrap_or_else(|| self.records.fields().iter().map(|(name, _)| name.clone()).collect());
                Box::new(CsvEncoder::new(csv, self.encoding, names, blame))
            }
            WriteFormat::Lines => Box::new(encode::Lines { blame }),
            &WriteFormat::Delimited { delimiter } => {
                Box::new(encode::Delimited { delimiter, header: String::new() })
            }
            WriteFormat::Parts(Parts { split_with_ending: Some(ending), .. }) => {
                Box::new(split::SplitEncoder { ending: ending.clone(), blame })
            }
            WriteFormat::Parts(parts) => {
                Box::new(encode::Delimited { delimiter: parts.delimiter, header: parts.header.clone() })
            }
            WriteFormat::Tuples => Box::new(encode::Tuples),
            WriteFormat::Parquet | WriteFormat::ParquetParts(_) => Box::new(parquet::ParquetEncoder {
                has_columns: matches!(self.format, WriteFormat::ParquetParts(_)),
                blame,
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
        if let Some(path) = path.filter(|_| !self.overwrite) {
            kinds::check_content(path, &self.format).map_err(|error| draft::failure(&blame, &error))?;
        }
        let parts = match &self.format {
            WriteFormat::Delimited { .. } => Parts { overwrite: self.overwrite, ..Parts::default() },
            WriteFormat::Parts(parts) => {
                Parts { overwrite: self.overwrite || parts.overwrite, ..parts.clone() }
            }
            WriteFormat::Parquet => return Ok(parquet::create(verbatim(path)?, self.records.clone(), blame)),
            WriteFormat::ParquetParts(fields) => {
                return Ok(parquet::create(
                    draft::parquet_part(path, self.overwrite, blame.clone())?,
                    FieldType::Record(fields.clone()),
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
