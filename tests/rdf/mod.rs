//! The package `rdf` and Pig's RDF extension.

mod algebra;
mod endpoints;
mod files;
mod patterns;

use std::path::Path;

use crate::sandbox::Sandbox;

/// The sorted lines that the script prints.
#[track_caller]
fn printed(sandbox: &Sandbox, script: &str, flags: &[&str]) -> Vec<String> {
    sandbox.write("job.pig", script);
    let stdout = sandbox.succeed(&[&["run", "job.pig"], flags].concat()).stdout;
    let mut lines = Vec::from_iter(stdout.lines().map(str::to_owned));
    lines.sort();
    lines
}

#[track_caller]
fn assert_fails(sandbox: &Sandbox, script: &str, code: i32, words: &[&str]) {
    sandbox.write("job.pig", script);
    let outcome = sandbox.freshet(&["run", "job.pig"]);
    assert_eq!(outcome.code, Some(code), "{script}: {outcome:?}");
    words.iter().for_each(|word| assert!(outcome.stderr.contains(word), "{word}: {}", outcome.stderr));
}

#[test]
fn the_example_writes_the_links_that_its_readme_lists() {
    let sandbox = Sandbox::copy_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/same-as"));
    sandbox.succeed(&["run", "script.meteor"]);
    assert_eq!(sandbox.read("links.nt").lines().count(), 3);
    assert!(sandbox.read("README.md").contains(&sandbox.read("links.nt")), "{}", sandbox.read("links.nt"));
}
