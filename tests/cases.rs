//! Runs every folder under `tests/cases` that has a script.
//!
//! Beside its script and inputs, a case has either `expected/` or a file `error`, whose first line is the script
//! line at fault and whose second is a word that the message must hold (`-` for none). A file `args` adds
//! arguments, and a file `ordered` makes the order of rows part of the result.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value as Json;

use crate::sandbox::{Outcome, Sandbox, files_under};

#[test]
fn as_they_are() {
    run_all(|case, sandbox| case.run(sandbox, &[]));
}

#[test]
fn on_three_workers() {
    run_all(|case, sandbox| case.run(sandbox, &["--workers", "3"]));
}

#[test]
fn in_two_processes() {
    run_all(|case, sandbox| case.run(sandbox, &["--processes", "2"]));
}

#[test]
fn without_the_optimiser() {
    run_all(|case, sandbox| case.run(sandbox, &["--no-optimize", "--workers", "1"]));
}

/// The state comes from a run in other processes, whose inputs lacked every third line and had one twice.
#[test]
fn from_the_state_of_older_inputs() {
    run_all(|case, sandbox| {
        let (older, state) = (Sandbox::copy_of(&case.folder), tempfile::tempdir().unwrap());
        let is_data = |name: &String| {
            !name.starts_with("expected/")
                && [".json", ".csv", ".tsv", ".txt"].iter().any(|it| name.ends_with(it))
        };
        for name in older.files().into_iter().filter(is_data) {
            let text = older.read(&name);
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            let copies = |number: usize| {
                if number == 1 { 2 } else { usize::from(number % 3 != 2 || number + 2 >= lines.len()) }
            };
            older.write(
                &name,
                String::from_iter(lines.iter().enumerate().map(|(number, line)| line.repeat(copies(number)))),
            );
        }
        let state = state.path().to_str().unwrap();
        case.run(&older, &["--state", state, "--processes", "3"]);
        case.run(sandbox, &["--state", state, "--workers", "2"])
    });
}

struct Case {
    folder: PathBuf,
    script: String,
}

fn run_all(run: impl Fn(&Case, &Sandbox) -> Outcome) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let (mut count, mut failures) = (0, Vec::new());
    for path in files_under(&root) {
        let Some((name, script @ ("script.meteor" | "script.pig"))) = path.rsplit_once('/') else { continue };
        let case = Case { folder: root.join(name), script: script.to_owned() };
        if !crate::runtimes::has_all_for(&case.text(script).unwrap(), name) {
            continue;
        }
        let sandbox = Sandbox::copy_of(&case.folder);
        let outcome = run(&case, &sandbox);
        let verdict = match case.text("error") {
            Some(error) => case.check_refusal(&error, &sandbox, &outcome),
            None => case.check_outputs(&sandbox, &outcome),
        };
        failures.extend(verdict.err().map(|failure| format!("{name}: {failure}\n{}", outcome.stderr)));
        count += 1;
    }
    assert!(
        count > 0 && failures.is_empty(),
        "{} of {count} failed:\n{}",
        failures.len(),
        failures.join("\n")
    );
}

fn require(condition: bool, failure: impl Into<String>) -> Result<(), String> {
    if condition { Ok(()) } else { Err(failure.into()) }
}

