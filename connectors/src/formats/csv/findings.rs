//! Gathers what a pass over the rows of CSV finds out about their columns, without making any value.

use serde::{Deserialize, Serialize};

use super::table::CsvTable;
use super::tail::Tail;
use crate::columns::marks::Marks;
use crate::text::grid::Grid;
use crate::text::sweep::Finding;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TableFindings {
    /// By field.
    marks: Vec<Marks>,
    /// Whether any field that is not empty lacks quotes.
    has_bare_field: bool,
    has_suspect: bool,
    pub tail: Tail,
}

impl Finding for TableFindings {
    fn merge(&mut self, later: &TableFindings) {
        self.marks.resize(self.marks.len().max(later.marks.len()), Marks::NONE);
        self.marks.iter_mut().zip(&later.marks).for_each(|(marks, more)| *marks |= *more);
        self.has_bare_field |= later.has_bare_field;
        self.has_suspect |= later.has_suspect;
        self.tail = self.tail.then(later.tail);
    }
}

impl TableFindings {
    /// Adds the next piece. A broken row tells nothing here: it is refused when the rows are read.
    pub fn add(&mut self, table: &CsvTable, text: &str, grid: &mut Grid) {
        self.has_suspect |= table.split(text, grid).has_suspect;
        self.tail = self.tail.then(Tail::of(table, text, grid));
        self.marks.resize(table.names.len(), Marks::NONE);
        for (field, marks) in self.marks.iter_mut().enumerate() {
            // A declared column takes its decimal point from its numbers, whatever else it holds.
            let is_declared = table.declared(field).is_some();
            let mut cells = grid.rows.iter().map(|&row| table.cell(&text[grid.field(row, field)]));
            self.has_bare_field =
                self.has_bare_field || cells.clone().any(|it| !it.is_quoted && !it.text.is_empty());
            while (is_declared || !marks.has(Marks::TEXT))
                && let Some(cell) = cells.next()
            {
                *marks |= table.marks(&cell);
            }
        }
    }

    /// Whether the file must be gone through row by row, to tell its records from its other rows.
    pub fn needs_care(&self) -> bool {
        self.has_suspect || self.tail.is_odd()
    }

    /// Whether any row may be a total or a remark.
    pub fn has_suspect(&self) -> bool {
        self.has_suspect
    }

    pub fn is_all_quoted(&self, table: &CsvTable) -> bool {
        table.dialect.may_be_all_quoted && !self.has_bare_field
    }

    /// The marks of a field. They do not tell how far the search for text went, which depends on the chunks.
    pub fn marks(&self, table: &CsvTable, field: usize) -> Marks {
        let marks = self.marks.get(field).copied().unwrap_or_default();
        let is_text = marks.has(Marks::TEXT) || (marks.has(Marks::QUOTED) && !self.is_all_quoted(table));
        if is_text && table.declared(field).is_none() { Marks::TEXT } else { marks.without(Marks::QUOTED) }
    }
}
