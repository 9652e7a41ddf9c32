//! Looks at a file without running anything on it: for its fields, and for what `explain` shows.

mod lookalikes;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use freshet_plan::fields::{FieldPath, Survey};
use freshet_plan::format::{CsvOptions, ReadFormat};
use freshet_plan::json::{Parser, Selection, skip_blanks};
use freshet_plan::source::{Cut, FieldType, Receiver};
use freshet_plan::{Batch, ColumnPath, Fault, Key, RunError, Text, Value};

use self::lookalikes::Lookalikes;
use super::Reading;
use super::layout::Layout;
use super::parquet::ParquetFile;
use super::stream::{HEAD, Stream};
use super::workbook::Sheet;
use crate::listing::unreadable;

/// How many names of a file are kept, to find the one that a script misspells.
const MOST_NAMES: usize = 500;

pub fn columns(path: &Path, reading: &Arc<Reading>) -> Result<Vec<(Text, FieldType)>, RunError> {
    let names = match &reading.format {
        ReadFormat::Parquet => return Ok(ParquetFile::open(path, reading.clone())?.columns()),
        ReadFormat::Workbook { .. } => {
            Sheet::open(&Stream::of_bytes(path)?, reading, true)?.names.into_values().collect()
        }
        ReadFormat::Csv(CsvOptions { columns: Some(names), .. }) => names.clone(),
        ReadFormat::Csv(_) => {
            let heading = Layout::of(path, reading.clone())?.table.map(|table| table.heading);
            heading.map_or_else(Vec::new, |heading| heading.names[..heading.named].to_vec())
        }
        ReadFormat::Json | ReadFormat::JsonLines => {
            let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
            first_records(path, HEAD, &mut |record| {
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
    Ok(names.into_iter().map(|name| (name, FieldType::Any)).collect())
}

/// Gives `take` the JSON records in the first bytes of a file, for as long as it wants more.
fn first_records(path: &Path, bytes: usize, take: &mut dyn FnMut(&Value) -> bool) -> Result<(), RunError> {
    let head = Stream::of(path, None)?.head(0, bytes).map_err(|error| unreadable(path, &error))?;
    let (text, mut parser) = (String::from_utf8_lossy(&head.bytes), Parser::default());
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

pub fn survey(path: &Path, reading: &Arc<Reading>) -> Result<Survey, RunError> {
    let mut lacks = Vec::from_iter(reading.expected.iter().flat_map(|it| it.needed_paths()).cloned());
    let mut keys = Lookalikes::new(reading.expected.iter().flat_map(|it| it.key_paths()).cloned());
    let (mut has, mut is_empty) = (BTreeSet::new(), true);
    if matches!(reading.format, ReadFormat::Json | ReadFormat::JsonLines) {
        first_records(path, 64 << 10, &mut |record| {
            lacks.retain(|path| path.iter().fold(record, Value::field).is_missing());
            if !lacks.is_empty() {
                add_paths(record, &mut Vec::new(), &mut has);
            }
            keys.add(|_, path| path.iter().fold(record, Value::field));
            is_empty = false;
            !lacks.is_empty() || keys.wants_more()
        })?;
        if !lacks.is_empty() {
            is_empty &= !search(path, reading, &mut lacks)?;
        }
    } else {
        let columns = columns(path, reading)?;
        is_empty = columns.is_empty();
        if keys.wants_more() {
            // What stops this reading is either its own end or a flaw that the run has met already.
            _ = first_keys(path, reading, &mut keys);
        }
        lacks.retain(|path| !holds(&columns, path));
        for (name, ty) in columns.iter().take(MOST_NAMES) {
            has.insert(vec![name.clone()]);
            let FieldType::Record(fields) = ty else { continue };
            has.extend(fields.iter().map(|(inner, _)| vec![name.clone(), inner.clone()]));
        }
    }
    let has = if lacks.is_empty() { Vec::new() } else { has.into_iter().collect() };
    Ok(Survey { lacks, has, is_empty, lookalikes: keys.found() })
}

fn first_keys(path: &Path, reading: &Reading, keys: &mut Lookalikes) -> Result<(), RunError> {
    let reading = Arc::new(reading.with_paths(keys.paths().map(column).collect()));
    match reading.format {
        ReadFormat::Parquet => {
            let first = ParquetFile::open(path, reading)?.chunks(Cut::ByRange, Some(vec![0]))?;
            first.iter().try_for_each(|chunk| chunk.read(keys))
        }
        ReadFormat::Workbook { .. } => {
            Sheet::open(&Stream::of_bytes(path)?, &reading, true)?.give(&reading, keys)
        }
        _ => {
            let layout = Layout::of(path, reading)?;
            _ = layout.read_all(layout.records()?, keys, |_, _| {});
            Ok(())
        }
    }
}

fn column(path: &FieldPath) -> ColumnPath {
    ColumnPath { column: 0, keys: path.iter().cloned().map(Key::Field).collect() }
}

/// Whether the path leads to a column, or into one whose type does not rule it out.
fn holds(columns: &[(Text, FieldType)], path: &[Text]) -> bool {
    let Some((first, rest)) = path.split_first() else { return true };
    columns.iter().any(|(name, ty)| match ty {
        FieldType::Record(fields) => name == first && holds(fields, rest),
        _ => name == first,
    })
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
fn search(path: &Path, reading: &Reading, lacks: &mut Vec<FieldPath>) -> Result<bool, RunError> {
    let layout = Layout::of(path, Arc::new(reading.with_paths(lacks.iter().map(column).collect())))?;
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

pub fn detected(path: &Path, reading: &Arc<Reading>) -> Result<Vec<String>, RunError> {
    let listed = |names: &mut dyn Iterator<Item = &Text>| Vec::from_iter(names.map(Text::as_str)).join(", ");
    match &reading.format {
        ReadFormat::Parquet => return Ok(vec![ParquetFile::open(path, reading.clone())?.describe()]),
        ReadFormat::Workbook { .. } => {
            let sheet = Sheet::open(&Stream::of_bytes(path)?, reading, true)?;
            return Ok(vec![
                format!("sheet '{}'", sheet.name),
                format!("columns {}", listed(&mut sheet.names.values())),
            ]);
        }
        _ => {}
    }
    let mut facts = Stream::of(path, reading.encoding)?.describe();
    let ReadFormat::Csv(_) = reading.format else { return Ok(facts) };
    let layout = Layout::of(path, reading.clone())?;
    let Some(table) = &layout.table else { return Ok(facts) };
    let commas = listed(&mut table.with_decimal_comma());
    facts.push(format!("delimiter '{}'", table.dialect.syntax.delimiter.escape_ascii()));
    facts.extend((layout.skipped_lines > 0).then(|| format!("skip {}", layout.skipped_lines)));
    facts.extend(table.dialect.syntax.is_padded.then(|| "spaces after separators".to_owned()));
    facts.extend(table.dialect.is_all_quoted.then(|| "every field quoted".to_owned()));
    facts.extend((!commas.is_empty()).then(|| format!("decimal ',' in {commas}")));
    facts.push(format!("columns {}", listed(&mut table.heading.names[..table.heading.named].iter())));
    Ok(facts)
}
