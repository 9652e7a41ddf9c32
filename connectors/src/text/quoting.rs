//! Scans one record with quoted fields. Unlike the quick scans, this finds where a broken record ends, and quotes that follow a space.

use std::borrow::Cow;

pub const NEVER_CLOSED: &str =
    "a quote is never closed; if quotes are ordinary text here, read with `quote false`";
pub const TEXT_FOLLOWS: &str =
    "text follows the quote that closes a field; if quotes are ordinary text here, read with `quote false`";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CsvSyntax {
    pub delimiter: u8,
    pub quote: bool,
    /// Whether spaces follow each delimiter.
    pub is_padded: bool,
}

pub struct Scanned {
    /// Before its line end.
    pub end: usize,
    pub next: usize,
    /// The start of the field at fault, and the cause. The record then ends with that line, so that an open quote
    /// takes no other row with it.
    pub flaw: Option<(usize, &'static str)>,
}

impl CsvSyntax {
    /// The record at `from`, with `field` told where each field starts. None if more text is needed, which cannot
    /// be if it `is_whole`.
    pub fn scan(
        self,
        text: &[u8],
        from: usize,
        is_whole: bool,
        mut field: impl FnMut(usize),
    ) -> Option<Scanned> {
        let mut at = from;
        loop {
            field(at);
            let is_space = |byte: &&u8| self.is_padded && at > from && **byte == b' ';
            let opening = at + text[at..].iter().take_while(is_space).count();
            if self.quote && text.get(opening) == Some(&b'"') {
                let spaces = |at: usize| {
                    text[at..].iter().take_while(|it| **it == b' ' && self.delimiter != b' ').count()
                };
                let after = after_closing_quote(text, opening).map(|after| after + spaces(after));
                match after.map(|after| (after, text.get(after))) {
                    None | Some((_, None)) if !is_whole => return None,
                    Some((after, next))
                        if next.is_none_or(|it| [self.delimiter, b'\n', b'\r'].contains(it)) =>
                    {
                        at = after;
                    }
                    _ => {
                        let line = rest_of_line(text, opening, is_whole)?;
                        let is_closed = after.is_some_and(|after| after <= line.end);
                        let cause = if is_closed { TEXT_FOLLOWS } else { NEVER_CLOSED };
                        return Some(Scanned { flaw: Some((at, cause)), ..line });
                    }
                }
            }
            match memchr::memchr3(self.delimiter, b'\n', b'\r', &text[at..]) {
                Some(length) if text[at + length] == self.delimiter => at += length + 1,
                _ => return rest_of_line(text, at, is_whole),
            }
        }
    }

    /// What follows the record at `from`.
    pub fn next_record(self, text: &[u8], from: usize) -> Option<usize> {
        let stop = from + memchr::memchr3(b'"', b'\n', b'\r', &text[from..])?;
        let record = if text[stop] == b'"' {
            self.scan(text, from, false, drop)
        } else {
            rest_of_line(text, stop, false)
        };
        Some(record?.next)
    }

    /// The content of a field, and whether it is quoted.
    #[inline]
    pub fn content(self, field: &str) -> (Cow<'_, str>, bool) {
        let field = if self.is_padded { field.trim_start_matches(' ') } else { field };
        match field
            .strip_prefix('"')
            .filter(|_| self.quote)
            .and_then(|rest| rest.trim_end_matches(' ').strip_suffix('"'))
        {
            Some(content) if content.contains('"') => (content.replace("\"\"", "\"").into(), true),
            Some(content) => (content.into(), true),
            None => (field.into(), false),
        }
    }
}

fn after_closing_quote(text: &[u8], opening: usize) -> Option<usize> {
    let mut at = opening;
    loop {
        at += 2 + memchr::memchr(b'"', &text[at + 1..])?;
        if text.get(at) != Some(&b'"') {
            return Some(at);
        }
    }
}

pub fn rest_of_line(text: &[u8], from: usize, is_whole: bool) -> Option<Scanned> {
    let end = memchr::memchr2(b'\n', b'\r', &text[from..]).map_or(text.len(), |length| from + length);
    let length = match text[end..] {
        [] | [b'\r'] if !is_whole => return None,
        [] => 0,
        [b'\r', b'\n', ..] => 2,
        _ => 1,
    };
    Some(Scanned { end, next: end + length, flaw: None })
}
