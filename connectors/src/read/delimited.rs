//! Rows of the formats that nothing can quote: plain lines, and lines cut at a byte.

use std::borrow::Cow;

use freshet_plan::source::Receiver;
use freshet_plan::{ColumnPath, Fault, Key, Row, RunError, Text, Value};

use super::grid::{Grid, GridRow};

pub fn read_lines(text: &str, width: usize, grid: &mut Grid, to: &mut dyn Receiver) -> Result<(), RunError> {
    grid.split(text.as_bytes(), b'\n');
    grid.emit(width, to, |_, rows| {
        rows.iter().map(|&row| Text::of_part(text, grid.line(row)).into()).collect()
    })
}

/// A text and a byte to cut it at, such that lines with a tab are cut at tabs and the others at commas.
pub fn with_one_delimiter(text: &[u8]) -> (Cow<'_, [u8]>, u8) {
    if memchr::memchr(b'\t', text).is_none() {
        return (text.into(), b',');
    }
    let mut text = text.to_vec();
    for line in text.split_mut(|byte| matches!(byte, b'\n' | b'\r')).filter(|line| !line.contains(&b'\t')) {
        line.iter_mut().filter(|byte| **byte == b',').for_each(|comma| *comma = b'\t');
    }
    (text.into(), b'\t')
}

pub fn read(
    text: &[u8],
    delimiter: u8,
    width: Option<usize>,
    paths: &[ColumnPath],
    grid: &mut Grid,
    receiver: &mut dyn Receiver,
) -> Result<(), RunError> {
    grid.split(text, delimiter);
    let grid = &*grid;
    if let Some(width) = width.filter(|_| delimiter != b'\t' && memchr::memchr(b'"', text).is_some()) {
        let opens_quote = |field: &[u8]| field.starts_with(b"\"") && !field[1..].contains(&b'"');
        let is_cut_in_quotes = |row: &&GridRow| {
            row.width() > width && (0..width).any(|at| opens_quote(&text[grid.field(**row, at)]))
        };
        for &row in grid.rows.iter().filter(is_cut_in_quotes) {
            let cause = "PigStorage cut a quoted field at a delimiter, as Apache Pig does; CSVExcelStorage and AutoLoader mind quotes";
            receiver.warn(Fault::new(cause).with_example(&Value::Bytes(Row::new(&text[grid.line(row)]))));
        }
    }
    grid.emit(paths.len(), receiver, |column, rows| {
        let rows = rows.iter().copied();
        match (width, &paths[column]) {
            (Some(_), &ColumnPath { column, .. }) => rows.map(|row| field(text, grid, row, column)).collect(),
            (None, ColumnPath { keys, .. }) => {
                match keys[..] {
                    [Key::Index(index)] => {
                        let index = index as usize;
                        rows.map(|row| {
                            if index < row.width() { field(text, grid, row, index) } else { Value::Missing }
                        })
                        .collect()
                    }
                    _ => rows
                        .map(|row| Value::tuple((0..row.width()).map(|at| field(text, grid, row, at))))
                        .collect(),
                }
            }
        }
    })
}

#[inline(always)]
fn field(text: &[u8], grid: &Grid, row: GridRow, index: usize) -> Value {
    let place = grid.field(row, index);
    if place.is_empty() {
        Value::Null
    } else {
        Value::Bytes(Row::of_start(&text[place.start..], place.len()))
    }
}
