//! What nightly jobs need: scans, joins in time, quantiles, zones, assertions, and scripts that wait for each other.

mod asof;
mod assertions;
mod jobs;
mod over;
mod ranges;
mod scans;
mod zones;

use crate::sandbox::Sandbox;

/// The sorted lines of `$y` after these statements, which `flags` run.
#[track_caller]
fn lines_of(sandbox: &Sandbox, statements: &str, flags: &[&str]) -> Vec<String> {
    sandbox.write("job.meteor", format!("{statements}\nwrite $y to 'y.jsonl';"));
    sandbox.succeed(&[&["run", "job.meteor"], flags].concat());
    let mut lines = Vec::from_iter(sandbox.read("y.jsonl").lines().map(str::to_owned));
    lines.sort();
    lines
}

/// Checks that the statements end with that exit code and a message that has these words.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, statements: &str, code: i32, words: &str) {
    sandbox.write("job.meteor", format!("{statements}\nwrite $y to 'y.jsonl';"));
    let outcome = sandbox.freshet(&["run", "job.meteor"]);
    assert!(outcome.code == Some(code) && outcome.stderr.contains(words), "{statements}: {outcome:?}");
}

fn jsonl<T: ToString>(records: impl IntoIterator<Item = T>) -> String {
    records.into_iter().map(|record| record.to_string() + "\n").collect()
}
