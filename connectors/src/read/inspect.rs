//! Looks at a file without running anything on it: for its fields, and for what `explain` shows.

mod lookalikes;

use std::collections::BTreeSet;
use std::sync::Arc;

use freshet_plan::fields::{FieldPath, Survey};
use freshet_plan::format::ReadFormat;
use freshet_plan::json::{Parser, Selection, skip_blanks};
use freshet_plan::source::{Cut, FieldType, InputFile, Receiver};
use freshet_plan::{Batch, ColumnPath, Fault, Key, RunError, Text, Value};

use self::lookalikes::Lookalikes;
use super::Reading;
use super::columns::folders;
use super::columns::kind::Kind;
use super::columns::terms::Terms;
use super::layout::{Layout, Opened};
use super::parquet::ParquetFile;
use super::stream::{HEAD, Stream};
use crate::listing::unreadable;

/// How many names of a file are kept, to find the one that a script misspells.
const MOST_NAMES: usize = 500;

fn layout(file: &InputFile, reading: Arc<Reading>) -> Result<Layout, RunError> {
    Layout::of(&Opened::of(&file.path, &reading)?, reading, Terms::of(file).as_ref())
}

/// The names of the file's columns, with their types if the format has any.
pub fn columns(file: &InputFile, reading: &Arc<Reading>) -> Result<Vec<(Text, FieldType)>, RunError> {
    let names = match &reading.format {
        ReadFormat::Parquet => return Ok(ParquetFile::open(&file.path, reading.clone(), None)?.columns()),
        ReadFormat::Csv(_) | ReadFormat::Workbook { .. } => layout(file, reading.clone())?
            .table
            .map_or_else(Vec::new, |table| table.names[..table.named].to_vec()),
        ReadFormat::Json | ReadFormat::JsonLines => {
            let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
            first_records(file, reading, HEAD, &mut |record| {
                let Value::Object(fields) = record else { return true };
                names.extend(
                    fields.iter().map(|(name, _)| name.clone()).filter(|name| seen.insert(name.clone())),
                );
                true
            })?;
            names
        }
        _ => Vec::new(),
    };
    let of_folders =
        Vec::from_iter(folders::of(&file.path).into_iter().map(|it| it.0).filter(|it| !names.contains(it)));
    Ok(names.into_iter().chain(of_folders).map(|name| (name, FieldType::Any)).collect())
}

/// Gives `take` the JSON records in the first bytes of a file, for as long as it wants more.
fn first_records(
    file: &InputFile,
    reading: &Reading,
    bytes: usize,
    take: &mut dyn FnMut(&Value) -> bool,
) -> Result<(), RunError> {
    let stream = Stream::of(&file.path, reading.encoding)?;
    let head = stream.head(0, bytes).map_err(|error| unreadable(&file.path, &error))?;
    // The last character may be cut short. Any other that is broken is refused when the records are read.
    let (text, mut parser) = (stream.encoding.decode_without_bom_handling(&head.bytes).0, Parser::default());
    let (whole, mut row) = (Selection::new([&[][..]]), [Value::Missing]);
    let mut at = 0;
    loop {
        at = skip_blanks(text.as_bytes(), at);
        at += usize::from(text[at..].starts_with(['[', ',']));
        match parser.select(&text, at, &whole, &mut row) {
            Ok(end) if take(&row[0]) => at = end,
            _ => return Ok(()),
        }
    }
}

/// The columns of a table are known once it is settled, so only JSON can lack a field here.
pub fn survey(file: &InputFile, reading: &Arc<Reading>) -> Result<Survey, RunError> {
    let mut keys = Lookalikes::new(reading.expected.iter().flat_map(|it| it.key_paths()).cloned());
    if !reading.is_json() {
        if keys.wants_more() {
            // What stops this reading is either its own end or a flaw that the run has met already.
            _ = first_keys(file, reading, &mut keys);
        }
        return Ok(Survey { lookalikes: keys.found(), ..Survey::default() });
    }
    let mut lacks = Vec::from_iter(reading.expected.iter().flat_map(|it| it.needed_paths()).cloned());
    lacks.retain(|path| folders::of(&file.path).iter().all(|(name, _)| path.first() != Some(name)));
    let (mut has, mut is_empty) = (BTreeSet::new(), true);
    first_records(file, reading, 64 << 10, &mut |record| {
        lacks.retain(|path| path.iter().fold(record, Value::field).is_missing());
        if !lacks.is_empty() {
            add_paths(record, &mut Vec::new(), &mut has);
        }
        keys.add(|_, path| path.iter().fold(record, Value::field));
        is_empty = false;
        !lacks.is_empty() || keys.wants_more()
    })?;
    if !lacks.is_empty() {
        is_empty &= !search(file, reading, &mut lacks)?;
    }
    let has = if lacks.is_empty() { Vec::new() } else { has.into_iter().collect() };
    Ok(Survey { lacks, has, is_empty, lookalikes: keys.found() })
}

