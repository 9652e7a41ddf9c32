//! The names of a file's columns: distinct, and spelled as the script spells them.

use std::collections::{BTreeSet, HashMap, HashSet};

use freshet_plan::Text;

use super::columns::marks::Marks;
use super::csv::holds_a_separator;
use super::title::starts_a_comment;

/// What is left of a name without its letter case and surrounding spaces.
pub fn folded(name: &str) -> String {
    name.trim().to_lowercase()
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

/// Gives each expected name that is not there to the first column that is spelled like it and is not expected itself.
pub fn respell(names: &mut [Text], expected: &BTreeSet<Text>) {
    let present: HashSet<Text> = names.iter().cloned().collect();
    for wanted in expected {
        if !present.contains(wanted) {
            let plain = folded(wanted);
            let alike = names.iter_mut().find(|name| !expected.contains(*name) && folded(name) == plain);
            alike.into_iter().for_each(|name| *name = wanted.clone());
        }
    }
}
