//! The scripts of the cases, damaged at random: each is compiled or refused, and none makes a parser panic.

use std::path::Path;

use freshet::{Engine, ErrorKind, Language, Script};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::sandbox::files_under;

#[test]
fn no_damaged_script_panics() {
    let cases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let script = |name: String| {
        let language = [(".meteor", Language::Meteor), (".pig", Language::Pig)]
            .into_iter()
            .find(|it| name.ends_with(it.0))?
            .1;
        let text = std::fs::read_to_string(cases.join(name)).ok()?;
        // These would start other programs.
        let starts_programs = ["<%", "register", "rscript", "sparqlloader"]
            .iter()
            .any(|word| text.to_lowercase().contains(word));
        (!starts_programs).then(|| (language, Vec::from_iter(text.chars())))
    };
    let scripts = Vec::from_iter(files_under(&cases).into_iter().filter_map(script));
    assert!(scripts.len() > 100);
    let pieces = [
        "",
        "(",
        ")",
        "[",
        "]",
        "{",
        "}",
        "'",
        "\"",
        "\\",
        "$",
        ";",
        ",",
        ".",
        "::",
        "*",
        "/*",
        "é",
        "\n",
        "-",
        "9999999999999999999999",
        " by ",
        " null ",
    ];
    let edits = prop::collection::vec((any::<Index>(), 0..12_usize, select(pieces.to_vec())), 1..4);
    let config =
        Config { cases: 800, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let engine = Engine::new();
    let outcome = TestRunner::new(config).run(&(select(scripts), edits), |((language, mut text), edits)| {
        for (place, length, piece) in edits {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + length * usize::from(piece.is_empty())), piece.chars());
        }
        if let Err(error) =
            engine.job().script(Script::text(language, "damaged", String::from_iter(text))).check()
        {
            prop_assert!(
                error.kind() == ErrorKind::Usage && error.to_string().contains("damaged:"),
                "{error}"
            );
        }
        Ok(())
    });
    outcome.unwrap();
}
