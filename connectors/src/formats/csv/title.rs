//! Finds the header among the first rows of a table, below any titles and comments.

use std::collections::{BTreeMap, BTreeSet};

use super::options::CsvOptions;
use crate::columns::marks::Marks;
use crate::columns::names::folded;

/// No header is looked for further down.
const MOST_TITLE_ROWS: usize = 200;

/// A row, perhaps blank.
pub struct Line {
    /// Without quotes, or else without surrounding spaces.
    pub cells: Vec<String>,
    /// Whether each cell has quotes.
    pub quotes: Vec<bool>,
    pub is_broken: bool,
}

impl Line {
    /// How many cells there are up to the last that is not empty.
    pub fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn is_blank(&self) -> bool {
        // A lone `""` is a name or a value.
        self.extent() == 0 && !(self.quotes[0] && self.cells.len() == 1)
    }

    pub fn is_comment(&self) -> bool {
        !self.quotes[0] && self.cells.first().is_some_and(|cell| starts_a_comment(cell))
    }

    /// How many of its cells are names that the script uses.
    pub fn hits(&self, expected: &BTreeSet<String>) -> usize {
        BTreeSet::from_iter(self.cells.iter().map(|cell| folded(cell))).intersection(expected).count()
    }

    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    /// Whether it could name so many columns. A few may be unnamed, such as the index of a data frame.
    fn spans(&self, width: usize) -> bool {
        let named = self.filled().count() + usize::from(self.cells.first().is_some_and(String::is_empty));
        !self.is_broken && self.cells.len() >= width && 2 * named > self.extent().max(width)
    }

    /// Years count as names, since they often are.
    fn has_only_names(&self) -> bool {
        let is_value =
            |cell: &String| Marks::of(cell, None).has(Marks::NUMBERS | Marks::NULLS) && !is_year(cell);
        !self.filled().any(is_value) && self.filled().any(|cell| !is_year(cell))
    }

    fn stands_over_numbers(&self, rows: &[Line]) -> bool {
        let has_number = |row: &Line| {
            row.cells
                .iter()
                .zip(&self.cells)
                .any(|(cell, name)| Marks::of(cell, None).has(Marks::NUMBERS) && !name.is_empty())
        };
        self.has_only_names() && rows.iter().any(has_number)
    }
}

pub fn starts_a_comment(text: &str) -> bool {
    text.starts_with('#') || text.starts_with("//")
}

fn is_year(cell: &str) -> bool {
    cell.len() == 4 && matches!(cell.parse(), Ok(1800..=2200))
}

/// The place of the header: that of the first row that is not blank, unless there is good reason for a later one.
pub fn header_of(lines: &[Line], expected: &BTreeSet<String>) -> Option<usize> {
    let first = lines.iter().position(|line| !line.is_blank())?;
    let candidates = first..lines.len().min(first + MOST_TITLE_ROWS);
    let width = usual_width(lines);
    let is_title = |at: usize| {
        let line = &lines[at];
        let is_above_a_header = || {
            let next = (at..lines.len()).find(|&next| !lines[next].is_comment() && !lines[next].is_blank());
            next.is_some_and(|next| lines[next].stands_over_numbers(&lines[next + 1..]))
        };
        // `#CHROM,POS` is a header.
        let is_remark =
            || line.cells[0].trim_start_matches(['#', '/']).starts_with(' ') && is_above_a_header();
        !line.spans(width)
            || (line.is_comment() && (line.cells.len() == 1 || is_remark()))
            || is_parted_from_a_table(lines, at, width)
    };
    let below_titles = candidates.clone().find(|&at| !is_title(at));

    let hits = |at: usize| lines[at].hits(expected);
    if below_titles == Some(first) && hits(first) > 0 {
        return below_titles;
    }
    let named =
        candidates.filter(|_| !expected.is_empty()).rev().max_by_key(|&at| (hits(at), lines[at].extent()));
    if let Some(named) = named.filter(|&at| hits(at) > 0 && lines[at].has_only_names()) {
        let is_convincing = hits(first) == 0 && hits(named) >= 2 && 2 * hits(named) > expected.len();
        if named == first || Some(named) == below_titles || is_convincing {
            return Some(named);
        }
    }
    Some(below_titles.filter(|&at| hits(first) == 0 && heads_a_table(lines, first, at)).unwrap_or(first))
}

/// Whether lines without even a separator follow, and then a whole header that stands right over numbers.
fn is_parted_from_a_table(lines: &[Line], at: usize, width: usize) -> bool {
    let blanks = lines[at + 1..].iter().take_while(|line| line.is_blank() && line.cells.len() == 1).count();
    let [header, rows @ ..] = &lines[at + 1 + blanks..] else { return false };
    blanks > 0 && header.filled().count() >= width && header.stands_over_numbers(&rows[..rows.len().min(1)])
}

