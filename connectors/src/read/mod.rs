//! Sources: files, cut into chunks, read as pieces of whole records, and parsed into batches.

mod chunk;
mod columns;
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
mod places;
mod quoted;
mod reading;
mod scan;
mod settle;
mod stream;
mod supplied;
mod sweep;
mod tagged;
mod title;
mod workbook;

use std::path::Path;
use std::sync::Arc;

use freshet_plan::fields::{Expected, Survey};
use freshet_plan::format::ReadFormat;
use freshet_plan::json::Selection;
use freshet_plan::source::{
    Chunk, Cut, FieldType, InputFile, Inquiry, Place, Reject, Settled, Source, Template,
};
use freshet_plan::{ColumnPath, Fingerprint, Key, RunError, Text};

use self::columns::folders::Completed;
pub use self::columns::marks::may_be_amended;
use self::columns::terms::Terms;
pub use self::csv::holds_a_separator;
pub use self::csv::is_called_a_total;
use self::layout::Layout;
pub use self::names::needs_quotes;
use self::parquet::ParquetFile;
pub use self::parquet::{PLACES_KEY, widened};
pub use self::pieces::Sizes;
use self::reading::Reading;
use self::settle::{OpenFiles, Settling};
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
}

impl Sources {
    /// If they are lenient, a bad row is rejected and does not fail the run.
    pub fn new(max_record: usize, is_lenient: bool) -> Self {
        Sources::with_sizes(Sizes { max_record, ..Sizes::default() }, is_lenient)
    }

    pub(crate) fn with_sizes(sizes: Sizes, is_lenient: bool) -> Self {
        Sources { sizes, is_lenient }
    }

    pub fn source(&self, location: &str, format: ReadFormat) -> Result<Arc<dyn Source>, String> {
        let (format, label, is_union) = match format {
            ReadFormat::With { format, encoding, is_union } => (*format, encoding, is_union),
            plain => (plain, None, false),
        };
        if let ReadFormat::Tagged { format, whole_path } = format {
            let source = self.source(location, format.with(label, is_union))?;
            return Ok(Arc::new(tagged::Tagged { source, whole_path }));
        }
        let (format, declared) = match format {
            ReadFormat::ParquetAs(declared) => (ReadFormat::Parquet, declared),
            other => (other, Vec::new()),
        };
        let location = location::path_of(location)?;
        location::check_ending(Path::new(&location))?;
        let (mut encoding, mut width) = (label.as_deref().map(options::encoding).transpose()?, 1);
        match &format {
            ReadFormat::Csv(csv) | ReadFormat::Workbook { options: csv, .. } => {
                if csv.columns.is_none() && !csv.header {
                    return Err("reading with `header false` needs `columns` to name the fields".to_owned());
                }
                encoding = options::check_csv(csv)?.or(encoding);
            }
            ReadFormat::Delimited { width: Some(declared), .. }
            | ReadFormat::TabsOrCommas { width: declared } => width = *declared,
            ReadFormat::Supplied(supplied) => width = supplied.width(),
            _ => {}
        }
        let paths = Vec::from_iter((0..width).map(ColumnPath::whole));
        let reading = Reading {
            location,
            format,
            encoding,
            selection: Selection::new(paths.iter().map(|path| &path.keys[..])),
            paths,
            sizes: self.sizes,
            is_lenient: self.is_lenient,
            expected: None,
            is_union,
            declared,
        };
        Ok(Files::of(reading))
    }
}

struct Files(Arc<Reading>, OpenFiles);

impl Files {
    fn of(reading: Reading) -> Arc<dyn Source> {
        Arc::new(Files(Arc::new(reading), OpenFiles::default()))
    }

    /// Whether its rows are records with named fields.
    fn has_fields(&self) -> bool {
        self.0.is_json() || self.0.table().is_some() || matches!(self.0.format, ReadFormat::Parquet)
    }

    /// Those of the file. One that has not been settled with the others of its read is settled by itself.
    fn terms(&self, file: &InputFile) -> Result<Option<Terms>, RunError> {
        if file.terms.is_some() || !self.has_fields() {
            return Ok(Terms::of(file));
        }
        let mut alone = [file.clone()];
        self.settle(&mut alone, &()).map(|_| Terms::of(&alone[0]))
    }

