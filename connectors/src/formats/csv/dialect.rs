//! Detects how a file of CSV is written: its separator, what stands above its header, and its quotes and spaces.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::io;

use super::names::{self, DELIMITERS};
use super::options::CsvOptions;
use super::title::{self, Line};
use crate::text::flaw::line_ends;
use crate::text::quoting::{CsvSyntax, rest_of_line};
use crate::text::stream::{HEAD, Head, TextStream};

/// The bytes and rows that are enough to see that a file is ordinary, and the rows that decide if it is not.
const GLANCE: (usize, usize) = (16 << 10, 16);
const MOST_ROWS: usize = 1000;

#[derive(Hash)]
pub struct CsvDialect {
    pub syntax: CsvSyntax,
    /// Whether the header suggests that every field has quotes, which would then say nothing about type.
    pub may_be_all_quoted: bool,
    /// Whether the text was made from a sheet, whose texts have quotes and whose other values have none.
    pub is_sheet: bool,
    /// How many empty fields the rows have beyond those of the header.
    pub spare: usize,
}

pub struct Detected {
    pub dialect: CsvDialect,
    /// The bytes and the lines above the header.
    pub start: u64,
    pub lines: usize,
    pub has_title: bool,
    /// The lines above a row that leaves the separator or the header in doubt, and the cause.
    pub doubt: Option<(usize, String)>,
}

/// `expected` holds the names that the script uses, folded.
pub fn detect(
    stream: &TextStream,
    options: &CsvOptions,
    expected: &BTreeSet<String>,
) -> io::Result<Detected> {
    let (mut start, mut lines) = skipped(stream, options.skip.unwrap_or(0))?;
    let mut head = stream.head(start, GLANCE.0)?;
    let mut given = Some(options.delimiter).filter(|_| options.is_delimiter_given);
    if let Some((delimiter, length)) =
        separator_line(&head.bytes).filter(|_| options.skip.is_none_or(|it| it == 0))
    {
        (start, lines, given) = (length as u64, 1, given.or(Some(delimiter)));
        head.bytes.drain(..length);
    }
    let usual = given.unwrap_or(options.delimiter);
    let others = DELIMITERS.into_iter().filter(|other| given.is_none() && *other != usual);
    let attempt = |head: &Head, delimiter, rows| Attempt::new(head, delimiter, rows, options, expected);

    let (mut best, mut rival) = (attempt(&head, usual, GLANCE.1), None);
    if !best.is_ordinary(&head, &Vec::from_iter(others.clone())) {
        head = stream.head(start, HEAD)?;
        let others = others.filter(|other| head.bytes.contains(other));
        let others = others.map(|other| attempt(&head, other, MOST_ROWS));
        (best, rival) = choose(attempt(&head, usual, MOST_ROWS), others.collect());
    }
    let header = best.header.map_or(0, |header| best.starts[header]);
    let has_title = best.lines[..best.header.unwrap_or(0)].iter().any(|line| !line.is_blank());
    let separators = rival.map(|rival| {
        let [taken, left] = [best.syntax.delimiter, rival]
            .map(|it| options.words("delimiter", &format!("'{}'", it.escape_ascii())));
        (header, format!("two separators fit equally well; name the right one with {taken} or {left}"))
    });
    let names = || {
        Some(title::doubt(&best.lines, best.header?, expected, options)?)
            .map(|(at, cause)| (best.starts[at], cause))
    };
    let doubt = separators.or_else(names).map(|(at, cause)| (lines + line_ends(&head.bytes[..at]), cause));

    // The first row alone decides these, so that the order of the others has no say.
    let first = rows(&head, header, best.syntax)
        .map(|(_, fields, _)| fields)
        .find(|it| it.concat().trim_ascii() != b"");
    let first = first.unwrap_or_default();
    let syntax = CsvSyntax { is_padded: best.syntax.is_padded && is_padded(&first), ..best.syntax };
    let may_be_all_quoted = options.quote && is_all_quoted(&first, options.header);
    let dialect = CsvDialect { syntax, may_be_all_quoted, is_sheet: false, spare: best.spare() };
    lines += line_ends(&head.bytes[..header]);
    Ok(Detected { dialect, start: start + header as u64, lines, has_title, doubt })
}

