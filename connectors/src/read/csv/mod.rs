//! CSV: rows as objects whose fields are typed on their own.

mod cells;
mod dialect;
mod kinds;
pub mod spelling;
pub mod syntax;

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use freshet_plan::format::CsvOptions;
use freshet_plan::records::BadRecord;
use freshet_plan::source::Receiver;
use freshet_plan::{Column, ColumnPath, Key, RunError, Text, Value};

pub use self::cells::Oddity;
use self::cells::{Cells, Typing};
pub use self::dialect::{Dialect, detect};
use self::kinds::{Evidence, Kind};
use self::syntax::Syntax;
use super::Reading;
use super::flaw::{Flaw, Flaws, Stop};
use super::grid::{Grid, GridRow};
use super::stream::{HEAD, Stream};
use crate::listing::unreadable;

/// The fields of the first row, each with whether it is quoted; none if the text is blank.
pub fn header(text: &str, syntax: Syntax) -> Result<Vec<(Text, bool)>, Flaw> {
    let mut grid = Grid::default();
    if let Some(bad) = grid.split_csv(text.as_bytes(), syntax).into_iter().next() {
        return Err(Flaw::after(&text.as_bytes()[..bad.at], bad.cause));
    }
    let Some(&row) = grid.rows.iter().find(|&&row| !grid.line(row).is_empty()) else { return Ok(Vec::new()) };
    let fields = (0..row.width()).map(|index| syntax.content(&text[grid.field(row, index)]));
    Ok(fields.map(|(content, is_quoted)| ((*content).into(), is_quoted)).collect())
}

/// Whether the text has any of the separators that are detected.
pub fn holds_a_separator(text: &str) -> bool {
    text.bytes().any(|byte| dialect::DELIMITERS.contains(&byte))
}

/// Where the columns of a file are named, and where its rows are.
pub struct Heading {
    pub names: Vec<Text>,
    /// How many come before the unnamed columns at the end, which a record has only if it has a value there.
    pub named: usize,
    pub stream: Arc<Stream>,
    pub start: u64,
}

/// The columns of one file.
pub struct Table {
    pub heading: Heading,
    pub dialect: Dialect,
    decimal: Option<u8>,
    /// Those that the script casts to numbers.
    number_columns: Vec<Text>,
    has_listed_columns: bool,
    typings: Vec<Typing>,
    is_read: Vec<bool>,
    /// Whether the start of the file has a comma between digits that is no separator.
    may_have_commas: bool,
    /// Most files never need them.
    kinds: OnceLock<Result<Vec<Kind>, RunError>>,
    /// Set by a piece with anything that the first release read otherwise.
    pub has_amended: AtomicBool,
}

impl Table {
    pub fn new(
        heading: Heading,
        dialect: Dialect,
        options: &CsvOptions,
        reading: &Reading,
    ) -> io::Result<Self> {
        let mut table = Table {
            is_read: heading.names.iter().map(|name| reading.reads(name)).collect(),
            heading,
            dialect,
            decimal: options.decimal,
            number_columns: options.number_columns.clone(),
            has_listed_columns: options.columns.is_some(),
            typings: Vec::new(),
            may_have_commas: false,
            kinds: OnceLock::new(),
            has_amended: AtomicBool::new(false),
        };
        if table.dialect.syntax.delimiter != b',' {
            let text = table.head()?;
            let is_digit = |at: usize| text.get(at).is_some_and(u8::is_ascii_digit);
            table.may_have_commas =
                memchr::memchr_iter(b',', &text).any(|at| is_digit(at.wrapping_sub(1)) && is_digit(at + 1));
        }
        let is_odd = table.dialect.is_all_quoted || table.dialect.syntax.is_padded;
        let typing = |(column, name)| match options.text_columns.contains(name) {
            true if !options.number_columns.contains(name) => Typing::Verbatim,
            is_cast if is_cast || options.is_untyped => Typing::Respelled,
            _ if is_odd || table.minds_points(column) => Typing::Careful,
            _ => Typing::Plain,
        };
        table.typings = table.heading.names.iter().enumerate().map(typing).collect();
        Ok(table)
    }

