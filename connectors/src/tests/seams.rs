//! A new store works with every format, and a new format with every store, once each is registered.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use freshet_plan::format::{FormatInfo, Takes, Typing};
use freshet_plan::sink::Encoder;
use freshet_plan::source::Chunk;
use freshet_plan::{Fingerprint, lock};

use super::*;
use crate::StandardInput;
use crate::encode::row_by_row;
use crate::format::{Chunks, Contents, Format, Reader, Writer};
use crate::request::ReadRequest;
use crate::store::{FolderPlan, Held, Object, Store, Upload};

/// A store in memory. Its clones share the objects.
#[derive(Clone, Default)]
struct Shelf(Arc<Mutex<BTreeMap<PathBuf, Arc<[u8]>>>>);

impl Store for Shelf {
    fn list(&self, location: &str) -> Result<Vec<InputFile>, RunError> {
        let file = |(path, bytes): (&PathBuf, &Arc<[u8]>)| InputFile {
            path: path.clone(),
            size: bytes.len() as u64,
            stamp: Fingerprint::of(bytes),
            changed: SystemTime::UNIX_EPOCH,
            terms: None,
        };
        Ok(lock(&self.0).iter().filter(|(path, _)| path.starts_with(location)).map(file).collect())
    }

    fn open(&self, path: &Path) -> Result<Arc<dyn Object>, RunError> {
        Ok(Arc::new(Held(lock(&self.0).get(path).cloned().ok_or_else(|| RunError::new("no such object"))?)))
    }

    fn replace(&self, path: &Path, _: Option<&FolderPlan>) -> io::Result<Box<dyn Upload>> {
        Ok(Box::new(Shelving(self.clone(), path.into(), Vec::new())))
    }
}

struct Shelving(Shelf, PathBuf, Vec<u8>);

impl Write for Shelving {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.2.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Shelving {
    fn commit(self: Box<Self>) -> io::Result<()> {
        lock(&self.0.0).insert(self.1.clone(), self.2.as_slice().into());
        Ok(())
    }
}

/// A format in which each byte is a number. The property `chunk` is the length of a chunk.
struct Octets;

impl Format for Octets {
    fn info(&self) -> FormatInfo {
        FormatInfo::new("octets", &["oct"], Typing::PerValue)
            .read_with([("chunk", Takes::Count)])
            .written_with([])
    }

    fn reader(&self, request: Arc<ReadRequest>) -> Result<Box<dyn Reader>, String> {
        Ok(Box::new(OctetReader(request)))
    }

    fn writer(&self, _: &FormatSpec) -> Result<Arc<dyn Writer>, String> {
        Ok(Arc::new(Octets))
    }
}

impl Writer for Octets {
    fn encoder(&self, _: &FieldType, blame: String) -> Box<dyn Encoder> {
        row_by_row(Vec::new(), blame, |batch, row, out| {
            out.push(batch.columns[0].get(row).to_string().parse().map_err(|_| "it is no byte")?);
            Ok(())
        })
    }
}

struct OctetReader(Arc<ReadRequest>);

impl Reader for OctetReader {
    fn open(&self, file: &InputFile) -> Result<Arc<dyn Contents>, RunError> {
        Ok(Arc::new(OctetFile(self.0.store.open(&file.path)?, self.0.spec.count("chunk").unwrap_or(4))))
    }
}

struct OctetFile(Arc<dyn Object>, usize);

impl Contents for OctetFile {
    fn cut(self: Arc<Self>, _: Cut, _: usize) -> Chunks {
        let OctetFile(object, length) = &*self;
        let chunk = |at: u64| OctetChunk(Arc::clone(object), at..object.size().min(at + *length as u64));
        Ok((0..object.size()).step_by(*length).map(|at| Box::new(chunk(at)) as _).collect())
    }
}

struct OctetChunk(Arc<dyn Object>, Range<u64>);

impl OctetChunk {
    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.read(self.1.clone()).unwrap().read_to_end(&mut bytes).unwrap();
        bytes
    }
}

impl Chunk for OctetChunk {
    fn name(&self) -> Option<Fingerprint> {
        Some(Fingerprint::of(self.bytes()))
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let numbers = Vec::from_iter(self.bytes().into_iter().map(|byte| Value::Int(byte.into())));
        receiver.rows(Batch::new(vec![numbers.clone().into()], numbers.len()))
    }
}

fn extended(shelf: &Shelf) -> Connectors {
    let mut connectors = Connectors::default();
    connectors.stores.push(("shelf", Arc::new(shelf.clone())));
    connectors.formats.push(&Octets);
    connectors
}

