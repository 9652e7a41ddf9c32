//! Tells the records of a file from its totals and its footer, or else refuses the file.
//!
//! This goes through all rows in order, and so is done only for a file that has shown a sign of either.

use freshet_plan::{RunError, Value, counted};

use super::file::{TableFile, TableRow};
use super::names::needs_quotes;
use super::table::{Cell, CsvTable, Label, is_remark};
use super::tail::MOST_FOOTER_ROWS;
use crate::columns::marks::Marks;
use crate::columns::numbers;
use crate::location::name_of;

/// So many rows are kept to be judged once all others are known.
const MOST_HELD: usize = 100;

/// Where the records end, and a note on what follows them. None if they go on to the end of the file.
pub fn find(file: &TableFile) -> Result<Option<(u64, String)>, RunError> {
    let (table, path) = (&*file.table, name_of(&file.text.stream.path));
    let mut walk = Walk {
        table,
        all: Sums::default(),
        section: Sums::default(),
        taken: Taken::default(),
        tail: Vec::new(),
        held: Vec::new(),
    };
    let error = |(line, cause): Refusal| RunError::new(format!("{path}:{line}: {cause}"));
    file.each_row(&mut |row| walk.add(row).map_err(error))?;
    let end = walk.finish().map_err(error)?;
    Ok(end.map(|(line, start)| {
        let words = table.options.words("footer", "0");
        (start, format!("{path}: the rows from line {line} on were left out as totals or a footer; {words} overrides this"))
    }))
}

/// A line, and why it is in doubt.
type Refusal = (usize, String);

/// The sum of each column, under each of the two decimal points.
#[derive(Clone, Default)]
struct Sums {
    columns: Vec<[f64; 2]>,
    rows: usize,
}

impl Sums {
    fn of(cells: &[Cell]) -> Sums {
        let number = |cell: &Cell, point| numbers::plain(&cell.text, point)?.parse().ok();
        let both = |cell| [b'.', b','].map(|point| number(cell, point).unwrap_or(0.0));
        Sums { columns: cells.iter().map(both).collect(), rows: 1 }
    }

    fn add(&mut self, row: &Sums) {
        self.columns.resize(self.columns.len().max(row.columns.len()), [0.0; 2]);
        let numbers = row.columns.as_flattened();
        self.columns.as_flattened_mut().iter_mut().zip(numbers).for_each(|(sum, number)| *sum += number);
        self.rows += 1;
    }

