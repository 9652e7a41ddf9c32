//! Turns one sheet into CSV with a line for each row. Texts get quotes, and all other values their plain spelling.

use std::collections::{BTreeMap, BTreeSet};
use std::io::BufReader;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use freshet_plan::limits::size_text;
use freshet_plan::value::date::{self, Moment};
use freshet_plan::value::number::as_whole;
use freshet_plan::{RunError, Text, Value};
use jiff::civil::DateTime;

use crate::columns::names;
use crate::formats::csv::file::Sheet;
use crate::formats::csv::table::LINE_BREAK;
use crate::location::{name_of, unreadable};
use crate::request::ReadRequest;
use crate::store::{Held, Object, Seekable, changed};
use crate::text::stream::TextStream;

/// A sheet is held in memory, and so may unpack to only so many times the longest record.
const MOST_RECORDS: usize = 16;

/// The text of each cell that is not empty, by row and column.
type Cells = BTreeMap<(u32, u32), String>;

type Book = Xlsx<BufReader<Seekable>>;

/// The sheet that the script names, or else the first that is visible. `listed` are the script's names for its columns.
pub fn open(
    request: &ReadRequest,
    listed: Option<&[Text]>,
    path: &Path,
) -> Result<(TextStream, Option<Sheet>), RunError> {
    let (object, limit) = (request.store.open(path)?, MOST_RECORDS * request.sizes.max_record);
    let read = catch_unwind(AssertUnwindSafe(|| read(&object, request.spec.text("sheet"), listed, limit)));
    if !object.is_untouched() {
        return Err(unreadable(path, &changed()));
    }
    let (text, sheet) = read
        .unwrap_or_else(|_| Err("the workbook is damaged".to_owned()))
        .map_err(|cause| RunError::new(format!("{}: {cause}", name_of(path))))?;
    Ok((TextStream::plain(path, Arc::new(Held(text.into_bytes().into()))), Some(sheet)))
}

fn read(
    object: &Arc<dyn Object>,
    wanted: Option<&str>,
    names: Option<&[Text]>,
    limit: usize,
) -> Result<(String, Sheet), String> {
    let bytes = || BufReader::new(Seekable::at(object, 0));
    let unpacked = zip::ZipArchive::new(bytes()).map_err(failed)?.decompressed_size();
    if unpacked.is_some_and(|bytes| bytes > limit as u128) {
        return Err(too_big(limit));
    }
    let mut workbook = Xlsx::new(bytes()).map_err(failed)?;
    let sheets = Vec::from_iter(
        workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet).cloned(),
    );
    let listed = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.as_str())).join("`, `");
    let visible = Vec::from_iter(sheets.iter().filter(|sheet| sheet.visible == SheetVisible::Visible));
    let name = match wanted {
        Some(wanted) => sheets
            .iter()
            .find(|sheet| names::folded(&sheet.name) == names::folded(wanted))
            .ok_or_else(|| format!("there is no sheet `{wanted}`, only `{listed}`"))?,
        None => visible.first().ok_or("the workbook shows no sheet; name one with `sheet`")?,
    };
    let cells = cells_of(&mut workbook, &name.name, limit)?;
    let mut columns = Vec::from_iter(BTreeSet::from_iter(cells.keys().map(|(_, column)| *column)));
    let has_others = wanted.is_none() && visible.len() > 1;
    if has_others && columns.len() < 2 {
        return Err(format!("the first of the sheets `{listed}` may hold no table; name one with `sheet`"));
    }
    if let (Some(names), Some(&first), Some(&last)) = (names, columns.first(), columns.last()) {
        columns = Vec::from_iter(first..(last + 1).max(first + names.len() as u32));
    }
    let note =
        has_others.then(|| format!("the first of the sheets `{listed}` was read; `sheet` names another"));
    let letters = columns.iter().copied().map(letters).collect();
    Ok((text_of(&cells, &columns, limit)?, Sheet { name: name.name.clone(), note, letters }))
}

fn failed(error: impl std::fmt::Display) -> String {
    format!("cannot be read as an Excel workbook: {error}")
}

fn too_big(limit: usize) -> String {
    let limit = size_text(limit);
    format!(
        "the workbook unpacks to more than {limit}, which is {MOST_RECORDS} times --max-record; save the sheet as CSV"
    )
}

fn cells_of(workbook: &mut Book, sheet: &str, limit: usize) -> Result<Cells, String> {
    /// About what a cell takes in memory besides its text.
    const CELL_BYTES: usize = 32;
    let (mut cells, mut bytes, mut has_blanks) = (Cells::new(), 0, false);
    let mut add = |cells: &mut Cells, place, text: String| {
        bytes += CELL_BYTES + text.len();
        cells.insert(place, text);
        if bytes > limit { Err(too_big(limit)) } else { Ok(()) }
    };
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(failed)?;
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(failed)? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        has_blanks |= *cell.get_value() == DataRef::Empty;
        if let Some(text) = field(cell.get_value(), format.map_or("", |it| &it.format_code)) {
            add(&mut cells, cell.get_position(), text)?;
        }
    }
    drop(reader);
    if has_blanks {
        refuse_formulas_without_values(workbook, sheet)?;
    }
    for range in workbook.merge_cells_by_sheet_name(sheet).map_err(failed)? {
        // Each row of a merged range shows its value. Its further columns stay empty, as those of a title do.
        if let Some(text) = cells.get(&range.start).cloned() {
            (range.start.0 + 1..=range.end.0)
                .try_for_each(|row| add(&mut cells, (row, range.start.1), text.clone()))?;
        }
    }
    Ok(cells)
}