    /// The whole lines after the header that lie in the first 1 MiB.
    fn head(&self) -> io::Result<Vec<u8>> {
        let Heading { stream, start, .. } = &self.heading;
        let mut head = stream.head(*start, HEAD.saturating_sub(*start as usize))?;
        if !head.is_whole {
            head.bytes.truncate(memchr::memrchr2(b'\n', b'\r', &head.bytes).unwrap_or(0));
        }
        Ok(head.bytes)
    }

    fn kinds(&self) -> Result<&[Kind], RunError> {
        let find = || {
            let stream = &self.heading.stream;
            let head = self.head().map_err(|error| unreadable(&stream.path, &error))?;
            // A flaw is met again when the rows are read.
            let text = stream.decoding.text(&head, &mut drop).unwrap_or_default();
            let (mut grid, mut columns) = (Grid::default(), vec![Evidence::default(); self.is_read.len()]);
            grid.split_csv(text.as_bytes(), self.dialect.syntax);
            let wanted =
                columns.iter_mut().enumerate().filter(|(at, _)| self.may_have_commas || self.is_read[*at]);
            for (column, evidence) in wanted {
                for &row in &grid.rows {
                    match self.dialect.syntax.content(&text[grid.field(row, column)]) {
                        (content, true)
                            if !self.dialect.is_all_quoted && !self.may_be_quoted_number(&content) =>
                        {
                            evidence.add_text()
                        }
                        (content, _) => evidence.add(content.trim_matches(' ')),
                    }
                }
            }
            Ok(kinds::of(&columns, self.may_have_commas))
        };
        self.kinds.get_or_init(find).as_deref().map_err(RunError::clone)
    }

    /// If the kinds cannot be had, [`Table::read`] fails.
    fn kind(&self, column: usize) -> Kind {
        self.kinds().map_or(Kind::Unknown, |kinds| kinds[column])
    }

    /// Whether `1.234` may be other than what JSON makes of it.
    fn minds_points(&self, column: usize) -> bool {
        let by_kind = || {
            self.may_have_commas
                && matches!(self.kind(column), Kind::Doubtful | Kind::Settled { point: b',', .. })
        };
        self.decimal.map_or_else(by_kind, |point| point == b',')
    }

    /// Whether the quotes around this text may be there only for a comma in a number.
    #[inline]
    fn may_be_quoted_number(&self, text: &str) -> bool {
        (self.dialect.syntax.delimiter == b',' || self.decimal.is_some())
            && matches!(text.as_bytes(), [b'-' | b'0'..=b'9', .., b'0'..=b'9'])
            && text.contains(',')
    }

    /// All but its bytes and the names that the rows of a piece depend on.
    pub fn recipe(&self) -> Result<String, RunError> {
        let columns = self.kinds()?.iter().zip(&self.typings).zip(&self.is_read);
        let read = Vec::from_iter(columns.filter(|(_, is_read)| **is_read));
        Ok(format!("{:?}", (&self.dialect, self.heading.named, &self.number_columns, read)))
    }

    /// The columns that have a decimal comma.
    pub fn with_decimal_comma(&self) -> impl Iterator<Item = &Text> {
        let names = self.heading.names.iter().enumerate();
        names.filter(|(at, _)| self.may_have_commas && self.kind(*at).has_decimal_comma()).map(|it| it.1)
    }

