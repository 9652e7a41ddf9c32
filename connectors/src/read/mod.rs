//! Sources: files, cut into chunks, read as pieces of whole records, and parsed into batches.

mod chunk;
mod csv;
mod decode;
mod delimited;
mod flaw;
mod framing;
mod grid;
mod inspect;
mod json;
mod layout;
mod masks;
mod mend;
mod names;
mod parquet;
mod pieces;
mod quoted;
mod reading;
mod scan;
mod stream;
mod supplied;
mod tagged;
mod title;
mod workbook;

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use freshet_plan::fields::{Expected, Survey};
use freshet_plan::format::ReadFormat;
use freshet_plan::json::Selection;
use freshet_plan::source::{Chunk, Cut, FieldType, InputFile, Reject, Source, Template};
use freshet_plan::{ColumnPath, Fingerprint, Key, RunError, Text};

pub use self::csv::holds_a_separator;
pub use self::csv::spelling::may_be_amended;
use self::layout::Layout;
pub use self::names::needs_quotes;
use self::parquet::ParquetFile;
pub use self::pieces::Sizes;
use self::reading::Reading;
pub use self::stream::read_text;
use crate::{listing, location, options};

/// The source for a file, folder, glob or `file://` URL, with the usual limits. It touches no file yet.
pub fn source(location: &str, format: ReadFormat) -> Result<Arc<dyn Source>, String> {
    Sources::default().source(location, format)
}

/// Makes the sources of one plan.
#[derive(Default)]
pub struct Sources {
    sizes: Sizes,
    is_lenient: bool,
    /// By fingerprint, the variant of the first source that had it.
    variants: RefCell<HashMap<Fingerprint, Fingerprint>>,
}

impl Sources {
    /// If they are lenient, a bad row is rejected and does not fail the run.
    pub fn new(max_record: usize, is_lenient: bool) -> Self {
        Sources::with_sizes(Sizes { max_record, ..Sizes::default() }, is_lenient)
    }

    pub(crate) fn with_sizes(sizes: Sizes, is_lenient: bool) -> Self {
        Sources { sizes, is_lenient, variants: RefCell::default() }
    }

    /// Before another plan is made.
    pub fn forget(&self) {
        self.variants.take();
    }

    pub fn source(&self, location: &str, format: ReadFormat) -> Result<Arc<dyn Source>, String> {
        if let ReadFormat::Tagged { format, whole_path } = format {
            return Ok(Arc::new(tagged::Tagged { source: self.source(location, *format)?, whole_path }));
        }
        let location = location::path_of(location)?;
        location::check_ending(Path::new(&location))?;
        let (mut encoding, mut width) = (None, 1);
        match &format {
            ReadFormat::Csv(csv) | ReadFormat::Workbook { options: csv, .. } => {
                if csv.columns.is_none() && !csv.header {
                    return Err("reading with `header false` needs `columns` to name the fields".to_owned());
                }
                encoding = options::check_csv(csv)?;
            }
            ReadFormat::Delimited { width: Some(declared), .. }
            | ReadFormat::TabsOrCommas { width: declared } => width = *declared,
            ReadFormat::Supplied(supplied) => width = supplied.width(),
            _ => {}
        }
        let paths = Vec::from_iter((0..width).map(ColumnPath::whole));
        let mut reading = Reading {
            location,
            format,
            encoding,
            selection: Selection::new(paths.iter().map(|path| &path.keys[..])),
            paths,
            sizes: self.sizes,
            is_lenient: self.is_lenient,
            expected: None,
            is_told_apart: false,
        };
        let first = *self.variants.borrow_mut().entry(reading.fingerprint()).or_insert(reading.variant());
        reading.is_told_apart = first != reading.variant();
        Ok(Files::of(reading))
    }
}

struct Files(Arc<Reading>);

impl Files {
    fn of(reading: Reading) -> Arc<dyn Source> {
        Arc::new(Files(Arc::new(reading)))
    }

    /// Whether its rows are records with named fields.
    fn has_fields(&self) -> bool {
        matches!(self.0.format, ReadFormat::Json | ReadFormat::JsonLines | ReadFormat::Csv(_))
            || self.is_typed()
    }

    /// Whether its files are no text.
    fn is_typed(&self) -> bool {
        matches!(self.0.format, ReadFormat::Parquet | ReadFormat::Workbook { .. })
    }

    fn layout(&self, file: &InputFile) -> Result<Arc<Layout>, RunError> {
        Layout::of(&file.path, self.0.clone()).map(Arc::new)
    }
}

