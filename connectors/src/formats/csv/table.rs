//! Tells the rows of one file that may be records from the others, and looks into their cells.

use std::borrow::Cow;

use freshet_plan::Text;
use freshet_plan::format::Declared;
use freshet_plan::records::BadRecord;

use super::dialect::CsvDialect;
use super::options::CsvOptions;
use super::title::starts_a_comment;
use crate::columns::marks::Marks;
use crate::columns::names::folded;
use crate::text::grid::{Grid, GridRow};

/// Stands for a line break within a cell of a sheet, so that lines are counted as rows are. XML cannot hold it.
pub const LINE_BREAK: char = '\u{ffff}';

/// What a row of totals is called. The first few are the name of nothing else.
const TOTAL_LABELS: [&str; 17] = [
    "grand total",
    "subtotal",
    "sub-total",
    "gesamtergebnis",
    "zwischensumme",
    "total",
    "totals",
    "sum",
    "summe",
    "gesamt",
    "insgesamt",
    "totaal",
    "totale",
    "Итого",
    "合计",
    "总计",
    "合計",
];
const CERTAIN_LABELS: usize = 5;

/// How surely the first text of a row calls it a total.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Label {
    /// `Total sales` or `North total`, but also `Total Wine`.
    Partial,
    Plain,
    Certain,
}

impl Label {
    pub fn of(text: &str) -> Option<Label> {
        let text = text.trim_end_matches([':', ' ']);
        let is_total = |part: Option<&str>, word: &str| part.is_some_and(|it| it.eq_ignore_ascii_case(word));
        match TOTAL_LABELS.iter().position(|label| label.eq_ignore_ascii_case(text)) {
            Some(place) => Some(if place < CERTAIN_LABELS { Label::Certain } else { Label::Plain }),
            None => (is_total(text.get(..6), "total ")
                || is_total(text.get(text.len().wrapping_sub(6)..), " total"))
            .then_some(Label::Partial),
        }
    }
}

/// Whether a row that starts with this text, without quotes, could be taken for a row of totals.
pub fn is_called_a_total(text: &str) -> bool {
    Label::of(text).is_some()
}

/// Whether a text that stands alone in its row reads like a remark on the table.
pub fn is_remark(text: &str) -> bool {
    starts_a_comment(text) || text.starts_with("```") || text.ends_with(" rows)") || text.contains(": ")
}

/// A field without its quotes, or else without the spaces around it.
pub struct Cell<'a> {
    pub text: Cow<'a, str>,
    pub is_quoted: bool,
}

/// What holds for all rows of one file, whatever the types of its columns are.
pub struct CsvTable {
    pub names: Vec<Text>,
    /// How many come before the unnamed columns at the end.
    pub named: usize,
    pub dialect: CsvDialect,
    pub options: CsvOptions,
    /// The header as it is written, folded.
    header: Vec<String>,
    /// The bytes with which a row that is no plain record can start.
    odd_starts: [bool; 256],
}

/// What else a piece holds than records.
#[derive(Default)]
pub struct Others {
    pub bad: Vec<BadRecord>,
    /// Whether a row that was kept may be a total or a remark.
    pub has_suspect: bool,
}

impl CsvTable {
    pub fn new(
        names: Vec<Text>,
        named: usize,
        header: &[Text],
        dialect: CsvDialect,
        options: &CsvOptions,
    ) -> Self {
        let header = Vec::from_iter(header.iter().take(named).map(|cell| folded(cell)));
        let mut odd_starts = std::array::from_fn(|byte| byte >= 128);
        let words = TOTAL_LABELS.into_iter().chain(header.first().map(String::as_str));
        for byte in words.filter_map(|word| word.bytes().next()).chain([b' ', b'"', dialect.syntax.delimiter])
        {
            odd_starts[usize::from(byte)] = true;
            odd_starts[usize::from(byte.to_ascii_uppercase())] = true;
        }
        CsvTable { names, named, dialect, options: options.clone(), header, odd_starts }
    }

    /// The type that the script gives the field of this number.
    pub fn declared(&self, field: usize) -> Option<&Declared> {
        self.options.declared(&self.names[field])
    }

