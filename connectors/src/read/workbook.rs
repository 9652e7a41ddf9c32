//! One sheet of an Excel workbook, as records under the names of its header.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use freshet_plan::format::CsvOptions;
use freshet_plan::source::{Chunk, Cut, Receiver};
use freshet_plan::value::Moment;
use freshet_plan::value::number::as_whole;
use freshet_plan::{BatchBuilder, Fault, Fingerprint, RunError, Text, Value};
use jiff::civil::DateTime;

use super::csv::{self, Oddity, spelling};
use super::stream::Stream;
use super::title::{self, Line};
use super::{Reading, names};
use crate::listing::unreadable;

/// The rows that decide where the header is.
const FIRST_ROWS: usize = 1000;

/// The cells that are not empty, by column.
type Cells = Vec<(u32, Value)>;

pub struct Sheet {
    pub name: String,
    /// By column.
    pub names: BTreeMap<u32, Text>,
    rows: Vec<Cells>,
    pub faults: Vec<Fault>,
}

impl Sheet {
    /// With `is_glance`, only the first rows.
    pub fn open(stream: &Stream, reading: &Reading, is_glance: bool) -> Result<Sheet, RunError> {
        let (wanted, options) = reading.workbook().expect("only a workbook has sheets");
        let file = stream.file().map_err(|error| unreadable(&stream.path, &error))?;
        let (most, mut faults) = (if is_glance { FIRST_ROWS } else { usize::MAX }, Vec::new());
        let read = catch_unwind(AssertUnwindSafe(|| read_cells(file, wanted, most, &mut faults)));
        let (name, mut rows) = read
            .unwrap_or_else(|_| Err("the workbook is damaged".to_owned()))
            .map_err(|cause| RunError::new(format!("{}: {cause}", stream.path.display())))?;
        rows.retain(|(number, _)| *number as usize >= options.skip.unwrap_or(0));
        let names = take_header(&mut rows, options, reading, &mut faults);
        Ok(Sheet { name, names, rows: rows.into_iter().map(|(_, cells)| cells).collect(), faults })
    }

    pub fn give(mut self, reading: &Reading, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        let paths = &reading.paths;
        self.amend(reading);
        self.faults.into_iter().for_each(|fault| receiver.warn(fault));
        let mut batch = BatchBuilder::new(paths.len());
        for mut cells in self.rows {
            cells.sort_by_key(|(column, _)| *column);
            let cell = |column| {
                cells.binary_search_by_key(column, |it| it.0).map_or(Value::Null, |at| cells[at].1.clone())
            };
            let record =
                Value::Object(self.names.iter().map(|(column, name)| (name.clone(), cell(column))).collect());
            batch.push(
                paths.iter().map(|path| path.keys.iter().fold(&record, |it, key| key.of(it)).clone()),
                1,
            );
            if batch.is_full() {
                receiver.rows(batch.take())?;
            }
        }
        if batch.is_empty() { Ok(()) } else { receiver.rows(batch.take()) }
    }

    /// Notes rows of totals, and reads marks as null in the columns that are mostly numbers.
    fn amend(&mut self, reading: &Reading) {
        let mut balance = BTreeMap::<u32, i64>::new();
        for (column, value) in self.rows.iter().flatten().filter(|(_, value)| !value.is_null()) {
            let is_mark = value.as_str().is_some_and(|text| spelling::is_null_mark(text.trim()));
            *balance.entry(*column).or_default() += if value.is_number() { 1 } else { -i64::from(!is_mark) };
        }
        let is_read = |column: &u32| self.names.get(column).is_some_and(|name| reading.reads(name));
        balance.retain(|column, numbers| *numbers > 0 && is_read(column));
        for row in &mut self.rows {
            let first = row.first().and_then(|(_, value)| value.as_str()).filter(|_| row.len() > 1);
            if first.is_some_and(|text| csv::starts_with_total(text.as_bytes(), |next| next == b':')) {
                self.faults.push(Oddity::Total.fault().with_example(&row[0].1));
            }
            for (_, value) in row.iter_mut().filter(|(column, _)| balance.contains_key(column)) {
                if value.as_str().is_some_and(|text| spelling::is_null_mark(text.trim())) {
                    self.faults.push(Oddity::NullMark.fault().with_example(&std::mem::take(value)));
                }
            }
        }
    }
}

/// The sheet's name, and the rows that are not empty, each with its number.
fn read_cells(
    file: std::fs::File,
    wanted: Option<&str>,
    most: usize,
    faults: &mut Vec<Fault>,
) -> Result<(String, Vec<(u32, Cells)>), String> {
    let failed = |error: calamine::XlsxError| format!("cannot be read as an Excel workbook: {error}");
    let mut workbook = Xlsx::new(BufReader::new(file)).map_err(failed)?;
    let sheets =
        Vec::from_iter(workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet));
    let listed = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str())).join("`, `");
    let visible = Vec::from_iter(sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible));
    let name = match wanted {
        Some(wanted) => sheets
            .iter()
            .find(|sheet| names::folded(&sheet.name) == names::folded(wanted))
            .ok_or_else(|| format!("there is no sheet `{wanted}`, only `{listed}`"))?,
        None => visible.first().ok_or("the workbook shows no sheet; name one with `sheet`")?,
    };
    let name = name.name.clone();
    if wanted.is_none() && visible.len() > 1 {
        faults.push(Fault::note(&format!(
            "the first of the sheets `{listed}` was read; `sheet` names another"
        )));
    }
    let (mut reader, mut rows) = (workbook.worksheet_cells_reader(&name).map_err(failed)?, BTreeMap::new());
    while rows.len() <= most
        && let Some(cell) = reader.next_cell().map_err(failed)?
    {
        let (row, column) = cell.get_position();
        let value = match cell.get_value() {
            DataRef::Empty | DataRef::SharedString("") => continue,
            DataRef::String(text) if text.is_empty() => continue,
            DataRef::Int(int) => Value::Int(*int),
            DataRef::Float(number) => as_whole(*number).map_or(Value::double(*number), Value::Int),
            DataRef::Bool(truth) => Value::Bool(*truth),
            DataRef::SharedString(text) => (*text).into(),
            DataRef::String(text) | DataRef::DurationIso(text) => text.as_str().into(),
            DataRef::DateTimeIso(text) => {
                text.trim_end_matches('Z').parse().map_or(text.as_str().into(), date)
            }
            DataRef::DateTime(time) => moment(time),
            DataRef::Error(error) => {
                let fault = Fault::new("a cell holds an error, and was read as null");
                faults.push(fault.with_example(&error.to_string().into()));
                Value::Null
            }
        };
        Cells::push(rows.entry(row).or_default(), (column, value));
    }
    Ok((name, rows.into_iter().collect()))
}