/// The length of the first lines, and how many of them there are.
fn skipped(stream: &TextStream, wanted: usize) -> io::Result<(u64, usize)> {
    let (mut length, mut lines, mut last) = (0, 0, 0);
    if wanted > 0 {
        for byte in io::Read::bytes(io::BufReader::new(stream.text(0)?)) {
            let byte = byte?;
            let ends_crlf = std::mem::replace(&mut last, byte) == b'\r' && byte == b'\n';
            if lines == wanted && !ends_crlf {
                break;
            }
            lines += usize::from(matches!(byte, b'\n' | b'\r') && !ends_crlf);
            length += 1;
        }
    }
    Ok((length, lines))
}

/// The separator that a first line such as `sep=;` tells Excel of, and the length of that line.
fn separator_line(text: &[u8]) -> Option<(u8, usize)> {
    let line = rest_of_line(text, 0, true)?;
    let words = &text[..line.end];
    let (word, &[delimiter, ref more @ ..]) = words.split_at_checked(4)? else { return None };
    let is_usable = (delimiter.is_ascii_punctuation() && delimiter != b'"') || b"\t ".contains(&delimiter);
    (word.eq_ignore_ascii_case(b"sep=") && is_usable && more.iter().all(|it| *it == delimiter))
        .then_some((delimiter, line.next))
}

/// Where a row starts, its fields, and whether it is broken.
type RawRow<'a> = (usize, Vec<&'a [u8]>, bool);

fn rows(head: &Head, mut at: usize, syntax: CsvSyntax) -> impl Iterator<Item = RawRow<'_>> {
    std::iter::from_fn(move || {
        let (text, mut starts) = (Some(&head.bytes).filter(|text| at < text.len())?, Vec::new());
        let record = syntax.scan(text, at, head.is_whole, |start| starts.push(start))?;
        starts.push(record.end + 1);
        let fields = starts.windows(2).map(|pair| &text[pair[0]..pair[1] - 1]);
        Some((std::mem::replace(&mut at, record.next), fields.collect(), record.flaw.is_some()))
    })
}

fn is_padded(fields: &[&[u8]]) -> bool {
    let later = fields.get(1..).unwrap_or_default();
    later.iter().all(|field| matches!(field, [] | [b' ' | b'"', ..]))
        && later.iter().any(|field| matches!(field, [b' ', _, ..]))
}

/// Quotes that every name needs anyway tell nothing of how the file was written.
fn is_all_quoted(fields: &[&[u8]], is_header: bool) -> bool {
    let is_needless = |field: &&[u8]| match field.trim_ascii() {
        [b'"', name @ .., b'"'] => !names::needs_quotes(&String::from_utf8_lossy(name)),
        _ => false,
    };
    fields.iter().all(|field| matches!(field.trim_ascii_start(), [] | [b'"', ..]))
        && if is_header { fields.iter().any(is_needless) } else { fields.len() > 1 }
}

/// The first rows under one separator.
struct Attempt {
    syntax: CsvSyntax,
    lines: Vec<Line>,
    starts: Vec<usize>,
    header: Option<usize>,
    /// The fields of the header, or the `columns`.
    width: usize,
    /// How many names the header has that the script uses.
    hits: usize,
}

