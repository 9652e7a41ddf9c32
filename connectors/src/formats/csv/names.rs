//! Turns the cells of a header into distinct names, and tells which names a header must quote.

use std::collections::{BTreeSet, HashMap, HashSet};

use freshet_plan::Text;

use super::formulas::unguarded;
use super::title::starts_a_comment;
use crate::columns::marks::Marks;
use crate::columns::names::{folded, respell};
use crate::text::flaw::Flaw;
use crate::text::grid::Grid;
use crate::text::quoting::CsvSyntax;

/// The separators that are detected.
pub const DELIMITERS: [u8; 4] = *b",;\t|";

/// Whether the text has any of the separators that are detected.
pub fn holds_a_separator(text: &str) -> bool {
    text.bytes().any(|byte| DELIMITERS.contains(&byte))
}

/// Whether the name would not read back from a header if it stood bare.
pub fn needs_quotes(name: &str) -> bool {
    name.trim_matches(' ') != name
        || name.is_empty()
        || Marks::of(name, None).has(Marks::NUMBERS | Marks::DATES | Marks::BOOL)
        || name.starts_with('\u{feff}')
        || name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("sep="))
        || name.contains(['"', '\n', '\r'])
        || starts_a_comment(name)
        || holds_a_separator(name)
}

/// The fields of the first row, each with whether it is quoted; none if the text is blank.
pub fn cells(text: &str, syntax: CsvSyntax) -> Result<Vec<(Text, bool)>, Flaw> {
    let mut grid = Grid::default();
    if let Some(bad) = grid.split_csv(text.as_bytes(), syntax).into_iter().next() {
        return Err(Flaw::after(&text.as_bytes()[..bad.at], bad.cause));
    }
    let Some(&row) = grid.rows.iter().find(|&&row| !grid.line(row).is_empty()) else { return Ok(Vec::new()) };
    let fields = (0..row.width()).map(|index| syntax.content(&text[grid.field(row, index)]));
    Ok(fields.map(|(content, is_quoted)| (unguarded(&content).into(), is_quoted)).collect())
}

/// The cells of a header, each with whether it is quoted, as names. Also gives how many come before the unnamed
/// columns at the end. A repeated name gets a number, and is an error if the script reads it without knowing that.
pub fn of_header(cells: Vec<(Text, bool)>, expected: &BTreeSet<Text>) -> Result<(Vec<Text>, usize), String> {
    let trimmed = |(cell, is_quoted): (Text, bool)| {
        if is_quoted || expected.contains(&cell) { cell } else { cell.trim_matches(' ').into() }
    };
    let mut names = Vec::from_iter(cells.into_iter().map(trimmed));
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1);
    let mut taken: HashSet<Text> = names.iter().cloned().collect();
    let mut counts = HashMap::new();
    let is_read = |name: &str| expected.iter().any(|wanted| folded(wanted) == folded(name));
    for name in &mut names {
        let count = counts.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            while !taken.insert(format!("{name}_{count}").into()) {
                *count += 1;
            }
            let numbered = format!("{name}_{count}");
            if *count == 2 && is_read(name) && !is_read(&numbered) {
                return Err(format!(
                    "the header has two columns `{name}`; name them apart with `columns [...] header true`"
                ));
            }
            *name = numbered.into();
        }
    }
    respell(&mut names, expected);
    Ok((names, named))
}