fn date(time: DateTime) -> Value {
    Value::Date(Moment::of_civil(time))
}

/// A date; or for a time of day or a duration, its text.
fn moment(time: &ExcelDateTime) -> Value {
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        let (millis, sign) = ((days.abs() * 86_400_000.0).round() as i64, if days < 0.0 { "-" } else { "" });
        let fraction = if millis % 1000 == 0 { String::new() } else { format!(".{:03}", millis % 1000) };
        let seconds = millis / 1000;
        return format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
            .into();
    }
    let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
    let civil = DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, 0);
    match civil.map(date) {
        Ok(Value::Date(moment)) if (0.0..2_958_466.0).contains(&days) => {
            Value::Date(Moment::from_millis(moment.millis() + i64::from(milli)))
        }
        _ => Value::double(days),
    }
}

fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string().trim_matches('"').to_owned(), str::to_owned)
}

/// Removes the header and what stands above it. A column that has values and no name is called by its letters.
fn take_header(
    rows: &mut Vec<(u32, Cells)>,
    options: &CsvOptions,
    reading: &Reading,
    faults: &mut Vec<Fault>,
) -> BTreeMap<u32, Text> {
    let expected = reading.expected_names();
    let left = rows.iter().take(FIRST_ROWS).flat_map(|(_, cells)| cells).map(|(column, _)| *column).min();
    let mut cells = BTreeMap::new();
    if options.header && !rows.is_empty() {
        let (mut lines, mut places) = (Vec::new(), Vec::new());
        for (place, (number, row)) in rows.iter().enumerate().take(FIRST_ROWS) {
            if place > 0 && rows[place - 1].0 + 1 < *number {
                lines.push(Line { cells: vec![String::new()], is_broken: false, starts_with_quote: false });
                places.push(place);
            }
            let mut texts = vec![String::new(); 2];
            for (column, value) in row {
                let at = (column - left.unwrap_or(0)).min(FIRST_ROWS as u32) as usize;
                texts.resize(texts.len().max(at + 1), String::new());
                texts[at] = text_of(value).trim().to_owned();
            }
            lines.push(Line { cells: texts, is_broken: false, starts_with_quote: false });
            places.push(place);
        }
        let found = title::header_of(&lines, &expected.iter().map(|name| names::folded(name)).collect());
        let place = found.filter(|_| options.skip.is_none()).map_or(0, |line| places[line]);
        faults.extend((place > 0).then(|| title::note(rows[place].0 as usize, "row")));
        cells.extend(rows[place].1.iter().map(|(column, value)| (*column, text_of(value))));
        rows.drain(..=place);
    }
    if let Some(columns) = &options.columns {
        cells = (left.unwrap_or(0)..).zip(columns.iter().map(Text::to_string)).collect();
    }
    for (column, _) in rows.iter().flat_map(|(_, cells)| cells) {
        cells.entry(*column).or_insert_with(|| letters(*column));
    }
    let texts = cells.values().map(|name| (name.as_str().into(), false)).collect();
    cells.into_keys().zip(names::of_header(texts, &expected, faults).0).collect()
}

fn letters(column: u32) -> String {
    let before = if column < 26 { String::new() } else { letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

/// A workbook can only be read from its start.
struct Whole {
    stream: Stream,
    reading: Arc<Reading>,
    name: Option<Fingerprint>,
    bytes_read: AtomicU64,
}

pub fn chunk(path: &Path, reading: Arc<Reading>, cut: Cut) -> Result<Box<dyn Chunk>, RunError> {
    let stream = Stream::of_bytes(path)?;
    let name =
        (cut == Cut::ByContent).then(|| stream.hash()).transpose()?.map(|hash| hash.then(reading.manner()));
    Ok(Box::new(Whole { stream, reading, name, bytes_read: AtomicU64::new(0) }))
}

impl Chunk for Whole {
    fn name(&self) -> Option<Fingerprint> {
        self.name
    }

    fn progress(&self) -> (u64, u64) {
        (self.bytes_read.load(Ordering::Relaxed), self.stream.size())
    }

    fn read(&self, receiver: &mut dyn Receiver) -> Result<(), RunError> {
        Sheet::open(&self.stream, &self.reading, false)?.give(&self.reading, receiver)?;
        self.bytes_read.store(self.stream.size(), Ordering::Relaxed);
        Ok(())
    }
}
