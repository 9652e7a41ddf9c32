//! A table as aligned text.

use std::fmt;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::Table;

const CELL_WIDTH: usize = 60;

/// Control characters are shown as escapes, so that they neither break the layout nor reach a terminal.
pub(super) fn escaped(text: &str) -> String {
    let shown = |it: char| if it.is_control() { it.escape_default().to_string() } else { it.to_string() };
    text.chars().map(shown).collect()
}

/// On one line, and at most `width` columns of a terminal wide.
pub fn shortened(text: &str, width: usize) -> String {
    let text = escaped(&text[..text.ceil_char_boundary(width * 16)]);
    if text.width() <= width {
        return text;
    }
    let mut used = 0;
    let fits = |it: &char| {
        used += it.width().unwrap_or(0);
        used < width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = Vec::from_iter(self.rows());
        let numeric = Table::numeric_columns(&rows, self.columns.len());
        let shown = |cell: &Option<String>| shortened(cell.as_deref().unwrap_or_default(), CELL_WIDTH);
        let mut lines = vec![Vec::from_iter(self.columns.iter().map(|name| shortened(name, CELL_WIDTH)))];
        lines.extend(rows.iter().map(|row| row.iter().map(shown).collect()));
        let width = |column: usize| lines.iter().map(|line| line[column].width()).max().unwrap_or(0);
        let widths = Vec::from_iter((0..self.columns.len()).map(width));
        lines.insert(1, widths.iter().map(|width| "-".repeat(*width)).collect());
        for line in lines.iter().filter(|line| !line.is_empty()) {
            let padded = line.iter().enumerate().map(|(column, cell)| {
                let gap = " ".repeat(widths[column] - cell.width());
                if numeric[column] { gap + cell } else { format!("{cell}{gap}") }
            });
            writeln!(f, "{}", Vec::from_iter(padded).join("  ").trim_end())?;
        }
        writeln!(f, "({})", self.extent())
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