fn first_keys(file: &InputFile, reading: &Reading, keys: &mut Lookalikes) -> Result<(), RunError> {
    let reading = Arc::new(reading.with_paths(keys.paths().map(column).collect()));
    if let ReadFormat::Parquet = reading.format {
        let first = ParquetFile::open(&file.path, reading, None)?.chunks(Cut::ByRange, Some(vec![0]))?;
        return first.iter().try_for_each(|chunk| chunk.read(keys));
    }
    let layout = layout(file, reading)?;
    _ = layout.read_all(layout.records()?, keys, |_, _| {});
    Ok(())
}

fn column(path: &FieldPath) -> ColumnPath {
    ColumnPath { column: 0, keys: path.iter().cloned().map(Key::Field).collect() }
}

fn add_paths(value: &Value, above: &mut FieldPath, paths: &mut BTreeSet<FieldPath>) {
    let Value::Object(fields) = value else { return };
    for (name, inner) in fields.iter() {
        if paths.len() < MOST_NAMES {
            above.push(name.clone());
            paths.insert(above.clone());
            add_paths(inner, above, paths);
            above.pop();
        }
    }
}

/// Reads on until each of the paths has been found, and removes those that were. Tells whether there is any record.
fn search(file: &InputFile, reading: &Reading, lacks: &mut Vec<FieldPath>) -> Result<bool, RunError> {
    let layout = layout(file, Arc::new(reading.with_paths(lacks.iter().map(column).collect())))?;
    let mut finder = Finder { is_found: vec![false; lacks.len()], has_rows: false };
    let outcome = layout.read_all(layout.records()?, &mut finder, |_, _| {});
    if finder.is_found.contains(&false) {
        outcome.map_err(|stop| layout.explain(stop))?;
    }
    let mut is_found = finder.is_found.into_iter();
    lacks.retain(|_| is_found.next() == Some(false));
    Ok(finder.has_rows)
}

struct Finder {
    is_found: Vec<bool>,
    has_rows: bool,
}

impl Receiver for Finder {
    fn rows(&mut self, batch: Batch) -> Result<(), RunError> {
        self.has_rows |= !batch.is_empty();
        for (is_found, column) in self.is_found.iter_mut().zip(&batch.columns) {
            *is_found = *is_found || (0..batch.len()).any(|row| !column.get(row).is_missing());
        }
        if self.is_found.contains(&false) { Ok(()) } else { Err(RunError::new("all fields were found")) }
    }

    fn warn(&mut self, _: Fault) {}
}

pub fn detected(file: &InputFile, reading: &Arc<Reading>) -> Result<Vec<String>, RunError> {
    if let ReadFormat::Parquet = reading.format {
        return Ok(vec![ParquetFile::open(&file.path, reading.clone(), None)?.describe()]);
    }
    let opened = Opened::of(&file.path, reading)?;
    let mut facts = opened
        .sheet
        .as_ref()
        .map_or_else(|| opened.stream.describe(), |it| vec![format!("sheet '{}'", it.name)]);
    if reading.table().is_none() {
        return Ok(facts);
    }
    let (layout, terms) = (Layout::of(&opened, reading.clone(), None)?, Terms::of(file).unwrap_or_default());
    let Some(table) = &layout.table else { return Ok(facts) };
    if opened.sheet.is_none() {
        facts.push(format!("delimiter '{}'", table.dialect.syntax.delimiter.escape_ascii()));
        facts.extend(terms.is_all_quoted.then(|| "every field quoted".to_owned()));
    }
    facts.extend((layout.skipped_lines > 0).then(|| format!("skip {}", layout.skipped_lines)));
    facts.extend(terms.end.map(|_| "a footer".to_owned()));
    let commas = terms.columns.iter().filter(|column| matches!(column.kind, Kind::Number(_, b',')));
    let commas = Vec::from_iter(commas.map(|column| column.name.as_str())).join(", ");
    facts.extend((!commas.is_empty()).then(|| format!("decimal ',' in {commas}")));
    let column = |name: &Text| match terms.columns.iter().find(|column| column.name == name.as_str()) {
        Some(column) => format!("{}: {}", column.name, column.kind.name()),
        None => name.to_string(),
    };
    facts.push(format!(
        "columns {}",
        Vec::from_iter(table.names[..table.named].iter().map(column)).join(", ")
    ));
    Ok(facts)
}