impl Attempt {
    fn new(
        head: &Head,
        delimiter: u8,
        most: usize,
        options: &CsvOptions,
        expected: &BTreeSet<String>,
    ) -> Self {
        let syntax = CsvSyntax { delimiter, quote: options.quote, is_padded: delimiter != b' ' };
        let cell = |field: &[u8]| match syntax.content(&String::from_utf8_lossy(field)) {
            (content, true) => content.into_owned(),
            (content, false) => content.trim_matches(' ').to_owned(),
        };
        let line = |(start, fields, is_broken): RawRow| {
            let quotes = fields.iter().map(|field| options.quote && field.starts_with(b"\"")).collect();
            (start, Line { cells: fields.into_iter().map(cell).collect(), quotes, is_broken })
        };
        let (starts, lines): (Vec<_>, Vec<_>) = rows(head, 0, syntax).take(most).map(line).unzip();
        let header = match options.skip {
            _ if !options.header => None,
            Some(_) => lines.iter().position(|line| !line.is_blank()),
            None => title::header_of(&lines, expected),
        };
        let listed = options.columns.as_ref().map_or(0, Vec::len);
        let width = header.map_or(listed, |header| lines[header].cells.len());
        let hits = header.map_or(0, |header| lines[header].hits(expected));
        Attempt { syntax, lines, starts, header, width, hits }
    }

    fn rows(&self) -> impl Iterator<Item = &Line> {
        self.lines[self.header.map_or(0, |header| header + 1)..].iter().filter(|line| !line.is_blank())
    }

    fn spare(&self) -> usize {
        let length = self.rows().next().map_or(0, |row| row.cells.len());
        let is_alike = self.rows().all(|row| row.cells.len() == length && row.extent() <= self.width);
        if is_alike { length.saturating_sub(self.width) } else { 0 }
    }

    /// How well the rows fit the header, from 0 to 100. A short row counts half.
    fn fit(&self) -> usize {
        let width = self.width + self.spare();
        let points = |row: &Line| match row.cells.len() {
            length if row.is_broken || length == 1 || length > width => 0,
            length => 50 + 50 * usize::from(length == width),
        };
        let mean = self.rows().map(points).sum::<usize>().checked_div(self.rows().count());
        if self.is_header_cut() { mean.unwrap_or(100) } else { 0 }
    }

    /// Most rows must be cut too, or a stray separator would make two columns of one.
    fn is_plausible(&self) -> bool {
        let (cut, all) = (self.rows().filter(|row| row.cells.len() > 1).count(), self.rows().count());
        self.is_header_cut() && (2 * cut > all || all == 0) && (self.header.is_some() || self.fit() >= 50)
    }

    fn is_header_cut(&self) -> bool {
        self.width > 1 && self.header.is_none_or(|header| !self.lines[header].is_broken)
    }

    /// Whether rows were passed over that no blank line parts from the header.
    fn is_right_below_a_title(&self) -> bool {
        let above = self.header.and_then(|header| self.lines[..header].last());
        above.is_some_and(|line| !line.is_blank() && !line.is_comment())
    }

    fn is_ordinary(&self, head: &Head, other_delimiters: &[u8]) -> bool {
        let [first, _, ..] = &self.lines[..] else { return false };
        self.header.is_none_or(|header| header == 0)
            && self.fit() == 100
            && first.cells.iter().all(|cell| !cell.is_empty())
            && !first.is_comment()
            && self.lines.iter().all(|line| !line.is_blank())
            && !head.bytes[..self.starts[1]].iter().any(|byte| other_delimiters.contains(byte))
    }
}

/// The best attempt, and another separator if that fits as well.
fn choose(usual: Attempt, others: Vec<Attempt>) -> (Attempt, Option<u8>) {
    let rank = |it: &Attempt| (it.hits, it.fit(), !it.is_right_below_a_title(), it.width);
    let mut others = Vec::from_iter(others.into_iter().filter(Attempt::is_plausible).rev());
    others.sort_by_key(rank);
    let Some(other) = others.pop() else { return (usual, None) };
    let is_better = match other.hits.cmp(&usual.hits) {
        Ordering::Equal if usual.width < 2 => true,
        Ordering::Equal if usual.is_plausible() && other.is_right_below_a_title() => false,
        order => order.then(other.fit().cmp(&usual.fit())).is_gt(),
    };
    let (best, second) = if is_better { (other, others.pop()) } else { (usual, Some(other)) };
    let is_rival = |it: &Attempt| {
        (it.hits, it.fit()) == (best.hits, 100) && it.rows().next().is_some() && !it.is_right_below_a_title()
    };
    let rival = second.filter(is_rival).map(|it| it.syntax.delimiter);
    (best, rival)
}
