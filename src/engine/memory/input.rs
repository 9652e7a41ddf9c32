//! A list of records as a source. It is cut into pages, so that a change costs one page and not the whole list.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use freshet_plan::format::FormatSpec;
use freshet_plan::source::{Chunk, Cut, InputFile, Receiver, Source};
use freshet_plan::{BatchBuilder, ColumnPath, Fingerprint, Row, RunError, Value, json, lock, pig_text};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const PAGE_RECORDS: usize = 512;

/// Its clones share the records.
#[derive(Clone, Default)]
pub struct Input(Arc<Mutex<Pages>>);

#[derive(Clone, Default)]
struct Pages {
    /// Each with the fingerprint of its records.
    pages: Vec<(Arc<Vec<Value>>, Fingerprint)>,
    /// The page of each copy of each record. It is built at the first deletion.
    places: Option<HashMap<Fingerprint, Vec<usize>>>,
}

/// The same for records that differ only in the order of their fields.
fn identity(record: &Value) -> Fingerprint {
    let mut text = Vec::new();
    json::write_sorted(record, &mut text);
    Fingerprint::of(text)
}

impl Input {
    /// One whose changes leave this as it is.
    pub fn detached(&self) -> Input {
        Input(Arc::new(Mutex::new(lock(&self.0).clone())))
    }

    pub fn insert(&self, record: Value) {
        let Pages { pages, places } = &mut *lock(&self.0);
        if pages.last().is_none_or(|(records, _)| records.len() >= PAGE_RECORDS) {
            pages.push(Default::default());
        }
        let last = pages.len() - 1;
        places.iter_mut().for_each(|places| places.entry(identity(&record)).or_default().push(last));
        let (records, fingerprint) = &mut pages[last];
        *fingerprint = fingerprint.then_packed(&record);
        Arc::make_mut(records).push(record);
    }

    /// Removes the last copy, if there is one.
    pub fn delete(&self, record: &Value) -> Option<()> {
        let Pages { pages, places } = &mut *lock(&self.0);
        let places = places.get_or_insert_with(|| {
            let mut places = HashMap::<_, Vec<_>>::new();
            for (page, (records, _)) in pages.iter().enumerate() {
                records.iter().for_each(|record| places.entry(identity(record)).or_default().push(page));
            }
            places
        });
        let wanted = identity(record);
        let page = places.get_mut(&wanted)?.pop()?;
        if places[&wanted].is_empty() {
            places.remove(&wanted);
        }
        let (records, fingerprint) = &mut pages[page];
        let place = records.iter().rposition(|it| it == record && identity(it) == wanted)?;
        Arc::make_mut(records).remove(place);
        *fingerprint = records.iter().fold(Fingerprint::default(), Fingerprint::then_packed);
        Some(())
    }

    pub fn source(&self, location: &str, format: &FormatSpec) -> Result<Arc<dyn Source>, String> {
        let shape = match format.name {
            "json" | "jsonl" => Shape::Record,
            "lines" => Shape::Line,
            "quoted" | "delimited" if !format.has("tag") => {
                format.count("width").map_or(Shape::Tuple, Shape::Columns)
            }
            _ => return Err(format!("`{location}` holds records and no text, so it takes no format")),
        };
        Ok(Arc::new(Reading { input: self.clone(), location: location.to_owned(), shape }))
    }
}

/// As the JSON text of each record, for the other processes of a job.
impl Serialize for Input {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pages = &lock(&self.0).pages;
        serializer.collect_seq(pages.iter().flat_map(|(records, _)| records.iter()).map(Value::to_string))
    }
}

impl<'a> Deserialize<'a> for Input {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        let input = Input::default();
        for text in Vec::<String>::deserialize(deserializer)? {
            input.insert(json::parse(&text).map_err(|_| serde::de::Error::custom("a record is no JSON"))?);
        }
        Ok(input)
    }
}

#[derive(Clone, Copy, Debug, Hash)]
enum Shape {
    Record,
    Line,
    Tuple,
    Columns(usize),
}

impl Shape {
    fn width(self) -> usize {
        if let Shape::Columns(width) = self { width } else { 1 }
    }

    fn row(self, record: &Value) -> Vec<Value> {
        let fields = || match record {
            Value::Object(fields) => Vec::from_iter(fields.iter().map(|(_, value)| as_loaded(value))),
            Value::Array(fields) => fields.iter().map(as_loaded).collect(),
            single => vec![as_loaded(single)],
        };
        match self {
            Shape::Record => vec![record.clone()],
            Shape::Line => vec![record.as_str().map_or_else(|| record.to_string().into(), Value::from)],
            Shape::Tuple => vec![Value::tuple(fields())],
            Shape::Columns(width) => {
                fields().into_iter().chain(std::iter::repeat(Value::Null)).take(width).collect()
            }
        }
    }
}

/// As LOAD would find the value in a file.
fn as_loaded(value: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Array(_) | Value::Object(_) => crate::engine::convert::as_pig(value),
        simple => {
            let mut text = Vec::new();
            pig_text::write(simple, &mut text);
            Value::Bytes(Row::new(&text))
        }
    }
}

struct Reading {
    input: Input,
    location: String,
    shape: Shape,
}

impl Source for Reading {
    fn describe(&self) -> String {
        format!("records '{}'", self.location)
    }

    fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of_value(&(&self.location, self.shape))
    }

    fn width(&self) -> usize {
        self.shape.width()
    }

    fn select(&self, _: &[ColumnPath]) -> Option<Arc<dyn Source>> {
        None
    }

    fn files(&self) -> Result<Vec<InputFile>, RunError> {
        let stamp =
            lock(&self.input.0).pages.iter().fold(Fingerprint::default(), |so_far, it| so_far.then(it.1));
        Ok(vec![InputFile {
            terms: None,
            path: self.location.clone().into(),
            size: 0,
            stamp,
            changed: SystemTime::UNIX_EPOCH,
        }])
    }

    fn cut(&self, _: &InputFile, _: Cut) -> Result<Vec<Box<dyn Chunk>>, RunError> {
        let pages = lock(&self.input.0).pages.clone().into_iter().filter(|(records, _)| !records.is_empty());
        Ok(pages.map(|(records, name)| Box::new(Page { records, name, shape: self.shape }) as _).collect())
    }
}

struct Page {
    records: Arc<Vec<Value>>,
    name: Fingerprint,
    shape: Shape,
}

impl Chunk for Page {
    fn name(&self) -> Option<Fingerprint> {
        Some(self.name)
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let mut builder = BatchBuilder::new(self.shape.width());
        self.records.iter().for_each(|record| builder.push(self.shape.row(record), 1));
        receiver.rows(builder.take())
    }
}
