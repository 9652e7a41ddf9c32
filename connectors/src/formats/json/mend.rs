//! Reads a whole JSON text with broken records in it. Nothing but its layout tells where such a record ends.

use freshet_plan::json::{Cause, Error, skip_blanks};

use super::records::{Records, bad_record};
use crate::text::flaw::{Flaws, Halt};
use crate::text::framing::Framing;
use crate::text::quoting::rest_of_line;

pub fn read(text: &str, framing: Framing, mut records: Records, flaws: &mut Flaws) -> Result<(), Halt> {
    let bytes = text.as_bytes();
    let mut at = skip_blanks(bytes, 0);
    // A bracket too many makes an array seem to end early.
    let opens_lines = text[at..].starts_with("[\n") || text[at..].starts_with("[\r");
    let is_array = framing == Framing::JsonElements || (opens_lines && records.parse(text, at).is_err());
    records.forget();
    at += usize::from(is_array);
    loop {
        let before = at.saturating_sub(1);
        at = skip_blanks(bytes, at);
        if text[at..].trim_end() == if is_array { "]" } else { "" } {
            return records.flush();
        }
        let checked = |end: usize| {
            let offset = skip_blanks(bytes, end);
            match bytes.get(offset) {
                Some(b',') if is_array => Ok(offset + 1),
                None => Ok(offset),
                Some(b']') if is_array => Ok(offset),
                _ if is_array => Err(Error { offset, cause: Cause::ArrayComma }),
                Some(b',' | b':' | b']' | b'}') if !text[end..offset].contains('\n') => {
                    Err(Error { offset, cause: Cause::Trailing })
                }
                _ if offset > end || matches!(bytes[end - 1], b']' | b'}' | b'"') => Ok(offset),
                _ => Err(Error { offset, cause: Cause::Trailing }),
            }
        };
        match records.parse(text, at).and_then(checked) {
            Ok(next) => {
                records.keep()?;
                at = next;
            }
            Err(error) => {
                records.forget();
                let next = next_record(bytes, before, at, is_array);
                let end = at + text[at..next].trim_end().len();
                let error =
                    if error.offset > end { Error { offset: end, cause: Cause::Unfinished } } else { error };
                flaws.add(text, bad_record(text, at..end, error))?;
                if next == text.len() {
                    return records.flush();
                }
                at = next;
            }
        }
    }
}

/// Where reading can go on after the broken record at `start`. `before` is the comma or bracket that precedes it.
fn next_record(text: &[u8], before: usize, start: usize, is_array: bool) -> usize {
    let Some(&first) = text.get(start) else { return text.len() };
    let is_alike = |at: usize| match (first, text.get(at)) {
        (_, None | Some(b' ' | b'\t' | b'\n' | b'\r' | b']' | b'}' | b',')) => false,
        (b'{' | b'[', Some(&byte)) => byte == first,
        _ => true,
    };
    let indent = text[..start].iter().rev().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let starts_its_line = matches!(text[..start - indent].last(), None | Some(b'\n' | b'\r'));
    let found = if starts_its_line || !is_array {
        let indent = &text[start - if starts_its_line { indent } else { 0 }..start];
        let after = |&at: &usize| Some(rest_of_line(text, at, false)?.next);
        let lines = std::iter::successors(after(&start), after);
        lines
            .filter(|&line| text[line..].starts_with(indent))
            .map(|line| line + indent.len())
            .find(|&at| is_alike(at))
    } else {
        let comma = Framing::JsonElements.next_end(text, before, start + 1);
        comma.map(|comma| skip_blanks(text, comma + 1)).filter(|&at| is_alike(at))
    };
    let closing = text.trim_ascii_end().strip_suffix(b"]").filter(|rest| is_array && rest.len() > start);
    found.or(closing.map(<[u8]>::len)).unwrap_or(text.len())
}