#[test]
fn a_new_store_has_every_format() {
    let shelf = Shelf::default();
    let connectors = extended(&shelf);
    let record = |n: i64| Value::object([("a".into(), n.into()), ("b".into(), format!("x{n}").into())]);
    let records = Vec::from_iter((0..50).map(record));
    for (name, format) in
        [("x.json", "json"), ("x.jsonl.zst", "jsonl"), ("x.csv", "csv"), ("x.parquet", "parquet")]
    {
        let (url, format) = (format!("shelf://data/{name}"), FormatSpec::named(format));
        write_to(connectors.sink(Some(&url), format.clone()).unwrap(), &records).unwrap();
        assert_eq!(
            rows(&*connectors.source(&url, format).unwrap(), Cut::ByContent).unwrap().concat(),
            records
        );
    }
    assert_eq!(lock(&shelf.0).len(), 4);

    let workbook = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/files/sales.xlsx");
    lock(&shelf.0).insert("shelf://x.xlsx".into(), fs::read(&workbook).unwrap().into());
    let read = |location| {
        rows(&*connectors.source(location, FormatSpec::named("xlsx")).unwrap(), Cut::ByRange).unwrap()
    };
    assert_eq!(read("shelf://x.xlsx"), read(workbook.to_str().unwrap()));

    lock(&shelf.0).insert("shelf://book".into(), fs::read(&workbook).unwrap().into());
    let refusal = write_to(connectors.sink(Some("shelf://book"), csv(None)).unwrap(), &records);
    assert!(refusal.unwrap_err().message.contains("an office document"));
}

#[test]
fn a_new_format_has_every_store() {
    let (connectors, folder) = (extended(&Shelf::default()), tempfile::tempdir().unwrap());
    assert_eq!(FormatInfo::of_path(&connectors.formats(), "x.oct").unwrap().name, "octets");
    let numbers = Vec::from_iter((1..=10).map(Value::Int));
    for location in ["shelf://x.oct", folder.path().join("x.oct").to_str().unwrap()] {
        let sink = connectors.sink(Some(location), FormatSpec::named("octets")).unwrap();
        write_to(Arc::clone(&sink), &numbers).unwrap();
        assert!(write_to(sink, &[300.into()]).unwrap_err().message.ends_with("x.oct`: it is no byte"));

        let source = connectors.source(location, FormatSpec::named("octets").with("chunk", 3)).unwrap();
        assert_eq!(rows(&*source, Cut::ByContent).unwrap().concat(), numbers);
        let (file, mut last) = (&source.files().unwrap()[0], Rows(Vec::new()));
        source.find_chunks(file, Cut::ByContent, &[(3, Vec::new())]).unwrap()[0].read(&mut last).unwrap();
        assert_eq!(last.0, [[Value::Int(10)]]);
    }
}

#[test]
fn no_format_touches_a_file_by_itself() {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    for folder in ["columns", "formats", "text"] {
        let paths =
            Vec::from_iter(glob::glob(&format!("{root}/src/{folder}/**/*.rs")).unwrap().map(Result::unwrap));
        assert!(!paths.is_empty());
        for path in paths {
            let text = fs::read_to_string(&path).unwrap();
            assert!(!text.contains("fs::") && !text.contains("stores::"), "{}", path.display());
        }
    }
}

#[test]
fn each_way_to_read_standard_input_has_its_own_fingerprint() {
    let formats = [
        csv(None),
        csv(Some("windows-1252")),
        parted_by("csv", b','),
        parted_by("csv", b';'),
        parted_by("delimited", b','),
        parted_by("delimited", b';'),
        parted_by("quoted", b','),
    ];
    let fingerprints = || {
        let input = Arc::new(StandardInput::new().unwrap());
        let whole =
            formats.iter().map(|it| Connectors::default().piped_source(input.clone(), it.clone()).unwrap());
        let all = whole.flat_map(|source| [source.select(&[]).unwrap(), source]);
        (BTreeSet::from_iter(all.map(|source| source.fingerprint())), input)
    };
    let [(first, _), (second, _)] = [fingerprints(), fingerprints()];
    assert_eq!((first.len(), &first), (2 * formats.len(), &second));
}

/// A change here makes users' saved results be computed again once.
#[test]
fn fingerprints_are_pinned() {
    let mut format = parted_by("csv", b';');
    format.types.push(("day".into(), freshet_plan::format::Declared::Date(Some("%Y".into()))));
    let source = Connectors::default().source("in.csv", format).unwrap();
    let sink = Connectors::default().sink(Some("out.csv"), csv(None)).unwrap();
    let pins = [source.fingerprint(), sink.fingerprint()].map(|it| it.to_string());
    assert_eq!(pins, ["538a0ad4e3be2e66398e080850f8fba6", "7bcba1519aeb1cea3f04ddbac9687cf4"]);
}
