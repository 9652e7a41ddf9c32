//! A source and a sink in memory, whose every row and chunk a test controls.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use freshet_plan::sink::{Draft, Encoder, Sink};
use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::{
    Batch, BatchBuilder, ColumnPath, Fingerprint, Node, Output, RunError, SortKey, Span, Value,
};

/// Files of chunks of records.
#[derive(Clone, Default)]
pub struct Table {
    name: &'static str,
    pub files: Arc<Mutex<Vec<Vec<Vec<Value>>>>>,
    pub rows_parsed: Arc<AtomicUsize>,
    selection: Option<Vec<ColumnPath>>,
}

impl Table {
    pub fn new(name: &'static str, files: Vec<Vec<Vec<Value>>>) -> Table {
        Table { name, files: Arc::new(Mutex::new(files)), ..Table::default() }
    }

    pub fn node(&self) -> Node {
        Node::source(Arc::new(self.clone()), &Span::nowhere())
    }
}

fn fingerprint_of(records: &[Value]) -> Fingerprint {
    records.iter().fold(Fingerprint::default(), Fingerprint::then_packed)
}

impl Source for Table {
    fn describe(&self) -> String {
        format!("{} {:?}", self.name, self.selection)
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self.describe())
    }

    fn width(&self) -> usize {
        self.selection.as_ref().map_or(1, Vec::len)
    }

    fn select(&self, paths: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        self.selection
            .is_none()
            .then(|| Arc::new(Table { selection: Some(paths.to_vec()), ..self.clone() }) as _)
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let file = |(number, chunks): (usize, &Vec<Vec<Value>>)| InputFile {
            terms: None,
            path: format!("{}/{number}", self.name).into(),
            size: number as u64,
            stamp: chunks
                .iter()
                .map(|chunk| fingerprint_of(chunk))
                .fold(Fingerprint::default(), Fingerprint::then),
            changed: SystemTime::UNIX_EPOCH,
        };
        Ok(self.files.lock().unwrap().iter().enumerate().map(file).collect())
    }

    fn cut(&self, file: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let chunks = self.files.lock().unwrap()[file.size as usize].clone();
        Ok(chunks.into_iter().map(|records| Box::new(Records(self.clone(), records)) as _).collect())
    }
}

struct Records(Table, Vec<Value>);

impl Chunk for Records {
    fn name(&self) -> Option<Fingerprint> {
        Some(fingerprint_of(&self.1))
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let Records(table, records) = self;
        table.rows_parsed.fetch_add(records.len(), Ordering::Relaxed);
        let paths = table.selection.clone().unwrap_or_else(|| vec![ColumnPath::whole(0)]);
        let mut builder = BatchBuilder::new(paths.len());
        for record in records {
            builder.push(
                paths.iter().map(|path| path.keys.iter().fold(record, |it, key| key.of(it)).clone()),
                1,
            );
            if builder.is_full() {
                receiver.rows(builder.take())?;
            }
        }
        receiver.rows(builder.take())
    }
}

/// Holds the text of the last commit: a line for each row.
#[derive(Clone, Default)]
pub struct Page(Arc<Mutex<String>>);

impl Page {
    pub fn output(&self, node: Node, order: Vec<SortKey>) -> Output {
        Output::new(node.clone(), node.width(), order, Arc::new(self.clone()), Span::nowhere())
    }

    pub fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }

    pub fn line(row: &[Value]) -> String {
        format!("{row:?}\n")
    }
}

impl Sink for Page {
    fn describe(&self) -> String {
        "page".into()
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of("page")
    }

    fn path(&self) -> Option<&Path> {
        None
    }

    fn encoder(&self) -> Box<dyn Encoder> {
        Box::new(self.clone())
    }

    fn record(&self, row: Vec<Value>) -> Value {
        Value::array(row)
    }

    fn create(&self) -> Result<Box<dyn Draft>, RunError> {
        Ok(Box::new(PageDraft(self.clone(), Vec::new())))
    }
}

impl Encoder for Page {
    fn head(&self) -> Vec<u8> {
        Vec::new()
    }

    fn encode(&self, batch: &Batch, row: usize, out: &mut Vec<u8>) -> Result<(), RunError> {
        out.extend(Page::line(&batch.row(row).cloned().collect::<Vec<_>>()).bytes());
        Ok(())
    }
}

struct PageDraft(Page, Vec<u8>);

impl Draft for PageDraft {
    fn write(&mut self, bytes: &[u8]) -> Result<(), RunError> {
        self.1.extend(bytes);
        Ok(())
    }

    fn finish(&mut self) -> Result<(), RunError> {
        Ok(())
    }

    fn commit(self: Box<Self>) -> Result<(), RunError> {
        *self.0.0.lock().unwrap() = String::from_utf8(self.1).unwrap();
        Ok(())
    }
}
