//! The names of a file's columns: distinct, and spelled as the script spells them.

use std::collections::{BTreeSet, HashMap, HashSet};

use freshet_plan::json::scalar_of_text;
use freshet_plan::{Fault, Text};

use super::csv::holds_a_separator;
use super::title::starts_a_comment;

/// What is left of a name without its letter case and surrounding spaces.
pub fn folded(name: &str) -> String {
    name.trim().to_lowercase()
}

/// Whether the name would not read back from a header if it stood bare.
pub fn needs_quotes(name: &str) -> bool {
    name.trim_matches(' ') != name
        || scalar_of_text(name).as_str().is_none()
        || name.starts_with('\u{feff}')
        || name.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("sep="))
        || name.contains(['"', '\n', '\r'])
        || starts_a_comment(name)
        || holds_a_separator(name)
}

/// The cells of a header, each with whether it is quoted, as names. Also gives how many come before the unnamed
/// columns at the end.
pub fn of_header(
    cells: Vec<(Text, bool)>,
    expected: &BTreeSet<Text>,
    warnings: &mut Vec<Fault>,
) -> (Vec<Text>, usize) {
    let trimmed = |(cell, is_quoted): (Text, bool)| {
        if is_quoted || expected.contains(&cell) { cell } else { cell.trim_matches(' ').into() }
    };
    let mut names = Vec::from_iter(cells.into_iter().map(trimmed));
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(names.len(), |last| last + 1);
    let mut taken: HashSet<Text> = names.iter().cloned().collect();
    let mut counts = HashMap::new();
    for (index, name) in names.iter_mut().enumerate() {
        let count = counts.entry(name.clone()).or_insert(0);
        *count += 1;
        if *count > 1 {
            while !taken.insert(format!("{name}_{count}").into()) {
                *count += 1;
            }
            *name = format!("{name}_{count}").into();
            let fault = Fault::new("the header repeats a name, so the later column has a number after it");
            warnings.extend((index < named).then(|| fault.with_example(&name.clone().into())));
        }
    }
    respell(&mut names, expected);
    (names, named)
}

/// Gives each expected name that is not there to the first column that is spelled like it and is not expected itself.
pub fn respell(names: &mut [Text], expected: &BTreeSet<Text>) {
    for wanted in expected {
        if !names.contains(wanted) {
            let plain = folded(wanted);
            let alike = names.iter_mut().find(|name| !expected.contains(*name) && folded(name) == plain);
            alike.into_iter().for_each(|name| *name = wanted.clone());
        }
    }
}
