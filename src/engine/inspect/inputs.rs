//! The part of `explain` that shows what the readers find out about their files.

use std::collections::HashSet;
use std::fmt::Write;

use freshet_plan::{Plan, counted};

/// Of each source.
const MOST_FILES: usize = 5;

/// Empty if there is nothing to tell. An input that is not there yet is no fault here.
pub fn detected(plan: &Plan) -> String {
    let (mut text, mut seen) = (String::new(), HashSet::new());
    for source in plan.sources() {
        let (mut files, before) = (source.files().unwrap_or_default(), text.len());
        // Standard input is left for the run.
        let is_piped = files.iter().any(|file| !file.path.is_file());
        let refusal = (!is_piped).then(|| source.settle(&mut files, &()).err()).flatten();
        for file in files.iter().take(MOST_FILES) {
            let line = match refusal.clone().map_or_else(|| source.inspector().detected(file), Err) {
                Ok(facts) if facts.is_empty() => continue,
                Ok(facts) => format!("{}: {}", file.path.display(), facts.join("; ")),
                Err(error) => error.message,
            };
            // It quotes the file, and may go to a terminal.
            let shown =
                |it: char| if it.is_control() { it.escape_default().to_string() } else { it.to_string() };
            if seen.insert(line.clone()) {
                let _ = writeln!(text, "{}", String::from_iter(line.chars().map(shown)));
            }
        }
        if files.len() > MOST_FILES && text.len() > before {
            let _ = writeln!(text, "and {}", counted(files.len() - MOST_FILES, "more file"));
        }
    }
    if text.is_empty() { text } else { format!("\nInputs\n{text}") }
}
