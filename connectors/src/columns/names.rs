//! Spells the names of a file's columns as the script spells them.

use std::collections::{BTreeSet, HashSet};

use freshet_plan::Text;

/// What is left of a name without its letter case and surrounding spaces.
pub fn folded(name: &str) -> String {
    name.trim().to_lowercase()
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
