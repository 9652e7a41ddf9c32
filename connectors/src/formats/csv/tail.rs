//! Notes the signs that the last rows of a file may be something else than records.

use serde::{Deserialize, Serialize};

use super::table::CsvTable;
use crate::text::flaw::line_ends;
use crate::text::grid::Grid;

/// So many full rows below a blank line may still be a footer.
pub const MOST_FOOTER_ROWS: usize = 4;

/// How a part of a file ends. A *gap* is a line that is no record, such as a blank one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tail {
    /// Whether the last row is short or has little in it, if there is any row.
    is_thin: Option<bool>,
    /// Whether there are more rows than a footer has.
    has_many_rows: bool,
    /// Whether a gap stands above so few rows that they could be a footer.
    has_late_gap: bool,
    ends_in_gap: bool,
}

impl Tail {
    /// That of a piece which has been split into the grid.
    pub fn of(table: &CsvTable, text: &str, grid: &Grid) -> Tail {
        let lines = |from: usize, to: usize| line_ends(&text.as_bytes()[from..to]);
        let rows = &grid.rows[grid.rows.len().saturating_sub(MOST_FOOTER_ROWS + 1)..];
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return Tail { ends_in_gap: !text.is_empty(), ..Tail::default() };
        };
        let mut cells = table.cells(text, grid, last).map(|cell| cell.text.is_empty());
        let is_thin =
            cells.next() == Some(true) || cells.all(|is_empty| is_empty) || last.width() < table.named;
        let has_many_rows = rows.len() > MOST_FOOTER_ROWS;
        let has_late_gap = (!has_many_rows && grid.line(first).start > 0)
            || rows
                .array_windows()
                .any(|&[above, below]| lines(grid.line(above).end, grid.line(below).start) > 1);
        let ends_in_gap = lines(grid.line(last).end, text.len()) > 1;
        Tail {
            is_thin: Some(is_thin && table.named > 1),
            has_many_rows,
            has_late_gap: has_late_gap && table.named > 1,
            ends_in_gap,
        }
    }

    /// That of this part and the next together.
    pub fn then(self, next: Tail) -> Tail {
        match next.is_thin {
            None => Tail { ends_in_gap: self.ends_in_gap || next.ends_in_gap, ..self },
            Some(_) if next.has_many_rows => next,
            Some(_) => Tail {
                has_many_rows: self.has_many_rows,
                has_late_gap: self.has_late_gap || self.ends_in_gap || next.has_late_gap,
                ..next
            },
        }
    }

    /// False only if [`super::ending`] would take the last rows for records.
    pub fn is_odd(self) -> bool {
        self.is_thin == Some(true) || self.has_late_gap
    }

    /// Whether what stands above this part has no say in that.
    pub fn is_enough(self) -> bool {
        self.has_many_rows
    }
}