fn refuse_formulas_without_values(workbook: &mut Book, sheet: &str) -> Result<(), String> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(failed)?;
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(failed)? {
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            let (row, column) = (cell.pos.0 + 1, letters(cell.pos.1));
            return Err(format!(
                "the formula in {column}{row} has no saved value; open the workbook in a spreadsheet program and save it"
            ));
        }
    }
    Ok(())
}

/// The field of CSV for a cell that has this number format, unless it is empty.
fn field(value: &DataRef, format: &str) -> Option<String> {
    let quoted = |text: &str| {
        let text = text
            .trim_matches(' ')
            .replace('"', "\"\"")
            .replace("\r\n", "\n")
            .replace(['\n', '\r'], &LINE_BREAK.to_string());
        (!text.is_empty()).then(|| format!("\"{text}\""))
    };
    let number = |number: f64| match as_whole(number) {
        // Postcodes are kept as numbers, and shown with their zeros by such a format.
        Some(int) if format.starts_with("00") && format.bytes().all(|it| it == b'0') => {
            format!("{int:0width$}", width = format.len())
        }
        Some(int) => int.to_string(),
        None => Value::from(number).to_string(),
    };
    match value {
        DataRef::Empty => None,
        DataRef::Int(int) => Some(int.to_string()),
        DataRef::Float(float) => Some(number(*float)),
        DataRef::Bool(truth) => Some(truth.to_string()),
        DataRef::SharedString(text) => quoted(text),
        DataRef::String(text) | DataRef::DurationIso(text) | DataRef::DateTimeIso(text) => quoted(text),
        DataRef::DateTime(time) if shows_digits(format) => Some(number(time.as_f64())),
        DataRef::DateTime(time) => Some(moment(time).unwrap_or_else(|| number(time.as_f64()))),
        DataRef::Error(error) => quoted(&error.to_string()),
    }
}

/// Whether a number format has a place for digits, so that any letters in it are a unit and no parts of a date.
fn shows_digits(format: &str) -> bool {
    let (mut letters, mut last) = (format.chars().take_while(|it| *it != ';'), ' ');
    while let Some(letter) = letters.next() {
        match letter {
            '"' => _ = letters.find(|it| *it == '"'),
            '[' => last = letters.by_ref().take_while(|it| *it != ']').last().unwrap_or(last),
            '\\' | '_' | '*' => _ = letters.next(),
            // These are the fractions of a second.
            '.' | '0' if last.eq_ignore_ascii_case(&'s') => {}
            '0' | '#' | '?' => return true,
            _ => last = letter,
        }
    }
    false
}

/// A date, a time of day or a duration. None if it lies outside the calendar.
fn moment(time: &ExcelDateTime) -> Option<String> {
    let days = time.as_f64();
    if time.is_duration() || (0.0..1.0).contains(&days) {
        let (millis, sign) = ((days.abs() * 86_400_000.0).round() as i64, if days < 0.0 { "-" } else { "" });
        let fraction = if millis % 1000 == 0 { String::new() } else { format!(".{:03}", millis % 1000) };
        let seconds = millis / 1000;
        return Some(format!(
            "{sign}{:02}:{:02}:{:02}{fraction}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        ));
    }
    let (year, month, day, hour, minute, second, milli) =
        (0.0..2_958_466.0).contains(&days).then(|| time.to_ymd_hms_milli())?;
    let civil =
        DateTime::new(year as i16, month as i8, day as i8, hour as i8, minute as i8, second as i8, 0).ok()?;
    Some(date::format(Moment::of_civil(civil).plus(i64::from(milli) * date::MILLISECOND)?))
}

fn text_of(cells: &Cells, columns: &[u32], limit: usize) -> Result<String, String> {
    let (mut text, mut lines) = (String::new(), 0);
    for row in BTreeSet::from_iter(cells.keys().map(|(row, _)| *row)) {
        if text.len() + (row - lines) as usize > limit {
            return Err(too_big(limit));
        }
        text.extend(std::iter::repeat_n('\n', (row - lines) as usize));
        for (place, column) in columns.iter().enumerate() {
            text.extend([
                if place > 0 { "," } else { "" },
                cells.get(&(row, *column)).map_or("", String::as_str),
            ]);
        }
        lines = row;
    }
    Ok(text + "\n")
}

fn letters(column: u32) -> String {
    let before = if column < 26 { String::new() } else { letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}