    fn layout(&self, file: &InputFile, terms: Option<&Terms>) -> Result<Arc<Layout>, RunError> {
        Layout::of(&self.1.take(file, &self.0)?, self.0.clone(), terms).map(Arc::new)
    }

    /// Adds the columns that the file does not hold itself. The reader of CSV does that by itself.
    fn completed(&self, chunks: Vec<Box<dyn Chunk>>, terms: Option<&Terms>) -> Vec<Box<dyn Chunk>> {
        let fields = terms.filter(|_| self.0.table().is_none()).map(Terms::fixed_fields).unwrap_or_default();
        let completed =
            |chunk| Box::new(Completed { chunk, fields: fields.clone(), paths: self.0.paths.clone() }) as _;
        if fields.is_empty() { chunks } else { chunks.into_iter().map(completed).collect() }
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
        let encoding = self.0.encoding.map(|encoding| encoding.name().to_owned());
        Sources::with_sizes(self.0.sizes, self.0.is_lenient)
            .source(&self.0.location, format.with(encoding, false))
            .ok()
    }

    fn expecting(&self, expected: Arc<Expected>) -> Option<Arc<dyn Source>> {
        self.has_fields().then(|| Files::of(Reading { expected: Some(expected), ..Reading::clone(&self.0) }))
    }

    fn expected(&self) -> Option<&Expected> {
        self.0.expected.as_deref()
    }

    fn settle(&self, files: &mut [InputFile], inquiry: &dyn Inquiry) -> Result<Settled, RunError> {
        let settling = Settling { reading: &self.0, open_files: &self.1, inquiry };
        if self.has_fields() {
            settling.settle(files)
        } else {
            Ok(Settled {
                record: if let ReadFormat::Lines = self.0.format { FieldType::Text } else { FieldType::Any },
                is_guess: false,
            })
        }
    }

    fn survey(&self, file: &InputFile) -> Result<Survey, RunError> {
        inspect::survey(file, &self.0)
    }

    fn columns(&self, file: &InputFile) -> Result<Vec<(Text, FieldType)>, RunError> {
        inspect::columns(file, &self.0)
    }

    fn detected(&self, file: &InputFile) -> Result<Vec<String>, RunError> {
        inspect::detected(file, &self.0)
    }

    fn rejects(&self, file: &InputFile) -> Result<Vec<Reject>, RunError> {
        let reading = if self.has_fields() { self.0.with_paths(Vec::new()) } else { Reading::clone(&self.0) };
        Files(Arc::new(reading), OpenFiles::default()).layout(file, self.terms(file)?.as_ref())?.rejects()
    }

    fn places(&self, file: &InputFile, rows: &[usize]) -> Option<Vec<Place>> {
        match self.0.format {
            ReadFormat::Parquet => Some(rows.iter().map(|row| Place::Record(row + 1)).collect()),
            _ => places::places(&*self.layout(file, self.terms(file).ok()?.as_ref()).ok()?, rows),
        }
    }

    fn may_hold_dates(&self) -> bool {
        self.has_fields() && !self.0.is_json() && self.0.table().is_none_or(|options| !options.is_untyped)
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let (mut files, manner) = (listing::files(&self.0.location)?, self.0.manner());
        files.iter_mut().for_each(|file| file.stamp = file.stamp.then(manner));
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
        let terms = self.terms(file)?;
        let chunks = match self.0.format {
            ReadFormat::Parquet => {
                ParquetFile::open(&file.path, self.0.clone(), terms.as_ref())?.chunks(cut, None)?
            }
            _ => chunk::cut(&self.layout(file, terms.as_ref())?, cut, threads)?
                .into_iter()
                .map(|it| Box::new(it) as _)
                .collect(),
        };
        Ok(self.completed(chunks, terms.as_ref()))
    }

    fn find_chunks(
        &self,
        file: &InputFile,
        cut: Cut,
        wanted: &[(usize, Vec<u64>)],
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let terms = self.terms(file)?;
        let chunks = if let ReadFormat::Parquet = self.0.format {
            let numbers = wanted.iter().map(|(number, _)| *number).collect();
            ParquetFile::open(&file.path, self.0.clone(), terms.as_ref())?.chunks(cut, Some(numbers))?
        } else {
            let layout = self.layout(file, terms.as_ref())?;
            wanted.iter().map(|(number, address)| chunk::at_address(&layout, *number, address)).collect()
        };
        Ok(self.completed(chunks, terms.as_ref()))
    }
}