    pub fn read(
        &self,
        text: &str,
        paths: &[ColumnPath],
        grid: &mut Grid,
        flaws: &mut Flaws,
        receiver: &mut dyn Receiver,
    ) -> Result<(), Stop> {
        let (cells, Heading { names, named, .. }) = (Cells::new(self, text), &self.heading);
        let mut bad = grid.split_csv(text.as_bytes(), self.dialect.syntax);
        grid.retain(|row, line| {
            let is_usual = !matches!(text.as_bytes()[line.start], b' ' | b'"' | b'T' | b't' | b'G')
                && text.as_bytes()[line.start] != self.dialect.syntax.delimiter;
            (is_usual && row.width() <= names.len()) || self.keeps(row, text, line, &cells, &mut bad)
        });
        bad.sort_by_key(|bad| bad.at);
        bad.into_iter().try_for_each(|bad| flaws.add(text, bad))?;

        let grid = &*grid;
        let value = |row: GridRow, index: usize, typing| cells.value(grid.field(row, index), index, typing);
        let field = |row: GridRow, index: usize| match value(row, index, self.typings[index]) {
            empty if index >= *named && (empty.is_null() || empty.as_str() == Some("")) => Value::Missing,
            value => value,
        };
        let object = |row| {
            let fields = names.iter().enumerate();
            if *named < names.len() {
                return Value::object(fields.map(|(index, name)| (name.clone(), field(row, index))));
            }
            Value::Object(
                fields.map(|(index, name)| (name.clone(), value(row, index, self.typings[index]))).collect(),
            )
        };
        grid.emit(paths.len(), receiver, |column, rows| match &paths[column].keys[..] {
            [] => rows.iter().map(|&row| object(row)).collect(),
            [Key::Field(name), within @ ..]
                if let Some(index) = names.iter().position(|known| known == name) =>
            {
                if within.is_empty() && index < *named {
                    let typing = self.typings[index];
                    return rows.iter().map(|&row| value(row, index, typing)).collect();
                }
                let part = |field: Value| within.iter().fold(field, |it, key| key.of(&it).clone());
                rows.iter().map(|&row| part(field(row, index))).collect()
            }
            [Key::Presence, ..] => Column::constant(Value::Bool(true)),
            _ => Column::constant(Value::Missing),
        })?;
        self.has_amended.fetch_or(cells.has_amended.get(), Ordering::Relaxed);
        cells.report(receiver);
        self.kinds.get().map_or(Ok(()), |_| self.kinds().map(drop).map_err(Stop::Run))
    }

    /// For a row that may be empty, a total, or too long.
    #[inline(never)]
    fn keeps(
        &self,
        row: GridRow,
        text: &str,
        line: std::ops::Range<usize>,
        cells: &Cells,
        bad: &mut Vec<BadRecord>,
    ) -> bool {
        let (row_text, width) = (&text[line.clone()], self.heading.names.len());
        let Dialect { syntax: Syntax { delimiter, .. }, is_all_quoted, spare } = self.dialect;
        let is_empty =
            |field: &[u8]| field.iter().all(|it| *it == b' ') || (is_all_quoted && field == b"\"\"");
        let fields = || row_text.as_bytes().split(|byte| *byte == delimiter);
        if row_text.bytes().all(|byte| [delimiter, b' ', b'"'].contains(&byte)) && fields().all(is_empty) {
            // A lone delimiter is how one column holds null, since a blank line is skipped.
            if width == 1 && (row.width() == 1 || row_text.len() == 1) {
                return true;
            }
            cells.has_amended.set(true);
            if row.width() > 1 {
                cells.count(Oddity::SeparatorsOnly, row_text, None);
            }
            return false;
        }
        let is_long = row.width() > width
            && (row.width() > width + spare || !fields().rev().take(row.width() - width).all(is_empty));
        if is_long {
            let names = if self.has_listed_columns { "`columns`" } else { "the header" };
            let cause = format!("the row has {} fields, but {names} names {width}", row.width());
            bad.push(BadRecord { at: line.start, record: line, cause });
            return false;
        }
        let start = row_text.strip_prefix('"').unwrap_or(row_text).as_bytes();
        if width > 1 && starts_with_total(start, |next| [delimiter, b'"', b':'].contains(&next)) {
            cells.count(Oddity::Total, row_text, Some(row_text));
        }
        true
    }
}

/// Whether the text starts with a word for a total, and then ends or goes on with a byte that `may_follow`.
pub fn starts_with_total(text: &[u8], may_follow: impl Fn(u8) -> bool) -> bool {
    ["total", "totals", "grand total"].iter().any(|word| {
        text.split_at_checked(word.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(word.as_bytes()) && rest.first().is_none_or(|next| may_follow(*next))
        })
    })
}