impl Source for Files {
    fn describe(&self) -> String {
        let format = match &self.0.format {
            ReadFormat::Json => "json",
            ReadFormat::JsonLines => "jsonl",
            ReadFormat::Csv(csv) if csv.delimiter == b'\t' => "tsv",
            ReadFormat::Csv(_) | ReadFormat::Quoted { .. } => "csv",
            ReadFormat::Lines => "lines",
            ReadFormat::Parquet => "parquet",
            ReadFormat::Workbook { .. } => "xlsx",
            ReadFormat::Supplied(supplied) => {
                return format!("'{}' as {}", self.0.location, supplied.describe());
            }
            _ => "delimited",
        };
        let name = |path: &ColumnPath| path.to_string().trim_start_matches("#0.").replace("#0?", "presence");
        let names: Vec<_> = self.0.paths.iter().map(name).collect();
        let selection = match &names[..] {
            [] => ", reading no field".to_owned(),
            [only] if only == "#0" => String::new(),
            _ => format!(", reading {}", names.join(", ")),
        };
        format!("{format} '{}'{selection}", self.0.location)
    }

    fn fingerprint(&self) -> Fingerprint {
        self.0.fingerprint()
    }

    fn width(&self) -> usize {
        self.0.paths.len()
    }

    fn select(&self, paths: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        if matches!(self.0.format, ReadFormat::Supplied(_)) {
            return None;
        }
        let within_format = |path: &ColumnPath| {
            let mut whole = self.0.paths.get(path.column)?.clone();
            whole.keys.extend_from_slice(&path.keys);
            let is_served = match self.0.format {
                ReadFormat::Delimited { width: None, .. } => matches!(whole.keys[..], [] | [Key::Index(0..)]),
                _ => self.has_fields() || whole.keys.is_empty(),
            };
            is_served.then_some(whole)
        };
        Some(Files::of(self.0.with_paths(paths.iter().map(within_format).collect::<Option<_>>()?)))
    }

    fn keeping(&self, templates: &[Template]) -> Option<Arc<dyn Source>> {
        let ReadFormat::Supplied(supplied) = &self.0.format else { return None };
        let format = ReadFormat::Supplied(supplied.keeping(templates)?);
        Sources::with_sizes(self.0.sizes, self.0.is_lenient).source(&self.0.location, format).ok()
    }

    fn expecting(&self, expected: Arc<Expected>) -> Option<Arc<dyn Source>> {
        self.has_fields().then(|| Files::of(Reading { expected: Some(expected), ..Reading::clone(&self.0) }))
    }

    fn expected(&self) -> Option<&Expected> {
        self.0.expected.as_deref()
    }

    fn survey(&self, file: &InputFile) -> Result<Survey, RunError> {
        inspect::survey(&file.path, &self.0)
    }

    fn columns(&self, file: &InputFile) -> Result<Vec<(Text, FieldType)>, RunError> {
        inspect::columns(&file.path, &self.0)
    }

    fn detected(&self, file: &InputFile) -> Result<Vec<String>, RunError> {
        inspect::detected(&file.path, &self.0)
    }

    fn rejects(&self, file: &InputFile) -> Result<Vec<Reject>, RunError> {
        let reading =
            if self.has_fields() { Arc::new(self.0.with_paths(Vec::new())) } else { self.0.clone() };
        Layout::of(&file.path, reading)?.rejects()
    }

    fn may_hold_dates(&self) -> bool {
        self.is_typed()
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let mut files = listing::files(&self.0.location)?;
        let manner = self.0.manner();
        if manner != Fingerprint::default() {
            files.iter_mut().for_each(|file| file.stamp = file.stamp.then(manner));
        }
        Ok(files)
    }

    fn would_read(&self, path: &Path) -> bool {
        listing::covers(&self.0.location, path)
    }

    fn cut(&self, file: &InputFile, cut: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        self.cut_by_threads(file, cut, 1)
    }

    fn cut_by_threads(
        &self,
        file: &InputFile,
        cut: Cut,
        threads: usize,
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        match self.0.format {
            ReadFormat::Parquet => ParquetFile::open(&file.path, self.0.clone())?.chunks(cut, None),
            ReadFormat::Workbook { .. } => Ok(vec![workbook::chunk(&file.path, self.0.clone(), cut)?]),
            _ => chunk::cut(self.layout(file)?, cut, threads),
        }
    }

    fn find_chunks(
        &self,
        file: &InputFile,
        cut: Cut,
        wanted: &[(usize, Vec<u64>)],
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        match self.0.format {
            ReadFormat::Parquet => {
                let numbers = wanted.iter().map(|(number, _)| *number).collect();
                ParquetFile::open(&file.path, self.0.clone())?.chunks(cut, Some(numbers))
            }
            ReadFormat::Workbook { .. } => self.cut(file, cut),
            _ => {
                let layout = self.layout(file)?;
                if cut == Cut::ByContent {
                    layout.context()?;
                }
                Ok(wanted
                    .iter()
                    .map(|(number, address)| chunk::at_address(&layout, *number, address))
                    .collect())
            }
        }
    }
}
