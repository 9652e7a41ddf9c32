//! Sources: files, cut into chunks, read as pieces of whole records, and parsed into batches.

mod chunk;
mod csv;
mod decode;
mod delimited;
mod flaw;
mod framing;
mod grid;
mod json;
mod layout;
mod masks;
mod pieces;
mod quoted;
mod stream;
mod supplied;
mod tagged;

use std::path::Path;
use std::sync::Arc;

use encoding_rs::Encoding;
use freshet_plan::format::ReadFormat;
use freshet_plan::json::Selection;
use freshet_plan::source::{Chunk, Cut, InputFile, Source, Template};
use freshet_plan::{ColumnPath, Fingerprint, Key, RunError};

pub use pieces::Sizes;
pub use stream::read_text;

use crate::{listing, location, options};

/// The source for a file, folder, glob or `file://` URL. It touches no file yet.
pub fn source(location: &str, format: ReadFormat) -> Result<Arc<dyn Source>, String> {
    source_with_sizes(location, format, Sizes::default())
}

pub fn source_with_sizes(
    location: &str,
    format: ReadFormat,
    sizes: Sizes,
) -> Result<Arc<dyn Source>, String> {
    if let ReadFormat::Tagged { format, whole_path } = format {
        return Ok(Arc::new(tagged::Tagged {
            source: source_with_sizes(location, *format, sizes)?,
            whole_path,
        }));
    }
    let location = location::path_of(location)?;
    location::check_ending(Path::new(&location))?;
    let (mut encoding, mut width) = (None, 1);
    match &format {
        ReadFormat::Csv(csv) if csv.columns.is_none() && !csv.header => {
            return Err("reading with `header false` needs `columns` to name the fields".to_owned());
        }
        ReadFormat::Csv(csv) => encoding = options::check_csv(csv)?,
        ReadFormat::Delimited { width: Some(declared), .. }
        | ReadFormat::TabsOrCommas { width: declared } => width = *declared,
        ReadFormat::Supplied(supplied) => width = supplied.width(),
        _ => {}
    }
    let paths = (0..width).map(ColumnPath::whole).collect();
    Ok(Arc::new(Files::new(location, format, encoding, paths, sizes)))
}

struct Files(Arc<Reading>);

/// What a source reads, and how.
struct Reading {
    location: String,
    format: ReadFormat,
    encoding: Option<&'static Encoding>,
    /// The parts of the format's rows that are this source's columns.
    paths: Vec<ColumnPath>,
    /// The same, as the JSON parser takes them.
    selection: Selection,
    sizes: Sizes,
}

impl Files {
    fn new(
        location: String,
        format: ReadFormat,
        encoding: Option<&'static Encoding>,
        paths: Vec<ColumnPath>,
        sizes: Sizes,
    ) -> Self {
        let selection = Selection::new(paths.iter().map(|path| &path.keys[..]));
        Files(Arc::new(Reading { location, format, encoding, paths, selection, sizes }))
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
        Fingerprint::of(format!("{:?}", (&self.0.location, &self.0.format, &self.0.paths)))
    }

    fn width(&self) -> usize {
        self.0.paths.len()
    }

    fn select(&self, paths: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        let Reading { location, format, encoding, sizes, .. } = &*self.0;
        if matches!(format, ReadFormat::Supplied(_)) {
            return None;
        }
        let within_format = |path: &ColumnPath| {
            let mut whole = self.0.paths.get(path.column)?.clone();
            whole.keys.extend_from_slice(&path.keys);
            let is_served = match format {
                ReadFormat::Json | ReadFormat::JsonLines | ReadFormat::Csv(_) => true,
                ReadFormat::Delimited { width: None, .. } => matches!(whole.keys[..], [] | [Key::Index(0..)]),
                _ => whole.keys.is_empty(),
            };
            is_served.then_some(whole)
        };
        let paths = paths.iter().map(within_format).collect::<Option<_>>()?;
        Some(Arc::new(Files::new(location.clone(), format.clone(), *encoding, paths, *sizes)))
    }

    fn keeping(&self, templates: &[Template]) -> Option<Arc<dyn Source>> {
        let ReadFormat::Supplied(supplied) = &self.0.format else { return None };
        let format = ReadFormat::Supplied(supplied.keeping(templates)?);
        source_with_sizes(&self.0.location, format, self.0.sizes).ok()
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        listing::files(&self.0.location)
    }

    fn would_read(&self, path: &Path) -> bool {
        listing::covers(&self.0.location, path)
    }

    fn cut(&self, file: &InputFile, cut: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        chunk::cut(Arc::new(layout::Layout::of(&file.path, self.0.clone())?), cut)
    }

    fn find_chunks(
        &self,
        file: &InputFile,
        _: Cut,
        wanted: &[(usize, Vec<u64>)],
    ) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let layout = Arc::new(layout::Layout::of(&file.path, self.0.clone())?);
        Ok(wanted.iter().map(|(number, address)| chunk::at_address(&layout, *number, address)).collect())
    }
}