/// The most common among the rows that have more than one cell.
fn usual_width(lines: &[Line]) -> usize {
    let mut counts = BTreeMap::<usize, usize>::new();
    let rows = lines.iter().filter(|line| !line.is_comment() && line.extent() > 1);
    rows.for_each(|line| *counts.entry(line.extent()).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(width, _)| width)
}

/// The other reading is that the first row is the header, and this one has a stray separator.
fn heads_a_table(lines: &[Line], first: usize, at: usize) -> bool {
    let (above, header, below) = (&lines[first..at], &lines[at], &lines[at + 1..]);
    let rows = Vec::from_iter(below.iter().filter(|line| !line.is_blank()));
    let cut = rows.iter().filter(|row| row.cells.len() > 1).count();
    if above.is_empty() || !header.has_only_names() {
        return false;
    }
    if above.iter().all(|line| line.is_comment() || line.is_blank()) {
        // A lone word after `#` names the only column.
        return header.extent() > 1 || above[0].cells[0].contains(' ');
    }
    let is_prose = |line: &Line| {
        let is_sentence = line.cells[0].contains([' ', ':']);
        line.filled().count() == 1 && (is_sentence || line.cells.len() > 1 || header.extent() > 2)
    };
    2 * cut > rows.len()
        && (lines[at - 1].is_blank()
            || header.stands_over_numbers(below)
            || (cut == rows.len() && above.iter().filter(|line| !line.is_blank()).all(is_prose)))
}

/// The row that makes the header doubtful, and the cause: the header looks like a record, or the row below it like
/// a header.
pub fn doubt(
    lines: &[Line],
    at: usize,
    expected: &BTreeSet<String>,
    options: &CsvOptions,
) -> Option<(usize, String)> {
    let (header, hits) = (&lines[at], lines[at].hits(expected));
    let below =
        Vec::from_iter((at + 1..lines.len()).filter(|&row| !lines[row].is_blank() && !lines[row].is_broken));
    let marks = |cell: &str| Marks::of(cell, options.nulls.as_deref());
    let values = |rows: &[usize], column: usize| {
        let cells = rows.iter().filter_map(|&row| lines[row].cells.get(column));
        Vec::from_iter(cells.filter(|cell| marks(cell).without(Marks::NULLS) != Marks::NONE))
    };
    let is_like_its_column = |&(column, name): &(usize, &String)| {
        let is_set_off =
            header.quotes[column] && below.iter().all(|&row| lines[row].quotes.get(column) != Some(&true));
        let values = values(&below, column);
        let is_like = |kind| marks(name).has(kind) && values.iter().all(|cell| marks(cell).has(kind));
        !is_set_off
            && if is_year(name) {
                !values.is_empty() && values.iter().all(|cell| is_year(cell))
            } else {
                is_like(Marks::NUMBERS) || is_like(Marks::DATES)
            }
    };
    if hits == 0
        && !options.is_header_given
        && let Some((_, name)) = header.cells.iter().enumerate().find(is_like_its_column)
    {
        let [names, kept] = [options.words("columns", "[...]"), options.words("header", "true")];
        let cause = format!(
            "the first row looks like a record, as it holds `{name}`; name the fields with {names}, or take it for the header with {kept}"
        );
        return Some((at, cause));
    }

    let (&next, rest) = below.split_first().filter(|_| options.skip.is_none())?;
    let holds_quantities = |&column: &usize| {
        let values = values(rest, column);
        // Quotes make text of numbers, unless the row above them has quotes there too.
        let is_text = !lines[next].quotes[column]
            && rest.iter().any(|&row| lines[row].quotes.get(column) == Some(&true));
        !is_text
            && values.len() > 1
            && values.iter().all(|cell| marks(cell).has(Marks::NUMBERS | Marks::DATES))
    };
    let (row, columns) = (&lines[next], Vec::from_iter((0..lines[next].extent()).filter(holds_quantities)));
    let is_name = |cell: &String| {
        let is_unit = row.cells[0].is_empty() && marks(cell) == Marks::PLACEHOLDER;
        (is_unit || marks(cell) == Marks::TEXT)
            && !cell.starts_with(|it: char| it.is_ascii_digit() || it.is_whitespace() || it == '+')
    };
    let names = columns.iter().filter(|&&column| is_name(&row.cells[column])).count();
    let is_second_header = names > 0
        && columns.iter().all(|&column| is_name(&row.cells[column]) || row.cells[column].is_empty())
        && row.cells != header.cells
        && (names > 1
            || row.cells[0].is_empty()
            || (hits == 0 && (row.extent() > 1 || header.cells[0].contains(' '))));
    is_second_header.then(|| {
        let [skip, kept] = [next, at].map(|lines| options.words("skip", &lines.to_string()));
        let names = options.words("columns", "[...]");
        let cause = format!(
            "this row has names where the rows below have numbers or dates; take it for the header with {skip}, adding \
             {names} and {} if it holds units, or read it as a record with {kept}",
            options.words("header", "true")
        );
        (next, cause)
    })
}