impl Case {
    fn text(&self, name: &str) -> Option<String> {
        fs::read(self.folder.join(name)).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    fn run(&self, sandbox: &Sandbox, extra: &[&str]) -> Outcome {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:[^\s'"]|'[^']*'|"[^"]*")+"#).unwrap());
        let text = self.text("args").unwrap_or_default();
        let words: Vec<String> =
            WORD.find_iter(&text).map(|word| word.as_str().replace(['\'', '"'], "")).collect();
        let arguments = ["run", &self.script].into_iter().chain(words.iter().map(String::as_str));
        sandbox.freshet(&arguments.chain(extra.iter().copied()).collect::<Vec<_>>())
    }

    fn check_outputs(&self, sandbox: &Sandbox, outcome: &Outcome) -> Result<(), String> {
        require(outcome.code == Some(0), format!("exit {:?}", outcome.code))?;
        let names = files_under(&self.folder.join("expected"));
        require(!names.is_empty(), "the case expects nothing")?;
        for name in names {
            let written =
                [&name, name.trim_end_matches(".txt")].into_iter().find(|it| sandbox.path(it).exists());
            let got = match written {
                _ if name == "stdout.txt" => outcome.stdout.clone(),
                Some(written) => sandbox.read(written),
                None => return Err(format!("{name} was not written")),
            };
            let [mut got, mut want] =
                [got, self.text(&format!("expected/{name}")).unwrap()].map(|it| rows(&name, &it));
            if self.text("ordered").is_none() {
                got.sort();
                want.sort();
            }
            require(got == want, format!("{name}: got {got:#?}, want {want:#?}"))?;
        }
        Ok(())
    }

    fn check_refusal(&self, error: &str, sandbox: &Sandbox, outcome: &Outcome) -> Result<(), String> {
        let mut lines = error.lines().map(|line| Some(line).filter(|line| *line != "-"));
        let (line, word) = (lines.next().flatten(), lines.next().flatten());
        let message = outcome.stderr.lines().find(|line| line.starts_with("error: ")).unwrap_or_default();
        require(matches!(outcome.code, Some(1 | 2)), format!("exit {:?}, want a refusal", outcome.code))?;
        require(!message.is_empty() && !message.contains("internal error"), "no clear message")?;
        require(sandbox.files() == files_under(&self.folder), "it left files behind")?;
        require(
            line.is_none_or(|line| message.contains(&format!("{}:{line}:", self.script))),
            "the wrong line",
        )?;
        require(word.is_none_or(|word| message.contains(word)), format!("the message does not name {word:?}"))
    }
}

/// The rows of an output, spelled so that rows which count as equal are equal strings.
fn rows(name: &str, text: &str) -> Vec<String> {
    static LONG_FRACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+\.\d{9,}").unwrap());
    let records: Vec<Json> = match name.rsplit('.').next() {
        Some("json") => serde_json::from_str(text).unwrap(),
        Some("jsonl") => text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        _ => {
            let rounded = LONG_FRACTION.replace_all(text, |it: &Captures| rounded(it[0].parse().unwrap()));
            return rounded.split_terminator('\n').map(with_sorted_bags).collect();
        }
    };
    records.into_iter().map(|record| with_rounded_numbers(record).to_string()).collect()
}

fn rounded(number: f64) -> String {
    format!("{number:.10e}")
}

fn with_rounded_numbers(value: Json) -> Json {
    match value {
        Json::Number(number) => match number.as_f64().unwrap() {
            double if number.is_f64() && double.fract() == 0.0 && double.abs() < 1e18 => {
                (double as i64).into()
            }
            double if number.is_f64() => rounded(double).parse::<f64>().unwrap().into(),
            _ => number.into(),
        },
        Json::Array(items) => items.into_iter().map(with_rounded_numbers).collect(),
        Json::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name, with_rounded_numbers(value))).collect()
        }
        other => other,
    }
}

/// Pig promises no order within a bag or a map.
fn with_sorted_bags(line: &str) -> String {
    let mut open = vec![(' ', vec![String::new()])];
    for character in line.chars() {
        let (opener, items) = open.last_mut().unwrap();
        match (*opener, character) {
            (_, '(' | '{' | '[') => open.push((character, vec![String::new()])),
            ('(', ')') | ('{', '}') | ('[', ']') => {
                if character != ')' {
                    items.sort();
                }
                let closed = format!("{opener}{}{character}", items.join(","));
                open.pop();
                *open.last_mut().unwrap().1.last_mut().unwrap() += &closed;
            }
            ('(' | '{' | '[', ',') => items.push(String::new()),
            _ => items.last_mut().unwrap().push(character),
        }
    }
    if open.len() == 1 { open.remove(0).1.remove(0) } else { line.to_owned() }
}
