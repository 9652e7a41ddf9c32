//! Parses records of JSON: one a line, one after another, or the elements of one array.

use std::ops::Range;

use freshet_plan::json::{Cause, Error, Parser, Selection, skip_blanks};
use freshet_plan::records::BadRecord;
use freshet_plan::source::Receiver;
use freshet_plan::{BatchBuilder, Value};

use crate::text::flaw::{Flaw, Flaws, Halt};
use crate::text::masks::places;

pub fn read_lines(text: &str, mut records: Records, flaws: &mut Flaws) -> Result<(), Halt> {
    let mut next = 0;
    for end in places(text.as_bytes(), 0, [b'\n', b'\r']).chain([text.len()]) {
        let line = &text.as_bytes()[..end];
        let start = skip_blanks(line, std::mem::replace(&mut next, end + 1));
        if start == end {
            continue;
        }
        // The parser is quicker away from the end of its text, so it sees the line alone only after a failure.
        let value_end = match records.parse(text, start) {
            Ok(value_end) if value_end <= end => Ok(value_end),
            _ => records.parse(&text[..end], start),
        };
        let error = match value_end.map(|value_end| skip_blanks(line, value_end)) {
            Ok(offset) if offset < end => Error { offset, cause: Cause::Trailing },
            Ok(_) => {
                records.keep()?;
                continue;
            }
            Err(error) => error,
        };
        records.forget();
        flaws.add(text, bad_record(text, start..end, error))?;
    }
    records.flush()
}

pub fn read_values(text: &str, mut records: Records) -> Result<(), Halt> {
    let bytes = text.as_bytes();
    let mut start = skip_blanks(bytes, 0);
    while start < text.len() {
        let end = records.parse(text, start).map_err(|error| flaw(text, start, error))?;
        let next = skip_blanks(bytes, end);
        // Otherwise `1-2` would be two records.
        if next == end && end < text.len() && !matches!(bytes[end - 1], b']' | b'}' | b'"') {
            Err(flaw(text, start, Error { offset: end, cause: Cause::Trailing }))?;
        }
        records.keep()?;
        start = next;
    }
    records.flush()
}

/// The text starts with the array's bracket or with one of its commas.
pub fn read_elements(text: &str, is_last: bool, mut records: Records) -> Result<(), Halt> {
    let bytes = text.as_bytes();
    let broken = |offset, cause| Err(flaw(text, offset, Error { offset, cause }).into());
    let mut start = skip_blanks(bytes, 0);
    let is_first = bytes.get(start) == Some(&b'[');
    start = skip_blanks(bytes, start + 1);
    if !(is_first && bytes.get(start) == Some(&b']')) {
        loop {
            let end = match records.parse(text, start) {
                // The next piece starts with a comma, which is no value.
                Err(Error { cause: Cause::Unfinished, .. }) if !is_last => {
                    return broken(start, Cause::Value);
                }
                outcome => skip_blanks(bytes, outcome.map_err(|error| flaw(text, start, error))?),
            };
            records.keep()?;
            match bytes.get(end) {
                Some(b',') => start = skip_blanks(bytes, end + 1),
                Some(b']') => break start = end,
                Some(_) => return broken(end, Cause::ArrayComma),
                None if is_last => return broken(text.trim_end().len(), Cause::Unfinished),
                None => return records.flush(),
            }
        }
    }
    match skip_blanks(bytes, start + 1) {
        end if end == text.len() && is_last => records.flush(),
        end => broken(end, Cause::Trailing),
    }
}

#[cold]
fn flaw(text: &str, record_start: usize, error: Error) -> Flaw {
    let BadRecord { at, cause, .. } = bad_record(text, record_start..record_start, error);
    Flaw::after(&text.as_bytes()[..at], cause)
}

/// A record that never ends is blamed where it starts.
#[cold]
pub fn bad_record(text: &str, record: Range<usize>, error: Error) -> BadRecord {
    const REACH: usize = 24;
    let at = if error.cause == Cause::Unfinished { record.start } else { error.offset };
    let (before, after) = text.split_at(text.floor_char_boundary(at));
    let is_shown = |character: &char| !character.is_control();
    let lead: usize = before.chars().rev().take(REACH).take_while(is_shown).map(char::len_utf8).sum();
    let near = before[before.len() - lead..].chars().chain(after.chars().take(REACH).take_while(is_shown));
    let near = match near.collect::<String>().trim() {
        "" => String::new(),
        near => format!(", near `{near}`"),
    };
    BadRecord { record, at: before.len(), cause: format!("invalid JSON: {}{near}", error.cause) }
}

/// Gathers the selected parts of records into batches.
pub struct Records<'a> {
    parser: Parser,
    selection: &'a Selection,
    row: Vec<Value>,
    batch: BatchBuilder,
    receiver: &'a mut dyn Receiver,
}

impl<'a> Records<'a> {
    pub fn new(selection: &'a Selection, width: usize, receiver: &'a mut dyn Receiver) -> Self {
        let (row, batch) = (vec![Value::Missing; width], BatchBuilder::new(width));
        Records { parser: Parser::default(), selection, row, batch, receiver }
    }

    #[inline]
    pub fn parse(&mut self, text: &str, at: usize) -> Result<usize, Error> {
        self.parser.select(text, at, self.selection, &mut self.row)
    }

    /// Takes the record that was parsed last.
    #[inline]
    pub fn keep(&mut self) -> Result<(), Halt> {
        self.batch.push(self.row.iter_mut().map(|value| std::mem::replace(value, Value::Missing)), 1);
        if self.batch.is_full() { self.flush() } else { Ok(()) }
    }

    /// Drops what was parsed last.
    pub fn forget(&mut self) {
        self.row.fill(Value::Missing);
    }

    pub fn flush(&mut self) -> Result<(), Halt> {
        if self.batch.is_empty() { Ok(()) } else { Ok(self.receiver.rows(self.batch.take())?) }
    }
}