    #[inline]
    pub fn cell<'a>(&self, field: &'a str) -> Cell<'a> {
        match self.dialect.syntax.content(field) {
            (Cow::Borrowed(text), false) => Cell { text: text.trim_matches(' ').into(), is_quoted: false },
            (text, is_quoted) => Cell { text, is_quoted },
        }
    }

    #[inline]
    pub fn marks(&self, cell: &Cell) -> Marks {
        let marks = Marks::of(cell.text.trim_matches(' '), self.options.nulls.as_deref());
        match (cell.is_quoted, self.dialect.is_sheet) {
            (false, false) | (true, true) => marks,
            (false, true) if marks.has(Marks::OPEN | Marks::BARE_EXPONENT) => {
                Marks::FRACTION | Marks::NEEDS_PERIOD
            }
            (false, true) => marks,
            (true, false) => {
                let needs_quotes = cell.text.contains(',')
                    && (self.dialect.syntax.delimiter == b',' || self.options.decimal.is_some());
                // Quotes keep a mark for null as text, in a column that has nothing else.
                let is_kept = marks.without(Marks::NULL) == Marks::NONE && !self.dialect.may_be_all_quoted;
                marks
                    | Marks::NA.when(is_kept)
                    | Marks::QUOTED.when(marks.has(Marks::NUMBERS | Marks::BOOL) && !needs_quotes)
            }
        }
    }

    pub fn cells<'a>(
        &'a self,
        text: &'a str,
        grid: &'a Grid,
        row: GridRow,
    ) -> impl Iterator<Item = Cell<'a>> {
        (0..row.width()).map(move |index| self.cell(&text[grid.field(row, index)]))
    }

    /// Cuts a piece into the grid, and leaves only the rows there that may be records.
    pub fn split(&self, text: &str, grid: &mut Grid) -> Others {
        let (bytes, syntax) = (text.as_bytes(), self.dialect.syntax);
        let mut others = Others { bad: grid.split_csv(bytes, syntax), has_suspect: false };
        let may_merge_rows = !self.options.is_quote_given
            && matches!(syntax.delimiter, b'\t' | b'|')
            && memchr::memchr(b'"', bytes).is_some();
        grid.retain(|grid, row| {
            let first = grid.field(row, 0);
            let is_plain = row.width() == self.names.len()
                && !self.odd_starts[usize::from(bytes[first.start])]
                && !matches!(bytes[first.end - 1], b'l' | b'L' | b':' | b' ');
            (is_plain && !may_merge_rows) || self.keeps(text, grid, row, may_merge_rows, &mut others)
        });
        others.bad.sort_by_key(|bad| bad.at);
        others
    }

    #[inline(never)]
    fn keeps(
        &self,
        text: &str,
        grid: &Grid,
        row: GridRow,
        may_merge_rows: bool,
        others: &mut Others,
    ) -> bool {
        let (line, width) = (grid.line(row), self.names.len());
        let is_empty =
            |cell: &Cell| cell.text.is_empty() && (!cell.is_quoted || self.dialect.may_be_all_quoted);
        let Some(first) = self.cells(text, grid, row).find(|cell| !is_empty(cell)) else {
            // A lone delimiter is how one column holds null, since a blank line is skipped.
            return width == 1 && (row.width() == 1 || line.len() == 1) && !text[line].trim().is_empty();
        };
        let mut refuse = |cause: String| {
            others.bad.push(BadRecord { at: line.start, record: line.clone(), cause });
            false
        };
        if row.width() > width
            && (row.width() > width + self.dialect.spare
                || !self.cells(text, grid, row).skip(width).all(|it| is_empty(&it)))
        {
            let names = if self.options.columns.is_some() { "`columns`" } else { "the header" };
            return refuse(format!("the row has {} fields, but {names} names {width}", row.width()));
        }
        if may_merge_rows && self.is_several_rows(&text[line.clone()]) {
            let [off, on] = ["false", "true"].map(|it| self.options.words("quote", it));
            return refuse(format!(
                "quotes join lines that each look like a row; if quotes are ordinary text here, read with {off}, and else with {on}"
            ));
        }
        if width == 1 {
            return true;
        }
        if self.repeats_header(text, grid, row) {
            return false;
        }
        let label = self.label(&first);
        others.has_suspect |= (label.is_some() && self.options.totals.is_none())
            || (row.width() == 1 && self.options.footer.is_none() && is_remark(&first.text));
        label.is_none() || self.options.totals != Some(true)
    }

    pub fn label(&self, first: &Cell) -> Option<Label> {
        Label::of(&first.text).filter(|_| self.options.totals != Some(false))
    }

    fn repeats_header(&self, text: &str, grid: &Grid, row: GridRow) -> bool {
        let is_name = |(cell, name): (Cell, &String)| {
            // A byte order mark hides the quotes of the first name.
            let cell = cell.text.trim_matches(['\u{feff}', '"', ' ']);
            cell.eq_ignore_ascii_case(name) || (!cell.is_ascii() && folded(cell) == *name)
        };
        self.header.len() > 1
            && row.width() >= self.header.len()
            && self.cells(text, grid, row).zip(&self.header).all(is_name)
    }

    /// Whether a record has several lines, each with as many separators as a row has.
    fn is_several_rows(&self, record: &str) -> bool {
        let separators = |line: &str| line.matches(char::from(self.dialect.syntax.delimiter)).count();
        self.names.len() > 1
            && record.contains('\n')
            && record.lines().all(|line| separators(line) + 1 == self.names.len())
    }
}
