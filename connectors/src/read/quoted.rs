//! CSV as Pig's loaders see it: a tuple of bytes for each record, in which an empty field is empty and not null.

use freshet_plan::records::BadRecord;
use freshet_plan::source::Receiver;
use freshet_plan::{BatchBuilder, Row, Value};

use super::csv::syntax::rest_of_line;
use super::flaw::{Flaws, Stop};
use crate::formulas;

/// Without `multiline`, a quote must close on its line. `width` is 1, or 0 if the tuples are not needed.
pub fn read(
    whole: &str,
    delimiter: u8,
    multiline: bool,
    width: usize,
    flaws: &mut Flaws,
    to: &mut dyn Receiver,
) -> Result<(), Stop> {
    let (mut builder, mut fields, mut field) = (BatchBuilder::new(width), Vec::new(), Vec::new());
    let (text, mut at, mut start) = (whole.as_bytes(), 0, 0);
    while at < text.len() || !fields.is_empty() {
        if text.get(at) == Some(&b'"') {
            let Some(after) = quoted(text, at + 1, multiline, &mut field) else {
                let line = rest_of_line(text, at, true).expect("a whole text needs no more");
                let help =
                    "; if a field may have several lines, load it with CSVExcelStorage(',', 'YES_MULTILINE')";
                let cause = format!("a quote is never closed{}", if multiline { "" } else { help });
                flaws.add(whole, BadRecord { record: start..line.end, at, cause })?;
                (at, start, fields, field) = (line.next, line.next, Vec::new(), Vec::new());
                continue;
            };
            at = after;
        }
        let end =
            memchr::memchr3(delimiter, b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length);
        field.extend_from_slice(&text[at..end]);
        let guarded = field.starts_with(&[formulas::GUARD]).then(|| str::from_utf8(&field).ok()).flatten();
        fields.push(Value::Bytes(Row::new(
            guarded.map_or(&field, |text| formulas::unguarded(text).as_bytes()),
        )));
        field.clear();
        at = end + 1 + usize::from(text[end..].starts_with(b"\r\n"));
        if text.get(end) != Some(&delimiter) {
            builder.push([Value::tuple(fields.drain(..))], 1);
            start = at;
            if builder.is_full() {
                to.rows(builder.take())?;
            }
        }
    }
    Ok(to.rows(builder.take())?)
}

/// Adds the text from `at` to the closing quote to the field, and gives the place after that quote.
fn quoted(text: &[u8], mut at: usize, multiline: bool, field: &mut Vec<u8>) -> Option<usize> {
    loop {
        let stop = memchr::memchr3(b'"', b'\n', b'\r', &text[at..]).map_or(text.len(), |length| at + length);
        field.extend_from_slice(&text[at..stop]);
        let (byte, length) = match text[stop..] {
            [b'"', b'"', ..] => (b'"', 2),
            [b'"', ..] => return Some(stop + 1),
            _ if !multiline => return None,
            [] => return None,
            [b'\r', b'\n', ..] => (b'\n', 2),
            _ => (b'\n', 1),
        };
        field.push(byte);
        at = stop + length;
    }
}