    /// Whether a number of the row is the sum of its column, but for rounding to cents.
    fn come_to(&self, row: &Sums) -> bool {
        let mut pairs = self.columns.as_flattened().iter().zip(row.columns.as_flattened());
        pairs.any(|(sum, total)| {
            *total != 0.0 && (sum - total).abs() <= (0.011_f64).min(total.abs() / 1000.0) + sum.abs() * 1e-9
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Oddity {
    /// It has fewer fields than the header.
    Short,
    /// It has one text, which reads like a remark.
    Remark,
    /// It holds the sums of the rows above.
    Total,
    /// It is called a total, but holds no such sums.
    Called,
}

/// A row that is no plain record, while no plain record has followed it.
struct Odd {
    line: usize,
    start: u64,
    text: String,
    oddity: Oddity,
    fields: usize,
    has_line_end: bool,
    /// Whether it is no record beyond doubt, should no record follow.
    is_sure: bool,
    numbers: Sums,
}

/// What is known of the rows that have been taken for records.
#[derive(Default)]
struct Taken {
    has_short_rows: bool,
    /// Whether any starts with a text in quotes that it does not need.
    has_needless_quotes: bool,
    gaps: usize,
    marks: Vec<Marks>,
    /// The first line below the last gap, the rows from there on, and the marks above it.
    below_gap: (usize, usize, Vec<Marks>),
}

struct Walk<'a> {
    table: &'a CsvTable,
    /// Of the records so far, and of those since the last row that is called a total.
    all: Sums,
    section: Sums,
    taken: Taken,
    tail: Vec<Odd>,
    /// The rows that are called totals, and may be those of the rows below them too.
    held: Vec<Odd>,
}

impl Walk<'_> {
    fn add(&mut self, row: &TableRow) -> Result<(), Refusal> {
        let numbers = Sums::of(&row.cells);
        let first = row.cells.iter().find(|cell| !cell.text.is_empty());
        if let Some((first, (oddity, is_sure))) =
            first.and_then(|first| Some((first, self.oddity(row, first, &numbers)?)))
        {
            if oddity == Oddity::Short {
                self.count(&numbers);
            }
            if oddity == Oddity::Total || oddity == Oddity::Called {
                self.section = Sums::default();
            }
            if self.tail.len() == MOST_HELD {
                self.take_tail_for_records()?;
            }
            let (text, fields) = (Value::from(&*first.text).excerpt(), row.cells.len());
            let TableRow { line, start, has_line_end, .. } = *row;
            self.tail.push(Odd { line, start, text, oddity, fields, has_line_end, is_sure, numbers });
            return Ok(());
        }
        self.take_tail_for_records()?;
        self.count(&numbers);
        self.taken.has_needless_quotes |=
            first.is_some_and(|it| it.is_quoted && !needs_quotes(&it.text) && Label::of(&it.text).is_none());
        let Taken { gaps, marks, below_gap, .. } = &mut self.taken;
        if row.follows_gap {
            (*gaps, *below_gap) = (*gaps + 1, (row.line, 0, marks.clone()));
        }
        below_gap.1 += 1;
        marks.resize(marks.len().max(row.cells.len()), Marks::NONE);
        for (marks, cell) in marks.iter_mut().zip(&row.cells).filter(|(marks, _)| !marks.has(Marks::TEXT)) {
            *marks |= self.table.marks(cell);
        }
        Ok(())
    }

    fn count(&mut self, numbers: &Sums) {
        self.all.add(numbers);
        self.section.add(numbers);
    }

    /// None for a plain record. `first` is the row's first cell that is not empty.
    fn oddity(&self, row: &TableRow, first: &Cell, numbers: &Sums) -> Option<(Oddity, bool)> {
        let adds_up =
            |least| [&self.all, &self.section].iter().any(|sums| sums.rows >= least && sums.come_to(numbers));
        // That is how a record with such a name is written, by a program that quotes nothing else.
        let is_protected =
            first.is_quoted && !self.taken.has_needless_quotes && !self.table.dialect.may_be_all_quoted;
        match self.table.label(first).filter(|_| !is_protected) {
            Some(Label::Certain) => return Some((Oddity::Total, true)),
            // In a list of words, `total` may come last and fit by chance.
            Some(Label::Plain) if adds_up(1) => {
                return Some((Oddity::Total, adds_up(2) && !first.text.starts_with(char::is_lowercase)));
            }
            Some(Label::Plain) => return Some((Oddity::Called, false)),
            Some(Label::Partial) if adds_up(2) => return Some((Oddity::Total, false)),
            _ if self.table.options.footer.is_some() => return None,
            _ => {}
        }
        let (is_short, starts_empty) = (row.cells.len() < self.table.named, row.cells[0].text.is_empty());
        if !starts_empty && row.cells[1..].iter().all(|cell| cell.text.is_empty()) {
            let is_set_apart = row.follows_gap && self.taken.gaps == 0 && first.text.contains(' ');
            let goes_on = self.tail.last().is_some_and(|above| above.is_sure);
            if is_set_apart || goes_on || is_remark(&first.text) {
                let is_markup = is_short && (first.text.starts_with("```") || first.text.ends_with(" rows)"));
                return Some((Oddity::Remark, is_set_apart || goes_on || is_markup));
            }
        }
        let is_number =
            |cell: &Cell| self.table.marks(cell).without(Marks::NUMBERS | Marks::QUOTED) == Marks::NONE;
        if starts_empty && row.cells.iter().all(is_number) && adds_up(2) {
            return Some((Oddity::Total, false));
        }
        is_short.then_some((Oddity::Short, false))
    }

    /// For odd rows that turn out to stand among the records.
    fn take_tail_for_records(&mut self) -> Result<(), Refusal> {
        for odd in std::mem::take(&mut self.tail) {
            match odd.oddity {
                Oddity::Total if Label::of(odd.text.trim_matches('"')).is_some() => {
                    return Err(self.total(&odd));
                }
                Oddity::Remark if odd.fields == 1 && is_remark(odd.text.trim_matches('"')) => {
                    let words = self.table.options.words("footer", "0");
                    let cause = format!(
                        "{} stands alone among the rows; remove it, or read it as a record with {words}",
                        odd.text
                    );
                    return Err((odd.line, cause));
                }
                Oddity::Called if self.held.len() < MOST_HELD => self.held.push(odd),
                Oddity::Called | Oddity::Short => self.taken.has_short_rows |= odd.fields < self.table.named,
                Oddity::Total | Oddity::Remark => self.count(&odd.numbers),
            }
        }
        Ok(())
    }

    fn total(&self, odd: &Odd) -> Refusal {
        let [out, kept] = ["true", "false"].map(|it| self.table.options.words("totals", it));
        (
            odd.line,
            format!(
                "the row {} may be a total; leave out such rows with {out}, or read them as records with {kept}",
                odd.text
            ),
        )
    }

    fn footer(&self, line: usize, cause: &str, rows: usize) -> Refusal {
        let [out, kept] = [rows, 0].map(|it| self.table.options.words("footer", &it.to_string()));
        let last = counted(rows, "row");
        (line, format!("{cause}; leave out the last {last} with {out}, or read all as records with {kept}"))
    }

    /// The line and the place at which the records end, if anything follows them.
    fn finish(mut self) -> Result<Option<(usize, u64)>, Refusal> {
        if self.table.options.footer.is_some() {
            self.take_tail_for_records()?;
        }
        if let Some(odd) = self.held.iter().find(|odd| self.all.rows >= 2 && self.all.come_to(&odd.numbers)) {
            return Err(self.total(odd));
        }
        let is_ragged =
            |odd: &Odd| odd.oddity == Oddity::Short && self.taken.has_short_rows && odd.has_line_end;
        let footer = &self.tail[self.tail.iter().take_while(|odd| is_ragged(odd)).count()..];
        if let Some((place, odd)) = footer.iter().enumerate().find(|(_, odd)| !odd.is_sure) {
            let (rows, named) = (footer.len() - place, self.table.named);
            return Err(match odd.oddity {
                Oddity::Called => self.total(odd),
                Oddity::Total => self.footer(odd.line, "the row holds the sums of those above it", rows),
                Oddity::Remark => self.footer(odd.line, &format!("{} may be a footer", odd.text), rows),
                Oddity::Short => {
                    let fields = counted(odd.fields, "field");
                    self.footer(
                        odd.line,
                        &format!("the file may be cut short: this row has {fields} of {named}"),
                        rows,
                    )
                }
            });
        }
        let Taken { gaps, marks, below_gap: (line, rows, above), .. } = &self.taken;
        let turns_to_text = |(before, after): (&Marks, &Marks)| {
            let quantities = [Marks::NUMBERS, Marks::DATES];
            let is_only = |marks: &Marks, kind| {
                marks.without(kind | Marks::NULLS | Marks::DETAILS | Marks::QUOTED) == Marks::NONE
            };
            quantities
                .into_iter()
                .any(|kind| before.has(kind) && is_only(before, kind) && !is_only(after, kind))
        };
        let may_be_footer =
            *gaps == 1 && *rows + self.tail.len() <= MOST_FOOTER_ROWS && self.table.options.footer.is_none();
        if may_be_footer && above.iter().zip(marks).any(turns_to_text) {
            return Err(self.footer(
                *line,
                "the rows below the blank line do not fit those above it",
                rows + self.tail.len(),
            ));
        }
        Ok(footer.first().map(|odd| (odd.line, odd.start)))
    }
}
