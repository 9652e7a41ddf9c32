//! CSV: the names of a header, and rows as objects whose fields are typed on their own.

use std::collections::{HashMap, HashSet};

use freshet_plan::format::CsvOptions;
use freshet_plan::json::scalar_of_text;
use freshet_plan::source::Receiver;
use freshet_plan::{Column, ColumnPath, Fault, Key, Text, Value};

use super::flaw::{Flaw, Stop};
use super::grid::{Grid, GridRow};

/// The fields of the first row; none if the text is blank.
pub fn header(text: &str, options: &CsvOptions) -> Result<Vec<Text>, Flaw> {
    let mut grid = Grid::default();
    split(text, options, &mut grid)?;
    let Some(&row) = grid.rows.first() else { return Ok(Vec::new()) };
    let fields = (0..row.width()).map(|index| &text[grid.field(row, index)]);
    Ok(fields.map(|field| unquoted(field, options.quote).unwrap_or_else(|| field.into())).collect())
}

/// The names, with `_2`, `_3` and so on after those that repeat.
pub fn distinct_names(mut names: Vec<Text>, warnings: &mut Vec<Fault>) -> Vec<Text> {
    let mut taken: HashSet<Text> = names.iter().cloned().collect();
    let mut counts = HashMap::new();
    for name in &mut names {
        let count = counts.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            while !taken.insert(format!("{name}_{count}").into()) {
                *count += 1;
            }
            *name = format!("{name}_{count}").into();
            let fault = Fault::new("the header repeats a name, so the later column has a number after it");
            warnings.push(fault.with_example(&name.clone().into()));
        }
    }
    names
}

/// The columns of one file.
#[derive(Default)]
pub struct Table {
    pub names: Vec<Text>,
    stays_text: Vec<bool>,
}

impl Table {
    pub fn new(names: Vec<Text>, options: &CsvOptions) -> Self {
        Table { stays_text: names.iter().map(|name| options.text_columns.contains(name)).collect(), names }
    }

    pub fn read(
        &self,
        text: &str,
        options: &CsvOptions,
        paths: &[ColumnPath],
        grid: &mut Grid,
        receiver: &mut dyn Receiver,
    ) -> Result<(), Stop> {
        let outcome = split(text, options, grid);
        self.check_widths(text, options, grid)?;
        outcome?;
        let value = |row: GridRow, index: usize| {
            let field = &text[grid.field(row, index)];
            match unquoted(field, options.quote) {
                Some(content) => content.into(),
                None if self.stays_text[index] && !field.is_empty() => field.into(),
                None => scalar_of_text(field),
            }
        };
        let object = |row| {
            let fields = self.names.iter().enumerate();
            Value::Object(fields.map(|(index, name)| (name.clone(), value(row, index))).collect())
        };
        Ok(grid.emit(paths.len(), receiver, |column, rows| match &paths[column].keys[..] {
            [] => rows.iter().map(|&row| object(row)).collect(),
            [Key::Field(name), within @ ..]
                if let Some(index) = self.names.iter().position(|known| known == name) =>
            {
                let part = |field: Value| within.iter().fold(field, |it, key| key.of(&it).clone());
                rows.iter().map(|&row| part(value(row, index))).collect()
            }
            [Key::Presence, ..] => Column::constant(Value::Bool(true)),
            _ => Column::constant(Value::Missing),
        })?)
    }

    fn check_widths(&self, text: &str, options: &CsvOptions, grid: &Grid) -> Result<(), Flaw> {
        let width = self.names.len();
        // A lone delimiter is how one column holds null, since a blank line is skipped.
        let is_long = |row: &&GridRow| row.width() > width && grid.line(**row).len() > 1;
        let Some(&row) = grid.rows.iter().find(is_long) else { return Ok(()) };
        let names = if options.columns.is_some() { "`columns`" } else { "the header" };
        let cause = format!("the row has {} fields, but {names} names {width}", row.width());
        Err(Flaw::after(&text.as_bytes()[..grid.line(row).start], cause))
    }
}

fn split(text: &str, options: &CsvOptions, grid: &mut Grid) -> Result<(), Flaw> {
    let mut outcome = Ok(());
    if options.quote && memchr::memchr(b'"', text.as_bytes()).is_some() {
        outcome = grid.split_quoted(text.as_bytes(), options.delimiter);
    } else {
        grid.split(text.as_bytes(), options.delimiter);
    }
    grid.drop_blank_rows();
    outcome
}

/// The content of a field, if it is quoted.
#[inline(always)]
fn unquoted(field: &str, quote: bool) -> Option<Text> {
    let content = field.strip_prefix('"').filter(|_| quote)?.strip_suffix('"')?;
    Some(if content.contains('"') { content.replace("\"\"", "\"").into() } else { content.into() })
}
